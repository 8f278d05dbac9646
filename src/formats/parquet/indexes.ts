/**
 * Rules out more than the footer can, with the Bloom filters and page indexes that lie elsewhere in the file. They are
 * fetched for all row groups at once, where they are small beside what they may save. One that is malformed is ignored.
 */
import pLimit from 'p-limit';
import { KB, MB } from '../../limits.js';
import type { Column } from '../../rows/column.js';
import type { Filter } from '../../rows/filter.js';
import type { ObjectBytes } from '../bytes.js';
import { bloomLocator, hashesFor, mayContain } from './bloom.js';
import { Unreadable } from './faults.js';
import { covers, type Range, REQUESTS_AT_ONCE, requestsFor, sizeOf } from './fetch.js';
import { extentOf, type Footer, type RowGroup } from './footer.js';
import type { ColumnChunk } from './metadata.js';
import { extentsFor, locatePages, type PageLocation, pageStatistics } from './page-index.js';
import type { GroupPlan } from './plan.js';
import { type Condition, conditionsOf, mayPass, type RowRange, wantedRows } from './prune.js';
import type { Leaf } from './schema.js';

/** Less data than this is read sooner than a request for its indexes is answered. */
const WORTH_A_REQUEST = 256 * KB;
/** An index is fetched only if the data that it may save is so many times larger. */
const LEAST_GAIN = 4;
const MOST_INDEX_BYTES = 32 * MB;

/** A filter, with the stored column that each of its conditions tests, where that has one value a row. */
export interface FileFilter {
  filter: Filter;
  subjectOf(condition: Condition): { column: Column; leaf: Leaf } | undefined;
  /** Whether any row may pass a condition, by the footer alone. */
  byFooter(condition: Condition, group: RowGroup): boolean;
}

const rangeOf = (start?: number, length?: number): Range | undefined =>
  start && length ? { start, end: start + length } : undefined;
const offsetIndexOf = (chunk?: ColumnChunk): Range | undefined =>
  rangeOf(chunk?.offset_index_offset, chunk?.offset_index_length);
const columnIndexOf = (chunk?: ColumnChunk): Range | undefined =>
  rangeOf(chunk?.column_index_offset, chunk?.column_index_length);
const dataBytesOf = ({ chunks }: GroupPlan): number => sizeOf([...chunks.values()].flatMap(({ extents }) => extents));

class IndexBytes {
  readonly #held: (Range & { bytes: Buffer })[];
  #fetched = 0;

  constructor(
    private readonly source: ObjectBytes,
    private readonly footer: Footer,
  ) {
    this.#held = [{ ...footer.tail, end: source.size }];
  }

  #isInFile({ start, end }: Range): boolean {
    return start > 0 && start < end && end <= this.footer.dataEnd;
  }

  async fetch(ranges: (Range | undefined)[]): Promise<void> {
    const missing = ranges
      .filter((range) => range !== undefined)
      .filter((range) => this.#isInFile(range) && !this.#get(range));
    const requests = requestsFor(missing, false).filter(({ start, end }) => {
      const fits = this.#fetched + end - start <= MOST_INDEX_BYTES;
      if (fits) this.#fetched += end - start;
      return fits;
    });
    if (requests.length === 0) return;
    if (this.#fetched > WORTH_A_REQUEST) await this.source.hold?.('indexes', this.#fetched);
    await pLimit(REQUESTS_AT_ONCE).map(requests, async ({ start, end }) => {
      this.#held.push({ start, end, bytes: await this.source.slice(start, end) });
    });
  }

  #get(range: Range): Buffer | undefined {
    const held = this.#held.find((each) => covers(each, range));
    return held?.bytes.subarray(range.start - held.start, range.end - held.start);
  }

  /** Undefined if the index was not fetched, or is malformed. */
  parse<T>(range: Range | undefined, parser: (bytes: Buffer) => T): T | undefined {
    const bytes = range && this.#isInFile(range) ? this.#get(range) : undefined;
    try {
      return bytes && parser(bytes);
    } catch (error) {
      if (error instanceof Unreadable || error instanceof RangeError) return undefined;
      throw error;
    }
  }

  pagesOf({ chunks, rows }: RowGroup, leaf: number): PageLocation[] | undefined {
    const chunk = chunks[leaf];
    return chunk && this.parse(offsetIndexOf(chunk), (bytes) => locatePages(bytes, extentOf(chunk), rows));
  }
}

/** Narrows the plans' wanted rows and the pages of their flat leaves, and removes the groups that have no such rows. */
export async function pruneByIndexes(
  source: ObjectBytes,
  footer: Footer,
  { filter, subjectOf, byFooter }: FileFilter,
  flatLeaves: number[],
  plans: Map<RowGroup, GroupPlan>,
): Promise<void> {
  if (source.sequential() || [...plans.values()].reduce((sum, plan) => sum + dataBytesOf(plan), 0) < WORTH_A_REQUEST)
    return;
  const indexes = new IndexBytes(source, footer);
  const bloomOf = bloomLocator(footer);
  const tested = new Map(
    conditionsOf(filter).flatMap((condition) => {
      const subject = subjectOf(condition);
      if (!subject || 'pattern' in condition) return [];
      const hasBloom = [...plans.keys()].some(({ chunks }) => bloomOf(chunks[subject.leaf.index]));
      const hashes = hasBloom ? hashesFor(condition, subject.leaf.scalar, subject.column) : undefined;
      return [[condition as Condition, { ...subject, hashes }]];
    }),
  );

  await indexes.fetch(
    [...plans].flatMap(([{ chunks }, plan]) => {
      const ranges = [...tested.values()].flatMap(({ leaf, hashes }) => {
        const chunk = chunks[leaf.index];
        return [hashes && bloomOf(chunk), columnIndexOf(chunk), columnIndexOf(chunk) && offsetIndexOf(chunk)];
      });
      const dataBytes = dataBytesOf(plan);
      return ranges.filter((range) => range && LEAST_GAIN * sizeOf([range]) <= dataBytes);
    }),
  );

  function rowsFor(condition: Condition, group: RowGroup): RowRange[] {
    if (!byFooter(condition, group)) return [];
    const subject = tested.get(condition);
    if (!subject) return [[0, group.rows]];
    const { column, leaf, hashes } = subject;
    const chunk = group.chunks[leaf.index];
    if (hashes && indexes.parse(bloomOf(chunk), (bytes) => mayContain(bytes, hashes)) === false) return [];
    const pages = indexes.pagesOf(group, leaf.index);
    const statistics = pages && indexes.parse(columnIndexOf(chunk), (bytes) => pageStatistics(bytes, pages.length));
    if (!pages || !statistics) return [[0, group.rows]];
    return pages
      .map(({ rows }) => rows)
      .filter(([from, to], at) => mayPass(condition, column, leaf, footer, to - from, statistics[at]));
  }

  for (const [group, plan] of plans) {
    plan.wanted = wantedRows(filter, group.rows, (condition) => rowsFor(condition, group));
    if (plan.wanted.length === 0) plans.delete(group);
  }

  const narrowed = [...plans].filter(([{ rows }, { wanted }]) => !wanted.some(([from, to]) => to - from === rows));
  await indexes.fetch(narrowed.flatMap(([{ chunks }]) => flatLeaves.map((leaf) => offsetIndexOf(chunks[leaf]))));
  for (const [group, { chunks, wanted }] of narrowed) {
    for (const leaf of flatLeaves) {
      const [chunk, pages] = [chunks.get(leaf), indexes.pagesOf(group, leaf)];
      const [whole] = chunk?.extents ?? [];
      if (chunk && whole && pages) chunk.extents = extentsFor(pages, whole, wanted);
    }
  }
}
