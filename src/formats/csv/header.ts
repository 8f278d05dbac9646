/**
 * Tells a line of names from a row. Each rule answers only if it has evidence, and the first answer counts.
 * A line of text alone is a header unless something speaks against it; a line with values is a row, likewise.
 */
import { areDistinct, columnOf, holdsValues, isNumber, isText, isValue, kindOf, mostly, numberOf } from './cells.js';
import { type HeadRecord, isBlank } from './records.js';
import { isCommonName } from './words.js';

export type Verdict = 'names' | 'row' | 'unsure';

interface Cell {
  text: string;
  position: number;
  /** What the rows below have in its column. */
  column: string[];
}

interface Line {
  record: HeadRecord;
  below: HeadRecord[];
  texts: Cell[];
  values: Cell[];
  /** The values as numbers if they all are numbers, and otherwise an empty list. */
  numbers: number[];
}

type Rule = (line: Line) => Verdict | undefined;

const isYear = (cell: string): boolean => /^(1[89]|20)\d\d$/.test(cell);
const isWhole = (cell: string): boolean => /^-?\d+$/.test(cell);
const recurs = ({ text, column }: Cell): boolean => column.includes(text);
const isLikeColumn = ({ text, column }: Cell): boolean => column.some((cell) => kindOf(cell) === kindOf(text));
const startsWithCommonName = ({ texts: [first] }: Line): boolean =>
  first?.position === 0 && isCommonName(first.text) && !first.column.some(isCommonName);

const stepsOf = (numbers: number[]): number[] => numbers.slice(1).map((next, index) => next - (numbers[index] ?? 0));
const areInOrder = (numbers: number[]): boolean =>
  stepsOf(numbers).every((step) => step > 0) || stepsOf(numbers).every((step) => step < 0);
const areEvenlySpaced = (numbers: number[]): boolean =>
  areInOrder(numbers) && stepsOf(numbers).every((step, _, [first = 0]) => Math.abs(step - first) < 1e-9);
const countFromZero = (numbers: number[]): boolean => numbers.every((number, index) => number === index);

/** Whether the line's numbers have a pattern that those of most rows lack. */
function standsOut({ numbers, values, below }: Line, pattern: (numbers: number[]) => boolean): boolean {
  const numbersOf = ({ fields }: HeadRecord): number[] =>
    values.map(({ position }) => numberOf(fields[position] ?? ''));
  return below.length > 0 && pattern(numbers) && !mostly(below, (row) => pattern(numbersOf(row)));
}

/**
 * Text above a column of values, such as `price` above 1.5, is a name. But if the line has at least as many
 * measurements as such names, it may be a row with a stray word.
 */
const textAboveValues: Rule = ({ texts, values, numbers, below }) => {
  const names = texts.filter((cell) => !recurs(cell) && holdsValues(below, cell.position));
  if (names.length === 0) return undefined;
  const measurements = values.filter((cell) => isNumber(cell.text) && !isWhole(cell.text) && isLikeColumn(cell));
  const mayBeRow = measurements.length >= names.length && !names.some(({ text }) => isCommonName(text));
  return mayBeRow && !(numbers.length > 2 && areInOrder(numbers)) ? 'unsure' : 'names';
};

/**
 * A line of nothing but text is names, unless its cells recur in their columns or one is a code like those below
 * it.
 */
const textAlone: Rule = ({ texts, values }) => {
  if (values.length > 0) return undefined;
  if (texts.length > 1 && mostly(texts, recurs)) return areDistinct(texts.map(({ text }) => text)) ? 'unsure' : 'row';
  const shapeOf = (cell: string): string => cell.replace(/\d/g, '0');
  const isCode = ({ text, column }: Cell): boolean =>
    /\d{3}/.test(text) && column.length > 1 && column.every((cell) => shapeOf(cell) === shapeOf(text));
  if (texts.some(isCode)) return 'row';
  const recursOften = ({ text, column }: Cell): boolean => column.filter((cell) => cell === text).length > 1;
  return texts.some(recursOften) && !texts.some(({ text }) => isCommonName(text)) ? 'unsure' : 'names';
};

/** Quoted numbers above bare ones, such as `"2020"` above 5, are names: the writer quotes only text. */
const quotedAboveBare: Rule = ({ record, values, below }) => {
  const isBareBelow = ({ position }: Cell): boolean => below.every((row) => !row.quoted[position]);
  const quoted = values.every((cell) => record.quoted[cell.position] && isBareBelow(cell));
  return quoted && below.length > 0 && values.some(({ text }) => !text.includes(',')) ? 'names' : undefined;
};

/** Values of another kind than their columns', such as dates above numbers, are names. */
const valuesOfAnotherKind: Rule = ({ values }) =>
  values.some(({ column }) => column.length > 0) && !values.some(isLikeColumn) ? 'names' : undefined;

/** A series of years, such as 2022, 2023 and 2024, is names unless the rows below have years too. */
const years: Rule = (line) => {
  const { values, numbers } = line;
  if (!values.every(({ text }) => isYear(text)) || !areInOrder(numbers)) return undefined;
  if (mostly(values, ({ column }) => mostly(column, isYear))) return undefined;
  if (values.length > 1 || startsWithCommonName(line)) return 'names';
  return line.texts.some(recurs) ? 'row' : 'unsure';
};

/** Data frames write their index column with no name. */
const unnamedIndex: Rule = ({ record: { fields }, numbers, below }) => {
  const isIndex = below.length > 0 && below.every((row) => !isBlank(row.fields[0] ?? ''));
  if (!isBlank(fields[0] ?? '') || !isIndex || numbers.length !== fields.length - 1) return undefined;
  return countFromZero(numbers) || (numbers.length > 1 && areInOrder(numbers)) ? 'names' : 'unsure';
};

const textThatRecurs: Rule = ({ texts }) => (texts.some(recurs) ? 'row' : undefined);

/** A line that begins with a common column name, such as `region,1,2`, is probably names. */
const commonName: Rule = (line) => {
  if (!startsWithCommonName(line) || !areDistinct(line.numbers)) return undefined;
  return line.values.length > 1 && line.values.every(({ text }) => isWhole(text)) ? 'names' : 'unsure';
};

/**
 * A series such as 400, 410, 420, 430 is names if the rows below have no such order. A short series could be
 * chance.
 */
const series: Rule = (line) => {
  const { numbers, values, texts } = line;
  if (numbers.length > 2 && standsOut(line, areEvenlySpaced)) {
    const [first = 0] = numbers;
    const countsRows = values[0]?.column.every((cell, index) => numberOf(cell) === first + index + 1);
    const isLong =
      numbers.length > 3 || countFromZero(numbers) || (texts.length > 0 && countFromZero(numbers.map((n) => n - 1)));
    return isLong && !countsRows ? 'names' : 'unsure';
  }
  if (numbers.length > 2 && countFromZero(numbers)) return 'unsure';
  if (numbers.length < 5 || !standsOut(line, areInOrder)) return undefined;
  if (numbers.length > 7) return 'names';
  return stepsOf(numbers).every((step) => step > 0) ? 'unsure' : undefined;
};

/** Ordered whole numbers, such as 10, 25 and 50, are names if their columns hold only fractions. */
const wholeAboveFractions: Rule = ({ numbers, values }) => {
  const differs = ({ text, column }: Cell): boolean => isWhole(text) && column.length > 0 && !column.some(isWhole);
  if (numbers.length < 2 || !areInOrder(numbers) || !values.every(differs)) return undefined;
  return numbers.length > 2 ? 'names' : 'unsure';
};

/** A line is in doubt if only some of its values fit their columns, as with `1984,328` above `Emma,474`. */
const valueAboveText: Rule = ({ values, numbers }) => {
  if (values.every((cell) => cell.column.length === 0 || isLikeColumn(cell))) return undefined;
  return numbers.length > 0 && countFromZero(numbers) ? 'names' : 'unsure';
};

const RULES = [
  textAboveValues,
  textAlone,
  quotedAboveBare,
  valuesOfAnotherKind,
  years,
  unnamedIndex,
  textThatRecurs,
  commonName,
  series,
  wholeAboveFractions,
  valueAboveText,
];

/** Only this many of a line's cells are judged. */
const CELLS_JUDGED = 200;

function lineOf(record: HeadRecord, rows: HeadRecord[]): Line {
  const below = rows.filter(({ text }) => text !== record.text);
  const cells = record.fields
    .slice(0, CELLS_JUDGED)
    .map((text, position) => ({ text: text.trim(), position, column: columnOf(below, position) }));
  const values = cells.filter(({ text }) => isValue(text));
  const numbers = values.map(({ text }) => numberOf(text));
  const texts = cells.filter(({ text }) => isText(text));
  return { record, below, texts, values, numbers: numbers.some(Number.isNaN) ? [] : numbers };
}

export function judgeLine(record: HeadRecord, below: HeadRecord[]): Verdict {
  const line = lineOf(record, below);
  for (const rule of RULES) {
    const verdict = rule(line);
    if (verdict) return verdict;
  }
  return 'row';
}

/**
 * Whether the values below a line prove that it is a header. `judgeLine` also takes it for one when nothing
 * speaks against that.
 */
export function isClearHeader(record: HeadRecord, below: HeadRecord[]): boolean {
  const isAboveValues = (cell: string, position: number): boolean =>
    !isBlank(cell) && isValue(columnOf(below, position)[0] ?? '') && holdsValues(below, position);
  return record.fields.some(isAboveValues) && judgeLine(record, below) === 'names';
}
