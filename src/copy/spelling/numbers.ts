/**
 * Settles whether a column of digits holds numbers, and how they are written.
 * `file` is the evidence of all the columns of numbers together.
 */
import type { Doubted, Evidence, Verdict } from './evidence.js';

const provesPoint = (evidence: Evidence): boolean => evidence.has('DecimalPoint', 'CommaGroups');
const provesComma = (evidence: Evidence): boolean => evidence.has('DecimalComma', 'PointGroups');

const mixesSeparators = (column: Evidence): boolean => provesPoint(column) && provesComma(column);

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

function decimalByColumn(column: Evidence): Doubted['proved_decimal_separator'] {
  if (provesPoint(column)) return provesComma(column) ? 'both' : '.';
  return provesComma(column) ? ',' : undefined;
}

/** Without semicolons, `4,5` in another column may be a list, so it takes `1.249,00` to prove a decimal comma. */
function decimalByFile(column: Evidence, file: Evidence): '.' | ',' | undefined {
  if (provesPoint(file) === provesComma(file)) return undefined;
  if (provesPoint(file)) return '.';
  return file.has('PointGroups') || column.has('Semicolons') ? ',' : undefined;
}

function thousandsFor(decimal: string | undefined, column: Evidence, file: Evidence): '.' | ',' | undefined {
  const proof = decimal === ',' ? 'PointGroups' : 'CommaGroups';
  if (decimal === ',') return column.has(proof) || file.has(proof) ? '.' : undefined;
  const grouped = column.has(proof) || file.has(proof) || !mayHaveDecimalCommas(column, file);
  return decimal === '.' && grouped ? ',' : undefined;
}

function settleSeparators(column: Evidence, others: Evidence): Verdict {
  // Files with different delimiters come from different hands, so only a column's own values count.
  const file = column.has('Semicolons') && column.has('NoSemicolons') ? column : others;
  const own = decimalByColumn(column);
  if (own === 'both') return { spelling: {}, doubts: { proved_decimal_separator: own } };
  const doubtful = mayHaveDecimalCommas(column, file);
  const proved = own ?? decimalByFile(column, file);
  const decimal = proved ?? (doubtful ? undefined : '.');
  const thousands = thousandsFor(decimal, column, file);

  const wouldGroup = column.has(decimal === ',' ? 'EitherPoint' : 'EitherComma');
  const relied = own !== undefined || (column.has('EitherPoint', 'EitherComma') && (thousands || !wouldGroup));
  const groups = wouldGroup || column.has('PointGroups', 'CommaGroups') || decimal === ',';
  return {
    spelling: relied ? { decimal_separator: decimal, thousands_separator: groups ? thousands : undefined } : {},
    doubts: {
      ...(doubtful && { decimal_separator: decimal ?? 'unknown', thousands_separator: thousands ?? 'unknown' }),
      proved_decimal_separator: relied ? proved : undefined,
    },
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
