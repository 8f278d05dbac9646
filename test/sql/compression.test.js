import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { test } from 'uvu';
import * as assert from 'uvu/assert';
import { fails, proxy, rows, value } from '../support/index.js';
import { lines, loaded, selectAll } from '../support/load.js';

const archive = (name) => readFileSync(new URL(`../formats/archives/${name}`, import.meta.url));
const PLAIN = archive('rows.csv');

for (const [compression, bytes] of [
  ['gzip', Buffer.concat([gzipSync(PLAIN.subarray(0, 33)), gzipSync(PLAIN.subarray(33))])],
  ['zstd', archive('rows.csv.zst')],
  ['bzip2', archive('rows.csv.bz2')],
  ['zip', archive('plain.zip')],
]) {
  test(`${compression} is known by its bytes, and is an error if cut short`, async () => {
    const expected = await rows(await selectAll('csv', PLAIN));
    assert.equal(await rows(await selectAll('csv', bytes)), expected);
    assert.equal(await rows(await selectAll('csv', bytes, { compression })), expected);
    await fails(await selectAll('txt', bytes.subarray(0, -3)), '22P04', 's3://mybucket/loaded/');
    await fails(await selectAll('txt', PLAIN, { compression }), '22P04', compression);
    await fails(await selectAll('txt', bytes, { compression: 'none' }), '22021');
  });
}

test('a large gzip streams: LIMIT reads little of it, and line numbers run through it', async () => {
  const noise = (n) => (Math.sin(n) * 1e16).toString(36);
  const from = await loaded(
    'csv',
    gzipSync(`${lines(600_000, (n) => `${n},${noise(n)}${noise(n + 0.5)}`, 'n,v\n')}short\n`, { level: 1 }),
  );
  assert.is(await value(`SELECT n FROM ${from} LIMIT 1`), '0');
  assert.ok(proxy.bytesSent() < 4 * 2 ** 20);
  await fails(`SELECT count(*) FROM ${from}`, '22P04', 'line 600002');
});

test('JSON and XML are unpacked before they are decoded', async () => {
  assert.equal(await rows(await selectAll('json', gzipSync('[{"a":1}]'))), [['1']]);
  const xml = Buffer.from('<?xml version="1.0" encoding="ISO-8859-1"?><row a="é"/>', 'latin1');
  assert.equal(await rows(await selectAll('xml', gzipSync(xml))), [['é', null]]);
});

test.run();
