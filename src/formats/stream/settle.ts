/** Weighs what a sample's values showed: which fields hold numbers or dates, and how those are spelled. */

import type { Options } from '../../options.js';
import { settleDates } from '../../rows/spelling/dates.js';
import { type Evidence, evidenceOf, together } from '../../rows/spelling/evidence.js';
import { holdsLists, holdsMillions, losesAsNumbers, settleNumbers } from '../../rows/spelling/numbers.js';
import type { Field, Spelling } from '../format.js';

const NUMBERS = ['Integer', 'WideInteger', 'Double', 'Decimal', 'EitherPoint', 'EitherComma', 'BareExponent'];
const MOMENTS = ['Date', 'Timestamp', 'TimestampTz'];
const OTHERS = ['Text', 'Json', 'Bool', 'Time'];

interface Weighed {
  field: Field;
  kinds: Set<string>;
  evidence: Evidence;
}

const hasAny = (kinds: Set<string>, names: string[]): boolean => names.some((name) => kinds.has(name));

/** `20240305` matches the pattern YYYYMMDD, but beside other numbers it is one of them. */
function withoutChanceDates(kinds: Set<string>): Set<string> {
  if (!hasAny(kinds, NUMBERS) || !hasAny(kinds, ['AlsoInteger', 'AlsoDecimal'])) return kinds;
  const others = [...kinds].filter((kind) => !MOMENTS.includes(kind));
  return new Set([...others, kinds.has('AlsoDecimal') ? 'Decimal' : 'Integer']);
}

function isNumbers({ kinds, evidence }: Weighed): boolean {
  return hasAny(kinds, NUMBERS) && !hasAny(kinds, [...MOMENTS, ...OTHERS]) && !losesAsNumbers(evidence);
}

/** The evidence of all of a file's columns of numbers together. Its text columns do not count. */
function evidenceOfFile(columns: Weighed[]): Evidence {
  const sure = columns.filter((column) => isNumbers(column) && column.evidence.has('Sure'));
  const evidence = sure.map((column) => column.evidence);
  const withLists = together(evidence);
  return together(evidence.filter((column) => !holdsLists(column, withLists)));
}

function isText(column: Weighed, file: Evidence): boolean {
  const { kinds, evidence } = column;
  if (!hasAny(kinds, NUMBERS)) return kinds.has('Text') || !evidence.has('Sure');
  if (!isNumbers(column) || evidence.has('QuotedNumber') || holdsLists(evidence, file)) return true;
  return !evidence.has('Sure') && !holdsMillions(evidence, file);
}

/** The kind of the values whose kind depends on their column's spelling. */
function kindsOfDoubtful(evidence: Evidence, decimal: string | undefined): string[] {
  const fraction =
    evidence.has('BareExponent') ||
    (evidence.has('EitherPoint') && decimal !== ',') ||
    (evidence.has('EitherComma') && decimal !== '.');
  return fraction ? ['Decimal'] : evidence.has('EitherPoint', 'EitherComma') ? ['Integer'] : [];
}

function mergeSpellings(...parts: object[]): Spelling | undefined {
  const entries = parts.flatMap((part) => Object.entries(part)).filter(([, value]) => value !== undefined);
  return entries.length === 0 ? undefined : Object.fromEntries(entries);
}

export function settleFields(fields: Field[], options: Options): Field[] {
  const columns = fields.map((field) => ({
    field,
    kinds: withoutChanceDates(new Set(field.kinds)),
    evidence: evidenceOf(field.kinds),
  }));
  const file = evidenceOfFile(columns);
  const listed = options.listed || options.columns !== undefined;
  return columns.map((column) => {
    const { field, kinds, evidence } = column;
    const numbers = settleNumbers(evidence, file);
    const dates = settleDates(evidence);
    const text = isText(column, file);
    const more = text ? ['Text'] : kindsOfDoubtful(evidence, numbers.spelling.decimal_separator);
    const spelling = mergeSpellings(numbers.spelling, dates.spelling);
    // What a column of text seems to prove is not stored, unless the caller may have given it another type.
    const lasting = listed || (!text && options.infer_types);
    return {
      ...field,
      kinds: [...new Set([...kinds, ...more])],
      spelling: lasting ? spelling : undefined,
      doubts: mergeSpellings(numbers.doubts, dates.doubts, (!lasting && spelling) || {}),
    };
  });
}
