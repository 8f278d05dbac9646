/** Passes over XML markup, checking it. Each function returns where its piece ends, or 0 after `giveUp`. */
import { Cause } from '../../../src/formats/stream/cause';
import { byteAt, EQUALS, equal, find, findAny, pastWord, QUOTE, SPACE, skipSpace, spells } from '../../bytes';
import { input } from '../buffers';
import { giveUp, settings } from '../record';

export const BANG: u32 = 0x21;
export const AMPERSAND: u32 = 0x26;
export const APOSTROPHE: u32 = 0x27;
export const SLASH: u32 = 0x2f;
export const LESS: u32 = 0x3c;
export const GREATER: u32 = 0x3e;
export const QUESTION: u32 = 0x3f;

export function syntaxError(p: usize): usize {
  return giveUp(Cause.XmlSyntax, p, 1);
}

export function endsName(c: u32): bool {
  return c <= GREATER && (c <= SPACE || c >= LESS || c === SLASH || c === QUOTE || c === APOSTROPHE || c === AMPERSAND);
}

export function pastName(start: usize): usize {
  let p = start;
  while (!inline.always(endsName(byteAt(p)))) p++;
  return p > start && p < input.end ? p : syntaxError(p);
}

function orCutOff(p: usize): usize {
  return p !== 0 ? p : syntaxError(input.end);
}

function pastDoctype(p: usize): usize {
  for (let inSubset = false; p < input.end; ) {
    const c = byteAt(p);
    if (c === GREATER && !inSubset) return p + 1;
    if (c === 0x5b || c === 0x5d) inSubset = c === 0x5b;
    if (c === QUOTE || c === APOSTROPHE) p = find(p + 1, input.end, c) + 1;
    else if (spells(p, '<!--') || spells(p, '<?')) p = pastSpecial(p);
    else p++;
    if (p === 0) return 0;
  }
  return syntaxError(input.end);
}

/** Whether the `<` at `p` starts a comment, a CDATA section, a processing instruction or a DOCTYPE. */
export function isSpecial(p: usize): bool {
  return byteAt(p + 1) === BANG || byteAt(p + 1) === QUESTION;
}

export function pastSpecial(p: usize): usize {
  if (byteAt(p + 1) === QUESTION) return orCutOff(pastWord(p + 2, input.end, '?>'));
  if (spells(p, '<!--')) return orCutOff(pastWord(p + 4, input.end, '-->'));
  if (spells(p, '<![CDATA[')) return orCutOff(pastWord(p + 9, input.end, ']]>'));
  return spells(p, '<!DOCTYPE') ? pastDoctype(p + 9) : syntaxError(p);
}

/** The last attribute's value. */
export namespace attribute {
  export let at: usize = 0;
}

/** From the end of an attribute's name. */
export function pastAttributeValue(p: usize): usize {
  if (byteAt(p) !== EQUALS) p = skipSpace(p);
  if (byteAt(p) !== EQUALS) return syntaxError(p);
  p = inline.always(skipSpace(p + 1));
  const quote = byteAt(p);
  if (quote !== QUOTE && quote !== APOSTROPHE) return syntaxError(p);
  attribute.at = p + 1;
  p = inline.always(findAny(p + 1, input.end, quote, LESS, LESS));
  return byteAt(p) === quote ? p + 1 : syntaxError(p);
}

/** If a start tag ends at `p`, just past it; otherwise 0, with no cause. */
export function tagEnd(p: usize): usize {
  return byteAt(p) === GREATER ? p + 1 : byteAt(p) === SLASH && byteAt(p + 1) === GREATER ? p + 2 : 0;
}

/** Whether the start tag that ends just before `p` closes its element too. */
export function closedItself(p: usize): bool {
  return byteAt(p - 2) === SLASH;
}

/** From the end of a start tag's name. */
export function pastAttributes(p: usize): usize {
  while (p !== 0) {
    p = skipSpace(p);
    const end = tagEnd(p);
    if (end !== 0) return end;
    p = pastName(p);
    if (p !== 0) p = pastAttributeValue(p);
  }
  return 0;
}

/** `p` is at the `</`. */
export function pastEndTag(p: usize, name: usize, length: usize): usize {
  if (inline.always(equal(name, p + 2, length))) {
    const end = byteAt(p + 2 + length) === GREATER ? p + 2 + length : skipSpace(p + 2 + length);
    if (byteAt(end) === GREATER) return end + 1;
  }
  const end = pastName(p + 2);
  if (end === 0) return 0;
  return byteAt(skipSpace(end)) === GREATER
    ? giveUp(Cause.XmlMismatch, p + 2, end - p - 2)
    : syntaxError(skipSpace(end));
}

/** What the last element held. */
export namespace content {
  export let end: usize = 0;
  export let hasElements = false;
}

/** The name of each open element: its address and its length. */
const open = memory.data(4096 * 8);

/** From the end of an element's start tag to the end of its end tag. */
export function pastContent(p: usize, name: usize, length: usize): usize {
  let depth: usize = 0;
  store<usize>(open, name);
  store<usize>(open, length, 4);
  content.hasElements = false;
  while (p !== 0) {
    p = find(p, input.end, LESS);
    if (p >= input.end) return syntaxError(p);
    if (isSpecial(p)) p = pastSpecial(p);
    else if (byteAt(p + 1) === SLASH) {
      content.end = p;
      p = pastEndTag(p, load<usize>(open + depth * 8), load<usize>(open + depth * 8, 4));
      if (depth-- === 0) return p;
    } else {
      content.hasElements = true;
      const start = p + 1;
      const end = pastName(start);
      p = pastAttributes(end);
      if (p === 0 || closedItself(p)) continue;
      if (i32(++depth) + 2 > settings.maxDepth) return giveUp(Cause.TooDeep, start);
      store<usize>(open + depth * 8, start);
      store<usize>(open + depth * 8, end - start, 4);
    }
  }
  return 0;
}
