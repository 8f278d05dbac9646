import { createReadStream, createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { ORDERS_TEXT } from '../bench.js';

export default async function (bench) {
  await bench.derive('orders.csv.gz', (path) =>
    pipeline(createReadStream(join(bench.folder, 'orders.csv')), createGzip(), createWriteStream(path)),
  );
  await bench.compareLoads({
    work: 'gzip CSV into an unlogged table',
    peer: '`COPY` through gunzip',
    columns: ORDERS_TEXT,
    ours: "SELECT * FROM s3file.csv_load('s3://mybucket/orders.csv.gz', infer_types => false)",
    theirs: `${bench.curl('orders.csv.gz')} | gunzip`,
  });

  const names = Array.from({ length: 1000 }, (_, index) => `c${index}`);
  const row = (_, line) => names.map((_name, index) => ((line + 1) * (index + 7) * 7919) % 1000).join();
  await bench.derive(
    'wide.csv',
    () => `${[names.join(), ...Array.from({ length: bench.rows / 50 }, row)].join('\n')}\n`,
  );
  await bench.compareLoads({
    work: 'CSV of 1,000 columns into a table',
    peer: '`COPY FROM PROGRAM`',
    columns: names.map((name) => `${name} text`).join(),
    ours: "SELECT * FROM s3file.csv_load('s3://mybucket/wide.csv', infer_types => false)",
    theirs: bench.curl('wide.csv'),
  });
}
