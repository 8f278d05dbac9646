/** Finds a workbook's fields. A sheet cannot be entered in the middle, so it is read whole, or else from its start. */
import { S3FileError, SQLSTATE } from '../../errors.js';
import { LIMITS, MB } from '../../limits.js';
import type { Options } from '../../options.js';
import type { ObjectBytes } from '../bytes.js';
import { blankTarget, type Field, type Sample } from '../format.js';
import { columnNames } from '../names.js';
import { Mode } from '../stream/abi.js';
import { VALUE_KINDS } from './abi.js';
import { Body } from './body.js';
import { namesOf, sheetsText } from './choose-sheets.js';
import { withSheets } from './open.js';
import { Pass, type SheetCells } from './pass.js';
import { cellName, columnLetters } from './range.js';
import { pastLimit } from './refusals.js';
import { findTable, type Table } from './table.js';
import { kindsSeenIn } from './types.js';
import type { Workbook } from './workbook.js';

/** Unless sample_size is given, sheets that unpack to more than this are sampled only from their starts. */
const WHOLE_SAMPLE_BYTES = 128 * MB;
const EXAMPLE_ROWS = 20;
const EXAMPLE_BYTES = 200;

interface SheetSample {
  path: string;
  fields: Field[];
  rows: number;
  detected: Record<string, unknown>;
}

/** The first value of each column of the sheet. */
function examplesIn({ rows, tape }: Pass, { line }: Table): Map<number, string> {
  const first = rows.filter((row) => tape.numberOf(row) > line).slice(0, EXAMPLE_ROWS);
  const cells = first.flatMap((row) => tape.cells(row, EXAMPLE_BYTES)).filter(({ kind }) => kind & VALUE_KINDS);
  return new Map(cells.reverse().map(({ column, text }) => [column, text.replace(/\uFFFD$/, '')]));
}

/** It stops once it has read this share of the sheet. */
async function sampleSheet(cells: SheetCells, options: Options, share: number): Promise<SheetSample> {
  const { exports } = cells.parts;
  const pass = new Pass(cells);
  try {
    const table = await findTable(pass, cells, options);
    const examples = examplesIn(pass, table);
    exports.beginObserving();
    let rows = 0;
    for await (const runs of new Body(cells, pass, table, options, false).runs()) {
      for (const [from, to] of runs) rows += exports.observeRows(from, to);
      if (pass.share > share && pass.share < 1 && rows > 0) break;
    }

    const { left, names, header, firstRow } = table;
    // Without a header, a range says how many columns there are.
    const named = header ? names.length : (cells.range.right ?? -1) - left + 1;
    const width = firstRow === undefined ? 0 : Math.max(named, exports.observedWidth() - left, 0);
    const fields = Array.from({ length: width }, (_, position) => ({
      source: names[position] ?? '',
      kinds: kindsSeenIn(exports, left + position),
      example: examples.get(left + position),
    }));
    const range =
      firstRow && width && `${cellName(firstRow, left)}:${columnLetters(left + width - 1)}${cells.range.bottom ?? ''}`;
    const detected = { sheet: cells.name, range: range || null, header };
    return { path: cells.path, fields, rows: Math.round(rows / pass.share), detected };
  } finally {
    await pass.close();
  }
}

/** The fields of the first sheet, and then those that only later ones have. */
function distinctFields(samples: SheetSample[]): Field[] {
  const distinct = new Map<string, Field>();
  for (const { fields } of samples) {
    const names = columnNames(
      fields.map(({ source }) => source),
      false,
    );
    for (const [position, field] of fields.entries())
      if (!distinct.has(names[position] ?? '')) distinct.set(names[position] ?? '', field);
  }
  return [...distinct.values()];
}

/** The share of each sheet to read. A budget counts stored bytes, but the time goes by unpacked ones. */
function shareOf(sheets: SheetCells[], { sample_size, given }: Options, budget: number): number {
  const total = (size: 'size' | 'packedSize'): number => sheets.reduce((sum, { entry }) => sum + entry[size], 0);
  const share = budget / total('packedSize');
  if (given.includes('sample_size') || total('size') <= WHOLE_SAMPLE_BYTES) return share;
  return Math.min(share, sample_size / total('size'));
}

/** The first sheet is often a cover page, and `_describe` must still tell of the others. */
function withOtherSheets(error: unknown, workbook: Workbook, { sheet }: Options): unknown {
  const isPlain = error instanceof S3FileError && error.sqlstate === SQLSTATE.badFileFormat;
  if (!isPlain || sheet !== undefined || workbook.sheets.length < 2) return error;
  const hint = `${error.hint ?? ''} To read another sheet, pass sheet. ${sheetsText(workbook)}`.trim();
  return new S3FileError(error.sqlstate, error.message, { detail: error.detail, hint });
}

export function sampleWorkbook(object: ObjectBytes, given: Options, budget: number): Promise<Sample> {
  return withSheets(object, blankTarget(given), Mode.Skim, async ({ workbook, sheets, options }) => {
    const share = shareOf(sheets, options, budget);
    const samples: SheetSample[] = [];
    let fields = 0;
    for (const cells of sheets) {
      const sample = await sampleSheet(cells, options, share).catch((error) => {
        throw withOtherSheets(error, workbook, options);
      });
      samples.push(sample);
      fields += sample.fields.length;
      if (fields > LIMITS.fields)
        throw pastLimit(object.path, 'the columns of its sheets are', `${LIMITS.fields} together`);
    }

    const tables = samples.filter((sample) => sample.fields.length > 0);
    const hidden = workbook.sheets.filter(({ isHidden }) => isHidden);
    const where = options.range === undefined ? '' : ` in ${options.range}`;
    const message = `${samples[0]?.path} has no cells${where}, so no columns can be inferred`;
    return {
      fields: distinctFields(tables),
      tables: tables.length > 1 ? tables.map(({ path, fields }) => ({ path, fields })) : undefined,
      rows: samples.reduce((sum, { rows }) => sum + rows, 0),
      detected: {
        ...(tables[0] ?? samples[0])?.detected,
        sheets: namesOf(workbook.sheets),
        ...(hidden.length > 0 && { hidden_sheets: namesOf(hidden) }),
      },
      whyEmpty:
        tables.length > 0
          ? undefined
          : {
              sqlstate: SQLSTATE.badFileFormat,
              message,
              hint: `${sheetsText(workbook)} Pass another as sheet, or list the columns in columns.`,
            },
    };
  });
}
