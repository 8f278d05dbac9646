/** Makes the nodes of wasm/rows/expression/. Asking twice for the same node gives one, which is then evaluated once. */
import { ANY_CHARACTER, ANY_TEXT, type DayFunction, LISTED_VALUE_BYTES, Operation, State, ValueType } from './abi.js';
import { type LikeSegment, parseLike } from './filter.js';
import { type ModuleMemory, NO_NODE, type Node } from './module.js';
import { bitsOfDouble, parseConstant, type Value } from './values.js';

export interface Bounds {
  low: bigint;
  high: bigint;
}

/** The values of an `in`, as wasm/rows/expression/sets.ts wants them. A text's address is its place in `texts`. */
interface ValueList {
  type: ValueType;
  values: Buffer;
  texts: Buffer;
}

/** A join's keys are many, and the same for every task of a scan. */
const lists = new WeakMap<string[], ValueList>();

function listOf(spelled: string[], type: ValueType): ValueList {
  const known = lists.get(spelled);
  if (known?.type === type) return known;
  const values = Buffer.alloc(spelled.length * LISTED_VALUE_BYTES);
  let end = 0;
  let textBytes = 0;
  for (const text of spelled) {
    // What no slot can hold equals no valid value.
    const value = parseConstant(text, type, false);
    if (typeof value === 'string') {
      values.writeUInt32LE(textBytes, end);
      values.writeUInt32LE(Buffer.byteLength(value), end + 4);
      textBytes += Buffer.byteLength(value);
    } else if (typeof value === 'bigint') values.writeBigInt64LE(value, end);
    else if (typeof value === 'number') values.writeBigInt64LE(bitsOfDouble(value), end);
    else if (value && 'digits' in value) values.writeInt32LE(value.scale, values.writeBigInt64LE(value.digits, end));
    else continue;
    end += LISTED_VALUE_BYTES;
  }
  const list = { type, values: values.subarray(0, end), texts: Buffer.from(textBytes > 0 ? spelled.join('') : '') };
  lists.set(spelled, list);
  return list;
}

function segmentBytes(segment: LikeSegment): Buffer {
  return Buffer.concat(
    segment.map((piece) => (typeof piece === 'string' ? Buffer.from(piece) : Buffer.alloc(piece, ANY_CHARACTER))),
  );
}

function patternBytes(pattern: string): Buffer {
  const segments = parseLike(pattern).map(segmentBytes);
  return Buffer.concat(segments.flatMap((bytes, index) => (index > 0 ? [Buffer.of(ANY_TEXT), bytes] : bytes)));
}

/** A part of a pattern between two `%` may be compared at every place in a text, and a thread cannot be interrupted. */
const LONGEST_INNER_SEGMENT = 128;

/** Any other pattern is left to PostgreSQL. */
export const isQuickToMatch = (pattern: string): boolean =>
  parseLike(pattern)
    .slice(1, -1)
    .every((segment) => segmentBytes(segment).length <= LONGEST_INNER_SEGMENT);

const MICROSECONDS_PER_SECOND = 1_000_000n;

export class Nodes {
  readonly #known = new Map<string, Node>();
  readonly #placedLists = new Map<ValueList, number>();

  constructor(readonly memory: ModuleMemory) {}

  /** `detail` tells apart the nodes that differ only in what `setUp` does. */
  #add(operation: Operation, type: ValueType, operands: Node[], detail = '', setUp?: (node: Node) => void): Node {
    const key = `${operation} ${type} ${operands} ${detail}`;
    let node = this.#known.get(key);
    if (node === undefined) {
      const [first = NO_NODE, second = NO_NODE, third = NO_NODE] = operands;
      node = this.memory.exports.addNode(operation, type, first, second, third);
      setUp?.(node);
      this.#known.set(key, node);
    }
    return node;
  }

  apply(operation: Operation, type: ValueType, ...operands: Node[]): Node {
    return this.#add(operation, type, operands);
  }

  #withParameter(operation: Operation, type: ValueType, operands: Node[], parameter: number): Node {
    return this.#add(operation, type, operands, `${parameter}`, (node) =>
      this.memory.exports.setNodeParameter(node, parameter),
    );
  }

  #withBounds(operation: Operation, type: ValueType, operand: Node, { low, high }: Bounds): Node {
    return this.#add(operation, type, [operand], `${low} ${high}`, (node) =>
      this.memory.exports.setNodeBounds(node, low, high),
    );
  }

  #withList(operation: Operation, type: ValueType, operand: Node, at: number, length: number): Node {
    return this.#add(operation, type, [operand], `${at}`, (node) => this.memory.exports.setNodeList(node, at, length));
  }

  column(type: ValueType, column: number): Node {
    return this.#withParameter(Operation.Column, type, [], column);
  }

  /** With `undefined`, or a value that goes as text, every row is in doubt. */
  constant(type: ValueType, value: Value | undefined): Node {
    const { exports } = this.memory;
    const { bits, scale, state } = this.memory.slotOf(
      value === undefined ? { asText: '' } : value,
      exports.lastingBytes,
    );
    const slot = state === State.Valid ? bits : 0n;
    return this.#add(Operation.Constant, type, [], `${slot} ${scale} ${state}`, (node) =>
      exports.setNodeConstant(node, slot, scale, state),
    );
  }

  /** `byEntry` must come from other Nodes, since it is evaluated over other rows. */
  perEntry(type: ValueType, column: number, byRow: Node, byEntry: Node): Node {
    return this.#withParameter(Operation.PerEntry, type, [byRow, byEntry], column);
  }

  within(type: ValueType, operand: Node, bounds: Bounds): Node {
    return this.#withBounds(Operation.Within, type, operand, bounds);
  }

  floorDivide(type: ValueType, operand: Node, divisor: bigint): Node {
    return this.#withBounds(Operation.FloorDivide, type, operand, { low: divisor, high: divisor });
  }

  ofDay(type: ValueType, date: Node, name: DayFunction): Node {
    return this.#withParameter(Operation.OfDay, type, [date], name);
  }

  shift(type: ValueType, operand: Node, bounds: number[], offsets: number[]): Node {
    const periods = Math.min(bounds.length - 1, offsets.length);
    const table = BigInt64Array.from(
      bounds.flatMap((start, index) => [start, offsets[index] ?? 0]),
      (seconds) => BigInt(seconds) * MICROSECONDS_PER_SECOND,
    );
    const { at } = this.memory.put(new Uint8Array(table.buffer), this.memory.exports.lastingBytes);
    return this.#withList(Operation.Shift, type, operand, at, periods);
  }

  like(operand: Node, pattern: string): Node {
    if (!isQuickToMatch(pattern)) return this.constant(ValueType.Bool, undefined);
    const { at, length } = this.memory.put(patternBytes(pattern), this.memory.exports.lastingBytes);
    return this.#withList(Operation.Like, ValueType.Bool, operand, at, length);
  }

  isIn(operand: Node, type: ValueType, spelled: string[]): Node {
    const list = listOf(spelled, type);
    const at = this.#placedLists.get(list) ?? this.#place(list);
    this.#placedLists.set(list, at);
    return this.#withList(Operation.In, ValueType.Bool, operand, at, list.values.length / LISTED_VALUE_BYTES);
  }

  #place({ type, values, texts }: ValueList): number {
    const { lastingBytes } = this.memory.exports;
    const { at, length } = this.memory.put(values, lastingBytes);
    if (type !== ValueType.Text) return at;
    const textsAt = this.memory.put(texts, lastingBytes).at;
    const { bytes } = this.memory;
    for (let slot = at; slot < at + length; slot += LISTED_VALUE_BYTES)
      bytes.writeUInt32LE(bytes.readUInt32LE(slot) + textsAt, slot);
    return at;
  }
}
