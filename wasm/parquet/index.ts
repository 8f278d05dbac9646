/** The kernels of the Parquet reader, with the operators. src/formats/parquet/kernels.ts declares what is exported. */
import { PADDING } from '../bytes';
import { create } from '../rows/memory';
import { Hybrid } from './hybrid';

export * from '../rows/exports';
export {
  cutNanoseconds,
  fillColumn,
  fillWithEntries,
  isDeclined,
  newColumn,
  openPage,
  setDictionary,
  setRange,
  useCodes,
  useValues,
  valueIndex,
} from './column';
export {
  deltaIntegers,
  joinPrefixed,
  joinStreams,
  lengthsFirstSpans,
  measurePrefixed,
  plainBooleans,
  prefixedSpans,
  prefixLengths,
  runBooleans,
} from './encodings';
export { unlz4 } from './lz4';
export { unsnappy } from './snappy';
export { fillWithNull, setText } from './vectors';

const counter = changetype<Hybrid>(memory.data(offsetof<Hybrid>(), 8));

export function resetHeap(): void {
  heap.reset();
}

/** The bytes are followed by padding, which the kernels may read and write. */
export function allocate(length: usize): usize {
  return heap.alloc(length + PADDING);
}

/** Where the next allocation would go, and so how much of the memory has been used. */
export function heapEnd(): usize {
  return heap.alloc(0);
}

export function newHybrid(): Hybrid {
  return create<Hybrid>();
}

export function openHybrid(hybrid: Hybrid, at: usize, end: usize, width: u32): void {
  hybrid.open(at, end, width);
}

export function readHybrid(hybrid: Hybrid, to: usize, count: u32): void {
  hybrid.read(to, count);
}

/** How many of a page's entries have a value, by their definition levels. */
export function countPresent(at: usize, end: usize, highest: u32, entries: u32): u32 {
  counter.open(at, end, 32 - clz(highest));
  return counter.countHighest(highest, entries);
}
