/** A WebAssembly module that has the operators linked into it. */
import type { State, ValueType } from './abi.js';

/** wasm/rows/exports.ts. WebAssembly returns a boolean as 0 or 1. */
export interface OperatorExports {
  memory: { buffer: ArrayBuffer };
  resetOperators(capacity: number, capture: boolean): void;
  bindColumnVector(type: ValueType, sent: boolean, transcoded: boolean): void;
  setConstantFields(at: number, length: number, count: number, needOrigin: boolean): void;
  lastingBytes(length: number): number;

  batchBytes(length: number): number;
  clearVector(column: number): void;
  setSlot(column: number, row: number, bits: bigint, scale: number): void;
  setSlotBytes(column: number, row: number, at: number, length: number, state: State): void;
  setSource(row: number, at: number, length: number): void;
  markInvalid(row: number, causeAt: number, causeLength: number): void;

  openBatch(rows: number, firstLine: number, firstPosition: number): number;
  runStage(): number;
  shortenBatch(rows: number): number;
  selectionStart(): number;
  consumeBatch(): number;

  writePending(mayPause: boolean): number;
  wantedRowBytes(): number;
  allowRowBytes(bytes: number): void;
  outputStart(): number;
  outputLength(): number;
  takeOutput(): number;
}

/** Where some bytes lie in a module's memory. */
export interface Span {
  at: number;
  length: number;
}

export class ModuleMemory {
  #bytes = Buffer.alloc(0);

  constructor(readonly exports: OperatorExports) {}

  /** Any call may grow the memory, which empties older views of it. */
  get bytes(): Buffer<ArrayBuffer> {
    if (this.#bytes.length === 0) this.#bytes = Buffer.from(this.exports.memory.buffer);
    return this.#bytes;
  }

  /** Copies content into the room that `allocate` makes for it. */
  put(content: string | Uint8Array, allocate: (length: number) => number): Span {
    const length = typeof content === 'string' ? Buffer.byteLength(content) : content.length;
    const at = allocate(length);
    if (typeof content === 'string') this.bytes.write(content, at, length);
    else this.bytes.set(content, at);
    return { at, length };
  }
}
