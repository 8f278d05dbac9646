// Iceberg and Delta tables against the plain Parquet files that they are made of.
import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createDelta } from '../../support/delta.js';
import { IcebergWriter } from '../../support/iceberg.js';
import { tempFolder } from '../../support/index.js';
import { memoryOf, timed } from '../bench.js';
import { startMadeUpStore } from '../made-up-store.js';
import { salesFile } from '../sales.js';

const FILES = 4;
const MANY_FILES = 10_000;
const FILES_IN_MANIFEST = 1000;
const ONE_IN = 100;
/** With the default --rows, ten million. */
const DELETED_FOR_EACH_ROW = 5;

const ICEBERG_SALES = { id: 'long', status: 'string', quantity: 'int', price: 'decimal(12, 2)', note: 'string' };
const DELTA_SALES = { ...ICEBERG_SALES, quantity: 'integer', price: 'decimal(12,2)' };

const range = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const pathOf = (key) => `s3://mybucket/${key}`;

/** Writes tables in memory, for a store that can list them. */
class Tables {
  #objects = new Map();

  constructor(bench) {
    this.bench = bench;
  }

  put = async (key, content) => {
    this.#objects.set(key, Buffer.from(content));
    return pathOf(key);
  };

  /** Gives `work` a session on a sidecar that has read nothing yet. */
  async cold(work) {
    const store = await startMadeUpStore([{ keys: [...this.#objects.keys()], contents: [...this.#objects.values()] }]);
    const sidecar = await this.bench.sidecarOn(store.endpoint);
    const session = await this.bench.sessionOn(sidecar);
    await work(session, sidecar);
    await session.end();
    await sidecar.stop();
    await store.stop();
  }

  /** The query's columns get the ids given, or else 1, 2 and so on. */
  async parquet(key, query, ids) {
    const names = (await this.bench.duck(`DESCRIBE ${query}`)).map(([name]) => name);
    const fieldIds = names.map((name, index) => `${name}: ${ids?.[index] ?? index + 1}`);
    const local = join(await tempFolder(), 'file.parquet');
    const [[rows]] = await this.bench.duck(`COPY (${query}) TO '${local}' (FORMAT parquet, FIELD_IDS {${fieldIds}})`);
    const bytes = readFileSync(local);
    rmSync(local);
    return { path: await this.put(`tables/${key}`, bytes), size: bytes.length, rows: Number(rows) };
  }

  async iceberg(name, columns, data, deletesOf) {
    const table = new IcebergWriter(`tables/${name}`, { columns, put: this.put, version: 3 });
    for (let at = 0; at < data.length; at += FILES_IN_MANIFEST)
      await table.commit({ data: data.slice(at, at + FILES_IN_MANIFEST) });
    if (deletesOf) await table.commit({ deletes: await deletesOf(table) });
    return `s3file.iceberg_load('${table.path}')`;
  }

  async delta(name, columns, data, positionsOf) {
    const table = await createDelta(this.put, `tables/${name}`, columns);
    const adds = data.map(({ bounds = {}, ...file }) => {
      const described = Object.entries(bounds).map(([column, [lower, upper]]) => [column, { lower, upper, nulls: 0 }]);
      return table.describe({ ...file, bounds: Object.fromEntries(described) });
    });
    await table.commit(adds);
    for (const [index, add] of positionsOf ? adds.entries() : [])
      await table.commit(await table.deleteRows(add, positionsOf(data[index])));
    await table.checkpoint();
    return `s3file.delta_load('${table.path}')`;
  }

  /** Deletes every `step`th row of the files. */
  async positionDeletes(name, files, step) {
    const lists = files.map(
      ({ path, rows }) => `SELECT '${path}' AS file_path, pos FROM range(0, ${rows}, ${step}) r(pos)`,
    );
    return [
      { ...(await this.parquet(`${name}.parquet`, lists.join(' UNION ALL '), [2147483546, 2147483545])), content: 1 },
    ];
  }

  /** Deletes every `step`th id below `end`. */
  async equalityDeletes(name, end, step) {
    const file = await this.parquet(`${name}.parquet`, `SELECT id FROM range(0, ${end}, ${step}) r(id)`);
    return [{ ...file, content: 2, entry: { equality_ids: [1] } }];
  }
}

const everyNth = (step) => (file) => range(Math.ceil(file.rows / step), (index) => index * step);

/** The files' ids count from 0, and each file has a multiple of ONE_IN rows, so all kinds of deletes take the same rows. */
async function scans(bench, tables) {
  const sales = await salesFile(bench, 'parquet');
  const each = ONE_IN * Math.floor((2 * bench.rows) / FILES / ONE_IN);
  const files = [];
  for (let file = 0; file < FILES; file++) {
    const rows = `SELECT id - 1 AS id, status, quantity, price, note FROM '${sales}' s WHERE (s.id - 1) // ${each} = ${file}`;
    files.push(await tables.parquet(`sales/${file}.parquet`, rows));
  }
  const vectors = (table) => Promise.all(files.map((file) => table.deletionVector(file, everyNth(ONE_IN)(file))));
  const whole = {
    'Iceberg, no deletes': await tables.iceberg('whole-iceberg', ICEBERG_SALES, files),
    'Delta, no deletes': await tables.delta('whole-delta', DELTA_SALES, files),
  };
  const thinned = {
    'Iceberg, 1% deleted by position': await tables.iceberg('positions', ICEBERG_SALES, files, () =>
      tables.positionDeletes('positions', files, ONE_IN),
    ),
    'Iceberg, 1% deleted by vectors': await tables.iceberg('vectors', ICEBERG_SALES, files, vectors),
    'Iceberg, 1% deleted by key': await tables.iceberg('keys', ICEBERG_SALES, files, () =>
      tables.equalityDeletes('keys', FILES * each, ONE_IN),
    ),
    'Delta, 1% deleted': await tables.delta('thinned-delta', DELTA_SALES, files, everyNth(ONE_IN)),
  };

  await tables.cold((session) => compareScans(bench, session, whole, thinned));
}

async function compareScans(bench, session, whole, thinned) {
  const plain = `s3file.parquet_load('${pathOf('tables/sales/')}')`;
  const queries = {
    'every row': (from) => `SELECT count(*), sum(hashtext(t::text)::bigint) FROM ${from} t`,
    'a grouped sum': (from) => `SELECT status, sum(price * quantity), count(note) FROM ${from} t GROUP BY 1 ORDER BY 1`,
  };
  for (const [title, query] of Object.entries(queries)) {
    for (const [loads, where, target] of [
      [whole, '', 0.91],
      [thinned, `WHERE id % ${ONE_IN} > 0`, 0.77],
    ]) {
      const expected = await session.rows(query(`(SELECT * FROM ${plain} ${where})`));
      for (const [table, load] of Object.entries(loads)) {
        await bench.compare({
          work: `${table}: ${title}`,
          peer: 'its plain Parquet files',
          target,
          ours: async () => assert.deepEqual(await session.rows(query(load)), expected),
          theirs: async () => void (await session.rows(query(plain))),
        });
      }
    }
  }
  // Equality deletes have their key column decoded, which the query on the plain files above is spared.
  const withKey = `SELECT status, sum(price * quantity), count(note), sum(id) FROM ${plain} GROUP BY 1`;
  await bench.compare({
    work: 'Iceberg, 1% deleted by key: that sum',
    peer: 'its plain Parquet files, with the key summed too',
    ours: async () => void (await session.rows(queries['a grouped sum'](thinned['Iceberg, 1% deleted by key']))),
    theirs: async () => void (await session.rows(withKey)),
  });
}

/** Only the wanted file exists, so the query would fail if it fetched any other. */
async function planning(bench, tables) {
  const wanted = 7777;
  const stored = await tables.parquet(`many/${wanted}.parquet`, `SELECT ${wanted}::bigint AS id`);
  const files = range(MANY_FILES, (id) => ({
    ...stored,
    path: pathOf(`tables/many/${id}.parquet`),
    bounds: { id: [BigInt(id), BigInt(id)] },
  }));
  const loads = {
    Iceberg: await tables.iceberg('many-iceberg', { id: 'long' }, files),
    Delta: await tables.delta('many-delta', { id: 'long' }, files),
  };
  for (const [format, load] of Object.entries(loads)) {
    await tables.cold(async (session) => {
      const { seconds, result } = await timed(() => session.rows(`SELECT id FROM ${load} WHERE id = ${wanted}`));
      assert.deepEqual(result, [[String(wanted)]]);
      bench.note(`${format}, a filter on one of 10,000 files, cold, planned and run`, seconds, 's', { most: 1 });
    });
  }
}

async function manyDeleted(bench, tables) {
  const deleted = DELETED_FOR_EACH_ROW * bench.rows;
  const file = await tables.parquet('ids.parquet', `SELECT id FROM range(${2 * deleted}) r(id)`);
  const columns = { id: 'long' };
  const loads = {
    'Iceberg, by position': await tables.iceberg('half-positions', columns, [file], () =>
      tables.positionDeletes('half-positions', [file], 2),
    ),
    'Iceberg, by key': await tables.iceberg('half-keys', columns, [file], () =>
      tables.equalityDeletes('half-keys', 2 * deleted, 2),
    ),
    Delta: await tables.delta('half-delta', columns, [file], everyNth(2)),
  };
  for (const [how, load] of Object.entries(loads)) {
    await tables.cold(async (session, sidecar) => {
      const what = `${deleted.toLocaleString('en')} deleted rows (${how})`;
      const { seconds, result } = await timed(() => session.rows(`SELECT count(*), sum(id) FROM ${load}`));
      assert.deepEqual(result, [[String(deleted), String(BigInt(deleted) ** 2n)]]);
      bench.note(`a sum beside ${what}`, seconds, 's');
      bench.note(`the sidecar's peak memory with ${what}`, memoryOf(sidecar.pid, 'VmHWM'), 'MB', { most: 512 });
    });
  }
}

export default async function (bench) {
  for (const measure of [scans, planning, manyDeleted]) await measure(bench, new Tables(bench));
}
