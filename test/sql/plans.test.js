// The streaming scan in awkward plans and sessions. Where it can, a table with the same rows gives the answer.

import * as assert from 'uvu/assert';
import { connect, createDatabase, fails, put, rows, startPostgres, until, value } from '../support/index.js';
import { lines } from '../support/load.js';
import { test } from '../support/test.js';

const FILE = "s3file.json_load('s3://mybucket/plans/rows.jsonl')";
const LETTER = (path) => `s3file.csv_load('s3://mybucket/plans/' || ${path} || '.csv') AS t(v text)`;

test.before(async () => {
  const record = (id) => JSON.stringify({ id, up: id >> 1, note: id % 7 ? `n${id}`.repeat(id % 50) : null });
  await put('plans/rows.jsonl', lines(3000, record));
  for (const name of ['1', '2', '3']) await put(`plans/${name}.csv`, `v\nfile ${name}\n`);
  await rows(`CREATE TABLE plans_rows AS SELECT * FROM ${FILE}; ANALYZE plans_rows`);
});

const LOOPS = 'SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_material = off;';
const QUERIES = [
  'SELECT n, (SELECT f FROM @ f WHERE id + 0 = n) FROM unnest(ARRAY[5, 2900, 7, 9999, 1, 2999]) n',
  'SELECT n, f.* FROM unnest(ARRAY[2, 2500, 1, 2999]) n, LATERAL (SELECT * FROM @ WHERE id >= n LIMIT 2) f',
  'SELECT n, s.* FROM generate_series(0, 3) n LEFT JOIN LATERAL (SELECT n AS m, coalesce(note, n::text), f FROM @ f WHERE id < n) s ON true',
  'WITH RECURSIVE r AS (SELECT 2999::bigint i, NULL::text n UNION ALL SELECT up, note FROM r JOIN @ ON id = i AND i > 0) TABLE r',
  'SELECT n, u FROM generate_series(1, 3) n, LATERAL (SELECT * FROM @ WHERE id = n UNION ALL SELECT * FROM @ WHERE up = n) u',
  "SELECT u FROM (SELECT a FROM @ a UNION ALL SELECT b FROM @ b) u WHERE u::text LIKE '%n299%'",
  'SELECT a.note, b.note FROM @ a JOIN @ b ON a.up = b.id WHERE a.id IN (3, 40, 2998)',
  'SELECT DISTINCT ON (up) up, note, lag(note) OVER (ORDER BY id) FROM @ ORDER BY up, id',
  'SELECT up % 3, max(note), count(DISTINCT note) FROM @ GROUP BY ROLLUP (1)',
  'SELECT count(*), max(f.note) FROM plans_rows p, (SELECT * FROM @ WHERE id < 3) f WHERE p.up <> f.id',
  'SELECT n FROM generate_series(2998, 3001) n WHERE n NOT IN (SELECT id FROM @) OR EXISTS (SELECT FROM @ WHERE up = n - 1499)',
];

for (const [name, settings] of [
  ['as planned', ''],
  ['in nested loops that spill to disk', `${LOOPS} SET work_mem = 64`],
  [
    'in parallel',
    'SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0; SET enable_nestloop = off',
  ],
  ['compiled', 'SET jit_above_cost = 0; SET jit_inline_above_cost = -1; SET jit_optimize_above_cost = -1'],
]) {
  test(`a file gives what a table gives, ${name}`, async () => {
    await rows(`${settings}; SELECT`);
    for (const query of QUERIES) {
      const from = (source) => rows(`SELECT q::text FROM (${query.replaceAll('@', source)}) q ORDER BY 1`);
      assert.equal(await from(FILE), await from('plans_rows'), query);
    }
  });
}

test('a rescan follows a path that depends on an outer row in any way', async () => {
  for (const path of ['n', '(SELECT n)', 'CASE WHEN 1 IN (SELECT n) THEN 1 WHEN 2 IN (SELECT n) THEN 2 ELSE 3 END']) {
    const found = await rows(`SELECT (SELECT v FROM ${LETTER(path)}) FROM unnest(ARRAY[1, 2, 3, 1]) n`);
    assert.equal(found.flat(), ['file 1', 'file 2', 'file 3', 'file 1'], path);
  }
});

test('a volatile path is computed once, as for any function in FROM', async () => {
  await rows('CREATE TEMP SEQUENCE s');
  const found = await rows(`SELECT (SELECT v FROM ${LETTER("nextval('s')")} WHERE n > 0) FROM generate_series(1, 3) n`);
  assert.equal(found.flat(), ['file 1', 'file 1', 'file 1']);
});

test('a stable argument is not frozen into a view or a cached plan', async () => {
  const path = await put('plans/nulls.csv', 'v\na\nb\n');
  for (const argument of [
    "null_string => current_setting('plans.null')",
    "options => jsonb_build_object('null_string', current_setting('plans.null'))",
  ]) {
    const query = `SELECT * FROM s3file.csv_load('${path}', ${argument}) t(alias)`;
    await rows(
      `SET plans."null" = a; DEALLOCATE ALL; PREPARE p AS ${query}; CREATE OR REPLACE TEMP VIEW v AS ${query}`,
    );
    const dumped = await value("SELECT pg_get_viewdef('v')");
    assert.equal(await rows('EXECUTE p'), [[null], ['b']]);
    await rows('SET plans."null" = b');
    for (const again of ['EXECUTE p', 'TABLE v', dumped]) assert.equal(await rows(again), [['a'], [null]], again);
  }
});

test('a cursor outlives the subtransactions that started, spooled and abandoned it', async () => {
  const query = 'SELECT (SELECT note FROM @ WHERE id + 0 = n) FROM generate_series(2990, 2999) n';
  const expected = await rows(query.replace('@', 'plans_rows'));
  await rows(`SET work_mem = 64; BEGIN; DECLARE c NO SCROLL CURSOR WITH HOLD FOR ${query.replace('@', FILE)}`);
  const found = [];
  for (const end of ['ROLLBACK TO s', 'ROLLBACK TO s', 'RELEASE s']) {
    found.push(...(await rows('SAVEPOINT s; FETCH 2 c')));
    await rows(`DECLARE d CURSOR FOR SELECT * FROM ${FILE}; FETCH d; ${end}`);
  }
  assert.equal([...found, ...(await rows('COMMIT; FETCH ALL c'))], expected);
});

test('a procedure commits in the middle of a scan that puts rows aside', async () => {
  const path = await put('plans/arrays.csv', 'a;b\n{1};x\n{no};y\n{3};z\n');
  await rows('CREATE TEMP TABLE t (a int[], bad text)');
  await rows(`DO $$ DECLARE r record; BEGIN
    FOR r IN SELECT * FROM s3file.csv_load('${path}', columns => 'a int[]', invalid_row_column => 'bad') LOOP
      INSERT INTO t VALUES (r.a, r.bad); COMMIT;
    END LOOP; END $$`);
  assert.equal(await rows('TABLE t'), [
    ['{1}', null],
    [null, '{no};y'],
    ['{3}', null],
  ]);
});

test('ON CONFLICT and RETURNING infer columns too', async () => {
  await rows("CREATE TEMP TABLE t (id bigint PRIMARY KEY, note text); INSERT INTO t VALUES (1, 'old')");
  const returned = await rows(`INSERT INTO t SELECT id, note FROM ${FILE} WHERE id IN (1, 2)
    ON CONFLICT (id) DO UPDATE SET (id, note) = (SELECT t.id, note FROM ${FILE} f WHERE f.id = excluded.id + 2)
    RETURNING *, (SELECT count(*) FROM ${FILE})`);
  assert.equal(returned, [
    ['1', 'n3n3n3', '3000'],
    ['2', 'n2n2', '3000'],
  ]);
});

// Members of pg_read_all_data can name the private types, and any client can give a parameter's type by its OID.
test('no expression keeps the shape that the placeholder was lent', async () => {
  for (const expression of [
    "ROW(1, 2, 'x')::s3file_private.inferred",
    `'{"(1,2,x)"}'::s3file_private.inferred[]`,
    "('(1,2,x)'::text::s3file_private.inferred).note",
    "(('{}'::text::s3file_private.inferred[])[1]).note",
    '((ARRAY[]::s3file_private.inferred[])[1]).note',
  ])
    await fails(`SELECT (${expression})::text FROM ${FILE} LIMIT 1`, '0A000');
});

test('an ordinary role infers columns, in a view too, without naming a private type', async () => {
  const session = await connect({ database: await createDatabase() });
  await session.query(`CREATE ROLE plans_reader; CREATE SERVER s FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/plans/');
    GRANT USAGE ON FOREIGN SERVER s TO plans_reader; SET ROLE plans_reader; CREATE TEMP VIEW v AS SELECT * FROM ${FILE}`);
  const stored = await session.value("SELECT pg_get_viewdef('v')");
  for (const query of ['TABLE v', stored, `CREATE TEMP TABLE t AS SELECT (f).* FROM ${FILE} f; TABLE t`])
    assert.equal(await session.rows(query), await rows('TABLE plans_rows ORDER BY id'), query);
  for (const type of ['inferred', 'inferred[]', '_inferred', 'path'])
    await session.fails(`SELECT NULL::s3file_private.${type} FROM ${FILE}`, '42501');
});

test('the extension can be dropped and created again under a session that has used it', async () => {
  const session = await connect({ database: await createDatabase() });
  await session.query(`PREPARE p AS SELECT count(f) FROM ${FILE} f`);
  for (const change of [
    '',
    'DROP EXTENSION s3file; CREATE EXTENSION s3file',
    'BEGIN; DROP EXTENSION s3file; ROLLBACK',
  ]) {
    await session.query(change);
    assert.is(await session.value('EXECUTE p'), '3000');
  }
  await session.query('BEGIN; DROP EXTENSION s3file; CREATE EXTENSION s3file; EXECUTE p; ROLLBACK');
  assert.is(await session.value('EXECUTE p'), '3000');
});

test('inferred columns survive the loss of every catalog cache while a statement is analysed', async () => {
  // Overflowing the queue of invalidations makes a session that has fallen behind discard all that it knows.
  const other = await connect();
  await other.query('SELECT pg_advisory_lock(6)');
  await rows(`CREATE FUNCTION pg_temp.waits() RETURNS boolean LANGUAGE plpgsql AS
                $$ BEGIN PERFORM pg_advisory_lock(6); LOCK plans_rows IN ACCESS SHARE MODE; RETURN true; END $$;
              CREATE DOMAIN pg_temp.slow AS int CHECK (pg_temp.waits())`);
  const result = rows(`SELECT '{1}'::pg_temp.slow[], *, f FROM ${FILE} f LIMIT 1`);
  const waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 6 AND NOT granted";
  await until(async () => (await other.value(waiting)) === '1');
  await other.query(
    "DO $$ BEGIN FOR i IN 1..400 LOOP EXECUTE format('CREATE TEMP VIEW v%s AS SELECT 1 a, 2 b, 3 c, 4 d, 5 e', i); END LOOP; END $$",
  );
  await other.end();
  assert.equal(await result, [['{1}', '0', '0', null, '(0,0,)']]);
});

test('preloaded, beside pg_stat_statements and auto_explain', async () => {
  const server = await startPostgres({
    settings: {
      shared_preload_libraries: 'auto_explain,s3file,pg_stat_statements',
      'pg_stat_statements.track': 'all',
      'auto_explain.log_min_duration': 0,
      'auto_explain.log_analyze': 'on',
      'auto_explain.log_verbose': 'on',
      'auto_explain.log_nested_statements': 'on',
    },
  });
  const session = await server.connect();
  await session.query('CREATE EXTENSION pg_stat_statements');
  for (const query of QUERIES.filter((each) => !each.includes('plans_rows'))) {
    const sorted = (source) => `SELECT q::text FROM (${query.replaceAll('@', source)}) q ORDER BY 1`;
    assert.equal(await session.rows(sorted(FILE)), await rows(sorted('plans_rows')), query);
  }
  assert.ok(await session.value("SELECT max(query) FROM pg_stat_statements WHERE query LIKE '%json_load(%'"));
  assert.match(server.log(), 'Custom Scan (s3file)');
  await server.stop();
});

test.run();
