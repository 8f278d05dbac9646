/**
 * Parquet. `open` reads the footer, answers what it can from that, and divides the rest by row group, unless it is
 * little. Rows are numbered from the start of the file, so no part reports any lines.
 *
 * plan.ts chooses the row groups and pages, prefetch.ts and fetch.ts get their bytes, pages.ts walks the pages, and
 * group.ts has flat.ts and nested.ts fill column batches from them. The loops over bytes are in wasm/parquet/.
 * For a data file of an Iceberg or Delta table, table.ts says what its columns are, and deletes.ts which rows are gone.
 */
import { S3FileError } from '../../errors.js';
import type { Options } from '../../options.js';
import type { ObjectBytes } from '../bytes.js';
import type { Format } from '../format.js';
import { extremesOf } from './bounds.js';
import { explain } from './faults.js';
import { type Footer, readFooter } from './footer.js';
import { openFile } from './open.js';
import { layoutIn, planOf } from './parts.js';
import { rowsIn } from './plan.js';
import { PartReader } from './read.js';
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

  async open(source, target, opening, sink) {
    const footer = await footerOf(source, target.options);
    return { records: footer.rows - (await openFile(source, footer, target, opening, sink)), lines: 0 };
  },

  async read(source, target, part, sink) {
    const plans = [part, ...(part.joined ?? [])].map(planOf);
    const outcome = { records: rowsIn(plans.flatMap(({ groups }) => groups)), lines: 0 };
    if (part.skim) return outcome;
    const reader = new PartReader(source, target, layoutIn(part), sink);
    try {
      const unanswered = plans.map((plan) => ({ ...plan, groups: reader.aggregateUnread(plan.groups) }));
      await reader.read(unanswered.filter(({ groups }) => groups.length > 0));
      await reader.finish();
      return outcome;
    } finally {
      reader.close();
    }
  },
};
