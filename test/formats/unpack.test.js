import { readFileSync } from 'node:fs';
import { setImmediate as turn } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import * as assert from 'uvu/assert';
import { sniffCompression, unpack } from '../../dist/formats/compression/unpack.js';
import { test } from '../support/test.js';

const PATH = 's3://mybucket/packed';
const fixture = (name) => readFileSync(new URL(`archives/${name}`, import.meta.url));
const ROWS = fixture('rows.csv');
const STREAMS = { gzip: gzipSync(ROWS), zstd: fixture('rows.csv.zst'), bzip2: fixture('rows.csv.bz2') };
const ZIPS = ['plain', 'stored', 'zip64', 'descriptor', 'bzip2', 'finder'].map((name) => fixture(`${name}.zip`));
const ARCHIVES = [...Object.entries(STREAMS), ...ZIPS.map((bytes) => ['zip', bytes])];

async function* pieces(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

const sourceOf = (bytes, size = 65536) => ({
  path: PATH,
  size: bytes.length,
  slice: async (start, end) => bytes.subarray(start, end),
  stream: (start, end) => pieces(bytes.subarray(start, end), size),
});

async function collect(chunks) {
  const all = [];
  for await (const chunk of chunks) all.push(chunk);
  return Buffer.concat(all);
}

/** The unpacked bytes, or the error. */
const attempt = (kind, bytes, size = 65536) =>
  collect(unpack(kind, pieces(bytes, size), sourceOf(bytes, size))).catch((error) => error);

function assertRefused(result, pattern = /./) {
  assert.is(result.sqlstate, '22P04', result.stack ?? 'it was read');
  assert.match(result.message, PATH);
  assert.match(result.message, pattern);
}

test('compression is recognised by its magic bytes, and text is not', () => {
  for (const [kind, bytes] of ARCHIVES) assert.is(sniffCompression(bytes.subarray(0, 16)), kind);
  for (const text of ['', 'PK', 'PK,name\n1,a\n', 'BZh', 'BZh9,BZh8\n1,2\n3,4\n', 'P*M,x']) {
    assert.is(sniffCompression(Buffer.from(text)), undefined);
  }
});

test('every archive unpacks, however its bytes arrive', async () => {
  for (const [kind, bytes] of ARCHIVES) {
    for (const size of [1, 7, 65536]) assert.equal(await attempt(kind, bytes, size), ROWS);
  }
});

test('members, frames and streams follow one another', async () => {
  for (const [kind, bytes] of Object.entries(STREAMS)) {
    for (const size of [1, bytes.length, 65536]) {
      assert.equal(await attempt(kind, Buffer.concat([bytes, bytes, bytes]), size), Buffer.concat([ROWS, ROWS, ROWS]));
    }
  }
});

test('zstd may start with a skippable frame', async () => {
  const bytes = Buffer.concat([Buffer.from('532a4d18020000000102', 'hex'), STREAMS.zstd]);
  assert.is(sniffCompression(bytes), 'zstd');
  assert.equal(await attempt('zstd', bytes), ROWS);
});

test('truncation at any byte is an error', async () => {
  for (const [kind, bytes] of ARCHIVES) {
    for (let end = 0; end < bytes.length; end++)
      assertRefused(await attempt(kind, bytes.subarray(0, end)), /truncated/);
  }
  for (const [kind, bytes] of Object.entries(STREAMS)) {
    for (let end = 1; end < bytes.length; end++) {
      assertRefused(await attempt(kind, Buffer.concat([bytes, bytes.subarray(0, end)])));
    }
  }
});

test('trailing bytes are an error', async () => {
  for (const [kind, bytes] of ARCHIVES) {
    for (const tail of ['x', '\n', '\0', '\0\0\0\0\0\0\0\0more', 'some more text']) {
      for (const size of [1, 65536])
        assertRefused(await attempt(kind, Buffer.concat([bytes, Buffer.from(tail)]), size));
    }
  }
});

test('a corrupt archive gives the right bytes or an error', async () => {
  const flips = fc.array(fc.tuple(fc.nat(), fc.integer({ min: 1, max: 255 })), { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(fc.constantFrom(...ARCHIVES), flips, async ([kind, original], changes) => {
    const bytes = Buffer.from(original);
    for (const [at, mask] of changes) bytes[at % bytes.length] ^= mask;
    const result = await attempt(kind, bytes);
    if (result instanceof Error) assertRefused(result);
    else assert.equal(result, ROWS);
  });
  await fc.assert(property, { seed: 3, numRuns: 2000 });
});

test('archives that cannot be read say why', async () => {
  assertRefused(await attempt('zip', fixture('two.zip')), /several files: "a.csv", "b.csv"/);
  assertRefused(await attempt('zip', fixture('empty.zip')), /no file/);
  assertRefused(await attempt('zip', fixture('encrypted.zip')), /encrypted/);
  // Bit 6 of the flags in the archive's directory marks strong encryption.
  const strong = Buffer.from(fixture('encrypted.zip'));
  strong[strong.indexOf('PK\x01\x02') + 8] |= 0x40;
  assertRefused(await attempt('zip', strong), /it is encrypted/);
  assertRefused(await attempt('zip', fixture('book.xlsx')), /Excel workbook/);
  assertRefused(await attempt('zstd', fixture('window.zst')), /128 MB/);
});

test('a file that expands enormously comes in small pieces', async () => {
  const bombs = [
    ['gzip', gzipSync(Buffer.alloc(20e6)), 20e6],
    ['zstd', fixture('zeros.zst'), 200e6],
    ['bzip2', fixture('zeros.bz2'), 100e6],
  ];
  for (const [kind, bytes, size] of bombs) {
    let total = 0;
    for await (const piece of unpack(kind, pieces(bytes, 65536), sourceOf(bytes))) {
      assert.ok(piece.length <= 2 ** 20);
      total += piece.length;
    }
    assert.is(total, size);
  }
});

test('stopping early closes an endless input', async () => {
  for (const [kind, bytes] of Object.entries(STREAMS)) {
    let closed = false;
    async function* endless() {
      try {
        for (;;) yield bytes;
      } finally {
        closed = true;
      }
    }
    for await (const _ of unpack(kind, endless(), sourceOf(bytes))) break;
    for (let turns = 0; turns < 100 && !closed; turns++) await turn();
    assert.ok(closed, kind);
  }
});

test('a failure to fetch passes through unchanged', async () => {
  const failure = new Error('connection reset');
  for (const [kind, bytes] of ARCHIVES) {
    async function* broken() {
      yield bytes.subarray(0, 50);
      throw failure;
    }
    const source = { ...sourceOf(bytes), slice: () => Promise.reject(failure) };
    assert.is(await collect(unpack(kind, broken(), source)).catch((error) => error), failure);
  }
});

test.run();
