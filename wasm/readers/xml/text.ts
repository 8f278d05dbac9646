/** Decodes XML text: line ends, references and CDATA. Entities that the file declares are left to the host. */
import { Form } from '../../../src/formats/stream/abi';
import { byteAt, CR, copy, findAny, hexValue, isSpace, LF, putCodePoint, QUOTE, SPACE, spells } from '../../bytes';
import { allocateScratch } from '../../convert/scratch';
import { Column } from '../columns';
import { fill } from '../record';
import { AMPERSAND, APOSTROPHE, GREATER, LESS } from './markup';

const SEMICOLON: u32 = 0x3b;

let referenceEnd: usize = 0;

/** The character that the reference at `p` stands for, or 0. */
function readReference(p: usize, end: usize): u32 {
  referenceEnd = p;
  while (referenceEnd < end && referenceEnd < p + 10 && byteAt(referenceEnd) !== SEMICOLON) referenceEnd++;
  if (referenceEnd >= end || byteAt(referenceEnd) !== SEMICOLON) return 0;
  if (spells(p, '&amp;')) return AMPERSAND;
  if (spells(p, '&lt;')) return LESS;
  if (spells(p, '&gt;')) return GREATER;
  if (spells(p, '&quot;')) return QUOTE;
  if (spells(p, '&apos;')) return APOSTROPHE;
  if (!spells(p, '&#')) return 0;

  const base: u32 = spells(p, '&#x') ? 16 : 10;
  let code: u32 = 0;
  for (p += base === 16 ? 3 : 2; p < referenceEnd; p++) {
    const digit = hexValue(byteAt(p));
    if (digit >= base) return 0;
    code = code * base + digit;
  }
  return code > 0x10ffff || code - 0xd800 < 0x800 ? 0 : code;
}

/**
 * Returns where the decoded text ends, or 0 if it refers to an entity that XML does not predefine. The text may hold
 * comments, processing instructions and CDATA, all known to be closed, but no elements.
 */
export function decodeText(from: usize, end: usize, to: usize, inAttribute: bool): usize {
  let inCdata = false;
  for (let p = from; p < end; p++) {
    if (!inAttribute) {
      const special = inline.always(findAny(p, end, CR, inCdata ? 0x5d : LESS, AMPERSAND));
      inline.always(copy(to, p, special - p));
      to += special - p;
      p = special;
      if (p === end) break;
    }
    let c = byteAt(p);
    if (c === CR) {
      if (p + 1 < end && byteAt(p + 1) === LF) continue;
      c = LF;
    }
    if (inCdata) {
      inCdata = !spells(p, ']]>');
      if (inCdata) store<u8>(to++, c);
      else p += 2;
    } else if (c === LESS) {
      inCdata = spells(p, '<![');
      const closer = spells(p, '<?') ? '?>' : '-->';
      if (inCdata) p += 8;
      else {
        for (p += closer.length * 2 - 2; p < end && !spells(p, closer); ) p++;
        p += closer.length - 1;
      }
    } else if (c === AMPERSAND) {
      const code = readReference(p, end);
      if (code === 0) return 0;
      to = putCodePoint(to, code);
      p = referenceEnd;
    } else store<u8>(to++, inAttribute && isSpace(c) ? SPACE : c);
  }
  return to;
}

export function fillDecoded(column: Column, from: usize, end: usize, inAttribute: bool): void {
  const start = allocateScratch(end - from);
  const stop = decodeText(from, end, start, inAttribute);
  if (stop !== 0) fill(column, Form.Text, start, stop - start);
  else fill(column, inAttribute ? Form.XmlAttributeWithEntities : Form.XmlWithEntities, from, end - from);
}
