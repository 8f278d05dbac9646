// A folder that is read while an export to it is being written or replaced.

import * as assert from 'uvu/assert';
import { connect, gate, get, keys, proxy, put, remove, rows, until, value } from '../support/index.js';
import { test } from '../support/test.js';

const B = 's3://mybucket/readers';
const unload = (folder, from) =>
  `SELECT FROM s3file.unload('SELECT i % 3 AS k, i FROM generate_series(${from}, ${from + 5}) i', '${B}/${folder}/',
                             format => 'csv', partition_by => 'k', overwrite => true)`;
const read = (path) =>
  value(`SELECT string_agg(i::text, ',' ORDER BY i)
         FROM s3file.csv_load('${B}/${path}', columns => 'i int', allow_empty => true)`);
const [OLD, NEW] = ['1,2,3,4,5,6', '11,12,13,14,15,16'];
const isManifest = ({ method, key }) => method === 'PUT' && key.endsWith('_manifest.json');
const parts = (folder) => keys(`readers/${folder}/`).filter((key) => key.includes('/part-'));

/** Starts an export, and holds back its requests of this kind until the returned function is called. */
async function heldAt(isHeld, sql) {
  const hold = gate();
  let reached = false;
  proxy.rule((request) => {
    reached ||= isHeld(request);
    return isHeld(request) && { before: () => hold.resumed };
  });
  const running = (await connect()).query(sql);
  await until(() => reached);
  return async () => {
    hold.resume();
    await running;
  };
}

test('a first export is not seen until it is whole, but its neighbours are', async () => {
  await rows(unload('first/a', 1));
  await put('readers/first/other.csv', 'i\n100\n');
  const finish = await heldAt(isManifest, unload('first/b', 11));
  assert.is(parts('first/b').length, 3);
  assert.is(await read('first/'), `${OLD},100`);
  assert.is(await read('first/b/k=1/*.csv'), null);
  await finish();
  assert.is(await read('first/'), `${OLD},${NEW},100`);
  assert.equal(keys('readers/first/b/_'), ['readers/first/b/_manifest.json']);
});

test('while both sets of files are there, the manifest says which is read', async () => {
  await rows(unload('both', 1));
  let finish = await heldAt(isManifest, unload('both', 11));
  assert.is(parts('both').length, 6);
  for (const path of ['both/', 'both/**/*.csv']) assert.is(await read(path), OLD);
  assert.is(await read('both/k=1/'), '1,4');
  await finish();

  finish = await heldAt(({ method, key }) => method === 'DELETE' && !key.includes('k=0'), unload('both', 1));
  await put('readers/both/k=9/by-hand.csv', 'i\n100\n');
  assert.is(await read('both/'), `${OLD},100`);
  assert.is(await value(`SELECT count(*) FROM s3file.list('${B}/both/')`), '4');
  await finish();
});

test('an export that is replaced at any step of the listing is seen whole', async () => {
  const writer = await connect();
  for (let step = 1; step <= 8; step++) {
    const folder = `step${step}`;
    proxy.rule(() => undefined);
    await rows(unload(folder, 1));
    let looks = 0;
    proxy.rule(({ method, key, query }) => {
      const isLook = method === 'HEAD' || (!key && !query['max-keys']);
      return isLook && ++looks === step && { before: () => writer.query(unload(folder, 11)) };
    });
    const seen = await rows(`SELECT path FROM s3file.list('${B}/${folder}/')`);
    const ids = new Set(seen.map(([path]) => path.slice(-16)));
    assert.equal([seen.length, ids.size], [3, 1], `step ${step}`);
  }
});

test('copies of an export are read, with its manifest or without, and so is one that has lost a partition', async () => {
  await rows(unload('source', 1));
  for (const key of keys('readers/source/')) {
    await put(key.replace('source', 'copy'), await get(key));
    if (key.includes('/part-')) await put(key.replace('source', 'bare'), await get(key));
  }
  remove(parts('source')[0]);
  assert.equal([await read('copy/'), await read('bare/'), await read('source/')], [OLD, OLD, '1,2,4,5']);
});

test('what a killed export left stays hidden, and goes with the next one', async () => {
  await put('readers/killed/_unfinished-0123456789ab', '');
  await put('readers/killed/k=0/part-000000-0123456789ab.csv', 'i\n3\n');
  assert.is(await read('killed/'), null);
  await rows(unload('killed', 11));
  assert.is(await read('killed/'), NEW);
  assert.is(keys('readers/killed/').length, 4);
});

test.run();
