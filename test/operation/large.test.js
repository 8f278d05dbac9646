// An object of 5 GB, which a small server makes up as it is asked.
import { once } from 'node:events';
import http from 'node:http';
import { Readable } from 'node:stream';
import * as assert from 'uvu/assert';
import { rows, startSidecar, table } from '../support/index.js';
import { test } from '../support/test.js';

const BLOCK = 2 ** 20;
const BLOCKS = 5 * 1024;
const SIZE = BLOCK * BLOCKS;
const FILLER = Buffer.from(`{"filler":"${'x'.repeat(BLOCK - 64 - 14)}"}\n`);

/** Each block is two lines, and the first gives the block's number. Only the last block has `late`. */
function* bytes(start, end) {
  for (let block = Math.floor(start / BLOCK); block * BLOCK < end; block++) {
    const first = Buffer.from(`${JSON.stringify({ block, ...(block === BLOCKS - 1 && { late: true }) }).padEnd(63)}\n`);
    yield first.subarray(Math.max(start - block * BLOCK, 0), end - block * BLOCK);
    yield FILLER.subarray(Math.max(start - block * BLOCK - 64, 0), Math.max(end - block * BLOCK - 64, 0));
  }
}

test('offsets past 4 GB are sampled, read and counted rightly', async () => {
  const server = http.createServer(({ method, headers }, response) => {
    const [start, last] = headers.range?.match(/\d+/g).map(Number) ?? [0, SIZE - 1];
    response.writeHead(headers.range ? 206 : 200, {
      etag: '"large"',
      'content-length': last + 1 - start,
      'content-range': `bytes ${start}-${last}/${SIZE}`,
    });
    Readable.from(method === 'HEAD' ? [] : bytes(start, last + 1)).pipe(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const endpoint = `http://127.0.0.1:${server.address().port}`;
  const sidecar = await startSidecar({ env: { AWS_ENDPOINT_URL: endpoint, AWS_ENDPOINT_URL_S3: endpoint } });
  await rows(`SET s3file.sidecar_url = '${sidecar.url}'`);

  assert.equal((await table("SELECT * FROM s3file.json_load('s3://mybucket/large') LIMIT 0")).columns, [
    'block',
    'filler',
    'late',
  ]);
  const from =
    "s3file.json_load('s3://mybucket/large', columns => 'block int, late date', invalid_row_column => 'bad', invalid_reason_column => 'why')";
  const [[count, inPlace, why]] = await rows(
    `SELECT count(*), count(*) FILTER (WHERE ordinality = 2 * block + 1), max(why) FROM ${from} WITH ORDINALITY`,
  );
  assert.equal([count, inPlace], [String(2 * BLOCKS), String(BLOCKS - 1)]);
  assert.match(why, `line ${2 * BLOCKS - 1}: column "late"`);
  await sidecar.stop();
  server.close().closeAllConnections();
});

test.run();
