// The frames that begin a file, and that say which fields it lacks, are not trusted either.

import * as assert from 'uvu/assert';
import { ownDatabase } from '../support/database.js';
import { bytesOf, frame, int, sized, startFakeSidecar } from '../support/fake-sidecar.js';
import { put } from '../support/index.js';
import { test } from '../support/test.js';

const header = frame('H', JSON.stringify({ fields: [0, 1], dataFields: 2, capture: false, unit: 'line' }));
const file = (...version) => frame('F', 's3://mybucket/frames/a.csv', ...version);
const absent = (field) => frame('A', int(32, field));
const rowOf = (first) => frame('R', int(32, 1), int(64, 0), int(16, 2), first, int(32, -1));
const row = rowOf(sized('a'));

let db;
let fake;
test.before(async () => {
  [db, fake] = await Promise.all([ownDatabase(), startFakeSidecar()]);
  const path = await put('frames/a.csv', 'v\na\n');
  await db.query(`CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${path}');
    CREATE FOREIGN TABLE t (v text, w text OPTIONS (missing_value 'kept')) SERVER lake OPTIONS (path '${path}');
    SET s3file.sidecar_url = '${fake.url}'`);
});
test.after(async () => {
  await db.close();
  fake.stop();
});

function answer(...frames) {
  const count = frames.filter((bytes) => bytes.toString('latin1', 0, 1) === 'R').length;
  fake.on('scan', () => bytesOf(...frames, frame('C', int(64, count))));
}

test('a field is absent until the next file, and one that the row does not have changes nothing', async () => {
  answer(header, file(), absent(1), absent(1), absent(1500), row, row, file(), row);
  assert.equal((await db.rows('SELECT w, v FROM t')).flat(), ['kept', 'a', 'kept', 'a', null, 'a']);
});

for (const [name, ...frames] of [
  ['an absent field before the header', absent(1), header],
  ['an absent field with no number', header, frame('A')],
  ['an absent field with a long number', header, frame('A', int(64, 1))],
  ['an absent field of -1', header, absent(-1)],
  ['an absent field beyond any table', header, absent(2 ** 31 - 1)],
  ['an absent field that has no missing_value', header, absent(0), rowOf(int(32, -1))],
  ['a file before the header', file('\0v1'), header],
]) {
  test(name, async () => {
    answer(...frames);
    await db.fails('TABLE t', '08P01');
  });
}

test('a version may be any bytes, and only has to stay the same', async () => {
  for (const version of [[0], [0, 0xff, 0xfe], [0, 0, 0], `\0${'x'.repeat(1e6)}`]) {
    answer(header, file(version), row, frame('F'), frame('F', [0]), file(version), row);
    assert.is((await db.rows('TABLE t')).length, 2);
    answer(header, file(version), row, file('\0other'), row);
    await db.fails('TABLE t', '40001');
  }
});

test.run();
