/** Connects the rules of src/rows/spelling/ with the WebAssembly readers. */

import type { Options } from '../../options.js';
import { NUMBER_TYPES } from '../../rows/column.js';
import { TEMPORAL_TYPES } from '../../rows/dates.js';
import { isEpoch } from '../../rows/epoch.js';
import { Clue, Doubt, Reading } from '../../rows/spelling/clues.js';
import { currencyKind } from '../../rows/spelling/evidence.js';
import { dateRules, numberRules, type Refusal, refuseDate, refuseNumber } from '../../rows/spelling/rules.js';
import type { Target, TargetColumn } from '../format.js';
import { ColumnFlag, Kind } from './abi.js';
import type { ColumnSettings } from './exports.js';
import type { Typing } from './types.js';
import type { Wasm } from './wasm.js';

/** What a format says about its values. */
export type ValueRules = Pick<Typing, 'fits' | 'values'>;
/** What a read says about them. */
export type ConversionRules = Pick<Target, 'options' | 'utc' | 'settled'>;

const MOMENT_TYPES = ['date', 'timestamp', 'timestamptz'];
/** No value of these is spelled `NA`. */
const NEVER_NA = [...NUMBER_TYPES, ...TEMPORAL_TYPES, 'bool', 'money', 'interval', 'uuid', 'inet', 'cidr'];
const TEXT_TYPES = ['text', 'varchar', 'bpchar', 'name', 'bytea', 'other'];

const isNumbers = ({ type, container }: TargetColumn): boolean => !container && NUMBER_TYPES.includes(type);
const isMoments = ({ type, container }: TargetColumn): boolean => !container && MOMENT_TYPES.includes(type);

export function bindConventions(wasm: Wasm, { values }: ValueRules, { options, utc }: ConversionRules): void {
  const { given, null_string, date_format, timestamp_format } = options;
  // The readers take every kind of space for an ordinary one.
  const separator = (name: 'decimal_separator' | 'thousands_separator'): number =>
    given.includes(name) ? (options[name].replace(/[\u00a0\u2009\u202f]/, ' ').codePointAt(0) ?? 0) : -1;
  wasm.call(wasm.exports.setConventions, {
    utc,
    kindsFromText: values !== 'json',
    decimalSeparator: separator('decimal_separator'),
    thousandsSeparator: separator('thousands_separator'),
    nullString: null_string,
    hasDateFormat: Boolean(date_format),
    hasTimestampFormat: Boolean(timestamp_format) && !isEpoch(timestamp_format),
  });
}

/** The flags that say how a column's values may be spelled. */
export function flagsFor(column: TargetColumn, { values }: ValueRules, options: Options): number {
  // Lines of text and the names of folders are spelled only as the caller says.
  if (!values) {
    const hasSeparators = options.given.some((name) => name.endsWith('_separator'));
    return hasSeparators && isNumbers(column) ? ColumnFlag.Numbers : 0;
  }
  const { type, container, spelling } = column;
  const isText = !container && TEXT_TYPES.includes(type);
  const takesNullString = values === 'xml' || (!isText && !(values === 'json' && type.startsWith('json')));
  const guarded = spelling?.date_order !== undefined || spelling?.decimal_separator === ',';
  return (
    (isNumbers(column) ? ColumnFlag.Numbers : 0) |
    (isMoments(column) ? ColumnFlag.Moments : 0) |
    (guarded && (isNumbers(column) || isMoments(column)) ? ColumnFlag.Guarded : 0) |
    (!container && NEVER_NA.includes(type) ? ColumnFlag.MissingWords : 0) |
    (options.null_string !== undefined && takesNullString ? ColumnFlag.NullString : 0) |
    ((values === 'json' ? isMoments(column) : !isText) ? ColumnFlag.EmptyIsNull : 0)
  );
}

/** The readers hold a currency sign's bytes in one number. */
function packed(sign = ''): number {
  const bytes = Buffer.alloc(4);
  bytes.write(sign);
  return bytes.readInt32LE();
}

function unpacked(sign: number): string {
  return Buffer.from(Int32Array.of(sign).buffer).toString().replaceAll('\0', '');
}

type ReadingSettings = Pick<ColumnSettings, 'accepted' | 'assumed' | 'signs' | 'currency'>;

const NO_READING_RULES: ReadingSettings = {
  accepted: Reading.None,
  assumed: Reading.None,
  signs: 0,
  currency: 0,
};

export function readingRulesFor(column: TargetColumn, { options, settled }: ConversionRules): ReadingSettings {
  if (!isNumbers(column) && !isMoments(column)) return NO_READING_RULES;
  const rules = isNumbers(column) ? numberRules(column, options, settled) : dateRules(column, settled);
  return { ...rules, currency: packed(rules.currency) };
}

/** What to do with a value that its column's rules do not cover. `undefined` lets it be read. */
export function refusalOf(
  doubt: Doubt,
  column: TargetColumn,
  value: () => string,
  options: Options,
  settled: boolean,
): Refusal | 'unsettled' | undefined {
  // Nobody sees the values of a column that is only checked, so either reading will do.
  if (!column.used && doubt === Doubt.Ambiguous) return undefined;
  if (!settled) return 'unsettled';
  const refusal = isNumbers(column)
    ? refuseNumber(doubt, value(), column, options)
    : refuseDate(doubt, value(), column);
  return refusal.stops && !column.used ? undefined : refusal;
}

type Flags = [name: string, bit: number][];

const flagsOf = (bits: Record<string, string | number>): Flags =>
  Object.entries(bits).filter((entry): entry is [string, number] => typeof entry[1] === 'number');
const KINDS = flagsOf(Kind);
const CLUES = flagsOf(Clue);
const namesIn = (flags: Flags, mask: number): string[] => flags.filter(([, bit]) => mask & bit).map(([name]) => name);

/** The masks of Kind and Clue that a sampled column has gathered, and its currency sign, as a field's `kinds`. */
export const namesOfSeen = (kinds: number, clues: number, currency: number): string[] => [
  ...namesIn(KINDS, kinds & ~Kind.Present),
  ...namesIn(CLUES, clues),
  ...(currency === 0 ? [] : [currencyKind(unpacked(currency))]),
];

export const seenIn = ({ exports }: Wasm, index: number): string[] =>
  namesOfSeen(exports.seenKinds(index), exports.seenClues(index), exports.seenCurrency(index));
