import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import { tarOf, zipOf } from '../../support/bundles.js';
import { put, startSidecar } from '../../support/index.js';

const ROWS_PER_FILE = 1000;

function filesOf(count) {
  const line = (file) => (_, row) => `${file * ROWS_PER_FILE + row},item ${(row * 7919) % 1000},${row % 97}.50\n`;
  return Array.from({ length: count }, (_, file) => [
    `part-${file}.csv`,
    `id,name,price\n${Array.from({ length: ROWS_PER_FILE }, line(file)).join('')}`,
  ]);
}

export default async function (bench) {
  const count = Math.ceil(bench.rows / ROWS_PER_FILE);
  const total = (name) => `SELECT count(*), sum(price) FROM s3file.csv_load('s3://mybucket/${name}')`;
  // The benchmark's own store cannot list a folder, so both are read from the tests' store.
  await put('members.zip', zipOf(filesOf(count)));
  for (const [name, content] of filesOf(count)) await put(`members/${name}`, content);
  const listing = await startSidecar();
  const shared = await bench.sessionOn(listing);
  await bench.compare({
    work: `a zip of ${count} CSV files`,
    peer: 'the same files in a folder',
    ours: () => shared.rows(total('members.zip')),
    theirs: () => shared.rows(total('members/')),
  });
  await listing.stop();

  // A new sidecar has unpacked nothing yet. Its first query only starts the threads.
  async function secondsFor(members) {
    await bench.derive(`members-${members}.tgz`, async () => gzipSync(await tarOf(filesOf(members)), { level: 1 }));
    const sidecar = await bench.sidecarOn(bench.endpoints.fast);
    const session = await bench.sessionOn(sidecar);
    await session.rows("SELECT count(*) FROM s3file.csv_load('s3://mybucket/orders.csv')");
    const start = performance.now();
    const [[rows]] = await session.rows(total(`members-${members}.tgz`));
    const seconds = (performance.now() - start) / 1000;
    assert.equal(Number(rows), members * ROWS_PER_FILE);
    await sidecar.stop();
    return seconds;
  }
  const growth = (await secondsFor(4 * count)) / (await secondsFor(count));
  bench.note('time for a .tgz of four times the members', growth, 'times as long', { most: 4.5 });
}
