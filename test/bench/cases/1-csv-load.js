import { ORDERS_TEXT, ORDERS_TYPED } from '../bench.js';

const ORDERS = "'s3://mybucket/orders.csv'";

/** An argument that differs on each turn and changes nothing else, so that no sample is found in the cache. */
function uncached() {
  let turn = 0;
  return () => `s3file.csv_load(${ORDERS}, comment => '#${turn++}#')`;
}

async function inferredTypes(bench, theirs) {
  const [[columns]] = await bench.sql.rows(
    `SELECT string_agg(name || ' ' || type, ', ') FROM s3file.csv_describe(${ORDERS})`,
  );
  await bench.compareLoads({
    work: 'CSV into inferred types',
    peer: '`COPY FROM PROGRAM`',
    target: 2.5,
    columns,
    ours: `SELECT * FROM s3file.csv_load(${ORDERS})`,
    theirs,
  });

  const from = uncached();
  const firstRow = () => bench.sql.query(`BEGIN; DECLARE c CURSOR FOR SELECT * FROM ${from()}; FETCH 1 c; COMMIT`);
  const milliseconds = 1000 * (await bench.medianSeconds(firstRow));
  bench.note('the first row of the CSV, with its types yet to infer', milliseconds, 'ms', { most: 150 });
}

export default async function (bench) {
  const theirs = bench.curl('orders.csv');
  await bench.compareLoads({
    work: 'CSV into an unlogged table',
    peer: '`COPY FROM PROGRAM`',
    target: 2.5,
    columns: ORDERS_TEXT,
    ours: "SELECT * FROM s3file.csv_load('s3://mybucket/orders.csv', infer_types => false)",
    theirs,
  });
  await bench.compareLoads({
    work: 'CSV into typed columns',
    peer: '`COPY FROM PROGRAM`',
    target: 2.5,
    columns: ORDERS_TYPED,
    ours: `SELECT * FROM s3file.csv_load('s3://mybucket/orders.csv', columns => '${ORDERS_TYPED}')`,
    theirs,
  });
  await inferredTypes(bench, theirs);
}
