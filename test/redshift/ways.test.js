// The choice between UNLOAD and a plain read, and what EXPLAIN says of it.

import * as assert from 'uvu/assert';
import { outlineOf } from '../../dist/sources/redshift/outline.js';
import { fails, keys, rows, sharedSession, until, value } from '../support/index.js';
import { test } from '../support/test.js';
import { admin, assertNothingLeft, createServer, explained, LOCATION, load, ran, redshift } from './support.js';
import { parseUnload } from './unload-command.js';

const sorted = async (result) => (await result).sort();

const PLAIN = [
  ['SELECT id, at FROM rs.sales', 'column "at" is of type time, which UNLOAD cannot write as Parquet'],
  [
    `SELECT * FROM ${load("SELECT id, 'ff'::varbyte AS b FROM sales")}`,
    'type varbyte',
    "SELECT id, '\\xff'::bytea FROM sales",
  ],
  [`SELECT * FROM ${load('SELECT id FROM sales LIMIT 3;')}`, 'ends in LIMIT', 'SELECT id FROM sales LIMIT 3'],
  ['SELECT id FROM rs.sales LIMIT 3 OFFSET 1', 'ends in LIMIT'],
  ["SELECT id FROM rs.sales WHERE city = 'city 1' LIMIT 3", 'ends in LIMIT'],
  ['SELECT id FROM rs.sales WHERE price > 1249.25', 'a filter is on the decimal column "price"'],
  [
    `SELECT id FROM ${load('SELECT * FROM sales')} WHERE price IN (1, 2)`,
    'decimal',
    'SELECT id FROM sales WHERE price IN (1, 2)',
  ],
  [`SELECT * FROM ${load("SELECT 1 AS a, 'x' AS b FROM sales")}`, 'only constants', "SELECT 1, 'x' FROM sales"],
  ['SELECT count(*) FROM rs.sales', 'reads no column'],
  ['SELECT 7 FROM rs.sales LIMIT 2', 'reads no column'],
  [`SELECT * FROM ${load('SELECT * FROM sales', 'leader')}`, 'no unload_location is set', 'SELECT * FROM sales'],
  [
    `SELECT * FROM s3file.redshift_load('SELECT id FROM sales', 'warehouse', '{"unload": false}')`,
    'unload is false',
    'SELECT id FROM sales',
  ],
  [
    `SELECT * FROM s3file.redshift_load('SELECT day FROM sales'::text, 'warehouse') AS t(day text)`,
    'another type',
    'SELECT day FROM sales',
  ],
];

for (const [sql, reason, same = sql.replace('rs.', '')] of PLAIN) {
  test(`read plainly: ${sql}`, async () => {
    const plan = await explained(sql);
    assert.is(plan.Method, 'plain');
    assert.match(plan.Reason, reason);
    assert.equal(await sorted(rows(sql)), await sorted(admin.rows(same)));
    assert.equal(ran(), [plan['Remote SQL']]);
    assert.equal((await sharedSession()).notices, []);
  });
}

test('EXPLAIN shows the way and the remote SELECT', async () => {
  assert.equal((await rows("EXPLAIN (COSTS OFF) SELECT id FROM rs.sales WHERE day >= '2024-02-01'")).flat(), [
    'Foreign Scan on sales',
    "  Filter: (day >= '2024-02-01'::date)",
    '  Method: UNLOAD',
    '  Reason: unload_location is set',
    `  Remote SQL: SELECT t."id" AS c1, t."day" AS c2 FROM "public"."sales" AS t WHERE t."day" >= CAST('2024-02-01' AS DATE)`,
    '  Columns: id, day',
    "  Pushed Filter: (day >= '2024-02-01'::date)",
  ]);
  await rows(
    'SET plan_cache_mode = force_generic_plan; PREPARE dear(numeric) AS SELECT id FROM rs.sales WHERE price > $1',
  );
  for (const sql of ['EXECUTE dear(5)', 'SELECT id FROM rs.sales WHERE price > extract(year FROM now())'])
    assert.is((await explained(sql)).Method, 'plain', sql);
  for (const sql of [
    'SELECT id FROM rs.sales ORDER BY id LIMIT 3',
    `SELECT * FROM ${load('SELECT * FROM (SELECT id FROM sales LIMIT 3) AS s')}`,
  ])
    assert.is((await explained(sql)).Method, 'UNLOAD', sql);
});

test('inference, EXPLAIN, a view and the empty probe run nothing remotely', async () => {
  const call = load('SELECT id, 1 / (id - id) AS boom FROM sales');
  await rows(`EXPLAIN SELECT * FROM ${call}; CREATE TEMP VIEW lazy AS SELECT * FROM ${call}`);
  assert.equal(await rows(`SELECT * FROM (SELECT * FROM ${call}) AS probe WHERE false LIMIT 0`), []);
  assert.equal(await rows('SELECT * FROM rs.sales LIMIT 0'), []);
  assert.equal(
    await rows(
      "SELECT name, type, source_name FROM s3file.redshift_describe('SELECT price AS \"P\", city FROM sales', 'warehouse')",
    ),
    [
      ['p', 'numeric(9,2)', 'P'],
      ['city', 'character varying(20)', 'city'],
    ],
  );
  assert.equal(ran(), []);
});

test('an outer ORDER BY keeps its order, over many files and plainly', async () => {
  const query = 'SELECT id, city FROM sales ORDER BY city DESC, id';
  const expected = await admin.rows(query);
  assert.equal(await rows(`SELECT * FROM ${load(query)}`), expected);
  assert.equal(
    await rows(`SELECT id FROM ${load(`(${query})`)} WHERE id < 99`),
    expected.map(([id]) => [id]).filter((id) => id < 99),
  );
  assert.equal(
    redshift.unloads.map(({ query: sent, parallel }) => [sent, parallel]),
    [
      [query, 'OFF'],
      [`(${query})`, 'OFF'],
    ],
  );

  redshift.reset();
  assert.equal(await rows(`SELECT * FROM ${load(query, 'leader')}`), expected);
  assert.equal(
    await rows(`SELECT city, id FROM ${load(query)} LIMIT 5`),
    expected.slice(0, 5).map((row) => row.toReversed()),
  );
  // Unnested, its names cannot be replaced.
  const odd = query.replace('id,', 'id AS "a""b",');
  assert.equal(await rows(`SELECT * FROM ${load(odd)}`), expected);
  assert.equal(ran(), [query, query, odd]);
});

test('a recursive query is not nested', async () => {
  const query = 'WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 4) SELECT n FROM r';
  assert.equal(await rows(`SELECT sum(n) FROM ${load(query)}`), [['10']]);
  assert.equal(await rows(`SELECT count(*) FROM ${load(query)}`), [['4']]);
  assert.equal(
    redshift.unloads.map((unload) => unload.query),
    [query],
  );
});

test("a query's outline is not misled by strings, comments or subqueries", () => {
  const CASES = {
    'select top 5 a from t': 'limited',
    'select a from t order /* limit 1 /* nested */ */ by a': 'ordered',
    '(select a from t order by a) fetch first 2 rows only': 'limited',
    '((select a from t order by a limit 2))': 'limited ordered',
    'select \'order by\', "limit" 1, $x$ limit 1 $x$ from t -- limit 1': '',
    'select rank() over (order by a), (select 1 limit 1) from t limit all': '',
    "select -1.5e3 n, cast(null as numeric(9,2)) as \"b\", date '2024-01-01', 'a'::varchar(3) from t": 'onlyConstants',
    'select 1, a from t': '',
    'select 2 * a from t': '',
    'select 1, * from t': '',
    'select count(1) from t': '',
    'select 1 union select a from t': '',
  };
  for (const [query, expected] of Object.entries(CASES)) {
    const traits = Object.entries(outlineOf(query, 'redshift')).filter(([, is]) => is === true);
    assert.is(traits.map(([name]) => name).join(' '), expected, query);
  }
  assert.ok(outlineOf("select a, 'x\\' from t limit 1 --'", 'postgresql').limited);
  assert.not.ok(outlineOf("select a, 'x\\' from t limit 1 --'", 'redshift').limited);
});

test("the server's options reach UNLOAD", async () => {
  const role = 'arn:aws:iam::123456789012:role/unload';
  const options = { iam_role: role, max_file_size: '1GB', region: 'eu-west-1', unload_location: `${LOCATION}c1=it's` };
  await rows(createServer('tuned', options));
  assert.is(await value(`SELECT sum(id) FROM ${load('SELECT id FROM sales', 'tuned')}`), '12502500');
  const [{ role: sent, size, region, target }] = redshift.unloads;
  assert.equal([sent, size, region], [role, '1024 MB', 'eu-west-1']);
  assert.ok(target.startsWith(`${LOCATION}c1=it's/s3file-`));
  assert.equal([(await sharedSession()).notices, keys(LOCATION)], [[], []]);
});

test('a plain read fetches only as far as it is asked, and fewer rows when they are wide', async () => {
  await rows(
    `BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT * FROM ${load("SELECT generate_series(1, 1e9::int), repeat('x', 500)", 'leader')}`,
  );
  assert.is((await rows('FETCH 10 FROM c')).length, 10);
  await until(() => redshift.fetches.includes(1000));
  let seen;
  let still = 0;
  await until(() => {
    still = seen === redshift.fetches.length ? still + 1 : 0;
    seen = redshift.fetches.length;
    return still > 15;
  });
  assert.ok(seen < 40 && Math.max(...redshift.fetches) === 1000, `${redshift.fetches}`);
  await rows('COMMIT');
  await assertNothingLeft();
  assert.is(redshift.cancels, 0);

  redshift.reset();
  assert.is(
    await value(
      `SELECT sum(length(v)) FROM ${load("SELECT repeat('x', 1000000) AS v FROM sales WHERE id <= 30", 'leader')}`,
    ),
    '30000000',
  );
  assert.is(Math.max(...redshift.fetches), 4);
});

test('only one SELECT is taken', async () => {
  for (const query of ['DELETE FROM sales RETURNING id', 'SELECT 1; DELETE FROM sales', '', '-- nothing'])
    await fails(`SELECT * FROM ${load(query)}`, '22023', 'one SELECT');
  await fails(`SELECT * FROM ${load('SELECT * INTO copied FROM sales')}`, '42703', 'returns no columns');
  await fails(
    `SELECT * FROM ${load('SELECT nope FROM sales')}`,
    '42703',
    'server "warehouse": column "nope" does not exist',
  );
  await fails(`SELECT * FROM ${load("SELECT 'unclosed")}`, '42601', 'unterminated');
  await fails(
    `SELECT * FROM s3file.redshift_load('SELECT 1', 'warehouse', '{"unlod": false}')`,
    '22023',
    '"unlod" is not an option',
  );
  await fails(`SELECT * FROM s3file.redshift_load('SELECT 1', 'warehouse', '{"unload": 7}')`, '22023', 'true or false');
  await fails("SELECT * FROM s3file.redshift_load('SELECT 1', NULL)", '22004', 'server');
  await fails(`SELECT * FROM ${load('SELECT 1', 'nowhere')}`, '42704', 'nowhere');
  assert.is(await admin.value('SELECT count(*) FROM sales'), '5000');
});

test("the stand-in's own UNLOAD parser refuses bare quotes, an outer LIMIT and bad options", () => {
  const unload = (query, rest) => () =>
    parseUnload(
      `UNLOAD ('${query}') TO 's3://mybucket/none/' IAM_ROLE default FORMAT PARQUET MANIFEST VERBOSE ${rest}`,
    );
  assert.is(unload("SELECT ''a\\\\''", 'MAXFILESIZE 5 MB')().query, "SELECT 'a\\'");
  assert.throws(unload("SELECT 'a'", ''), /syntax/);
  assert.throws(unload('SELECT a FROM t LIMIT 1', ''), /Limit/);
  assert.throws(unload('SELECT 1', 'MAXFILESIZE 4 MB'), /MAXFILESIZE/);
  assert.throws(unload('SELECT 1', 'GZIP'), /syntax/);
});

test.run();
