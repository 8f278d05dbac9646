/** The SQL type of a Parquet column, and of one whose type differs from file to file. */
import type { Scalar } from './scalars.js';
import type { Node } from './schema.js';

/** A kind that is no SQL type: `timestamp` on its own, and `timestamptz` in that company. */
const UNSTATED = 'timestamp, zone unstated';
const LARGEST_PRECISION = 1000;
const INTEGER_DIGITS: Record<string, number> = { smallint: 5, integer: 10, bigint: 19 };

const numeric = (precision: number, scale: number): string =>
  precision >= Math.max(scale, 1) && precision <= LARGEST_PRECISION ? `numeric(${precision},${scale})` : 'numeric';

export function scalarKind(scalar: Scalar): string {
  switch (scalar.kind) {
    case 'integer': {
      const bits = scalar.bits + (scalar.signed ? 0 : 1);
      return bits <= 16 ? 'smallint' : bits <= 32 ? 'integer' : bits <= 64 ? 'bigint' : numeric(20, 0);
    }
    case 'decimal':
      return numeric(scalar.precision, scalar.scale);
    case 'float':
      return scalar.width === 8 ? 'double precision' : 'real';
    case 'time':
      return scalar.zone === 'utc' ? 'timetz' : 'time';
    case 'timestamp':
      return { utc: 'timestamptz', local: 'timestamp', unstated: UNSTATED }[scalar.zone];
    case 'json':
      return 'jsonb';
    case 'bytes':
      return 'bytea';
    default:
      return scalar.standsFor ?? scalar.kind;
  }
}

export function kindOf(node: Node): string {
  if (node.shape === 'scalar') return scalarKind(node.leaf.scalar);
  const item = node.shape === 'list' ? node.item[0] : undefined;
  return item?.shape === 'scalar' ? `${kindOf(item)}[]` : 'jsonb';
}

function widestNumber(kinds: string[], among: (...allowed: string[]) => boolean): string | undefined {
  if (among('smallint', 'integer')) return 'integer';
  if (among('smallint', 'integer', 'bigint')) return 'bigint';
  if (among('smallint', 'integer', 'real', 'double precision')) return 'double precision';
  let whole = 0;
  let scale = 0;
  for (const kind of kinds) {
    const [, precision = INTEGER_DIGITS[kind], places = 0] = /^numeric\((\d+),(\d+)\)$/.exec(kind) ?? [];
    if (precision === undefined && !['numeric', 'real', 'double precision'].includes(kind)) return undefined;
    whole = Math.max(whole, Number(precision ?? Number.POSITIVE_INFINITY) - Number(places));
    scale = Math.max(scale, Number(places));
  }
  return numeric(whole + scale, scale);
}

/** The narrowest type that holds every value of these kinds. */
export function typeOf(all: Set<string>): string {
  const kinds = [...all].filter((kind) => kind !== 'null');
  const among = (...allowed: string[]): boolean => kinds.every((kind) => allowed.includes(kind));
  const [first] = kinds;
  if (first === undefined) return 'text';
  if (kinds.every((kind) => kind.endsWith('[]'))) return `${typeOf(new Set(kinds.map((kind) => kind.slice(0, -2))))}[]`;
  if (kinds.length === 1 && first !== UNSTATED) return first;
  if (kinds.every((kind) => kind === 'jsonb' || kind.endsWith('[]'))) return 'jsonb';
  if (among('date', 'timestamp', UNSTATED)) return 'timestamp';
  if (among('timestamptz', UNSTATED)) return 'timestamptz';
  if (among('bytea', 'text')) return 'bytea';
  return widestNumber(kinds, among) ?? 'text';
}
