// Tables of an Iceberg REST catalog, through PostgreSQL and a stand-in for the catalog.
import { createHash, createHmac } from 'node:crypto';
import * as assert from 'uvu/assert';
import { LIMITS } from '../../dist/limits.js';
import { signingOf } from '../../dist/sources/iceberg/catalog/authority.js';
import { storeFor } from '../../dist/sources/iceberg/catalog/vended.js';
import { Lease } from '../../dist/store/lease.js';
import { ownDatabase } from '../support/database.js';
import { IcebergWriter } from '../support/iceberg.js';
import { proxy, sharedPostgres, sharedSidecar } from '../support/index.js';
import { test } from '../support/test.js';
import { refusal, startCatalog } from './rest-catalog.js';

const SCOPE = 's3://mybucket/rest/';
const HOUR_MS = 3_600_000;

let db;
let catalog;
let orders;
let made = 0;

async function register(namespace, name, ids, folder = `rest/${++made}`) {
  const table = new IcebergWriter(folder, { columns: { id: 'long' }, hint: false });
  await table.append(ids.map((id) => ({ id: BigInt(id) })));
  catalog.register(namespace, name, table);
  return table;
}

const optionList = (options) => Object.entries(options).map(([name, value]) => `${name} '${value}'`);

/** Makes a server, a public mapping and a foreign table, all of one new name. Its warehouse keeps their caches apart. */
async function define({ server = {}, mapping, table = {} } = {}) {
  const name = `defined_${++made}`;
  const options = { scope: SCOPE, catalog: catalog.url, warehouse: name, ...server };
  await db.query(`CREATE SERVER ${name} FOREIGN DATA WRAPPER s3file OPTIONS (${optionList(options)});
    ${mapping ? `CREATE USER MAPPING FOR PUBLIC SERVER ${name} OPTIONS (${optionList(mapping)});` : ''}
    CREATE FOREIGN TABLE ${name} (id bigint) SERVER ${name}
      OPTIONS (${optionList({ namespace: 'sales', table_name: 'orders', ...table })})`);
  return name;
}

const sum = (name) => `SELECT sum(id) FROM ${name}`;
const asked = (ending) => catalog.requests.filter(({ path }) => path.endsWith(ending));
const keyOf = ({ headers }) => /Credential=(\w+)/.exec(headers.authorization)?.[1] ?? 'none';
const keysUsed = (part = '') => [...new Set(proxy.requests.filter(({ key }) => key.includes(part)).map(keyOf))];
const lent = (key, more) => ({
  's3.access-key-id': key,
  's3.secret-access-key': 'lent-secret',
  's3.session-token': 'lent-token',
  ...more,
});

test.before(async () => {
  [db, catalog] = await Promise.all([ownDatabase(), startCatalog()]);
  orders = await register(['sales'], 'orders', [1, 2]);
  await orders.append([{ id: 4n }]);
  for (const name of ['Returns', 'a/b c%', 'stock', 'visits']) await register(['sales'], name, [5]);
  await register(['eu', 'v1.0'], 'nested', [6]);
});
test.before.each(() => catalog.reset());
test.after(async () => {
  catalog.stop();
  await db.close();
});

async function imported(server, schema, clause = '') {
  const into = `into_${++made}`;
  await db.query(`CREATE SCHEMA ${into}; IMPORT FOREIGN SCHEMA ${schema} ${clause} FROM SERVER ${server} INTO ${into}`);
  const names = await db.rows(`SELECT relname FROM pg_class WHERE relnamespace = '${into}'::regnamespace ORDER BY 1`);
  return { into, names: names.flat() };
}

test("IMPORT makes a namespace's tables from every page, and loads only those that it names", async () => {
  const server = await define();
  const { into, names } = await imported(server, 'sales');
  assert.equal(names, ['a/b c%', 'orders', 'returns', 'stock', 'visits']);
  assert.is(asked('/tables').length, 3);
  assert.is(asked('/config')[0].query.warehouse, server);
  assert.equal(await db.rows(`SELECT * FROM ${into}."a/b c%", ${into}.returns`), [['5', '5']]);
  catalog.reset();
  assert.equal((await imported(server, 'sales', 'LIMIT TO (stock)')).names, ['stock']);
  assert.is(catalog.requests.filter(({ path }) => path.includes('/tables/')).length, 1);
  assert.equal((await imported(server, 'sales', 'EXCEPT (stock, "a/b c%")')).names, ['orders', 'returns', 'visits']);
  await db.fails(`IMPORT FOREIGN SCHEMA nothing FROM SERVER ${server} INTO public`, '3F000', '"nothing"');
  catalog.rule = ({ path }) => path.endsWith('/stock') && refusal(403, 'ForbiddenException');
  await db.fails(`IMPORT FOREIGN SCHEMA sales FROM SERVER ${server} INTO public`, '42501', 'sales.stock', 'EXCEPT');
});

test("a nested namespace is joined by the catalog's separator, with or without a prefix", async () => {
  for (const overrides of [{ prefix: 'p' }, { 'namespace-separator': '%2E%2E' }]) {
    catalog.config = { defaults: {}, overrides };
    const { into } = await imported(await define(), '"eu.""v1.0"""');
    assert.is(await db.value(sum(`${into}.nested`)), '6');
  }
});

test('a catalog may override the path of its own URL', async () => {
  catalog.rule = ({ path }) =>
    path === '/api/branch/v1/config' && {
      json: { overrides: { ...catalog.config.overrides, uri: `${catalog.url}/` } },
    };
  assert.is(await db.value(sum(await define({ server: { catalog: `${catalog.url}/branch` } }))), '7');
});

test('a remote schema that ends with a slash is a folder, though the server has a catalog', async () => {
  await register(['other'], 'unused', [1], 'rest/folder/plain');
  assert.equal((await imported(await define(), '"folder/"')).names, ['plain']);
  assert.equal(catalog.requests, []);
});

test('a table is as current as the catalog says, whatever else lies in its folder, and follows renames', async () => {
  const table = await register(['live'], 'events', [1]);
  const server = await define();
  await db.query(`CREATE FOREIGN TABLE events () SERVER ${server} OPTIONS (namespace 'live', table_name 'events');
    PREPARE events AS ${sum('events')}`);
  assert.is(await db.value('EXECUTE events'), '1');
  await table.append([{ id: 2n }]);
  await table.alter(([field]) => Object.assign(field, { name: 'renamed' }));
  assert.is(await db.value('EXECUTE events'), '3');
  await register(['live'], 'events', [10]);
  assert.is(await db.value('EXECUTE events'), '10');
  assert.equal(
    proxy.requests.filter(({ query }) => 'prefix' in query),
    [],
  );
  assert.match((await db.rows('EXPLAIN TABLE events')).join('\n'), /Catalog Table: live.events\n.*Snapshot: \d/);
});

test('a table has its history, and may be defined as of an older snapshot', async () => {
  const [first, second] = orders.snapshotIds.map(String);
  const name = await define({ table: { snapshot_id: first } });
  assert.is(await db.value(sum(name)), '3');
  assert.equal(await db.rows(`SELECT id, is_current FROM s3file.snapshots('${name}'::regclass)`), [
    [first, 'f'],
    [second, 't'],
  ]);
});

test('a statement goes on with the metadata that it saw first', async () => {
  const table = await register(['live'], 'busy', [1]);
  const name = await define({ table: { namespace: 'live', table_name: 'busy' } });
  catalog.rule = async ({ path }) => void (path.endsWith('/busy') && (await table.append([{ id: 1n }])));
  const sql = `SELECT (${sum(name)}), (SELECT count(*) FROM ${name})`;
  const [[first, second]] = await db.rows(sql);
  assert.is(first, second);
  assert.ok(Number(await db.value(sum(name))) > Number(first));
  catalog.withTable = () => ({ 'metadata-location': null });
  await db.fails(sql, '40001', 'live.busy');
});

test('two sets of credentials share a snapshot of one table, but not of two tables with one name', async () => {
  const table = await register(['live'], 'shared', [1]);
  const other = await register(['live'], 'of_tenant', [100]);
  const as = (token) =>
    define({ server: { warehouse: 'one' }, mapping: { token }, table: { namespace: 'live', table_name: 'shared' } });
  const names = [await as('first'), await as('second'), await as('tenant')];
  catalog.rule = async ({ path, headers }) => {
    if (!path.endsWith('/shared')) return undefined;
    if (headers.authorization === 'Bearer tenant') return { json: { 'metadata-location': other.metadataPath } };
    await table.append([{ id: 1n }]);
  };
  const [[first, second, tenant]] = await db.rows(`SELECT ${names.map((name) => `(${sum(name)})`)}`);
  assert.equal([second, tenant], [first, '100']);
});

test('a token is sent, and a refusal, the plan and the logs never quote it', async () => {
  catalog.tokens.add('right-token');
  const right = await define({ mapping: { token: 'right-token' } });
  assert.is(await db.value(sum(right)), '7');
  const error = await db.fails(sum(await define({ mapping: { token: 'wrong-token' } })), '28000', '401');
  await db.fails(sum(await define()), '28000', 'user mapping');
  const plan = await db.rows(`EXPLAIN (ANALYZE, VERBOSE) TABLE ${right}`);
  const logs = [(await sharedSidecar()).log(), await (await sharedPostgres()).log()];
  assert.not.match(JSON.stringify([error.message, error, plan, logs]), /(right|wrong)-token/);
});

test('client credentials give a token, which is kept until it is refused or about to expire', async () => {
  catalog.tokens.add('of another');
  const mapping = { client_id: 'reader', client_secret: catalog.client.secret };
  const name = await define({ mapping });
  for (const _ of [1, 2]) assert.is(await db.value(sum(name)), '7');
  assert.equal(
    asked('/oauth/tokens').map(({ path, body }) => [path, new URLSearchParams(body).get('scope')]),
    [['/api/v1/oauth/tokens', 'catalog']],
  );
  catalog.tokens = new Set(['of another']);
  catalog.client.lifeSeconds = 1e-9;
  assert.is(await db.value(sum(name)), '7');
  catalog.requests = [];
  for (const _ of [1, 2]) assert.is(await db.value(sum(name)), '7');
  const tokens = asked('/orders').map(({ headers }) => headers.authorization);
  assert.ok(tokens.length >= 2 && new Set(tokens).size === tokens.length, `${tokens}`);

  const server = { oauth_url: `${catalog.url}/elsewhere/oauth/tokens`, oauth_scope: 'ROLE:ALL' };
  const wrong = await define({ server, mapping: { ...mapping, client_secret: 'mistyped' } });
  const error = await db.fails(sum(wrong), '28000', '401 invalid_client', '/elsewhere/');
  assert.is(new URLSearchParams(catalog.requests.at(-1).body).get('scope'), 'ROLE:ALL');
  assert.not.match(JSON.stringify([error.message, error]), 'mistyped');
  catalog.rule = () => refusal(503, 'ServiceUnavailableException');
  await db.fails(`IMPORT FOREIGN SCHEMA sales FROM SERVER ${wrong} INTO public`, '58030', 'token service', '503');
});

/** Signature Version 4 for any service but S3, in which the path is encoded a second time. */
function signatureOf({ url, headers }, secret) {
  const [, scope, names] = /Credential=\w+\/(\S+), SignedHeaders=(\S+),/.exec(headers.authorization);
  const sha256 = (text) => createHash('sha256').update(text).digest('hex');
  const hmac = (key, text) => createHmac('sha256', key).update(text).digest();
  const [path, query = ''] = url.split('?');
  const signed = names.split(';').map((name) => `${name}:${headers[name]}\n`);
  const canonical = ['GET', path.replaceAll('%', '%25'), query, signed.join(''), names, sha256('')].join('\n');
  const text = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, sha256(canonical)].join('\n');
  return hmac(scope.split('/').reduce(hmac, `AWS4${secret}`), text).toString('hex');
}

test("with signing_name, every request has a right signature by the mapping's keys", async () => {
  const server = { signing_name: 's3tables', region: 'eu-west-1', warehouse: 'arn:aws:s3tables:eu-west-1:1:bucket/b' };
  const mapping = { access_key_id: 'MAPPED', secret_access_key: 'mapped-secret', session_token: 'session' };
  await imported(await define({ server, mapping }), 'sales');
  assert.is(catalog.requests.length, 9);
  for (const request of catalog.requests) {
    const { authorization, 'x-amz-security-token': token } = request.headers;
    assert.match(authorization, /Credential=MAPPED\/\d{8}\/eu-west-1\/s3tables\/aws4_request, SignedHeaders=\S*host/);
    assert.is(authorization.split('Signature=')[1], signatureOf(request, 'mapped-secret'));
    assert.is(token, 'session');
  }
  await db.fails(sum(await define({ server: { ...server, anonymous: true } })), '28000', 'needs AWS credentials');
});

test("the sidecar's own credentials sign nothing for a server that a superuser does not own", async () => {
  const owner = await db.login('catalog_owner');
  await db.query('GRANT USAGE ON FOREIGN DATA WRAPPER s3file TO catalog_owner');
  await owner.query(`CREATE SERVER own FOREIGN DATA WRAPPER s3file
    OPTIONS (scope '${SCOPE}', catalog '${catalog.url}', signing_name 'glue')`);
  const statement = 'IMPORT FOREIGN SCHEMA sales FROM SERVER own INTO public';
  await owner.fails(statement, '42501', 'no superuser owns it');
  await owner.query("ALTER SERVER own OPTIONS (ADD anonymous 'true')");
  await owner.fails(statement, '28000', 'needs AWS credentials');
  assert.equal(catalog.requests, []);
});

test('on an anonymous server a role brings its own token, and reads with only what the catalog lends', async () => {
  const name = await define({ server: { anonymous: true } });
  const reader = await db.login('catalog_reader');
  await db.query(`GRANT SELECT ON ${name} TO catalog_reader`);
  await reader.fails(sum(name), '42501');
  await reader.fails(`SELECT * FROM s3file.snapshots('${name}'::regclass)`, '42501', 'USAGE');
  assert.equal(catalog.requests, []);
  await db.query(`GRANT USAGE ON FOREIGN SERVER ${name} TO catalog_reader`);
  await reader.query(`CREATE USER MAPPING FOR USER SERVER ${name} OPTIONS (token 'readers')`);
  catalog.tokens.add('readers');
  catalog.withTable = () => ({ config: lent('LENT') });
  assert.is(await reader.value(sum(name)), '7');
  assert.equal(keysUsed(), ['LENT']);
  proxy.reset();
  await reader.rows(`SELECT * FROM s3file.iceberg_load('${orders.path}')`);
  assert.equal(keysUsed(), ['none']);
  catalog.withTable = () => ({ config: { 's3.remote-signing-enabled': 'true' } });
  await reader.fails(sum(name), '0A000', 'remote signing');
});

test("an anonymous server gives a role no way to the sidecar's credentials, even once it stops being one", async () => {
  const name = await define({ server: { anonymous: true } });
  const role = await db.login('catalog_keyless');
  await db.query(`GRANT USAGE ON FOREIGN SERVER ${name} TO catalog_keyless`);
  const own = `USER MAPPING FOR USER SERVER ${name}`;
  const keys = "OPTIONS (access_key_id 'GIVEN', secret_access_key 'dummy')";
  await role.query(`CREATE ${own}; ALTER ${own} OPTIONS (token 't'); DROP ${own}; CREATE ${own}`);
  for (const change of ['DROP anonymous', "SET anonymous 'off'"])
    await db.fails(`ALTER SERVER ${name} OPTIONS (${change})`, '55000', 'catalog_keyless');
  await role.fails(`ALTER SERVER ${name} OPTIONS (DROP anonymous)`, '42501', 'owner');
  await db.query(`ALTER SERVER ${name} OPTIONS (region 'eu-west-1');
    ALTER USER MAPPING FOR catalog_keyless SERVER ${name} ${keys}`);
  for (const sql of [
    `DROP ${own}`,
    `ALTER ${own} OPTIONS (DROP access_key_id, DROP secret_access_key)`,
    'DROP OWNED BY CURRENT_USER',
  ])
    await role.fails(sql, '42501', 'user mapping');
  await db.query(
    `DROP USER MAPPING FOR catalog_keyless SERVER ${name}; CREATE USER MAPPING FOR PUBLIC SERVER ${name} ${keys}`,
  );
  await role.fails(`CREATE ${own}`, '42501', 'leave the keys out');
  await db.query(`ALTER SERVER ${name} OPTIONS (DROP anonymous)`);
});

test('of vended credentials the longest prefix wins, then those in config, then the mapping', async () => {
  const mapping = { access_key_id: 'MAPPED', secret_access_key: 'mapped-secret' };
  const forData = { prefix: `${orders.path}data`, config: lent('DATA', { 'client.region': 'eu-north-1' }) };
  const others = [
    { prefix: 'gs://x', config: { 'gcs.oauth2.token': 't' } },
    { prefix: `${SCOPE}zz`, config: lent('NO') },
  ];
  for (const [answer, metadataKey] of [
    [{ 'storage-credentials': [{ prefix: 's3', config: lent('WIDE') }, forData], config: lent('OLD') }, 'WIDE'],
    [{ 'storage-credentials': [...others, forData], config: lent('OLD') }, 'OLD'],
    [{ 'storage-credentials': [forData] }, 'MAPPED'],
  ]) {
    catalog.withTable = () => answer;
    proxy.reset();
    assert.is(await db.value(sum(await define({ mapping }))), '7');
    assert.equal([keysUsed('/metadata/'), keysUsed('/data/')], [[metadataKey], ['DATA']]);
    const { headers } = proxy.requests.find(({ key }) => key.includes('/data/'));
    assert.equal([headers['x-amz-security-token'], headers.authorization.split('/')[2]], ['lent-token', 'eu-north-1']);
  }
});

test('vended credentials are kept while fresh, and renewed in mid-scan when the store says that they expired', async () => {
  let count = 0;
  catalog.withTable = () => ({
    config: lent(`KEY${++count}`, { 's3.session-token-expires-at-ms': String(Date.now() + HOUR_MS) }),
  });
  const name = await define();
  for (const _ of [1, 2]) await db.rows(sum(name));
  const [kept, another] = keysUsed('/data/');
  assert.is(another, undefined);
  proxy.rule(
    (request) => keyOf(request) === kept && request.key.includes('/data/') && { status: 400, code: 'ExpiredToken' },
  );
  assert.is(await db.value(sum(name)), '7');
  catalog.rule = () => refusal(403, 'ForbiddenException');
  await db.fails(sum(name), '42501', 'denied access');
});

test('vended credentials that were revoked before their time are replaced', async () => {
  let key;
  const expires = String(Date.now() + HOUR_MS);
  catalog.withTable = () => ({ config: lent(key, { 's3.session-token-expires-at-ms': expires }) });
  const name = await define();
  const replace = (next, code) => {
    key = next;
    proxy.rule((request) => keyOf(request) !== next && { status: 403, code });
  };
  for (const next of ['FIRST', 'SECOND']) {
    replace(next, 'InvalidAccessKeyId');
    assert.is(await db.value(sum(name)), '7');
  }
  replace('THIRD', 'AccessDenied');
  // Whether this one fails depends on whether its estimate met the denial first.
  await db.query(sum(name)).catch(({ code }) => assert.is(code, '42501'));
  assert.is(await db.value(sum(name)), '7');
  proxy.rule(() => ({ status: 403, code: 'InvalidAccessKeyId' }));
  await db.fails(sum(name), '28000', 'the store refused the credentials');
});

test('a catalog can neither widen the scope nor send a request elsewhere', async () => {
  const elsewhere = await startCatalog();
  try {
    await register(['far'], 'away', [1], 'rest-private/t');
    const stray = await register(['far'], 'stray', [1]);
    await stray.commit({ data: [{ path: 's3://mybucket/rest-private/t/x.parquet', rows: 1, size: 100 }] });
    catalog.config.overrides = { uri: elsewhere.url, 'oauth2-server-uri': elsewhere.url };
    catalog.withTable = () => ({ config: lent('LENT', { 's3.endpoint': elsewhere.url }) });
    assert.is(await db.value(sum(await define())), '7');
    for (const table_name of ['away', 'stray'])
      await db.fails(sum(await define({ table: { namespace: 'far', table_name } })), '42501', 'rest-private');
    assert.equal(keysUsed('rest-private'), []);
    catalog.rule = () => ({ status: 307, body: '', headers: { location: elsewhere.url } });
    await db.fails(sum(await define({ mapping: { token: 't' } })), '58030', 'redirect');
    assert.equal(elsewhere.requests, []);
  } finally {
    elsewhere.stop();
  }
});

test("a table in another store is not looked for in AWS's bucket of the same name", () => {
  const saved = { ...process.env };
  const storeAt = (endpoint, settings) => () =>
    storeFor(undefined, { namespace: ['n'], name: 't' }, { config: { 's3.endpoint': endpoint } }, settings);
  try {
    process.env.AWS_ENDPOINT_URL = process.env.AWS_ENDPOINT_URL_S3 = '';
    assert.throws(storeAt('https://store.example', {}), (error) => error.sqlstate === '55000');
    assert.not.throws(storeAt('https://store.example', { endpoint: 'https://proxy.example' }));
    assert.not.throws(storeAt('https://s3.eu-west-1.amazonaws.com', {}));
  } finally {
    for (const name of ['AWS_ENDPOINT_URL', 'AWS_ENDPOINT_URL_S3']) delete process.env[name];
    Object.assign(process.env, saved);
  }
});

test("the hosts of Glue and S3 Tables are signed for without being told, and no look-alike's is", () => {
  const signing = (catalog) => signingOf({ catalog });
  assert.equal(signing('https://glue.eu-west-1.amazonaws.com/iceberg'), { service: 'glue', region: 'eu-west-1' });
  assert.equal(signing('https://s3tables.us-east-2.api.aws'), { service: 's3tables', region: 'us-east-2' });
  assert.is(signing('https://glue.eu-west-1.amazonaws.com.example/iceberg'), undefined);
});

test('a lease is renewed before it expires, once for all who ask', async () => {
  const { now } = Date;
  const grant = (accessKeyId) => ({
    prefix: 's3',
    credentials: { accessKeyId, expiration: new Date(Date.now() + HOUR_MS) },
  });
  let renewals = 0;
  const lease = new Lease('name', [grant('FIRST')], async () => [grant(`RENEWED${++renewals}`)]);
  const key = async () => (await lease.credentialsOf({ prefix: 's3' })).accessKeyId;
  assert.is(await key(), 'FIRST');
  try {
    Date.now = () => now() + 0.9 * HOUR_MS;
    assert.equal(await Promise.all([key(), key()]), ['RENEWED1', 'RENEWED1']);
  } finally {
    Date.now = now;
  }
});

test('a scope for S3 Tables covers only the bucket of each table, and no path', async () => {
  const scope = 's3://*--table-s3/';
  const name = await define({ server: { scope }, table: { namespace: 'buckets' } });
  const table = new IcebergWriter('rest/in-bucket', { columns: { id: 'long' }, location: 's3://one--table-s3' });
  await table.append([{ id: 1n }]);
  catalog.register(['buckets'], 'orders', table);
  assert.equal((await imported(name, 'buckets')).names, ['orders']);
  // The tests' store has no such bucket, so the read gets only as far as asking for it.
  await db.fails(sum(name), '58P01', 's3://one--table-s3/metadata/');
  table.metadata.location = 's3://two--table-s3';
  await db.fails(sum(name), '42501', 's3://one--table-s3/');
  await db.fails(sum(await define({ server: { scope } })), '42501', orders.path);
  await db.fails(`CREATE FOREIGN TABLE by_path () SERVER ${name} OPTIONS (path 's3://one--table-s3/')`, '42501');
});

test('an answer with only the location of the metadata will do', async () => {
  const json = { metadata: null, 'metadata-location': orders.metadataPath };
  catalog.rule = ({ path }) => path.endsWith('/orders') && { json };
  assert.is(await db.value(sum(await define())), '7');
});

test('passing failures are retried, and every other bad answer is an error that names its cause', async () => {
  const name = await define();
  const faults = [{ reset: true }, refusal(503, 'SlowDownException'), refusal(429, 'ThrottlingException')];
  catalog.rule = () => faults.shift();
  assert.is((await imported(name, 'sales')).names.length, 5);

  const statement = `IMPORT FOREIGN SCHEMA sales FROM SERVER ${name} INTO public`;
  for (const [answer, ...expected] of [
    [{ body: '<html>' }, '08P01', 'not a JSON object'],
    [{ json: { identifiers: [7] } }, '08P01', 'identifiers'],
    [{ json: { identifiers: [], 'next-page-token': 'same' } }, '08P01', 'repeats a page'],
    [{ body: Buffer.alloc(LIMITS.catalogAnswerBytes + 1) }, '54000', 'limit'],
    [{ body: `[${'[],'.repeat(LIMITS.requestContainers)}[]]` }, '54000', 'objects and arrays'],
    [refusal(400, 'BadRequestException'), '58030', '400 BadRequestException'],
  ]) {
    catalog.rule = ({ path }) => path.endsWith('/tables') && answer;
    await db.fails(statement, ...expected);
  }
  catalog.reset();
  await db.fails(sum(await define({ table: { table_name: 'absent' } })), '42P01', 'sales.absent');
  await db.fails(sum(await define({ table: { table_name: '..' } })), '22023', 'cannot be a name');
  await db.fails(sum(await define({ server: { warehouse: 'missing' } })), '58P01', 'warehouse "missing"');
  for (const [answer, words] of [
    [{ config: { 'scan-planning-mode': 'server' } }, 'scan planning'],
    [{ 'read-restrictions': { 'required-row-filter': { type: 'false' } } }, 'read restrictions'],
    [{ 'read-restrictions': { 'required-column-projections': [{ 'field-id': 1 }] } }, 'read restrictions'],
    [{ 'read-restrictions': { 'of-a-later-kind': 'x' } }, 'read restrictions'],
  ]) {
    catalog.withTable = () => answer;
    await db.fails(sum(name), '0A000', words);
  }
  catalog.withTable = () => ({
    'read-restrictions': { 'required-row-filter': true, 'required-column-projections': [] },
  });
  assert.is(await db.value(sum(name)), '7');
});

test('wrong options are refused when they are defined', async () => {
  const name = await define();
  const table = (options, server = name) => `CREATE FOREIGN TABLE wrong () SERVER ${server} OPTIONS (${options})`;
  const server = (options) => `CREATE SERVER wrong FOREIGN DATA WRAPPER s3file OPTIONS (scope '${SCOPE}'${options})`;
  for (const [sql, words] of [
    [server(", catalog 'https://user:pass@host/'"), 'no user'],
    [server(", warehouse 'w'"), 'needs catalog'],
    [`CREATE USER MAPPING FOR USER SERVER ${name} OPTIONS (token 'Bearer x')`, 'Bearer'],
    [`CREATE USER MAPPING FOR USER SERVER ${name} OPTIONS (client_id 'x')`, 'needs client_secret'],
    [table("table_name 't'"), 'needs namespace'],
    [table(`table_name 't', namespace 'n', path '${SCOPE}'`), 'excludes path'],
    [table("table_name 't', namespace 'a..b'"), 'not a namespace'],
    [table("table_name 't', namespace 'n', format 'csv'"), 'iceberg'],
    [table("table_name 't', namespace 'n', delimiter ','"), 'delimiter'],
    [`${server('')}; ${table("table_name 't', namespace 'n'", 'wrong')}`, 'has a catalog'],
  ])
    await db.fails(sql, '22023', words);
  assert.equal(catalog.requests, []);
});

test.run();
