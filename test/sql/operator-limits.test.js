// The longest expressions and limits that are pushed give the answers of a heap table.
import * as assert from 'uvu/assert';
import { test } from '../support/test.js';
import { databaseWith, same } from './aggregate-support.js';

const range = (length, valueAt) => Array.from({ length }, (_, index) => valueAt(index));

let db;
test.before(async () => {
  const rows = range(3000, (id) => [id, id % 7 === 0 ? '' : id % 5, 'ab'.repeat(id % 100)]);
  db = await databaseWith('s3://mybucket/operator-limits/', ['id int', 'n int', 'word text'], rows);
  await db.query('SET jit = off');
});
test.after(() => db.close());

test('a CASE of a thousand arms, and a coalesce of thousands of values', async () => {
  const arms = range(1000, (arm) => `WHEN id IN (${3 * arm}, 4000000) THEN ${arm}.5`).join(' ');
  await same(db, `SELECT n, sum(CASE ${arms} END) FROM $t GROUP BY n`);
  await same(db, `SELECT sum(coalesce(${'n, '.repeat(5000)} id)) FROM $t`);
});

test('hundreds of aggregates, each with its own condition', () =>
  same(db, `SELECT n, ${range(400, (at) => `max(word) FILTER (WHERE id % 400 = ${at})`)} FROM $t GROUP BY n`));

test('a LIKE that could take quadratic time is left to PostgreSQL', async () => {
  const partialRows = async (repeats, op) => {
    const sql = `SELECT count(*) FROM $t WHERE word ${op} '%${'a_'.repeat(repeats)}%'`;
    return (await same(db, sql, { partial: false }))[0]['Partial Rows'];
  };
  for (const op of ['LIKE', 'NOT LIKE']) assert.equal([await partialRows(64, op), await partialRows(65, op)], [1, 0]);
});

test('a long top-N sends only its rows, though the file has them in the worst order', async () => {
  for (const [rest, sent] of [
    ['ORDER BY id DESC LIMIT 2500', 2500],
    ['ORDER BY id / 10 DESC FETCH FIRST 2505 ROWS WITH TIES', 2510],
  ]) {
    const [scan] = await same(db, `SELECT * FROM $t ${rest}`, { pushed: false });
    assert.is(scan['Actual Rows'], sent, rest);
  }
});

test.run();
