/** Parses a `c` element onto the tape. A cell that does not say where it is follows the one before it. */
import { CellField, CellKind, SHEET_COLUMNS, Shown, Stop } from '../../../src/formats/xlsx/abi';
import { byteAt, CR, copy, findAny, isDigit, QUOTE, spells, ZERO } from '../../bytes';
import { input } from '../buffers';
import { AMPERSAND, attribute, closedItself, LESS } from '../xml/markup';
import { firstRowSummed, pastColumn, reference } from './formulas';
import { isCovered, merges } from './merges';
import {
  attributes,
  fail,
  isNamed,
  letterOfName,
  pastNextAttribute,
  pastNextTagName,
  pastRestOfTag,
  tag,
  valueLength,
} from './tags';
import { growTape, kindOf, tape } from './tape';
import { decoded, pastElement, pastStringItem, pastTextElement } from './text';
import { CellType, finish, finishCell, GROWTH, wholeNumberIn } from './values';

/** The names of a cell's formula and value, and of its attributes: reference, style and type. */
const F: u32 = 0x66;
const V: u32 = 0x76;
export const R: u32 = 0x72;
const S: u32 = 0x73;
const T: u32 = 0x74;

export namespace sheet {
  /** A Shown, in one byte, for each of the workbook's cell formats. */
  export let styles: usize = 0;
  export let styleCount: u32 = 0;
  /** Only the cells within these bounds are kept. Rows count from 1, and columns from 0. */
  export let top: u32 = 0;
  export let bottom: u32 = 0;
  export let left = 0;
  export let right = 0;
  export let mostRowBytes: u64 = 0;
  /** The number of the last row that was parsed whole. */
  export let lastRow: u32 = 0;
  /** The first cell that has a value although a merged range covers it. Its row is 0 if there is none. */
  export let hiddenRow: u32 = 0;
  export let hiddenColumn = 0;
}

/** What is known of the whole workbook's formulas. */
export namespace computing {
  /** Its writer has asked for them to be computed when it is opened. */
  export let isAwaited = false;
  /** One of those parsed so far has stored something other than a placeholder. */
  export let wasDone = false;
}

/** The row being parsed. */
export namespace row {
  export let number: u32 = 0;
  export let isNumbered = false;
  /** If one of its formulas sums up other cells of its own column, the first row of those. Otherwise 0. */
  export let sumsFrom: u32 = 0;
  /** It has more than a total does, which is texts and numbers that are computed. */
  export let hasData = false;
  /** The length of its cells' texts together. */
  export let bytes: u64 = 0;
  /** The column of its latest cell. */
  export let column = 0;
  /** The offset on the tape where its next cell goes. */
  export let end: usize = 0;
}

let type = CellType.Number;
let shown = Shown.Number;

function readReference(end: usize): bool {
  const digits = inline.always(pastColumn(attribute.at));
  if (reference.column >= 0) row.column = reference.column;
  if (!row.isNumbered) {
    const number = wholeNumberIn(digits, end - 1);
    if (number > 0) row.number = number;
    row.isNumbered = true;
  }
  return reference.column < SHEET_COLUMNS;
}

function readType(length: usize): bool {
  const at = attribute.at;
  const letter = length === 1 ? byteAt(at) : 0;
  if (letter === S) type = CellType.SharedString;
  else if (length === 0 || letter === 0x6e) type = CellType.Number;
  else if (letter === 0x62) type = CellType.Bool;
  else if (letter === 0x64) type = CellType.Date;
  else if (letter === 0x65) type = CellType.Error;
  else if (length > 1 && (spells(at, 'str') || spells(at, 'inlineStr'))) type = CellType.String;
  else return false;
  return true;
}

function shownBy(style: u32): Shown {
  return style < sheet.styleCount ? byteAt(sheet.styles + usize(style)) : Shown.Number;
}

/** Returns where the row's next cell goes, if it stores up to this many bytes. */
function roomForCell(length: usize): usize {
  const needed = row.end + CellField.Text + length + GROWTH;
  if (needed > tape.capacity) growTape(needed);
  return tape.start + row.end;
}

function pastCellAttributes(p: usize): usize {
  type = CellType.Number;
  let style = 0;
  row.column++;
  for (p = inline.always(pastNextAttribute(p)); p !== 0; p = inline.always(pastNextAttribute(p))) {
    const letter = inline.always(letterOfName());
    if (letter === R && !inline.always(readReference(p))) return fail(Stop.Reference);
    if (letter === T && !inline.always(readType(valueLength(p)))) return fail(Stop.CellType);
    if (letter === S) style = max(inline.always(wholeNumberIn(attribute.at, p - 1)), 0);
  }
  shown = inline.always(shownBy(style));
  return row.column < SHEET_COLUMNS ? attributes.end : fail(Stop.Reference);
}

function isInRange(): bool {
  return row.number >= sheet.top && row.number <= sheet.bottom && row.column >= sheet.left && row.column <= sheet.right;
}

/** Keeps the cell that has just been finished, unless a merged range covers it. */
function keep(cell: usize, end: usize): void {
  if (end === cell) return;
  if (!merges.any || !isCovered(row.number, row.column)) {
    store<u16>(cell, row.column, CellField.Column);
    row.end = end - tape.start;
    row.bytes += load<u32>(cell, CellField.Length);
  } else if (sheet.hiddenRow === 0) {
    sheet.hiddenRow = row.number;
    sheet.hiddenColumn = row.column;
  }
}

/** Libraries that compute no formulas store 0 for each. XlsxWriter also marks the workbook, and Apache POI writes 0.0. */
function isPlaceholder(text: usize, length: usize): bool {
  if (type !== CellType.Number || byteAt(text) !== ZERO) return false;
  return length === 1 ? computing.isAwaited : length === 3 && spells(text, '0.0');
}

/** From the end of the name in a `c` tag to the end of the element. */
export function pastCell(p: usize): usize {
  p = inline.always(pastCellAttributes(p));
  if (p === 0 || closedItself(p)) return p;

  const cell = inline.always(roomForCell(input.end - p));
  const text = cell + CellField.Text;
  let end = text;
  let hasValue = false;
  let hasFormula = false;
  let sumsFrom: u32 = 0;
  for (p = inline.always(pastNextTagName(p)); p !== 0 && !tag.closes; ) {
    const letter = inline.always(letterOfName());
    decoded.end = end;
    if (letter === V && !hasValue) {
      p = inline.always(pastTextElement(p));
      end = decoded.end;
      hasValue = true;
    } else if (letter === F) {
      p = pastTextElement(p);
      if (p !== 0) sumsFrom = firstRowSummed(end, decoded.end, row.column);
      hasFormula = true;
    } else if (isNamed('is')) {
      // An inline string wins over a `v` beside it.
      decoded.end = text;
      p = pastStringItem(p);
      end = decoded.end;
      hasValue = true;
      type = CellType.InlineString;
    } else p = pastElement(p);
    if (p !== 0) p = inline.always(pastNextTagName(p));
  }
  if (p !== 0) p = inline.always(pastRestOfTag(p));
  if (p === 0) return 0;

  const isText = type === CellType.SharedString || type === CellType.String || type === CellType.InlineString;
  const isFigure = hasFormula && type !== CellType.Bool && shown !== Shown.Date && shown !== Shown.DateAndTime;
  if (end > text && !isText && !isFigure && sumsFrom === 0) row.hasData = true;
  const mayBeUncomputed = hasFormula && isPlaceholder(text, end - text);
  if (hasFormula && end > text && !mayBeUncomputed) computing.wasDone = true;
  if (!inline.always(isInRange())) return p;
  if (row.sumsFrom === 0) row.sumsFrom = sumsFrom;
  // A formula may well give an empty text, but not an empty number.
  const givesText = hasValue && isText;
  const isUncomputed = hasFormula && end === text && !givesText;
  end = isUncomputed
    ? finish(cell, CellKind.Uncomputed, 0, 0, text)
    : inline.always(finishCell(cell, end, type, shown));
  if (end === 0) return 0;
  if (mayBeUncomputed && kindOf(cell) !== CellKind.Null)
    store<u16>(cell, kindOf(cell) | CellKind.Uncomputed, CellField.Kind);
  inline.always(keep(cell, end));
  return p;
}

/** Markup as one load sees it. */
const CELL_START: u64 = 0x223d7220633c; // <c r="
const STYLE_START: u32 = 0x223d7320; // a space and s="
const TYPE_START: u32 = 0x223d7420; // a space and t="
const VALUE_START: u32 = 0x3e763c3e; // ><v>
const CELL_END: u64 = 0x3e632f3c3e762f3c; // </v></c>

/**
 * Nearly every cell is written like `<c r="B2" s="1" t="s"><v>7</v></c>`, which takes a fraction of the time to match
 * as a whole. For anything else it returns `start`.
 */
function pastUsualCell(start: usize): usize {
  if (load<u64>(start) << 16 !== CELL_START << 16 || !row.isNumbered) return start;
  let p = inline.always(pastColumn(start + 6));
  while (isDigit(byteAt(p))) p++;
  if (byteAt(p++) !== QUOTE || u32(reference.column) >= u32(SHEET_COLUMNS)) return start;
  let style: u32 = 0;
  type = CellType.Number;
  while (true) {
    const word = load<u32>(p);
    if (word === STYLE_START) {
      for (p += 4; isDigit(byteAt(p)) && style < sheet.styleCount; p++) style = style * 10 + byteAt(p) - ZERO;
    } else if (word === TYPE_START) {
      attribute.at = p + 4;
      if (!inline.always(readType(1))) return start;
      p += 5;
    } else break;
    if (byteAt(p++) !== QUOTE) return start;
  }
  if (load<u32>(p) !== VALUE_START) return start;
  p += 4;
  const length = inline.always(findAny(p, input.end, LESS, AMPERSAND, CR)) - p;
  if (load<u64>(p + length) !== CELL_END) return start;

  row.column = reference.column;
  if (length > 0 && type !== CellType.SharedString) row.hasData = true;
  if (!inline.always(isInRange())) return p + length + 8;
  const cell = inline.always(roomForCell(length));
  inline.always(copy(cell + CellField.Text, p, length));
  const end = inline.always(finishCell(cell, cell + CellField.Text + length, type, inline.always(shownBy(style))));
  if (end === 0) return 0;
  inline.always(keep(cell, end));
  return p + length + 8;
}

/** Passes over a run of usual cells, and then to the end of the next tag's name. */
export function pastUsualCells(p: usize): usize {
  for (let last: usize = 0; p !== last; ) {
    last = p;
    p = inline.always(pastUsualCell(p));
    if (p === 0) return 0;
  }
  return inline.always(pastNextTagName(p));
}
