/**
 * A pushed filter as a remote condition. PostgreSQL tests every row again, so the condition need
 * only be true wherever the filter is, and whatever the server might judge otherwise is left out.
 */

import type { Dialect } from '../../postgres/tokens.js';
import { numericTypmod } from '../../rows/column.js';
import { type Comparison, type Filter, type LikeSegment, parseLike } from '../../rows/filter.js';
import { literal } from './sql.js';
import type { RemoteColumn } from './types.js';

/** A remote column, and how the statement refers to it. */
export interface Operand extends RemoteColumn {
  sql: string;
}

const EPOCH_MS = Date.UTC(2000, 0, 1);
const DAY_MICROSECONDS = 86_400_000_000n;
const DECIMAL_DIGITS = 38;
/** A longer list takes the server more time to plan than it saves. A join sends the range of its keys as well. */
const MOST_VALUES = 10_000;

const isText = ({ type }: Operand): boolean => type === 'text' || type === 'varchar';
const isFloat = ({ type }: Operand): boolean => type === 'float4' || type === 'float8';

/** Only within the years that every server reads alike. */
function momentText(microseconds: bigint): string | undefined {
  const fraction = ((microseconds % 1_000_000n) + 1_000_000n) % 1_000_000n;
  const date = new Date(EPOCH_MS + Number((microseconds - fraction) / 1000n));
  if (!(date.getUTCFullYear() >= 1 && date.getUTCFullYear() <= 9999)) return undefined;
  return `${date.toISOString().slice(0, 19).replace('T', ' ')}.${String(fraction).padStart(6, '0')}`;
}

/** Redshift brings both sides to one scale, and fails if that takes more digits than a decimal has. */
function decimalText(value: string, { type, typmod }: Operand): string | undefined {
  const [, whole, fraction = ''] = /^-?(\d+)(?:\.(\d+))?$/.exec(value) ?? [];
  const { precision, scale } = type === 'numeric' && typmod >= 0 ? numericTypmod(typmod) : { precision: 19, scale: 0 };
  const fits = whole && Math.max(whole.length, precision - scale) + Math.max(fraction.length, scale) <= DECIMAL_DIGITS;
  return fits ? value : undefined;
}

function constant(value: string, column: Operand, dialect: Dialect): string | undefined {
  switch (column.type) {
    case 'bool':
      return value === 't' ? 'TRUE' : 'FALSE';
    case 'int2':
    case 'int4':
    case 'int8':
    case 'numeric':
      return decimalText(value, column);
    case 'float4':
    case 'float8': {
      const number = Number(value);
      const ordinary = Number.isFinite(number) && (number === 0 || Math.abs(number) > 1e-300);
      return ordinary ? `CAST('${number}' AS DOUBLE PRECISION)` : undefined;
    }
    case 'date': {
      const text = momentText(BigInt(value) * DAY_MICROSECONDS);
      return text && `CAST('${text.slice(0, 10)}' AS DATE)`;
    }
    case 'timestamp':
    case 'timestamptz': {
      const text = momentText(BigInt(value));
      return text && `CAST('${text}${column.type === 'timestamptz' ? '+00' : ''}' AS ${column.type.toUpperCase()})`;
    }
  }
  return isText(column) ? literal(value, dialect) : undefined;
}

/** The filter's value is a double, which may lie between two reals. */
const side = ({ type, sql }: Operand): string => (type === 'float4' ? `CAST(${sql} AS DOUBLE PRECISION)` : sql);

function comparison(column: Operand, op: Comparison, value: string | undefined): string | undefined {
  // Redshift ignores trailing blanks, and a collation may ignore case. Either only makes more strings equal.
  if (value === undefined || ((isText(column) || column.type === 'bool') && op !== '=')) return undefined;
  const test = `${side(column)} ${op} ${value}`;
  // To PostgreSQL, NaN is the largest float. This finds it where it is unordered instead.
  return isFloat(column) && op.startsWith('>') ? `(${test} OR ${column.sql} <> ${column.sql})` : test;
}

/**
 * The server's pattern has only plain text and `%`, which it also ends with. So it needs no escapes, and does not
 * depend on what the server takes for one character, or on whether it counts trailing blanks.
 */
function likeTest(column: Operand, segments: LikeSegment[], dialect: Dialect): string | undefined {
  const widened = segments.map((segment) => segment.map((part) => (typeof part === 'string' ? part : '%')).join(''));
  const pattern = `${widened.join('%')}%`.replace(/[\s%_\\]+/g, (run) => (/\S/.test(run) ? '%' : run));
  return isText(column) && pattern !== '%' ? `${column.sql} LIKE ${literal(pattern, dialect)}` : undefined;
}

/** `undefined` is always true. `operands` has a gap for a column that the server must not judge. */
export function conditionOf(filter: Filter, operands: (Operand | undefined)[], dialect: Dialect): string | undefined {
  if ('args' in filter) {
    const parts = filter.args.map((arg) => conditionOf(arg, operands, dialect)).filter((part) => part !== undefined);
    if (filter.op === 'or' && parts.length < filter.args.length) return undefined;
    if (parts.length === 0) return filter.op === 'or' ? 'FALSE' : undefined;
    const distinct = [...new Set(parts)];
    return distinct.length === 1 ? distinct[0] : `(${distinct.join(` ${filter.op.toUpperCase()} `)})`;
  }
  const column = operands[filter.column];
  // A row of NULLs is NULL on the server, and so may be JSON's null in a SUPER; neither is here.
  if (!column || column.type === 'other' || column.type === 'super') return undefined;
  switch (filter.op) {
    case 'null':
    case 'notnull':
      return `${column.sql} IS ${filter.op === 'null' ? '' : 'NOT '}NULL`;
    case 'in': {
      if (filter.values.length > MOST_VALUES) return undefined;
      const values = filter.values.map((value) => constant(value, column, dialect));
      if (values.includes(undefined)) return undefined;
      return values.length === 0 ? 'FALSE' : `${side(column)} IN (${values.join(', ')})`;
    }
    case 'prefix':
      return likeTest(column, [[filter.value], []], dialect);
    case 'like':
      return likeTest(column, parseLike(filter.pattern), dialect);
    case 'notlike':
      // A collation that ignores case would make the server leave out more rows than PostgreSQL does.
      return undefined;
    default:
      return comparison(column, filter.op, constant(filter.value, column, dialect));
  }
}

export function columnsIn(filter: Filter): number[] {
  return 'args' in filter ? filter.args.flatMap(columnsIn) : [filter.column];
}
