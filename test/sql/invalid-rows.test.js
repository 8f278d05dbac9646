// Which of PostgreSQL's errors make a row invalid, in serial and in parallel plans.

import * as assert from 'uvu/assert';
import { ownDatabase } from '../support/database.js';
import { put } from '../support/index.js';
import { test } from '../support/test.js';

let db;
test.before(async () => {
  db = await ownDatabase();
  await db.query(`CREATE TABLE numbers AS SELECT generate_series(1, 1000) n; ANALYZE numbers;
    CREATE TYPE size AS ENUM ('s', 'm');
    CREATE TYPE pair AS (a int, b int);
    CREATE DOMAIN positive AS int CHECK (VALUE > 0);
    CREATE DOMAIN digits AS text CHECK (VALUE::int > 0);
    CREATE DOMAIN document AS jsonb;
    CREATE FUNCTION passes(code text) RETURNS boolean PARALLEL SAFE LANGUAGE plpgsql AS $$
      BEGIN IF length(code) = 5 THEN RAISE 'refused' USING ERRCODE = code; END IF; RETURN code = 'ok'; END $$;
    CREATE DOMAIN raising AS text CHECK (passes(VALUE))`);
});
test.after(() => db.close());

let files = 0;
async function callOn(...values) {
  const path = await put(`invalid-rows/${++files}.csv`, `v\n${values.map((value) => `"${value}"\n`).join('')}`);
  return `s3file.csv_load('${path}'::text, header => true, invalid_row_column => 'bad')`;
}

const PLANS = {
  serial: (call, type) => `SELECT v IS NULL, bad IS NOT NULL FROM ${call} AS t(v ${type}, bad text)`,
  parallel: (call, type) =>
    `SELECT v IS NULL, bad IS NOT NULL FROM ${call} AS t(v ${type}, bad text) WHERE (SELECT count(*) FROM numbers) > 0`,
  'parallel, in ROWS FROM': (call, type) =>
    `SELECT v IS NULL, bad IS NOT NULL FROM ROWS FROM (${call} AS (v ${type}, bad text), abs(1))
     WHERE (SELECT count(*) FROM numbers) > 0`,
};
const CHEAP_WORKERS = 'SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0';
const [BAD, GOOD] = [
  ['t', 't'],
  ['f', 'f'],
];

for (const [plan, query] of Object.entries(PLANS)) {
  test(`a bad value of any type makes its row invalid: ${plan}`, async () => {
    await db.query(CHEAP_WORKERS);
    for (const [type, bad, good] of [
      ['int', 'x', '1'],
      ['int[]', '{{{{{{{1}}}}}}}', '{1}'],
      ['jsonb', '['.repeat(100000), '[]'],
      ['tsquery', 'a & & b', 'a & b'],
      ['tsvector', 'a'.repeat(3000), 'a'],
      ['regclass', 'nonesuch', 'numbers'],
      ['regclass', 'a.b.c', 'numbers'],
      ['regnamespace', 'nonesuch', 'public'],
      ['regtype', 'bool(3)', 'bool'],
      ['size', 'xl', 's'],
      ['pair', '(1,x)', '(1,2)'],
      ['positive', '-1', '1'],
      ['positive[]', '{-1}', '{1}'],
      ['digits', 'x', '1'],
      ['document', '{', '{}'],
      ['raising', 'no', 'ok'],
    ]) {
      assert.equal(await db.rows(query(await callOn(bad, good, bad), type)), [BAD, GOOD, BAD], type);
    }
    assert.equal(db.notices, []);
  });
}

test('a plan that sets rows aside still gets its workers', async () => {
  await db.query(CHEAP_WORKERS);
  const plan = await db.rows(`EXPLAIN ANALYZE ${PLANS.parallel(await callOn('x'), 'int')}`);
  assert.match(plan.join(), /Workers Launched: [1-9]/);
});

test("of the errors that a domain's check raises, only data errors make a row invalid", async () => {
  for (const code of ['22023', '23514', '23502'])
    assert.equal(await db.rows(PLANS.serial(await callOn(code, 'ok'), 'raising')), [BAD, GOOD], code);
  for (const code of [
    'XX000',
    'XX001',
    'P0001',
    '42P01',
    '42883',
    '42501',
    '0A000',
    '54001',
    '23505',
    '38000',
    '53200',
  ])
    await db.fails(PLANS.serial(await callOn(code), 'raising'), code, 'refused');
});

test('a data error raised inside a function is set aside in a parallel plan, or the hint says how', async () => {
  await db.query(CHEAP_WORKERS);
  const sql = PLANS.parallel(await callOn('22023', 'ok'), 'raising');
  if (Number(await db.value('SHOW server_version_num')) < 170000) {
    await db.fails(sql, '22023', 'line 2', 'max_parallel_workers_per_gather');
    await db.query('SET max_parallel_workers_per_gather = 0');
  }
  assert.equal(await db.rows(sql), [BAD, GOOD]);
});

test.run();
