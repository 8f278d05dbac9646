// ORDER BY ... LIMIT goes to the sidecar. analytics.test.js checks the answers of many more such queries.
import * as assert from 'uvu/assert';
import { ownDatabase, scansOf } from '../support/database.js';
import { put } from '../support/index.js';
import { lines } from '../support/load.js';
import { test } from '../support/test.js';

const ROWS = 5000;

let db;
test.before(async () => {
  db = await ownDatabase();
  const path = await put(
    'top/a.csv',
    lines(ROWS, (id) => `${id},${id % 500},n${id}`, 'id,score,name\n'),
  );
  await db.query(`CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/top/');
    CREATE FOREIGN TABLE files (id int, score int, name text COLLATE "en-x-icu") SERVER lake OPTIONS (path '${path}');
    CREATE TABLE heap AS TABLE files; CREATE SEQUENCE numbers;
    CREATE VIEW called AS SELECT * FROM s3file.csv_load('${path}'); SET plan_cache_mode = force_generic_plan`);
});
test.after(() => db.close());

const scanOf = async (sql) => (await scansOf(db, sql, 'ANALYZE'))[0];
const sameAsHeap = async (sql) =>
  assert.equal((await db.rows(sql)).sort(), (await db.rows(sql.replace(/files|called/, 'heap'))).sort(), sql);

test('EXPLAIN shows the keys and the count, and few rows are sent', async () => {
  for (const [rest, keys, count] of [
    ['files ORDER BY id DESC LIMIT 3 OFFSET 2', ['id DESC'], 5],
    ['called ORDER BY score NULLS FIRST, id DESC NULLS LAST LIMIT 2', ['score NULLS FIRST', 'id DESC NULLS LAST'], 2],
    ['files WHERE id % 7 = 0 ORDER BY id LIMIT (SELECT 4)', ['id'], 4],
    ['files ORDER BY score DESC FETCH FIRST 11 ROWS WITH TIES', ['score DESC'], 11],
    ['files ORDER BY name COLLATE "C" LIMIT 1', ['name'], 1],
    ['files ORDER BY score * id DESC, id LIMIT 2', ['(score * id) DESC', 'id'], 2],
    // Only PostgreSQL knows the order of the names, so it gets every row with the best score.
    ['files ORDER BY score, name DESC LIMIT 2', ['score'], 2],
  ]) {
    const sql = `SELECT id FROM ${rest}`;
    const scan = await scanOf(sql);
    assert.equal([scan['Pushed Top-N'], scan['Top-N Rows']], [keys, count], sql);
    assert.ok(scan['Actual Rows'] + (scan['Rows Removed by Filter'] ?? 0) < ROWS / 20, sql);
    await sameAsHeap(sql);
  }
});

test("a generic plan sends each execution's own count and condition", async () => {
  await db.query('PREPARE first(int, int) AS SELECT id FROM files WHERE score < $1 ORDER BY id DESC LIMIT $2');
  assert.equal((await db.rows('EXECUTE first(2, 3)')).flat(), ['4501', '4500', '4001']);
  assert.is((await scanOf('EXECUTE first(400, 7)'))['Top-N Rows'], 7);
  assert.is((await db.rows('EXECUTE first(1, NULL)')).length, 10);
});

test('nothing is sent where the sidecar cannot tell which rows come first', async () => {
  for (const sql of [
    'SELECT id FROM files ORDER BY name LIMIT 2',
    'SELECT id FROM files ORDER BY name USING ~>~, id % 2 LIMIT 2',
    'SELECT id FROM files ORDER BY id::text LIMIT 2',
    "SELECT id FROM files WHERE md5(name) < '1' ORDER BY id LIMIT 2",
    'SELECT id FROM files ORDER BY id OFFSET 4998',
    'SELECT id, count(*) OVER () FROM files ORDER BY id LIMIT 2',
    'SELECT * FROM (SELECT id FROM files ORDER BY id OFFSET 0) s WHERE id > 9 LIMIT 2',
    // Every row ties on the outer key, whatever the order beneath it.
    'SELECT id FROM (SELECT * FROM files WHERE score = 1 ORDER BY score, id) s ORDER BY score FETCH FIRST 1 ROW WITH TIES',
  ]) {
    assert.is((await scanOf(sql))['Pushed Top-N'], undefined, sql);
    await sameAsHeap(sql);
  }
  const numbered = "SELECT n FROM (SELECT id, nextval('numbers') AS n FROM files) s ORDER BY id DESC LIMIT 1";
  assert.is(await db.value(numbered), String(ROWS));
});

test.run();
