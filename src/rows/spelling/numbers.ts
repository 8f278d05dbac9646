/**
 * Settles whether a column of digits holds numbers, and how they are written.
 * `file` is the evidence of all the columns of numbers together.
 */
import type { Doubted, Evidence, Verdict } from './evidence.js';

const provesPoint = (evidence: Evidence): boolean => evidence.has('DecimalPoint', 'CommaGroups');
const provesComma = (evidence: Evidence): boolean => evidence.has('DecimalComma', 'PointGroups');

function decimalByColumn(column: Evidence): Doubted['proved_decimal_separator'] {
  if (provesPoint(column) || column.has('FinalPoint')) return provesComma(column) ? 'both' : '.';
  return provesComma(column) ? ',' : undefined;
}

const mixesSeparators = (column: Evidence): boolean => decimalByColumn(column) === 'both';

const mixesCurrencies = (column: Evidence): boolean => column.has('MixedCurrencies') || column.currencies.length > 1;

/** `+4930123` is a number only beside `-5` or `+1.5`. */
const hasPhoneNumbers = (column: Evidence): boolean => column.has('PlusDigits') && !column.has('Minus', 'PlusAmount');

/** Parentheses are not for negatives where minus signs are, nor if they only ever hold one digit. */
function hasNotes(column: Evidence): boolean {
  if (column.has('Minus')) return column.has('Parentheses', 'Footnote');
  return column.has('Footnote') && !column.has('Parentheses') && column.currencies.length === 0;
}

/** `1E5` is a number only beside a fraction. */
const hasCodes = (column: Evidence): boolean =>
  column.has('BareExponent') && !column.has('DecimalPoint', 'DecimalComma', 'EitherPoint');

/** Whether reading the column as numbers would lose something, by its own values. */
export function losesAsNumbers(column: Evidence): boolean {
  return [mixesSeparators, mixesCurrencies, hasPhoneNumbers, hasNotes, hasCodes].some((rule) => rule(column));
}

/** `1,2` is a list of choices in a file that has decimal points and no semicolons. */
export function holdsLists(column: Evidence, file: Evidence): boolean {
  const onlyPairs = column.has('DecimalComma') && !column.has('CommaAmount');
  return onlyPairs && provesPoint(file) && !column.has('Semicolons');
}

/** `1.234.567` with nothing else in its column is a version, unless the file groups thousands with points. */
export function holdsMillions(column: Evidence, file: Evidence): boolean {
  return column.has('ThreeParts') && file.has('PointGroups');
}

/** Where this is false, a point is a decimal point and a comma groups thousands. */
const mayHaveDecimalCommas = (column: Evidence, file: Evidence): boolean =>
  column.has('Semicolons') || provesComma(file) || provesComma(column);

/** Without semicolons, `4,5` in another column may be a list, so it takes `1.249,00` to prove a decimal comma. */
function decimalByFile(column: Evidence, file: Evidence): '.' | ',' | undefined {
  if (provesPoint(file) === provesComma(file)) return undefined;
  if (provesPoint(file)) return '.';
  return file.has('PointGroups') || column.has('Semicolons') ? ',' : undefined;
}

/** The separator that groups thousands beside this decimal separator, if that is proved or beyond doubt. */
function thousandsFor(decimal: string | undefined, column: Evidence, file: Evidence): '.' | ',' | undefined {
  if (decimal === ',') return column.has('PointGroups') || file.has('PointGroups') ? '.' : undefined;
  const grouped = column.has('CommaGroups') || file.has('CommaGroups') || !mayHaveDecimalCommas(column, file);
  return decimal === '.' && grouped ? ',' : undefined;
}

function settleSeparators(column: Evidence, others: Evidence): Verdict {
  // Files with different delimiters were written by different programs, so only a column's own values count.
  const file = column.has('Semicolons') && column.has('NoSemicolons') ? column : others;
  const own = decimalByColumn(column);
  if (own === 'both') return { spelling: {}, doubts: { proved_decimal_separator: own } };
  const doubtful = mayHaveDecimalCommas(column, file);
  const proved = own ?? decimalByFile(column, file);
  const decimal = proved ?? (doubtful ? undefined : '.');
  const thousands = thousandsFor(decimal, column, file);
  const doubts: Doubted = doubtful
    ? { decimal_separator: decimal ?? 'unknown', thousands_separator: thousands ?? 'unknown' }
    : {};

  // Separators are stored only for a column whose values were read by them.
  const needsGroups = column.has(decimal === ',' ? 'EitherPoint' : 'EitherComma');
  const isDecided = column.has('EitherPoint', 'EitherComma') && (thousands !== undefined || !needsGroups);
  if (own === undefined && !isDecided) return { spelling: {}, doubts };
  const showsGroups = needsGroups || decimal === ',' || column.has('CommaGroups');
  return {
    spelling: { decimal_separator: decimal, thousands_separator: showsGroups ? thousands : undefined },
    doubts: { ...doubts, proved_decimal_separator: proved },
  };
}

export function settleNumbers(column: Evidence, file: Evidence): Verdict {
  const { spelling, doubts } = settleSeparators(column, file);
  if (mixesCurrencies(column)) doubts.currency = 'mixed';
  else spelling.currency = column.currencies[0];
  if (hasNotes(column)) doubts.parentheses = 'notes';
  else if (column.has('Parentheses', 'Footnote')) spelling.parentheses = 'negative';
  if (column.has('PlusDigits', 'PlusAmount') && !hasPhoneNumbers(column)) spelling.plus = 'sign';
  return { spelling, doubts };
}
