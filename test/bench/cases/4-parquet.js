import { join } from 'node:path';
import { memoryOf, ORDERS_TYPED } from '../bench.js';

export default async function (bench) {
  const { sql } = bench;
  const types = ORDERS_TYPED.split(', ').map((column) => column.replace(/(\S+) (.*)/, "'$1': '$2'"));
  const orders = `FROM read_csv('${join(bench.folder, 'orders.csv')}', types = {${types}})`;
  const write = (name, options = '') =>
    bench.derive(name, async (path) => {
      await bench.duck(`COPY (${orders}) TO '${path}' (FORMAT parquet${options})`);
    });
  const local = `read_parquet('${await write('orders.parquet')}')`;
  const ours = "s3file.parquet_load('s3://mybucket/orders.parquet')";

  await bench.compareLoads({
    work: 'Parquet into an unlogged table',
    peer: '`COPY FROM PROGRAM` of the CSV',
    target: 1.5,
    columns: ORDERS_TYPED,
    ours: `SELECT * FROM ${ours}`,
    theirs: bench.curl('orders.csv'),
  });
  bench.note(
    'DuckDB, the local Parquet file into its own table in memory',
    await bench.medianSeconds(() => bench.duck(`CREATE OR REPLACE TABLE loaded AS FROM ${local}`)),
    's',
  );
  await bench.duck('DROP TABLE loaded');

  const sorted = async (rows) => (await rows).sort();
  for (const [work, where] of [
    ['Parquet, group by two of 16 columns', ''],
    ['the same, within one row group', 'WHERE id <= 50000'],
  ]) {
    const grouped = (from) => `SELECT status, city, count(*) FROM ${from} ${where} GROUP BY 1, 2`;
    await bench.compare({
      work,
      peer: 'DuckDB on the local file',
      ours: () => sorted(sql.rows(grouped(ours))),
      theirs: () => sorted(bench.duck(grouped(local))),
    });
  }

  await write('one-group.parquet', `, ROW_GROUP_SIZE ${2 * bench.rows}`);
  for (const [name, what] of [
    ['orders.parquet', 'a Parquet file'],
    ['one-group.parquet', 'the same rows as one row group'],
  ]) {
    const sidecar = await bench.sidecarOn(bench.endpoints.fast);
    const session = await bench.sessionOn(sidecar);
    await session.query(`SELECT count(t) FROM s3file.parquet_load('s3://mybucket/${name}') t`);
    bench.note(`the sidecar's peak memory, reading ${what}`, memoryOf(sidecar.pid, 'VmHWM'), 'MB');
    await sidecar.stop();
  }
}
