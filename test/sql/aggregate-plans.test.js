// Partial aggregation in each kind of plan: partitions, joins, parameters, rescans, and where rights matter.
import * as assert from 'uvu/assert';
import { scansOf } from '../support/database.js';
import { put } from '../support/index.js';
import { test } from '../support/test.js';
import { databaseWith, isAggregated, same } from './aggregate-support.js';

const ROOT = 's3://mybucket/aggregate-plans/';
const DEFINITIONS = ['store int', 'quantity int', 'price numeric(8,2)', 'day date', 'word text'];
// Store 4 has the quantities of zero. A price with an exponent goes as text, in an ordinary row.
const ROWS = Array.from({ length: 300 }, (_, row) => [
  row % 6 === 5 ? '' : row % 6,
  row % 6 === 4 ? 0 : 1 + (row % 5),
  row % 50 === 1 ? '125e-2' : `${row % 7}.25`,
  `2024-0${1 + (row % 4)}-1${row % 3}`,
  ['ash', 'elm', 'é'][row % 3],
]);
const load = (file, more = '') => `s3file.csv_load('${ROOT}${file}'::text${more})`;

let db;
test.before(async () => {
  db = await databaseWith(ROOT, DEFINITIONS, ROWS);
  await db.query(`
    CREATE TABLE stores (store int, region text, rate numeric);
    INSERT INTO stores VALUES (0, 'north', 1.5), (1, 'north', 2), (1, 'south', 0.5), (2, 'south', NULL), (9, 'east', 1);
    CREATE TABLE regions (region text PRIMARY KEY, boss text);
    INSERT INTO regions VALUES ('north', 'Ann'), ('south', 'Bo');
    ANALYZE stores, regions`);
});
test.after(() => db.close());

test('EXPLAIN shows what is pushed, and the setting turns it off', async () => {
  const sql = "SELECT store, avg(price) FROM from_table WHERE quantity > 1 AND upper(word) <> 'X' GROUP BY 1";
  const [scan] = await scansOf(db, sql, 'ANALYZE');
  assert.is(scan['Pushed Exact Filter'], '(quantity > 1)');
  assert.is(scan['Pushed Group Key'], 'store, word');
  assert.equal(scan['Pushed Aggregates'].split(', ').sort(), ['count(*)', 'count(price)', 'sum(price)']);
  assert.equal([scan['Partial Rows'], scan['Ordinary Rows']], [5, 6]);
  await db.query('SET s3file.enable_pushdown = off');
  assert.not.ok((await scansOf(db, sql)).some(isAggregated));
  await db.query('RESET s3file.enable_pushdown');
});

test('partitions are aggregated one by one, beside local ones, and are still pruned', async () => {
  await put(`${ROOT}late.csv`, 'word,price,store,quantity,day\nash,1.00,1,2,2025-01-01\nash,2.50,1,3,2025-02-01\n');
  await db.query(`
    CREATE TABLE parted (${DEFINITIONS}) PARTITION BY RANGE (day);
    CREATE TABLE parted_local PARTITION OF parted FOR VALUES FROM ('2023-01-01') TO ('2024-01-01');
    INSERT INTO parted_local VALUES (1, 4, 9.5, '2023-05-05', 'oak'), (NULL, NULL, NULL, '2023-05-06', NULL);
    CREATE FOREIGN TABLE parted_2024 PARTITION OF parted FOR VALUES FROM ('2024-01-01') TO ('2025-01-01')
      SERVER lake OPTIONS (path '${ROOT}rows.csv');
    CREATE FOREIGN TABLE parted_2025 (word text, price numeric(8,2), store int, quantity int, day date)
      SERVER lake OPTIONS (path '${ROOT}late.csv');
    ALTER TABLE parted ATTACH PARTITION parted_2025 FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
    CREATE TABLE parted_heap AS TABLE parted`);
  const options = { sources: ['parted'], heap: 'parted_heap' };
  for (const [sql, scans] of [
    ["SELECT date_trunc('year', day), upper(word), sum(price * quantity), avg(store) FROM $t GROUP BY 1, 2", 2],
    ['SELECT store, count(DISTINCT word), min(day) FROM $t GROUP BY 1', 2],
    ['SELECT region, sum(price), count(*) FROM $t JOIN stores USING (store) GROUP BY 1', 2],
    ["SELECT count(*), max(price) FROM $t WHERE day >= '2025-01-01'", 1],
    ["SELECT count(*), max(price) FROM $t WHERE day < to_date('2025', 'YYYY')", 1],
  ])
    assert.equal((await same(db, sql, options)).map(isAggregated), Array(scans).fill(true), sql);
});

test('each branch of UNION ALL is aggregated as far as its own columns allow', async () => {
  const union = `(SELECT 'a' AS side, store AS x, store AS y, price FROM $t
    UNION ALL SELECT upper(word), 12 / (1 + coalesce(store, 1)), quantity, price * 2 FROM $t
    UNION ALL SELECT region, store, 1, rate FROM stores) u`;
  for (const [sql, second] of [
    [`SELECT side, x, sum(y), sum(price), count(*) FROM ${union} GROUP BY 1, 2`, true],
    [`SELECT x + 1, max(side COLLATE "C"), avg(y) FROM ${union} WHERE y > 1 GROUP BY 1`, false],
  ])
    assert.equal((await same(db, sql)).map(isAggregated), [true, second]);
  const zeros =
    '(SELECT quantity AS x, store FROM $t UNION ALL SELECT abs(quantity), store FROM $t UNION ALL SELECT 0, 4 FROM $t) u';
  await same(db, `SELECT CASE WHEN abs(store) < 4 THEN 60 / x END, count(*) FROM ${zeros} GROUP BY 1`);
});

const BRANCHES = `(SELECT 'big' AS side, store, price * quantity AS amount FROM $t WHERE quantity > 2
  UNION ALL SELECT upper(word), quantity, -price FROM $t WHERE store < (SELECT 4) AND word ~ 'l' AND now() > '2000-01-01'
  UNION ALL SELECT region, store, rate FROM stores WHERE rate > 1) u`;

test('a branch of UNION ALL is aggregated under its own WHERE', async () => {
  for (const sql of [
    `SELECT side, sum(amount), count(*), count(DISTINCT store) FROM ${BRANCHES} GROUP BY 1`,
    `SELECT count(u) FROM ${BRANCHES}`,
    `SELECT store + 1, avg(amount) FROM ${BRANCHES} WHERE store > 0 GROUP BY 1`,
    `SELECT region, max(amount), count(*) FROM ${BRANCHES} JOIN stores USING (store) GROUP BY 1`,
    `SELECT n, (SELECT sum(amount) FROM ${BRANCHES} WHERE store > n) FROM generate_series(0, 2) n`,
    `SELECT n, (SELECT count(*) FROM (SELECT store FROM $t WHERE n <> 1 AND quantity > n UNION ALL SELECT store FROM $t) u
      JOIN (SELECT store FROM stores WHERE store < n) s USING (store)) FROM generate_series(0, 3) n`,
  ])
    assert.equal((await same(db, sql)).map(isAggregated), [true, true], sql);
  for (const sql of [
    'SELECT count(s) FROM (SELECT store FROM $t WHERE store = 1 LIMIT ALL) s',
    'SELECT count(*) FROM (SELECT random() FROM $t WHERE store = 1 UNION ALL SELECT 1) u',
    'SELECT sum(store) FROM (SELECT store FROM $t WHERE store = 1 OFFSET 0) s',
    'SELECT count(*) FROM ((SELECT store FROM $t WHERE store = 1 LIMIT 3) UNION ALL SELECT 1) u',
  ])
    await same(db, sql, { pushed: false });
});

test('an integer that a function computes is in one group with the same integer from a table', async () => {
  await db.query('CREATE TABLE hashes AS SELECT hashtext(n::text) AS hash FROM generate_series(0, 4) n');
  assert.ok(await db.value('SELECT min(hash) FROM hashes WHERE hash < 0'));
  await same(
    db,
    'SELECT h, count(*) FROM (SELECT hashtext(store::text) FROM $t UNION ALL TABLE hashes) u(h) GROUP BY 1',
  );
});

test('a query with more states than a tuple has columns reads every row', async () => {
  const averages = Array.from({ length: 840 }, (_, n) => `avg(quantity + ${n})`);
  const sql = `SELECT ${averages} FROM stores LEFT JOIN $t USING (store)`;
  await same(db, sql, { sources: ['from_table'], pushed: false });
});

const JOINS = [
  'SELECT region, sum(price * quantity), count(*), max(day) FROM $t JOIN stores USING (store) GROUP BY 1',
  "SELECT region, date_trunc('month', day), avg(quantity) FROM $t JOIN stores USING (store) GROUP BY 1, 2",
  'SELECT sum(price * rate), sum(rate), count(rate), count(DISTINCT region) FROM $t JOIN stores USING (store)',
  'SELECT region, count(*), sum(price) FILTER (WHERE rate > 1) FROM $t LEFT JOIN stores USING (store) GROUP BY 1',
  'SELECT r.region, boss, sum(price) FROM $t JOIN stores USING (store) JOIN regions r USING (region) GROUP BY 1',
  'SELECT region, count(*) FROM $t t JOIN stores s ON s.store = t.store AND quantity > rate GROUP BY 1',
  'SELECT word, count(*) FROM $t t WHERE NOT EXISTS (SELECT FROM stores WHERE store = t.store) GROUP BY 1',
  "SELECT region, coalesce(word, '-'), count(*), count(price), sum(coalesce(quantity, 7)) FROM stores LEFT JOIN $t USING (store) GROUP BY 1, 2",
  'SELECT store, count(*), count(DISTINCT word), max(day) FILTER (WHERE day IS NOT NULL) FROM $t FULL JOIN stores USING (store) GROUP BY 1',
  'SELECT DISTINCT region, word FROM $t JOIN stores USING (store)',
  // The join excludes the rows for which these would fail.
  'SELECT 60 / quantity, sum(60 / quantity), sum(price / quantity) FROM $t JOIN stores USING (store) GROUP BY 1',
];

for (const method of ['hashjoin', 'mergejoin', 'nestloop']) {
  test(`rows are aggregated by the join key before a ${method}`, async () => {
    await db.query(`SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_nestloop = off;
      SET enable_${method} = on`);
    for (const sql of JOINS) await same(db, sql, { sources: ['from_view'] });
    await db.query('RESET enable_hashjoin; RESET enable_mergejoin; RESET enable_nestloop');
  });
}

test('rows are aggregated early even if the planner would have read them in parallel', async () => {
  await db.query(`BEGIN; SET LOCAL parallel_setup_cost = 0; SET LOCAL parallel_tuple_cost = 0;
    SET LOCAL min_parallel_table_scan_size = 0; SET LOCAL max_parallel_workers_per_gather = 4`);
  for (const sql of JOINS) await same(db, sql, { sources: ['from_table'] });
  await same(db, `SELECT side, sum(amount) FROM ${BRANCHES} GROUP BY 1`);
  await same(db, "SELECT sum(price) FROM $t WHERE md5(upper(md5(word))) !~ '^x'");
  await db.query('COMMIT');
});

test('a join is not aggregated early where each row counts', async () => {
  for (const sql of [
    'SELECT region, count(*) FROM stores s WHERE EXISTS (SELECT FROM $t WHERE store = s.store) GROUP BY 1',
    'SELECT count(*) FROM $t t JOIN stores s ON s.store = t.store AND random() < 2 + quantity + rate',
    'SELECT sum(n) FROM $t, LATERAL generate_series(1, quantity) n',
  ])
    await same(db, sql, { pushed: false });
});

test('a join of two large inputs of like size is not aggregated early', async () => {
  await put(`${ROOT}ids.csv`, `id\n${Array.from({ length: 150_000 }, (_, row) => 100_000 + row).join('\n')}\n`);
  const ids = `${load('ids.csv')} AS t(id int)`;
  const isPushed = async (other) =>
    (await scansOf(db, `SELECT count(*) FROM ${ids} JOIN (${other}) other USING (id)`, 'VERBOSE')).some(isAggregated);
  assert.equal(
    [await isPushed(`SELECT * FROM ${ids}`), await isPushed('SELECT store AS id FROM stores')],
    [false, true],
  );
});

test('WITH ORDINALITY counts every row', async () => {
  const sql = `SELECT max(ordinality) FROM ROWS FROM (${load('rows.csv')} AS (${DEFINITIONS})) WITH ORDINALITY`;
  assert.is(await db.value(sql), '300');
  assert.not.ok((await scansOf(db, sql)).some(isAggregated));
});

test('a prepared statement sends its parameters anew each time', async () => {
  await db.query('SET plan_cache_mode = force_generic_plan');
  for (const source of ['heap', 'from_view'])
    await db.query(`PREPARE on_${source} (int[], numeric, text, int) AS
      SELECT sum(price * $2), sum(CASE WHEN store = 9 THEN 1 / $4 END), count(*) FROM ${source}
      WHERE store = ANY ($1) AND word NOT LIKE $3`);
  for (const [values, sent] of [
    ["'{1,2}', 1.5, 'a%', 1", true],
    ["'{0,NULL}', NULL, '_', 1", true],
    ["'{}', 1, 'x', 1", false],
    ['NULL, 1, NULL, 1', false],
    ["'{1}', 'NaN', 'x', 1", false],
    ["'{1}', 1, 'x', 0", false],
  ]) {
    assert.equal(await db.rows(`EXECUTE on_from_view (${values})`), await db.rows(`EXECUTE on_heap (${values})`));
    const [scan] = await scansOf(db, `EXECUTE on_from_view (${values})`, 'ANALYZE');
    assert.is(scan['Partial Rows'] > 0, sent, values);
  }
  await db.query('RESET plan_cache_mode');
});

test('a subquery that is run again counts each row once a pass', async () => {
  for (const sql of [
    'SELECT store, (SELECT sum(price) FROM $t WHERE store = s.store) FROM stores s',
    'SELECT (SELECT sum(price * s.rate) FROM $t) FROM stores s',
    'SELECT n, c.* FROM generate_series(1, 3) n, LATERAL (SELECT word, count(*) FROM $t WHERE quantity > n GROUP BY 1) c',
    'SELECT count(*) FROM $t WHERE price > (SELECT avg(price) FROM $t)',
    'SELECT * FROM (SELECT count(*) FROM $t) a, (SELECT sum(price) FROM $t) b, stores',
  ])
    await same(db, sql);
});

test('groups that outgrow work_mem are spilled, and each is still returned once', async () => {
  const rows = Array.from({ length: 30_000 }, (_, row) => [(row * 7) % 9001, `w${row % 4003}`, `${row}.${row % 120}`]);
  const other = await databaseWith(`${ROOT}many/`, ['k int', 'word text', 'amount numeric'], rows);
  await other.query("SET work_mem = '64kB'; SET hash_mem_multiplier = 1");
  for (const sql of [
    'SELECT k, sum(amount), count(*), max(word COLLATE "C") FROM $t GROUP BY 1',
    'SELECT word, count(DISTINCT k), min(amount) FROM $t GROUP BY 1',
    'SELECT n, (SELECT count(*) FROM (SELECT k FROM $t WHERE k > n GROUP BY k LIMIT 8999) s) FROM generate_series(1, 3) n',
  ]) {
    await same(other, sql, { sources: ['from_view'], partial: false });
    const plan = await other.rows(`EXPLAIN (ANALYZE) ${sql.replace('$t', 'from_view')}`);
    assert.match(plan.join('\n'), /s3file hash aggregate.*\n +Batches: \d\d/);
  }
  await other.close();
});

test('a cursor can be fetched in steps, and backwards', async () => {
  const sql = 'SELECT store, sum(price) FROM from_view GROUP BY 1';
  const expected = await db.rows(sql);
  await db.query(`BEGIN; DECLARE c SCROLL CURSOR FOR ${sql}; DECLARE other NO SCROLL CURSOR FOR ${sql}`);
  assert.equal(await db.rows('FETCH 2 c'), expected.slice(0, 2));
  assert.equal(await db.rows('FETCH ALL other'), expected);
  assert.equal(await db.rows('FETCH BACKWARD 1 c'), expected.slice(0, 1));
  assert.equal(await db.rows('MOVE ABSOLUTE 0 c; FETCH ALL c'), expected);
  await db.query('COMMIT');
});

test('invalid rows are refused or set aside as in any scan', async () => {
  await put(`${ROOT}bad.csv`, 'k,n\na,1\na,x\nb,2\na,3\nb\n');
  const kept = `${load('bad.csv', ", invalid_row_column => 'bad'")} AS t(k text, n int, bad text)`;
  await db.query(`CREATE VIEW kept AS SELECT * FROM ${kept}; CREATE TABLE kept_heap AS TABLE kept`);
  for (const sql of [
    'SELECT k, count(*), sum(n), count(bad) FROM $t GROUP BY 1',
    'SELECT k, count(*) FROM $t WHERE bad IS NULL GROUP BY 1',
    'SELECT bad, count(*) FROM $t GROUP BY 1',
  ])
    await same(db, sql, { sources: ['kept'], heap: 'kept_heap' });
  await db.fails(`SELECT sum(n) FROM ${load('bad.csv')} AS t(k text, n int)`, '22P02', 'bad.csv, line 3');
});

test('NOT NULL is enforced, and missing_value is counted', async () => {
  await put(`${ROOT}gaps/1.csv`, 'k,n,m\na,1,\na,2,1\n');
  await put(`${ROOT}gaps/2.csv`, 'k,m\na,1\nb,1\n');
  await db.query(`CREATE FOREIGN TABLE gaps (k text, n int OPTIONS (missing_value '10'), m int NOT NULL)
    SERVER lake OPTIONS (path '${ROOT}gaps/'); CREATE TABLE gaps_heap AS SELECT k, n FROM gaps`);
  await same(db, 'SELECT k, sum(n), count(n) FROM $t WHERE n > 1 GROUP BY 1', { sources: ['gaps'], heap: 'gaps_heap' });
  await db.fails('SELECT sum(m) FROM gaps', '23502', '"m"');
});

test("a user's function sees no value that a security barrier or a policy hides", async () => {
  await db.query(`
    CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM from_table WHERE upper(word) = 'ASH';
    CREATE TABLE guarded (${DEFINITIONS}) PARTITION BY LIST (store);
    CREATE FOREIGN TABLE guarded_all PARTITION OF guarded DEFAULT SERVER lake OPTIONS (path '${ROOT}rows.csv');
    ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
    CREATE POLICY only_ash ON guarded USING (upper(word) = 'ASH');
    CREATE USER MAPPING FOR PUBLIC SERVER lake OPTIONS (access_key_id 'a', secret_access_key 'b');
    GRANT USAGE ON FOREIGN SERVER lake TO PUBLIC;
    GRANT SELECT ON barrier, guarded TO PUBLIC`);
  const user = await db.login('ap_reader');
  await user.query(`CREATE FUNCTION peek(word text) RETURNS bool IMMUTABLE COST 0.0001 LANGUAGE plpgsql
    AS $$ BEGIN RAISE NOTICE '%', word; RETURN true; END $$`);
  for (const [source, pushed] of [
    ['barrier', false],
    ['guarded', true],
  ]) {
    const sql = `SELECT count(*), bool_and(peek(word)) FROM ${source} WHERE peek(word)`;
    assert.equal(await user.rows(sql), [['100', 't']]);
    assert.is((await scansOf(user, sql)).some(isAggregated), pushed);
  }
  assert.equal([...new Set(user.notices.map(({ message }) => message))], ['ash']);
  await user.fails('SELECT count(*) FROM from_table', '42501');
});

for (const encoding of ['LATIN1', 'SQL_ASCII']) {
  test(`${encoding}: text is compared as that encoding has it`, async () => {
    const other = await databaseWith(`${ROOT}${encoding}/`, DEFINITIONS, ROWS, { encoding });
    const options = { sources: ['from_table'], pushed: encoding === 'SQL_ASCII' };
    await same(other, 'SELECT store, sum(price) FROM $t GROUP BY 1');
    await same(other, "SELECT word, count(*) FROM $t WHERE word LIKE '_' OR word LIKE '__' GROUP BY 1", options);
    await same(other, "SELECT max(word), count(*) FILTER (WHERE word = 'é') FROM $t", options);
    await other.close();
  });
}

test.run();
