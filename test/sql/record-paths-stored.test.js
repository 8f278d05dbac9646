// A view, a table and a feed remember where the records of their files are.

import * as assert from 'uvu/assert';
import { ownDatabase } from '../support/database.js';
import { put } from '../support/index.js';
import { test } from '../support/test.js';

const ROOT = 'record-paths/';

let db;
test.before(async () => {
  db = await ownDatabase();
  await db.query(`CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/${ROOT}')`);
});
test.after(() => db.close());

const book = (id) => `<book><id>${id}</id></book>`;
// biome-ignore format: one format a line
const FILES = {
  json: { first: '{"*":[{"id":1},{"id":2}]}', one: '{"*":[{"id":3}]}', none: '{"*":[]}', other: '[{"id":4}]', option: 'records' },
  xml: { first: `<c>${book(1)}${book(2)}</c>`, one: `<c>${book(3)}</c>`, none: '<c/>', other: '<c><cd><id>4</id></cd><cd><id>5</id></cd></c>', option: 'row_element' },
};

for (const [format, { first, one, none, other, option }] of Object.entries(FILES)) {
  test(`views and foreign tables over ${format}`, async () => {
    const replace = (content) => put(`${ROOT}stored.${format}`, content);
    const path = await replace(first);
    await db.query(`
      CREATE VIEW ${format}_1 AS SELECT * FROM s3file.${format}_load('${path}');
      CREATE VIEW ${format}_2 AS SELECT * FROM s3file.read('${path}', columns => 'id int');
      CREATE FOREIGN TABLE ${format}_3 () SERVER lake OPTIONS (path '${path}');
      CREATE FOREIGN TABLE ${format}_4 (id int) SERVER lake OPTIONS (path '${path}')`);
    for (const number of [1, 2, 3, 4]) {
      const query = `SELECT id FROM ${format}_${number}`;
      for (const [content, ids] of [
        [first, ['1', '2']],
        [one, ['3']],
        [none, []],
      ]) {
        await replace(content);
        assert.equal((await db.rows(query)).flat(), ids, query);
      }
      await replace(other);
      await db.fails(query, '22P04', option);
    }
  });

  test(`a feed of ${format}`, async () => {
    await db.query(`CREATE TABLE ${format}_feed (id int, absent text)`);
    const ingest = `SELECT rows FROM s3file.ingest('${format}_feed', 's3://mybucket/${ROOT}${format}/')`;
    for (const [index, [content, count]] of [
      [first, '2'],
      [one, '1'],
      [none, '0'],
    ].entries()) {
      await put(`${ROOT}${format}/${index}.${format}`, content);
      assert.equal(await db.rows(ingest), [[count]]);
    }
    await put(`${ROOT}${format}/9.${format}`, other);
    await db.fails(ingest, '22P04', `9.${format}`, option);
  });
}

test("a table with a column for the wrapper's key takes the wrapper", async () => {
  const path = await put(`${ROOT}whole.json`, '{"data":[{"id":1},{"id":2}]}');
  await db.query(`CREATE TABLE whole (data jsonb); SELECT s3file.ingest('whole', '${path}')`);
  assert.equal(await db.rows('SELECT jsonb_array_length(data) FROM whole'), [['2']]);
});

test.run();
