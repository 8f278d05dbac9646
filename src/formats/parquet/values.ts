/** The values of one page, brought from any encoding to one of the plain forms of wasm/parquet/encodings.ts. */
import type { Span } from '../../rows/module.js';
import { SPAN_BYTES } from './abi.js';
import { damaged, requirePageSize, unsupported } from './faults.js';
import type { Kernels } from './kernels.js';
import { isBinary, type Scalar } from './scalars.js';
import { Room, type Workspace } from './workspace.js';

/** The least that a byte array takes in a page of plain ones: its length. */
const LENGTH_BYTES = 4;

export interface Values {
  /** Where the values are, or, if `width` is 0, their spans. */
  at: number;
  count: number;
  width: number;
}

/** Where a value lies in `memory`. */
export function spanOf(memory: Buffer, { at, width }: Values, index: number): Span {
  if (width > 0) return { at: at + index * width, length: width };
  const span = at + index * SPAN_BYTES;
  return { at: memory.readUInt32LE(span), length: memory.readUInt32LE(span + 4) };
}

/** Splits off the first bytes of a page. */
export function splitAt(length: number, { at, length: all }: Span): [Span, Span] {
  if (length > all) throw damaged('data ends too soon');
  return [
    { at, length },
    { at: at + length, length: all - length },
  ];
}

/** Splits off bytes that follow their own 32-bit length. */
export function splitPrefixed(kernels: Kernels, bytes: Span): [Span, Span] {
  const [prefix, rest] = splitAt(LENGTH_BYTES, bytes);
  return splitAt(kernels.view(prefix).readUInt32LE(), rest);
}

/** The values of each page that it decodes replace those of the one before. */
export class ValueDecoder {
  readonly #kernels: Kernels;
  readonly #values: Room;
  readonly #spans: Room;

  constructor(
    workspace: Workspace,
    private readonly scalar: Scalar,
  ) {
    this.#kernels = workspace.kernels;
    this.#values = new Room(workspace);
    this.#spans = new Room(workspace);
  }

  #roomForValues(bytes: number): Promise<number> {
    requirePageSize(bytes);
    return this.#values.reserve(bytes);
  }

  #roomForSpans(count: number): Promise<number> {
    requirePageSize(count * LENGTH_BYTES);
    return this.#spans.reserve(count * SPAN_BYTES);
  }

  async #booleans(data: Span, count: number, encoding: string): Promise<number> {
    const { plainBooleans, runBooleans } = this.#kernels.exports;
    requirePageSize(count);
    if (encoding === 'PLAIN' && count > data.length * 8) throw damaged('a page has too few values');
    const to = await this.#roomForValues(count);
    if (encoding === 'PLAIN') plainBooleans(data.at, count, to);
    else {
      const [runs] = splitPrefixed(this.#kernels, data);
      runBooleans(runs.at, runs.at + runs.length, count, to);
    }
    return to;
  }

  async #sharedPrefixes(at: number, end: number, count: number): Promise<number> {
    const { prefixLengths, measurePrefixed, joinPrefixed } = this.#kernels.exports;
    const { width } = this.scalar;
    const spans = await this.#roomForSpans(count);
    const suffixes = prefixLengths(at, end, count, spans);
    const to = await this.#roomForValues(measurePrefixed(suffixes, end, count, width, spans));
    joinPrefixed(suffixes, count, spans, to);
    return width > 0 ? to : spans;
  }

  async #addressOf(data: Span, count: number, encoding: string): Promise<number> {
    const { physical, width } = this.scalar;
    const { exports } = this.#kernels;
    const { at, length } = data;
    if (count === 0) return at;
    if (physical === 'BOOLEAN' && (encoding === 'PLAIN' || encoding === 'RLE'))
      return this.#booleans(data, count, encoding);
    if (encoding === 'PLAIN' && count * (width || LENGTH_BYTES) > length) throw damaged('a page has too few values');
    if (encoding === 'PLAIN' && width > 0) return at;
    if (width === 0 && (encoding === 'PLAIN' || encoding === 'DELTA_LENGTH_BYTE_ARRAY')) {
      const spans = await this.#roomForSpans(count);
      (encoding === 'PLAIN' ? exports.prefixedSpans : exports.lengthsFirstSpans)(at, at + length, count, spans);
      return spans;
    }
    if (encoding === 'DELTA_BYTE_ARRAY' && isBinary(this.scalar)) return this.#sharedPrefixes(at, at + length, count);
    if (encoding === 'BYTE_STREAM_SPLIT' && width > 0 && physical !== 'BOOLEAN') {
      if (count * width !== length) throw damaged('a page has the wrong number of values');
      const to = await this.#roomForValues(length);
      exports.joinStreams(at, count, width, to);
      return to;
    }
    if (encoding === 'DELTA_BINARY_PACKED' && (physical === 'INT32' || physical === 'INT64')) {
      const to = await this.#roomForValues(count * width);
      exports.deltaIntegers(at, at + length, count, width, to);
      return to;
    }
    throw unsupported(`encoding ${encoding} for ${physical}`);
  }

  /** The values may lie in `data` itself. */
  async decode(data: Span, count: number, encoding: string): Promise<Values> {
    return { at: await this.#addressOf(data, count, encoding), count, width: this.scalar.width };
  }
}
