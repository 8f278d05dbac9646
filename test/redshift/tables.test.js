// Foreign tables, IMPORT FOREIGN SCHEMA, and scans within larger plans.

import * as assert from 'uvu/assert';
import { fails, rows, table, value } from '../support/index.js';
import { test } from '../support/test.js';
import { admin, assertNothingLeft, explained, load, ran, redshift } from './support.js';

const COLUMNS = (
  schema,
) => `SELECT relname, attname, format_type(atttypid, atttypmod) FROM pg_attribute JOIN pg_class c ON attrelid = c.oid
  WHERE relnamespace = '${schema}'::regnamespace AND attnum > 0 ORDER BY 1, attnum`;

await admin.query(`CREATE SCHEMA "it's"; SET search_path = "it's";
  CREATE TABLE "Orders" AS SELECT 1 AS "Id", 'x'::char(2) AS xmin_, 2.5::numeric(4,1) AS "unit price";
  CREATE VIEW recent AS SELECT timestamptz '2024-01-01' AS at;
  CREATE TABLE parted (n bigint) PARTITION BY LIST (n); CREATE TABLE part_1 PARTITION OF parted DEFAULT;
  CREATE SEQUENCE no_table; RESET search_path`);

test('IMPORT FOREIGN SCHEMA makes a table of each table and view, without reading any', async () => {
  await rows(`CREATE SCHEMA all_of; IMPORT FOREIGN SCHEMA "it's" FROM SERVER ordinary INTO all_of`);
  assert.equal(await rows(COLUMNS('all_of')), [
    ['Orders', 'id', 'integer'],
    ['Orders', 'xmin_', 'character(2)'],
    ['Orders', 'unit price', 'numeric(4,1)'],
    ['parted', 'n', 'bigint'],
    ['recent', 'at', 'timestamp with time zone'],
  ]);
  assert.equal(await rows('SELECT * FROM all_of."Orders" WHERE id = 1'), [['1', 'x ', '2.5']]);

  await rows(`CREATE SCHEMA some_of; IMPORT FOREIGN SCHEMA "it's" LIMIT TO ("Orders") FROM SERVER warehouse INTO some_of OPTIONS (keep_case 'true');
    IMPORT FOREIGN SCHEMA "it's" EXCEPT ("Orders", parted, part_1) FROM SERVER warehouse INTO some_of`);
  assert.equal(
    (await rows(COLUMNS('some_of'))).map(([name, column]) => `${name}.${column}`),
    ['Orders.Id', 'Orders.xmin_', 'Orders.unit price', 'recent.at'],
  );
  assert.ok(ran().every((sql) => sql.includes('pg_catalog.')));
  assert.equal(await rows('SELECT * FROM some_of."Orders"'), [['1', 'x ', '2.5']]);
  assert.is(redshift.unloads.length, 1);
  await fails(
    'IMPORT FOREIGN SCHEMA absent FROM SERVER warehouse INTO some_of',
    '3F000',
    'server "warehouse" has no schema "absent"',
  );
});

test("an external schema's tables are looked for in Redshift's own list", async () => {
  await admin.query("CREATE SCHEMA spectrum; INSERT INTO svv_external_tables VALUES ('spectrum', 'clicks')");
  await fails('IMPORT FOREIGN SCHEMA spectrum FROM SERVER warehouse INTO rs', '42P01', 'spectrum.clicks', 'EXCEPT');
});

test('a table names its remote table, its columns, or a query', async () => {
  await rows(`CREATE FOREIGN TABLE sales (town text OPTIONS (source_name 'city'), gone int, id bigint) SERVER warehouse;
    CREATE FOREIGN TABLE towns () SERVER warehouse OPTIONS (query 'SELECT city, count(*) AS n FROM sales GROUP BY 1')`);
  assert.equal(await rows('SELECT town FROM sales WHERE id = 9'), [['city 2']]);
  await fails('SELECT * FROM sales', '42703', 'table "public"."sales" on server "warehouse" has no column "gone"');
  await rows('ALTER FOREIGN TABLE sales DROP gone');
  assert.equal(await rows('SELECT s FROM sales AS s WHERE id = 9'), [['("city 2",9)']]);
  assert.equal(await table("SELECT * FROM towns WHERE city = 'city 1'"), {
    columns: ['city', 'n'],
    types: ['character varying(20)', 'bigint'],
    rows: [['city 1', '715']],
  });
  assert.is(redshift.unloads.length, 3);
  await rows("ALTER FOREIGN TABLE towns OPTIONS (unload 'false')");
  assert.is((await explained('SELECT * FROM towns')).Method, 'plain');
  await rows('DROP FOREIGN TABLE sales, towns');
});

test('ANALYZE gives the planner its rows', async () => {
  await rows(
    "CREATE FOREIGN TABLE counted (id int, city text) SERVER warehouse OPTIONS (table_name 'sales'); ANALYZE counted",
  );
  assert.is((await explained("SELECT * FROM counted WHERE city = 'city 1'", 'COSTS'))['Plan Rows'], 715);
});

test('self-joins and rescans give the right rows, and run a query at most twice', async () => {
  const call = load('SELECT id, city FROM sales WHERE id <= 50');
  const join = (source) =>
    `SELECT count(*), sum(a.id - b.id) FROM ${source} a JOIN ${source} b ON a.city = b.city AND a.id < b.id`;
  assert.equal(await rows(join('rs.sales')), await admin.rows(join('sales')));
  await rows('SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_material = off');
  assert.equal(await rows(join(call)), await admin.rows(join('(SELECT * FROM sales WHERE id <= 50)')));
  assert.is(redshift.unloads.length, 4);

  redshift.reset();
  const each = (source) => `SELECT n, (SELECT city FROM ${source} WHERE id = n) FROM generate_series(1, 30) AS n`;
  assert.equal(await rows(each('rs.sales')), await admin.rows(each('sales')));
  assert.is(redshift.unloads.length, 2);
  await assertNothingLeft();
});

test('a view keeps its columns and survives a dump; a prepared statement notices a new one', async () => {
  await admin.query('CREATE TABLE growing AS SELECT 1 AS a');
  const all = `SELECT * FROM ${load('SELECT * FROM growing')}`;
  await rows(`CREATE VIEW steady AS ${all}; PREPARE everything AS ${all}`);
  await rows(`CREATE VIEW restored AS ${await value("SELECT pg_get_viewdef('steady')")}`);
  assert.equal(await rows('EXECUTE everything'), [['1']]);
  await admin.query('ALTER TABLE growing ADD b int DEFAULT 2');
  await fails('EXECUTE everything', '0A000', 'has gained column "b"');
  assert.equal(await rows('SELECT * FROM steady, restored'), [['1', '1']]);
  assert.equal(await rows(all), [['1', '2']]);
});

test.run();
