/** A WebAssembly module that has the operators linked into it. */

import type { AggregateFunction, DayFunction, Operation, ValueType } from './abi.js';
import { State } from './abi.js';
import { bitsOfDouble, type Value } from './values.js';

/** The address of a node of an expression. */
export type Node = number;
export const NO_NODE: Node = 0;

/** wasm/rows/exports.ts. WebAssembly returns a boolean as 0 or 1. */
export interface OperatorExports {
  memory: { buffer: ArrayBuffer };
  resetOperators(capacity: number, capture: boolean, checkAll: boolean): void;
  bindColumnVector(type: ValueType, sent: boolean, transcoded: boolean): void;
  setConstantFields(at: number, length: number, count: number, needOrigin: boolean): void;
  lastingBytes(length: number): number;
  setDeleted(at: number, length: number, firstPosition: number): void;

  addNode(operation: Operation, type: ValueType, first: Node, second: Node, third: Node): Node;
  setNodeParameter(node: Node, parameter: number | DayFunction): void;
  setNodeBounds(node: Node, low: bigint, high: bigint): void;
  setNodeConstant(node: Node, slot: bigint, scale: number, state: State): void;
  setNodeList(node: Node, at: number, length: number): void;

  addFilterStage(condition: Node): void;
  addThresholdStage(keepsNulls: boolean): void;
  setWhere(condition: Node): void;
  setDoubtfulStates(column: number, states: number): void;
  beginAggregation(groupLimit: number, byteLimit: number): void;
  addGroupKey(key: Node): void;
  addAggregateCall(name: AggregateFunction, argument: Node, filter: Node): void;
  beginRanking(count: number, ties: boolean, byFirstKey: boolean): void;
  addSortKey(key: Node, descending: boolean, nullsFirst: boolean): void;

  swapVectors(): void;
  aggregateBothRows(condition: Node): number;
  addUnreadRows(rows: number): void;
  addUnreadNulls(call: number, nulls: number): void;
  isBeyondThreshold(slot: bigint, scale: number, state: State): number;

  batchBytes(length: number): number;
  clearVector(column: number): void;
  setSlot(column: number, row: number, bits: bigint, scale: number, state: State): void;
  setSlotBytes(column: number, row: number, at: number, length: number): void;
  setSource(row: number, at: number, length: number): void;
  markInvalid(row: number, causeAt: number, causeLength: number): void;

  openBatch(rows: number, firstLine: number, firstPosition: number): number;
  runStage(): number;
  shortenBatch(rows: number): number;
  selectionStart(): number;
  consumeBatch(): number;

  writePending(mayPause: boolean): number;
  pendingLine(): number;
  wantedRowBytes(): number;
  allowRowBytes(bytes: number): void;
  usedBytes(): number;
  allowBytes(bytes: number): void;
  partialsAreDue(atEnd: boolean): number;
  writePartials(): number;
  writeBestRows(): number;
  outputStart(): number;
  outputLength(): number;
  takeOutput(): number;
}

/** Where some bytes lie in a module's memory. */
export interface Span {
  at: number;
  length: number;
}

/** A value as a vector holds it. */
export interface Slot {
  bits: bigint;
  scale: number;
  state: State;
}

const bitsOfSpan = ({ at, length }: Span): bigint => BigInt(at) | (BigInt(length) << 32n);

/** Measuring a short text takes as long as copying it, so it gets the most room that UTF-8 could need. */
const SHORT_TEXT = 64;
const MOST_BYTES_PER_UNIT = 3;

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
    if (typeof content !== 'string') {
      const at = allocate(content.length);
      this.bytes.set(content, at);
      return { at, length: content.length };
    }
    const room = content.length <= SHORT_TEXT ? MOST_BYTES_PER_UNIT * content.length : Buffer.byteLength(content);
    const at = allocate(room);
    return { at, length: this.bytes.write(content, at, room) };
  }

  /** A text is copied into the room that `allocate` makes for it. */
  slotOf(value: Value, allocate: (length: number) => number): Slot {
    if (value === null) return { bits: 0n, scale: 0, state: State.Null };
    if (typeof value === 'bigint') return { bits: value, scale: 0, state: State.Valid };
    if (typeof value === 'number') return { bits: bitsOfDouble(value), scale: 0, state: State.Valid };
    if (typeof value === 'object' && 'digits' in value)
      return { bits: value.digits, scale: value.scale, state: State.Valid };
    const asText = typeof value === 'object' && 'asText' in value;
    const span = this.put(asText ? value.asText : value, allocate);
    return { bits: bitsOfSpan(span), scale: 0, state: asText ? State.AsText : State.Valid };
  }
}
