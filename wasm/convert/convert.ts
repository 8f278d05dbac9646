/**
 * Turns a value's text into its column's type, or into text for PostgreSQL to convert. This is the only place
 * that does so: the readers, folder values and any other source of text all come through `convertCell`.
 */
import { Answer, ColumnFlag, Form, Kind } from '../../src/formats/stream/abi';
import { Cause } from '../../src/formats/stream/cause';
import { State, ValueType } from '../../src/rows/abi';
import { byteAt } from '../bytes';
import { Cell } from './cell';
import { given } from './conventions';
import { isUnambiguous, rewrite } from './host';
import { kindOfForm } from './kinds';
import { parseBoolWord } from './numbers';
import { isGuarded, leaveText, parsePlain, UNKNOWN } from './plain';
import { scratch } from './scratch';
import { begin, cursor } from './spelling/cursor';
import { isMissing, isNullString } from './spelling/missing';
import { parseTime } from './spelling/moment';
import { REFUSED, respellMoment, respellNumber } from './spelling/respell';

export { REFUSED };

const OPEN_LIST: u32 = 0x5b;

/** Why the last value was refused. */
export namespace refusal {
  export let cause = Cause.None;
}

function refuse(cause: Cause): i32 {
  refusal.cause = cause;
  return REFUSED;
}

/** Lets the host replace the cell's text. Returns false if it refuses the value. */
export function rewriteCell(cell: Cell): bool {
  const length = rewrite(cell.index, cell.form, cell.at, cell.length);
  if (length >= 0) {
    cell.at = scratch.hostValue;
    cell.length = length;
  }
  return length !== Answer.No;
}

function parse(cell: Cell): i32 {
  const state = parsePlain(cell);
  const canBeSent = (cell.flags & ColumnFlag.Binary) !== 0 || cell.type === ValueType.Text;
  return state === UNKNOWN || canBeSent ? state : leaveText(State.AsText, cell.at, cell.length);
}

/** For a cell whose text is final. */
function convertAs(cell: Cell, kind: i32): i32 {
  if (cell.allowedKinds !== 0 && (cell.allowedKinds & kind) === 0) return refuse(Cause.Misfit);
  const state = parse(cell);
  if (state !== UNKNOWN) return state;
  if (cell.flags & ColumnFlag.RefuseAmbiguous && !isUnambiguous(cell.index, cell.at, cell.length))
    return refuse(Cause.Value);
  return leaveText(State.AsText, cell.at, cell.length);
}

function respell(cell: Cell): i32 {
  if (cell.flags & ColumnFlag.Moments) return respellMoment(cell);
  // In JSON, a string is not what an inferred number or boolean was.
  if (cell.allowedKinds !== 0 && !given.kindsFromText) return Kind.Text;
  if (cell.flags & ColumnFlag.Numbers) return respellNumber(cell);
  if (cell.type === ValueType.Time) return parseTime(cell.at, cell.length, 6) ? Kind.Time : Kind.Text;
  return parseBoolWord(cell.at, cell.length) ? Kind.Bool : Kind.Text;
}

/** For text that is padded, stands for NULL, is spelled as people write, or is left to PostgreSQL. */
function convertUnusual(cell: Cell): i32 {
  if (cell.flags & ColumnFlag.MissingWords) {
    begin(cell.at, cell.length);
    cell.at = cursor.at;
    cell.length = cursor.end - cursor.at;
    if (cell.length === 0 ? cell.flags & ColumnFlag.EmptyIsNull : isMissing(cell.at, cell.length)) return State.Null;
  }
  const kind = respell(cell);
  return kind === REFUSED ? refuse(Cause.Value) : convertAs(cell, kind);
}

/** Returns the value's State and leaves its slot in `parsed`, or returns REFUSED. The cell's text may change. */
export function convertCell(cell: Cell): i32 {
  let form = cell.form;
  if (form === Form.Null) return State.Null;
  const flags = cell.flags;
  const at = cell.at;
  if (cell.length === 0 && flags & ColumnFlag.EmptyIsNull) return State.Null;
  if (flags & ColumnFlag.NullString && form <= Form.JsonBool && isNullString(at, cell.length)) return State.Null;

  const isList = form === Form.JsonValue && (flags & ColumnFlag.Array) !== 0 && byteAt(at) === OPEN_LIST;
  if (form >= Form.JsonWithNaN || isList || (form <= Form.JsonNumber && flags & ColumnFlag.RewriteFirst)) {
    if (!rewriteCell(cell)) return refuse(Cause.Value);
    const decoded = form === Form.XmlWithEntities || form === Form.XmlAttributeWithEntities;
    if (decoded || (form === Form.JsonNumber && cell.at !== at)) form = Form.Text;
  }
  if (form !== Form.Text) return convertAs(cell, cell.allowedKinds === 0 ? 0 : kindOfForm(form, cell.at, cell.length));

  const state = isGuarded(cell) ? UNKNOWN : parse(cell);
  return state === UNKNOWN ? convertUnusual(cell) : state;
}
