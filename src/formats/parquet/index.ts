/**
 * Parquet. `open` reads only the footer, and divides the file by row group. Rows are numbered
 * from the start of the file, so no part reports any lines.
 */
import { S3FileError } from '../../errors.js';
import type { Options } from '../../options.js';
import type { ObjectBytes } from '../bytes.js';
import type { Format } from '../format.js';
import { extremesOf } from './bounds.js';
import { explain } from './faults.js';
import { type Footer, readFooter } from './footer.js';
import { planOf, planParts, rowsIn } from './plan.js';
import { readPart } from './read.js';
import type { Node } from './schema.js';
import { textOf } from './text.js';
import { kindOf, typeOf } from './types.js';

const footerOf = (source: ObjectBytes, options: Options): Promise<Footer> =>
  readFooter(source, options).catch((error) => Promise.reject(explain(error, source.path)));

/** The first row group's least value, which the footer has at no cost. */
function exampleOf(node: Node, footer: Footer): string | undefined {
  if (node.shape !== 'scalar') return undefined;
  const statistics = footer.groups[0]?.chunks[node.leaf.index]?.meta_data?.statistics;
  const [least] =
    (statistics?.is_min_value_exact !== false && statistics && extremesOf(statistics, node.leaf, footer)) || [];
  try {
    return least && textOf(least, node.leaf.scalar);
  } catch (error) {
    if (error instanceof S3FileError) return undefined;
    throw error;
  }
}

export const parquet: Format = {
  unit: 'row',
  hasHeader: true,
  samplesValues: () => false,
  typeOf,

  async sample(source, options) {
    const footer = await footerOf(source, options);
    return {
      fields: footer.fields.map((node) => ({
        source: node.name,
        kinds: [kindOf(node)],
        example: exampleOf(node, footer),
      })),
      detected: { row_groups: footer.groups.length, created_by: footer.writer.replaceAll('\0', '') },
      rows: footer.rows,
    };
  },

  async open(source, target, _opening, sink) {
    const { parts, skipped } = planParts(source, await footerOf(source, target.options), target);
    sink.divide({ parts });
    return { records: skipped, lines: 0 };
  },

  async read(source, target, part, sink) {
    const plan = planOf(part);
    if (!part.skim) await readPart(source, target, plan, sink);
    return { records: rowsIn(plan.groups), lines: 0 };
  },
};
