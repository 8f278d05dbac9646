/** The server's types, by the numbers that it describes a query with. */
import type { FieldDef } from 'pg';
import { type Column, INTEGER_TYPES, numericTypmod } from '../../rows/column.js';

export interface RemoteColumn {
  name: string;
  /** The server's name for the type; 'other' for one that is not known here. */
  type: string;
  array: boolean;
  typmod: number;
}

/** Each type's number, and that of its array. */
const NUMBERS: Record<string, number[]> = {
  bool: [16, 1000],
  bytea: [17, 1001],
  int8: [20, 1016],
  int2: [21, 1005],
  int4: [23, 1007],
  text: [25, 1009],
  json: [114, 199],
  xml: [142, 143],
  cidr: [650, 651],
  float4: [700, 1021],
  float8: [701, 1022],
  macaddr: [829, 1040],
  inet: [869, 1041],
  bpchar: [1042, 1014],
  varchar: [1043, 1015],
  date: [1082, 1182],
  time: [1083, 1183],
  timestamp: [1114, 1115],
  timestamptz: [1184, 1185],
  interval: [1186, 1187],
  timetz: [1266, 1270],
  numeric: [1700, 1231],
  uuid: [2950, 2951],
  jsonb: [3802, 3807],
  int4range: [3904, 3905],
  numrange: [3906, 3907],
  tsrange: [3908, 3909],
  tstzrange: [3910, 3911],
  daterange: [3912, 3913],
  int8range: [3926, 3927],
  // Redshift's own.
  intervaly2m: [1188],
  intervald2s: [1190],
  geometry: [3000],
  geography: [3001],
  geometryhex: [3999],
  super: [4000],
  varbyte: [6551],
};

/** What stands in PostgreSQL for a type that it lacks. */
const SUBSTITUTES: Record<string, string> = {
  intervaly2m: 'interval',
  intervald2s: 'interval',
  geometry: 'text',
  geography: 'text',
  geometryhex: 'text',
  super: 'jsonb',
  varbyte: 'bytea',
  other: 'text',
};

const STRINGS = ['text', 'varchar'];
const MOMENTS = ['timestamp', 'timestamptz'];
const IN_PARQUET = [
  ...INTEGER_TYPES,
  ...STRINGS,
  ...MOMENTS,
  ...'bool float4 float8 numeric bpchar date super'.split(' '),
];

export function remoteColumn({ name, dataTypeID, dataTypeModifier }: FieldDef): RemoteColumn {
  const [type, numbers] = Object.entries(NUMBERS).find(([, each]) => each.includes(dataTypeID)) ?? ['other', []];
  return { name, type, array: numbers[1] === dataTypeID, typmod: type in SUBSTITUTES ? -1 : dataTypeModifier };
}

function modifiers({ type, typmod }: RemoteColumn): string {
  if (typmod < 0) return '';
  if (type === 'varchar' || type === 'bpchar') return typmod > 4 ? `(${typmod - 4})` : '';
  if (type !== 'numeric') return type.startsWith('time') ? `(${typmod})` : '';
  const { precision, scale } = numericTypmod(typmod);
  return precision > 0 ? `(${precision},${scale})` : '';
}

/** The column's type for PostgreSQL, qualified so that no search_path can redefine it. */
export function localType(column: RemoteColumn): string {
  return `pg_catalog.${SUBSTITUTES[column.type] ?? column.type}${modifiers(column)}${column.array ? '[]' : ''}`;
}

export const canUnload = ({ type, array }: RemoteColumn): boolean => !array && IN_PARQUET.includes(type);

/**
 * Whether the local column holds each remote value unchanged. Only then do both sides agree on a
 * condition, and only then does a value from Parquet become what its text would.
 */
export function keepsValues(remote: RemoteColumn, { type, typmod, container }: Column): boolean {
  if (container || remote.array) return false;
  if (INTEGER_TYPES.includes(remote.type) && (INTEGER_TYPES.includes(type) || (type === 'numeric' && typmod < 0)))
    return true;
  if (STRINGS.includes(remote.type) && STRINGS.includes(type))
    return typmod < 0 || (remote.typmod >= 0 && typmod >= remote.typmod);
  if (type !== (SUBSTITUTES[remote.type] ?? remote.type)) return false;
  return typmod === remote.typmod || (typmod < 0 && type !== 'bpchar') || (typmod === 6 && MOMENTS.includes(type));
}
