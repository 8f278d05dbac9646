// A filter on key=value folders gives the rows that PostgreSQL's own test of it would, however much is left unlisted.

import * as assert from 'uvu/assert';
import { put, rows, s3, value } from '../support/index.js';
import { call } from '../support/load.js';
import { test } from '../support/test.js';

/** One row, and after it enough empty files to end a page of the listing. */
async function fill(folder, n, emptyFiles) {
  await put(`${folder}0.csv`, `n\n${n}\n`);
  const empty = await s3.bucket.save([]);
  for (let file = 0; file < emptyFiles; file++) s3.bucket.set(`${folder}e${file}.csv`, empty);
}

test('NULL folders, escapes, OR and NOT', async () => {
  const NULL = '__HIVE_DEFAULT_PARTITION__';
  let n = 0;
  for (const k of ['1', '10', '2', NULL])
    for (const s of ['a', 'a%2Fb', NULL]) await fill(`filters/k=${k}/s=${s}/`, ++n, n % 4 === 1 ? 1000 : 0);
  const from = call('csv_load', 's3://mybucket/filters/', { columns: 'n int, k int, s text' });
  for (const [filter, expected] of [
    ['k IS NULL AND s IS NULL', [12]],
    ["k > 2 AND s = 'a'", [4]],
    ["(k = 10 AND s = 'a') OR (k = 2 AND s = 'a/b')", [4, 8]],
    ["NOT (k = 1 OR s LIKE 'a/%')", [4, 7]],
    ['k NOT IN (1, 10) AND s IS NOT NULL', [7, 8]],
    ["k IS DISTINCT FROM 1 AND s = 'a'", [4, 7, 10]],
  ])
    assert.equal((await rows(`SELECT n FROM ${from} WHERE ${filter} ORDER BY n`)).flat().map(Number), expected, filter);
});

test('a key that is repeated further in is judged by its inner value', async () => {
  await fill('repeated/day=1/copy/day=2/', 1, 1100);
  await fill('repeated/day=1/copy/day=3/', 10, 0);
  await fill('repeated/day=2/copy/day=3/', 100, 0);
  const from = call('csv_load', 's3://mybucket/repeated/', { columns: 'n int, day int' });
  assert.is(await value(`SELECT sum(n) FROM ${from} WHERE day = 3`), '110');
});

test.run();
