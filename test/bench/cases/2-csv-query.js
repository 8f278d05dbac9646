import { join } from 'node:path';
import { ORDERS_TEXT } from '../bench.js';

export default async function (bench) {
  const { sql, endpoints } = bench;
  const ours = "s3file.csv_load('s3://mybucket/orders.csv', infer_types => false)";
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

  // No filter is pushed into a subquery with an OFFSET.
  const ids = Array.from({ length: 5000 }, (_, index) => 7 * index).join();
  const typed = "s3file.csv_load('s3://mybucket/orders.csv')";
  await bench.compare({
    work: 'CSV, `NOT IN` of 5,000 values',
    peer: 'the same, not pushed',
    target: 0.8,
    ours: () => sql.rows(`SELECT count(*) FROM ${typed} WHERE id NOT IN (${ids})`),
    theirs: () => sql.rows(`SELECT count(*) FROM (SELECT id FROM ${typed} OFFSET 0) t WHERE id NOT IN (${ids})`),
  });
}
