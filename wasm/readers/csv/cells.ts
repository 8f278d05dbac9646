/** Takes the values of the needed columns out of a split record. */
import { Form } from '../../../src/formats/stream/abi';
import { Cause } from '../../../src/formats/stream/cause';
import { byteAt, equal, hexValue, SPACE, ZERO } from '../../bytes';
import { validUntil } from '../../bytes/utf8';
import { allocateScratch } from '../../convert/scratch';
import { Column, columnIn, columns } from '../columns';
import { blame, fill } from '../record';
import { dialect, isDump, isPadding } from './dialect';
import { fields, pastFormula } from './fields';

function fillUnescaped(column: Column, p: usize, end: usize): void {
  const start = allocateScratch(end - p);
  let to = start;
  while (p < end) {
    let c = byteAt(p++);
    const next = byteAt(p);
    if (p < end && (c === dialect.quote || (c === dialect.escaper && (next === c || next === dialect.quote))))
      c = byteAt(p++);
    store<u8>(to++, c);
  }
  fill(column, Form.Text, start, to - start);
}

/** The escapes of COPY's text format, and MySQL's `\Z`. */
function fillFromDump(column: Column, p: usize, end: usize): void {
  const start = allocateScratch(end - p);
  let to = start;
  while (p < end) {
    let c = byteAt(p++);
    if (c === dialect.escaper && p < end) {
      c = byteAt(p++);
      if (c - ZERO < 8) {
        c -= ZERO;
        for (let more = 2; more > 0 && p < end && byteAt(p) - ZERO < 8; more--) c = c * 8 + byteAt(p++) - ZERO;
      } else if (c === 0x78 && p < end && hexValue(byteAt(p)) < 16) {
        c = hexValue(byteAt(p++));
        if (p < end && hexValue(byteAt(p)) < 16) c = c * 16 + hexValue(byteAt(p++));
      } else c = controlCharacter(c);
    }
    store<u8>(to++, c);
  }
  const bad = validUntil(start, to);
  if (bad < to) blame(byteAt(bad) === 0 ? Cause.Nul : Cause.Encoding, bad, 1);
  fill(column, Form.Text, start, to - start);
}

function controlCharacter(letter: u32): u32 {
  const fromBackspace = 'btnvfr';
  for (let i = 0; i < fromBackspace.length; i++) if (letter === u32(fromBackspace.charCodeAt(i))) return 8 + i;
  return letter === 0x5a ? 0x1a : letter;
}

function fillCell(column: Column, start: usize, end: usize): void {
  if (dialect.spaceAfterDelimiter && column.position > 0 && start < end && byteAt(start) === SPACE) start++;
  if (dialect.trimSpaces) {
    while (start < end && isPadding(start)) start++;
    while (start < end && isPadding(end - 1)) end--;
  }

  if (start < end && byteAt(start) === dialect.quote) {
    while (byteAt(end - 1) !== dialect.quote) end--;
    if (fields.hasEscapes) fillUnescaped(column, start + 1, end - 1);
    else inline.always(fill(column, Form.Text, start + 1, end - start - 2));
  } else if (fields.hasEscapes && pastFormula(start + 1) === end) {
    fill(column, Form.Text, start + 2, end - start - 3);
  } else if (end - start === dialect.nullLength && equal(start, dialect.nullText, dialect.nullLength)) {
    inline.always(fill(column, Form.Null, 0, 0));
  } else if (fields.hasEscapes && isDump()) fillFromDump(column, start, end);
  else inline.always(fill(column, Form.Text, start, end - start));
}

export function fillCells(): void {
  const count = u32(fields.count);
  const gap = dialect.delimiterLength;
  for (let i = 0; i < columns.neededCount; i++) {
    const column = inline.always(columnIn(columns.needed, i));
    if (u32(column.position) >= count) continue;
    const entry = fields.ends + usize(column.position) * 4;
    inline.always(fillCell(column, load<usize>(entry) + gap, load<usize>(entry, 4)));
  }
}
