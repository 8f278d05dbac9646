/** What a cell looks like. These are rough tests for telling rows from other lines; typing.ts decides the types. */
import { type HeadRecord, isBlank, type Row } from './records.js';

export type CellKind = 'number' | 'numbers' | 'date' | 'time' | 'boolean' | 'identifier';

const MONTH = '(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\\.?';
const DATES = [
  '\\d{1,4}[-/.]\\d\\d?[-/.]\\d{1,4}',
  '\\d{4}-\\d\\d',
  `(\\d\\d?[- /])?${MONTH}[- /](\\d\\d?,? )?\\d{2,4}`,
];

const CURRENCY = '([a-z]{1,2}\\$|\\p{Sc})';
const DIGITS = "([\\d.,]*\\d\\.?|\\d{1,3}([ '’\\u00a0\\u2009\\u202f]\\d{3})+([.,]\\d+)?)(e[-+]?\\d+)?";

const KINDS: [CellKind, RegExp][] = [
  ['date', new RegExp(`^(${DATES.join('|')})([ t]\\d.*)?$`, 'i')],
  [
    'identifier',
    /^(\d{1,3}(\.\d{1,3}){3}|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|[\w.+-]+@[\w-]+\.[\w.-]+|https?:\/\/\S+)$/i,
  ],
  ['number', new RegExp(`^[-+−(]?(${CURRENCY}\\s*)?[-−(]?${DIGITS}[-)]?(\\s*(%|${CURRENCY})[-)]?)?$`, 'iu')],
  ['numbers', /^-?\d[\d.]*( -?\d[\d.]*)+$/],
  ['time', /^\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?$/i],
  ['boolean', /^(true|false)$/i],
];

const MISSING =
  /^(|[-–—?.*]{1,3}|#?n\/?a|n\.a\.|n\.?d\.?|nan|nat|[-+]?inf(inity)?|null|nil|none|\\n|no data|not available|suppressed|missing|unknown|pending|tb[acd]|[<>]=? ?(\d[\d.,]*|lo[dq]))$/i;

const LONGEST_VALUE = 100;

/** The kind of value that a cell looks like, or `undefined` for ordinary text. */
export function kindOf(cell: string): CellKind | undefined {
  const text = cell.length > LONGEST_VALUE ? '' : cell.trim();
  return KINDS.find(([, pattern]) => pattern.test(text))?.[0];
}

export const isValue = (cell: string): boolean => kindOf(cell) !== undefined;
export const isNumber = (cell: string): boolean => kindOf(cell) === 'number';
/** Whether a cell is blank, or is something that people write where they have no value. */
export const isMissing = (cell: string): boolean => MISSING.test(cell.trim());
export const isText = (cell: string): boolean => !isMissing(cell) && !isValue(cell);

export const filledCells = ({ fields }: HeadRecord): string[] => fields.filter((cell) => !isBlank(cell));
export const areDistinct = <T>(items: T[]): boolean => new Set(items).size === items.length;

/** Whether the test holds for more than half of the items. */
export const mostly = <T>(items: T[], test: (item: T) => boolean): boolean =>
  items.filter((item) => test(item)).length * 2 > items.length;

/** A cell's number, if `point` is its decimal separator. NaN if it is none. */
export function numberOf(cell: string, point: '.' | ',' = '.'): number {
  if (!isNumber(cell)) return Number.NaN;
  const unsigned = /[\d.,](.*\d)?/.exec(cell)?.[0] ?? '';
  const size = Number(unsigned.replace(point === '.' ? /[^\d.e+-]/gi : /[^\d,e+-]/gi, '').replace(',', '.'));
  return /[-(−]/.test(cell.replace(unsigned, '')) ? -size : size;
}

/** What a column holds is judged by this many of its cells. */
const ROWS_JUDGED = 30;

/** The cells that these rows have in one column, apart from missing ones. */
export function columnOf(rows: Row[], position: number): string[] {
  const cells: string[] = [];
  for (const { fields } of rows) {
    const cell = fields[position] ?? '';
    if (!isMissing(cell) && cells.push(cell.trim()) === ROWS_JUDGED) break;
  }
  return cells;
}

/** Whether a column is one of numbers, dates or the like. A stray word or two does not change that. */
export function holdsValues(rows: HeadRecord[], position: number): boolean {
  const cells = columnOf(rows, position);
  return cells.length > 0 && cells.filter(isValue).length >= cells.length * 0.8;
}
