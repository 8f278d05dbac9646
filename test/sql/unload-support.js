// What the tests of s3file.unload and of `s3file unload` share.
import * as assert from 'uvu/assert';
import { get, keys, s3, until, value } from '../support/index.js';

export const B = 's3://mybucket';

/** A query of about `megabytes` as CSV, which does not compress. */
export const bulk = (megabytes, id = 'i') =>
  `SELECT ${id} AS id, repeat(md5(i::text), 32) AS filler FROM generate_series(1, ${megabytes * 1000}) i`;

/**
 * Gives `expectFailure` a query that divides by zero at its last row, but only once `isReady()`.
 * Until then it waits for a lock that `session` holds.
 */
export async function failLate(session, megabytes, isReady, expectFailure) {
  const last = megabytes * 1000;
  await session.query(`SELECT pg_advisory_lock(${last})`);
  await Promise.all([
    expectFailure(bulk(megabytes, `CASE WHEN i = ${last} THEN 1 / length(pg_advisory_xact_lock(i)::text) END`)),
    until(isReady).finally(() => session.query(`SELECT pg_advisory_unlock(${last})`)),
  ]);
}

export const hasWholeFile = (prefix) => keys(prefix).some((key) => key.endsWith('.csv'));

export const uploadsUnder = (prefix) => [...s3.bucket.uploads.values()].filter(({ key }) => key.startsWith(prefix));

export function assertNothingUnder(prefix) {
  assert.equal([keys(prefix), uploadsUnder(prefix)], [[], []]);
}

export const numbers = (from, to) => `SELECT i % 3 AS k, i FROM generate_series(${from}, ${to}) i`;
export const BY_K = ", partition_by => 'k'";
export const APPEND = ', append => true';
export const PARTITIONS = ', overwrite_partitions => true';
export const isManifestPut = ({ method, key }) => method === 'PUT' && key.endsWith('_manifest.json');

/** For exports to folders under `prefix`, whose rows have an integer `i`. */
export function archiveIn(prefix) {
  const root = `${B}/${prefix}`;
  const keysIn = (folder) => keys(`${prefix}/${folder}/`);
  const read = (path, format = 'csv', more = '') =>
    value(`SELECT string_agg(i::text, ',' ORDER BY i)
           FROM s3file.${format}_load('${root}/${path}', columns => 'i int', allow_empty => true ${more})`);
  return {
    B: root,
    keysIn,
    read,
    call: (query, folder, more = '', format = 'csv') =>
      `SELECT * FROM s3file.unload($q$${query}$q$, '${root}/${folder}/', format => '${format}' ${more})`,
    /** The folder and its manifest give these values of `i`, and the folder has no file that the manifest lacks. */
    async assertHolds(folder, expected, format = 'csv') {
      const byManifest = await read(`${folder}/_manifest.json`, format, ', manifest => true');
      assert.equal([await read(`${folder}/`, format), byManifest], [expected, expected]);
      const { entries } = JSON.parse(await get(`${root}/${folder}/_manifest.json`));
      assert.equal(
        keysIn(folder)
          .map((key) => `${B}/${key}`)
          .sort(),
        [`${root}/${folder}/_manifest.json`, ...entries.map(({ url }) => url)].sort(),
      );
    },
  };
}

export const TYPES_SETUP = `CREATE TYPE mood AS ENUM ('sad', 'so, so'); CREATE TYPE pair AS (n int, s text);
  CREATE DOMAIN price AS numeric(9,2); CREATE DOMAIN tags AS text[]`;

const TEXTS = [
  '',
  ' ',
  'NULL',
  'a,b',
  'a;b|c\td',
  'say "hi"',
  '"',
  'a\nb',
  'a\r\nb\r',
  '\\.',
  '\\N',
  ' x ',
  '\uFEFFé😀',
  '\x01',
];

/** Each type, with its awkward values as PostgreSQL reads them. */
export const VALUES = {
  boolean: ['t', 'f'],
  smallint: ['-32768', '32767', '0'],
  integer: ['-2147483648', '2147483647', '-1'],
  bigint: ['-9223372036854775808', '9223372036854775807', '9007199254740993'],
  real: ['0.1', '3.4028235e38', '1e-45', 'NaN', '-Infinity', '-0'],
  'double precision': ['0.30000000000000004', '1.7976931348623157e308', '5e-324', 'NaN', 'Infinity', '-0'],
  numeric: ['1.500', '-0.000000000000000000000000000000000000000001', `${'9'.repeat(60)}.5`, 'NaN', 'Infinity'],
  'numeric(9,2)': ['-9999999.99', '0.05', '0'],
  'numeric(18,4)': ['-99999999999999.9999', '12345678.0001', '-0.0001'],
  'numeric(38,10)': [`-${'9'.repeat(28)}.${'9'.repeat(10)}`, '0.0000000001', '-1'],
  'numeric(5,0)': ['-12345', '0'],
  'numeric(50,2)': [`${'9'.repeat(48)}.99`],
  'numeric(3,-2)': ['12300'],
  text: TEXTS,
  'varchar(5)': ['', 'ééééé'],
  'char(3)': ['a', ''],
  bytea: ['\\x', '\\x00ff0a2c22'],
  date: ['2024-02-29', '0001-01-01', '0044-03-15 BC', '12345-01-01', 'infinity', '-infinity'],
  time: ['00:00', '23:59:59.999999', '24:00'],
  timetz: ['10:00+05:30'],
  timestamp: [
    '2024-03-04 05:06:07.000008',
    '1969-12-31 23:59:59.999999',
    '0044-03-15 12:00 BC',
    'infinity',
    '-infinity',
  ],
  timestamptz: ['2024-03-31 02:30+02', '1850-01-01 00:00:00.5+00', '0044-03-15 12:00+00 BC', 'infinity', '-infinity'],
  interval: ['1 year 2 mons -3 days +04:05:06.000007', '-1 days -02:00', '0'],
  uuid: ['00112233-4455-6677-8899-aabbccddeeff'],
  jsonb: ['{"a": [1, 2.50, null], "b": "x\\ny"}', '"text"', '12345678901234567890', '[]', '""'],
  json: ['{"b": 1,  "a": 2}', 'true'],
  inet: ['10.0.0.1/8', '::1'],
  mood: ['sad', 'so, so'],
  pair: ['(1,"a b")', '(,)'],
  price: ['19.99'],
  int4range: ['[1,5)', 'empty'],
  'integer[]': ['{}', '{1,NULL,-3}', '{NULL}'],
  'text[]': ['{}', '{"",NULL,"NULL","a,b","q\\"\\\\","{x}",plain}'],
  tags: ['{a,b}'],
  'boolean[]': ['{t,f,NULL}'],
  'double precision[]': ['{0.1,NaN,-Infinity}'],
  'numeric(9,2)[]': ['{1.5,NULL}'],
  'numeric[]': ['{1.50,2}'],
  'timestamptz[]': ['{"2024-01-01 10:00+01",infinity}'],
  'bytea[]': ['{"\\\\x00ff","\\\\x"}'],
  'uuid[]': ['{00112233-4455-6677-8899-aabbccddeeff}'],
  'jsonb[]': ['{"{\\"a\\": 1}","[1]"}'],
  'mood[]': ['{sad,"so, so"}'],
  'pair[]': ['{"(1,x)"}'],
  'box[]': ['{(1,1),(0,0);(2,2),(1,1)}'],
};

export const COLUMNS = ['id integer', ...Object.keys(VALUES).map((type, index) => `c${index} ${type}`)].join(', ');

/** Makes a table of all those values. Each column is NULL past its last. */
export async function createSamples(session, name) {
  await session.query(`CREATE TABLE ${name} (${COLUMNS})`);
  for (let row = 0; row <= TEXTS.length; row++) {
    const values = [row, ...Object.values(VALUES).map((list) => list[row] ?? null)];
    await session.query(`INSERT INTO ${name} VALUES (${values.map((_, index) => `$${index + 1}`)})`, values);
  }
}
