/**
 * The head of an export's manifest. Redshift's format has an entry for each file, which is far more than a reader needs
 * in order to tell which files count. So ours starts with a summary, and only that is fetched:
 *
 *   {"s3file":{"version":2,…,"writes":"3f9c2b7a41d0:0-11,14 77d1c09be2a5:15"},"entries":[…
 *
 * Each call that writes to a folder has an id, which is in the names of its files. `writes` gives, oldest first, each id
 * and the numbers of its files that count. A manifest of version 1 has no head, and lists all the files of one write.
 */
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { messageOf, S3FileError, SQLSTATE } from '../../../errors.js';
import { exportIdOf, firstExportIdIn, partNumberOf } from '../../../formats/exported.js';
import { KB, MB } from '../../../limits.js';
import { bareEtag, pathOf, type StoredObject } from '../../../store/location.js';
import { readBytes } from '../../../store/range.js';
import type { Store } from '../../../store/store.js';
import { MAX_MANIFEST_BYTES, parseManifest } from './manifest.js';

export const HEAD_VERSION = 2;
export const HEAD_START = '{"s3file":';
export const ENTRIES_START = ',"entries":[';
/** It must stay below what manifest.ts allows outside the entries. */
export const MAX_HEAD_BYTES = 1.5 * MB;
const FIRST_READ_BYTES = 4 * KB;
const READ_GROWTH = 20;

const column = z.object({ name: z.string(), type: z.string() });
const layout = z.object({
  extension: z.string(),
  options: z.record(z.string(), z.unknown()),
  partition_by: z.array(column),
  columns: z.array(column),
});
/** What all the files of an export have in common. */
export type Layout = z.infer<typeof layout>;

const record = z.object({
  version: z.literal(HEAD_VERSION),
  /** The folder that it was written to, which a copy is not in. */
  path: z.string(),
  /** The id of the write that began the export, or null if that was one that only adds. */
  origin: z.string().nullable(),
  next_file: z.int().nonnegative(),
  layout,
  writes: z.string().regex(/^[\da-f:, -]*$/),
});
export type HeadRecord = z.infer<typeof record>;

/** For each id, the numbers of its files that count, such as `0-11,14`. */
export type Writes = Map<string, string>;

export interface ExportHead {
  writes: Writes;
  /** A manifest of version 1 has none. */
  record?: Omit<HeadRecord, 'writes'>;
}

const ALL_NUMBERS = '0-999999';

/** Ascending numbers as ranges. */
function rangesOf(numbers: number[]): string {
  const starts = numbers.filter((number, at) => numbers[at - 1] !== number - 1);
  const ends = numbers.filter((number, at) => numbers[at + 1] !== number + 1);
  return starts.map((start, at) => (start === ends[at] ? start : `${start}-${ends[at]}`)).join();
}

export function writesOf(entries: { url: string }[]): Writes {
  const numbers = new Map<string, number[]>();
  for (const { url } of entries) {
    const id = exportIdOf(url);
    if (id === undefined) continue;
    if (!numbers.has(id)) numbers.set(id, []);
    numbers.get(id)?.push(partNumberOf(url));
  }
  return new Map([...numbers].map(([id, each]) => [id, rangesOf(each.sort((a, b) => a - b))]));
}

export const textOfWrites = (writes: Writes): string => [...writes].map((write) => write.join(':')).join(' ');

/** Tests files against the writes. It unpacks the ranges of each write once. */
export function listedIn(writes: Writes): (key: string) => boolean {
  const unpacked = new Map<string, number[][]>();
  return (key) => {
    const id = exportIdOf(key) ?? '';
    const text = writes.get(id);
    if (!text) return false;
    const ranges = unpacked.get(id) ?? text.split(',').map((range) => range.split('-').map(Number));
    unpacked.set(id, ranges);
    const number = partNumberOf(key);
    for (let [low, high] = [0, ranges.length]; low < high; ) {
      const middle = (low + high) >> 1;
      const [first = 0, last = first] = ranges[middle] ?? [];
      if (number < first) high = middle;
      else if (number > last) low = middle + 1;
      else return true;
    }
    return false;
  };
}

function parseHead(text: string, manifest: StoredObject): ExportHead {
  try {
    const { writes, ...rest } = record.parse(JSON.parse(text));
    const pairs = writes.split(' ').map((write) => write.split(':') as [string, string]);
    return { record: rest, writes: new Map(pairs) };
  } catch (error) {
    throw new S3FileError(SQLSTATE.badFileFormat, `${pathOf(manifest)} is damaged, or from a later version of s3file`, {
      detail: error instanceof z.ZodError ? z.prettifyError(error).slice(0, 400) : messageOf(error),
      hint: 'Upgrade s3file, or restore the manifest.',
    });
  }
}

async function fetchHead(store: Store, manifest: StoredObject, signal: AbortSignal): Promise<ExportHead | undefined> {
  const read = (end: number): Promise<Buffer> =>
    readBytes(store.access(manifest, signal), 0, Math.min(manifest.size, end));
  let bytes = await read(FIRST_READ_BYTES);
  const start = String(bytes);
  if (start.startsWith(`${HEAD_START}{`)) {
    while (!bytes.includes(ENTRIES_START) && bytes.length < Math.min(manifest.size, MAX_HEAD_BYTES))
      bytes = await read(READ_GROWTH * bytes.length);
    return parseHead(bytes.toString('utf8', HEAD_START.length, bytes.indexOf(ENTRIES_START)), manifest);
  }
  const id = firstExportIdIn(start);
  if (start.startsWith('{"entries":[]')) return { writes: new Map() };
  if (!id && !start.includes('"s3file"')) return undefined;
  // Only an export of one write can have so large a manifest.
  if (id && manifest.size > MAX_MANIFEST_BYTES) return { writes: new Map([[id, ALL_NUMBERS]]) };
  // It is of version 1, or another program has reformatted it or dropped its head.
  return { writes: writesOf((await parseManifest(store, manifest, signal)).entries) };
}

/** By store and ETag. The size is counted in writes and columns. */
const heads = new LRUCache<string, { head?: ExportHead }>({
  max: 10_000,
  maxSize: 300_000,
  sizeCalculation: ({ head }) => 1 + (head?.writes.size ?? 0) + (head?.record?.layout.columns.length ?? 0),
});

/** `undefined` if the manifest is not an export's. */
export async function readHead(
  store: Store,
  manifest: StoredObject,
  signal: AbortSignal,
): Promise<ExportHead | undefined> {
  const key = `${store.id} ${pathOf(manifest)} ${bareEtag(manifest.etag)}`;
  const known = heads.get(key) ?? { head: await fetchHead(store, manifest, signal) };
  heads.set(key, known);
  return known.head;
}
