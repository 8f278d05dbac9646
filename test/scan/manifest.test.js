// A long manifest is parsed in runs of entries, which must give what parsing it whole would.

import * as assert from 'uvu/assert';
import { S3FileError } from '../../dist/errors.js';
import { readManifest } from '../../dist/sources/files/listing/manifest.js';
import { mutate, runs, seeded } from '../support/mutate.js';
import { test } from '../support/test.js';

function read(text) {
  const bytes = Buffer.from(text);
  const store = { read: async () => bytes, pin: async (location) => ({ ...location, size: 1, etag: 'e' }) };
  return readManifest(store, { bucket: 'b', key: 'm', size: bytes.length, etag: 'e' }, new AbortController().signal);
}

const KEYS = Array.from({ length: 5000 }, (_, n) => `é],{"entries":[${n}\\`);
const ENTRIES = KEYS.map((key) => JSON.stringify({ url: `s3://b/${key}`, meta: { record_count: 2 } })).join(',\n');

test('entries are found whatever surrounds them, and whatever their strings hold', async () => {
  for (const text of [
    `{"entries":[${ENTRIES}]}`,
    `\uFEFF{ "schema": {"entries": [1]}, "a": "entries", "entries" : [ ${ENTRIES} ], "meta": {"record_count": 10000} }`,
  ])
    assert.equal(
      (await read(text)).map(({ key }) => key),
      KEYS,
    );
  assert.equal(await read('{"entries": [ ]}'), []);
});

test('a fault anywhere is an error', async () => {
  const long = `{"url":"s3://b/k","pad":"${'x'.repeat(70_000)}"}`;
  for (const [text, words] of [
    [`{"entries":[${ENTRIES},{"url":1}]}`, 'entries[5000].url'],
    [`{"entries":[${ENTRIES}],"meta":{"record_count":1}}`, 'manifest says 1'],
    [`{"entries":[${long},]}`, 'comma'],
    [`{"entries":[${ENTRIES}],"entries":[{"url":"s3://b/k"}]}`, 'twice'],
    [`{"entries":[${ENTRIES}],"entries":[]}`, 'twice'],
    [`{"entries":[${ENTRIES}`, 'not a manifest'],
    [`{"entries":[${ENTRIES}}}`, 'not a manifest'],
    [`{"entries":[${ENTRIES}]} x`, 'not a manifest'],
    [`{"entries":[[${'{},'.repeat(1_000_000)}1]]}`, 'larger than 2 MB'],
    ['{"entries":{}}', 'entries'],
  ]) {
    const error = await read(text).catch((thrown) => thrown);
    assert.is(error.sqlstate, '22P04');
    assert.match(`${error.message} ${error.detail}`, words);
  }
});

test("a damaged report's manifest gives files or a clear error", async () => {
  const columns = [{ category: 'lineItem', name: 'UnblendedCost', type: 'BigDecimal' }, { name: 'a_b' }];
  const manifests = [
    { fileFormat: 'CSV', fileSchema: 'Bucket, Key, Size', files: [{ key: 'a', size: 1 }] },
    { reportKeys: ['a', 'b'], columns },
    { dataFiles: ['s3://b/a'], columns },
  ].map((manifest) => Buffer.from(JSON.stringify(manifest)));
  const tokens = [...'{}[],:"1', 'null', '\\u0000', '"entries":', '"__proto__":'];
  const outcomes = new Set();
  for (let seed = 0; seed < runs(600); seed++) {
    const random = seeded(seed);
    const result = await read(mutate(random.pick(manifests), random, tokens)).catch((thrown) => thrown);
    assert.ok(Array.isArray(result) || result instanceof S3FileError, `seed ${seed}: ${result}`);
    outcomes.add(result.sqlstate ?? 'files');
  }
  assert.ok(outcomes.has('files') && outcomes.has('22P04'));
});

test("a report's columns are limited by how many files must carry them", async () => {
  const columns = Array.from({ length: 5000 }, (_, n) => ({ name: `column_${n}` }));
  const error = await read(JSON.stringify({ columns, reportKeys: Array(1000).fill('a') })).catch((thrown) => thrown);
  assert.is(error.sqlstate, '54000');
});

test.run();
