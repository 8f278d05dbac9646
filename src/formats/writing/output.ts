/** The buffers that writers read from and write to. */

/** Bytes, with a view for reading numbers from them. */
export class Bytes {
  readonly view: DataView;

  constructor(readonly bytes: Buffer) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  static of({ buffer, byteOffset, length }: Uint8Array): Bytes {
    return new Bytes(Buffer.from(buffer, byteOffset, length));
  }
}

/** Below this many bytes, a loop copies faster than a call. */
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

  /** What has been written. It is valid until the next write. */
  contents(): Buffer<ArrayBuffer> {
    return this.bytes.subarray(0, this.length);
  }
}
