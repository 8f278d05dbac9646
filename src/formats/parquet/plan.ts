/** Chooses what to read of each row group of a file. */
import type { Filter } from '../../rows/filter.js';
import type { ColumnStatistics } from '../../rows/operators.js';
import { ranksByFirstKey } from '../../rows/query.js';
import type { ObjectBytes } from '../bytes.js';
import type { Target } from '../format.js';
import { matchHeader } from '../match.js';
import { explain } from './faults.js';
import type { Range } from './fetch.js';
import { type Chunk, chunkOf, type Footer, type RowGroup, type Tail } from './footer.js';
import { type FileFilter, pruneByIndexes } from './indexes.js';
import { mayBeTrue, mayPass, type RowRange } from './prune.js';
import { leavesOf, type Node } from './schema.js';
import { statisticsOf } from './statistics.js';
import { Ranking } from './top.js';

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

/** `fields` has the field for each of the target's columns, if the file has one. */
function fileFilterOf(filter: Filter, { columns }: Target, fields: (Node | undefined)[], footer: Footer): FileFilter {
  const subjectOf: FileFilter['subjectOf'] = (condition) => {
    const [column, field] = [columns[condition.column], fields[condition.column]];
    return column && field?.shape === 'scalar' ? { column, leaf: field.leaf } : undefined;
  };
  const byFooter: FileFilter['byFooter'] = (condition, { rows, chunks }) => {
    const subject = subjectOf(condition);
    // A column that the file lacks is NULL, and nothing is known of a nested one.
    if (!subject) return !columns[condition.column] || !!fields[condition.column] || condition.op === 'null';
    const { column, leaf } = subject;
    return mayPass(condition, column, leaf, footer, rows, chunks[leaf.index]?.meta_data?.statistics);
  };
  return { filter, subjectOf, byFooter };
}

/** Whether every row of the file takes part in a top-N: none is filtered out, deleted or left to another shard. */
const ranksEveryRow = ({ top, filter, deleted, options }: Target): boolean =>
  !top?.where && !filter && !deleted && options.shard.of === 1;

export async function planFile(source: ObjectBytes, footer: Footer, target: Target): Promise<FilePlan> {
  const { columns, checkAll, top, aggregate } = target;
  const header = footer.fields.map(({ name }) => name);
  const matched = matchHeader(source.path, header, target).map((position) => footer.fields[position]);
  const nodes = matched.map((node, index) => (checkAll || columns[index]?.send ? node : undefined));
  // To find the invalid rows, every row must be read.
  const maySkip = !checkAll && !target.capture;
  const filter = maySkip && target.filter ? fileFilterOf(target.filter, target, matched, footer) : undefined;
  const usesStatistics = maySkip && (top || aggregate?.aggregates.every((call) => call.function !== 'sum'));
  const summaries = usesStatistics
    ? columns.map((column, index) => (column.send ? statisticsOf(footer, column, nodes[index]) : () => ({})))
    : undefined;

  const read = nodes.filter((node) => node !== undefined);
  const groups = new Map<RowGroup, GroupPlan>();
  for (const group of footer.groups) {
    const { firstRow, rows } = group;
    if (filter && !mayBeTrue(filter.filter, (condition) => filter.byFooter(condition, group))) continue;
    const chunks = chunksOf(source.path, footer, group, read);
    groups.set(group, { firstRow, rows, wanted: [[0, rows]], chunks, statistics: summaries?.map((of) => of(group)) });
  }
  const flatLeaves = read.flatMap((node) => (node.shape === 'scalar' ? node.leaf.index : []));
  if (filter) await pruneByIndexes(source, footer, filter, [...new Set(flatLeaves)], groups);
  if (top && ranksByFirstKey(top) && ranksEveryRow(target)) {
    const contenders = new Set(new Ranking(top).contenders([...groups.values()]));
    for (const [group, plan] of groups) if (!contenders.has(plan)) groups.delete(group);
  }
  return { nodes, groups };
}
