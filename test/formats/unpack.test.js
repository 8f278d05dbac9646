import { readFileSync } from 'node:fs';
import { setImmediate as turn } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { snappyCompress } from 'hysnappy';
import * as assert from 'uvu/assert';
import { sniffCompression, unpack } from '../../dist/formats/compression/unpack.js';
import { runs } from '../support/mutate.js';
import { test } from '../support/test.js';

const PATH = 's3://mybucket/packed';
const fixture = (name) => readFileSync(new URL(`archives/${name}`, import.meta.url));
const ROWS = fixture('rows.csv');
const STREAMS = {
  gzip: gzipSync(ROWS),
  zstd: fixture('rows.csv.zst'),
  bzip2: fixture('rows.csv.bz2'),
  xz: fixture('rows.csv.xz'),
  lz4: fixture('rows.csv.lz4'),
};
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

test('xz streams may be padded, and one that waits holds up no other', async () => {
  const waiting = unpack('xz', pieces(fixture('zeros.xz'), 65536), sourceOf(Buffer.alloc(0)));
  await waiting.next();
  assert.equal(
    await attempt('xz', Buffer.concat([STREAMS.xz, Buffer.alloc(8), STREAMS.xz, Buffer.alloc(4)])),
    Buffer.concat([ROWS, ROWS]),
  );
  await waiting.return();
});

test('an LZ4 block may refer to those before it', async () => {
  assert.equal(await attempt('lz4', fixture('linked.lz4')), Buffer.concat(Array(400).fill(ROWS)));
});

/** One block of Hadoop's framing. */
function hadoop(parts, compress) {
  const length = (bytes) => Buffer.from(bytes.length.toString(16).padStart(8, '0'), 'hex');
  return Buffer.concat([
    length(Buffer.concat(parts)),
    ...parts.map((part) => compress(part)).flatMap((part) => [length(part), part]),
  ]);
}

test("Hadoop's framing is known by its extension, and is refused if it is cut or damaged within a block", async () => {
  // An LZ4 block of 15 to 269 literals.
  const literals = (bytes) => Buffer.concat([Buffer.from([0xf0, bytes.length - 15]), bytes]);
  for (const [kind, compress] of Object.entries({ snappy: snappyCompress, lz4: literals })) {
    const block = hadoop([ROWS.subarray(0, 250), ROWS.subarray(250)], compress);
    assert.equal([sniffCompression(block, `a.csv.${kind}`), sniffCompression(block, 'a.csv')], [kind, undefined]);
    assert.is(sniffCompression(ROWS, `a.csv.${kind}`), undefined);
    for (const size of [1, 65536])
      assert.equal(await attempt(kind, Buffer.concat([block, block]), size), Buffer.concat([ROWS, ROWS]));
    for (let at = 0; at < block.length; at++) {
      assertRefused(await attempt(kind, block.subarray(0, at)), /truncated/);
      const result = await attempt(kind, Buffer.from(block).fill(block[at] ^ 0x55, at, at + 1));
      if (result instanceof Error) assertRefused(result);
      else assert.is(result.length, ROWS.length);
    }
  }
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
    // A damaged count of files may also pass the limit.
    if (result.sqlstate === '54000') assert.match(result.message, 'more members');
    else if (result instanceof Error) assertRefused(result);
    else assert.equal(result, ROWS);
  });
  await fc.assert(property, { seed: 3, numRuns: runs(600) });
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
  assertRefused(await attempt('xz', fixture('sha256.xz')), /SHA-256/);
  assertRefused(await attempt('zstd', fixture('window.zst')), /128 MB/);
});

test('a file that expands enormously comes in small pieces', async () => {
  const bombs = [
    ['gzip', gzipSync(Buffer.alloc(20e6)), 20e6],
    ['zstd', fixture('zeros.zst'), 200e6],
    ['bzip2', fixture('zeros.bz2'), 100e6],
    ['xz', fixture('zeros.xz'), 100e6],
    ['snappy', hadoop([Buffer.alloc(3e6)], snappyCompress), 3e6],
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
