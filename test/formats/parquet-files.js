// Parquet files for the tests: DuckDB's, and hand-made ones for what no writer will produce on request.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { CONVERTED_TYPES, PHYSICAL_TYPES } from '../../dist/formats/parquet/metadata.js';

const OFFLINE = { threads: '1', autoinstall_known_extensions: 'false' };

/** The file that DuckDB writes for `query`, and the rows of `readBack`, which may select from `file`. */
export async function duckFile(query, { options = '', readBack } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 's3file-parquet-'));
  const path = join(folder, 'file.parquet');
  const instance = await DuckDBInstance.create(':memory:', OFFLINE);
  const duck = await instance.connect();
  try {
    await duck.run(`SET TimeZone = 'UTC'; COPY (${query}) TO '${path}' (FORMAT parquet${options && `, ${options}`})`);
    await duck.run(`CREATE VIEW file AS FROM '${path}'; CREATE VIEW chunks AS FROM parquet_metadata('${path}')`);
    return { bytes: readFileSync(path), rows: readBack && (await duck.runAndReadAll(readBack)).getRowsJS() };
  } finally {
    duck.closeSync();
    instance.closeSync();
    rmSync(folder, { recursive: true });
  }
}

const filled = (size, write) => {
  const bytes = Buffer.alloc(size);
  write(bytes);
  return bytes;
};
export const int32 = (value) => filled(4, (bytes) => bytes.writeInt32LE(value | 0));
export const int64 = (value) => filled(8, (bytes) => bytes.writeBigInt64LE(BigInt.asIntN(64, BigInt(value))));
export const double = (value) => filled(8, (bytes) => bytes.writeDoubleLE(value));
export const hex = (digits) => Buffer.from(digits, 'hex');

export const varint = (value) => {
  const rest = BigInt(value);
  return rest < 128n ? [Number(rest)] : [Number(rest & 127n) | 128, ...varint(rest >> 7n)];
};
const zigzag = (value) => varint((BigInt(value) << 1n) ^ (BigInt(value) >> 63n));

/** A value's type and its bytes in Thrift's compact protocol. A number is an i32, and a bigint an i64. */
function compact(value) {
  if (typeof value === 'boolean') return [value ? 1 : 2, []];
  if (typeof value === 'number' || typeof value === 'bigint') return [typeof value === 'number' ? 5 : 6, zigzag(value)];
  if (typeof value === 'string' || value instanceof Uint8Array)
    return [8, [...varint(Buffer.byteLength(value)), ...Buffer.from(value)]];
  if (Array.isArray(value)) {
    const items = value.map(compact);
    const bytes = items.flatMap(([type, item]) => (type <= 2 ? [type] : item));
    return [9, [0xf0 | (items[0]?.[0] ?? 12), ...varint(items.length), ...bytes]];
  }
  const present = Object.entries(value).filter(([, field]) => field !== undefined);
  const fields = present.flatMap(([id, field]) => {
    const [type, bytes] = compact(field);
    return [type, ...zigzag(id), ...bytes];
  });
  return [12, [...fields, 0]];
}

/** A Thrift struct, from an object whose keys are field numbers. */
const thrift = (struct) => Buffer.from(compact(struct)[1]);

const REPETITIONS = ['required', 'optional', 'repeated'];
const prefixed = (bytes) => Buffer.concat([int32(bytes.length), bytes]);
const levels = (each) => (each ? [prefixed(Buffer.from(each.flatMap((level) => [2, level])))] : []);

export function element({
  name,
  type,
  width,
  repetition = 'optional',
  children,
  converted,
  scale,
  precision,
  logical,
}) {
  return {
    1: type && PHYSICAL_TYPES.indexOf(type),
    2: width,
    3: REPETITIONS.indexOf(repetition),
    4: name,
    5: children,
    6: converted && CONVERTED_TYPES.indexOf(converted),
    7: scale,
    8: precision,
    10: logical,
  };
}

/** Without `definitions`, the column is optional and flat, and null is NULL. */
function plainBody(type, { values, repetitions, definitions = values.map((value) => (value === null ? 0 : 1)) }) {
  const stored = values.filter((value) => value !== null).map((value) => Buffer.from(value));
  const body = Buffer.concat([
    ...levels(repetitions),
    ...levels(definitions),
    ...(type === 'BYTE_ARRAY' ? stored.map(prefixed) : stored),
  ]);
  return { body, entries: definitions.length };
}

/** A plain page of `values`, or one whose `body` is given as it is stored. */
function page(type, given) {
  const { body, entries, size = body.length, encoding = 0 } = given.body ? given : plainBody(type, given);
  const details = { 1: entries, 2: encoding, 3: 3, 4: 3 };
  const bytes = Buffer.concat([thrift({ 1: 0, 2: size, 3: body.length, 5: details, ...given.header }), body]);
  return { bytes, entries };
}

/**
 * A file of one row group. A column is the fields of `element`, with `values` or `pages`, and
 * perhaps `statistics`. `footer`, `chunk` and `header` replace Thrift fields by number.
 */
export function craft(columns, { schema, rows = columns[0].values.length, footer } = {}) {
  const parts = [Buffer.from('PAR1')];
  let offset = 4;
  const chunks = columns.map((column) => {
    const pages = (column.pages ?? [column]).map((each) => page(column.type, each));
    const bytes = Buffer.concat(pages.map((each) => each.bytes));
    const entries = BigInt(pages.reduce((sum, each) => sum + each.entries, 0));
    const [start, size] = [BigInt(offset), BigInt(bytes.length)];
    parts.push(bytes);
    offset += bytes.length;
    const metadata = { 1: PHYSICAL_TYPES.indexOf(column.type), 4: 0, 5: entries, 6: size, 7: size, 9: start };
    return { 2: start, 3: { ...metadata, 12: column.statistics, ...column.chunk } };
  });
  const metadata = thrift({
    1: 1,
    2: [{ 4: 'root', 5: schema ? 1 : columns.length }, ...(schema ?? columns).map(element)],
    3: BigInt(rows),
    4: [{ 1: chunks, 2: BigInt(offset), 3: BigInt(rows) }],
    7: columns.map(() => ({ 1: {} })),
    ...footer,
  });
  return Buffer.concat([...parts, metadata, int32(metadata.length), Buffer.from('PAR1')]);
}
