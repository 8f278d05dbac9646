// s3file.read and s3file.describe, which find the format; and `columns` with a computed path.

import * as assert from 'uvu/assert';
import { ownDatabase, scansOf } from '../support/database.js';
import {
  connect,
  createDatabase,
  fails,
  proxy,
  psql,
  put,
  remove,
  rows,
  runProgram,
  sharedPostgres,
  table,
} from '../support/index.js';
import { test } from '../support/test.js';

const ROOT = 's3://mybucket/read/';
const CSV = `'${ROOT}a.csv'`;
const COMPUTED = `'${ROOT}' || 'a.csv'`;
const IDS = [['1'], ['2']];

/** In a session of its own, which has not loaded the library. */
async function fresh(body) {
  const session = await connect();
  return body(session).finally(() => session.end());
}

let db;
test.before(async () => {
  db = await ownDatabase();
  await put(`${ROOT}a.csv`, 'id,name\n1,ash\n2,elm\n');
  await put(`${ROOT}b.jsonl`, '{"id":3,"name":"oak"}\n');
  await put(`${ROOT}c.xml`, '<all><row><id>4</id></row></all>');
  await put(`${ROOT}nameless`, '{"id":5}\n');
  await db.query(`SELECT FROM s3file.unload('SELECT 6 AS id', '${ROOT}d.parquet')`);
});
test.after(() => db.close());

test("read and describe are the format's own functions", async () => {
  for (const [name, format] of [
    ['a.csv', 'csv'],
    ['b.jsonl', 'json'],
    ['c.xml', 'xml'],
    ['d.parquet', 'parquet'],
    ['nameless', 'json'],
  ]) {
    const call = (fn) => `SELECT * FROM s3file.${fn}('${ROOT}${name}', file_column => 'file')`;
    assert.equal(await table(call('read')), await table(call(`${format}_load`)));
    assert.equal(await table(call('describe')), await table(call(`${format}_describe`)));
  }
});

test('format is obeyed, and an argument of another format is refused', async () => {
  for (const format of ["format => 'txt'", "'TXT'"])
    assert.equal(
      await rows(`SELECT * FROM s3file.read(${CSV}, ${format})`),
      await rows(`SELECT * FROM s3file.txt_load(${CSV})`),
    );
  assert.equal(await rows(`SELECT id FROM s3file.read('${ROOT}nameless', format => 'ndjson')`), [['5']]);
  await fails(`SELECT * FROM s3file.read(${CSV}, format => 'doc')`, '22023', 'format must be');
  for (const from of [
    `read(${CSV}, records => 'a')`,
    `describe(${CSV}, records => 'a')`,
    `read(${COMPUTED}, records => 'a', columns => 'id int')`,
    `read(${CSV}, records => current_setting('s3file_test.unset', true))`,
  ]) {
    await fails(`SELECT * FROM s3file.${from}`, '22023', '"records" is not an option for csv');
  }
});

test('EXPLAIN shows the format that was found', async () => {
  const path = `'${ROOT}nameless'`;
  for (const call of [`read(${path})`, `read(${path}::text) AS t(id int)`, `read(${path}::text, columns => 'id int')`])
    assert.is((await scansOf(db, `SELECT * FROM s3file.${call}`))[0].Format, 'json', call);
});

test('a view remembers the format, unless there may have been no file', async () => {
  const first = await put(`${ROOT}changing/1.csv`, 'id\n1\n');
  await db.query(`CREATE VIEW changing AS SELECT * FROM s3file.read('${ROOT}changing/')`);
  assert.match(await db.value("SELECT pg_get_viewdef('changing')"), 's3file.csv_load(');
  await remove(first);
  await db.query(
    `CREATE VIEW early AS SELECT * FROM s3file.read('${ROOT}early/', columns => 'id int', allow_empty => true)`,
  );
  assert.equal(await db.rows('TABLE early'), []);
  await put(`${ROOT}early/1.jsonl`, '{"id":7}\n');
  assert.equal(await db.rows('TABLE early'), [['7']]);
});

for (const [name, sql, params, expected = IDS] of [
  ['an expression', `SELECT id FROM s3file.read(${COMPUTED}, columns => 'id int')`],
  ['named arguments', `SELECT * FROM s3file.read(columns => 'id int', delimiter => ',', path => ${COMPUTED})`],
  ['a parameter of type text', "SELECT id FROM s3file.read($1::text, columns => 'id int')", [`${ROOT}a.csv`]],
  ['a parameter of type varchar', "SELECT id FROM s3file.read($1::varchar, columns => 'id int')", [`${ROOT}a.csv`]],
  ['a parameter of no type', "SELECT id FROM s3file.read($1, columns => 'id int')", [`${ROOT}a.csv`]],
  ["a loader's parameter of no type", "SELECT id FROM s3file.csv_load($1, columns => 'id int')", [`${ROOT}a.csv`]],
  ['EXECUTE', `PREPARE p AS SELECT id FROM s3file.read($1, columns => 'id int'); EXECUTE p(${CSV})`],
  [
    'PL/pgSQL',
    `CREATE FUNCTION pg_temp.ids(p text) RETURNS SETOF int LANGUAGE plpgsql
       AS $$ BEGIN RETURN QUERY SELECT id FROM s3file.read(p, columns => 'id int'); END $$;
     SELECT pg_temp.ids(${CSV})`,
  ],
  [
    'an inlined SQL function',
    `CREATE FUNCTION pg_temp.ids(p text) RETURNS SETOF int STABLE LANGUAGE sql
       AS $$ SELECT id FROM s3file.read(p, columns => 'id int') $$;
     SELECT * FROM pg_temp.ids(${CSV})`,
  ],
  [
    'LATERAL, over several formats',
    `SELECT t FROM unnest(ARRAY['a.csv', 'b.jsonl', 'd.parquet']) f, s3file.read('${ROOT}' || f, columns => 'id int') t`,
    undefined,
    [['(1)'], ['(2)'], ['(3)'], ['(6)']],
  ],
  [
    'a subquery that reads another file',
    `SELECT * FROM s3file.read((SELECT f FROM s3file.read(${CSV}, file_column => 'f') LIMIT 1), columns => 'id int', file_column => 'g')`,
    undefined,
    IDS.map(([id]) => [id, `${ROOT}a.csv`]),
  ],
]) {
  test(`columns is enough for a path from ${name}`, () =>
    fresh(async (session) => assert.equal(await session.rows(sql, params), expected)));
}

test('a view on a computed path keeps it computed, and is dumped and restored', async () => {
  await db.query(`CREATE VIEW chosen (number) AS
      SELECT * FROM s3file.read(current_setting('test.path'), columns => 'id int', format => 'csv');
    CREATE VIEW literal AS SELECT * FROM s3file.read(${CSV}, columns => 'id int');
    CREATE VIEW twice AS SELECT * FROM s3file.csv_load(${COMPUTED}, columns => 'id int') AS t(id int);
    CREATE VIEW typed AS SELECT * FROM s3file.read(${COMPUTED}, format => 'csv') AS t(id int)`);
  const { stdout: dump } = await runProgram(['pg_dump', db.database], { env: (await sharedPostgres()).env });
  const PGDATABASE = await createDatabase({ extension: false });
  proxy.reset();
  assert.is((await psql(dump, { env: { PGDATABASE } })).stderr, '');
  assert.equal(proxy.requests, []);
  const read = await psql(`SET test.path = ${CSV}; TABLE chosen; TABLE literal; TABLE twice; TABLE typed`, {
    env: { PGDATABASE },
  });
  assert.is(read.stdout, '1\n2\n'.repeat(4), read.stderr);
});

test('where columns is not enough, the error shows what to write', async () => {
  const columns = "columns => 'id int, name text'";
  for (const [sql, ...words] of [
    [`SELECT * FROM s3file.csv_load(${COMPUTED}, ${columns})`, 'AS t(id int, name text)', 's3file.read'],
    [
      `SELECT * FROM (VALUES (',')) v(d), s3file.read(${COMPUTED}, delimiter => d, ${columns})`,
      'AS t(id int, name text)',
    ],
    [`SELECT * FROM s3file.read(${COMPUTED}, columns => lower('id int'))`, 'AS t('],
    [
      `CREATE FUNCTION pg_temp.f() RETURNS int RETURN (SELECT id FROM s3file.read(${COMPUTED}, ${columns}))`,
      'AS t(id int, name text)',
    ],
    [`SELECT * FROM s3file.read(${COMPUTED}, ${columns}) AS t(id int)`, 'listed twice'],
    [`PREPARE p AS SELECT * FROM s3file.read($1); EXECUTE p(${CSV})`, 'AS t('],
    [`SELECT * FROM s3file.read(${COMPUTED}, 'csv') AS t(id int)`, "format => '...'"],
  ]) {
    await fresh((session) => session.fails(sql, '0A000', ...words));
  }
});

test('list takes recursive after its options', async () => {
  await put(`${ROOT}tree/top.csv`, 'a\n');
  await put(`${ROOT}tree/deep/low.csv`, 'a\n');
  const list = (more) =>
    rows(`SELECT replace(path, '${ROOT}tree/', ''), size FROM s3file.list('${ROOT}tree/', ${more}) ORDER BY 1`);
  assert.equal(await list("'{}'"), [
    ['deep/low.csv', '2'],
    ['top.csv', '2'],
  ]);
  assert.equal(await list('recursive => false'), [
    ['deep/', null],
    ['top.csv', '2'],
  ]);
});

test.run();
