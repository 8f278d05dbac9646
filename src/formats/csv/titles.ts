/**
 * Finds where the table starts, under title or export-detail lines. Skipping a line drops data, so it takes
 * evidence: the lines above must not look like rows, and the header must look like one.
 */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import type { Options } from '../../options.js';
import { areDistinct, filledCells, isValue } from './cells.js';
import { usualWidth } from './dialect.js';
import { isClearHeader, judgeLine } from './header.js';
import { type HeadRecord, hasGapAbove, isBlank } from './records.js';

const MAX_TITLE_LINES = 50;
const MAX_DETAIL_LINES = 12;

/** The file or the sheet that records come from. */
export interface Origin {
  /** For messages. */
  path: string;
  /** What to suggest besides skip_rows, if the first line may or may not be a title. */
  otherRemedy(first: HeadRecord): string;
}

interface Table {
  /** The records that are not empty. */
  rows: HeadRecord[];
  /** How many fields most of them have. */
  fields: number;
  /** That number, less the fields that only trailing delimiters add. */
  width: number;
}

/** The first line that fills the table's width, when other lines stand above it. */
interface Candidate extends Table {
  first: HeadRecord;
  above: HeadRecord[];
  header: HeadRecord;
  afterGap: boolean;
  isNames: boolean;
  isClear: boolean;
}

function tableOf(rows: HeadRecord[]): Table {
  const fields = usualWidth(rows.filter((row) => row.fields.length > 1));
  const used = rows.map((row) =>
    row.fields.length === fields ? row.fields.findLastIndex((cell) => !isBlank(cell)) : 0,
  );
  return { rows, fields, width: Math.max(...used) + 1 };
}

const fillsWidth = (row: HeadRecord, { fields, width }: Table): boolean =>
  row.fields.length >= width && row.fields.length <= fields && filledCells(row).length > Math.max(width / 2, 1);
const isLoneCell = (row: HeadRecord): boolean => filledCells(row).length === 1 && !isBlank(row.fields[0] ?? '');

/** Data frames write their index column with no name. */
const lacksOnlyFirstName = (first: HeadRecord, { rows, width }: Table): boolean =>
  isBlank(first.fields[0] ?? '') && filledCells(first).length === width - 1 && !hasGapAbove(rows, 1);

/**
 * Finds a header below lines of export details that are as wide as the rows, as in a narrow table. It must be a
 * clear one, after a blank line.
 */
function headerUnderDetails(first: HeadRecord, table: Table): HeadRecord | undefined {
  const { rows, width } = table;
  if (width > 3) return undefined;
  const index = rows
    .slice(0, MAX_DETAIL_LINES)
    .findIndex((row, at) => hasGapAbove(rows, at) && fillsWidth(row, table) && isClearHeader(row, rows.slice(at + 1)));
  return rows[index]?.text === first.text || isClearHeader(first, rows.slice(1, index)) ? undefined : rows[index];
}

const looksLikeRows = (lines: HeadRecord[]): boolean =>
  lines.some((row) => isValue(row.fields[0] ?? '') && filledCells(row).length > 1) ||
  lines.filter((row) => filledCells(row).length >= 3 && row.fields.some(isValue)).length > 1;

/** Any lines are titles if a blank line sets them apart from the header. */
const isSetApart = ({ afterGap }: Candidate): boolean => afterGap;

/**
 * Lines of one cell are titles. If the table holds only text, they must also be prose, or padded as a
 * spreadsheet pads them.
 */
function areLoneCells({ above, header, width, isClear }: Candidate): boolean {
  const isProse = above.some((row) => /\S\s+\S|:/.test(row.fields[0] ?? ''));
  const names = filledCells(header);
  const isPadded = above.every((row) => row.fields.length >= width) && names.length >= width && areDistinct(names);
  return above.every(isLoneCell) && (isClear || (width > 2 && (isProse || isPadded)));
}

/** Lines are titles if they are too short or too long to be the header, and stand above a clear one. */
const haveOtherWidths = ({ above, fields, width, isClear }: Candidate, { pad_short_rows }: Options): boolean =>
  isClear &&
  above.every(
    (row) => isLoneCell(row) || row.fields.length < width - 1 || (row.fields.length > fields && !pad_short_rows),
  );

const TITLE_RULES = [isSetApart, areLoneCells, haveOtherWidths];

/** Whether the first line may be a header over row names, which row-names.ts then decides. */
const isOneFieldShort = ({ first, above, width, afterGap, isClear }: Candidate): boolean =>
  above.length === 1 && first.fields.length === width - 1 && !afterGap && (width > 2 || !isClear);

/**
 * Whether the first line is part of the table after all: a header with blank names, one that is wider than its
 * rows, or a row with few values.
 */
const isSparse = ({ first, above, width, afterGap, isNames, isClear }: Candidate): boolean =>
  first.fields.length >= width &&
  !afterGap &&
  (!isNames || (!above.every(isLoneCell) && !(above.length === 1 && isClear)));

/** Whether the first line is names above a row that has too many fields. The scan reports that row. */
const headsLongRow = ({ first, isNames }: Candidate): boolean =>
  filledCells(first).length > 1 && !first.fields.some(isValue) && !isNames;

function unsure({ path, otherRemedy }: Origin, first: HeadRecord, header: HeadRecord): S3FileError {
  return new S3FileError(
    SQLSTATE.badFileFormat,
    `${path}, line ${header.line + 1}: cannot tell whether the lines above this one are a title or data`,
    {
      detail: `Line ${first.line + 1} is ${quoted(first.text)}, and line ${header.line + 1} is ${quoted(header.text)}.`,
      hint: `Pass skip_rows => ${header.line} if the table starts on line ${header.line + 1}, or skip_rows => ${first.line} if on line ${first.line + 1}. ${otherRemedy(first)}`,
    },
  );
}

/** How many of `rows`, the records that are not empty, stand above the table. */
export function countTitles(rows: HeadRecord[], origin: Origin, options: Options): number {
  const [first] = rows;
  const table = tableOf(rows);
  if (!first || table.width < 2 || lacksOnlyFirstName(first, table)) return 0;

  const count = rows.findIndex((row) => fillsWidth(row, table));
  const hidden = count === 0 && headerUnderDetails(first, table);
  if (hidden) throw unsure(origin, first, hidden);
  const header = rows[count];
  if (!header || count === 0 || count > MAX_TITLE_LINES) return 0;

  const below = rows.slice(count + 1);
  const candidate: Candidate = {
    ...table,
    first,
    header,
    above: rows.slice(0, count),
    afterGap: hasGapAbove(rows, count),
    isNames: judgeLine(header, below) === 'names',
    isClear: isClearHeader(header, below),
  };
  if (isOneFieldShort(candidate)) return 0;
  const mayBeTitled = candidate.isNames && !looksLikeRows(candidate.above);
  if (mayBeTitled && TITLE_RULES.some((rule) => rule(candidate, options))) return count;
  if (isSparse(candidate) || headsLongRow(candidate)) return 0;
  throw unsure(origin, first, header);
}
