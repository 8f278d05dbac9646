/**
 * Walks the structure of a JSON file's head, which may end anywhere. It passes over comments and
 * stray commas, and does not check values: that is the reader's work.
 */
const [TAB, LF, CR, SPACE, QUOTE, HASH, STAR, COMMA, SLASH, COLON] = Buffer.from('\t\n\r "#*,/:');
const [OPEN_LIST, BACKSLASH, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('[\\]{}');

export type ValueKind = 'object' | 'array' | 'null' | 'scalar';

const isSpace = (byte: number | undefined): boolean => byte === SPACE || byte === LF || byte === CR || byte === TAB;
const closes = (byte: number | undefined): boolean => byte === CLOSE_LIST || byte === CLOSE_OBJECT;

export class Cursor {
  /** It has met something that is not JSON, and goes no further. */
  lost = false;

  constructor(
    readonly bytes: Buffer,
    public at = 0,
  ) {}

  #past(word: string, from: number): number {
    const found = this.bytes.indexOf(word, from);
    return found < 0 ? this.bytes.length : found + word.length;
  }

  /** Moves to the next byte that means anything, and gives it. */
  #peek(): number | undefined {
    const { bytes } = this;
    for (;;) {
      const byte = bytes[this.at];
      if (isSpace(byte)) this.at++;
      else if (byte === SLASH && bytes[this.at + 1] === STAR) this.at = this.#past('*/', this.at + 2);
      else if (byte === SLASH ? bytes[this.at + 1] === SLASH : byte === HASH && bytes[this.at + 1] === SPACE)
        this.at = this.#past('\n', this.at);
      else return byte;
    }
  }

  /** What the next value is, or `undefined` at the end of the head. */
  kind(): ValueKind | undefined {
    const byte = this.#peek();
    if (byte === undefined) return undefined;
    return byte === OPEN_OBJECT ? 'object' : byte === OPEN_LIST ? 'array' : byte === 0x6e ? 'null' : 'scalar';
  }

  /** A string that is not closed ends with its line. */
  #skipString(): void {
    const { bytes } = this;
    let at = this.at + 1;
    while (at < bytes.length && bytes[at] !== QUOTE && bytes[at] !== LF) at += bytes[at] === BACKSLASH ? 2 : 1;
    this.at = Math.min(at + 1, bytes.length);
  }

  #skipWord(): void {
    const { bytes } = this;
    const ends = (byte: number | undefined): boolean =>
      byte === undefined || byte === COMMA || byte === QUOTE || isSpace(byte) || closes(byte) || closes(byte + 2);
    do this.at++;
    while (!ends(bytes[this.at]));
  }

  skipValue(): void {
    let depth = 0;
    for (let byte = this.#peek(); byte !== undefined; byte = this.#peek()) {
      if (byte === QUOTE) this.#skipString();
      else if (byte === OPEN_LIST || byte === OPEN_OBJECT || closes(byte)) {
        depth += closes(byte) ? -1 : 1;
        this.at++;
      } else this.#skipWord();
      if (depth <= 0) return;
    }
  }

  /** Passes over a scalar, and gives it, or `undefined` if it is anything else. */
  scalar(): string | number | boolean | undefined {
    if (this.kind() !== 'scalar') return undefined;
    const start = this.at;
    this.skipValue();
    try {
      return JSON.parse(this.bytes.toString('utf8', start, this.at));
    } catch {
      return undefined;
    }
  }

  #key(): string | undefined {
    const key = this.#peek() === QUOTE ? this.scalar() : undefined;
    if (typeof key !== 'string' || this.#peek() !== COLON) return undefined;
    this.at++;
    return key;
  }

  /**
   * Enters the array or object that is next, and stops at each of its values, giving the key if
   * there is one. A value that the caller leaves alone is passed over.
   */
  *entries(): Generator<string> {
    const keyed = this.#peek() === OPEN_OBJECT;
    this.at++;
    for (let byte = this.#peek(); byte !== undefined; byte = this.#peek()) {
      if (byte === COMMA || closes(byte)) {
        this.at++;
        if (byte === COMMA) continue;
        return;
      }
      const key = keyed ? this.#key() : '';
      if (this.#peek() === undefined) return;
      if (key === undefined) break;
      const start = this.at;
      yield key;
      if (this.at === start) this.skipValue();
      const following = this.#peek();
      if (this.lost || (following !== undefined && following !== COMMA && !closes(following))) break;
    }
    this.lost ||= this.#peek() !== undefined;
  }
}
