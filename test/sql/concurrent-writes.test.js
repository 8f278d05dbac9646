// UPDATE, MERGE and FOR UPDATE test a row again after waiting for its writer. None may be skipped or mixed up.

import * as assert from 'uvu/assert';
import { connect, fails, put, rows, until, value } from '../support/index.js';
import { test } from '../support/test.js';

const FILE = "s3file.json_load('s3://mybucket/writes/deltas.jsonl')";
const UNION = `(SELECT * FROM ${FILE} WHERE id < 2 UNION ALL SELECT * FROM ${FILE} WHERE id >= 2)`;

async function againstWriter(statement, settings = '') {
  await put(
    'writes/deltas.jsonl',
    '{"id":1,"add":10,"note":"a"}\n{"id":2,"add":20,"note":"b"}\n{"id":3,"add":30,"note":"c"}\n',
  );
  await rows(
    'DROP TABLE IF EXISTS counters; CREATE TABLE counters (id int PRIMARY KEY, n int); INSERT INTO counters SELECT i, 0 FROM generate_series(1, 3) i',
  );
  const [writer, loader] = [await connect(), await connect()];
  await writer.query('BEGIN; UPDATE counters SET n = n + 1 WHERE id >= 2');
  const result = loader.rows(settings + statement);
  await until(async () => (await value(`SELECT cardinality(pg_blocking_pids(${loader.processID}))`)) === '1');
  await writer.query('COMMIT');
  const returned = await result;
  await Promise.all([writer.end(), loader.end()]);
  return { returned, counters: (await rows('SELECT n FROM counters ORDER BY id')).flat() };
}

for (const [plan, settings] of [
  ['a hash join', 'SET enable_nestloop = off; SET enable_mergejoin = off;'],
  [
    'a nested loop',
    'SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_material = off; SET enable_indexscan = off; SET enable_bitmapscan = off;',
  ],
]) {
  for (const [name, statement] of [
    ['UPDATE', `UPDATE counters c SET n = n + f.add FROM ${FILE} f WHERE f.id = c.id`],
    [
      'UPDATE with a filter and an ordinal',
      `UPDATE counters c SET n = n + f.add FROM ${FILE} WITH ORDINALITY f WHERE ordinality = c.id AND note <> ''`,
    ],
    [
      'UPDATE with the whole row',
      `UPDATE counters c SET n = n + (to_jsonb(f)->>'add')::int FROM ${FILE} f WHERE f.id = c.id`,
    ],
    ['UPDATE from a union', `UPDATE counters c SET n = n + f.add FROM ${UNION} f WHERE f.id = c.id`],
    ['UPDATE with a subquery', `UPDATE counters c SET n = n + (SELECT add FROM ${FILE} f WHERE f.id = c.id)`],
    [
      'UPDATE with a lateral path',
      `UPDATE counters c SET n = n + f.add FROM (VALUES ('deltas', 1), ('deltas', 2), ('deltas', 3)) v(name, id),
         s3file.json_load('s3://mybucket/writes/' || v.name || '.jsonl') AS f(id int, add int) WHERE f.id = v.id AND f.id = c.id`,
    ],
    [
      'UPDATE with a path that is a subquery',
      `UPDATE counters c SET n = n + (SELECT add FROM s3file.json_load((SELECT 's3://mybucket/writes/deltas.jsonl' WHERE c.id > 0)) AS f(id int, add int) WHERE f.id = c.id)`,
    ],
    [
      'UPDATE with a semi-join',
      `UPDATE counters c SET n = n + 10 * id WHERE id IN (SELECT id FROM ${FILE} WHERE note <> '')`,
    ],
    [
      'MERGE',
      `MERGE INTO counters c USING ${FILE} f ON f.id = c.id WHEN MATCHED THEN UPDATE SET n = n + f.add WHEN NOT MATCHED THEN INSERT VALUES (f.id, -1)`,
    ],
  ]) {
    test(`${name}, by ${plan}`, async () =>
      assert.equal((await againstWriter(statement, settings)).counters, ['10', '21', '31']));
  }
}

test('SELECT FOR UPDATE', async () => {
  const { returned } = await againstWriter(
    `SELECT c.n, f.note FROM counters c JOIN ${FILE} f USING (id) ORDER BY id FOR UPDATE OF c`,
  );
  assert.equal(returned, [
    ['0', 'a'],
    ['1', 'b'],
    ['1', 'c'],
  ]);
});

test("the copy kept for that test does not count as reading an XML file's _errors", async () => {
  const path = await put('writes/nested.xml', '<r><row><id>1</id></row><row><id><x/></id></row></r>');
  await rows('CREATE TEMP TABLE t (id bigint)');
  await fails(
    `UPDATE t SET id = f.id FROM (SELECT 1) one, s3file.xml_load('${path}') f WHERE (f.id = t.id) IS NOT FALSE; INSERT INTO t VALUES ('1');
               MERGE INTO t USING s3file.xml_load('${path}') f ON f.id = t.id WHEN NOT MATCHED THEN INSERT VALUES (f.id)`,
    '22P04',
    'nested',
  );
});

test.run();
