/** Gathers one scalar field of a batch's rows into a plain Parquet page, which Parquet's kernels then convert. */
import { MAX_BATCH_ROWS } from '../../rows/abi.js';
import type { Span } from '../../rows/module.js';
import { SPAN_BYTES } from '../parquet/abi.js';
import type { ColumnContext } from '../parquet/column.js';
import { decodingFor, magnitudeBitsOf } from '../parquet/decoding.js';
import type { Kernels } from '../parquet/kernels.js';
import type { Scalar } from '../parquet/scalars.js';
import type { Workspace } from '../parquet/workspace.js';
import type { Cursor } from './cursor.js';
import { type AvroType, withoutNull } from './schema.js';

/** The definition levels are one bit-packed run: a varint of its length, in two bytes, and then a bit for each row. */
const RUN_BYTES = MAX_BATCH_ROWS / 8;
const RUN_HEADER = [((RUN_BYTES << 1) & 0x7f) | 0x81, RUN_BYTES >> 6];
const LEVEL_BYTES = RUN_HEADER.length + RUN_BYTES;

/** Room for one page, which all the columns of a read use in turn. */
export class PageRoom {
  readonly levels: number;
  /** It is aligned for 32-bit words. */
  readonly values: number;

  constructor({ exports }: Kernels) {
    this.levels = exports.allocate(LEVEL_BYTES);
    this.values = exports.allocate(MAX_BATCH_ROWS * SPAN_BYTES);
  }
}

/** Where a field's values are. The kernels' memory has a copy of the cursor's bytes at `address`. */
export interface Located {
  cursor: Cursor;
  address: number;
  /** For each row of the batch. */
  offsets: Uint32Array;
}

/** Copies an enum's symbols to the kernels, and gives where each lies. */
async function placeSymbols(symbols: string[], workspace: Workspace): Promise<Span[]> {
  let { at } = await workspace.take(symbols.reduce((sum, symbol) => sum + Buffer.byteLength(symbol), 0));
  return symbols.map((symbol) => {
    const length = workspace.kernels.memory.bytes.write(symbol, at);
    at += length;
    return { at: at - length, length };
  });
}

export class PageFiller {
  readonly #kernels: Kernels;
  /** The kernels' own record of the column. */
  readonly #handle: number;
  readonly #type: AvroType;
  readonly #branches?: AvroType[];
  #symbols: Span[] = [];

  /** `declared` is a scalar, or a union of one with null. */
  constructor(
    private readonly context: ColumnContext,
    declared: AvroType,
    scalar: Scalar,
    private readonly room: PageRoom,
  ) {
    this.#kernels = context.workspace.kernels;
    this.#type = withoutNull(declared);
    this.#branches = declared.kind === 'union' ? declared.branches : undefined;
    const { newColumn, setRange } = this.#kernels.exports;
    const decoding = decodingFor(scalar, context.column);
    const { reading, scale, checksRange, least, most, offset, factor } = decoding;
    this.#handle = newColumn(context.vector, reading, scalar.width, scale, magnitudeBitsOf(decoding));
    setRange(this.#handle, checksRange, least, most, offset, factor);
  }

  async prepare(): Promise<void> {
    if (this.#type.kind === 'enum') this.#symbols = await placeSymbols(this.#type.symbols, this.context.workspace);
  }

  /** Rows that are not selected become NULLs. Returns how many values there are. */
  #gather({ cursor, address, offsets }: Located, selection: Uint16Array): number {
    const { levels, values } = this.room;
    const memory = this.#kernels.memory.bytes;
    const words = new Int32Array(memory.buffer, values, 2 * MAX_BATCH_ROWS);
    const [type, branches] = [this.#type, this.#branches];
    const { kind } = type;
    const size = type.kind === 'fixed' ? type.size : undefined;
    const bits = levels + RUN_HEADER.length;
    memory.fill(0, bits, bits + RUN_BYTES).set(RUN_HEADER, levels);
    let count = 0;
    for (let index = 0; index < selection.length; index++) {
      const row = selection[index] as number;
      cursor.offset = offsets[row] as number;
      if (branches && cursor.choose(branches) !== type) continue;
      (memory[bits + (row >> 3)] as number) |= 1 << (row & 7);
      switch (kind) {
        case 'long':
          cursor.longInto(words, 2 * count);
          break;
        case 'int':
          words[count] = cursor.int();
          break;
        case 'double':
          words[2 * count] = cursor.word();
          words[2 * count + 1] = cursor.word();
          break;
        case 'float':
          words[count] = cursor.word();
          break;
        case 'boolean':
          memory[values + count] = Number(cursor.boolean());
          break;
        case 'enum': {
          const symbol = cursor.choose(this.#symbols);
          words[2 * count] = symbol.at;
          words[2 * count + 1] = symbol.length;
          break;
        }
        default:
          words[2 * count + 1] = size ?? cursor.size();
          words[2 * count] = address + cursor.offset;
      }
      count++;
    }
    return count;
  }

  /** Fills the column's vector, and returns the rows whose values the kernels declined. */
  fill(located: Located, selected: number, rows: number): Uint16Array {
    const { openPage, useValues, fillColumn, cutNanoseconds, isDeclined } = this.#kernels.exports;
    const { operators, onNanoseconds } = this.context;
    const { levels, values } = this.room;
    const isFull = this.#gather(located, operators.selection(selected)) === rows;
    openPage(this.#handle, isFull ? 0 : levels, levels + LEVEL_BYTES);
    useValues(this.#handle, values);
    const hasText = fillColumn(this.#handle, 0) !== 0;
    if (cutNanoseconds(this.#handle)) onNanoseconds();
    return operators.selection(hasText ? selected : 0).filter((row) => isDeclined(this.#handle, row));
  }
}
