/** The text that a column's input function gets for a stored value, once that is known to be no guess and no loss. */

import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { type Column, INTEGER_TYPES, NUMBER_TYPES, numericTypmod } from '../../rows/column.js';
import { requireCertain, requireCertainElements, TEMPORAL_TYPES } from '../../rows/dates.js';
import type { Sink, TargetColumn } from '../format.js';
import { MISSED_BY_SAMPLE } from '../match.js';
import type { Scalar } from './scalars.js';
import { floatOf, floatText, hexOf, jsonOf, stringOf, textOf } from './text.js';

/** Throws an S3FileError for a value that makes its row invalid. */
export type Converter = (value: Buffer) => string;
/** Told when a time loses its nanoseconds. */
export type OnNanoseconds = () => void;

/** Gives the notice the first time that it is called. */
export function nanosecondNotice(path: string, { name }: Column, sink: Pick<Sink, 'notice'>): OnNanoseconds {
  let told = false;
  return () => {
    const advice = 'has nanoseconds, which were cut off; list it as text to keep them';
    if (!told) sink.notice(`${path}: column ${quoted(name)} ${advice}`);
    told = true;
  };
}

/** Whether values of this kind are values of the column's type, apart from their range and precision. */
export function isCompatible(scalar: Scalar, { type, container, storedInUtc }: Column): boolean {
  if (container) return false;
  if (type === 'text' || type === 'varchar') return true;
  switch (scalar.kind) {
    case 'integer':
    case 'decimal':
    case 'float':
      return NUMBER_TYPES.includes(type);
    case 'date':
      return type === 'date' || type === 'timestamp';
    case 'time':
      return type === (scalar.zone === 'utc' ? 'timetz' : 'time');
    case 'timestamp':
      if (type === 'timestamptz') return scalar.zone !== 'local' || storedInUtc === true;
      return scalar.zone !== 'utc' && (type === 'timestamp' || type === 'date');
    default:
      return (
        type ===
        { boolean: 'bool', text: 'bytea', bytes: 'bytea', json: 'jsonb', uuid: 'uuid', interval: 'interval', null: '' }[
          scalar.kind
        ]
      );
  }
}

export function misfit(text: string, { type, container, field }: Column & Pick<TargetColumn, 'field'>): S3FileError {
  const name = container ? `${type}[]` : type;
  return new S3FileError(SQLSTATE.invalidText, `${quoted(text)} does not fit the inferred type ${name}`, {
    hint: field
      ? "The table has changed the column's type. Create the view or the foreign table again."
      : MISSED_BY_SAMPLE,
  });
}

/** A number's text as its significant digits and the power of ten of the last. */
export function scientific(text: string): { digits: bigint; exponent: number } | undefined {
  const [, whole, fraction = '', power = 0] = /^(-?\d+)(?:\.(\d+))?(?:e([+-]?\d{1,4}))?$/.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const all = whole + fraction;
  let length = all.length;
  while (all[length - 1] === '0') length--;
  if (!/[1-9]/.test(all)) return { digits: 0n, exponent: 0 };
  return { digits: BigInt(all.slice(0, length)), exponent: Number(power) - fraction.length + all.length - length };
}

function wouldRound(text: string, { type, typmod }: Column): boolean {
  if (type === 'numeric') return typmod >= 0 && -(scientific(text)?.exponent ?? 0) > numericTypmod(typmod).scale;
  if (type !== 'float4' && type !== 'float8') return false;
  const single = type === 'float4';
  const [given, kept] = [text, floatText(single ? Math.fround(Number(text)) : Number(text), single)].map(scientific);
  return given?.digits !== kept?.digits || given?.exponent !== kept?.exponent;
}

function speller(scalar: Scalar, { type, container, storedInUtc }: Column): Converter {
  const { kind } = scalar;
  const stringLike = kind === 'text' || kind === 'json' || kind === 'bytes';
  if (stringLike) return type === 'bytea' && !container ? hexOf : stringOf;
  if (type === 'json' || type === 'jsonb') return (value) => jsonOf(value, scalar);
  if (kind === 'float' && (type === 'float8' || INTEGER_TYPES.includes(type))) {
    // A float's shortest text stands for it only in its own type.
    return (value) => {
      const number = floatOf(value);
      return type !== 'float8' && Number.isInteger(number) ? String(BigInt(number)) : floatText(number, false);
    };
  }
  let meant = scalar;
  if ('zone' in scalar && (scalar.zone === 'unstated' || storedInUtc) && type.endsWith('tz'))
    meant = { ...scalar, zone: 'utc' };
  // Most writers mark every time of day as UTC, whatever it was.
  if (scalar.kind === 'time' && type === 'time') meant = { ...scalar, zone: 'local' };
  return (value) => textOf(value, meant);
}

export function converterFor(scalar: Scalar, column: TargetColumn, onNanoseconds: OnNanoseconds): Converter {
  const { type, container, inferred } = column;
  const spell = speller(scalar, column);
  const compatible = isCompatible(scalar, column);
  const temporal = TEMPORAL_TYPES.includes(type);
  const doubtful = temporal && (!compatible || (type === 'date' && scalar.kind !== 'date'));
  const hasNanoseconds = temporal && type !== 'date' && 'digits' in scalar && scalar.digits === 9;
  const keepsFloat = scalar.kind === 'float' && (type === 'float8' || (type === 'float4' && scalar.width < 8));
  const keepsDecimal =
    scalar.kind === 'decimal' && type === 'numeric' && scalar.scale <= numericTypmod(column.typmod).scale;
  const mayRound = inferred && !keepsFloat && !keepsDecimal;
  return (value) => {
    const text = spell(value);
    if ((inferred && !compatible && scalar.standsFor !== type) || (mayRound && wouldRound(text, column)))
      throw misfit(text, column);
    if (doubtful) (container ? requireCertainElements : requireCertain)(text, type);
    if (!hasNanoseconds) return text;
    const shortened = text.replace(/(\.\d{6})\d+/, '$1');
    if (shortened !== text) onNanoseconds();
    return shortened;
  };
}
