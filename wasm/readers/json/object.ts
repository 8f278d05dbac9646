/** Reads one JSON object into the cells of a record. */
import { Export } from '../../../src/formats/dynamodb/abi';
import { ColumnFlag, Form, Mode, Place } from '../../../src/formats/stream/abi';
import { Cause } from '../../../src/formats/stream/cause';
import { byteAt, COLON, COMMA, equal, QUOTE, spells } from '../../bytes';
import { appendPiece, pieces } from '../buffers';
import { Column, columnIn, columns } from '../columns';
import { begins, isKeyAt, KEY_PUNCTUATION, lookUp, Name, NO_NAME, rank } from '../names';
import { blame, fill, giveUp, record, settings } from '../record';
import { dynamodb, plain, unwrapMember } from './dynamodb';
import {
  CLOSE_OBJECT,
  decoded,
  decodeString,
  OPEN_OBJECT,
  pastKey,
  pastSpace,
  pastString,
  pastValue,
  syntaxError,
  value,
} from './values';

export namespace extra {
  /** The column for the keys that have none, or -1. */
  export let column = -1;
  export let hasNaN = false;
}

/** The place of a name that the record does not spell, such as `value`. Its member is only the value. */
export const IMPLIED = Place.RowAttribute;

/** `{,}":` */
const PUNCTUATION = memory.data<u8>([0x7b, 0x2c, 0x7d, 0x22, 0x3a]);

function takeUnmatched(name: Name, start: usize, end: usize): void {
  if (extra.column >= 0) {
    appendPiece(PUNCTUATION + usize(pieces.length > 0), 1);
    if (name.place === IMPLIED) {
      appendPiece(PUNCTUATION + 3, 1);
      appendPiece(name.at, name.length);
      appendPiece(PUNCTUATION + 3, 2);
    }
    appendPiece(start, end - start);
  } else if (settings.refuseUnknown) blame(Cause.UnknownField, name.at, name.length);
}

/** Two members want one column. Returns whether the new one gets it. */
function displaces(name: Name, column: Column, start: usize, end: usize): bool {
  const order = rank(name, column);
  if (order > 0) takeUnmatched(changetype<Name>(column.name), column.memberStart, column.memberEnd);
  else if (order < 0) takeUnmatched(name, start, end);
  else if (end - start !== column.memberEnd - column.memberStart || !equal(start, column.memberStart, end - start)) {
    blame(Cause.RepeatedField, name.at, name.length, column.index);
  }
  return order > 0;
}

function fillValue(column: Column, p: usize, end: usize): void {
  const form = value.form;
  if ((column.flags & ColumnFlag.Json) !== 0 && form !== Form.Null)
    fill(column, value.hasNaN ? Form.JsonWithNaN : Form.JsonValue, p, end - p);
  else if (form !== Form.Text) inline.always(fill(column, form, p, end - p));
  else if (!value.hasEscapes) inline.always(fill(column, form, p + 1, end - p - 2));
  else {
    decodeString(p + 1, end - 1, column.index);
    fill(column, form, decoded.at, decoded.length);
  }
}

/** Takes the value just passed, from `p` to `end`, whose member starts at `member`. */
export function fillField(name: Name, member: usize, p: usize, end: usize): void {
  if (value.hasNaN) extra.hasNaN = true;
  const column = name.column;
  if (column === null) {
    if (!name.known) takeUnmatched(name, member, end);
  } else if (column.record !== record.id || displaces(name, column, member, end)) {
    column.name = changetype<usize>(name);
    column.memberStart = member;
    column.memberEnd = end;
    inline.always(fillValue(column, p, end));
  }
}

/** As `fillField`, for a value of DynamoDB's. It is unwrapped only if it is wanted. */
function fillAttribute(name: Name, member: usize, p: usize, end: usize): void {
  const column = name.column;
  if (column === null && (name.known || extra.column < 0)) fillField(name, member, p, end);
  else if (!unwrapMember(member, p, end)) giveUp(Cause.NotAnAttribute, p, end - p);
  else {
    fillField(name, plain.member, plain.value, plain.end);
    if (plain.isBinary && column !== null && column.memberStart === plain.member && column.form === Form.Text)
      column.form = Form.Base64;
  }
}

export function fillExtra(): void {
  if (pieces.length === 0) return;
  appendPiece(PUNCTUATION + 2, 1);
  fill(
    columnIn(columns.all, extra.column),
    extra.hasNaN ? Form.JsonWithNaN : Form.JsonValue,
    pieces.start,
    pieces.length,
  );
}

/** `parent` is the name of the record's id, if it has one. */
export function readMembers(p: usize, parent: Name): usize {
  p = inline.always(pastSpace(p + 1));
  if (byteAt(p) === CLOSE_OBJECT) return p + 1;

  let name = parent;
  while (true) {
    const member = p;
    const expected = name.follower;
    if (expected !== null && inline.always(isKeyAt(expected, p))) {
      name = expected;
      p += name.length + KEY_PUNCTUATION;
    } else {
      if (byteAt(p) !== QUOTE) return syntaxError(p);
      p = pastString(p + 1);
      if (p === 0) return 0;
      const isExpected = expected !== null && expected.length === p - member - 2 && begins(expected, member + 1);
      name = isExpected ? changetype<Name>(expected) : lookUp(name, Place.Member, parent, member + 1, p - member - 2);
      p = pastSpace(p);
      if (byteAt(p) !== COLON) return syntaxError(p);
      p++;
    }
    p = inline.always(pastSpace(p));
    const end = inline.always(pastValue(p));
    if (end === 0) return 0;
    if (dynamodb.kind === Export.None) inline.always(fillField(name, member, p, end));
    else fillAttribute(name, member, p, end);

    p = end;
    if (byteAt(p) !== COMMA) {
      p = inline.always(pastSpace(p));
      if (byteAt(p) === CLOSE_OBJECT) return p + 1;
      if (byteAt(p) !== COMMA) return syntaxError(p);
    }
    p = inline.always(pastSpace(p + 1));
  }
}

/** Reads the attributes in `{"Item": …}`, or the parts of a change. */
function readExported(start: usize): usize {
  const key = pastSpace(start + 1);
  const isItem = spells(key, '"Item"');
  if (!isItem && dynamodb.kind === Export.Incremental) return readMembers(start, NO_NAME);
  let p = isItem && dynamodb.kind === Export.Full ? pastKey(key) : 0;
  if (p !== 0 && byteAt(p) === OPEN_OBJECT) {
    p = readMembers(p, NO_NAME);
    if (p === 0) return 0;
    p = pastSpace(p);
    if (byteAt(p) === CLOSE_OBJECT) return p + 1;
  }
  p = pastValue(start);
  if (p !== 0) giveUp(Cause.NotAnItem, start, p - start);
  return p;
}

/** `p` is at the opening brace. Returns where the object ends, or 0 after `giveUp`. */
export function readObject(p: usize): usize {
  if (settings.mode >= Mode.Skim) return pastValue(p);
  extra.hasNaN = false;
  p = dynamodb.kind === Export.None ? inline.always(readMembers(p, NO_NAME)) : readExported(p);
  if (p !== 0 && pieces.length > 0) fillExtra();
  return p;
}
