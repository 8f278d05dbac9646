import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { ownDatabase, scansOf } from '../support/database.js';
import { connect, createDatabase, proxy, put, runProgram, sharedPostgres } from '../support/index.js';
import { test } from '../support/test.js';

const ROOT = 's3://mybucket/tables/';
const lines = (count, line) => Array.from({ length: count }, (_, i) => `${line(i)}\n`).join('');
const create = (name, columns, options) => `CREATE FOREIGN TABLE ${name} (${columns}) SERVER lake OPTIONS (${options})`;
const estimated = async (sql) => (await scansOf(db, sql))[0]['Plan Rows'];

let db;
test.before(async () => {
  db = await ownDatabase();
  await db.query(`CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}')`);
  await put('tables/orders.csv', 'ID,Unit Price,note\n1,9.50,a\n007,,"b,c"\n');
  await put('tables/events.jsonl', '{"id":1,"at":"x","tags":[1]}\n{"id":2,"ok":true}\n');
  await put('tables/days/day=2024-01-01/a.csv', 'n,word\n1,a\n');
  await put('tables/days/day=2024-01-02/a.csv', 'word,n\nb,2\n');
});
test.after(() => db.close());

test('listed columns match by name, in any order, or by source_name', async () => {
  const columns = "price numeric OPTIONS (source_name 'Unit Price'), gone int, id int";
  await db.query(create('listed', columns, `path '${ROOT}orders.csv'`));
  await db.fails('TABLE listed', '42703', 'gone', 'allow_missing_columns');
  await db.query('ALTER FOREIGN TABLE listed DROP COLUMN gone');
  assert.equal(await db.rows('SELECT *, l, tableoid::regclass FROM listed l'), [
    ['9.50', '1', '(9.50,1)', 'listed'],
    [null, '7', '(,7)', 'listed'],
  ]);
});

test("a table takes every format, and its loader's arguments", async () => {
  await put('tables/bare', '1|x\nbad|y\n');
  await put('tables/a.xml', '<r><b id="1"><t>x</t></b></r>');
  await put('tables/a.log.gz', gzipSync('one\ntwo\n'));
  const options = "format 'CSV', header 'off', delimiter '|', invalid_row_column 'bad', file_column 'f'";
  await db.query(create('bare', 'n int, w text, f text, bad text', `path '${ROOT}bare', ${options}`));
  await db.query(create('x', '', `path '${ROOT}a.xml', row_element 'b'`));
  await db.query(create('log', '', `path '${ROOT}a.log.gz'`));
  assert.equal(await db.rows('TABLE bare'), [
    ['1', 'x', `${ROOT}bare`, null],
    [null, null, `${ROOT}bare`, 'bad|y'],
  ]);
  assert.equal(await db.rows('SELECT "@id", t FROM x'), [['1', 'x']]);
  assert.equal(await db.rows('SELECT line FROM log'), [['one'], ['two']]);
  await db.query(create('by_bytes', 'n int', `path '${await put('tables/nameless', '{"n":7}')}'`));
  assert.equal(await db.rows('TABLE by_bytes'), [['7']]);
  await db.query(create('not_yet', 'n int', `path '${ROOT}not-yet/', allow_empty 'true', records 'items'`));
  assert.equal(await db.rows('TABLE not_yet'), []);
});

test('a misspelt option is refused at definition, with the nearest spelling', async () => {
  const server = 'CREATE SERVER s FOREIGN DATA WRAPPER s3file OPTIONS';
  for (const [sql, nearest] of [
    [`${server} (scope '${ROOT}', endpont 'http://x')`, 'endpoint'],
    ["ALTER SERVER lake OPTIONS (ADD pathstyle 'true')", 'path_style'],
    ["CREATE USER MAPPING FOR PUBLIC SERVER lake OPTIONS (acces_key_id 'x')", 'access_key_id'],
    [create('t', 'a text', `path '${ROOT}orders.csv', delimeter ','`), 'delimiter'],
    [create('t', 'a text', `pth '${ROOT}orders.csv'`), 'path'],
    [create('t', "a text OPTIONS (sourcename 'b')", `path '${ROOT}orders.csv'`), 'source_name'],
  ]) {
    await db.fails(sql, 'HV00D', `Perhaps you meant the option "${nearest}"`);
  }
  await db.fails(create('t', '', `path '${ROOT}a', format 'json', delimiter ','`), 'HV00D', 'records');
  await db.fails(`IMPORT FOREIGN SCHEMA "." FROM SERVER lake INTO public OPTIONS (heder 'f')`, 'HV00D', '"header"');
  assert.equal(proxy.requests, []);
});

test('a missing option or a bad value is refused at definition', async () => {
  const server = (options) => `CREATE SERVER s FOREIGN DATA WRAPPER s3file OPTIONS (${options})`;
  const mapping = (options) => `CREATE USER MAPPING FOR PUBLIC SERVER lake OPTIONS (${options})`;
  const csv = (option) => create('t', 'a text', `path '${ROOT}orders.csv', ${option}`);
  const folder = (option) => create('t', 'a text', `path '${ROOT}days/', ${option}`);
  await db.fails(server("region 'us-east-1'"), 'HV00J', '"scope" is required');
  await db.fails(create('t', 'a text', "format 'csv'"), 'HV00J', '"path" is required');
  for (const [sql, word] of [
    [server("scope 'mybucket/raw'"), 'scope'],
    [server("scope 's3://my bucket/'"), 'scope'],
    [server("scope 's3://mybucket/raw/../'"), 'scope'],
    [server(`scope '${ROOT}', anonymous 'maybe'`), 'true or false'],
    [server(`scope '${ROOT}', endpoint '127.0.0.1:9000'`), 'endpoint'],
    [server(`scope '${ROOT}', endpoint 'http://'`), 'endpoint'],
    [server(`scope '${ROOT}', region 'a/b'`), 'region'],
    [mapping("access_key_id 'x'"), 'secret_access_key'],
    [mapping("session_token 'x'"), 'access_key_id'],
    [mapping("role_arn ''"), 'role_arn'],
    [mapping("access_key_id E'x\\n', secret_access_key 'y'"), 'access_key_id'],
    [create('t', 'a text', "path '/etc/passwd'"), 'path'],
    [csv("format 'orc'"), 'format'],
    [csv("header 'perhaps'"), 'true or false'],
    [csv("skip_rows '-1'"), 'whole number'],
    [csv("encoding 'klingon'"), 'encoding'],
    [csv("shard '3/2'"), 'shard'],
    [csv("records 'a'"), 'csv'],
    [folder("encoding 'klingon'"), 'encoding'],
  ]) {
    await db.fails(sql, '22023', word);
  }
  assert.equal(proxy.requests, []);
});

test('() infers the columns, as the first thing that a session does', async () => {
  const fresh = await connect({ database: db.database });
  await fresh.query(create('events', '', `path '${ROOT}events.jsonl'`)).finally(() => fresh.end());
  assert.equal(await db.table('TABLE events'), await db.table(`SELECT * FROM s3file.json_load('${ROOT}events.jsonl')`));
  await db.query(`SET session_replication_role = replica; ${create('"Da ys"', '', `path '${ROOT}days/'`)}; RESET ALL`);
  assert.equal(await db.table('TABLE "Da ys"'), {
    columns: ['n', 'word', 'day'],
    types: ['bigint', 'text', 'date'],
    rows: [
      ['1', 'a', '2024-01-01'],
      ['2', 'b', '2024-01-02'],
    ],
  });
});

test('() leaves no table if it fails, and leaves other tables alone', async () => {
  await db.fails(create('nothing', '', `path '${ROOT}absent.csv'`), '58P01', 'absent.csv');
  assert.is(await db.value("SELECT to_regclass('nothing')"), null);
  await db.query(`CREATE FOREIGN DATA WRAPPER other; CREATE SERVER elsewhere FOREIGN DATA WRAPPER other;
    CREATE FOREIGN TABLE theirs () SERVER elsewhere; ${create('IF NOT EXISTS theirs', '', `path '${ROOT}orders.csv'`)}`);
  assert.is(await db.value("SELECT relnatts FROM pg_class WHERE relname = 'theirs'"), '0');
});

test('an inferred table keeps its columns, and they can be renamed and retyped', async () => {
  const path = await put('tables/kept/a.csv', 'id,"it\'s \\ ""odd"""\n007,x\n');
  await db.query(create('kept', '', `path '${ROOT}kept/'`));
  await put(path, 'extra,id,"it\'s \\ ""odd"""\ne,008,y\n');
  await db.query('ALTER FOREIGN TABLE kept RENAME id TO code');
  assert.equal(await db.rows('TABLE kept'), [['008', 'y']]);
  await db.query('ALTER FOREIGN TABLE kept ALTER code TYPE int');
  assert.equal(await db.rows('TABLE kept'), [['8', 'y']]);
});

async function imported(folder, choice = '', options = '') {
  await db.query(`DROP SCHEMA IF EXISTS staging CASCADE; CREATE SCHEMA staging;
    IMPORT FOREIGN SCHEMA ${folder} ${choice} FROM SERVER lake INTO staging ${options}`);
  const names = "SELECT relname FROM pg_class WHERE relnamespace = 'staging'::regnamespace ORDER BY 1";
  return (await db.rows(names)).flat();
}

test('IMPORT FOREIGN SCHEMA makes a table of each file and each folder', async () => {
  await put('tables/2024/Orders.csv.gz', gzipSync('id\n1\n'));
  await put('tables/2024/orders.jsonl', '{"id":2}\n');
  await put("tables/2024/it's [1].v2.tsv", 'a\tb\n3\t4\n');
  await put('tables/2024/visits/day=1/a.jsonl', '{"n":5}\n');
  for (const key of ['_SUCCESS', '.hidden.csv', '_temporary/a.csv', 'README.md']) await put(`tables/2024/${key}`, 'x');
  assert.equal(await imported('"2024"'), ['Orders', "it's [1].v2", 'orders', 'visits']);
  assert.equal(await db.rows(`SELECT * FROM staging."Orders", staging.orders, staging."it's [1].v2", staging.visits`), [
    ['1', '2', '3', '4', '5', '1'],
  ]);
  assert.equal(await imported('"2024"', 'EXCEPT (orders, visits)'), ['Orders', "it's [1].v2"]);
  proxy.reset();
  assert.equal(await imported('"."', 'LIMIT TO (orders)', "OPTIONS (infer_types 'true')"), ['orders']);
  assert.equal([...new Set(proxy.gets().map(({ key }) => key))], ['tables/orders.csv']);
  assert.equal((await db.table('TABLE staging.orders')).types, ['text', 'numeric', 'text']);
});

test('IMPORT FOREIGN SCHEMA gives each table the options of its format', async () => {
  await put('tables/mixed/a.csv', 'n\n1\n');
  await put('tables/mixed/b.jsonl', '{"n":2}\n');
  assert.equal(await imported('mixed', '', "OPTIONS (infer_types 'true', file_column 'f')"), ['a', 'b']);
  assert.equal(await db.rows('TABLE staging.a UNION ALL TABLE staging.b'), [
    ['1', `${ROOT}mixed/a.csv`],
    ['2', `${ROOT}mixed/b.jsonl`],
  ]);
});

test('IMPORT FOREIGN SCHEMA says which table or folder it cannot import', async () => {
  await put('tables/broken/empty.csv', '');
  await db.fails('IMPORT FOREIGN SCHEMA broken FROM SERVER lake INTO public', '22P04', 'table "empty"', 'EXCEPT');
  await db.fails('IMPORT FOREIGN SCHEMA absent FROM SERVER lake INTO public', '58P01', `${ROOT}absent/`);
});

test('a call that infers its columns again is not planned with an earlier estimate', async () => {
  const rowsAfterWriting = async (count) => {
    const path = await put('tables/growing.csv', `n\n${'1\n'.repeat(count)}`);
    return estimated(`SELECT * FROM s3file.csv_load('${path}')`);
  };
  assert.ok((await rowsAfterWriting(10)) < 20);
  assert.ok((await rowsAfterWriting(5000)) > 4000);
});

test('estimates come from size and sample, for tables and functions', async () => {
  const csv = lines(40_000, (i) => `${100_000 + i},abcdefgh`);
  const files = {
    'est.csv': `n,w\n${csv}`,
    'est.csv.gz': gzipSync(`n,w\n${csv}`),
    'est.jsonl': lines(40_000, (i) => `{"n":${100_000 + i}}`),
  };
  for (const [index, [name, content]] of Object.entries(files).entries()) {
    const path = await put(`tables/${name}`, content);
    const loader = name.includes('csv') ? 'csv_load' : 'json_load';
    await db.query(create(`est_${index}`, 'n int', `path '${path}'`));
    for (const from of [`est_${index}`, `s3file.${loader}('${path}'::text) t(n int)`, `s3file.${loader}('${path}')`]) {
      const rows = await estimated(`SELECT * FROM ${from}`);
      assert.ok(Math.abs(rows - 40_000) < (name.endsWith('.gz') ? 20_000 : 4000), `${from}: ${rows}`);
    }
  }
  assert.ok((await estimated('SELECT * FROM est_0 WHERE n = 5')) < 1000);
  await db.query(create('est_absent', 'n int', `path '${ROOT}absent.csv'`));
  assert.is(await estimated('TABLE est_absent'), 1000);
});

test('ANALYZE counts the rows and samples the whole table', async () => {
  const path = await put('tables/stats.csv', `n,kind\n${lines(5000, (i) => `${i},${i < 4000 ? 'early' : ''}`)}`);
  await db.query(`${create('stats', 'n int, kind text', `path '${path}'`)};
    SET default_statistics_target = 4; ANALYZE stats; RESET ALL`);
  assert.is(await estimated('TABLE stats'), 5000);
  const nulls = await estimated('SELECT * FROM stats WHERE kind IS NULL');
  assert.ok(nulls > 650 && nulls < 1350, `${nulls}`);
});

test('a foreign table is a partition of a local table', async () => {
  await put('tables/sales/2022.csv', 'total,year\n1,2022\n2,2022\n');
  await put('tables/sales/2023.csv', 'year,total\n2023,4\n');
  await db.query(`CREATE TABLE sales (year int, total int) PARTITION BY LIST (year);
    CREATE TABLE sales_now PARTITION OF sales FOR VALUES IN (2024);
    CREATE FOREIGN TABLE sales_2022 PARTITION OF sales FOR VALUES IN (2022) SERVER lake OPTIONS (path '${ROOT}sales/2022.csv');
    ${create('sales_2023', 'total int, year int', `path '${ROOT}sales/2023.csv'`)};
    ALTER TABLE sales ATTACH PARTITION sales_2023 FOR VALUES IN (2023);
    INSERT INTO sales VALUES (2024, 8)`);
  assert.equal(await db.rows('SELECT tableoid::regclass, s FROM sales s WHERE total > 1 ORDER BY total'), [
    ['sales_2022', '(2022,2)'],
    ['sales_2023', '(2023,4)'],
    ['sales_now', '(2024,8)'],
  ]);
  proxy.reset();
  assert.is(await db.value('SELECT sum(total) FROM sales WHERE year >= 2023'), '12');
  assert.equal(proxy.gets('tables/sales/2022'), []);
  await db.query('ANALYZE sales');
  assert.is(await db.value("SELECT reltuples FROM pg_class WHERE relname = 'sales'"), '4');
  await db.fails('INSERT INTO sales VALUES (2022, 1)', '0A000', 'sales_2022');
});

test('a dump restores with no sidecar, and reads the same', async () => {
  const { env } = await sharedPostgres();
  const source = await ownDatabase();
  await source.query(`CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}');
    CREATE USER MAPPING FOR PUBLIC SERVER lake OPTIONS (access_key_id 'a', secret_access_key 'b');
    ${create('days', '', `path '${ROOT}days/', file_column 'file'`)};
    IMPORT FOREIGN SCHEMA "." LIMIT TO (orders) FROM SERVER lake INTO public;
    CREATE VIEW joined AS SELECT * FROM days, orders`);
  const expected = await source.table('SELECT * FROM joined ORDER BY n, id').finally(source.close);
  assert.is(expected.rows.length, 4);
  const dump = await runProgram(['pg_dump', source.database], { env });
  assert.is(dump.status, 0, dump.stderr);

  const database = await createDatabase({ extension: false });
  proxy.reset();
  const restore = await runProgram(['psql', '-Xq', '-v', 'ON_ERROR_STOP=1', database], {
    input: dump.stdout,
    env: { ...env, PGOPTIONS: '-c s3file.sidecar_url=' },
  });
  assert.equal([restore.status, restore.stderr, proxy.requests], [0, '', []]);
  const copy = await connect({ database });
  assert.equal(await copy.table('SELECT * FROM joined ORDER BY n, id').finally(() => copy.end()), expected);
});

test.run();
