// Views and foreign tables store what their files settle when they are defined, and plain queries do not ask.

import * as assert from 'uvu/assert';
import { ownDatabase } from '../support/database.js';
import { connect, createDatabase, proxy, psql, put, remove, runProgram, sharedPostgres } from '../support/index.js';
import { test } from '../support/test.js';

const ROOT = 's3://mybucket/settled-storage/';
const DAY_FIRST = 'day,n\n13/01/2024,1\n';
const EITHER = 'day,n\n02/03/2024,1\n';

let db;
test.before(async () => {
  db = await ownDatabase();
  await db.query(`CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}')`);
});
test.after(() => db.close());

const foreign = (name, columns, folder) =>
  `CREATE FOREIGN TABLE ${name} (${columns}) SERVER lake OPTIONS (path '${ROOT}${folder}/')`;
const optionOf = (table, option) =>
  db.value(`SELECT (SELECT option_value FROM pg_options_to_table(ftoptions) WHERE option_name = '${option}')
    FROM pg_foreign_table WHERE ftrelid = '${table}'::regclass`);

test('the order of day and month outlives the file that proved it, and a dump', async () => {
  const proof = await put(`${ROOT}proved/days/1.csv`, DAY_FIRST);
  const path = `'${ROOT}proved/days/'`;
  await db.query(`CREATE VIEW inferred_view AS SELECT * FROM s3file.read(${path});
    CREATE VIEW listed_view AS SELECT * FROM s3file.csv_load(${path}, columns => 'day date');
    CREATE MATERIALIZED VIEW kept AS SELECT * FROM s3file.read(${path}, columns => 'day date');
    CREATE VIEW as_view AS WITH c AS (SELECT * FROM s3file.csv_load(${path}::text, ',') AS t(day date)) TABLE c;
    CREATE VIEW replaced AS SELECT NULL::date AS day;
    CREATE OR REPLACE VIEW replaced AS SELECT * FROM s3file.read(${path}::text, options => '{"header": true}') AS t(day date);
    CREATE MATERIALIZED VIEW kept_as AS SELECT * FROM s3file.csv_load(${path}::text) AS t(day date) WITH NO DATA;
    ${foreign('inferred_table', '', 'proved/days')};
    ${foreign('listed_table', 'day date', 'proved/days')};
    CREATE FOREIGN TABLE option_table () SERVER lake OPTIONS (path ${path}, columns 'day date');
    CREATE TABLE parent (day date, n int) PARTITION BY LIST (n);
    CREATE FOREIGN TABLE part PARTITION OF parent DEFAULT SERVER lake OPTIONS (path ${path});
    IMPORT FOREIGN SCHEMA proved FROM SERVER lake INTO public`);
  await remove(proof);
  await put(`${ROOT}proved/days/2.csv`, EITHER);

  const database = await createDatabase({ extension: false });
  const { stdout: dump } = await runProgram(['pg_dump', db.database], { env: (await sharedPostgres()).env });
  assert.is((await psql(dump, { env: { PGDATABASE: database } })).stderr, '');
  const copy = await connect({ database });
  for (const session of [db, copy]) {
    await session.query('REFRESH MATERIALIZED VIEW kept; REFRESH MATERIALIZED VIEW kept_as');
    for (const name of [
      'inferred_view',
      'listed_view',
      'as_view',
      'replaced',
      'kept_as',
      'kept',
      'inferred_table',
      'listed_table',
      'option_table',
      'parent',
      'days',
    ])
      assert.is(await session.value(`SELECT day FROM ${name}`), '2024-03-02', name);
  }
  await copy.end();
  for (const name of ['inferred_table', 'days']) assert.is(await optionOf(name, 'format'), 'csv');
});

test('a new path is settled anew, and another change keeps what was settled', async () => {
  await put(`${ROOT}european/1.csv`, DAY_FIRST);
  await put(`${ROOT}american/1.csv`, `${EITHER}01/13/2024,2\n`);
  await db.query(foreign('moved', 'day date', 'european'));
  const european = await optionOf('moved', 'settled');
  assert.ok(european);
  await db.query("ALTER FOREIGN TABLE moved OPTIONS (ADD sample_size '1MB')");
  assert.is(await optionOf('moved', 'settled'), european);
  await db.query(`ALTER TABLE moved OPTIONS (SET path '${ROOT}american/')`);
  assert.equal(await db.rows('TABLE moved'), [['2024-02-03'], ['2024-01-13']]);
  await db.query(`ALTER FOREIGN TABLE moved OPTIONS (SET path '${ROOT}nowhere/')`);
  assert.is(await optionOf('moved', 'settled'), null);
});

test('with no files, no access or no sidecar, the object is made and nothing is stored', async () => {
  await put(`${ROOT}soft/1.csv`, DAY_FIRST);
  await db.query(`${foreign('no_files', 'day date', 'none')};
    CREATE VIEW no_files_view AS SELECT * FROM s3file.csv_load('${ROOT}none/', columns => 'day date')`);
  proxy.rule(() => ({ status: 403, code: 'AccessDenied' }));
  await db.query(foreign('no_access', 'day date', 'soft'));
  proxy.reset();
  await db.query(
    `SET s3file.sidecar_url = 'unix:/nonexistent'; ${foreign('no_sidecar', 'day date', 'soft')}; RESET ALL`,
  );
  for (const name of ['no_files', 'no_access', 'no_sidecar']) assert.is(await optionOf(name, 'settled'), null);
});

test('preparing a query, or restoring a dump, asks nothing of the store', async () => {
  await put(`${ROOT}quiet/1.csv`, DAY_FIRST);
  await db.query(`PREPARE quiet AS SELECT * FROM s3file.csv_load('${ROOT}quiet/', columns => 'day date');
    SET check_function_bodies = off;
    CREATE VIEW quiet_view AS SELECT * FROM s3file.csv_load('${ROOT}quiet/'::text) AS t(day date);
    ${foreign('quiet', 'day date', 'quiet')}; RESET ALL`);
  assert.equal(proxy.requests, []);
});

test.run();
