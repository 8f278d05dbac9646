// Both ways give the rows and types that the server itself does.
import fc from 'fast-check';
import * as assert from 'uvu/assert';
import { connect, createDatabase, fails, keys, rows, sharedSession, table } from '../support/index.js';
import { test } from '../support/test.js';
import { admin, createServer, explained, LOCATION, load, quote, ran, redshift } from './support.js';

const ODD_TEXTS = [
  "it's",
  'a\\b',
  "\\'",
  "''",
  '\\\\',
  'ends\\',
  "'); DROP TABLE sales; --",
  '%_',
  'line\nbreak',
  '"',
  'Zürich 🌍',
  'pad ',
  '',
];

await admin.query(`CREATE TABLE kinds (id int, flag bool, small smallint, big bigint, exact numeric(38,10), single real,
    dbl float8, fixed char(5), name varchar(40), day date, stamp timestamp, instant timestamptz);
  INSERT INTO kinds VALUES
    (1, true, -32768, 9223372036854775807, 1234567890123456789012345678.0123456789, 0.1, 0.30000000000000004, 'ab', 'x',
      '2024-03-04', '2024-03-04 05:06:07.123456', '2024-03-04 05:06:07.000001+02'),
    (2, false, 7, -9007199254740993, -0.0000000001, 'NaN', 'NaN', '', '', '0001-01-01', '1969-12-31 23:59:59.999999', '1900-01-01 00:00+00'),
    (3, true, 0, 0, 0, 10.0000105, '-Infinity', 'abcde', 'x ', '9999-12-31', '9999-12-31 23:59:59', '2038-01-19 03:14:08+00'),
    (4, false, 1, 1, 1, 'Infinity', '-0', 'a', 'X', '2000-01-01', '2000-01-01', '2000-01-01 00:00+00');
  INSERT INTO kinds (id) VALUES (5);
  CREATE TABLE "it's ""odd"" \\" (id int, "a'b\\c""d" text)`);
for (const [id, text] of ODD_TEXTS.entries())
  await admin.query(`INSERT INTO "it's ""odd"" \\" VALUES ($1, $2)`, [id, text]);

test('UNLOAD reads several files, with ordinary columns, and leaves none', async () => {
  const sql = 'SELECT id, city, price, day FROM';
  assert.equal(
    await table(`${sql} ${load('SELECT * FROM sales')} ORDER BY id`),
    await admin.table(`${sql} sales ORDER BY id`),
  );
  const [{ target }] = redshift.unloads;
  assert.match(target, /^s3:\/\/mybucket\/redshift\/tmp\/s3file-[\da-f-]{36}\/$/);
  assert.equal(ran(), [
    "UNLOAD ('SELECT t.c1 AS c1, t.c2 AS c2, t.c3 AS c3, t.c4 AS c4 FROM (SELECT * FROM sales) AS t (c1, c2, c3, c4, c5)')" +
      ` TO '${target}' IAM_ROLE default FORMAT PARQUET MANIFEST VERBOSE MAXFILESIZE 64 MB`,
    'SELECT pg_last_unload_count()',
  ]);
  assert.equal(keys(LOCATION), []);
  assert.is((await explained('SELECT id FROM rs.sales', 'ANALYZE')).Files, 4);
  assert.is.not(redshift.unloads[1].target, target);
});

test('every type is the same by UNLOAD, plainly and from PostgreSQL, whatever the time zone', async () => {
  await admin.query("SET timezone = 'America/St_Johns'");
  const expected = await admin
    .table('SELECT * FROM kinds ORDER BY id')
    .finally(() => admin.query('SET timezone = UTC'));
  await rows("SET timezone = 'America/St_Johns'");
  for (const server of ['warehouse', 'leader', 'ordinary'])
    assert.equal(await table(`SELECT * FROM ${load('SELECT * FROM kinds', server)} ORDER BY id`), expected, server);
  assert.is(redshift.unloads.length, 1);
  assert.equal((await sharedSession()).notices, []);
});

test("columns that the stand-in reports as Redshift's own types become jsonb, bytea and text", async () => {
  const query = `SELECT id, '{"a": [1, null]}'::super AS doc, '00ff5c'::varbyte AS bytes, '0101'::geometry AS place FROM sales WHERE id = 1`;
  assert.equal(await table(`SELECT * FROM ${load(query)}`), {
    columns: ['id', 'doc', 'bytes', 'place'],
    types: ['integer', 'jsonb', 'bytea', 'text'],
    rows: [['1', '{"a": [1, null]}', '\\x00ff5c', '0101']],
  });
  assert.is(redshift.unloads.length, 0);
  assert.equal(await rows(`SELECT doc FROM ${load(query)}`), [['{"a": [1, null]}']]);
  assert.is(redshift.unloads.length, 1);
  assert.equal((await sharedSession()).notices, []);
});

test("an ordinary PostgreSQL's types are kept, and those of its own making are text", async () => {
  await admin.query("CREATE TYPE pair AS (a int, b int); CREATE TYPE mood AS ENUM ('up')");
  const query = `SELECT '\\x00ff'::bytea AS b, '{1,NULL}'::int[] AS list, '{a}'::varchar(3)[] AS names, interval '-1 day 2 hours' AS span,
    timetz '01:02+03' AS at, '[1,3)'::int4range AS range, '{"a": 1}'::jsonb AS doc, 1.50 AS n, localtimestamp(0) > '2000-01-01' AS yes`;
  assert.equal(await table(`SELECT * FROM ${load(query, 'ordinary')}`), await admin.table(query));
  const own = load("SELECT (1, NULL)::pair AS p, 'up'::mood AS m", 'ordinary');
  assert.equal(await rows(`SELECT * FROM ${own} WHERE p IS NOT NULL AND m IN ('up', 'down')`), [['(1,)', 'up']]);
});

test('quotes and backslashes in values and names stay text', async () => {
  for (const server of ['warehouse', 'leader', 'ordinary']) {
    await rows(`CREATE FOREIGN TABLE odd_${server} () SERVER ${server} OPTIONS (table_name ${quote(`it's "odd" \\`)})`);
    for (const [id, text] of ODD_TEXTS.entries())
      assert.equal(
        await rows(`SELECT * FROM odd_${server} WHERE "a'b\\c""d" = $1`, [text]),
        [[String(id), text]],
        `${server}: ${text}`,
      );
  }
  assert.is(redshift.unloads.filter(({ query }) => query.includes(' WHERE ')).length, ODD_TEXTS.length);
  // In the user's own query, a backslash means what it does to the server.
  const query = "SELECT id, 'it\\'s; \\\\ limit 1' AS said FROM sales WHERE id = 1; -- the end";
  assert.equal(await rows(`SELECT * FROM ${load(query)}`), [['1', "it's; \\ limit 1"]]);
  assert.is(redshift.unloads.length, ODD_TEXTS.length + 1);
  assert.equal((await sharedSession()).notices, []);
});

test('repeated, odd and missing column names follow the rules for files', async () => {
  const query =
    'SELECT id, id + 1 AS id, id + 2 AS "Say ""hi""", id + 3, id + 4, id + 5 AS xmin FROM sales WHERE id = 1';
  const { columns, rows: found } = await table(`SELECT * FROM ${load(query)}`);
  assert.equal(columns, ['id', 'id_2', 'say "hi"', '?column?', '?column?_2', 'xmin_2']);
  assert.equal(found, [['1', '2', '3', '4', '5', '6']]);
  assert.equal(await rows(`SELECT id_2, "?column?_2" FROM ${load(query)}`), [['2', '5']]);
  assert.equal(
    await rows(`SELECT "Say ""hi""" FROM s3file.redshift_load(${quote(query)}, 'warehouse', '{"keep_case": true}')`),
    [['3']],
  );
  assert.is(redshift.unloads.length, 3);
  assert.equal((await sharedSession()).notices, []);
});

test('a LATIN1 database gets its own encoding both ways', async () => {
  const latin = await connect({ database: await createDatabase({ encoding: 'LATIN1' }) });
  await latin.query(`${createServer('warehouse')}; ${createServer('leader', { unload_location: null })}`);
  for (const server of ['warehouse', 'leader']) {
    const call = load(`SELECT 'Zürich ' || id AS "Größe" FROM sales WHERE id = 1`, server);
    assert.equal(await latin.rows(`SELECT größe, octet_length(größe) FROM ${call}`), [['Zürich 1', '8']]);
  }
  assert.equal([redshift.unloads.length, latin.notices], [1, []]);
  await latin.end();
});

test('a computed query takes listed columns, matched by name', async () => {
  const call = "s3file.redshift_load('SELECT * FROM sales WHERE id = ' || n, server => 'warehouse')";
  const sql = `SELECT t.* FROM generate_series(1, 2) AS n, ${call}`;
  assert.equal(await rows(`${sql} AS t("City" text, id bigint)`), [
    ['city 1', '1'],
    ['city 2', '2'],
  ]);
  assert.is((await explained(`${sql} AS t(id int)`)).Method, 'unknown');
  await fails(`${sql} AS t(town text)`, '42703', 'no column "town"', '"city"');
  await fails(`${sql} AS t(city int)`, '22P02', 'server "warehouse", row 1: column "city"');
});

test('pushed filters keep every row that PostgreSQL would', async () => {
  const VALUES = {
    flag: ['true', 'false'],
    small: ['0', '-32768', '70000'],
    big: ['-9007199254740993', '-9007199254740992', '9223372036854775807'],
    exact: ['0', '-0.0000000001', '1e30', '0.00000000000000000001', "'NaN'"],
    single: ['0.1::real', '0.1::float8', '10.0000105::real', "'NaN'::real", "'Infinity'::real"],
    dbl: ['0::float8', '0.3::float8', '0.30000000000000004::float8', "'NaN'::float8", '5e-324::float8'],
    name: ["'x'", "'x '", "''", "'X'", 'NULL'],
    day: ["'2024-03-04'", "'0001-01-01'", "'0001-01-01 BC'", "'infinity'"],
    stamp: ["'1969-12-31 23:59:59.999999'", "'2024-03-04 05:06:07.123456'", "'-infinity'"],
    instant: ["'2024-03-04 05:06:07.000001+02'", "'2000-01-01 00:00+00'", "'20000-01-01'"],
  };
  const tests = Object.entries(VALUES).flatMap(([column, values]) => [
    ...values.flatMap((value) => ['=', '<>', '<', '<=', '>', '>='].map((op) => `${column} ${op} ${value}`)),
    ...['IS NULL', 'IS NOT NULL', `IN (${values})`, `NOT IN (${values})`].map((rest) => `${column} ${rest}`),
  ]);
  const likes = ['x%', 'x _%', '\\%', '%x', '_ ', '% '].map((pattern) => `name LIKE '${pattern}'`);
  const atom = fc.constantFrom(...tests, ...likes, "id = ANY ('{}')");
  const pair = (each) => fc.tuple(each, fc.constantFrom('AND', 'OR'), each).map((parts) => `(${parts.join(' ')})`);
  const conditions = fc.sample(fc.oneof(atom, pair(atom), pair(pair(atom))), { seed: 8, numRuns: 150 });
  for (const server of ['warehouse', 'leader'])
    await rows(`CREATE FOREIGN TABLE kinds_${server} () SERVER ${server} OPTIONS (table_name 'kinds')`);
  for (const [at, condition] of conditions.entries()) {
    const expected = await admin.rows(`SELECT id FROM kinds WHERE ${condition} ORDER BY id`);
    const server = at % 5 === 0 ? 'warehouse' : 'leader';
    assert.equal(await rows(`SELECT id FROM kinds_${server} WHERE ${condition} ORDER BY id`), expected, condition);
  }
  assert.ok(ran().filter((sql) => sql.includes(' WHERE ')).length > 60);
});

test('conditions that Redshift is documented to judge otherwise are left out of the remote SQL, or widened', async () => {
  const where = async (condition) =>
    (await explained(`SELECT id FROM kinds_leader WHERE ${condition}`))['Remote SQL'].split(' WHERE ')[1];
  for (const condition of [
    "name <> 'x'",
    "name NOT LIKE '%x%'",
    `name > 'x' COLLATE "C"`,
    "fixed = 'a'",
    "dbl = 'NaN'",
    'exact < 1e30',
    "id = 1 OR name <> 'x'",
  ])
    assert.is(await where(condition), undefined, condition);
  assert.is(await where("id = 1 AND name <> 'x'"), 't."id" = 1');
  assert.is(await where("name LIKE 'x _%'"), `t."name" LIKE 'x%'`);
  assert.is(await where("name LIKE '%a b_c\\\\d'"), `t."name" LIKE '%a b%c%d%'`);
  assert.is(await where('id > 1.5'), 't."id" >= 2');
  assert.is(await where("day < timestamp '2024-03-04 05:00'"), `t."day" <= CAST('2024-03-04' AS DATE)`);
  assert.is(await where('dbl > 1'), `(t."dbl" > CAST('1' AS DOUBLE PRECISION) OR t."dbl" <> t."dbl")`);
  // Locally 0.25 is 0.3, which the server would not find.
  await rows("CREATE FOREIGN TABLE rounded (id int, price numeric(9,1)) SERVER warehouse OPTIONS (table_name 'sales')");
  assert.equal(await rows('SELECT * FROM rounded WHERE price = 0.3'), [['1', '0.3']]);
});

test.run();
