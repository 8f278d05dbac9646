/** Walks an array's text as PostgreSQL prints it, such as `{{1,NULL},{"a b",c}}`. */
import { Output } from './output.js';

export const OPEN = 0x7b;
export const CLOSE = 0x7d;
export const COMMA = 0x2c;
export const QUOTE = 0x22;
export const BACKSLASH = 0x5c;
/** The letters of NULL, read as one big-endian number. */
const NULL = 0x4e554c4c;

export interface ArrayVisitor {
  /** A brace or a comma. */
  punctuation(byte: number): void;
  nullElement(): void;
  element(bytes: Buffer, start: number, end: number): void;
}

const unquoted = new Output();

/** Whether the array's subscripts start at 1. The text of any other begins with its bounds, as in `[0:1]={a,b}`. */
export const countsFromOne = (bytes: Buffer, start: number): boolean => bytes[start] === OPEN;

export function walkArray(bytes: Buffer, start: number, end: number, visitor: ArrayVisitor): void {
  for (let at = start; at < end; ) {
    const first = bytes[at] as number;
    if (first === OPEN || first === CLOSE || first === COMMA) {
      visitor.punctuation(first);
      at++;
    } else if (first === QUOTE) {
      unquoted.length = 0;
      for (at++; at < end && bytes[at] !== QUOTE; at++)
        unquoted.byte(bytes[bytes[at] === BACKSLASH ? ++at : at] as number);
      at++;
      visitor.element(unquoted.bytes, 0, unquoted.length);
    } else {
      const from = at;
      while (at < end && bytes[at] !== COMMA && bytes[at] !== CLOSE) at++;
      if (at - from === 4 && bytes.readUInt32BE(from) === NULL) visitor.nullElement();
      else visitor.element(bytes, from, at);
    }
  }
}
