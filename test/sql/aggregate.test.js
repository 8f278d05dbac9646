// Aggregates that the sidecar begins must give PostgreSQL's own values and errors.
import * as assert from 'uvu/assert';
import { test } from '../support/test.js';
import { databaseWith, same } from './aggregate-support.js';

const ROOT = 's3://mybucket/aggregate/';
const COLUMNS = {
  'g int': ['1', '2', '3', ''],
  'i2 int2': ['0', '7', '-3', '32767', ''],
  'i4 int': ['0', '5', '-9', '2147483647', '100', '', ' 7'],
  'i8 bigint': ['9223372036854775807', '9223372036854775806', '-4', ''],
  'f4 float4': ['0.5', '-0', '0', '1.25', ''],
  'f8 float8': ['0.25', '-0', '0', '-3.5', '8', ''],
  'zero float8': ['-0'],
  'huge float8': ['1', '2', '1e200'],
  'odd float8': ['1', 'NaN', 'Infinity', '-Infinity', '2'],
  'num numeric': ['1.0', '1.00', '1', '-2.505', '0.000', '', '123456789012345678901234567890.5'],
  'special numeric': ['1.5', 'NaN', '2', 'Infinity', '3'],
  'price numeric(12,2)': ['19.99', '0.05', '-4', '1000000', ''],
  'flag bool': ['true', 'false', ''],
  'day date': ['2024-02-29', '2023-12-31', '2021-01-03', '1969-07-20', 'infinity', ''],
  'ts timestamp': ['2024-03-10 02:30:00', '2024-11-03 01:30:00.5', '1999-12-31 23:59:59', '1850-01-01 00:00:00', ''],
  'tz timestamptz': [
    ...['2024-03-10T06:59:59Z', '2024-03-10T07:00:00Z', '2024-11-03T05:30:00Z', '2024-11-03T06:30:00Z'],
    ...['2024-01-01T02:00:00Z', '2018-11-04T12:00:00Z', '2200-06-01T00:00:00Z', ''],
  ],
  'word text COLLATE "C"': ['ash', 'Ash', 'elm', 'é', 'a%b', ''],
  'english text COLLATE "en-x-icu"': ['ash', 'Birch', 'elm', ''],
  'caseless text COLLATE caseless': ['ash', 'ASH', 'elm'],
  'short varchar(3)': ['a', 'abc', 'b'],
  'positive positive': ['1', '2'],
  'span interval': ['1 day', '24 hours'],
};
const ROWS = Array.from({ length: 420 }, (_, row) =>
  Object.values(COLUMNS).map((values, column) => values[(row + column * Math.floor(row / 60)) % values.length]),
);

let db;
test.before(async () => {
  db = await databaseWith(ROOT, Object.keys(COLUMNS), ROWS, {
    setup: `CREATE DOMAIN positive AS int CHECK (VALUE > 0);
      CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)`,
  });
});
test.after(() => db.close());

async function all(queries, options) {
  for (const query of queries) await same(db, query, options);
}

test('each aggregate has its own type, scale and NULLs, with groups and without', () =>
  all([
    ...['i2', 'i4', 'i8', 'f4', 'f8', 'num', 'price', 'odd', 'special'].map(
      (x) => `SELECT g, count(${x}), sum(${x}), avg(${x}), min(${x}) = max(${x}), count(*) FROM $t GROUP BY g`,
    ),
    'SELECT min(i8), max(i2), min(price), max(odd), min(day), max(ts), min(tz), min(word), max(word) FROM $t',
    'SELECT g, bool_and(flag), every(i2 > -5), bool_or(flag), bool_or(i2 IS NULL) FROM $t GROUP BY 1',
    ...['i4', 'i8', 'num', 'num * 1e-70', 'price * 1e12', 'special'].map(
      (x) => `SELECT g, sum(${x}) FROM $t GROUP BY g`,
    ),
    'SELECT g, sum(f4), sum(odd), min(price), max(word), max(english) FROM $t GROUP BY g',
    'SELECT flag, short, count(*) FROM $t GROUP BY 1, 2',
    'SELECT sum(zero), avg(zero), min(zero), sum(-zero) FROM $t',
    'SELECT sum(i2), avg(i2), min(i2), count(i2), count(*) FROM $t WHERE i2 IS NULL',
  ]));

test('an empty input gives one row without GROUP BY, and none with it', () =>
  all(
    [
      'SELECT count(*), count(i2), sum(i2), sum(price), avg(i2), avg(f8), min(word), bool_or(flag) FROM $t WHERE g = 9',
      'SELECT count(*) FROM $t WHERE g = 9 GROUP BY g',
      'SELECT count(DISTINCT word), count(*), sum(i2) FROM $t WHERE g = 9',
    ],
    { partial: false },
  ));

test('arithmetic, CASE and conditions are evaluated by the sidecar', async () => {
  for (const [expression, where = 'true'] of [
    ['price * (1 - price) + 0.125 - num'],
    ['-i2 * 2::int8 + i2 / 2 - i2 % 3'],
    ['f8 * 2 - f4 / 4 + i2'],
    ["CASE WHEN flag THEN price WHEN word = 'elm' THEN 1 END"],
    ['CASE g WHEN 1 THEN i2 WHEN 2 THEN 0 ELSE -1 END'],
    ['coalesce(i2, g, 4) + flag::int + 100 / nullif(i2, 0)'],
    ["day - date '2020-01-01'", "day < '2030-01-01'"],
    ['i2', "word LIKE '_s%' OR word NOT LIKE '%\\%%' AND NOT flag"],
    ['i2', "g IN (1, 2, NULL) AND short NOT IN ('a', 'c') AND flag IS NOT FALSE"],
    ['i2', "ts >= date '2000-01-01' AND day <= ts AND tz > ts - interval '0' IS NULL OR word < 'b'"],
    ['i2', 'tz < now() AND ts > current_date - 20000 AND price <> 0.050 AND f4 = 0'],
  ]) {
    const [scan] = await same(db, `SELECT sum(${expression}), count(${expression}) FROM $t WHERE ${where}`);
    if (!where.includes('interval')) assert.is(scan['Pushed Group Key'], undefined, `${expression} ${where}`);
  }
});

test('a numeric is cast to the float8 that PostgreSQL gives', async () => {
  for (const x of [
    'price',
    'num',
    'special',
    'price * 0.0000001 * i2',
    'price * 1e-20',
    'i8 * 1.0',
    'price * 1234567.891',
  ]) {
    const [scan] = await same(db, `SELECT (${x})::float8, count(*) FROM $t GROUP BY 1`, { partial: !x.includes('e-') });
    assert.match(scan['Pushed Group Key'], '::double precision');
  }
  await same(
    db,
    'SELECT g, sum(price::float8), avg(price::float8), sum(price * f8) FROM $t WHERE price IN (-4, 1e6) GROUP BY 1',
  );
});

test('FILTER, DISTINCT and HAVING', () =>
  all([
    'SELECT g, count(*) FILTER (WHERE flag), sum(price) FILTER (WHERE i2 > 0), avg(f8) FILTER (WHERE g = 1) FROM $t GROUP BY 1',
    "SELECT count(*) FILTER (WHERE upper(word) = 'ASH'), max(i2) FILTER (WHERE word ~ 'e') FROM $t",
    'SELECT g, count(DISTINCT word), sum(DISTINCT i2), count(DISTINCT i2) FILTER (WHERE flag), count(*) FROM $t GROUP BY 1',
    "SELECT count(DISTINCT num), count(DISTINCT f8), count(DISTINCT caseless), string_agg(DISTINCT word, '') FROM $t",
    'SELECT i2 / 2, count(DISTINCT g) FROM $t GROUP BY 1 HAVING sum(g) > 5 AND min(g) + i2 / 2 <> 1',
    'SELECT g FROM $t GROUP BY g HAVING 10 / (count(*) - count(*) + g - 1) > 1 AND sum(g) <> count(*)',
    'SELECT g, rank() OVER (ORDER BY sum(price), g) FROM $t GROUP BY g HAVING count(*) > (SELECT 1) ORDER BY 2 LIMIT 2',
    'SELECT DISTINCT g, flag FROM $t',
    'SELECT DISTINCT upper(word), i2 > 0 FROM $t WHERE g = 1 ORDER BY 1',
    'SELECT DISTINCT count(*) FROM $t GROUP BY g',
    'SELECT g, count(DISTINCT word) FROM $t WHERE g = 2 GROUP BY g',
    'SELECT g, count(DISTINCT num) FILTER (WHERE flag), count(*), sum(i4), avg(price), min(word) FROM $t GROUP BY 1',
    'SELECT count(DISTINCT caseless), count(*), sum(i8), max(english) FROM $t',
    'SELECT g, count(DISTINCT g), count(DISTINCT g) + 1 FROM $t GROUP BY 1',
  ]));

test('dates and times are grouped in the time zone of the session', async () => {
  for (const zone of ['UTC', 'America/New_York', 'Asia/Kathmandu', 'America/Sao_Paulo']) {
    await db.query(`SET TimeZone = '${zone}'`);
    for (const keys of [
      "date_trunc('hour', tz), date_trunc('day', tz), date_trunc('QUARTER', tz), tz::date, tz::timestamp",
      "extract(hour FROM tz), date_part('dow', tz), tz AT TIME ZONE 'Europe/Oslo'",
      "date_trunc('week', ts), ts::date, ts::timestamptz, extract(doy FROM ts), ts > timestamptz '2024-03-10 07:10Z'",
      "date_trunc('month', day), extract(week FROM day), extract(isodow FROM day), date_part('year', day)",
    ]) {
      const sql = `SELECT ${keys}, count(*) FROM $t GROUP BY ${keys}`;
      const [scan] = await same(db, sql, { sources: ['from_table'] });
      assert.not.match(scan['Pushed Group Key'], /(^|, )from_table\.\w+(, |$)/, 'the key is not the bare column');
    }
  }
  await db.query('RESET TimeZone');
});

test('an unknown expression is evaluated for each group of the parts that the sidecar knows', async () => {
  const [scan] = await same(db, "SELECT to_char(date_trunc('month', ts), 'YYYY'), sum(abs(i2)) FROM $t GROUP BY 1");
  assert.is(scan['Pushed Group Key'], "t.i2, date_trunc('month'::text, t.ts)");
  await all([
    'SELECT g, sum(round(price)), avg(length(word)), sum(abs(i8)), count(nullif(upper(word), $$ASH$$)) FROM $t GROUP BY 1',
    'SELECT sum(num / 3), max(md5(word)), bool_or(word ~ $$^e$$) FROM $t',
    "SELECT g, sum(i2) FROM $t WHERE lower(word) = 'ash' AND flag GROUP BY 1",
  ]);
});

test('values that are equal but not identical stay apart for a function, and come together in a group', () =>
  all([
    'SELECT num::text, scale(num), count(*) FROM $t GROUP BY 1, 2',
    'SELECT f8::text, f4::text, count(*) FROM $t GROUP BY 1, 2',
    'SELECT count(*) FROM $t GROUP BY num',
    'SELECT count(*) FROM $t GROUP BY f8',
    'SELECT count(*) FROM $t GROUP BY caseless',
  ]));

test('collations decide comparisons, minima and maxima', () =>
  all([
    'SELECT min(english), max(english), min(english COLLATE "C"), max(word COLLATE "en-x-icu") FROM $t',
    "SELECT count(*) FILTER (WHERE english < 'b'), count(*) FILTER (WHERE caseless IN ('Ash', 'x')) FROM $t",
    "SELECT count(*) FROM $t WHERE caseless = 'Ash'",
  ]));

test('errors are raised for the rows that PostgreSQL evaluates', async () => {
  await all(['SELECT sum(i4 + 1) FROM $t', 'SELECT max(i2 * i2) FROM $t', 'SELECT avg(huge) FROM $t'], {
    fails: '22003',
  });
  await all(['SELECT sum(huge * huge) FROM $t', 'SELECT i4::int2 FROM $t GROUP BY 1'], { fails: '22003' });
  await all(['SELECT sum(1 / i2) FROM $t', 'SELECT count(*) FROM $t WHERE 1 / f8 > 0'], { fails: '22012' });
  await same(db, 'SELECT sum(1 / price) + sum(1 / num) FROM $t', { fails: '22012' });
  await same(db, 'SELECT extract(hour FROM day) FROM $t GROUP BY 1', { fails: '0A000' });
});

test('errors are not raised for the rows that conditions exclude', () =>
  all([
    'SELECT sum(100 / i2), sum(1 / num) FROM $t WHERE i2 <> 0 AND num <> 0',
    'SELECT sum(100 / i2), max(100 / i2) FROM $t WHERE abs(i2) > 0',
    'SELECT sum(100 / i2) FILTER (WHERE i2 <> 0), sum(100 / i2) FILTER (WHERE abs(i2) > 0) FROM $t',
    'SELECT sum(1 / num) FILTER (WHERE num <> 0), count(DISTINCT 100 / i2) FILTER (WHERE i2 <> 0) FROM $t',
    'SELECT CASE WHEN abs(i2) > 0 THEN 100 / i2 END, count(*) FROM $t GROUP BY 1',
    'SELECT sum(CASE WHEN g = 9 THEN (SELECT g FROM heap) ELSE 1 END) FROM $t',
    'SELECT count(*) FROM $t WHERE CASE WHEN g = 9 THEN (SELECT g FROM heap) ELSE 1 END = 1',
    "SELECT count(*) FROM $t WHERE coalesce(short, (SELECT short FROM heap)) = 'a'",
  ]).then(() =>
    same(db, "SELECT sum(CASE WHEN g = 9 THEN current_setting('no.such')::int ELSE 1 END) FROM $t", { partial: false }),
  ));

test('nothing is pushed where the answer needs every row, or where every row would come as text', () =>
  all(
    [
      'SELECT count(*) FROM $t WHERE random() < 2',
      'SELECT sum(i2 + (random() * 0)::int) FROM $t',
      'SELECT count(*) FROM $t GROUP BY random() < 2',
      'SELECT count(*) FROM $t WHERE g NOT IN (SELECT g FROM heap WHERE g = 1 AND random() < 2)',
      'SELECT sum(abs(f8)) FROM $t',
      'SELECT stddev(i2), count(*) FROM $t',
      'SELECT array_agg(g ORDER BY g) FROM $t',
      'SELECT g, count(*) FROM $t GROUP BY ROLLUP (g)',
      'SELECT DISTINCT ON (g) g FROM $t',
      'SELECT sum(positive) FROM $t',
      'SELECT count(*) FROM $t GROUP BY span',
      'SELECT count(t) FROM $t t',
    ],
    { pushed: false },
  ));

test.run();
