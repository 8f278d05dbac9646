/** The values of one page. Every encoding is brought to one form: each value's plain bytes, in one buffer. */
import { Cursor, viewOf } from './cursor.js';
import { damaged, requirePageSize, unsupported } from './faults.js';
import { Hybrid, readDeltas } from './packed.js';
import { isBinary, type Scalar } from './scalars.js';

const NONE = new Int32Array();

export class Values {
  readonly view: DataView;

  /** Values lie `width` apart; or, if that is 0, each ends at `ends` and the next starts `gap` bytes later. */
  constructor(
    readonly bytes: Buffer,
    readonly count: number,
    private readonly width: number,
    private readonly ends: Int32Array = NONE,
    private readonly gap = 0,
  ) {
    if (count * width > bytes.length) throw damaged('a page has too few values');
    this.view = viewOf(bytes);
  }

  start(index: number): number {
    if (this.width > 0) return index * this.width;
    return (index === 0 ? 0 : (this.ends[index - 1] ?? 0)) + this.gap;
  }

  end(index: number): number {
    return this.width > 0 ? (index + 1) * this.width : (this.ends[index] ?? 0);
  }

  at(index: number): Buffer {
    return this.bytes.subarray(this.start(index), this.end(index));
  }
}

function booleans(bytes: Buffer, count: number, encoding: string): Values {
  requirePageSize(count);
  if (encoding === 'PLAIN' && count > bytes.length * 8) throw damaged('a page has too few values');
  const flags = Buffer.alloc(count);
  if (encoding === 'PLAIN') {
    for (let at = 0; at < count; at++) flags[at] = ((bytes[at >>> 3] ?? 0) >> (at & 7)) & 1;
  } else {
    const runs = new Hybrid(new Cursor(bytes).prefixed(), 1);
    const some = new Int32Array(1024);
    for (let at = 0; at < count; at += some.length) {
      runs.read(some, Math.min(some.length, count - at));
      flags.set(some.subarray(0, count - at), at);
    }
  }
  return new Values(flags, count, 1);
}

function lengthPrefixed(bytes: Buffer, count: number): Values {
  if (count * 4 > bytes.length) throw damaged('a page has too few values');
  const view = viewOf(bytes);
  const ends = new Int32Array(count);
  for (let index = 0, end = 0; index < count; index++) {
    end += 4 + view.getUint32(end, true);
    if (end > bytes.length) throw damaged('a value runs past its page');
    ends[index] = end;
  }
  return new Values(bytes, count, 0, ends, 4);
}

function lengthsFirst(cursor: Cursor, count: number): Values {
  const ends = readDeltas(cursor, count, 1);
  const bytes = cursor.rest();
  for (let index = 0, end = 0; index < count; index++) {
    end += (ends[index] ?? 0) >>> 0;
    if (end > bytes.length) throw damaged('a value runs past its page');
    ends[index] = end;
  }
  return new Values(bytes, count, 0, ends);
}

/** Each value is the start of the one before it, and then a suffix. */
function sharedPrefixes(cursor: Cursor, count: number, width: number): Values {
  const prefixes = readDeltas(cursor, count, 1);
  const suffixes = lengthsFirst(cursor, count);
  const ends = new Int32Array(count);
  for (let index = 0, end = 0, length = 0; index < count; index++) {
    const prefix = (prefixes[index] ?? 0) >>> 0;
    if (prefix > length) throw damaged('a prefix is longer than its source');
    length = prefix + suffixes.end(index) - suffixes.start(index);
    if (width > 0 && length !== width) throw damaged('a value has the wrong length');
    end += length;
    requirePageSize(end);
    ends[index] = end;
  }
  const bytes = Buffer.alloc(ends.at(-1) ?? 0);
  for (let index = 0, previous = 0, at = 0; index < count; index++) {
    const start = at;
    for (let from = previous, left = prefixes[index] ?? 0; left > 0; left--) bytes[at++] = bytes[from++] ?? 0;
    for (let from = suffixes.start(index), to = suffixes.end(index); from < to; )
      bytes[at++] = suffixes.bytes[from++] ?? 0;
    previous = start;
  }
  return new Values(bytes, count, 0, ends);
}

/** The first bytes of all values, then their second bytes, and so on. */
function splitStreams(split: Buffer, count: number, width: number): Values {
  if (count * width !== split.length) throw damaged('a page has the wrong number of values');
  const bytes = Buffer.alloc(split.length);
  for (let stream = 0, from = 0; stream < width; stream++) {
    for (let to = stream; to < bytes.length; to += width) bytes[to] = split[from++] ?? 0;
  }
  return new Values(bytes, count, width);
}

export function decodeValues(bytes: Buffer, count: number, encoding: string, scalar: Scalar): Values {
  const { physical, width } = scalar;
  if (count === 0) return new Values(bytes, 0, width);
  if (physical === 'BOOLEAN' && (encoding === 'PLAIN' || encoding === 'RLE')) return booleans(bytes, count, encoding);
  if (encoding === 'PLAIN') return width > 0 ? new Values(bytes, count, width) : lengthPrefixed(bytes, count);
  if (encoding === 'BYTE_STREAM_SPLIT' && width > 0) return splitStreams(bytes, count, width);
  if (encoding === 'DELTA_LENGTH_BYTE_ARRAY' && width === 0) return lengthsFirst(new Cursor(bytes), count);
  if (encoding === 'DELTA_BYTE_ARRAY' && isBinary(scalar)) return sharedPrefixes(new Cursor(bytes), count, width);
  if (encoding === 'DELTA_BINARY_PACKED' && (physical === 'INT32' || physical === 'INT64')) {
    return new Values(Buffer.from(readDeltas(new Cursor(bytes), count, width / 4).buffer), count, width);
  }
  throw unsupported(`encoding ${encoding} for ${physical}`);
}
