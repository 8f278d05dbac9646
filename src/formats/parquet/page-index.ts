/** A chunk's offset index, which says where its pages are, and its column index, which has their statistics. */
import { damaged } from './faults.js';
import type { Range } from './fetch.js';
import type { Extent } from './footer.js';
import { ColumnIndex, OffsetIndex, type Statistics } from './metadata.js';
import type { RowRange } from './prune.js';
import { readStruct, required } from './thrift.js';

export interface PageLocation extends Range {
  rows: RowRange;
}

/** Throws unless the pages divide the chunk's bytes and rows among them, in order. */
export function locatePages(offsetIndex: Buffer, chunk: Range, rows: number): PageLocation[] {
  const listed = readStruct(OffsetIndex, offsetIndex).value.page_locations ?? [];
  const pages = listed.map(({ offset, first_row_index }, at): PageLocation => {
    const next = listed[at + 1];
    return {
      start: required(offset),
      end: next ? required(next.offset) : chunk.end,
      rows: [required(first_row_index), next ? required(next.first_row_index) : rows],
    };
  });
  const [first] = pages;
  const inOrder = pages.every(({ start, end, rows: [from, to] }) => start < end && from < to);
  if (!first || first.start < chunk.start || first.rows[0] !== 0 || !inOrder)
    throw damaged('an offset index is malformed');
  return pages;
}

/** Throws unless there are statistics for each of the pages. */
export function pageStatistics(columnIndex: Buffer, pages: number): Statistics[] {
  const { null_pages = [], min_values = [], max_values = [], null_counts } = readStruct(ColumnIndex, columnIndex).value;
  if ([null_pages, min_values, max_values, null_counts ?? null_pages].some(({ length }) => length !== pages))
    throw damaged('a column index is malformed');
  // Some writers mark a page that has no statistics as one of NULLs, so only the count is believed.
  return null_pages.map((hasNoBounds, at) => ({
    null_count: null_counts?.[at],
    ...(!hasNoBounds && { min_value: min_values[at], max_value: max_values[at] }),
  }));
}

/** The dictionary, if the chunk starts with one, and the pages that hold any of the wanted rows. */
export function extentsFor(pages: PageLocation[], chunk: Range, wanted: RowRange[]): Extent[] {
  const extents: Extent[] = [];
  let range = 0;
  for (const { start, end, rows } of pages) {
    const [from, to] = rows;
    while ((wanted[range]?.[1] ?? to) <= from) range++;
    if ((wanted[range]?.[0] ?? to) >= to) continue;
    const last = extents.at(-1);
    if (last?.end === start) {
      last.end = end;
      last.pageRows?.push(to - from);
    } else extents.push({ start, end, firstRow: from, pageRows: [to - from] });
  }
  const dictionary = { start: chunk.start, end: pages[0]?.start ?? chunk.start, firstRow: 0, pageRows: [] };
  return dictionary.end > dictionary.start ? [dictionary, ...extents] : extents;
}
