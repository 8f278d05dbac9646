// A pushed filter must keep exactly the rows that PostgreSQL keeps of a local copy.
import fc from 'fast-check';
import * as assert from 'uvu/assert';
import { ownDatabase, scansOf } from '../support/database.js';
import { put } from '../support/index.js';
import { runs } from '../support/mutate.js';
import { test } from '../support/test.js';

const ROOT = 's3://mybucket/exact/';
const TEXTS = [
  '',
  'a',
  'A',
  'ab',
  'a ',
  'a%b',
  'a_b',
  'a\\b',
  'b',
  'B',
  'é',
  'e\u0301',
  'z',
  '\uFFFC',
  '😀',
  '10',
  '9',
];
const FLOATS = ['0', '-0', '0.1', '1.5', '-1.5', '16777217', '1e30', '1e-30', 'NaN', 'Infinity', '-Infinity'];
const NUMERICS = ['0', '-0.0', '1', '1.00', '1.005', '1.01', '-1.005', '0.004', '10000', '9999.999', '1e2', 'NaN'];
const INTEGERS = ['0', '1', '-1', '+7', '007', ' 7', '32767', '-32768'];
const DATES = ['2024-03-10', '2024-03-11', '1999-12-31', '2000-01-01', '0001-01-01', 'infinity', '-infinity'];
const TIMES = [
  ...DATES,
  '2024-03-10 02:30:00',
  '2024-03-10 01:59:59',
  '2024-03-10 03:00:00',
  '2024-11-03T01:30:00',
  '2024-11-03 00:00:00',
  '2024-03-10 00:00:00.5',
  '1999-12-31 23:59:59.9999995',
];
const INSTANTS = [
  ...TIMES,
  ...['2024-03-10T07:15:00Z', '2024-03-10 02:30:00-05', '2024-03-10T05:30:00+05:30', '2024-03-10T04:59:59Z'],
  ...['2024-11-03T04:30:00Z', '2024-11-03T05:45:00Z', '2024-11-03T06:15:00Z'],
];
const FRACTIONS = ['0.5', '-0.5', '1.0', '6.99', '7.01', '9007199254740992', '1e19', 'NaN', 'Infinity'];
const MOMENT_CASTS = ['date', 'timestamp', 'timestamptz', 'date::timestamptz', 'timestamptz::timestamp'];
/** What a column may be cast to before it is compared, and values of that type. */
const CASTS = {
  i2: [
    ['int4', 'int8::numeric', 'numeric', 'float8'],
    [...INTEGERS, ...FRACTIONS],
    ['numeric', 'float8'],
  ],
  i4: [['text', 'int8::text'], [...INTEGERS, '7', 'x', ''], ['text']],
  i8: [
    ['numeric', 'float8', 'numeric::float8'],
    [...FRACTIONS, '9223372036854775807'],
    ['numeric', 'float8'],
  ],
  f4: [['float8'], FLOATS, ['float4', 'float8']],
  day: [MOMENT_CASTS, INSTANTS, ['date', 'timestamp', 'timestamptz']],
  ts: [MOMENT_CASTS, INSTANTS, ['date', 'timestamp', 'timestamptz']],
  tz: [MOMENT_CASTS, INSTANTS, ['date', 'timestamp', 'timestamptz']],
};

/** Each column's type, its values, and the types of what it is compared with. */
const COLUMNS = {
  i2: ['int2', INTEGERS, ['int2', 'int8', 'numeric']],
  i4: ['int4', [...INTEGERS, '2147483647'], ['int4', 'int8', 'float8']],
  i8: ['int8', [...INTEGERS, '9223372036854775807', '-9223372036854775808', '9007199254740993'], ['int8']],
  f4: ['float4', FLOATS, ['float4', 'float8']],
  f8: ['float8', FLOATS, ['float8', 'float4']],
  num: ['numeric', [...NUMERICS, 'Infinity', '-Infinity', '123456789012345678901234567890.1'], ['numeric']],
  cents: ['numeric(9,2)', NUMERICS, ['numeric']],
  hundreds: ['numeric(9,-2)', NUMERICS, ['numeric']],
  flag: ['bool', ['true', 'false', 't', 'F', 'yes', '0'], ['bool']],
  day: ['date', DATES, ['date', 'timestamp', 'timestamptz']],
  ts: ['timestamp', TIMES, ['timestamp', 'timestamptz', 'date']],
  ts0: ['timestamp(0)', TIMES, ['timestamp']],
  tz: ['timestamptz', INSTANTS, ['timestamptz', 'timestamptz', 'timestamp']],
  plain: ['text', TEXTS, ['text', 'varchar', 'name']],
  bytewise: ['text COLLATE "C"', TEXTS, ['text']],
  english: ['text COLLATE "en-x-icu"', TEXTS, ['text']],
  caseless: ['text COLLATE caseless', TEXTS, ['text']],
  short: ['varchar(2) COLLATE "C"', ['a', 'ab', 'ab  ', 'éé', 'b'], ['text', 'varchar', 'bpchar']],
  padded: ['char(3)', ['a', 'a ', 'ab', 'B'], ['bpchar', 'text']],
  positive: ['positive', ['1', '2', '07'], ['int4']],
  span: ['interval', ['1 day', '24 hours', '1 hour'], ['interval']],
};
const NAMES = Object.keys(COLUMNS);
const DEFINITIONS = `id int, ${NAMES.map((name) => `${name} ${COLUMNS[name][0]}`).join(', ')}`;
const ROWS = Array.from({ length: 60 }, (_, id) => [
  String(id),
  ...NAMES.map((name, at) => COLUMNS[name][1][(id + at * Math.floor(id / 20)) % (COLUMNS[name][1].length + 1)] ?? null),
]);
const SOURCES = ['from_csv', 'from_json', 'from_folders', `s3file.csv_load('${ROOT}a.csv'::text) AS t(${DEFINITIONS})`];

const literal = (text) => (text === null ? 'NULL' : `'${text}'`);
const pick = (list) => fc.constantFrom(...list);

/** Tests of one column. Each value is marked «so», to be written as a constant, a parameter or a subquery. */
function testsOf(name, [type, values, others], column = fc.constant(name)) {
  const operator = pick(['=', '=', '<>', '<', '<=', '>', '>=']);
  const text = pick([...values, null]);
  const value = fc.tuple(text, pick(others)).map(([v, as]) => `«${literal(v)}::${as}»`);
  const list = fc
    .tuple(fc.array(text, { maxLength: 3 }), pick(others))
    .map(([all, as]) => `«ARRAY[${all.map(literal)}]::${as}[]»::${as}[]`);
  const words = (...parts) => fc.tuple(...parts).map((all) => all.join(' '));
  const tests = [
    words(column, operator, value),
    words(value, operator, column),
    words(column, operator, pick(['ANY (', 'ALL (']), list, fc.constant(')')),
    words(column, pick(['IS NULL', 'IS NOT NULL'])),
  ];
  if (type === 'bool') tests.push(words(pick(['', 'NOT']), column, pick(['', 'IS TRUE', 'IS FALSE', 'IS NOT TRUE'])));
  if (/^(text|varchar)/.test(type) && name !== 'caseless') {
    const pattern = pick([
      ...['a%', 'a', 'a_', 'a\\%%', 'a\\_b', 'a\\\\%', '%b', '', 'é%', 'e%', 'A%'],
      ...['%', '_', '__', '_%_', '%a%', 'a%b', 'a%a', '%\\%%', '%\\__', '%%_b', '\\a_', '% ', '%😀%'],
    ]);
    tests.push(
      words(
        column,
        pick(['LIKE', 'LIKE', 'NOT LIKE', 'ILIKE', '^@']),
        pattern.map((p) => `«'${p}'::text»`),
      ),
    );
    tests.push(words(column, pick(['COLLATE caseless', 'COLLATE "C"', 'COLLATE "en-x-icu"']), operator, value));
  }
  return fc.oneof(...tests);
}

const single = fc.oneof(
  ...NAMES.map((name) => testsOf(name, COLUMNS[name])),
  ...Object.entries(CASTS).map(([name, [casts, values, others]]) =>
    testsOf(name, ['', values, others], pick(casts.map((cast) => `${name}::${cast}`))),
  ),
);
const joined = (part) => fc.tuple(part, pick(['AND', 'OR', 'OR NOT']), part).map((all) => `(${all.join(' ')})`);
const condition = fc.oneof(single, single, joined(single), joined(fc.oneof(single, joined(single))));

let db;
let statements = 0;

/** The ids that satisfy the condition, with its values given in one of four ways. */
async function ids(from, marked, way) {
  const values = [...marked.matchAll(/«(.*?)»/g)].map(([, value]) => value);
  const select = (write) => {
    let at = 0;
    return `SELECT array_agg(id ORDER BY id) FROM ${from} WHERE ${marked.replace(/«.*?»/g, () => write(at++))}`;
  };
  if (way === 'constant' || values.length === 0) return db.rows(select((at) => values[at]));
  if (way === 'initplan') return db.rows(select((at) => `(SELECT ${values[at]})`));
  if (way === 'parameter') {
    const name = `generic_${statements++}`;
    const types = values.map((value) => value.split('::').at(-1));
    return db.rows(`PREPARE ${name}(${types}) AS ${select((at) => `$${at + 1}`)}; EXECUTE ${name}(${values})`);
  }
  // The first pass is filtered by its own values, and the later ones must not be.
  const nulls = values.map((value) => `NULL::${value.split('::').at(-1)}`);
  const outer = `(VALUES (${values}), (${nulls}), (${values})) o(${values.map((_, at) => `v${at}`)})`;
  return db.rows(`SELECT (${select((at) => `o.v${at}`)}) FROM ${outer}`);
}

test.before(async () => {
  db = await ownDatabase();
  const header = ['id', ...NAMES];
  const csv = (rows) => rows.map((row) => `${row.map((v) => (v === null ? '' : `"${v}"`))}\n`).join('');
  await put('exact/a.csv', csv([header, ...ROWS]));
  const object = (row) => JSON.stringify(Object.fromEntries(row.map((value, at) => [header[at], value])));
  await put('exact/a.jsonl', ROWS.map(object).join('\n'));
  for (const row of ROWS.slice(0, 18)) {
    const folders = NAMES.map(
      (name, at) => `${name}=${encodeURIComponent(row[at + 1] ?? '__HIVE_DEFAULT_PARTITION__')}`,
    );
    await put(`exact/folders/${folders.join('/')}/a.csv`, `id\n${row[0]}\n`);
  }
  const foreign = (name, path) =>
    `CREATE FOREIGN TABLE ${name} (${DEFINITIONS}) SERVER lake OPTIONS (path '${ROOT}${path}');`;
  await db.query(`CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
    CREATE DOMAIN positive AS int CHECK (VALUE > 0); SET plan_cache_mode = force_generic_plan;
    CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}'); CREATE TABLE local (${DEFINITIONS});
    ${foreign('from_csv', 'a.csv')} ${foreign('from_json', 'a.jsonl')} ${foreign('from_folders', 'folders/')}`);
});
test.after(() => db.close());

// Havana changes its clocks at midnight.
for (const [seed, zone] of ['UTC', 'America/New_York', 'America/Havana'].entries()) {
  test(`pushed and unpushed filters agree in ${zone}`, async () => {
    const values = ROWS.map((row) => `(${row.map(literal)})`);
    await db.query(`SET TimeZone = '${zone}'; TRUNCATE local; INSERT INTO local VALUES ${values}`);
    const way = pick(['constant', 'parameter', 'initplan', 'correlated']);
    const agree = fc.asyncProperty(condition, pick(SOURCES), way, async (marked, from, how) => {
      const local = from === 'from_folders' ? '(SELECT * FROM local WHERE id < 18) l' : 'local';
      assert.equal(await ids(from, marked, how), await ids(local, marked, how));
    });
    await fc.assert(agree, { seed, numRuns: runs(80), endOnFailure: true });
  });
}

test('rows really are skipped in the sidecar', async () => {
  await put(
    'exact/plain.csv',
    'i,f,n,b,d,ts,tz,t\n1,0.1,1.5,true,2024-01-01,2024-01-01 01:00:00,2024-01-01T01:00:00Z,ab\n' +
      '2,0.2,2.5,false,2024-01-02,2024-01-02 01:00:00,2024-01-02T01:00:00+01:00,cd\n,,,,,,,A\n',
  );
  await db.query("SET TimeZone = 'UTC'");
  const columns = 'i int, f float4, n numeric(4,1), b bool, d date, ts timestamp, tz timestamptz, t varchar(9)';
  await db.query(`CREATE FOREIGN TABLE plain (${columns}) SERVER lake OPTIONS (path '${ROOT}plain.csv')`);
  for (const from of ['plain', `s3file.csv_load('${ROOT}plain.csv'::text) AS t(${columns})`]) {
    for (const where of [
      ...['i = 1', 'i <> 1', '2::int8 <= i', 'i IN (1, 5, NULL)', 'i NOT IN (1, 5)', 'i IS NULL', 'i = (SELECT 1)'],
      ...['f < 0.15', 'n BETWEEN 2 AND 3', 'b', 'NOT b', 'b IS FALSE', "d > '2024-01-01'", "ts < '2024-01-02'"],
      ...["tz = '2024-01-02 00:00Z'", "t = 'ab'", "t LIKE 'c%'", `t > 'b' COLLATE "C"`, "t IN ('ab', 'x')", 'i = $1'],
      ...['i > 1.5', 'i::float8 < 2', "i::text = '2'", 'i::int8 IN (2, 7)', 'i IN (1.0, 1.5)', 'i::numeric <> 1'],
      ...["ts >= date '2024-01-02'", "ts::date = '2024-01-01'", "d < timestamp '2024-01-01 00:00:01'"],
      ...["ts > timestamptz '2024-01-01 12:00Z'", "tz::date <= '2023-12-31' OR i = 2", 'ts < current_date AND b'],
      "(i = 1 AND t = 'ab') OR (i = 2 AND t = 'x')",
    ]) {
      await db.query(`DEALLOCATE ALL; PREPARE one(int) AS SELECT * FROM ${from} WHERE ${where}`);
      const [scan] = await scansOf(db, 'EXECUTE one(1)', 'ANALYZE');
      assert.equal([scan['Actual Rows'], scan['Rows Removed by Filter']], [1, 0], where);
    }
  }
});

test('a filter whose answer depends on a collation, or that may have an error to raise, is not pushed', async () => {
  for (const where of [
    "english < 'b'",
    "caseless = 'a'",
    "plain ILIKE 'a%'",
    "i4::text < '5'",
    'i8::int = 1',
    "padded = 'a'",
    'f8 < random()',
  ]) {
    const [scan] = await scansOf(db, `SELECT id FROM from_csv WHERE ${where}`);
    assert.is(scan['Pushed Filter'], undefined, where);
  }
});

test.run();
