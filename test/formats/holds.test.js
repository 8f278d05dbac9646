// Decompressors ask for memory before they use it, and for no more than the file needs.
import { readFileSync } from 'node:fs';
import * as assert from 'uvu/assert';
import { bunzip } from '../../dist/formats/compression/bzip2.js';
import { unzstd } from '../../dist/formats/compression/zstd.js';
import { test } from '../support/test.js';

const MB = 2 ** 20;
const fixture = (name) => readFileSync(new URL(`archives/${name}`, import.meta.url));

/** The most that was asked for by the time that `enough` bytes had come, in MB. */
async function held(unpack, bytes, enough = Number.POSITIVE_INFINITY) {
  let most = 0;
  let given = 0;
  const hold = (_, size) => {
    most = Math.max(most, size);
  };
  for await (const { length } of unpack([bytes], { hold })) {
    given += length;
    if (given >= enough) break;
  }
  return Math.ceil(most / MB);
}

/** A zstd frame with a window of 32 MB, and 40 MB of one letter in blocks of 128 KB. */
const LONG_WINDOW = Buffer.from(`28b52ffd0078${'02001078'.repeat(319)}03001078`, 'hex');

test('zstd asks for its window as it fills, in any frame', async () => {
  const small = fixture('rows.csv.zst');
  assert.is(await held(unzstd, small), 1);
  assert.is(await held(unzstd, LONG_WINDOW, 3 * MB), 4);
  assert.is(await held(unzstd, Buffer.concat([small, LONG_WINDOW, small])), 32);
});

test('bzip2 asks for more only for a block of long runs', async () => {
  assert.is(await held(bunzip, fixture('rows.csv.bz2')), 6);
  assert.is(await held(bunzip, fixture('zeros.bz2'), 1), 50);
});

test.run();
