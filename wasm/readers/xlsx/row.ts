/** Parses a `row` element onto the tape. A row that does not say where it is follows the one before it. */
import { RowField, Stop } from '../../../src/formats/xlsx/abi';
import { attribute, closedItself } from '../xml/markup';
import { pastCell, pastUsualCells, R, row, sheet } from './cells';
import { attributes, fail, isNamed, letterOfName, pastNextAttribute, pastRestOfTag, tag } from './tags';
import { tape } from './tape';
import { pastElement } from './text';
import { wholeNumberIn } from './values';

/** The name of a cell. */
const C: u32 = 0x63;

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
  row.bytes = 0;
  row.sumsFrom = 0;
  row.hasData = false;
  p = pastRowAttributes(p);
  if (p !== 0 && !closedItself(p)) {
    for (p = pastUsualCells(p); p !== 0 && !tag.closes; ) {
      p = inline.always(letterOfName()) === C ? pastCell(p) : pastElement(p);
      if (p !== 0) p = pastUsualCells(p);
    }
    if (p !== 0) p = isNamed('row') ? pastRestOfTag(p) : fail(Stop.CellType);
  }
  if (p === 0) return 0;
  if (row.end === firstCell) {
    sheet.lastRow = max(sheet.lastRow, row.number);
    return p;
  }
  if (row.number <= sheet.lastRow) return fail(Stop.RowOrder);
  if (row.bytes > sheet.mostRowBytes) return fail(Stop.LongRow);
  const header = tape.start + tape.length;
  store<usize>(header, row.end - tape.length, RowField.Size);
  store<u32>(header, row.number, RowField.Number);
  store<u32>(header, row.hasData ? 0 : row.sumsFrom, RowField.SumsFrom);
  tape.length = row.end;
  sheet.lastRow = row.number;
  return p;
}
