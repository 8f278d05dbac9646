import assert from 'node:assert/strict';
import { LIMITS } from '../../../dist/limits.js';
import { memoryOf, ORDERS_TYPED } from '../bench.js';
import { startSink } from '../sink.js';

export default async function (bench) {
  const sink = await startSink();
  await bench.sql.query(`CREATE UNLOGGED TABLE exported AS
    SELECT * FROM s3file.csv_load('s3://mybucket/orders.csv', columns => '${ORDERS_TYPED}')`);
  await bench.sql.query('VACUUM exported');

  /** Gives the number of rows, having checked that the store got every byte. */
  async function unload(session, key, more = '', query = 'TABLE exported') {
    sink.received = 0;
    const [[rows, bytes]] = await session.rows(
      `SELECT sum(rows), sum(bytes) FROM s3file.unload('${query}', 's3://mybucket/${key}' ${more})`,
    );
    assert.equal(sink.received, Number(bytes));
    return [Number(rows)];
  }

  const sidecar = await bench.sidecarOn(sink.endpoint);
  const session = await bench.sessionOn(sidecar);
  const upload = `curl -sSf --noproxy 127.0.0.1 -H Expect: -T - ${sink.endpoint}/mybucket/copy`;
  const copy = async (source, program) => [
    (await session.query(`COPY ${source} TO PROGRAM '${program}' (FORMAT csv, HEADER)`)).rowCount,
  ];
  for (const [name, key, peer, source, program, target] of [
    ['CSV', 'o.csv', '', 'exported', upload, 1],
    ['gzipped CSV', 'o.csv.gz', ' through gzip', 'exported', `gzip | ${upload}`],
    ['JSON Lines', 'o.jsonl', ' of `row_to_json`', '(SELECT row_to_json(e) FROM exported e)', upload],
    ['Parquet', 'o.parquet', ' of the CSV', 'exported', upload, 1],
  ]) {
    await bench.compare({
      work: `unload as ${name}`,
      peer: `\`COPY TO PROGRAM\`${peer}`,
      target,
      ours: () => unload(session, key),
      theirs: () => copy(source, program),
    });
  }
  await sidecar.stop();

  for (const [what, ...call] of [
    ['Parquet', 'o.parquet'],
    ['four times the rows', 'o.parquet', '', 'SELECT e.* FROM exported e, generate_series(1, 4)'],
    ['5,000 partitions', 'o/', ", 'parquet', partition_by => 'k'", 'SELECT id % 5000 AS k, * FROM exported'],
  ]) {
    const fresh = await bench.sidecarOn(sink.endpoint);
    await unload(await bench.sessionOn(fresh), ...call);
    bench.note(`the sidecar's peak memory, unloading ${what}`, memoryOf(fresh.pid, 'VmHWM'), 'MB');
    await fresh.stop();
  }

  const crowded = await bench.sidecarOn(sink.endpoint);
  const sessions = await Promise.all(Array.from({ length: LIMITS.exports }, () => bench.sessionOn(crowded)));
  const half = bench.rows / 2;
  await Promise.all(
    sessions.map(async (each) => {
      const sql = `SELECT rows FROM s3file.unload('TABLE exported LIMIT ${half}', 's3://mybucket/o.parquet')`;
      assert.equal(await each.value(sql), String(half));
      await each.end();
    }),
  );
  bench.note(`the sidecar's peak memory, in ${LIMITS.exports} exports at once`, memoryOf(crowded.pid, 'VmHWM'), 'MB');
  await crowded.stop();
  await bench.sql.query('DROP TABLE exported');
}
