// Random analytical queries give the answers that PostgreSQL gives for the same rows in a heap table.
import fc from 'fast-check';
import * as assert from 'uvu/assert';
import { ownDatabase, scansOf } from '../support/database.js';
import { sharedSidecar, startSidecar } from '../support/index.js';
import { test } from '../support/test.js';
import { createSources, ROW_COUNT, SOURCES, WHOLE_SOURCES } from './analytics/data.js';
import { pick } from './analytics/expressions.js';
import { ANY_QUERY, FROM_ITEM, PUSHED_QUERY } from './analytics/queries.js';

const RUNS = Number(process.env.S3FILE_TEST_RUNS ?? 10);
const SEED = Number(process.env.S3FILE_TEST_SEED ?? 1);
const LIMIT = { seconds: 120 + RUNS };
const SPLIT_BYTES = 150_000;

const PARALLEL = `SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
  SET max_parallel_workers_per_gather = 2`;
const PLANS = [
  '',
  '',
  PARALLEL,
  `${PARALLEL}; SET parallel_leader_participation = off`,
  "SET work_mem = '64kB'",
  'SET enable_hashagg = off',
  'SET enable_partitionwise_aggregate = on',
];
const ZONES = ['UTC', 'America/New_York', 'America/Havana', 'Asia/Kathmandu'];
/** PostgreSQL raises whichever it meets first, and the order of rows and of expressions is not promised. */
const ARITHMETIC_ERRORS = ['22003', '22008', '22012'];

let db;
let sidecars;

test.before(async () => {
  db = await ownDatabase();
  sidecars = { whole: await sharedSidecar(), split: await startSidecar({ args: ['--split-bytes', SPLIT_BYTES] }) };
  await createSources(db);
});
test.after(() => Promise.all([db.close(), sidecars.split.stop()]));

/** 1.00 as 1, -0 as 0 and A as a. Of equal values, PostgreSQL may show any. */
const plainest = (cell) =>
  cell
    ?.toLowerCase()
    .replace(/(\.\d*?)0+$/, '$1')
    .replace(/\.$/, '')
    .replace(/^-0$/, '0') ?? null;

async function answerOf({ sql, loose, ordered }, from) {
  try {
    const rows = await db.rows(sql.replace(FROM_ITEM, from));
    const lines = rows.map((row) => JSON.stringify(row.map((cell, at) => (loose[at] ? plainest(cell) : cell))));
    return { lines: ordered ? lines : lines.sort() };
  } catch (error) {
    return { code: error.code, message: error.message };
  }
}

const configure = ({ zone = 'UTC', plan = '', sidecar = 'whole' }) =>
  db.query(`RESET ALL; SET jit = off; SET max_parallel_workers_per_gather = 0; SET TimeZone = '${zone}';
    SET s3file.sidecar_url = '${sidecars[sidecar].url}'; ${plan}`);

/** Resolves to whether the query gave rows, rather than an error. */
async function compare({ query, source, ...settings }) {
  const [from, heap] = SOURCES[source];
  await configure({ zone: settings.zone });
  const expected = await answerOf(query, heap);
  await configure(settings);
  const actual = await answerOf(query, from);
  if (expected.code || actual.code) {
    const alike =
      actual.code === expected.code || [actual, expected].every(({ code }) => ARITHMETIC_ERRORS.includes(code));
    assert.ok(alike, `the heap gives ${expected.message ?? 'rows'}, and the files give ${actual.message ?? 'rows'}`);
    return false;
  }
  const at = expected.lines.findIndex((line, index) => line !== actual.lines[index]);
  assert.ok(at < 0, `row ${at} is ${actual.lines[at]}, where the heap has ${expected.lines[at]}`);
  assert.is(
    actual.lines.length,
    expected.lines.length,
    `${actual.lines.length} rows, where the heap has ${expected.lines.length}`,
  );
  return true;
}

const check = (cases, numRuns, body) =>
  fc.assert(fc.asyncProperty(fc.record(cases), body), { seed: SEED, numRuns, includeErrorInReport: true });

test('every input holds the rows of the heap table', async () => {
  const query = { sql: `SELECT md5(string_agg(s::text, ',' ORDER BY id)) FROM ${FROM_ITEM}`, loose: [] };
  for (const source of ['csv table', 'json table', 'parquet table', 'folders', 'partitions'])
    assert.ok(await compare({ query, source }), source);
});

test('with the parallel settings, workers share a scan that a join filters', async () => {
  const sql = `SELECT string_agg(s.word, '' ORDER BY s.id) FROM ${FROM_ITEM} JOIN picks p USING (key)`;
  assert.ok(await compare({ query: { sql, loose: [] }, source: 'csv table', plan: PARALLEL, sidecar: 'split' }));
  const [scan] = await scansOf(db, sql.replace(FROM_ITEM, 'csv_table s'), 'ANALYZE');
  assert.equal([scan['Parallel Aware'], scan['Pushed Join Keys']], [true, ['key']]);
  const received = scan['Actual Loops'] * (scan['Actual Rows'] + (scan['Rows Removed by Filter'] ?? 0));
  assert.ok(received < ROW_COUNT / 8, `${received} rows reached PostgreSQL`);
});

for (const [kind, query] of Object.entries(ANY_QUERY)) {
  test(
    `${kind} over odd values give the heap's answers and errors`,
    async () => {
      const cases = {
        query,
        source: pick(Object.keys(SOURCES)),
        zone: pick(ZONES),
        plan: pick(PLANS),
        sidecar: pick(['whole', 'split']),
      };
      const runs = Math.ceil(RUNS * ({ aggregates: 2, rescans: 0.3 }[kind] ?? 1));
      let answered = 0;
      await check(cases, runs, async (each) => {
        if (await compare(each)) answered++;
      });
      assert.ok(answered > runs * 0.6, `only ${answered} of ${runs} queries gave rows`);
    },
    LIMIT,
  );
}

for (const [kind, [label, query]] of Object.entries(PUSHED_QUERY)) {
  test(
    `${kind} over usual values are shown as pushed, and spare PostgreSQL most rows`,
    async () => {
      const sources = Object.keys(WHOLE_SOURCES);
      await check(
        { query, source: pick(sources), sidecar: pick(['whole', 'split']) },
        Math.ceil(RUNS / 4),
        async (each) => {
          assert.ok(await compare(each));
          const sql = each.query.sql.replace(FROM_ITEM, WHOLE_SOURCES[each.source]);
          const scans = await scansOf(db, sql, 'ANALYZE, TIMING OFF');
          const received = scans.reduce(
            (sum, scan) =>
              sum + scan['Actual Rows'] + (scan['Rows Removed by Filter'] ?? 0) + (scan['Partial Rows'] ?? 0),
            0,
          );
          assert.ok(scans.length > 0 && scans.every((scan) => label in scan), `EXPLAIN has no ${label}`);
          assert.ok(received < ROW_COUNT / 8, `${received} rows reached PostgreSQL`);
        },
      );
    },
    LIMIT,
  );
}

test.run();
