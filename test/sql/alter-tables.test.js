// A foreign table's column keeps its field through any ALTER.

import * as assert from 'uvu/assert';
import { duckFile } from '../formats/parquet-files.js';
import { ownDatabase } from '../support/database.js';
import { createDatabase, psql, put, runProgram, sharedPostgres } from '../support/index.js';
import { lines } from '../support/load.js';
import { test } from '../support/test.js';

const ROOT = 's3://mybucket/alter/';
let db;

test.before(async () => {
  db = await ownDatabase();
  await db.rows(`CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}')`);
  await put('alter/bare/k=7/a.csv', 'a,b,c,d\n');
  await put('alter/people.jsonl', '{"id":1,"login":"fig"}\n');
});
test.after(() => db.close());

const create = (name, columns, path, more = '') =>
  db.rows(`CREATE FOREIGN TABLE ${name} (${columns}) SERVER lake OPTIONS (path '${ROOT}${path}' ${more})`);
const bare = (name, columns, more = '') => create(name, columns, 'bare/', `, header 'false' ${more}`);
const all = async (name) => (await db.rows(`TABLE ${name}`)).map((row) => row.map((cell) => cell ?? '-').join(''));

test('with no header, a dropped column leaves the others on their fields', async () => {
  await bare('dropping', 'one text, two text, three text');
  await db.rows('ALTER FOREIGN TABLE dropping DROP two');
  assert.equal(await all('dropping'), ['ac']);
  await db.rows('ALTER TABLE dropping DROP three, ADD four text, ADD five text');
  assert.equal(await all('dropping'), ['ad-']);

  await bare('several', 'one text, two text, three text, four text');
  await db.rows('ALTER FOREIGN TABLE several DROP three, DROP one');
  assert.equal(await all('several'), ['bd']);
  await db.rows('ALTER FOREIGN TABLE several DROP two');
  assert.equal(await all('several'), ['d']);

  await bare('inferred', '');
  await db.rows('ALTER FOREIGN TABLE inferred DROP column_2');
  assert.equal(await all('inferred'), ['acd7']);
});

test("a dropped column that was a folder's or the path's held no field, whatever it was last called", async () => {
  await bare('keyed', 'k int, f text, one text, two text', ", file_column 'f'");
  await db.rows('ALTER FOREIGN TABLE keyed RENAME k TO shop');
  assert.is(await db.value('SELECT shop FROM keyed'), '7');
  await db.rows('ALTER FOREIGN TABLE keyed DROP shop, DROP f');
  assert.equal(await all('keyed'), ['ab']);
});

test('a column that goes with its type counts as dropped, whoever drops it', async () => {
  const other = await db.login('alter_typist');
  await other.rows('CREATE DOMAIN word AS text');
  await bare('cascaded', 'one text, two word, three text');
  await other.rows('DROP DOMAIN word CASCADE');
  assert.equal(await all('cascaded'), ['ac']);
});

test('column_N names field N', async () => {
  await bare('picked', "x text OPTIONS (source_name 'column_3'), y text, column_1 text");
  assert.equal(await all('picked'), ['cda']);
  await bare('twice', "x text, y text OPTIONS (source_name 'column_1')");
  await db.fails('TABLE twice', '22023', 'both stand for field 1');
});

test('a renamed column keeps its field, through a parent too', async () => {
  await create('people', 'id int, login text', 'people.jsonl');
  await db.rows('ALTER FOREIGN TABLE people RENAME login TO name; ALTER TABLE people RENAME name TO nick');
  assert.equal(await all('people'), ['1fig']);

  await db.rows(`CREATE TABLE everyone (id int, login text) PARTITION BY LIST (id);
                 CREATE TABLE some_ones PARTITION OF everyone FOR VALUES IN (1) PARTITION BY LIST (id);
                 CREATE FOREIGN TABLE ones PARTITION OF some_ones DEFAULT SERVER lake OPTIONS (path '${ROOT}people.jsonl');
                 ALTER TABLE everyone RENAME login TO name;
                 ALTER TABLE everyone ADD score int NOT NULL DEFAULT 5`);
  assert.equal(await all('everyone'), ['1fig5']);
});

test('a column that is dropped and added again reads its field by name', async () => {
  await put('alter/again.csv', 'id,n\n1,2\n');
  await create('again', 'id int, n text', 'again.csv');
  await db.rows('ALTER FOREIGN TABLE again DROP n; ALTER FOREIGN TABLE again ADD n int DEFAULT 9');
  assert.equal(await all('again'), ['12']);
});

const parquet = async (query) => (await duckFile(query)).bytes;

for (const [format, files] of [
  ['csv', async () => ['id\n1\n', 'id,n\n2,20\n3,\n']],
  ['json', async () => ['{"id":1}\n', '{"id":2,"n":20}\n{"id":3}\n']],
  ['xml', async () => ['<r><row><id>1</id></row></r>', '<r><row><id>2</id><n>20</n></row><row><id>3</id></row></r>']],
  [
    'parquet',
    async () => [await parquet('SELECT 1 AS id'), await parquet('FROM (VALUES (2, 20), (3, NULL)) t(id, n)')],
  ],
]) {
  test(`an added column takes its default only in the ${format} files that lack it`, async () => {
    for (const [index, content] of (await files()).entries()) await put(`alter/${format}/${index}.${format}`, content);
    const name = `grown_${format}`;
    const found = (where = '') =>
      db.value(`SELECT string_agg(id || '=' || coalesce(n::text, '-'), ' ') FROM ${name} ${where}`);
    await create(name, 'id int', `${format}/`);
    await db.rows(
      `ALTER FOREIGN TABLE ${name} ADD n int DEFAULT 2 + 5, ADD never text, ADD seen timestamptz DEFAULT now()`,
    );
    assert.is(await found(), '1=7 2=20 3=-');
    assert.equal(
      [await found('WHERE n = 7'), await found('WHERE n IS NULL'), await found('WHERE n > 7')],
      ['1=7', '3=-', '2=20'],
    );
    assert.equal(await db.rows(`SELECT count(never), count(seen) FROM ${name}`), [['0', '0']]);
    await db.rows(`ALTER FOREIGN TABLE ${name} ALTER n DROP DEFAULT, ALTER n TYPE numeric(4,1); ANALYZE ${name}`);
    assert.is(await found(), '1=7.0 2=20.0 3=-');

    await db.rows(`ALTER FOREIGN TABLE ${name} ALTER n SET NOT NULL`);
    await db.fails(`SELECT n FROM ${name}`, '23502', `${format}/1.${format}`, '"n"');
    assert.is(await db.value(`SELECT sum(id) FROM ${name}`), '6');
  });
}

test('a column that was there from the start must still be in every file', async () => {
  for (const format of ['csv', 'parquet']) {
    await create(`whole_${format}`, 'id int, n int DEFAULT 7', `${format}/`);
    await db.rows(`ALTER FOREIGN TABLE whole_${format} ADD IF NOT EXISTS n int DEFAULT 7`);
    await db.fails(`TABLE whole_${format}`, '42703', 'has no column "n"');
  }
});

test('a large file of records lacks a key only if none of them has it', async () => {
  const records = (last) => lines(40_000, (id) => (id === 20_011 ? last : `{"id":${id}}`));
  await put('alter/large/a.jsonl', records('{"id":0}'));
  await put('alter/large/b.jsonl', records('{"id":0,"n":100}'));
  await create('large', 'id int', 'large/');
  await db.rows('ALTER FOREIGN TABLE large ADD n int DEFAULT 1');
  assert.is(await db.value('SELECT sum(n) FROM large'), '40100');
});

test("defaults keep their value in any session, and may be a domain's or stand for a folder", async () => {
  await put('alter/mixed/a.csv', 'id\n1\n');
  await put('alter/mixed/k=3/a.csv', 'id\n2\n');
  await create('mixed', 'id int', 'mixed/');
  await db.rows(`CREATE DOMAIN code AS text NOT NULL DEFAULT 'x''y';
                 SET datestyle = 'SQL, DMY';
                 ALTER FOREIGN TABLE mixed ADD day date DEFAULT '03/04/2024', ADD c code, ADD k int DEFAULT 9;
                 RESET datestyle`);
  assert.equal(await all('mixed'), ["12024-04-03x'y9", "22024-04-03x'y3"]);
  assert.is(await db.value('SELECT id FROM mixed WHERE k = 9'), '1');
});

test('a dump keeps all of this', async () => {
  const { env } = await sharedPostgres();
  const dump = await runProgram(['pg_dump', db.database], { env });
  const PGDATABASE = await createDatabase({ extension: false });
  const tables = ['dropping', 'several', 'keyed', 'people', 'everyone', 'mixed'];
  const restored = await psql(dump.stdout, { env: { PGDATABASE } });
  assert.is(restored.status, 0, restored.stderr);
  const script = tables.map((name) => `TABLE ${name};`).join('\n');
  const [before, after] = await Promise.all(
    [db.database, PGDATABASE].map((name) => psql(script, { env: { PGDATABASE: name } })),
  );
  assert.equal([after.status, after.stdout], [0, before.stdout]);
});

test('a column that is added beside one in another case never takes its field', async () => {
  await put('alter/case/one.csv', 'id,login\n1,fig\n');
  await put('alter/case/both.csv', 'id,login,Login\n1,fig,elm\n');
  await put('alter/case/one.parquet', await parquet("SELECT 1 AS id, 'fig' AS login"));
  await put('alter/case/one.jsonl', '{"id":1,"login":"fig"}\n');
  await put('alter/case/both.jsonl', '{"id":1,"login":"fig","Login":"elm"}\n');
  await put('alter/case/one.xml', '<r><row><id>1</id><login>fig</login></row></r>');
  const altered = async (key, columns = 'id int, "Login" text', first = '') => {
    await db.rows('DROP FOREIGN TABLE IF EXISTS cased');
    await create('cased', columns, `case/${key}`);
    await db.rows(`ALTER FOREIGN TABLE cased ${first} ADD login text`);
  };
  for (const [key, row] of [
    ['one.csv', '1fig-'],
    ['one.parquet', '1fig-'],
    ['both.csv', '1elmfig'],
    ['both.jsonl', '1elmfig'],
  ]) {
    await altered(key);
    assert.equal(await all('cased'), [row], key);
  }

  for (const table of [['one.jsonl'], ['one.xml'], ['one.csv', 'id int', 'ADD "Login" text,']]) {
    await altered(...table);
    await db.fails('TABLE cased', '42703', table[0], '"Login" or "login"', 'source_name');
    assert.equal(await db.rows('SELECT id FROM cased'), [['1']]);
    await db.rows(`ALTER FOREIGN TABLE cased ALTER "Login" OPTIONS (source_name 'login')`);
    assert.equal(await all('cased'), ['1fig-'], table[0]);
  }
});

test.run();
