// The readers of bundles, over archives that are whole, cut short and damaged.
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import * as assert from 'uvu/assert';
import { contentsOf, unpackTar } from '../../dist/formats/bundle/contents.js';
import { memberBytes, unzipMember } from '../../dist/formats/bundle/member-bytes.js';
import { tarOf, zipOf } from '../support/bundles.js';
import { test } from '../support/test.js';

const FILES = { 'a.csv': 'n\n1\n', [`${'é'.repeat(60)}/b.csv`]: 'n\n2\n'.repeat(200), 'empty.csv': '' };
const TAR = await tarOf(FILES);
const ARCHIVES = { zip: zipOf(FILES), stored: zipOf(FILES, { stored: true }), tar: TAR, tgz: gzipSync(TAR) };

function objectOf(bytes, piece = 65536) {
  const object = {
    path: 's3://mybucket/bundle',
    size: bytes.length,
    fetched: 0,
    sequential: () => false,
    slice: async (start, end) => bytes.subarray(start, end),
    async *stream(start, end) {
      for (let at = start; at < end; at += piece) {
        object.fetched += Math.min(piece, end - at);
        yield bytes.subarray(at, Math.min(at + piece, end));
      }
    },
  };
  return object;
}

/** The members' contents by name, or undefined if it is no bundle. */
async function extract(object) {
  const unpacked = [];
  async function* keep(chunks) {
    for await (const chunk of chunks) yield unpacked[unpacked.push(Buffer.from(chunk)) - 1];
  }
  const contents = await contentsOf(object);
  const members = contents.kind === 'compressed tar' ? await unpackTar(object, keep) : contents.members;
  const files = [];
  for (const { name, size, place } of members ?? []) {
    const temporary = async () =>
      objectOf(place.entry ? await buffer(unzipMember(object, place.entry, object.path)) : Buffer.concat(unpacked));
    const member = memberBytes(object, { path: object.path, size, place }, temporary);
    files.push([name, String(await member.slice(0, size))]);
  }
  return members && Object.fromEntries(files);
}

/** Like `extract`, but a clear refusal gives undefined too. */
const attempt = (bytes) =>
  extract(objectOf(bytes)).catch((error) => {
    assert.ok(['22P04', '54000'].includes(error.sqlstate), error.stack);
    assert.match(error.message, 's3://mybucket/bundle');
  });

test('every archive gives its members, however its bytes arrive', async () => {
  for (const bytes of Object.values(ARCHIVES))
    for (const piece of [1, 7, 512, 65536]) assert.equal(await extract(objectOf(bytes, piece)), FILES);
});

test('an archive that is cut short is refused, even between two members', async () => {
  for (const [kind, bytes] of Object.entries(ARCHIVES)) {
    // A tar ends with two blocks of zeros, of which one proves that it is whole.
    const [length, step] = kind === 'tar' ? [bytes.length - 512, 64] : [bytes.length, 5];
    for (let end = 0; end < length; end += step)
      assert.is(await attempt(bytes.subarray(0, end)), undefined, `${kind} ${end}`);
  }
  assert.is(await attempt(gzipSync(TAR.subarray(0, 1024))), undefined);
});

test('a damaged archive is refused, or gives all its members, with the right bytes if they have checksums', async () => {
  const flips = fc.array(fc.tuple(fc.nat(), fc.integer({ min: 1, max: 255 })), { minLength: 1, maxLength: 3 });
  let refused = 0;
  const property = fc.asyncProperty(fc.constantFrom(...Object.keys(ARCHIVES)), flips, async (kind, changes) => {
    const bytes = Buffer.from(ARCHIVES[kind]);
    for (const [at, mask] of changes) bytes[at % bytes.length] ^= mask;
    const files = await attempt(bytes);
    if (!files) refused++;
    else if (kind === 'tar') assert.is(Object.keys(files).length, 3);
    else assert.equal(Object.values(files), Object.values(FILES));
  });
  await fc.assert(property, { seed: 17, numRuns: 600 });
  assert.ok(refused > 200 && refused < 550, `${refused} were refused`);
});

test('listing a tar jumps over its large members', async () => {
  const object = objectOf(
    await tarOf({ 'a.csv': Buffer.alloc(5e6), 'b.csv': 'b', 'c.csv': Buffer.alloc(5e6), 'd.csv': 'd' }),
  );
  const { members } = await contentsOf(object);
  const starts = await Promise.all(members.map(({ place }) => object.slice(place.offset, place.offset + 1)));
  assert.equal(starts.map(String), ['\0', 'b', '\0', 'd']);
  assert.ok(object.fetched < 500_000);
});

test.run();
