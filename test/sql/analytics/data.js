// One set of rows, in a heap table and in every kind of input, and two small tables to join them with.
import { duckFile } from '../../formats/parquet-files.js';
import { put } from '../../support/index.js';
import { literal } from '../../support/load.js';

const ROOT = 's3://mybucket/analytics/';
/** The smallest that DuckDB writes. */
const GROUP_ROWS = 2048;
const INVALID_EVERY = 1000;
export const ROW_COUNT = 2 * GROUP_ROWS + 600;

const series = (count, make) => Array.from({ length: count }, (_, at) => String(make(at)));
const hoursFrom = (start, count, step) =>
  series(count, (at) => new Date(Date.parse(start) + at * step * 3_600_000).toISOString().slice(0, 19));

/** Both changes of the clocks in New York and Havana, and the turn of a year. */
const MOMENTS = [
  ...hoursFrom('2024-03-09T22:00Z', 24, 0.5),
  ...hoursFrom('2024-11-02T22:00Z', 24, 0.5),
  ...hoursFrom('2023-12-20T00:00Z', 24, 31.3),
];
const ODD_DATES = ['infinity', '-infinity', '0001-01-01', '9999-12-31', '1999-12-31', '1969-12-31', '12000-06-01'];
const ODD_MOMENTS = [...ODD_DATES, '1999-12-31 23:59:59.999999', '2021-01-03 12:00:00.5', '1883-11-18 12:01:00'];
const WORDS = ['a', 'b', 'ab', 'abc', 'B', 'ba', 'c d', 'z', '10', '9'];
const ODD_WORDS = ['', 'A', 'a ', 'a%b', 'a_b', 'a\\b', 'é', 'e\u0301', '\uFFFC', '😀', 'a"b,\n', 'a'.repeat(70)];
/** Their sums and products are exact, so no order of adding them changes the answer. */
const QUARTERS = series(33, (at) => (at - 8) / 4);

/**
 * Each column's `type`, its `usual` values, the `odd` ones that a few rows have, and its type in Parquet, unless that is
 * text. Values that are equal can be told apart in a `loose` column, as 1.0 can from 1.00.
 */
export const COLUMNS = {
  id: { type: 'int4', kind: 'integer', usual: ['0', '100', '2047', '2048', '4500'], parquet: 'INT' },
  part: { type: 'int4', kind: 'integer', usual: series(4, (at) => at), parquet: 'INT' },
  qty: { type: 'int4', kind: 'integer', usual: series(12, (at) => at + 1), parquet: 'INT' },
  key: { type: 'int8', kind: 'integer', usual: series(300, (at) => at * 3), parquet: 'BIGINT' },
  price: {
    type: 'numeric(9,2)',
    kind: 'numeric',
    usual: series(211, (at) => (at * 1.37 - 20).toFixed(2)),
    parquet: 'DECIMAL(9,2)',
  },
  status: { type: 'text COLLATE "C"', kind: 'text', usual: ['new', 'paid', 'packed', 'returned'] },
  gift: { type: 'bool', kind: 'boolean', usual: ['true', 'false', 'false'], parquet: 'BOOL' },
  shipped: { type: 'date', kind: 'date', usual: MOMENTS.map((moment) => moment.slice(0, 10)), parquet: 'DATE' },
  sold: { type: 'timestamp', kind: 'timestamp', usual: MOMENTS, parquet: 'TIMESTAMP' },

  i2: {
    type: 'int2',
    kind: 'integer',
    usual: series(9, (at) => at - 3),
    odd: ['32767', '-32768', '+7', ' 7', '007'],
    parquet: 'SMALLINT',
  },
  i4: {
    type: 'int4',
    kind: 'integer',
    usual: series(40, (at) => at * 7 - 70),
    odd: ['2147483647', '-2147483648'],
    parquet: 'INT',
  },
  i8: {
    ...{ type: 'int8', kind: 'integer', usual: series(20, (at) => at * 1e9 - 3e9), parquet: 'BIGINT' },
    odd: ['9223372036854775807', '-9223372036854775808', '9007199254740993', '4611686018427387904'],
  },
  f4: { type: 'float4', kind: 'float', usual: QUARTERS, odd: ['-0', '0'], parquet: 'FLOAT', loose: true },
  f8: {
    type: 'float8',
    kind: 'float',
    usual: QUARTERS,
    odd: ['-0', 'NaN', 'Infinity', '-Infinity'],
    parquet: 'DOUBLE',
    loose: true,
  },
  num: {
    ...{
      type: 'numeric',
      kind: 'numeric',
      usual: ['0', '1', '1.0', '1.00', '-2.5', '0.004', '12.125', '7'],
      loose: true,
    },
    odd: ['NaN', 'Infinity', '-Infinity', '1e2', '-0.0', '123456789012345678901234567890.1', `0.${'0'.repeat(40)}1`],
  },
  rounded: {
    type: 'numeric(6,1)',
    kind: 'numeric',
    usual: ['1', '1.25', '-1.25', '0.04', '99.95'],
    odd: ['99999.9', '-0.04'],
    parquet: 'DECIMAL(12,3)',
  },
  wide: {
    ...{
      type: 'numeric(38,6)',
      kind: 'numeric',
      usual: ['1.5', '-3', '9000000000000.000001', '4000000000000'],
      parquet: 'DECIMAL(38,6)',
    },
    odd: ['9223372036854.775807', '9223372036854.775808', '9'.repeat(32), `-${'9'.repeat(32)}`],
  },
  flag: {
    type: 'bool',
    kind: 'boolean',
    usual: ['true', 'false', 'true'],
    odd: ['t', 'yes', '0', 'F'],
    parquet: 'BOOL',
  },
  day: {
    type: 'date',
    kind: 'date',
    usual: MOMENTS.map((moment) => moment.slice(0, 10)),
    odd: ODD_DATES,
    parquet: 'DATE',
  },
  ts: { type: 'timestamp', kind: 'timestamp', usual: MOMENTS, odd: ODD_MOMENTS, parquet: 'TIMESTAMP' },
  tz: {
    ...{
      type: 'timestamptz',
      kind: 'timestamptz',
      usual: MOMENTS.map((moment) => `${moment}Z`),
      parquet: 'TIMESTAMPTZ',
    },
    odd: [
      ...ODD_DATES.slice(0, 2),
      ...ODD_MOMENTS.slice(-3).map((moment) => `${moment}+05:30`),
      '0001-01-01 00:00:00Z',
    ],
  },
  word: { type: 'text', kind: 'text', usual: WORDS, odd: ODD_WORDS },
  bytewise: { type: 'varchar(80) COLLATE "C"', kind: 'text', usual: WORDS, odd: ODD_WORDS },
  english: { type: 'text COLLATE "en-x-icu"', kind: 'text', usual: WORDS, odd: ODD_WORDS },
  caseless: {
    type: 'text COLLATE caseless',
    kind: 'other',
    usual: ['a', 'A', 'b', 'B', 'z'],
    odd: ['É', 'é'],
    loose: true,
  },
  huge: { type: 'float8', kind: 'other', usual: ['1', '2'], odd: ['1e308'], parquet: 'DOUBLE' },
  span: { type: 'interval', kind: 'other', usual: ['1 day', '2 hours', '3 mons'], odd: ['-1 day'] },
  nothing: { type: 'int4', kind: 'integer', usual: [null], odd: [], parquet: 'INT' },
};
const NAMES = Object.keys(COLUMNS);
const DEFINITIONS = NAMES.map((name) => `${name} ${COLUMNS[name].type}`).join(', ');

/** The same on every run. */
function scatter(row, column) {
  const mixed = Math.imul(row + 1, 0x9e3779b1) ^ Math.imul(column + 1, 0x85ebca6b);
  return Math.imul(mixed ^ (mixed >>> 15), 0x2c1b3c6d) >>> 8;
}

/** The first row group has no NULLs and no odd values, so that its statistics can stand for it. */
function cellOf(id, name, column) {
  const { usual, odd } = COLUMNS[name];
  if (name === 'id' || name === 'part') return String(name === 'id' ? id : Math.floor((4 * id) / ROW_COUNT));
  const draw = odd && id >= GROUP_ROWS ? scatter(id, column + NAMES.length) % 100 : Number.POSITIVE_INFINITY;
  if (draw < 10) return null;
  const pool = draw < 13 && odd.length > 0 ? odd : usual;
  return pool[scatter(id, column) % pool.length];
}
const ROWS = Array.from({ length: ROW_COUNT }, (_, id) => NAMES.map((name, column) => cellOf(id, name, column)));

const csvCell = (cell) => (cell === null ? '' : /^[\w.:-]+$/.test(cell) ? cell : `"${cell.replaceAll('"', '""')}"`);
const csvOf = (rows) => [NAMES, ...rows].map((row) => `${row.map(csvCell)}\n`).join('');

function jsonOf(rows) {
  const isBare = (cell, name) => COLUMNS[name].kind !== 'text' && /^(-?(0|[1-9]\d*)(\.\d+)?|true|false)$/.test(cell);
  const field = (cell, name) => `"${name}":${isBare(cell, name) ? cell : JSON.stringify(cell)}`;
  return rows.map((row) => `{${row.map((cell, at) => field(cell, NAMES[at]))}}\n`).join('');
}

async function parquetOf(rows) {
  const cells = NAMES.map((name, at) => `(row[${at + 1}] ->> '$')::${COLUMNS[name].parquet ?? 'VARCHAR'} AS ${name}`);
  const query = `SELECT ${cells} FROM (SELECT unnest(${literal(JSON.stringify(rows))}::JSON[][]) AS row)`;
  return (await duckFile(query, { options: `row_group_size ${GROUP_ROWS}` })).bytes;
}

const typedCall = (format, path) => `s3file.${format}_load('${ROOT}${path}'::text) AS s(${DEFINITIONS})`;
const inPart = (part) => ROWS.filter((row) => row[1] === String(part));

/** What a query may read in place of `heap s`. */
export const WHOLE_SOURCES = {
  'csv table': 'csv_table s',
  'csv function': typedCall('csv', 'all.csv'),
  'json table': 'json_table s',
  'json view': 'json_view s',
  'parquet table': 'parquet_table s',
  'parquet function': typedCall('parquet', 'all.parquet'),
  'parquet view': 'parquet_view s',
  folders: 'folders s',
  partitions: 'partitions s',
};

const withNothing = (value) => NAMES.map((name) => (name === 'nothing' ? `${value} AS nothing` : name));

/** Each is `[FROM item, the heap rows that it equals]`. */
export const SOURCES = {
  ...Object.fromEntries(Object.entries(WHOLE_SOURCES).map(([name, from]) => [name, [from, 'heap s']])),
  'empty csv': ['empty_csv s', 'empty_heap s'],
  'security barrier': ['barrier s', '(SELECT * FROM heap WHERE qty <> 3) s'],
  'invalid rows': ['with_invalid s', 'heap_with_nulls s'],
  missing_value: [
    'with_missing s',
    `(SELECT ${withNothing('CASE WHEN part = 0 THEN 7 END')} FROM heap WHERE part IN (0, 2)) s`,
  ],
};

/** `picks` has statistics, and `raw_picks` has the same rows and none. Their keys are of other types than the files' are. */
const PICKS = `
  CREATE TABLE picks AS
  SELECT (id % 3)::text AS label, id % 5 AS weight, id::int8, part::int2, qty::int8, key::int4, price::numeric AS price, status::varchar, gift,
    shipped::timestamp, sold::date, i2::int4, i4::numeric, i8, f4::float8, f8::float4, num, wide, day, ts, tz, word, bytewise::text, english, caseless
  FROM heap WHERE id IN (5, 6, 4100) OR (id BETWEEN 2048 AND 2700 AND (id % 200 = 0 OR (id % 7 = 0 AND (f8 = 'NaN' OR num = 'NaN' OR word > 'z'))));
  INSERT INTO picks (label, weight) VALUES ('none', 1);
  INSERT INTO picks SELECT * FROM picks WHERE id = 5;
  INSERT INTO picks (label, weight, f4, f8, i8, num, day, ts, tz, word) VALUES
    ('odd', 2, '-0', 'NaN', 9223372036854775807, 'NaN', 'infinity', '-infinity', 'infinity', 'é');
  CREATE TABLE raw_picks WITH (autovacuum_enabled = false) AS TABLE picks;
  ANALYZE picks`;

export async function createSources(db) {
  const foreign = (name, path) =>
    `CREATE FOREIGN TABLE ${name} (${DEFINITIONS}) SERVER lake OPTIONS (path '${ROOT}${path}');`;
  const partition = (part, path) =>
    `CREATE FOREIGN TABLE part_${part} PARTITION OF partitions FOR VALUES IN (${part}) SERVER lake OPTIONS (path '${ROOT}${path}');`;
  const files = {
    'all.csv': csvOf(ROWS),
    'all.jsonl': jsonOf(ROWS),
    'all.parquet': await parquetOf(ROWS),
    'empty.csv': csvOf([]),
    'invalid.csv': csvOf(ROWS.flatMap((row, id) => (id % INVALID_EVERY === 0 ? [row.with(2, 'many'), row] : [row]))),
    'missing/0.csv': csvOf(inPart(0)).replace(',nothing', ',unread'),
    'missing/2.csv': csvOf(inPart(2)),
    '0.csv': csvOf(inPart(0)),
    '1.jsonl': jsonOf(inPart(1)),
    '2.parquet': await parquetOf(inPart(2)),
  };
  for (const part of COLUMNS.part.usual)
    files[`folders/part=${part}/a.csv`] = csvOf(inPart(part)).replace(',part,', ',unread,');
  for (const [key, content] of Object.entries(files)) await put(`analytics/${key}`, content);

  await db.query(`CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
    CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}');
    CREATE TABLE heap (${DEFINITIONS}); CREATE TABLE empty_heap (${DEFINITIONS});
    INSERT INTO heap VALUES ${ROWS.map((row) => `(${row.map((cell) => (cell === null ? 'NULL' : literal(cell)))})`)};
    ANALYZE heap; ${PICKS};
    ${foreign('csv_table', 'all.csv')} ${foreign('json_table', 'all.jsonl')} ${foreign('parquet_table', 'all.parquet')}
    ${foreign('folders', 'folders/')} ${foreign('empty_csv', 'empty.csv')}
    CREATE VIEW json_view AS SELECT * FROM ${typedCall('json', 'all.jsonl')};
    CREATE VIEW parquet_view AS SELECT * FROM ${typedCall('parquet', 'all.parquet')};
    CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM parquet_table WHERE qty <> 3;
    CREATE FOREIGN TABLE with_invalid (${DEFINITIONS}, bad text) SERVER lake OPTIONS (path '${ROOT}invalid.csv', invalid_row_column 'bad');
    CREATE TABLE heap_with_nulls AS TABLE heap;
    INSERT INTO heap_with_nulls (id) SELECT NULL FROM heap WHERE id % ${INVALID_EVERY} = 0;
    ${foreign('with_missing', 'missing/')} ALTER FOREIGN TABLE with_missing ALTER nothing OPTIONS (missing_value '7');
    CREATE TABLE partitions (${DEFINITIONS}) PARTITION BY LIST (part);
    ${partition(0, '0.csv')} ${partition(1, '1.jsonl')} ${partition(2, '2.parquet')}
    CREATE TABLE part_3 PARTITION OF partitions DEFAULT;
    INSERT INTO part_3 SELECT * FROM heap WHERE part = 3; ANALYZE part_3`);
}
