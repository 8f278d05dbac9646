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
import { divide, nodesOf, partFor, planOf } from './parts.js';
import { planFile, rowsIn } from './plan.js';
import { readParts } from './read.js';
import type { Node } from './schema.js';
import { textOf } from './text.js';
import { Ranking } from './top.js';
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

  async open(source, target, opening, sink) {
    const footer = await footerOf(source, target.options);
    const file = await planFile(source, footer, target);
    const inOrder = divide(footer, file, source.sequential());
    const parts = target.top ? new Ranking(target.top).bestFirst(inOrder, ({ plan }) => plan.groups) : inOrder;
    // A file that lies within the opening read is not worth a second task.
    const isSmall = !opening.skim && source.size <= opening.end;
    if (!isSmall) {
      sink.divide({ parts: parts.map((part) => partFor(part, file)), joinable: true });
      return { records: footer.rows - rowsIn([...file.groups.values()]), lines: 0 };
    }
    sink.divide({ parts: [] });
    if (parts.length > 0)
      await readParts(
        source,
        target,
        file.nodes,
        parts.map(({ plan }) => plan),
        sink,
      );
    return { records: footer.rows, lines: 0 };
  },

  async read(source, target, part, sink) {
    const plans = [part, ...(part.joined ?? [])].map(planOf);
    if (!part.skim) await readParts(source, target, nodesOf(part), plans, sink);
    return { records: rowsIn(plans.flatMap(({ groups }) => groups)), lines: 0 };
  },
};
