/** Describes a column to the conversion in WebAssembly. */
import { ValueType } from '../../rows/abi.js';
import { numericTypmod, takesAnyText } from '../../rows/column.js';
import { TEMPORAL_TYPES } from '../../rows/dates.js';
import { valueTypeNamed } from '../../rows/values.js';
import type { TargetColumn } from '../format.js';
import { ColumnFlag } from './abi.js';
import type { ColumnSettings } from './exports.js';
import { type ConversionRules, flagsFor, readingRulesFor, type ValueRules } from './spelling.js';

/** What PostgreSQL adds to a varchar's length in its typmod. */
const VARCHAR_HEADER = 4;
/** The digits after the point that a timestamp has unless its typmod says otherwise. */
const MICROSECOND_DIGITS = 6;

function typeOf({ type, container, typmod }: TargetColumn): ValueType {
  if (container) return ValueType.Other;
  // A scale outside the digits, as in numeric(2,-3), is PostgreSQL's to round.
  const { precision, scale } = numericTypmod(typmod);
  if (type === 'numeric' && typmod >= 0 && (scale < 0 || scale > precision)) return ValueType.Other;
  return valueTypeNamed(type);
}

function limitsOf({ type, typmod }: TargetColumn): { precision: number; scale: number } {
  if (typmod < 0) return { precision: -1, scale: MICROSECOND_DIGITS };
  if (type === 'numeric') return numericTypmod(typmod);
  return type === 'varchar' ? { precision: typmod - VARCHAR_HEADER, scale: 0 } : { precision: -1, scale: typmod };
}

export function columnSettings(column: TargetColumn, typing: ValueRules, rules: ConversionRules): ColumnSettings {
  const { type, container } = column;
  const flags =
    (column.binary ? ColumnFlag.Binary : 0) |
    (TEMPORAL_TYPES.includes(type) ? ColumnFlag.RefuseAmbiguous : 0) |
    (container === 'array' ? ColumnFlag.Array : 0) |
    (!container && (type === 'json' || type === 'jsonb') ? ColumnFlag.Json : 0) |
    flagsFor(column, typing, rules.options);
  return {
    type: typeOf(column),
    flags,
    allowedKinds: column.inferred && !takesAnyText(column) ? (typing.fits[type] ?? 0) : 0,
    ...limitsOf(column),
    ...readingRulesFor(column, rules),
  };
}
