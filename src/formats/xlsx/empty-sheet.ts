/** A workbook whose first sheet is empty, or is a cover page, gives no rows, which among many files nobody would notice. */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import type { Target } from '../format.js';
import { Pass, SheetCells } from './pass.js';
import type { Table } from './table.js';
import { partsOf, type Workbook } from './workbook.js';

async function hasCells(cells: SheetCells): Promise<boolean> {
  const pass = new Pass(cells);
  try {
    while (!pass.ended && pass.rows.length === 0) await pass.parseMore();
    return pass.rows.length > 0;
  } finally {
    await pass.close();
  }
}

/** For a sheet with no rows: objects if the caller did not choose it, and a later one has cells. */
export async function requireNothingMissed(
  workbook: Workbook,
  first: SheetCells,
  { firstRow }: Table,
  { options, intoTable }: Target,
  notice: (message: string) => void,
): Promise<void> {
  if (options.sheet !== undefined || options.range !== undefined || options.skip_rows) return;
  const later = workbook.sheets.filter(({ isHidden }) => !isHidden).slice(1);
  for (const [index, entry] of partsOf(workbook, later).entries()) {
    const name = later[index]?.name ?? '';
    if (!(await hasCells(new SheetCells(workbook.parts, name, entry, {})))) continue;
    const message = `${first.path} has no rows, but sheet ${quoted(name)} has cells`;
    // A header alone may well be the report of a day with nothing in it.
    if (firstRow !== undefined || (options.listed && !intoTable)) return notice(message);
    throw new S3FileError(SQLSTATE.badFileFormat, message, {
      hint: "By default only the first sheet is read. Pass a name as sheet, or sheet => '*' for all of them.",
    });
  }
}
