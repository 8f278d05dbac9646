/** Parses a `row` element onto the tape. A row or a cell that does not say where it is follows the one before it. */
import { CellField, CellKind, RowField, SHEET_COLUMNS, Shown, Stop } from '../../../src/formats/xlsx/abi';
import { byteAt, spells, ZERO } from '../../bytes';
import { input } from '../buffers';
import { attribute, closedItself } from '../xml/markup';
import { pastColumn, reference, sumsOwnColumn } from './formulas';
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
import { growTape, tape } from './tape';
import { decoded, pastElement, pastStringItem, pastTextElement } from './text';
import { CellType, finish, finishCell, GROWTH, wholeNumberIn } from './values';

/** The names of a cell, of its formula and its value, and of its attributes: reference, style and type. */
const C: u32 = 0x63;
const F: u32 = 0x66;
const V: u32 = 0x76;
const R: u32 = 0x72;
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
  /** The number of the last row that was parsed whole. */
  export let lastRow: u32 = 0;
  /** The first cell that has a value although a merged range covers it. Its row is 0 if there is none. */
  export let hiddenRow: u32 = 0;
  export let hiddenColumn = 0;
  /** Whether some formula has stored a 0. */
  export let hasZeroFormula = false;
}

/** The row being parsed. */
export namespace row {
  export let number: u32 = 0;
  export let isNumbered = false;
  /** One of its formulas adds up other cells of its own column. */
  export let hasSum = false;
  /** It has more than a total does, which is labels and then numbers that are computed. */
  export let hasData = false;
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
  else if (spells(at, 'str') || spells(at, 'inlineStr')) type = CellType.String;
  else return false;
  return true;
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
  shown = u32(style) < sheet.styleCount ? byteAt(sheet.styles + usize(style)) : Shown.Number;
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
  } else if (sheet.hiddenRow === 0) {
    sheet.hiddenRow = row.number;
    sheet.hiddenColumn = row.column;
  }
}

/** From the end of the name in a `c` tag to the end of the element. */
function pastCell(p: usize): usize {
  p = inline.always(pastCellAttributes(p));
  if (p === 0 || closedItself(p)) return p;
  const needed = row.end + CellField.Text + (input.end - p) + GROWTH;
  if (needed > tape.capacity) growTape(needed);

  const cell = tape.start + row.end;
  const text = cell + CellField.Text;
  let end = text;
  let hasValue = false;
  let hasFormula = false;
  let isSum = false;
  for (p = inline.always(pastNextTagName(p)); p !== 0 && !tag.closes; ) {
    const letter = inline.always(letterOfName());
    decoded.end = end;
    if (letter === V && !hasValue) {
      p = inline.always(pastTextElement(p));
      end = decoded.end;
      hasValue = true;
    } else if (letter === F) {
      p = pastTextElement(p);
      isSum = p !== 0 && sumsOwnColumn(end, decoded.end, row.column);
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
  const isFigure = hasFormula && type !== CellType.Bool && (shown === Shown.Number || isSum);
  if (end > text && (isText ? row.hasSum : !isFigure)) row.hasData = true;
  if (!inline.always(isInRange())) return p;
  if (isSum) row.hasSum = true;
  if (hasFormula && type === CellType.Number && end === text + 1 && byteAt(text) === ZERO) sheet.hasZeroFormula = true;
  // A formula may well give an empty text, but not an empty number.
  const givesText = hasValue && isText;
  const isUncomputed = hasFormula && end === text && !givesText;
  end = isUncomputed
    ? finish(cell, CellKind.Uncomputed, 0, 0, text)
    : inline.always(finishCell(cell, end, type, shown));
  if (end === 0) return 0;
  inline.always(keep(cell, end));
  return p;
}

function pastRowAttributes(p: usize): usize {
  row.number = sheet.lastRow + 1;
  row.isNumbered = false;
  for (p = pastNextAttribute(p); p !== 0; p = pastNextAttribute(p)) {
    if (letterOfName() !== R) continue;
    const number = wholeNumberIn(attribute.at, p - 1);
    if (number <= 0) return fail(Stop.Reference);
    row.number = number;
    row.isNumbered = true;
  }
  return attributes.end;
}

/** From the end of the name in a `row` tag to the end of the element. A row with no values leaves nothing on the tape. */
export function pastSheetRow(p: usize): usize {
  const firstCell = tape.length + RowField.Cells;
  row.end = firstCell;
  row.column = -1;
  row.hasSum = row.hasData = false;
  p = pastRowAttributes(p);
  if (p !== 0 && !closedItself(p)) {
    for (p = inline.always(pastNextTagName(p)); p !== 0 && !tag.closes; ) {
      p = inline.always(letterOfName()) === C ? inline.always(pastCell(p)) : pastElement(p);
      if (p !== 0) p = inline.always(pastNextTagName(p));
    }
    if (p !== 0) p = isNamed('row') ? pastRestOfTag(p) : fail(Stop.CellType);
  }
  if (p === 0) return 0;
  if (row.end === firstCell) {
    sheet.lastRow = max(sheet.lastRow, row.number);
    return p;
  }
  if (row.number <= sheet.lastRow) return fail(Stop.RowOrder);
  const header = tape.start + tape.length;
  store<usize>(header, row.end - tape.length, RowField.Size);
  store<u32>(header, row.number, RowField.Number);
  store<u32>(header, u32(row.hasSum && !row.hasData), RowField.IsSum);
  tape.length = row.end;
  sheet.lastRow = row.number;
  return p;
}
