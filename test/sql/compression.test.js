import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { fails, proxy, put, rows, until, value } from '../support/index.js';
import { lines, loaded, selectAll } from '../support/load.js';
import { test } from '../support/test.js';

const archive = (name) => readFileSync(new URL(`../formats/archives/${name}`, import.meta.url));
const PLAIN = archive('rows.csv');

for (const [compression, bytes] of [
  ['gzip', Buffer.concat([gzipSync(PLAIN.subarray(0, 33)), gzipSync(PLAIN.subarray(33))])],
  ['zstd', archive('rows.csv.zst')],
  ['bzip2', archive('rows.csv.bz2')],
  ['xz', archive('rows.csv.xz')],
  ['lz4', archive('rows.csv.lz4')],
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

test('compression that is not read is named', async () => {
  const packed = (hex) => Buffer.concat([Buffer.from(hex, 'hex'), Buffer.alloc(40, 0x91)]);
  for (const [bytes, name] of [
    [packed('02214c18'), 'lz4'],
    [packed('ff060000734e61507059'), 'Snappy'],
    [packed('377abcaf271c'), '7z'],
    [packed('526172211a0700'), 'rar'],
    [packed('1f9d90'), 'compress'],
    [packed('4c5a495001'), 'lzip'],
    [packed('d0cf11e0a1b11ae1'), '.xls'],
  ]) {
    for (const format of ['csv', 'json']) await fails(await selectAll(format, bytes), '22P04', name, 'not supported');
  }
  const bare = await put('compression/bare.csv.snappy', packed('f00301'));
  await fails(`SELECT * FROM s3file.csv_load('${bare}')`, '22P04', 'Snappy');
  assert.equal(await rows(await selectAll('csv', 'LZIP,Rar!\nx,y\n')), [['x', 'y']]);
});

test("Hadoop's Snappy is known by its extension", async () => {
  const block = Buffer.concat([Buffer.from('0000000400000006040c', 'hex'), Buffer.from('n\n7\n')]);
  assert.is(await value(`SELECT n FROM s3file.read('${await put('compression/part-0.csv.snappy', block)}')`), '7');
});

test('a large gzip streams: LIMIT reads little of it, and line numbers run through it', async () => {
  const noise = (n) => (Math.sin(n) * 1e16).toString(36);
  const from = await loaded(
    'csv',
    gzipSync(`${lines(600_000, (n) => `${n},${noise(n)}${noise(n + 0.5)}`, 'n,v\n')}short\n`, { level: 1 }),
    { infer_types: false },
  );
  // How far a worker gets before it is stopped varies, so ranges past the first megabyte never arrive.
  proxy.rule(({ start }) => start > 2 ** 20 && { stallAfter: 1 });
  assert.is(await value(`SELECT n FROM ${from} LIMIT 1`), '0');
  await until(() => proxy.gets().every(({ open }) => !open), 10);
  assert.ok(proxy.bytesSent() < 4 * 2 ** 20);
  proxy.reset();
  await fails(`SELECT count(*) FROM ${from}`, '22P04', 'line 600002');
});

test('JSON and XML are unpacked before they are decoded', async () => {
  assert.equal(await rows(await selectAll('json', gzipSync('[{"a":1}]'))), [['1']]);
  const xml = Buffer.from('<?xml version="1.0" encoding="ISO-8859-1"?><row a="é"/>', 'latin1');
  assert.equal(await rows(await selectAll('xml', gzipSync(xml))), [['é', null]]);
});

test.run();
