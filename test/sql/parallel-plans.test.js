// When a scan takes part in a parallel plan, and when it keeps file order instead.
import * as assert from 'uvu/assert';
import { ownDatabase } from '../support/database.js';
import { proxy, put } from '../support/index.js';
import { lines } from '../support/load.js';
import { assertScans, CHEAP_WORKERS, nodesOf, scanKinds } from '../support/parallel.js';
import { test } from '../support/test.js';

const ROOT = 's3://mybucket/parallel-plans';
const call = (name, columns, more = '') => `s3file.csv_load('${ROOT}/${name}.csv'::text${more}) AS t(${columns})`;

let db;
test.before(async () => {
  await put('parallel-plans/tiers.csv', 'tier,label\n0,low\n,\n1,middle\n2,high\n');
  await put(
    'parallel-plans/events.csv',
    lines(120_000, (id) => `${id},${id % 3}`, 'id,tier\n'),
  );
  db = await ownDatabase();
  await db.query(`CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}/');
    CREATE TABLE big AS SELECT id, id % 3 AS tier FROM generate_series(1, 30000) id; ANALYZE big;
    CREATE VIEW tiers AS SELECT * FROM ${call('tiers', 'tier int, label text', ', skip_empty_rows => true')};
    CREATE FOREIGN TABLE tier_table (tier int, label text) SERVER lake OPTIONS (path '${ROOT}/tiers.csv', skip_empty_rows 'true');
    CREATE VIEW events AS SELECT * FROM ${call('events', 'id int, tier int')};
    CREATE TABLE parts (id int, tier int) PARTITION BY RANGE (id);
    CREATE FOREIGN TABLE part PARTITION OF parts FOR VALUES FROM (0) TO (200000) SERVER lake OPTIONS (path '${ROOT}/events.csv');
    CREATE TABLE local_part PARTITION OF parts DEFAULT; INSERT INTO local_part VALUES (200000, 1);
    CREATE FUNCTION costly(int) RETURNS int PARALLEL SAFE COST 1000 LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
    CREATE DOMAIN positive AS int CHECK (VALUE >= 0)`);
});
test.before.each(() => db.query(`RESET ALL; ${CHEAP_WORKERS}`));
test.after(() => db.close());

async function assertSerialAnswer(sql) {
  const parallel = await db.rows(sql);
  await db.query('BEGIN; SET LOCAL max_parallel_workers_per_gather = 0');
  const serial = await db.rows(sql).finally(() => db.query('COMMIT'));
  assert.equal(parallel, serial, sql);
}

for (const small of ['tiers', 'tier_table']) {
  test(`a join of a big table with ${small} is parallel, and reads the file once`, async () => {
    for (const sql of [
      `SELECT label, count(*) FROM big JOIN ${small} USING (tier) GROUP BY 1 ORDER BY 1`,
      `SELECT max(label), count(*) FROM big JOIN ${small} s ON s.tier > big.tier`,
      `SELECT count(*) FROM big WHERE tier NOT IN (SELECT tier FROM ${small} WHERE label = 'low')`,
      `SELECT sum(n) FROM big JOIN (SELECT tier, count(*) n FROM ${small} GROUP BY 1) s USING (tier)`,
    ]) {
      await db.query('SET min_parallel_table_scan_size = 16');
      await assertScans(db, sql, 'copied');
      await assertSerialAnswer(sql);
      await db.query(`DEALLOCATE ALL; PREPARE joined AS ${sql}; EXPLAIN EXECUTE joined`);
      proxy.reset();
      db.notices.length = 0;
      const scan = (await nodesOf(db, 'EXECUTE joined', 'ANALYZE')).find((node) => 'Columns' in node);
      assert.equal([scan.gather['Workers Launched'], scan['Parallel Aware'], scan.Files], [2, false, 1], sql);
      assert.equal([proxy.gets('parallel-plans/').length, db.notices.length], [1, 1], sql);
    }
  });
}

test('the workers of a join get the ordinals and the whole rows of a small loader', async () => {
  const numbered = `ROWS FROM (s3file.csv_load('${ROOT}/tiers.csv'::text) AS (tier int, label text)) WITH ORDINALITY t`;
  const sql = `SELECT t::text, count(*) FROM big JOIN ${numbered} USING (tier) GROUP BY 1 ORDER BY 1`;
  await db.query('SET parallel_leader_participation = off');
  await assertScans(db, sql, 'copied');
  assert.equal(await db.rows(sql), [
    ['(0,low,1)', '10000'],
    ['(1,middle,2)', '10000'],
    ['(2,high,3)', '10000'],
  ]);
});

test('the leader runs the plan alone if a scan that seemed small is large', async () => {
  await put('parallel-plans/grows.csv', 'id\n1\n');
  await db.query(`SET min_parallel_table_scan_size = 16; SET work_mem = '64kB'; SET parallel_leader_participation = off;
    PREPARE grows AS SELECT count(*) FROM big JOIN ${call('grows', 'id int')} USING (id)`);
  await assertScans(db, 'EXECUTE grows', 'copied');
  await put('parallel-plans/grows.csv', lines(20_001, String, 'id\n'));
  const scan = (await nodesOf(db, 'EXECUTE grows', 'ANALYZE')).find((node) => 'Columns' in node);
  assert.equal([scan.gather['Workers Launched'], scan.Files], [0, 1]);
  assert.is(await db.value('EXECUTE grows'), '20000');
});

test('workers share a scan below an aggregate, a sort or a join', async () => {
  for (const from of ['events', 'part', 'parts']) {
    for (const sql of [
      `SELECT tier, count(*), sum(id) FROM ${from} GROUP BY 1 ORDER BY 1`,
      `SELECT id FROM ${from} WHERE costly(id) % 20000 = 0 ORDER BY id DESC`,
      `SELECT count(*) FROM (SELECT * FROM ${from} WHERE id % 7 = 0) e JOIN big USING (id)`,
    ]) {
      await assertScans(db, sql, 'partial');
      await assertSerialAnswer(sql);
    }
  }
  const both = 'SELECT count(*), sum(id) FROM (TABLE events UNION ALL TABLE part) u';
  await assertScans(db, both, 'partial', 'partial');
  await assertSerialAnswer(both);
});

test('a query that can see file order keeps it, however cheap workers are', async () => {
  const slow = (from) => `SELECT id FROM ${from} WHERE costly(id) > 0`;
  for (const from of ['events', 'part', 'parts']) {
    for (const sql of [
      slow(from),
      `${slow(from)} LIMIT 5`,
      `${slow(from)} UNION ALL ${slow(from)}`,
      `CREATE TABLE copied AS ${slow(from)}`,
      `INSERT INTO big ${slow(from)}`,
      `SELECT sum(id) FROM (${slow(from)} LIMIT 50000) q`,
      `SELECT ARRAY(${slow(from)}) FROM generate_series(1, 2) n ORDER BY n`,
      `SELECT string_agg(id::text, ',') FROM (${slow(from)}) q`,
      `SELECT array_agg(id), json_agg(id) FROM (${slow(from)}) q`,
      `SELECT id, row_number() OVER () FROM (${slow(from)}) q ORDER BY id`,
      `SELECT DISTINCT ON (id % 3) id FROM (${slow(from)}) q`,
    ]) {
      assert.equal([...new Set(await scanKinds(db, sql))], ['serial'], sql);
    }
  }
  const numbered = `ROWS FROM (s3file.csv_load('${ROOT}/events.csv'::text) AS (id int)) WITH ORDINALITY t`;
  await assertScans(db, `SELECT sum(costly(id) * ordinality) FROM ${numbered}`, 'serial');
});

test('a window that is ordered by a constant keeps file order', async () => {
  for (const order of ['1', 'NULL::int', '(SELECT NULL)'])
    await assertScans(db, `SELECT row_number() OVER (ORDER BY ${order}) FROM events WHERE costly(id) > 0`, 'serial');
  await assertScans(db, 'SELECT row_number() OVER (ORDER BY tier) FROM events WHERE costly(id) > 0', 'partial');
});

test('a UNION ALL of small files keeps its order in a subquery, and below an aggregate that can see it', async () => {
  await put('parallel-plans/hundreds.csv', lines(3000, String, 'id\n'));
  const arm = (sign) => `SELECT ${sign}id AS id FROM ${call('hundreds', 'id int')} WHERE costly(id) % 100 = 1`;
  const both = `${arm('+')} UNION ALL ${arm('-')}`;
  for (const sql of [
    `SELECT ARRAY(${both})`,
    `WITH kept AS MATERIALIZED (${both}) TABLE kept`,
    `SELECT array_agg(id) FROM (${both}) u, generate_series(1, 1)`,
  ]) {
    await assertScans(db, sql, 'serial', 'serial');
    await assertSerialAnswer(sql);
  }
});

test('a domain, a path that is computed for each row, and several calls in ROWS FROM stay in the leader', async () => {
  await assertScans(db, `SELECT sum(costly(id)) FROM ${call('events', 'id positive')}`, 'serial');
  const lateral = `s3file.csv_load('${ROOT}/tiers' || left('.csv', big.id + 4)) AS t(tier int)`;
  await assertScans(db, `SELECT count(*) FROM big, ${lateral}`, 'serial');
  const several = `ROWS FROM (s3file.csv_load('${ROOT}/tiers.csv'::text) AS (tier int), abs(1))`;
  const nodes = await nodesOf(db, `SELECT count(*) FROM big JOIN ${several} USING (tier)`);
  assert.is(nodes.find((node) => node['Node Type'] === 'Function Scan').gather, undefined);
});

test('at the default costs, workers are chosen only for costly work on the rows', async () => {
  await db.query('RESET ALL; SET s3file.enable_pushdown = off');
  await assertScans(db, 'SELECT tier, count(*), sum(id) FROM events GROUP BY 1', 'serial');
  await assertScans(db, 'SELECT sum(costly(id)) FROM events', 'partial');
  await assertScans(db, 'SELECT sum(costly(tier)) FROM tiers', 'serial');
  // PostgreSQL expects workers to save most of a large sort's passes over the disk.
  await assertScans(db, `SELECT * FROM ${call('events', 'id int, tier char(700)')} ORDER BY id`, 'serial');
  await assertScans(
    db,
    'SELECT count(*) FROM events WHERE id IN (1, 2, 3, 4) OR id BETWEEN 10 AND 20 OR tier IN (5, 6, 7, 8) OR tier > 9',
    'serial',
  );
});

test('an aggregate or a top-N that the sidecar can compute wins over workers', async () => {
  await db.query('SET s3file.enable_pushdown = on');
  await assertScans(db, 'SELECT tier, count(*), sum(id) FROM events GROUP BY 1', 'serial');
  await assertScans(db, 'SELECT id FROM events ORDER BY id DESC LIMIT 10', 'serial');
});

test.run();
