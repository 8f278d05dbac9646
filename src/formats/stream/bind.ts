/** Hands a target's columns and filter to the WebAssembly readers. */
import { numericTypmod, takesAnyText } from '../../rows/column.js';
import { TEMPORAL_TYPES } from '../../rows/dates.js';
import { affordable, type Filter } from '../../rows/filter.js';
import type { TargetColumn } from '../format.js';
import { ColumnFlag, Op, Type } from './abi.js';
import type { ReadingSettings } from './spelling.js';
import type { Wasm } from './wasm.js';

const TYPES: Record<string, Type> = {
  text: Type.Text,
  varchar: Type.Text,
  bool: Type.Bool,
  int2: Type.Int2,
  int4: Type.Int4,
  int8: Type.Int8,
  float4: Type.Float4,
  float8: Type.Float8,
  numeric: Type.Numeric,
  date: Type.Date,
  timestamp: Type.Timestamp,
  timestamptz: Type.TimestampTz,
  time: Type.Time,
  json: Type.Json,
  jsonb: Type.Json,
};

const OPS = {
  and: Op.And,
  or: Op.Or,
  '=': Op.Equal,
  '<>': Op.NotEqual,
  '<': Op.Less,
  '<=': Op.LessOrEqual,
  '>': Op.Greater,
  '>=': Op.GreaterOrEqual,
  prefix: Op.Prefix,
  null: Op.IsNull,
  notnull: Op.NotNull,
};

export interface ColumnRules {
  needed: boolean;
  allowedKinds: number;
  rewriteFirst: boolean;
  /** More of ColumnFlag. */
  flags: number;
  position: number;
  reading: ReadingSettings;
}

function typeOf({ type, container, typmod }: TargetColumn): Type {
  if (container) return Type.Other;
  // A scale outside the digits, as in numeric(2,-3), is PostgreSQL's to round.
  const { precision, scale } = numericTypmod(typmod);
  if (type === 'numeric' && typmod >= 0 && (scale < 0 || scale > precision)) return Type.Other;
  return TYPES[type] ?? Type.Other;
}

function limitsOf({ type, typmod }: TargetColumn): { precision: number; scale: number } {
  if (typmod < 0) return { precision: -1, scale: 6 };
  if (type === 'numeric') return numericTypmod(typmod);
  return type === 'varchar' ? { precision: typmod - 4, scale: 0 } : { precision: -1, scale: typmod };
}

export function bindColumn(wasm: Wasm, column: TargetColumn, rules: ColumnRules): void {
  const type = typeOf(column);
  const flags =
    (column.send ? ColumnFlag.Send : 0) |
    (rules.needed ? ColumnFlag.Check : 0) |
    (column.binary ? ColumnFlag.Binary : 0) |
    (rules.rewriteFirst ? ColumnFlag.RewriteFirst : 0) |
    (TEMPORAL_TYPES.includes(column.type) ? ColumnFlag.RefuseAmbiguous : 0) |
    rules.flags |
    (column.container === 'array' ? ColumnFlag.Array : 0);
  wasm.call(wasm.exports.addColumn, {
    type,
    flags,
    allowedKinds: takesAnyText(column) ? 0 : rules.allowedKinds,
    position: rules.position,
    ...limitsOf(column),
    ...rules.reading,
  });
}

function bitsOf(value: string, type: Type): bigint | undefined {
  if (type === Type.Text) return 0n;
  if (type === Type.Numeric) return /^-?\d{1,90}(\.\d{1,90})?$/.test(value) ? 0n : undefined;
  if (type === Type.Bool) return value === 't' ? 1n : 0n;
  if (type === Type.Float4 || type === Type.Float8) return new BigInt64Array(Float64Array.of(Number(value)).buffer)[0];
  return /^-?\d+$/.test(value) ? BigInt(value) : undefined;
}

function bindCondition(wasm: Wasm, filter: Filter, columns: TargetColumn[], parent: number): void {
  const { addCondition } = wasm.exports;
  const group = (op: Op, args: Filter[]): void => {
    const address = addCondition(parent, op, 0, 0n, 0, 0);
    for (const arg of args) bindCondition(wasm, arg, columns, address);
  };

  if ('args' in filter && filter.args.length === 1 && filter.args[0])
    bindCondition(wasm, filter.args[0], columns, parent);
  else if ('args' in filter) group(OPS[filter.op], filter.args);
  else if (filter.op === 'in') {
    group(
      Op.Or,
      filter.values.map((value) => ({ op: '=', column: filter.column, value })),
    );
  } else if ('value' in filter) {
    const column = columns[filter.column];
    const bits = column && bitsOf(filter.value, typeOf(column));
    if (bits === undefined) group(Op.And, []);
    else addCondition(parent, OPS[filter.op], filter.column, bits, ...wasm.put(filter.value));
  } else if ('pattern' in filter) group(Op.And, []);
  else addCondition(parent, OPS[filter.op], filter.column, 0n, 0, 0);
}

/** What takes more than `mostTests` for a row is left to PostgreSQL, which hashes long lists. */
export function bindFilter(wasm: Wasm, whole: Filter, columns: TargetColumn[], mostTests: number): void {
  const filter = affordable(whole, mostTests);
  if (filter) bindCondition(wasm, filter, columns, 0);
}
