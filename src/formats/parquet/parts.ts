/** Divides a file into parts, each with all that a worker needs to read it without the footer. */
import { deserialize, serialize } from 'node:v8';
import { MB } from '../../limits.js';
import type { Part } from '../format.js';
import { planFetch, type Range, sizeOf } from './fetch.js';
import { extentOf, type Footer, type RowGroup, type Tail } from './footer.js';
import type { ColumnChunk } from './metadata.js';
import { type FilePlan, type GroupPlan, type Layout, type PartPlan, rangesOf } from './plan.js';

/** Row groups share a part while together they stay below both. */
const TINY = { bytes: MB, rows: 65_536 };
/** DuckDB's, which are the largest of the common writers'. */
const LARGEST_USUAL_PAGE = 100 * MB;

/** The plan is serialized, so that the main thread passes on a few bytes and not an object for every chunk. */
interface Detail extends Layout {
  plan: Uint8Array;
}

export const layoutIn = (part: Part): Layout => part.detail as Detail;
export const planOf = (part: Part): PartPlan => deserialize((part.detail as Detail).plan);

interface Bundle extends Range {
  rows: number;
  groups: RowGroup[];
}

/** This depends on the file alone, so that shards agree on the parts whatever each one's query. */
function bundlesOf({ groups, dataEnd }: Footer): Bundle[] {
  const bundles: Bundle[] = [];
  for (const group of groups) {
    const extents = group.chunks.map(extentOf).filter(({ start }) => start > 0);
    const start = extents.reduce((least, extent) => Math.min(least, extent.start), dataEnd);
    const end = Math.min(
      dataEnd,
      extents.reduce((most, extent) => Math.max(most, extent.end), start),
    );
    const last = bundles.at(-1);
    if (last && start >= last.start && end - last.start <= TINY.bytes && last.rows + group.rows <= TINY.rows) {
      last.end = Math.max(last.end, end);
      last.rows += group.rows;
      last.groups.push(group);
    } else bundles.push({ start, end, rows: group.rows, groups: [group] });
  }
  return bundles;
}

/** A dictionary and a page, each both decompressed and decoded. Pages are taken to be alike in size. */
function decodingMemory(chunk: ColumnChunk | undefined): number {
  const metadata = chunk?.meta_data;
  const size = Math.max(metadata?.total_uncompressed_size ?? 0, 0);
  const pages = metadata?.encoding_stats?.reduce((sum, { count = 0 }) => sum + count, 0) ?? 0;
  return 2 * Math.min(size, pages > 0 ? (2 * size) / pages + MB : size, LARGEST_USUAL_PAGE);
}

/** The bytes of the ranges, if they all came with the footer. */
function withinTail({ start, bytes }: Tail, ranges: Range[]): Tail | undefined {
  const first = ranges.reduce((least, range) => Math.min(least, range.start), Number.POSITIVE_INFINITY);
  const end = ranges.reduce((most, range) => Math.max(most, range.end), 0);
  return first >= start && end > first
    ? { start: first, bytes: bytes.subarray(first - start, end - start) }
    : undefined;
}

export interface PlannedPart extends Range {
  plan: PartPlan;
  /** What it is expected to take while it is read. */
  memory: number;
}

export function divide(footer: Footer, file: FilePlan, sequential: boolean): PlannedPart[] {
  return bundlesOf(footer).flatMap(({ start, end, groups: all }) => {
    const groups: GroupPlan[] = [];
    let decoding = 0;
    for (const group of all) {
      const plan = file.groups.get(group);
      if (!plan) continue;
      groups.push(plan);
      decoding = Math.max(
        decoding,
        [...plan.chunks.keys()].reduce((sum, leaf) => sum + decodingMemory(group.chunks[leaf]), 0),
      );
    }
    if (groups.length === 0) return [];
    const ranges = rangesOf(groups);
    const { requests, windowBytes } = planFetch(ranges, sequential);
    const memory = Math.ceil(sizeOf(requests) + windowBytes + decoding);
    return { start, end, memory, plan: { groups, tail: withinTail(footer.tail, ranges) } };
  });
}

export function partFor({ plan, ...part }: PlannedPart, { nodes, keyParts }: Layout): Part {
  return { ...part, detail: { nodes, keyParts, plan: serialize(plan) } satisfies Detail };
}
