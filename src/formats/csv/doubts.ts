/** Rows that are read as the file has them, but that a person would not take for what they are read as. */
import { quoted } from '../../errors.js';
import { isValue, looksLikeNames } from './header.js';
import { type HeadRecord, isBlank } from './records.js';

const UNIT = /^\s*([[(].{1,20}[\])]|[^\d\s]{1,5})\s*$/;

/** The columns in which all of these rows have a number, a date or a truth value. */
function valueColumns(rows: HeadRecord[], width: number): number[] {
  return [...Array(width).keys()].filter(
    (index) => rows.length > 0 && rows.every(({ fields }) => isValue(fields[index] ?? '')),
  );
}

export function doubtsAboutStart(path: string, header: HeadRecord, rows: HeadRecord[]): string[] {
  const [second, ...later] = rows.slice(0, 20);
  if (!second) return [];
  const width = header.fields.length;
  const columns = valueColumns([second, ...later], width);
  const valueNames = header.fields.flatMap((name, index) => (isValue(name) ? [index] : []));
  if (!looksLikeNames(header) && columns.length > 0 && columns.every((index) => valueNames.includes(index))) {
    return [
      `${path}: line ${header.line + 1} is read as the header, but looks like data. If it is, pass header => false.`,
    ];
  }

  const cells = valueColumns(later, width).map((index) => second.fields[index] ?? '');
  const isUnit = (cell: string): boolean =>
    UNIT.test(cell) && !isValue(cell) && !/^\s*(n\/?a|nan|null|none|[-?.])\s*$/i.test(cell);
  const inUnits =
    later.length > 1 && cells.some(isUnit) && second.fields.every((cell) => isBlank(cell) || isUnit(cell));
  return inUnits
    ? [`${path}: line ${second.line + 1} is read as a row, but looks like units: ${quoted(second.text)}`]
    : [];
}

/** `tail` is the end of the file. */
export function doubtAboutEnd(path: string, tail: string, delimiter: string): string | undefined {
  const lines = tail.split(/[\r\n]/).slice(1);
  const last = lines.findLast((line) => !isBlank(line.replaceAll(delimiter, ''))) ?? '';
  const [label = '', ...cells] = last.split(delimiter).filter((cell) => !isBlank(cell));
  const isTotal =
    /^[\s"]*((grand )?totals?|sum):?[\s"]*$/i.test(label) &&
    cells.length > 0 &&
    !lines.some((line) => line !== last && line.startsWith(label));
  return isTotal ? `${path}: the last line is read as a row, but looks like totals: ${quoted(last)}` : undefined;
}
