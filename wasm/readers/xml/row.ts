/** Reads one row element into the cells of a record. */
import { ColumnFlag, Form, Mode, Place } from '../../../src/formats/stream/abi';
import { Cause } from '../../../src/formats/stream/cause';
import { byteAt, CR, find, findAny, isSpace, SPACE, skipSpace, spells } from '../../bytes';
import { appendPiece, input, pieces } from '../buffers';
import { Column, columnIn, columns } from '../columns';
import { isAt, lookUp, Name, NO_NAME, rank } from '../names';
import { blame, fill, record, settings } from '../record';
import { endsInNil, examineAttributes, isNilName, isTrue, tag } from './attributes';
import {
  AMPERSAND,
  attribute,
  closedItself,
  content,
  endsName,
  GREATER,
  isSpecial,
  LESS,
  pastAttributes,
  pastAttributeValue,
  pastContent,
  pastEndTag,
  pastName,
  pastSpecial,
  SLASH,
  syntaxError,
  tagEnd,
} from './markup';
import { fillDecoded } from './text';

export namespace xml {
  export let row: usize = 0;
  export let rowLength: usize = 0;
  export let includeText = false;
  /** The column for a row's own text, or -1. */
  export let textColumn = -1;
  export let emptyAsNull = false;
  export let nestedAsJson = false;
  /** `<field name="id">` is the child `id`. */
  export let namedFields = false;
}

let lastName = NO_NAME;
/** The child being read has `xsi:nil="true"`. */
let isNil = false;
/** Where the attribute that names the child being read starts, or 0. */
let namingAttribute: usize = 0;

/** Leaves the name at `p` in `lastName`, and returns its end, or 0. */
function readName(p: usize, place: Place, parent: Name): usize {
  const expected = lastName.follower;
  if (expected !== null && inline.always(isAt(expected, place, parent, p))) {
    const end = p + expected.length;
    if (inline.always(endsName(byteAt(end))) && end < input.end) {
      lastName = expected;
      return end;
    }
  }
  const end = pastName(p);
  if (end !== 0) lastName = lookUp(lastName, place, parent, p, end - p);
  return end;
}

/** The column that the name is to fill, if any. */
function claim(name: Name): Column | null {
  const column = name.column;
  if (column === null) {
    if (!name.known && settings.refuseUnknown) blame(Cause.UnknownField, name.at, name.length);
    return null;
  }
  if (column.record === record.id) {
    const order = rank(name, column);
    if (order === 0)
      blame(
        name.place === Place.Member ? Cause.RepeatedChild : Cause.RepeatedField,
        name.at,
        name.length,
        column.index,
      );
    else if (settings.refuseUnknown) blame(Cause.UnknownField, name.at, name.length);
    if (order <= 0) return null;
  }
  column.name = changetype<usize>(name);
  return column;
}

function needsDecoding(p: usize, end: usize): bool {
  for (; p < end; p++) if (byteAt(p) === AMPERSAND || byteAt(p) < SPACE) return true;
  return false;
}

/** From the end of a start tag's name to the end of the tag. */
function readAttributes(p: usize, place: Place, parent: Name): usize {
  while (true) {
    p = inline.always(skipSpace(p));
    const end = inline.always(tagEnd(p));
    if (end !== 0) return end;
    if (p === namingAttribute) {
      p = tag.nameEnd;
      continue;
    }
    p = inline.always(readName(p, place, parent));
    if (p !== 0) p = inline.always(pastAttributeValue(p));
    if (p === 0) return 0;
    const name = lastName.at;
    const length = lastName.length;
    if (inline.always(endsInNil(name, length)) && isNilName(name, length)) {
      isNil = isTrue(p);
      // It is not a field, unless a column asks for it.
      if (lastName.column === null || settings.mode === Mode.Observe) continue;
    }
    const column = inline.always(claim(lastName));
    if (column === null) continue;
    if (needsDecoding(attribute.at, p - 1)) fillDecoded(column, attribute.at, p - 1, true);
    else inline.always(fill(column, Form.Text, attribute.at, p - 1 - attribute.at));
  }
}

/** A child of a JSON column is kept as source text, with its attributes and its repeats, for the host. */
function readFragment(start: usize, tagName: Name, name: Name, column: Column): usize {
  const text = examineAttributes(start + 1 + tagName.length);
  if (text === 0) return 0;
  const end = closedItself(text) ? text : pastContent(text, tagName.at, tagName.length);
  if (end === 0) return 0;
  const isNull = tag.isNil && (end === text || content.end === text) && (name !== tagName || !tag.hasData);
  if (column.record === record.id && column.name === changetype<usize>(name))
    fill(column, Form.XmlFragment, column.at, end - column.at);
  else if (claim(name) !== null) fill(column, isNull ? Form.Null : Form.XmlFragment, start, end - start);
  return end;
}

const FIELD_LENGTH: usize = 5;
/** Holds only the tag's name. It is the parent of the names that fields give themselves. */
const FIELD = changetype<Name>(memory.data(offsetof<Name>()));
const FIELD_SPELLING = memory.data<u8>([0x66, 0x69, 0x65, 0x6c, 0x64, 0, 0, 0]);

/** If `start` is at a `<field name="…">`, leaves that name in `lastName`. */
function readsNamedField(start: usize): bool {
  const nameEnd = start + 1 + FIELD_LENGTH;
  if (!spells(start + 1, 'field') || !isSpace(byteAt(nameEnd))) return false;
  if (examineAttributes(nameEnd) === 0 || tag.nameStart === 0) return false;
  FIELD.at = FIELD_SPELLING;
  FIELD.length = FIELD_LENGTH;
  FIELD.kept = true;
  namingAttribute = tag.nameStart;
  lastName = lookUp(lastName, Place.Member, FIELD, tag.nameValue, tag.nameEnd - 1 - tag.nameValue);
  return true;
}

/** `start` is at the `<`. */
function readChild(start: usize, isNamedField: bool): usize {
  let p = isNamedField ? start + 1 + FIELD_LENGTH : inline.always(readName(start + 1, Place.Member, NO_NAME));
  if (p === 0) return 0;
  isNil = false;
  const tagName = isNamedField ? FIELD : lastName;
  const name = lastName;
  let column = name.column;
  const mayNest = xml.nestedAsJson && column !== null;
  if (mayNest && changetype<Column>(column).flags & ColumnFlag.Json)
    return readFragment(start, tagName, name, changetype<Column>(column));

  // While inferring, a child that turns out to be nested or repeated only changes its column's type.
  const becomesJson = mayNest && settings.mode === Mode.Observe;
  const repeated = becomesJson && changetype<Column>(column).record === record.id;
  if (!repeated) column = inline.always(claim(name));
  p = byteAt(p) === GREATER ? p + 1 : repeated ? pastAttributes(p) : readAttributes(p, Place.ChildAttribute, name);
  if (p === 0) return 0;

  const text = p;
  let textEnd = p;
  let encoded = false;
  let nested = false;
  if (!inline.always(closedItself(p))) {
    textEnd = inline.always(findAny(p, input.end, LESS, AMPERSAND, CR));
    encoded = byteAt(textEnd) !== LESS;
    if (encoded) textEnd = find(textEnd, input.end, LESS);
    if (textEnd < input.end && byteAt(textEnd + 1) === SLASH) p = pastEndTag(textEnd, tagName.at, tagName.length);
    else {
      p = pastContent(textEnd, tagName.at, tagName.length);
      textEnd = content.end;
      encoded = true;
      nested = content.hasElements;
    }
  }
  if (p === 0 || column === null) return p;

  if (nested || repeated) {
    if (!becomesJson) blame(Cause.NestedChild, name.at, name.length, column.index);
    fill(column, becomesJson ? Form.XmlFragment : Form.Null, start, p - start);
    return p;
  }
  if (encoded) fillDecoded(column, text, textEnd, false);
  else inline.always(fill(column, Form.Text, text, textEnd - text));
  if (isNil ? skipSpace(text) >= textEnd : xml.emptyAsNull && column.length === 0) column.form = Form.Null;
  return p;
}

/** Text directly inside the row, which is not all white space unless some came before. */
function ownText(start: usize, end: usize): void {
  if (!xml.includeText) blame(Cause.OwnText, start, end - start);
  else if (xml.textColumn >= 0) appendPiece(start, end - start);
}

function fillOwnText(): void {
  let start = pieces.start;
  let end = start + pieces.length;
  while (isSpace(byteAt(start))) start++;
  while (isSpace(byteAt(end - 1))) end--;
  fillDecoded(columnIn(columns.all, xml.textColumn), start, end, false);
}

/** From the end of the row's name to the end of its element, or 0 after `giveUp`. */
export function readRow(p: usize): usize {
  lastName = NO_NAME;
  namingAttribute = 0;
  p = readAttributes(p, Place.RowAttribute, NO_NAME);
  if (p === 0 || closedItself(p)) return p;
  while (true) {
    let next = byteAt(p) === LESS ? p : skipSpace(p);
    if (byteAt(next) !== LESS || pieces.length > 0) {
      next = find(next, input.end, LESS);
      if (next >= input.end) return syntaxError(next);
      ownText(p, next);
    }
    if (byteAt(next + 1) === SLASH) {
      if (pieces.length > 0) fillOwnText();
      return pastEndTag(next, xml.row, xml.rowLength);
    }
    if (inline.always(isSpecial(next))) {
      p = pastSpecial(next);
      if (p !== 0 && spells(next, '<![')) ownText(next, p);
    } else if (xml.namedFields) p = readChild(next, readsNamedField(next));
    else p = inline.always(readChild(next, false));
    if (p === 0) return 0;
  }
}
