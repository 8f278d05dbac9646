/** Divides a file into parts, each with all that a worker needs to read it without the footer. */
import { deserialize, serialize } from 'node:v8';
import { MB } from '../../limits.js';
import type { ObjectBytes } from '../bytes.js';
import type { Part, Target } from '../format.js';
import { matchHeader } from '../match.js';
import { explain } from './faults.js';
import { type FetchPlan, planFetch } from './fetch.js';
import { type Chunk, chunkOf, extentOf, type Footer, type RowGroup } from './footer.js';
import type { ColumnChunk } from './metadata.js';
import { RUN } from './pages.js';
import { mayMatch } from './prune.js';
import { leavesOf, type Node } from './schema.js';

/** Row groups share a part while together they stay below both. */
const TINY = { bytes: MB, rows: 65_536 };
/** DuckDB's, which are the largest of the common writers'. */
const LARGEST_USUAL_PAGE = 100 * MB;
/** An entry's levels, slot and offset, while its run is read. */
const BYTES_PER_ENTRY = 16;

export interface GroupPlan {
  firstRow: number;
  rows: number;
  /** By leaf. */
  chunks: Map<number, Chunk>;
}

export interface PartPlan {
  /** For each of the target's columns, its field, if that is to be read. */
  nodes: (Node | undefined)[];
  groups: GroupPlan[];
  fetch: FetchPlan;
}

/** The groups are serialized, so that the main thread passes on a few bytes and not an object for every chunk. */
type Detail = Omit<PartPlan, 'groups'> & { groups: Uint8Array };

export function planOf(part: Part): PartPlan {
  const detail = part.detail as Detail;
  return { ...detail, groups: deserialize(detail.groups) };
}

interface Bundle {
  start: number;
  end: number;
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

/** A dictionary and a page, each both decoded and as fields. Pages are taken to be alike in size. */
function decodingMemory(chunk: ColumnChunk | undefined): number {
  const metadata = chunk?.meta_data;
  const size = Math.max(metadata?.total_uncompressed_size ?? 0, 0);
  const pages = metadata?.encoding_stats?.reduce((sum, counted) => sum + (counted.count ?? 0), 0) ?? 0;
  const run = Math.min(metadata?.num_values ?? 0, RUN) * BYTES_PER_ENTRY;
  return run + 2 * Math.min(size, pages > 0 ? (2 * size) / pages + MB : size, LARGEST_USUAL_PAGE);
}

function partOf(source: ObjectBytes, footer: Footer, bundle: Bundle, nodes: (Node | undefined)[]): Part {
  const leaves = nodes.flatMap((node) => (node ? leavesOf(node).map(({ index }) => ({ index, name: node.name })) : []));
  let decoding = 0;
  const groups = bundle.groups.map((group) => {
    const chunks = new Map<number, Chunk>();
    for (const { index, name } of leaves) {
      try {
        chunks.set(index, chunkOf(footer, group, index));
      } catch (error) {
        throw explain(error, source.path, name);
      }
    }
    decoding = Math.max(
      decoding,
      leaves.reduce((sum, { index }) => sum + decodingMemory(group.chunks[index]), 0),
    );
    return { firstRow: group.firstRow, rows: group.rows, chunks };
  });
  const fetch = planFetch(
    groups.flatMap(({ chunks }) => [...chunks.values()]),
    footer.tail,
    source.sequential(),
  );
  const detail: Detail = { nodes, groups: serialize(groups), fetch };
  return { start: bundle.start, end: bundle.end, memory: Math.ceil(fetch.memory + decoding), detail };
}

export const rowsIn = (groups: { rows: number }[]): number => groups.reduce((sum, { rows }) => sum + rows, 0);

/** `skipped` counts the rows of the groups that the filter rules out. */
export function planParts(source: ObjectBytes, footer: Footer, target: Target): { parts: Part[]; skipped: number } {
  const { columns, checkAll } = target;
  const header = footer.fields.map(({ name }) => name);
  const matched = matchHeader(source.path, header, target).map((position) => footer.fields[position]);
  const nodes = matched.map((node, index) => (checkAll || columns[index]?.send ? node : undefined));
  const filter = checkAll || target.capture ? undefined : target.filter;
  const parts: Part[] = [];
  let skipped = 0;
  for (const bundle of bundlesOf(footer)) {
    const groups = bundle.groups.filter((group) => !filter || mayMatch(filter, columns, matched, footer, group));
    skipped += bundle.rows - rowsIn(groups);
    if (groups.length > 0) parts.push(partOf(source, footer, { ...bundle, groups }, nodes));
  }
  return { parts, skipped };
}
