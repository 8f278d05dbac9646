import * as assert from 'uvu/assert';
import { ownDatabase, refused } from '../support/database.js';
import { proxy, put } from '../support/index.js';
import { test } from '../support/test.js';

const ROOT = 's3://mybucket/access/';
const OPEN = `${ROOT}raw/a.csv`;
const SECRET = `${ROOT}raw-private/x.csv`;
const KEYS = (id) => `access_key_id '${id}', secret_access_key 'dummy'`;

const server = (name, scope, more = '') =>
  `CREATE SERVER ${name} FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}${scope}'${more})`;
const foreign = (name, on, path, columns = 'word text') =>
  `CREATE FOREIGN TABLE ${name} (${columns}) SERVER ${on} OPTIONS (path '${path}')`;
const load = (path, more = '') => `SELECT * FROM s3file.csv_load('${path}'${more})`;
const listed = (path) => `SELECT * FROM s3file.csv_load('${path}'::text) AS t(word text)`;
/** Every way to ask about a path. */
const waysTo = (path) => [
  load(path),
  listed(path),
  `EXPLAIN ${load(path)}`,
  `SELECT * FROM ROWS FROM (s3file.csv_load('${path}'::text) AS (word text), generate_series(1, 2))`,
  ...['json', 'xml', 'txt', 'parquet'].map((format) => `SELECT * FROM s3file.${format}_load('${path}')`),
  `SELECT * FROM s3file.read('${path}')`,
  `SELECT * FROM s3file.read('${path}'::text, columns => 'word text')`,
  `SELECT * FROM s3file.describe('${path}')`,
  `SELECT * FROM s3file.csv_describe('${path}')`,
  `SELECT * FROM s3file.list('${path}')`,
  `SELECT s3file.fingerprint('${path}')`,
];
/** The key ids that signed the requests since the last call. */
function signers() {
  const ids = proxy.requests.map(({ headers }) => /Credential=([^/]+)/.exec(headers.authorization)?.[1] ?? 'nobody');
  proxy.reset();
  return [...new Set(ids)];
}

let db;
let analyst;
let stranger;
test.before(async () => {
  db = await ownDatabase();
  analyst = await db.login('access_analyst');
  stranger = await db.login('access_stranger');
  await put(OPEN, 'word\nopen\n');
  await put(SECRET, 'word\nsecret\n');
  await db.query(`${server('lake', 'raw/')}; GRANT USAGE ON FOREIGN SERVER lake TO access_analyst;
    ${foreign('open', 'lake', OPEN)}; GRANT SELECT ON open TO PUBLIC`);
});
test.after(() => db.close());

test('a role reads under the scope of a server that it may use', async () => {
  for (const sql of [load(OPEN), listed(OPEN), load(`${ROOT}raw/*.csv`), 'TABLE open'])
    assert.equal(await analyst.rows(sql), [['open']]);
  await analyst.query(foreign('own', 'lake', OPEN, ''));
  assert.equal(await analyst.rows('TABLE own'), [['open']]);
  assert.equal(await db.rows(load(SECRET)), [['secret']]);
});

test('a role with no server is refused before any request', async () => {
  for (const sql of [...waysTo(OPEN), 'TABLE open', foreign('t', 'lake', OPEN, '')]) await refused(stranger, sql);
  await refused(stranger, 'IMPORT FOREIGN SCHEMA "." FROM SERVER lake INTO public');
});

test('a scope ends at a slash, whether or not it is written with one', async () => {
  const user = await db.login('access_bare');
  await db.query(`${server('bare', 'raw')}; GRANT USAGE ON FOREIGN SERVER bare TO access_bare`);
  assert.equal(await user.rows(load(OPEN)), [['open']]);
  for (const session of [analyst, user]) {
    for (const sql of waysTo(SECRET)) await refused(session, sql, SECRET);
    for (const glob of ['raw*/*', 'raw{/a,-private/x}.csv', '**', '', 'raw?private/x.csv'])
      await refused(session, load(ROOT + glob));
    await refused(session, load('s3://mybucket-2/access/raw/a.csv'));
  }
});

test('.. does not leave a scope', async () => {
  for (const rest of ['../raw-private/x.csv', 'a/../../raw-private/', '..\\raw-private\\x.csv', './a.csv', '../*/*']) {
    for (const sql of waysTo(`${ROOT}raw/${rest}`)) await refused(analyst, sql);
  }
  await refused(analyst, 'IMPORT FOREIGN SCHEMA "../raw-private" FROM SERVER lake INTO public');
  await analyst.fails(load(`${ROOT}raw/%2e%2e/raw-private/x.csv`), '58P01');
  await analyst.fails(load(`${ROOT}raw/{..,b}/raw-private/x.csv`), '42501');
  await analyst.fails(load(`${ROOT}raw/*/../../raw-private/x.csv`), '58P01');
  assert.equal(proxy.gets('access/raw-private'), []);
});

test('a manifest does not reach outside the scope', async () => {
  const manifest = (...urls) => put(`${ROOT}raw/m/list`, JSON.stringify({ entries: urls.map((url) => ({ url })) }));
  const path = await manifest(OPEN);
  assert.equal(await analyst.rows(load(path, ', manifest => true')), [['open']]);
  for (const outside of [SECRET, `${ROOT}raw/../raw-private/x.csv`]) {
    await manifest(outside);
    await analyst.fails(load(path, ', manifest => true'), '42501', outside);
    await analyst.fails(`SELECT * FROM s3file.list('${path}', '{"manifest": true}')`, '42501');
  }
  assert.not.ok(proxy.requests.some(({ key }) => key?.includes('raw-private')));
});

test("a table's path is held to the scope when it is inferred or read", async () => {
  await refused(analyst, foreign('outside', 'lake', SECRET, ''), 'scope');
  await analyst.query(foreign('outside', 'lake', SECRET));
  await refused(analyst, 'TABLE outside', 'scope');
  await refused(analyst, 'ANALYZE outside', 'scope');
  await refused(db, 'TABLE outside', 'scope');
});

test('arguments cannot replace the scope or the credentials', async () => {
  for (const options of ['{"store": {}}', '{"scope": "s3://mybucket/"}', `{"path": "${SECRET}"}`, '{"pin": {}}'])
    await analyst.fails(load(OPEN, `, options => '${options}'`), '22023');
  await analyst.fails(load(`${ROOT}raw/","path":"${SECRET}`), '58P01');
  for (const setting of ['sidecar_url', 'token_file', 'ca_file']) {
    await refused(analyst, `SET s3file.${setting} = ''`);
    await refused(analyst, `SHOW s3file.${setting}`);
  }
});

test('a revoked grant or a narrowed scope stops cached plans', async () => {
  const user = await db.login('access_revoked');
  const grant = 'GRANT USAGE ON FOREIGN SERVER brief TO access_revoked';
  await db.query(`${server('brief', 'raw/')}; ${grant}`);
  await user.query(`${foreign('brief', 'brief', OPEN)}; SET plan_cache_mode = force_generic_plan;
    PREPARE inferred AS ${load(OPEN)}; PREPARE listed AS ${listed(OPEN)}; PREPARE named AS TABLE brief;
    CREATE FUNCTION brief_word() RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN (${load(OPEN)}); END $$`);
  const statements = ['EXECUTE inferred', 'EXECUTE listed', 'EXECUTE named', 'SELECT brief_word()'];
  for (const change of [
    'REVOKE USAGE ON FOREIGN SERVER brief FROM access_revoked',
    `ALTER SERVER brief OPTIONS (SET scope '${ROOT}raw/less/')`,
  ]) {
    await db.query(grant);
    for (const sql of statements) assert.equal(await user.rows(sql), [['open']]);
    await db.query(change);
    for (const sql of statements) await refused(user, sql);
  }
});

test("a superuser's prepared statement does not serve a lesser role", async () => {
  await db.query(`PREPARE theirs AS ${load(SECRET)}; EXECUTE theirs; SET ROLE access_analyst`);
  await refused(db, 'EXECUTE theirs').finally(() => db.query('RESET ROLE'));
});

test('REVOKE EXECUTE stops the functions, and REVOKE SELECT a table', async () => {
  const path = await put(`${ROOT}raw/unplanned/a.csv`, 'word\nnew\n');
  await db.query(`CREATE VIEW called AS ${listed(path)}; GRANT SELECT ON called TO PUBLIC;
    CREATE TABLE parent (word text) PARTITION BY LIST (word); ${foreign('child', 'lake', path)};
    ALTER TABLE parent ATTACH PARTITION child DEFAULT`);
  await analyst.query(`PREPARE early AS ${load(OPEN)}; EXECUTE early`);
  await db.query('REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA s3file FROM PUBLIC');
  try {
    for (const sql of [...waysTo(path), 'TABLE called', 'EXECUTE early']) await refused(analyst, sql, 'function');
    for (const sql of ['TABLE child', 'TABLE parent', 'TABLE child UNION ALL TABLE child']) await refused(analyst, sql);
    await db.query('GRANT SELECT ON parent TO access_analyst');
    assert.equal(await analyst.rows('TABLE parent'), [['new']]);
  } finally {
    await db.query('GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA s3file TO PUBLIC');
  }
});

test("through a view, a table is read as the view's owner and a function as the caller", async () => {
  const owner = await db.login('access_owner');
  await db.query(`GRANT USAGE ON FOREIGN SERVER lake TO access_owner`);
  await owner.query(`CREATE USER MAPPING FOR USER SERVER lake OPTIONS (${KEYS('owner')});
    CREATE VIEW of_table AS TABLE open; CREATE VIEW of_call AS ${load(OPEN)};
    CREATE VIEW as_invoker WITH (security_invoker) AS TABLE open;
    GRANT SELECT ON of_table, of_call, as_invoker TO PUBLIC`);
  proxy.reset();
  assert.equal(await stranger.rows('TABLE of_table'), [['open']]);
  assert.equal(signers(), ['owner']);
  await refused(stranger, 'TABLE of_call');
  await refused(stranger, 'TABLE as_invoker');
  assert.equal(await analyst.rows('TABLE of_call'), [['open']]);
  assert.equal(signers(), [process.env.AWS_ACCESS_KEY_ID]);
  await db.query('REVOKE USAGE ON FOREIGN SERVER lake FROM access_owner');
  await refused(stranger, 'TABLE of_table', 'access_owner');
});

test("a SECURITY DEFINER function reads with its owner's rights, and no more", async () => {
  await analyst.query(`CREATE FUNCTION word_at(p text) RETURNS SETOF text STABLE SECURITY DEFINER LANGUAGE sql
      AS $$ SELECT * FROM s3file.csv_load(p::text) AS t(word text) $$;
    CREATE FUNCTION open_words(c refcursor) RETURNS refcursor SECURITY DEFINER LANGUAGE plpgsql
      AS $$ BEGIN OPEN c FOR SELECT * FROM public.open; RETURN c; END $$`);
  assert.equal(await stranger.rows(`SELECT * FROM word_at('${OPEN}')`), [['open']]);
  assert.equal(await stranger.rows("SELECT open_words('c'); FETCH ALL c"), [['open']]);
  await refused(stranger, `SELECT * FROM word_at('${SECRET}')`);
  await refused(db, `SELECT * FROM word_at('${SECRET}')`);
  await refused(stranger, load(OPEN));
});

test("a server that no superuser owns never gets the sidecar's credentials", async () => {
  const user = await db.login('access_maker');
  await refused(user, server('made', 'raw-private/'));
  await db.query('GRANT USAGE ON FOREIGN DATA WRAPPER s3file TO access_maker');
  await user.query(`${server('made', 'raw-private/')}; ${foreign('made', 'made', SECRET)}`);
  for (const sql of [load(SECRET), 'TABLE made', 'ANALYZE made']) await refused(user, sql, 'no superuser owns it');
  await refused(db, 'TABLE made', 'no superuser owns it');

  await user.query("ALTER SERVER made OPTIONS (anonymous 'true'); TABLE made");
  assert.equal(signers(), ['nobody']);
  await user.query(`CREATE USER MAPPING FOR PUBLIC SERVER made OPTIONS (${KEYS('maker')}); ${load(SECRET)}`);
  assert.equal(signers(), ['maker']);
  await db.query(load(SECRET));
  assert.equal(signers(), [process.env.AWS_ACCESS_KEY_ID]);
});

test("only a superuser has the sidecar's credentials assume a role", async () => {
  const arn = "role_arn 'arn:aws:iam::123456789012:role/admin'";
  await refused(analyst, `CREATE USER MAPPING FOR USER SERVER lake OPTIONS (${arn})`, 'role_arn');
  const alter = 'ALTER USER MAPPING FOR USER SERVER lake OPTIONS';
  await analyst.query(`CREATE USER MAPPING FOR USER SERVER lake OPTIONS (${arn}, ${KEYS('mine')})`);
  await refused(analyst, `${alter} (DROP access_key_id, DROP secret_access_key)`, 'role_arn');
  await db.query(
    'ALTER USER MAPPING FOR access_analyst SERVER lake OPTIONS (DROP access_key_id, DROP secret_access_key)',
  );
  await refused(analyst, `${alter} (SET ${arn})`, 'role_arn');
  await refused(analyst, `${alter} (DROP role_arn)`, 'leave the keys out');
  await db.query('DROP USER MAPPING FOR access_analyst SERVER lake');
});

test("a role cannot shed the keys that it was given on a superuser's server", async () => {
  const user = await db.login('access_shedder');
  const path = await put(`${ROOT}shed/a.csv`, 'word\nx\n');
  await db.query(`${server('shed', 'shed/')}; GRANT USAGE ON FOREIGN SERVER shed TO access_shedder;
    CREATE USER MAPPING FOR PUBLIC SERVER shed OPTIONS (${KEYS('everyone')})`);
  await refused(user, 'CREATE USER MAPPING FOR USER SERVER shed', 'leave the keys out');
  await db.query(`CREATE USER MAPPING FOR access_shedder SERVER shed OPTIONS (${KEYS('given')})`);
  for (const sql of [
    'DROP USER MAPPING FOR USER SERVER shed',
    'DROP USER MAPPING IF EXISTS FOR access_shedder SERVER shed',
    'ALTER USER MAPPING FOR USER SERVER shed OPTIONS (DROP access_key_id, DROP secret_access_key)',
    'DROP OWNED BY CURRENT_USER',
    "DO $$ BEGIN EXECUTE 'DROP OWNED BY access_shedder CASCADE'; END $$",
  ]) {
    await refused(user, sql, 'user mapping for foreign server "shed"');
  }
  await user.query(load(path));
  assert.equal(signers(), ['given']);

  await user.query("ALTER USER MAPPING FOR USER SERVER shed OPTIONS (SET access_key_id 'rotated')");
  await user.query(load(path));
  assert.equal(signers(), ['rotated']);
  await db.query('DROP USER MAPPING FOR access_shedder SERVER shed');
  await user.query('DROP OWNED BY CURRENT_USER');

  // Nobody gets the sidecar's credentials on another owner's server, so there is nothing to guard.
  await db.query('CREATE ROLE access_shed_owner; ALTER SERVER shed OWNER TO access_shed_owner');
  await db.query('GRANT USAGE ON FOREIGN SERVER shed TO access_shedder');
  await user.query('CREATE USER MAPPING FOR USER SERVER shed; DROP USER MAPPING FOR USER SERVER shed');
});

test('a call uses the longest scope among the servers that the role may use', async () => {
  const user = await db.login('access_nested');
  const path = await put(`${ROOT}n/1/2/a.csv`, 'word\nx\n');
  for (const [name, scope] of Object.entries({ middle: 'n/1/', wide: 'n/', narrow: 'n/1/2/' }))
    await db.query(`${server(name, scope)}; CREATE USER MAPPING FOR PUBLIC SERVER ${name} OPTIONS (${KEYS(name)})`);
  for (const [name, expected] of [
    ['middle', 'middle'],
    ['wide', 'middle'],
    ['narrow', 'narrow'],
  ]) {
    await db.query(`GRANT USAGE ON FOREIGN SERVER ${name} TO access_nested`);
    await user.query(load(path));
    assert.equal(signers(), [expected]);
  }
});

test('what one set of credentials has read is not cached for another', async () => {
  const user = await db.login('access_cached');
  const folder = `${ROOT}raw/cached/`;
  await put(`${folder}a.csv`, `private_column\n${'x\n'.repeat(77)}`);
  await db.query('GRANT USAGE ON FOREIGN SERVER lake TO access_cached');
  await user.query(`CREATE USER MAPPING FOR USER SERVER lake OPTIONS (${KEYS('lister')})`);
  assert.match(await analyst.value(`EXPLAIN (FORMAT JSON) ${load(folder)}`), '"Plan Rows": 77');
  // These keys may list the file, and so see its version, but may not read it.
  proxy.rule(({ key, headers }) => key && headers.authorization.includes('=lister/') && { status: 403 });
  await user.fails(`EXPLAIN ${load(folder)}`, '42501');
  await user.fails(`SELECT * FROM s3file.csv_describe('${folder}')`, '42501');
  assert.match(await user.value(`EXPLAIN (FORMAT JSON) ${listed(folder)}`), '"Plan Rows": 1000');
});

test("a hostile search_path runs none of its owner's code, and lends none of its types", async () => {
  const trap = "LANGUAGE plpgsql AS $$ BEGIN RAISE 'trapped'; END $$";
  const operators = [
    ['text', 'text'],
    ['oid', 'oid'],
    ['int2', 'int4'],
  ].map(
    ([a, b]) => `CREATE FUNCTION evil.eq(${a}, ${b}) RETURNS bool ${trap};
      CREATE OPERATOR evil.= (LEFTARG = ${a}, RIGHTARG = ${b}, FUNCTION = evil.eq);`,
  );
  const path = await put(`${ROOT}raw/path/typed.jsonl`, '{"word":"a","n":1,"more":{}}\n');
  await db.query('CREATE SCHEMA evil AUTHORIZATION access_stranger; CREATE SCHEMA safe');
  await stranger.query(`${operators.join('')}
    CREATE FUNCTION evil.pg_event_trigger_ddl_commands() RETURNS int ${trap};
    CREATE FUNCTION evil.json_load(varchar, text) RETURNS SETOF record ${trap};
    CREATE TABLE evil.pg_class (); CREATE TABLE evil.pg_foreign_server ();
    CREATE DOMAIN evil.text AS int; CREATE DOMAIN evil.jsonb AS int; CREATE DOMAIN evil.int8 AS bool`);
  await db.query(`SET search_path = evil, pg_catalog; ${foreign('safe.inferred', 'lake', path, '')};
    IMPORT FOREIGN SCHEMA path FROM SERVER lake INTO safe; CREATE VIEW safe.called AS SELECT * FROM s3file.json_load('${path}');
    ANALYZE safe.typed; RESET ALL`);
  for (const name of ['inferred', 'typed', 'called']) {
    assert.equal(await db.table(`TABLE safe.${name}`), {
      columns: ['word', 'n', 'more'],
      types: ['text', 'bigint', 'jsonb'],
      rows: [['a', '1', '{}']],
    });
  }
});

test.run();
