// What a benchmark case works with: the data, a PostgreSQL, a sidecar, and a fair way to compare.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DuckDBInstance } from '@duckdb/node-api';
import { startPostgres, startSidecar } from '../support/index.js';
import { serveFiles } from '../support/nginx.js';

export const ORDERS_TYPED =
  'id bigint, customer_id int, ordered_at timestamptz, ship_date date, status text, city text, sku text, quantity int, ' +
  'price numeric(9,2), total numeric(9,2), discount int, gift boolean, channel text, product text, zip text, note text';
export const ORDERS_TEXT = ORDERS_TYPED.replace(/ [a-z]+(\(9,2\))?(?=, |$)/g, ' text');

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** A process's memory in MB, such as VmHWM, its peak. */
export function memoryOf(pid, field) {
  return Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
}

export async function timed(work) {
  const start = performance.now();
  const result = await work();
  return { seconds: (performance.now() - start) / 1000, result };
}

export async function startBench({ rows, turns, only }) {
  const root = here(`../../.cache/bench/${rows}`);
  const folder = join(root, 'mybucket');
  if (!existsSync(folder)) {
    execFileSync(process.execPath, [here('generate.js'), `${folder}.new`, String(rows)]);
    renameSync(`${folder}.new`, folder);
  }
  const endpoints = await serveFiles(root);
  const sidecarOn = (endpoint, args = []) =>
    startSidecar({ env: { AWS_ENDPOINT_URL: endpoint, AWS_ENDPOINT_URL_S3: endpoint }, args });
  const sidecar = await sidecarOn(endpoints.fast);
  // JIT would add the same compiling time to both sides of the long queries, and to neither of the short ones.
  const postgres = await startPostgres({
    settings: { 's3file.sidecar_url': sidecar.url, jit: 'off', timezone: 'UTC' },
  });
  const sql = await postgres.connect();
  await sql.query('CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw');
  const duck = await (await DuckDBInstance.create()).connect();
  const comparisons = [];
  const figures = [];

  const bench = {
    rows,
    folder,
    endpoints,
    sidecar,
    sidecarOn,
    postgres,
    sql,
    comparisons,
    figures,
    curl: (name, endpoint = endpoints.fast) => `curl -sSf --noproxy 127.0.0.1 ${endpoint}/mybucket/${name}`,
    /** Rows of text, as `sql.rows` gives. */
    duck: async (query) =>
      (await duck.runAndReadAll(query))
        .getRows()
        .map((row) => row.map((cell) => (cell === null ? null : String(cell)))),

    /** Makes a file among the data once, and keeps it for later runs. */
    async derive(name, write) {
      const path = join(folder, name);
      if (existsSync(path)) return path;
      mkdirSync(join(root, 'new'), { recursive: true });
      const content = await write(join(root, 'new', name));
      if (content) writeFileSync(join(root, 'new', name), content);
      renameSync(join(root, 'new', name), path);
      return path;
    },

    /** A session that reads through another sidecar. */
    async sessionOn(other) {
      const session = await postgres.connect();
      await session.query(`SET s3file.sidecar_url = '${other.url}'`);
      return session;
    },

    /**
     * Runs `ours` and `theirs` in alternating turns, after one turn to warm up, and gives the ratio of their
     * medians. `before` runs untimed ahead of each. Their results, or what `answer` then gives, must be equal.
     * `uncounted` gives the seconds of the run just ended that were a stand-in's.
     */
    async compare({ work, peer, target, ours, theirs, before, answer, uncounted }) {
      if (!only.test(work)) return undefined;
      const times = [[], []];
      for (let turn = 0; turn <= turns; turn++) {
        const answers = [];
        for (const [side, run] of [ours, theirs].entries()) {
          await before?.();
          const { seconds, result } = await timed(run);
          if (turn > 0) times[side].push(seconds - (uncounted?.() ?? 0));
          if (!answer || turn === turns) answers.push(answer ? await answer() : result);
        }
        assert.deepEqual(answers[0], answers[1], `${work}: the answers differ`);
        assert.notEqual(answers[0]?.length, 0, `${work}: the answer is empty`);
      }
      const [our, their] = times.map(median);
      comparisons.push({ work, peer, target, ours: our, theirs: their, ratio: their / our });
      console.error(`${work}: ${our.toFixed(3)} s against ${their.toFixed(3)} s, ${(their / our).toFixed(2)}×`);
      return their / our;
    },

    /** The same for two ways to fill one unlogged table. */
    async compareLoads({ columns, ours, theirs, ...rest }) {
      await sql.query(`CREATE UNLOGGED TABLE loaded (${columns})`);
      await bench.compare({
        ...rest,
        before: () => sql.query('TRUNCATE loaded'),
        ours: () => sql.query(`INSERT INTO loaded ${ours}`),
        theirs: () => sql.query(`COPY loaded FROM PROGRAM '${theirs}' (FORMAT csv, HEADER)`),
        answer: () => sql.rows('SELECT count(*), sum(hashtext(loaded::text)) FROM loaded'),
      });
      await sql.query('DROP TABLE loaded');
    },

    async medianSeconds(work) {
      const times = [];
      for (let turn = 0; turn < turns; turn++) times.push((await timed(work)).seconds);
      return median(times);
    },

    /** A figure that is no race. `most` or `least` is its target. */
    note(what, value, unit, { most, least } = {}) {
      figures.push({ what, value, unit, most, least });
      console.error(`${what}: ${value.toFixed(2)} ${unit}`);
    },
  };
  return bench;
}
