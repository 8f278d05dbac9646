import * as assert from 'uvu/assert';
import { ownDatabase, scansOf } from '../support/database.js';
import { proxy, put } from '../support/index.js';
import { test } from '../support/test.js';

const ROOT = 's3://mybucket/pushdown/';
const DAYS = ['2024-01-01', '2024-01-02', '2024-01-03'];
const dayFile = (day) => `pushdown/days/day=${day}/a.csv`;
const call = (path, columns, more = '') => `s3file.csv_load('${ROOT}${path}'::text${more}) AS t(${columns})`;
const SMALL = ['small t', call('small.csv', 'id int, name text, note text')];
const filesRead = () => [...new Set(proxy.gets('pushdown/days/').map(({ key }) => key))].sort();

let db;
test.before(async () => {
  db = await ownDatabase();
  await put('pushdown/small.csv', 'id,name,note\n1,a,x\n2,b,y\n3,,z\n');
  for (const [i, day] of DAYS.entries()) await put(dayFile(day), `n\n${i + 1}\n`);
  await db.query(`CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}');
    CREATE FOREIGN TABLE small (id int, name text, note text) SERVER lake OPTIONS (path '${ROOT}small.csv')`);
});
test.after(() => db.close());

test('EXPLAIN shows the path, the format, the columns and the filter', async () => {
  for (const from of SMALL) {
    const sql = `SELECT note FROM ${from} WHERE id > 1 AND length(note) = 1`;
    assert.equal(
      (await db.rows(`EXPLAIN (COSTS OFF) ${sql}`))
        .flat()
        .slice(2)
        .map((line) => line.trim()),
      [`Path: ${ROOT}small.csv`, 'Format: csv', 'Columns: id, note', 'Pushed Filter: (id > 1)'],
    );
    const [plain] = await scansOf(db, sql);
    assert.equal([plain.Columns, plain['Pushed Filter'], plain.Files], [['id', 'note'], '(id > 1)', undefined]);
  }
});

test('EXPLAIN ANALYZE adds files, splits, bytes and retries', async () => {
  for (const from of SMALL) {
    await db.query(`EXPLAIN SELECT * FROM ${from}`);
    let refusals = 2;
    proxy.rule(({ method }) => method === 'GET' && refusals-- > 0 && { status: 503, code: 'SlowDown' });
    const [{ Files, Splits, Bytes, Retries }] = await scansOf(db, `SELECT * FROM ${from}`, 'ANALYZE, VERBOSE');
    assert.equal({ Files, Splits, Bytes, Retries }, { Files: 1, Splits: 1, Bytes: 30, Retries: 2 });
    const text = (await db.rows(`EXPLAIN ANALYZE SELECT * FROM ${from}`)).join('\n');
    assert.match(text, /Files: 1\s+Splits: 1\s+Bytes: 30\s+Retries: 0/);
  }
});

test("EXPLAIN names an outer query's column in a pushed filter", async () => {
  for (const from of SMALL) {
    const [scan] = await scansOf(
      db,
      `SELECT (SELECT name FROM ${from} WHERE id = g.n) FROM generate_series(1, 2) g(n)`,
    );
    assert.is(scan['Pushed Filter'], '(id = g.n)');
  }
});

test('count(*) asks for no column, and a query converts only those that it reads', async () => {
  await db.query(`CREATE FOREIGN TABLE mistyped (id int, name int) SERVER lake OPTIONS (path '${ROOT}small.csv')`);
  for (const from of ['mistyped', call('small.csv', 'id int, name int')]) {
    assert.equal((await scansOf(db, `SELECT count(*) FROM ${from}`))[0].Columns, []);
    assert.is(await db.value(`SELECT count(*) FROM ${from}`), '3');
    assert.is(await db.value(`SELECT sum(id) FROM ${from}`), '6');
    await db.fails(`SELECT sum(name) FROM ${from}`, '22P02', 'line 2');
  }
});

test('LIMIT is pushed only where it applies to the scan alone', async () => {
  for (const from of SMALL) {
    for (const [sql, limit, expected] of [
      [`SELECT id FROM ${from} LIMIT 1 OFFSET 1`, 2, ['2']],
      [`WITH model AS (SELECT * FROM ${from}) SELECT id FROM model LIMIT 2`, 2, ['1', '2']],
      [`SELECT id FROM ${from} WHERE id % 3 = 0 LIMIT 1`, undefined, ['3']],
      [`SELECT id FROM ${from} ORDER BY id DESC LIMIT 1`, undefined, ['3']],
      [`SELECT count(*) FROM ${from} LIMIT 1`, undefined, ['3']],
      [`SELECT sum(id) OVER () FROM ${from} LIMIT 1`, undefined, ['6']],
      [`SELECT generate_series(3, id) FROM ${from} LIMIT 1`, undefined, ['3']],
      [`SELECT id FROM ${from} JOIN generate_series(3, 4) g ON g = id LIMIT 1`, undefined, ['3']],
    ]) {
      assert.is((await scansOf(db, sql))[0]['Pushed Limit'], limit, sql);
      assert.equal((await db.rows(sql)).flat(), expected, sql);
    }
  }
});

test('LIMIT reads little of a large file', async () => {
  // The first range of such short rows is far more than the socket holds, so the scan never starts to read ahead.
  const path = await put('pushdown/large.csv', `id\n${'7\n'.repeat(8_000_000)}`);
  await db.query(`CREATE FOREIGN TABLE large (id int) SERVER lake OPTIONS (path '${path}')`);
  for (const from of ['large', call('large.csv', 'id int')]) {
    for (const where of ['', 'WHERE id > 0']) {
      proxy.reset();
      assert.equal(await db.rows(`SELECT * FROM ${from} ${where} LIMIT 1`), [['7']]);
      assert.ok(proxy.bytesSent() < 4_000_000, `${from} ${where}: ${proxy.bytesSent()}`);
    }
  }
});

test('a filter on a folder or on file_column makes no GET of the other files, at planning too', async () => {
  const columns = 'n int, day date, file text';
  const file = `${ROOT}days/day=2024-01-03/`;
  const conditions = [
    "day = '2024-01-03'",
    "day > '2024-01-02' AND n > 0",
    "day IN ('2024-01-03', '2025-01-01')",
    "day NOT IN ('2024-01-01', '2024-01-02')",
    `file = '${file}a.csv'`,
    `file LIKE '${file}%' OR day IS NULL`,
    "day = (SELECT date '2024-01-03')",
    "day = to_date('2024-01-03', 'YYYY-MM-DD')",
    'day = $1',
  ];
  for (const [index, condition] of conditions.entries()) {
    for (const kind of ['table', 'call']) {
      // A server of its own has no estimate cached.
      const name = `days_${kind}_${index}`;
      await db.query(`BEGIN; SET LOCAL plan_cache_mode = force_generic_plan;
        CREATE SERVER ${name} FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}days/');
        CREATE USER MAPPING FOR PUBLIC SERVER ${name} OPTIONS (access_key_id '${name}', secret_access_key 'x');
        CREATE FOREIGN TABLE days (${columns}) SERVER ${name} OPTIONS (path '${ROOT}days/', file_column 'file')`);
      const from = kind === 'table' ? 'days' : call('days/', columns, ", file_column => 'file'");
      proxy.reset();
      const found = await db
        .rows(`PREPARE ${name}(date) AS SELECT n FROM ${from} WHERE ${condition}; EXECUTE ${name}('2024-01-03')`)
        .finally(() => db.query('ROLLBACK'));
      assert.equal([found, filesRead()], [[['3']], [dayFile(DAYS[2])]], `${kind}: ${condition}`);
    }
  }
});

test('inferred folder columns skip files too, on the inner side of a loop as well', async () => {
  await db.query(`CREATE FOREIGN TABLE inferred () SERVER lake OPTIONS (path '${ROOT}days/');
    CREATE VIEW called AS SELECT * FROM s3file.csv_load('${ROOT}days/')`);
  for (const from of ['inferred', 'called']) {
    proxy.reset();
    assert.equal(await db.rows(`SELECT n FROM ${from} WHERE day = '2024-01-02'`), [['2']]);
    assert.equal(await db.rows(`SELECT n FROM ${from} WHERE day = '1999-01-01'`), []);
    const looped = await db.rows(`SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL enable_material = off;
      PREPARE ${from}(date) AS SELECT g, n FROM generate_series(1, 2) g LEFT JOIN ${from} ON day = $1 AND n::int > g;
      EXECUTE ${from}('2024-01-02')`);
    assert.equal(looped, [
      ['1', '2'],
      ['2', null],
    ]);
    assert.equal(filesRead(), [dayFile(DAYS[1])]);
  }
});

test('a filter does not hide an invalid row, or change an ordinal', async () => {
  await put('pushdown/bad.csv', 'id,n\n1,1\n2,x\n3,3\n');
  const from = call('bad.csv', 'id int, n int, bad text', ", invalid_row_column => 'bad'");
  assert.equal(await db.rows(`SELECT bad FROM ${from} WHERE id IS NULL`), [['2,x']]);
  assert.equal(await db.rows(`SELECT id FROM ${from} WHERE bad IS NULL AND id >= 2`), [['3']]);
  await db.fails(`SELECT * FROM ${call('bad.csv', 'n int')} WHERE n = 3`, '22P02', 'line 3');
  const numbered = `SELECT ordinality FROM s3file.csv_load('${ROOT}small.csv') WITH ORDINALITY WHERE name = 'b'`;
  assert.is(await db.value(numbered), '2');
});

test('long and deep conditions give the right rows', async () => {
  const evens = Array.from({ length: 5000 }, (_, i) => 2 * i);
  const nested = evens
    .slice(0, 1000)
    .reduce((inner, n, i) => (i % 2 ? `(id > 0 AND ${inner})` : `(id = ${n} OR ${inner})`), 'id = 3');
  for (const [where, ids] of [
    [`id NOT IN (${evens}) AND name = 'a'`, ['1']],
    [`id IN (${evens})`, ['2']],
    [`id > ALL (ARRAY[${evens.map((n) => 2 - n)}])`, ['3']],
    [evens.map((n) => `id = ${n}`).join(' OR '), ['2']],
    [`name LIKE ANY (ARRAY[${evens.map((n) => `'${n}%'`)}, 'b%'])`, ['2']],
    [nested, ['3']],
  ])
    assert.equal((await db.rows(`SELECT id FROM small WHERE ${where}`)).flat(), ids);
});

test('a long NOT IN on a folder still skips its files', async () => {
  const others = Array.from({ length: 500 }, (_, i) => `'${1500 + i}-01-01'`);
  const where = `day NOT IN (${others}, '${DAYS[0]}', '${DAYS[2]}')`;
  assert.equal(await db.rows(`SELECT n FROM ${call('days/', 'n text, day date')} WHERE ${where}`), [['2']]);
  assert.equal(filesRead(), [dayFile(DAYS[1])]);
});

test.run();
