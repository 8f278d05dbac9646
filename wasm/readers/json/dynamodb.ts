/**
 * Turns DynamoDB's typed JSON, such as `{"L": [{"N": "1.5"}]}`, into plain JSON. The text has been passed once
 * already, so it is known to be JSON, and not too deep. Each function returns where its value ends, or 0.
 */
import { Export } from '../../../src/formats/dynamodb/abi';
import { Form } from '../../../src/formats/stream/abi';
import { byteAt, COLON, COMMA, copy, isDigit, QUOTE, skipSpace, spells } from '../../bytes';
import { writeEpoch } from '../../convert/epoch';
import { skipDigits } from '../../convert/numbers';
import { allocateScratch } from '../../convert/scratch';
import { moment } from '../../convert/spelling/moment';
import { CLOSE_LIST, CLOSE_OBJECT, OPEN_LIST, OPEN_OBJECT, pastKey, pastString, pastValue, value } from './values';

const LETTER_B: u32 = 0x42;
const LETTER_N: u32 = 0x4e;
const LETTER_S: u32 = 0x53;
/** No value grows, but copying overshoots, and a NUL follows the text. */
const SLACK: usize = 32;

export namespace dynamodb {
  export let kind = Export.None;
}

/** The member that `unwrapMember` has left in the scratch memory. */
export namespace plain {
  export let member: usize = 0;
  export let value: usize = 0;
  export let end: usize = 0;
  /** It is a string that stands for bytes. */
  export let isBinary = false;
}

enum Part {
  Attribute,
  Text,
  Number,
}

function put(start: usize, end: usize): usize {
  copy(plain.end, start, end - start);
  plain.end += end - start;
  return end;
}

function putByte(c: u32): void {
  store<u8>(plain.end++, c);
}

function putText(p: usize): usize {
  return byteAt(p) === QUOTE ? put(p, pastString(p + 1)) : 0;
}

/** A number is written as a string, whose digits stay as they are. */
function putNumber(p: usize): usize {
  if (byteAt(p) !== QUOTE || byteAt(p + 1) === QUOTE || byteAt(p + 1) > 0x39) return 0;
  const end = pastValue(p + 1);
  return end !== 0 && !value.hasNaN && byteAt(end) === QUOTE ? put(p + 1, end) + 1 : 0;
}

/** A list, a set or a map. */
function putAll(p: usize, open: u32, part: Part): usize {
  if (byteAt(p) !== open) return 0;
  const close = open === OPEN_LIST ? CLOSE_LIST : CLOSE_OBJECT;
  putByte(open);
  p = skipSpace(p + 1);
  while (byteAt(p) !== close) {
    if (open === OPEN_OBJECT) {
      putText(p);
      putByte(COLON);
      p = pastKey(p);
    }
    p = part === Part.Attribute ? putAttribute(p) : part === Part.Text ? putText(p) : putNumber(p);
    if (p === 0) return 0;
    p = skipSpace(p);
    if (byteAt(p) === COMMA) p = skipSpace(put(p, p + 1));
  }
  putByte(close);
  return p + 1;
}

/** `name` is just inside the quote of the type's name. */
function putTyped(name: usize, p: usize): usize {
  const first = byteAt(name);
  const isSet = spells(name + 1, 'S"');
  if ((first === LETTER_S || first === LETTER_B || first === LETTER_N) && (isSet || byteAt(name + 1) === QUOTE)) {
    if (isSet) return putAll(p, OPEN_LIST, first === LETTER_N ? Part.Number : Part.Text);
    return first === LETTER_N ? putNumber(p) : putText(p);
  }
  if (spells(name, 'M"')) return putAll(p, OPEN_OBJECT, Part.Attribute);
  if (spells(name, 'L"')) return putAll(p, OPEN_LIST, Part.Attribute);
  if (spells(name, 'BOOL"')) return spells(p, 'true') ? put(p, p + 4) : spells(p, 'false') ? put(p, p + 5) : 0;
  if (!spells(name, 'NULL"') || !spells(p, 'true')) return 0;
  for (let i = 0; i < 4; i++) putByte('null'.charCodeAt(i));
  return p + 4;
}

function putAttribute(p: usize): usize {
  const key = skipSpace(p + 1);
  if (byteAt(p) !== OPEN_OBJECT || byteAt(key) !== QUOTE) return 0;
  p = putTyped(key + 1, pastKey(key));
  if (p === 0) return 0;
  plain.isBinary = spells(key, '"B"');
  p = skipSpace(p);
  return byteAt(p) === CLOSE_OBJECT ? p + 1 : 0;
}

/** The count is documented as a bare string, and is also found wrapped as a number. */
function putWriteTime(p: usize, end: usize): usize {
  while (p < end && !spells(p, '"WriteTimestampMicros"')) p++;
  while (p < end && !isDigit(byteAt(p))) p++;
  if (!writeEpoch(p, skipDigits(p, end) - p, 6)) return 0;
  putByte(QUOTE);
  put(moment.at, moment.at + moment.length);
  putByte(QUOTE);
  return end;
}

/** Leaves the plain member in `plain`, and its value's form in `value`. Returns false if it is not as DynamoDB writes. */
export function unwrapMember(member: usize, p: usize, end: usize): bool {
  plain.member = plain.end = allocateScratch(end - member + SLACK);
  put(member, p);
  plain.value = plain.end;
  if (dynamodb.kind === Export.Full) p = putAttribute(p);
  else p = spells(member, '"Metadata"') ? putWriteTime(p, end) : putAll(p, OPEN_OBJECT, Part.Attribute);
  if (p === 0) return false;
  store<u8>(plain.end, 0);
  const first = byteAt(plain.value);
  if (first === OPEN_OBJECT || first === OPEN_LIST) value.form = Form.JsonValue;
  else pastValue(plain.value);
  plain.isBinary = plain.isBinary && dynamodb.kind === Export.Full && first === QUOTE;
  return true;
}
