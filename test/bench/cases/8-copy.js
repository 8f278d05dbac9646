import { ORDERS_TYPED } from '../bench.js';
import { startSink } from '../sink.js';

async function loads(bench, session) {
  const typed = ORDERS_TYPED.replace(/(\w+) (\w+(?:\(9,2\))?)/g, '$1::$2 AS $1');
  await bench.derive('copied.parquet', async (path) => {
    await bench.duck(
      `COPY (SELECT ${typed} FROM read_csv('${bench.folder}/orders.csv', all_varchar = true)) TO '${path}'`,
    );
  });
  await bench.derive('copied-empty.csv', () => Buffer.alloc(0));
  const entries = ['orders.csv', 'copied-empty.csv'].map((name) => ({ url: `s3://mybucket/${name}` }));
  await bench.derive('copied.manifest', () => JSON.stringify({ entries }));
  const program = `COPY copied FROM PROGRAM '${bench.curl('orders.csv')}' (FORMAT csv, HEADER)`;
  for (const [work, ours, target] of [
    ['`COPY FROM` a CSV file', "COPY copied FROM 's3://mybucket/orders.csv' (HEADER)", 0.9],
    // The second file makes the rows pass from a parser of their file's own to the statement's COPY.
    ['`COPY FROM` several CSV files', "COPY copied FROM 's3://mybucket/copied.manifest' (MANIFEST, HEADER)"],
    ['`COPY FROM` a Parquet file', "COPY copied FROM 's3://mybucket/copied.parquet'", 1],
    [
      'the same CSV file by `INSERT` from `csv_load`',
      `INSERT INTO copied SELECT * FROM s3file.csv_load('s3://mybucket/orders.csv', columns => '${ORDERS_TYPED}')`,
    ],
  ]) {
    await bench.compare({
      work,
      peer: '`COPY FROM PROGRAM` of the CSV',
      target,
      before: () => session.query('TRUNCATE copied'),
      ours: () => session.query(ours),
      theirs: () => session.query(program),
      answer: () => session.rows('SELECT count(*), sum(hashtext(copied::text)) FROM copied'),
    });
  }
  await session.query(`TRUNCATE copied; ${program}`);
}

async function exports(bench, session) {
  const sink = await startSink();
  const sidecar = await bench.sidecarOn(sink.endpoint);
  await session.query(`SET s3file.sidecar_url = '${sidecar.url}'`);
  await session.query('VACUUM copied');
  const upload = `curl -sSf --noproxy 127.0.0.1 -H Expect: -T - ${sink.endpoint}/mybucket/copy`;
  async function copyTo(place) {
    sink.received = 0;
    const { rowCount } = await session.query(`COPY copied TO ${place} (FORMAT csv, HEADER)`);
    return [rowCount, sink.received];
  }
  await bench.compare({
    work: '`COPY TO` a CSV file',
    peer: '`COPY TO PROGRAM`',
    target: 0.9,
    ours: () => copyTo("'s3://mybucket/o.csv'"),
    theirs: () => copyTo(`PROGRAM '${upload}'`),
  });
  await sidecar.stop();
}

export default async function (bench) {
  const session = await bench.sessionOn(bench.sidecar);
  await session.query(`LOAD 's3file'; CREATE UNLOGGED TABLE copied (${ORDERS_TYPED})`);
  await loads(bench, session);
  await exports(bench, session);
  await session.query('DROP TABLE copied');
  await session.end();
}
