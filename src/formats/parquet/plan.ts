/** Chooses what to read of each row group of a file. */
import type { ColumnStatistics } from '../../rows/operators.js';
import type { ObjectBytes } from '../bytes.js';
import type { Target } from '../format.js';
import { matchHeader } from '../match.js';
import { explain } from './faults.js';
import type { Range } from './fetch.js';
import { type Chunk, chunkOf, type Footer, type RowGroup, type Tail } from './footer.js';
import { mayMatch } from './prune.js';
import { leavesOf, type Node } from './schema.js';
import { statisticsOf } from './statistics.js';

/** Some rows of a row group, counted from its start. */
export type RowRange = [from: number, to: number];

export interface GroupPlan {
  firstRow: number;
  rows: number;
  /** The rows that may pass the filter, in order. */
  wanted: RowRange[];
  /** By leaf. */
  chunks: Map<number, Chunk>;
  /** For each of the target's columns, if the operators may have a use for them. */
  statistics?: ColumnStatistics[];
}

/** Row groups that are fetched together. */
export interface PartPlan {
  groups: GroupPlan[];
  /** Their bytes, if they came with the footer. */
  tail?: Tail;
}

export interface FilePlan {
  /** For each of the target's columns, its field, if that is to be read. */
  nodes: (Node | undefined)[];
  /** The row groups that are to be read. */
  groups: Map<RowGroup, GroupPlan>;
}

export const rowsIn = (groups: { rows: number }[]): number => groups.reduce((sum, { rows }) => sum + rows, 0);

/** The bytes that are to be read of some leaves, or of all. */
export function rangesOf(groups: GroupPlan[], leaves?: number[]): Range[] {
  return groups.flatMap(({ chunks }) =>
    (leaves ?? [...chunks.keys()]).flatMap((leaf) => chunks.get(leaf)?.extents ?? []),
  );
}

function chunksOf(path: string, footer: Footer, group: RowGroup, nodes: Node[]): Map<number, Chunk> {
  const chunks = new Map<number, Chunk>();
  for (const node of nodes) {
    try {
      for (const { index } of leavesOf(node)) chunks.set(index, chunkOf(footer, group, index));
    } catch (error) {
      throw explain(error, path, node.name);
    }
  }
  return chunks;
}

export async function planFile(source: ObjectBytes, footer: Footer, target: Target): Promise<FilePlan> {
  const { columns, checkAll, top, aggregate } = target;
  const header = footer.fields.map(({ name }) => name);
  const matched = matchHeader(source.path, header, target).map((position) => footer.fields[position]);
  const nodes = matched.map((node, index) => (checkAll || columns[index]?.send ? node : undefined));
  // To find the invalid rows, every row must be read.
  const maySkip = !checkAll && !target.capture;
  const filter = maySkip ? target.filter : undefined;
  const usesStatistics = maySkip && (top || aggregate?.aggregates.every((call) => call.function !== 'sum'));
  const summaries = usesStatistics
    ? columns.map((column, index) => (column.send ? statisticsOf(footer, column, nodes[index]) : () => ({})))
    : undefined;

  const read = nodes.filter((node) => node !== undefined);
  const groups = new Map<RowGroup, GroupPlan>();
  for (const group of footer.groups) {
    if (filter && !mayMatch(filter, columns, matched, footer, group)) continue;
    const { firstRow, rows } = group;
    const chunks = chunksOf(source.path, footer, group, read);
    groups.set(group, { firstRow, rows, wanted: [[0, rows]], chunks, statistics: summaries?.map((of) => of(group)) });
  }
  return { nodes, groups };
}
