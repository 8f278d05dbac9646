/**
 * Reads the tags of a workbook's parts. Names are compared without their prefixes, so any namespace will do. As in
 * xml/markup.ts, a function returns where its piece ends, or 0 if that is malformed or has not all arrived.
 */
import { Stop } from '../../../src/formats/xlsx/abi';
import { byteAt, COLON, find, skipSpace, spells } from '../../bytes';
import { input } from '../buffers';
import {
  attribute,
  endsName,
  GREATER,
  isSpecial,
  LESS,
  pastAttributes,
  pastAttributeValue,
  pastSpecial,
  SLASH,
  syntaxError,
  tagEnd,
} from '../xml/markup';

/** What was found wrong other than the syntax, which may only be waiting for more input. */
export namespace fault {
  export let found = Stop.Syntax;
}

export function fail(found: Stop): usize {
  fault.found = found;
  return 0;
}

/** The last name that was read, of an element or an attribute, without its prefix. */
export namespace name {
  export let at: usize = 0;
  export let length: usize = 0;
}

export namespace tag {
  export let start: usize = 0;
  export let closes = false;
}

export function isNamed(word: string): bool {
  return name.length === usize(word.length) && inline.always(spells(name.at, word));
}

/** The name's letter if it has only one, and otherwise 0. */
export function letterOfName(): u32 {
  return name.length === 1 ? byteAt(name.at) : 0;
}

function pastLocalName(start: usize): usize {
  let local = start;
  let p = start;
  for (let c = byteAt(p); !inline.always(endsName(c)); c = byteAt(++p)) if (c === COLON) local = p + 1;
  name.at = local;
  name.length = p - local;
  return p > start && p < input.end ? p : syntaxError(p);
}

/** From the `<` of a start tag or an end tag to the end of its name. */
export function pastTagName(p: usize): usize {
  tag.start = p;
  tag.closes = byteAt(p + 1) === SLASH;
  return inline.always(pastLocalName(p + 1 + usize(tag.closes)));
}

/** Passes over text, comments and the like, to the end of the next tag's name. */
export function pastNextTagName(p: usize): usize {
  while (p !== 0) {
    if (byteAt(p) !== LESS) p = find(p, input.end, LESS);
    if (p >= input.end) return syntaxError(p);
    if (!inline.always(isSpecial(p))) return inline.always(pastTagName(p));
    p = pastSpecial(p);
  }
  return 0;
}

/** From the end of a tag's name. */
export function pastRestOfTag(p: usize): usize {
  return byteAt(p) === GREATER ? p + 1 : pastAttributes(p);
}

/** Where the start tag ends, once `pastNextAttribute` has found that it has no more. Until then it is 0. */
export namespace attributes {
  export let end: usize = 0;
}

/** Returns the end of the next attribute, whose value starts at `attribute.at`. At the tag's end it returns 0. */
export function pastNextAttribute(p: usize): usize {
  p = inline.always(skipSpace(p));
  attributes.end = inline.always(tagEnd(p));
  if (attributes.end !== 0) return 0;
  p = inline.always(pastLocalName(p));
  return p === 0 ? 0 : inline.always(pastAttributeValue(p));
}

/** The length of the value of the attribute that ends at `end`. */
export function valueLength(end: usize): usize {
  return end - 1 - attribute.at;
}
