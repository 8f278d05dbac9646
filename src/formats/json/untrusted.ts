/** Reads JSON from outside without letting its size cost more than a moment of the main thread. */
import type { z } from 'zod';

const [QUOTE, BACKSLASH] = [0x22, 0x5c];
export const Mark = {
  Comma: 0x2c,
  Colon: 0x3a,
  OpenArray: 0x5b,
  CloseArray: 0x5d,
  OpenObject: 0x7b,
  CloseObject: 0x7d,
};

const IS_MARK = new Uint8Array(256);
for (const mark of Object.values(Mark)) IS_MARK[mark] = 1;

/** Where the next comma, colon, bracket or brace outside a string is, or the length if there is none. */
export function nextMark(text: Uint8Array, from: number): number {
  for (let at = from; at < text.length; at++) {
    const byte = text[at] ?? 0;
    if (IS_MARK[byte]) return at;
    if (byte === QUOTE) for (at++; at < text.length && text[at] !== QUOTE; at++) if (text[at] === BACKSLASH) at++;
  }
  return text.length;
}

/** Parsing takes time by the number of objects and arrays, and by the keys of the largest object, more than by bytes. */
export function exceeds(text: Uint8Array, most: { containers: number; keys: number }): boolean {
  const outer: number[] = [];
  let containers = 0;
  let keys = 0;
  for (let at = nextMark(text, 0); at < text.length; at = nextMark(text, at + 1)) {
    const mark = text[at];
    if (mark === Mark.Colon && ++keys > most.keys) return true;
    if (mark === Mark.CloseArray || mark === Mark.CloseObject) keys = outer.pop() ?? 0;
    if (mark !== Mark.OpenArray && mark !== Mark.OpenObject) continue;
    if (++containers > most.containers) return true;
    outer.push(keys);
    keys = 0;
  }
  return false;
}

/** As `shape.parse`, which would collect an issue for every bad element of a list. This stops at the first. */
export function parseLarge<Shape extends z.ZodType>(shape: Shape, value: unknown): z.output<Shape> {
  const context: z.core.ParseContextInternal<z.core.$ZodIssue> = { abortEarly: true };
  return shape.parse(value, context);
}
