// What users made with a real build of 0.1.0 survives ALTER EXTENSION UPDATE, and a restore of its dump.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { Daemon } from '../../dist/tools/sandbox/daemon.js';
import { checkHealth, newSocketPath, S3FILE, socketFlags } from '../../dist/tools/sandbox/sidecar.js';
import { VERSION } from '../../dist/version.js';
import { provideRelease } from '../../scripts/setup/released.js';
import { refused } from '../support/database.js';
import { put, runProgram, sharedSidecar, startPostgres, until } from '../support/index.js';
import { workspace } from '../support/lifecycle.js';
import { test } from '../support/test.js';

const ROOT = 's3://mybucket/upgrade/';
const ORDERS = `'${ROOT}orders.csv'`;
const EVENTS = `'${ROOT}events.jsonl'`;
const UPDATE = 'ALTER EXTENSION s3file UPDATE';

/** Hangs up on every client. A port that is merely free could be taken by another test's server meanwhile. */
const warehouse = createServer((socket) => socket.destroy()).unref();
await once(warehouse.listen(0, '127.0.0.1'), 'listening');

const FILES = {
  'orders.csv': 'Order_Id,amount,placed,note\n1,9,01/02/2024,NA\n2,10.50,03/04/2024,7\n3,100,05/06/2024,8\n',
  'events.jsonl': '{"id":1,"at":"2024-01-02"}\n{"id":2,"at":"2024-01-03"}\n',
  'wrapped.json': '{"items":[{"id":1},{"id":2}]}',
  'rows.xml': '<all><row><id>1</id></row><row><id>2</id></row></all>',
  'lines.txt': 'a,b\n1,2\n',
  'months/year=2024/month=01/a.csv': 'n\n1\n',
  'months/year=2024/month=02/a.csv': 'n\n2\n',
  'feed/1.csv': 'id\n1\n',
};

const VIEWS = {
  orders: `SELECT * FROM s3file.csv_load(${ORDERS})`,
  on_orders: 'SELECT order_id, length(amount) FROM orders WHERE note <> $$8$$',
  positional: `SELECT * FROM s3file.csv_load(${ORDERS}, ',', false)`,
  listed: `SELECT * FROM s3file.csv_load(${ORDERS}, columns => 'order_id int, amount numeric')`,
  computed: `SELECT * FROM s3file.csv_load('${ROOT}' || 'orders.csv', delimiter => ',') AS t(order_id int)`,
  listed_twice: `SELECT * FROM s3file.csv_load(${ORDERS}::text, columns => 'order_id int') AS t(order_id int)`,
  every_position: `SELECT * FROM s3file.txt_load('${ROOT}lines.txt'::text, ${'NULL, '.repeat(15)}'{}') AS t(line text)`,
  several: `SELECT * FROM ROWS FROM (s3file.json_load(${EVENTS}::text) AS (id int), generate_series(1, 3))`,
  events: `SELECT * FROM s3file.json_load(${EVENTS})`,
  wrapped: `SELECT * FROM s3file.json_load('${ROOT}wrapped.json')`,
  elements: `SELECT * FROM s3file.xml_load('${ROOT}rows.xml')`,
  months: `SELECT * FROM s3file.csv_load('${ROOT}months/')`,
  names: `SELECT name FROM s3file.csv_describe(${ORDERS})`,
  files: `SELECT path, size FROM s3file.list('${ROOT}months/', '{}')`,
  loaded: 'SELECT * FROM s3file.ingested ORDER BY target::text',
};
const INGEST = `s3file.ingest('feed', '${ROOT}feed/')`;
/** Each loads the feed. For one file of one row, it gives 1. */
const LOADING_VIEWS = {
  loads: [`SELECT * FROM ${INGEST}`, 'rows'],
  loads_by_position: [
    `SELECT * FROM s3file.ingest('feed', '${ROOT}feed/', 'csv', 'skip', true, '{}') AS t(a, b, c)`,
    'c',
  ],
  loads_in_select: [`SELECT (${INGEST}).rows`, 'rows'],
  loads_joined: [`SELECT * FROM ${INGEST} i, (VALUES (1)) v (one)`, 'rows * one'],
  loads_numbered: [`SELECT * FROM ${INGEST} WITH ORDINALITY`, 'ordinality'],
  loads_numbered_as: [`SELECT * FROM ${INGEST} WITH ORDINALITY t(a, b, rejected, n)`, 'n * rejected'],
  loads_as_json: [`SELECT to_jsonb(i) AS file FROM ${INGEST} i`, "file -> 'rows'"],
};
const TABLES = {
  inferred_table: ['', `path ${ORDERS}`],
  listed_table: ['id int', `path ${EVENTS}`],
  wrapped_table: ['', `path '${ROOT}wrapped.json'`],
  shifted_table: ['a text, b text, c text', `path ${ORDERS}, header 'false'`],
  trimmed_table: ['a text, b text', `path ${ORDERS}, header 'false'`],
  text_table: ['', `path '${ROOT}lines.txt'`],
};
const RELATIONS = [...Object.keys(VIEWS), ...Object.keys(TABLES), 'kept', 'imported.months', 'atomic()'];

const ROLES = ['reader', 'no_loaders', 'no_csv', 'nothing'];
const DEFINITIONS = `
  CREATE EXTENSION s3file;
  CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}');
  GRANT USAGE ON FOREIGN SERVER lake TO PUBLIC;
  ${Object.entries(VIEWS)
    .map(([name, query]) => `CREATE VIEW ${name} AS ${query};`)
    .join('\n')}
  ${Object.entries(TABLES)
    .map(([name, [columns, options]]) => `CREATE FOREIGN TABLE ${name} (${columns}) SERVER lake OPTIONS (${options});`)
    .join('\n')}
  ALTER TABLE shifted_table DROP b; ALTER TABLE trimmed_table DROP b;
  CREATE MATERIALIZED VIEW kept AS SELECT * FROM s3file.csv_load(${ORDERS});
  CREATE SCHEMA imported;
  IMPORT FOREIGN SCHEMA "." LIMIT TO (months) FROM SERVER lake INTO imported;
  CREATE FUNCTION atomic() RETURNS SETOF int
    BEGIN ATOMIC SELECT id FROM s3file.json_load(${EVENTS}::text, columns => 'id int') AS t(id int); END;
  GRANT SELECT ON orders, inferred_table TO PUBLIC;
  CREATE SERVER warehouse FOREIGN DATA WRAPPER s3file_redshift OPTIONS (host '127.0.0.1', port '${warehouse.address().port}', dbname 'dev');
  CREATE USER MAPPING FOR CURRENT_USER SERVER warehouse OPTIONS (user 'me', password 'pw');
  CREATE FOREIGN TABLE remote (id int) SERVER warehouse;
  CREATE TABLE feed (id int);
  SELECT FROM ${INGEST};
  CREATE UNLOGGED TABLE staged (id int);
  SELECT FROM s3file.ingest('staged', '${ROOT}feed/');
  ${Object.entries(LOADING_VIEWS)
    .map(([name, [query]]) => `CREATE VIEW ${name} AS ${query};`)
    .join('\n')}
  CREATE FUNCTION numbered() RETURNS bigint BEGIN ATOMIC SELECT n FROM ${INGEST} WITH ORDINALITY t(a, b, c, n); END;

  REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA s3file FROM PUBLIC;
  GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA s3file TO reader WITH GRANT OPTION;
  GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA s3file TO no_loaders, no_csv;
  DO $$ DECLARE loader regprocedure; BEGIN
    FOR loader IN SELECT oid FROM pg_proc WHERE pronamespace = 's3file'::regnamespace AND proname LIKE '%\\_load' LOOP
      EXECUTE format('REVOKE EXECUTE ON FUNCTION %s FROM no_loaders', loader);
      IF loader::text LIKE '%.csv%' THEN EXECUTE format('REVOKE EXECUTE ON FUNCTION %s FROM no_csv', loader); END IF;
    END LOOP;
  END $$`;

const PRIVILEGES = `SELECT proname, proargtypes[0]::regtype::text, grantee::regrole::text, is_grantable
  FROM pg_proc, aclexplode(proacl) WHERE pronamespace = 's3file'::regnamespace ORDER BY 1, 2, 3`;

/** Every member of the extension, with its definition and what it depends on. */
const CATALOG = `SELECT pg_describe_object(classid, objid, 0),
    CASE classid
      WHEN 'pg_proc'::regclass THEN pg_get_functiondef(objid)
      WHEN 'pg_class'::regclass THEN concat(pg_get_viewdef(objid), ARRAY(
        SELECT (attname, atttypid::regtype, attnotnull)::text FROM pg_attribute WHERE attrelid = objid ORDER BY attnum))
      WHEN 'pg_event_trigger'::regclass THEN (SELECT (evtevent, evtenabled, evttags)::text FROM pg_event_trigger WHERE oid = objid)
    END,
    ARRAY(SELECT pg_describe_object(d.refclassid, d.refobjid, 0) FROM pg_depend d WHERE (d.classid, d.objid) = (m.classid, m.objid) ORDER BY 1)
  FROM pg_depend m WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 's3file') ORDER BY 1`;

let server;
/** As 0.1.0 gave them. */
let old;

async function succeed(command, options = {}) {
  const { status, stdout, stderr } = await runProgram(command, { env: server.env, ...options });
  assert.is(status, 0, stderr);
  return stdout;
}

async function inSession(options, body) {
  const session = await server.connect(options);
  return body(session).finally(() => session.end());
}

async function contentsOf(session) {
  const contents = {};
  for (const name of RELATIONS) contents[name] = await session.table(`SELECT * FROM ${name}`);
  contents.history = await session.rows(
    'SELECT target, path, version, rows, loaded_at, loaded_by FROM s3file.ingested ORDER BY target::text',
  );
  return contents;
}

/** Runs `s3file install` into the server's private copy of PostgreSQL. */
async function install(s3file) {
  const used = await inSession({}, (session) => session.value("SELECT setting FROM pg_config WHERE name = 'SHAREDIR'"));
  const usual = (await succeed([process.env.PG_CONFIG ?? 'pg_config', '--sharedir'], { env: process.env })).trim();
  await succeed([...s3file, 'install', '--destdir', used.slice(0, -usual.length)], { env: process.env });
}

async function startOldSidecar(s3file) {
  const space = await workspace();
  const socket = newSocketPath(space);
  const daemon = new Daemon('the old sidecar', [...s3file, 'serve', ...socketFlags(space, socket)], {
    stdio: 'ignore',
  });
  space.defer(() => daemon.stop());
  await daemon.ready(() => checkHealth(socket));
  return { url: `unix:${socket}`, stop: () => daemon.stop() };
}

async function copyOfOld() {
  const database = `copy_${++old.copies}`;
  await inSession({}, (session) => session.query(`CREATE DATABASE ${database} TEMPLATE ${old.database}`));
  return database;
}

async function updated() {
  const database = await copyOfOld();
  await inSession({ database }, (session) => session.query(UPDATE));
  return database;
}

async function restored(dump) {
  const database = await server.createDatabase();
  await succeed(['psql', '-Xq', '-v', 'ON_ERROR_STOP=1', database], { input: dump });
  return database;
}

/** Options are still checked, and a read of Redshift gets as far as connecting. */
async function assertWrappersWork(session) {
  await session.fails("ALTER SERVER lake OPTIONS (ADD regoin 'x')", 'HV00D', '"region"');
  await session.fails("ALTER SERVER warehouse OPTIONS (SET host '/tmp')", '22023', 'a host name');
  for (const from of ['remote', "s3file.redshift_load('SELECT 1', 'warehouse')"])
    await session.fails(`SELECT * FROM ${from}`, '08006', 'could not connect to server "warehouse"');
}

async function assertHistoryWorks(session) {
  assert.equal(await session.rows(`SELECT * FROM ${INGEST}`), []);
  assert.equal(await session.rows('SELECT DISTINCT rejected FROM s3file.ingested'), [['0']]);
  assert.equal(await session.rows('SELECT target FROM s3file_private.unlogged_history'), [['staged']]);
  for (const [name, [, one]] of Object.entries({ ...LOADING_VIEWS, 'numbered()': ['', 'numbered'] })) {
    await session.query("BEGIN; DELETE FROM s3file.ingested WHERE target = 'feed'::regclass");
    assert.equal(await session.rows(`SELECT ${one} FROM ${name}`), [['1']], name);
    await session.query('ROLLBACK');
  }
}

async function assertKept(database) {
  await inSession({ database }, async (session) => {
    await session.query('REFRESH MATERIALIZED VIEW kept');
    assert.equal(await contentsOf(session), old.contents);
    assert.equal(await session.rows(PRIVILEGES), old.privileges);
    await assertWrappersWork(session);
    await assertHistoryWorks(session);
  });
}

const newWaysTo = (path) => [
  `SELECT * FROM s3file.read(${path})`,
  `SELECT * FROM s3file.read(${path}::text) AS t(id text)`,
  `SELECT * FROM s3file.read(${path}::text, columns => 'id text')`,
  `SELECT * FROM ROWS FROM (s3file.read(${path}::text) AS (id text), generate_series(1, 2))`,
  `SELECT * FROM s3file.describe(${path})`,
];

async function assertAccess(database) {
  const as = (user, body) => inSession({ database, user }, body);
  await as('reader', async (session) => {
    for (const sql of [...newWaysTo(EVENTS), 'TABLE orders']) await session.query(sql);
    await session.query(`SELECT * FROM s3file.list('${ROOT}', recursive => false)`);
  });
  for (const user of ['no_loaders', 'nothing']) {
    await as(user, async (session) => {
      for (const sql of [...newWaysTo(EVENTS), 'TABLE orders']) await refused(session, sql, 'for function');
      await session.query('TABLE inferred_table');
    });
  }
  await as('nothing', (session) => refused(session, `SELECT * FROM s3file.list('${ROOT}', recursive => false)`));
  await as('no_csv', async (session) => {
    for (const sql of newWaysTo(EVENTS)) await session.query(sql);
    for (const sql of newWaysTo(ORDERS)) await session.fails(sql, '42501', 'csv_load');
    await session.fails(`SELECT * FROM s3file.read(${EVENTS}, format => 'CSV')`, '42501', 'csv_load');
  });
}

test(
  '0.1.0 is installed and used, and then this release is installed over it',
  async () => {
    const s3file = [process.execPath, join(provideRelease(), 'bin/s3file.js')];
    for (const [name, content] of Object.entries(FILES)) await put(ROOT + name, content);
    server = await startPostgres({
      extension: false,
      settings: { 's3file.sidecar_url': (await sharedSidecar()).url, wal_level: 'logical' },
    });
    await install(s3file);
    const sidecar = await startOldSidecar(s3file);
    const database = await server.createDatabase();
    old = await inSession({ database }, async (session) => {
      await session.query(ROLES.map((role) => `CREATE ROLE ${role} LOGIN;`).join(''));
      await session.query(`SET s3file.sidecar_url = '${sidecar.url}'; ${DEFINITIONS}`);
      assert.equal(await session.rows('SELECT extension_version, sidecar_version FROM s3file.status()'), [
        ['0.1.0', '0.1.0'],
      ]);
      return { database, copies: 0, contents: await contentsOf(session), privileges: await session.rows(PRIVILEGES) };
    });
    assert.equal(old.contents.orders.types, ['text', 'text', 'text', 'text']);
    assert.equal(old.contents.wrapped.columns, ['items']);
    assert.is(old.contents.history.length, 2);
    old.dump = await succeed(['pg_dump', database]);
    await sidecar.stop();
    await install(S3FILE);
  },
  { seconds: 600 },
);

test('until the update is run, queries work or say to run it', async () => {
  const database = await copyOfOld();
  await inSession({ database }, async (session) => {
    assert.equal(await contentsOf(session), old.contents);
    assert.equal(
      await session.rows(`SELECT sum(amount) FROM s3file.csv_load(${ORDERS}, columns => 'amount numeric')`),
      [['119.50']],
    );
    await assertWrappersWork(session);
    await session.query(`CREATE FOREIGN TABLE fresh () SERVER lake OPTIONS (path ${EVENTS}); TABLE fresh`);
    await session.fails("ALTER FOREIGN TABLE inferred_table OPTIONS (ADD skip_footer '0')", '55000', UPDATE);
    await session.fails("ALTER FOREIGN TABLE listed_table OPTIONS (ADD format 'delta')", '55000', UPDATE);
    await session.fails("ALTER SERVER lake OPTIONS (ADD catalog 'http://127.0.0.1')", 'HV00D', UPDATE);
    await session.fails("ALTER SERVER lake OPTIONS (SET scope 's3://*--table-s3/')", '22023', 'scope');
    for (const name of [INGEST, 'loads']) await session.fails(`SELECT * FROM ${name}`, '55000', UPDATE);
    const [[matches, problem]] = await session.rows('SELECT versions_match, problem FROM s3file.status()');
    assert.is(matches, 'f');
    assert.match(problem, UPDATE);
  });
});

test('the update keeps views, tables, privileges and history', async () => {
  const database = await updated();
  await assertKept(database);
  await assertAccess(database);
});

test('the update names the tables whose columns a DROP may have moved to other fields', async () => {
  await inSession({ database: await copyOfOld() }, async (session) => {
    await session.query(UPDATE);
    assert.is(session.notices.length, 1);
    assert.match(session.notices[0].message, 'shifted_table');
  });
});

test("0.1.0's dump restores with all of that", async () => {
  const database = await restored(old.dump);
  await assertKept(database);
  await assertAccess(database);
});

test('a dump that is taken after the update restores too', async () => {
  const database = await restored(await succeed(['pg_dump', await updated()]));
  await assertKept(database);
  await assertAccess(database);
});

test("after the update, the database's owner dumps the history, and nothing private", async () => {
  const database = await copyOfOld();
  await inSession({ database }, (session) =>
    session.query(`${UPDATE}; CREATE ROLE keeper LOGIN; ALTER DATABASE ${database} OWNER TO keeper;
      ALTER TABLE feed OWNER TO keeper; ALTER TABLE staged OWNER TO keeper;
      GRANT SELECT ON ALL TABLES IN SCHEMA public, imported TO keeper`),
  );
  const dump = await succeed(['pg_dump', '-U', 'keeper', database]);
  assert.is(dump.split(`${ROOT}feed/1.csv`).length - 1, 2);
  assert.not.match(dump, /^(GRANT|REVOKE) .* ON \w+ s3file_private/m);
});

test('a subscriber that is updated first gets history from its publisher before and after that is updated', async () => {
  const [from, to] = [await copyOfOld(), await copyOfOld()];
  const [publisher, subscriber] = [await server.connect({ database: from }), await server.connect({ database: to })];
  await publisher.query('CREATE PUBLICATION everything FOR ALL TABLES');
  await publisher.query("SELECT pg_create_logical_replication_slot('copy', 'pgoutput')");
  await subscriber.query(`CREATE SUBSCRIPTION copy CONNECTION 'host=${server.host} port=${server.port} dbname=${from} user=postgres'
    PUBLICATION everything WITH (create_slot = false, copy_data = false)`);
  await subscriber.query(UPDATE);
  const arrives = (path) =>
    until(async () => (await subscriber.rows(`SELECT FROM s3file.ingested WHERE path = '${path}'`)).length === 1);

  // This is what 0.1.0's library writes.
  await publisher.query(`DELETE FROM s3file.ingested;
    INSERT INTO s3file_private.history VALUES ('feed', 'earlier', 'v', 1, now(), 'postgres', false)`);
  await arrives('earlier');
  const later = await put(`${ROOT}later.csv`, 'id\n2\n');
  await publisher.query(`${UPDATE}; SELECT FROM s3file.ingest('feed', '${later}')`);
  await arrives(later);
  await subscriber.query('DROP SUBSCRIPTION copy');
});

test('an updated extension is the same as a fresh one, and can be dropped whole', async () => {
  const fresh = await inSession({ database: await server.createDatabase() }, async (session) => {
    await session.query('CREATE EXTENSION s3file');
    return session.rows(CATALOG);
  });
  await inSession({ database: await updated() }, async (session) => {
    assert.is(await session.value("SELECT extversion FROM pg_extension WHERE extname = 's3file'"), VERSION);
    assert.equal(await session.rows(CATALOG), fresh);
    await session.fails('DROP EXTENSION s3file', '2BP01', 'view orders');
    await session.query('DROP EXTENSION s3file CASCADE');
    assert.equal(await session.rows("SELECT nspname FROM pg_namespace WHERE nspname LIKE 's3file%'"), []);
  });
});

test('a statement that was prepared before the update runs after it', async () => {
  const database = await copyOfOld();
  await inSession({ database }, async (session) => {
    await session.query(
      `PREPARE names AS ${VIEWS.names}; PREPARE orders AS TABLE orders; EXECUTE names; EXECUTE orders`,
    );
    await inSession({ database }, (other) => other.query(UPDATE));
    for (const name of ['names', 'orders'])
      assert.equal(await session.rows(`EXECUTE ${name}`), old.contents[name].rows);
  });
});

test('a loader that a later release adds is denied to those who were denied the first ones', async () => {
  const database = await updated();
  const later = 's3file.tsv_load(varchar, jsonb)';
  const sql = `SELECT * FROM s3file.tsv_load(${ORDERS}::text) AS t(amount text)`;
  await inSession({ database }, async (admin) => {
    await admin.query(`CREATE FUNCTION s3file.tsv_load(path varchar, options jsonb DEFAULT '{}') RETURNS SETOF record
      STABLE SUPPORT s3file_private.load_support LANGUAGE c AS '$libdir/s3file', 's3file_load'`);
    await inSession({ database, user: 'reader' }, (session) => session.query(sql));
    await inSession({ database, user: 'no_loaders' }, async (session) => {
      await refused(session, sql, 'tsv_load');
      await admin.query(
        `REVOKE EXECUTE ON FUNCTION ${later} FROM PUBLIC; GRANT EXECUTE ON FUNCTION ${later} TO no_loaders`,
      );
      await session.query(sql);
    });
  });
});

test("GRANT takes 0.1.0's signatures, and no other that is wrong", async () => {
  await inSession({ database: await updated() }, async (session) => {
    await session.query('SET search_path = s3file; GRANT EXECUTE ON ROUTINE list(text, jsonb) TO nothing');
    assert.is(await session.value("SELECT has_function_privilege('nothing', 's3file.list'::regproc, 'EXECUTE')"), 't');
    for (const wrong of ['s3file.list(text)', 's3file.list(text, json)', 'public.list(text, jsonb)'])
      await session.fails(`GRANT EXECUTE ON FUNCTION ${wrong} TO nothing`, '42883');
    await session.query('RESET search_path');
    await session.fails('GRANT EXECUTE ON FUNCTION list(text, jsonb) TO nothing', '42883');
  });
});

test.after(() => {
  warehouse.close();
  return server?.stop();
});

test.run();
