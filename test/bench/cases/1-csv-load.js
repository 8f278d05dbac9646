import { ORDERS_TEXT, ORDERS_TYPED } from '../bench.js';

export default async function (bench) {
  const theirs = bench.curl('orders.csv');
  await bench.compareLoads({
    work: 'CSV into an unlogged table',
    peer: '`COPY FROM PROGRAM`',
    target: 2,
    columns: ORDERS_TEXT,
    ours: "SELECT * FROM s3file.csv_load('s3://mybucket/orders.csv')",
    theirs,
  });
  await bench.compareLoads({
    work: 'CSV into typed columns',
    peer: '`COPY FROM PROGRAM`',
    target: 2,
    columns: ORDERS_TYPED,
    ours: `SELECT * FROM s3file.csv_load('s3://mybucket/orders.csv', columns => '${ORDERS_TYPED}')`,
    theirs,
  });
}
