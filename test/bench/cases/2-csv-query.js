import { join } from 'node:path';
import { ORDERS_TEXT } from '../bench.js';

export default async function (bench) {
  const { sql, endpoints } = bench;
  const ours = "s3file.csv_load('s3://mybucket/orders.csv')";
  const grouped = (from, where = '') => `SELECT status, city, count(*) FROM ${from} ${where} GROUP BY 1, 2`;
  const sorted = async (rows) => (await rows).sort();
  for (const speed of ['fast', 'slow']) {
    await sql.query(`CREATE FOREIGN TABLE orders_${speed} (${ORDERS_TEXT}) SERVER files
      OPTIONS (program '${bench.curl('orders.csv', endpoints[speed])}', format 'csv', header 'true')`);
  }

  await bench.compare({
    work: 'CSV, group by two of 16 columns',
    peer: '`file_fdw` on curl',
    target: 4,
    ours: () => sorted(sql.rows(grouped(ours))),
    theirs: () => sorted(sql.rows(grouped('orders_fast'))),
  });

  const limited = await bench.sidecarOn(endpoints.slow);
  const session = await bench.sessionOn(limited);
  await bench.compare({
    work: 'the same, at 85 MB/s a connection',
    peer: '`file_fdw` on curl',
    target: 4,
    ours: () => sorted(session.rows(grouped(ours))),
    theirs: () => sorted(sql.rows(grouped('orders_slow'))),
  });
  await limited.stop();

  const local = `read_csv('${join(bench.folder, 'orders.csv')}')`;
  const [[sku]] = await sql.rows(`SELECT sku FROM ${ours} LIMIT 1`);
  for (const [work, where, target] of [
    ['the same, with a selective `sku = …`', `WHERE sku = '${sku}'`, 1],
    ['CSV, group by, no filter', ''],
  ]) {
    await bench.compare({
      work,
      peer: 'DuckDB on the local file',
      target,
      ours: () => sorted(sql.rows(grouped(ours, where))),
      theirs: () => sorted(bench.duck(grouped(local, where))),
    });
  }
}
