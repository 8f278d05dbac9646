// Listings of a directory bucket, played by the proxy, against those of an ordinary one.
import fc from 'fast-check';
import * as assert from 'uvu/assert';
import { compareKeys } from '../../dist/store/location.js';
import { Store } from '../../dist/store/store.js';
import { keys, proxy, put, remove } from '../support/index.js';
import { test } from '../support/test.js';

const DIRECTORY = 'logs--use1-az4--x-s3';
const byBytes = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b));
const unit = fc.constantFrom('a', '-', '0', 'ｚ', '😀');

function rolledUp(all, prefix, shallow) {
  const cut = (key) => key.slice(0, (shallow && key.indexOf('/', prefix.length) + 1) || undefined);
  return [...new Set(all.filter((key) => key.startsWith(prefix)).map(cut))].sort(byBytes);
}

/** Answers backwards, three entries to a page, and refuses what a directory bucket refuses. */
function playDirectoryBucket(all) {
  proxy.rule(({ bucket, query }) => {
    if (bucket !== DIRECTORY) return undefined;
    const { prefix = '', delimiter, 'continuation-token': token = 0 } = query;
    if (!/(^|\/)$/.test(prefix) || query['start-after']) return { status: 400, code: 'InvalidRequest' };
    const rest = rolledUp(all, prefix, delimiter).reverse().slice(Number(token));
    const entries = rest
      .slice(0, 3)
      .map((key) =>
        key.endsWith('/')
          ? `<CommonPrefixes><Prefix>${key}</Prefix></CommonPrefixes>`
          : `<Contents><Key>${key}</Key></Contents>`,
      );
    const more = `<IsTruncated>true</IsTruncated><NextContinuationToken>${Number(token) + 3}</NextContinuationToken>`;
    return {
      status: 200,
      body: `<ListBucketResult>${entries.join('')}${rest.length > 3 ? more : ''}</ListBucketResult>`,
    };
  });
}

test('keys compare as their UTF-8 bytes do', () => {
  const text = fc.string({ unit: fc.constantFrom('a', '\0', 'é', '\ud7ff', 'ｚ', '😀', '😁', '𐀀'), maxLength: 3 });
  const property = fc.property(text, text, (a, b) => Math.sign(compareKeys(a, b)) === byBytes(a, b));
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test('both kinds of bucket list in order, from any prefix and after any key', async () => {
  const name = fc.string({ unit, minLength: 1, maxLength: 2 });
  const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((parts) => `ordered/${parts.join('/')}`);
  const options = fc.record({
    shallow: fc.boolean(),
    startAfter: fc.constantFrom(undefined, 'ordered/0', 'ordered/a/', 'ordered/a/0', 'ordered/ｚ'),
    maxKeys: fc.integer({ min: 1, max: 5 }),
  });
  const prefixes = fc.constantFrom('ordered', 'ordered/', 'ordered/a', 'ordered/a/');
  const paths = fc.uniqueArray(path, { minLength: 8, maxLength: 20 });
  const property = fc.asyncProperty(paths, prefixes, options, async (all, key, chosen) => {
    for (const old of keys('ordered/')) remove(old);
    for (const one of all) await put(one, '');
    playDirectoryBucket(all);
    const expected = rolledUp(all, key, chosen.shallow).filter((one) => byBytes(one, chosen.startAfter ?? '') > 0);
    for (const bucket of ['mybucket', DIRECTORY]) {
      const listed = [];
      for await (const { objects, folders } of Store.open().list({ bucket, key }, chosen)) {
        assert.ok(objects.length + folders.length <= chosen.maxKeys);
        const page = objects.map((object) => object.key);
        listed.push(...(folders.length > 0 ? [...page, ...folders].sort(byBytes) : page));
      }
      assert.equal(listed, expected);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("a directory bucket's later folders are not listed until they are wanted", async () => {
  playDirectoryBucket(['t/a/1', 't/b/1', 't/c/1']);
  await Store.open().list({ bucket: DIRECTORY, key: 't/' }, { startAfter: 't/b' }).next();
  assert.equal(
    proxy.requests.map(({ query }) => query.prefix),
    ['t/', 't/b/'],
  );
});

test.run();
