/** Instances of the WebAssembly kernels (wasm/parquet/). They are pooled, since fresh memory is slow to touch. */
import { MB } from '../../limits.js';
import type { State } from '../../rows/abi.js';
import { ModuleMemory, type OperatorExports, type Span } from '../../rows/module.js';
import { wasmLoader } from '../../wasm.js';
import { Fault, type Reading } from './abi.js';
import { damaged } from './faults.js';

/** wasm/parquet/index.ts. A `column` or a `hybrid` is an address, and a boolean is returned as 0 or 1. */
interface KernelExports extends OperatorExports {
  resetHeap(): void;
  allocate(length: number): number;
  heapEnd(): number;

  unsnappy(at: number, end: number, output: number, size: number): number;
  unlz4(at: number, end: number, output: number, room: number, history: number): number;

  newHybrid(): number;
  openHybrid(hybrid: number, at: number, end: number, width: number): void;
  readHybrid(hybrid: number, to: number, count: number): void;
  countPresent(at: number, end: number, highest: number, entries: number): number;

  plainBooleans(at: number, count: number, to: number): void;
  runBooleans(at: number, end: number, count: number, to: number): void;
  prefixedSpans(at: number, end: number, count: number, spans: number): void;
  lengthsFirstSpans(at: number, end: number, count: number, spans: number): void;
  prefixLengths(at: number, end: number, count: number, spans: number): number;
  measurePrefixed(at: number, end: number, count: number, width: number, spans: number): number;
  joinPrefixed(at: number, count: number, spans: number, to: number): void;
  joinStreams(at: number, count: number, width: number, to: number): void;
  deltaIntegers(at: number, end: number, count: number, width: number, to: number): void;

  newColumn(vector: number, reading: Reading, width: number, scale: number, magnitudeBits: number): number;
  setRange(column: number, checksRange: boolean, least: bigint, most: bigint, offset: bigint, factor: bigint): void;
  setDictionary(column: number, values: number, size: number, slots: number, states: number): number;
  openPage(column: number, levelsAt: number, levelsEnd: number): void;
  useCodes(column: number, at: number, end: number, width: number): void;
  useValues(column: number, values: number): void;
  fillColumn(column: number, row: number): number;
  fillWithEntries(column: number, first: number): void;
  valueIndex(column: number, row: number): number;
  isDeclined(column: number, row: number): number;
  cutNanoseconds(column: number): number;
  fillWithNull(vector: number): void;
  setText(vector: number, row: number, at: number, length: number, state: State): void;
}

const FAULTS: Record<Fault, string> = {
  [Fault.EndsTooSoon]: 'data ends too soon',
  [Fault.NumberTooLong]: 'a number is too long',
  [Fault.TooWide]: 'packed values are too wide',
  [Fault.LevelTooDeep]: 'a level is deeper than the schema',
  [Fault.NotInDictionary]: 'a value is not in its dictionary',
  [Fault.ValuePastPage]: 'a value runs past its page',
  [Fault.MalformedDeltas]: 'deltas are malformed',
  [Fault.PrefixTooLong]: 'a prefix is longer than its source',
  [Fault.WrongLength]: 'a value has the wrong length',
};

const host = {
  damaged(fault: Fault): never {
    throw damaged(FAULTS[fault]);
  },
};

/** An instance's memory never shrinks, so a thread keeps idle ones only up to this size in all, and only for a while. */
const POOLED_BYTES = 48 * MB;
const POOLED_MS = 10_000;

const instantiate = wasmLoader<KernelExports, { host: typeof host }>(new URL('kernels.wasm', import.meta.url));
const idle: Kernels[] = [];
const expiry = setTimeout(() => idle.splice(0), POOLED_MS).unref();

export class Kernels {
  readonly exports: KernelExports;
  readonly memory: ModuleMemory;
  /** The most memory that any read has used in it. */
  #size = 0;

  private constructor() {
    this.exports = instantiate({ host });
    this.memory = new ModuleMemory(this.exports);
  }

  static acquire(): Kernels {
    const kernels = idle.pop() ?? new Kernels();
    kernels.exports.resetHeap();
    return kernels;
  }

  /** Nothing may write to its memory afterwards. */
  release(): void {
    this.#size = Math.max(this.#size, this.exports.heapEnd() >>> 0);
    if (idle.reduce((sum, each) => sum + each.#size, this.#size) > POOLED_BYTES) return;
    idle.push(this);
    expiry.refresh();
  }

  /** The view is emptied when the memory grows, so it must not be kept over an `await`. */
  view({ at, length }: Span): Buffer {
    return this.memory.bytes.subarray(at, at + length);
  }
}
