/**
 * Rows as they come from PostgreSQL: for each column that goes into the file, a 32-bit length (-1
 * for NULL) and the value, in the form that the plan asked for. Text is UTF-8, with ISO dates in
 * UTC, floats in full and bytea in hex.
 */
import { S3FileError, SQLSTATE } from '../errors.js';
import { LIMITS, MB } from '../limits.js';

export interface Rows {
  bytes: Uint8Array;
  rows: number;
}

/** Rows, or the values of the partition columns for the rows that follow. A partition's rows come together. */
export type Feed = Rows | { folder: (string | null)[] };

export function rowTooLarge(): S3FileError {
  return new S3FileError(SQLSTATE.limitExceeded, `a row is larger than the limit of ${LIMITS.recordBytes / MB} MB`);
}

export function textsOf(fields: Buffer): (string | null)[] {
  const texts: (string | null)[] = [];
  for (let at = 0; at < fields.length; ) {
    const length = fields.readInt32BE(at);
    texts.push(length < 0 ? null : fields.toString('utf8', at + 4, at + 4 + length));
    at += 4 + Math.max(length, 0);
  }
  return texts;
}

/** Bytes with a view for numbers. */
export class Bytes {
  readonly view: DataView;

  constructor(readonly bytes: Buffer) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }
}

/** Below this, a loop copies faster than a call. */
const SHORT_COPY = 48;

/** A buffer that grows. Call `reserve` before writing to `bytes` or `view` directly. */
export class Output {
  bytes: Buffer<ArrayBuffer>;
  view: DataView;
  length = 0;

  constructor(capacity = 256) {
    this.bytes = Buffer.allocUnsafeSlow(capacity);
    this.view = new DataView(this.bytes.buffer);
  }

  reserve(more: number): void {
    if (this.length + more <= this.bytes.length) return;
    const bytes = Buffer.allocUnsafeSlow(Math.max(this.length + more, 2 * this.bytes.length));
    this.bytes.copy(bytes, 0, 0, this.length);
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer);
  }

  /** Makes room for a value, and gives its offset. Read `bytes` and `view` only after this. */
  claim(width: number): number {
    this.reserve(width);
    this.length += width;
    return this.length - width;
  }

  byte(value: number): void {
    const at = this.claim(1);
    this.bytes[at] = value;
  }

  copy(from: Uint8Array, start = 0, end = from.length): void {
    let at = this.claim(end - start);
    const { bytes } = this;
    if (end - start >= SHORT_COPY) bytes.set(new Uint8Array(from.buffer, from.byteOffset + start, end - start), at);
    else for (let index = start; index < end; index++) bytes[at++] = from[index] as number;
  }

  text(text: string): void {
    const at = this.claim(Buffer.byteLength(text));
    this.bytes.write(text, at);
  }

  /** What has been written. It lasts until the next write. */
  contents(): Buffer {
    return this.bytes.subarray(0, this.length);
  }
}

/** Gathers rows, and hands them over as one piece of a file. */
export interface Encoder<Result> {
  /** Returns where the row ends. */
  add(input: Bytes, at: number): number;
  take(): Result;
}
