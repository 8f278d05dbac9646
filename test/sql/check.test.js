// s3file.check and `s3file check`, with each step broken in turn. Wherever a path is checked, it is read too.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { VERSION } from '../../dist/version.js';
import { ownDatabase } from '../support/database.js';
import { createDelta } from '../support/delta.js';
import { startFakeSidecar } from '../support/fake-sidecar.js';
import { IcebergWriter } from '../support/iceberg.js';
import { cli, createDatabase, freePort, proxy, psql, put, startSidecar, tempFolder, until } from '../support/index.js';
import { startMoto } from '../support/moto.js';
import { test } from '../support/test.js';

const ROOT = 's3://mybucket/check/';
const SCOPE = `${ROOT}own/`;
const FILE = `${SCOPE}a.csv`;
const STEPS = 'sidecar versions server mapping credentials endpoint region clock list read version_id'.split(' ');
const LETTERS = { ok: '+', warning: '!', failed: 'x', skipped: '-' };
const NO_KEYS = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };
const allow = (Action) => [{ Effect: 'Allow', Action, Resource: '*' }];
const isListing = ({ query }) => 'list-type' in query;
const DENIED = { status: 403, code: 'AccessDenied' };

let db;
let analyst;
let moto;
let sidecar;
/** No row may have one of these. Every made-up secret in this file has the first in it. */
const secrets = new Set(['hush', 'sandbox-secret', 'Signature=', 'X-Amz-']);

function requireNoSecret(text) {
  for (const secret of secrets) assert.not.ok(text.replace(/\s/g, '').includes(secret), `${secret} is in ${text}`);
}

/**
 * Asserts the statuses, written as a letter for each step: the extension's four, the four about the store, and the
 * three about the object. Gives each step's detail on one line.
 */
async function checked(session, expected, path, server) {
  const rows = await session.rows('SELECT * FROM s3file.check($1, $2)', [path, server]);
  const all = rows.map((row) => row.join(' ')).join('\n');
  assert.equal(
    rows.map(([step]) => step),
    STEPS,
  );
  assert.is(rows.map(([, status]) => LETTERS[status]).join(''), expected.replaceAll(' ', ''), all);
  requireNoSecret(all);
  assert.not.match(all.replaceAll('\n', ' '), 'To try each step');
  const details = Object.fromEntries(
    rows.map(([step, , detail]) => [step, detail?.replace(/(?<=\/)\n/g, '').replaceAll('\n', ' ')]),
  );
  const failure = rows.find(([, status]) => status === 'failed');
  if (failure) assert.match(details[failure[0]], 'Hint: ');
  return { ...details, all: Object.values(details).join(' ') };
}

/** The same, and a real read must fail if and only if a step has. */
async function agrees(session, expected, path = FILE) {
  const details = await checked(session, expected, path);
  const error = await session.rows(`SELECT count(*) FROM s3file.read('${path}')`).then(
    () => undefined,
    (thrown) => thrown,
  );
  assert.is(error !== undefined, expected.includes('x'), error?.message);
  if (error) requireNoSecret(`${error.message} ${error.detail} ${error.hint}`);
  return { ...details, error };
}

const optionList = (options) => Object.entries(options).map(([name, text]) => `${name} '${text}'`);

async function serve(options = {}, mapping = undefined, mapped = 'check_analyst') {
  for (const name of ['access_key_id', 'secret_access_key']) if (mapping?.[name]) secrets.add(mapping[name]);
  await db.query(`DROP SERVER IF EXISTS own CASCADE;
    CREATE SERVER own FOREIGN DATA WRAPPER s3file OPTIONS (${optionList({ scope: SCOPE, ...options })});
    GRANT USAGE ON FOREIGN SERVER own TO check_analyst;
    ${mapping ? `CREATE USER MAPPING FOR ${mapped} SERVER own OPTIONS (${optionList(mapping)})` : ''}`);
}

/** Runs `work` with the superuser's session on another sidecar. */
async function using(url, work) {
  await db.query(`SET s3file.sidecar_url = '${url}'`);
  await work().finally(() => db.query(`RESET ROLE; SET s3file.sidecar_url = '${sidecar.url}'`));
}

async function withSidecar(env, work) {
  const own = await startSidecar({ env: { S3FILE_STORE_BACKOFF_MS: '1', ...env }, args: ['--threads', 1] });
  await using(own.url, work).finally(() => own.kill());
}

async function withListener(handler, work) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  await work(`127.0.0.1:${server.address().port}`).finally(() => server.close().closeAllConnections());
}

test.before(async () => {
  [moto, sidecar, db] = await Promise.all([
    startMoto({ enforce: true, versioning: true }),
    startSidecar({ env: { S3FILE_STORE_BACKOFF_MS: '1' } }),
    ownDatabase(),
  ]);
  await put(FILE, 'id\n1\n');
  await put(`${ROOT}other/private.csv`, 'id\n2\n');
  await moto.put('check/own/a.csv', 'id\n1\n');
  await db.query(`ALTER DATABASE ${db.database} SET s3file.sidecar_url = '${sidecar.url}'; SET s3file.sidecar_url = '${sidecar.url}';
    CREATE SERVER elsewhere FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}other/')`);
  analyst = await db.login('check_analyst');
});
test.before.each(() => serve());
test.after(() => Promise.all([db.close(), sidecar.stop(), moto.stop()]));

test('a superuser is told where the sidecar, the credentials and the store are', async () => {
  const found = await agrees(db, '+++- ++++ ++-', await put(`${ROOT}loose.csv`, 'id\n1\n'));
  assert.match(found.sidecar.replaceAll(' ', ''), sidecar.socket);
  assert.is(found.versions, `Library ${VERSION}, extension ${VERSION}, sidecar ${VERSION}.`);
  assert.is(found.credentials, "The sidecar's own, from the AWS_* variables.");
  assert.is(found.endpoint, `${proxy.endpoint} answers.`);
  assert.is(found.region, 'us-east-1.');
});

test("an ordinary role is told its server and its mapping, and nothing of the sidecar's settings", async () => {
  const found = await agrees(analyst, '++++ ++++ ++-');
  assert.is(found.server, `"own", with scope ${SCOPE}`);
  assert.is(found.mapping, 'None, for "check_analyst" or for PUBLIC.');
  assert.not.match(found.all, /unix:|127\.0\.0\.1|AWS_/);
  await serve({}, { access_key_id: 'hush-id', secret_access_key: 'hush-key', session_token: 'hush-token' }, 'PUBLIC');
  const mapped = await agrees(analyst, '++++ ++++ ++-');
  assert.equal([mapped.mapping, mapped.credentials], ['The user mapping for PUBLIC.', "The user mapping's keys."]);
});

test('every kind of path', async () => {
  await put(`${SCOPE}days/0.csv`, '');
  await put(`${SCOPE}days/1.csv`, 'id\n1\n');
  await put(`${SCOPE}void/`, '');
  for (const [path, objects, words] of [
    ['days/', '++-', 'days/1.csv, a file of the folder, can be read'],
    ['d{a,o}ys/*.csv', '++-', 'days/1.csv, a file of the glob'],
    ['days/*.json', '+x-', 'No file matches'],
    ['void/', '+x-', 'No file matches'],
    ['missing.csv', '+x-', 'does not exist'],
    ['days', '+x-', 'end the path with a slash'],
  ])
    assert.match((await agrees(analyst, `++++ ++++ ${objects}`, SCOPE + path)).read, words);
  assert.match((await checked(analyst, '++++ ++++ ++-', `${SCOPE}days/0.csv`)).read, 'is empty');
  assert.match((await agrees(db, '+++- ++-+ xx-', 's3://no-such-bucket')).list, 'bucket of');
  assert.match((await agrees(db, '+++- ---- -x-', '/tmp/a.csv')).read, 'not an S3 path');
  await serve({ scope: 's3://mybucket', endpoint: moto.endpoint }, await moto.createUser('whole'));
  await agrees(analyst, '++++ ++++ +++', 's3://mybucket');
});

test('files that are within reach, but that read refuses to take together, give a warning', async () => {
  await put(`${SCOPE}mixed/a.csv`, 'id\n1\n');
  await put(`${SCOPE}mixed/b.json`, '{"id": 1}');
  await (await createDelta(put, 'check/own/tables/one', { id: 'long' })).append([{ id: 1 }]);
  for (const path of [`${SCOPE}mixed/`, `${SCOPE}tables/`]) {
    const { message } = await analyst.rows(`SELECT * FROM s3file.read('${path}')`).catch((error) => error);
    assert.match((await checked(analyst, '++++ ++++ +!-', path)).read.toLowerCase(), message.toLowerCase());
  }
});

test('with no path, nothing is asked of the store', async () => {
  await checked(db, '++-- +--- ---');
  await checked(analyst, '++-- ---- ---');
  assert.equal(proxy.requests, []);
});

test('a lake table is followed to a data file', async () => {
  const iceberg = new IcebergWriter('check/own/iceberg', { columns: { id: 'long' } });
  await iceberg.save();
  assert.match((await agrees(analyst, '++++ ++++ ++-', `${SCOPE}iceberg/`)).read, 'no data files');
  await iceberg.append([{ id: 1n }]);
  const delta = await createDelta(put, 'check/own/delta', { id: 'long' });
  await delta.append([{ id: 1 }]);
  for (const name of ['iceberg/', 'delta']) {
    proxy.rule();
    assert.match(
      (await agrees(analyst, '++++ ++++ ++-', SCOPE + name)).read,
      /a file of an? (Iceberg|Delta Lake) table/,
    );
    proxy.rule(({ key }) => key.endsWith('.parquet') && DENIED);
    assert.match((await checked(analyst, '++++ ++++ +x-', SCOPE + name)).read, 'Access denied');
  }
  const add = {
    path: `${ROOT}other/private.parquet`,
    partitionValues: {},
    size: 9,
    modificationTime: 0,
    dataChange: true,
  };
  await put(`${SCOPE}delta/_delta_log/${'2'.padStart(20, '0')}.json`, JSON.stringify({ add }));
  const found = await agrees(analyst, '++++ ++++ +x-', `${SCOPE}delta/`);
  assert.match(found.read, "outside the server's scope");
  assert.not.match(found.all, 'private');
});

test('outside its scope, a role learns nothing and the store is not asked', async () => {
  const texts = [];
  for (const name of ['private.csv', 'missing.csv']) {
    const { all } = await agrees(analyst, '++x- ---- ---', `${ROOT}other/${name}`);
    texts.push(all.replace(name, ''));
  }
  assert.is(texts[0], texts[1]);
  assert.not.match(texts[0], 'elsewhere');
  await agrees(analyst, '++++ ---- -x-', `${SCOPE}../other/private.csv`);
  assert.not.match((await checked(analyst, '++x- ---- ---', undefined, 'elsewhere')).all, 'other');
  await checked(analyst, '++x- ---- ---', `${ROOT}other/private.csv`, 'elsewhere');
  await checked(analyst, '++x- ---- ---', `${ROOT}other/private.csv`, 'own');
  await checked(analyst, '++x- ---- ---', FILE, 'no such server');
  assert.equal(proxy.requests, []);
  await serve({ scope: `${ROOT}oth` });
  assert.not.match((await agrees(analyst, '++++ ++++ +x-', `${ROOT}oth`)).all, 'private');
});

test('a named server is used, as by its foreign tables, in place of the closest', async () => {
  await db.query(
    `CREATE SERVER wide FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}', endpoint 'http://127.0.0.1:${await freePort()}')`,
  );
  assert.match((await checked(db, '++++ ++++ ++-', FILE)).server, '"own"');
  assert.match((await checked(db, '++++ +x-- ---', FILE, 'wide')).server, '"wide"');
  await db.query('DROP SERVER wide');
  assert.match((await checked(db, '++++ ++++ ++-', undefined, 'elsewhere')).read, 'private.csv');
});

test('a role that is denied the loaders, or the one for this format, is told so', async () => {
  for (const [names, expected] of [
    ['_load$', '++x- ---- ---'],
    ['^csv_load$', '++++ ++++ +x-'],
  ]) {
    const loaders = await db.value(`SELECT string_agg(oid::regprocedure::text, ', ') FROM pg_proc
      WHERE pronamespace = 's3file'::regnamespace AND proname ~ '${names}'`);
    await db.query(`REVOKE EXECUTE ON FUNCTION ${loaders} FROM PUBLIC`);
    assert.match((await agrees(analyst, expected)).all, 'Permission denied for function');
    await db.query(`GRANT EXECUTE ON FUNCTION ${loaders} TO PUBLIC`);
  }
});

test("a SECURITY DEFINER function's caller gets the statuses alone", async () => {
  await db.query(`CREATE FUNCTION probe() RETURNS TABLE (step text, status text, detail text) SECURITY DEFINER
    LANGUAGE sql AS $$ SELECT * FROM s3file.check('${ROOT}other/missing.csv') $$`);
  const told = await analyst.rows('SELECT * FROM probe() WHERE detail IS NOT NULL');
  assert.equal(
    told.map(([step, status]) => [step, status]),
    [['read', 'failed']],
  );
  assert.match(told[0][2], /^The cause is in the server's log/);
});

test('a sidecar that is down, and the transaction goes on', async () => {
  await using(`unix:${await tempFolder()}/absent.sock`, async () => {
    assert.match((await agrees(db, 'x-++ ---- ---')).sidecar, 'absent.sock');
    await db.query('BEGIN READ ONLY; SET LOCAL ROLE check_analyst');
    assert.not.match((await checked(db, 'x-++ ---- ---', FILE)).all, 'absent.sock');
    assert.is((await db.query('COMMIT')).command, 'COMMIT');
  });
});

test("a password in the sidecar's address is left out, here and in a read's error", async () => {
  const address = `127.0.0.1:${await freePort()}`;
  await using(`http://user:hush@${address}`, async () => {
    const { sidecar: detail, error } = await agrees(db, 'x-++ ---- ---');
    for (const text of [detail, error.message]) assert.match(text, `http://${address}`);
  });
});

test('a sidecar or an extension of another version, and replies that make no sense', async () => {
  const fake = await startFakeSidecar();
  const replaced = (real, from, to) => Buffer.from(real.toString('latin1').replace(from, to), 'latin1');
  await using(fake.url, async () => {
    fake.on('status', (_, response) => void response.socket.end('HTTP/1.1 200 OK\r\ns3file-protocol: 999\r\n\r\nH'));
    assert.match((await checked(db, '+x++ ---- ---', FILE)).versions, 'protocol 999');
    fake.on('status', (real) => replaced(real, VERSION, '9'.repeat(VERSION.length)));
    assert.match((await checked(db, '+!++ ++++ ++-', FILE)).versions, 'sidecar 999');
    for (const [from, to] of [
      ['"read"', '"reed"'],
      ['"skipped"', '"skimmed"'],
      [',"findings"', ';"findings"'],
    ]) {
      fake.on('check', (real) => replaced(real, from, to));
      await checked(db, 'x+++ ---- ---', FILE);
    }
  }).finally(fake.stop);
  await db.query("BEGIN; UPDATE pg_extension SET extversion = '0.1.9' WHERE extname = 's3file'");
  assert.match((await checked(db, '+!++ ++++ ++-', FILE)).versions, /extension 0.1.9.*ALTER EXTENSION/);
  await db.query('ROLLBACK');
});

test("a server that no superuser owns does not get the sidecar's credentials", async () => {
  await db.query(
    'GRANT USAGE ON FOREIGN DATA WRAPPER s3file TO check_analyst; ALTER SERVER own OWNER TO check_analyst',
  );
  assert.match((await agrees(analyst, '+++x ---- ---')).mapping, 'no superuser owns it');
});

test('keys, policies and roles, against a store that checks them', async () => {
  const at = { endpoint: moto.endpoint };
  const keys = await moto.createUser('reader');
  await serve(at, keys);
  assert.is((await agrees(analyst, '++++ ++++ +++')).endpoint, `${moto.endpoint} answers.`);
  await serve(at, { ...keys, secret_access_key: 'hush-wrong' });
  const wrong = await agrees(analyst, '++++ x+-+ xx-');
  assert.match(wrong.credentials, 'SignatureDoesNotMatch');
  assert.match(wrong.error.hint, 's3file.check(path)');

  await serve(at, await moto.createUser('no-list', allow('s3:GetObject*')));
  assert.match((await agrees(analyst, '++++ ++++ !++')).list, 's3:ListBucket');
  await agrees(analyst, '++++ ++++ xx-', SCOPE);
  const lister = await moto.createUser('no-get', allow('s3:ListBucket'));
  await serve(at, lister);
  for (const path of [FILE, SCOPE])
    assert.match((await agrees(analyst, '++++ ++++ +x-', path)).error.hint, 's3file.check(path)');

  const role_arn = await moto.createRole('assumed');
  await serve(at, { ...keys, role_arn }, 'PUBLIC');
  assert.is(
    (await agrees(analyst, '++++ ++++ +++')).credentials,
    "The user mapping's keys, assuming the mapping's role_arn.",
  );
  assert.match((await agrees(db, '++++ ++++ +++')).credentials, role_arn);
  await serve(at, { ...lister, role_arn });
  assert.match((await agrees(analyst, '++++ x--- ---')).credentials, /Could not assume role.*trust policy/);
});

test('a refusal by version id is a warning, since reads then go by the ETag', async () => {
  await serve(
    { endpoint: moto.endpoint },
    await moto.createUser('no-versions', allow(['s3:GetObject', 's3:ListBucket'])),
  );
  assert.match((await agrees(analyst, '++++ ++++ ++!')).version_id, 's3:GetObjectVersion');
});

test('an anonymous server signs nothing, and may be refused listings', async () => {
  await serve({ anonymous: true });
  proxy.rule((request) => isListing(request) && { status: 401, code: 'Unauthorized' });
  assert.match((await agrees(analyst, '++++ ++-+ !+-')).credentials, 'anonymous');
  assert.not.ok(proxy.requests.some(({ headers }) => headers.authorization));
});

test("the store's echo of a request is not passed on", async () => {
  await serve({}, { access_key_id: 'hush-id', secret_access_key: 'hush-key', session_token: 'hush-token' });
  const echo =
    (status, code) =>
    ({ headers }) => ({
      status,
      body: `<Error><Code>${code}</Code><Message>${headers.authorization} ${headers['x-amz-security-token']}</Message></Error>`,
    });
  proxy.rule(echo(403, 'InvalidToken'));
  await agrees(analyst, '++++ x+-+ xx-');
  proxy.rule(echo(503, 'SlowDown'));
  assert.match((await agrees(analyst, '++++ +!-+ xx-')).endpoint, '503');
  proxy.rule(({ headers }) => ({ status: 404, body: `<html>${headers.authorization}` }));
  assert.match((await agrees(analyst, '++++ +!-+ xx-')).endpoint, 'not as S3 does');
  proxy.rule(({ headers }) => ({ status: 200, body: `${headers['x-amz-security-token']} <a><hush-token></b>` }));
  await checked(analyst, '++++ +!-+ xx-', SCOPE);
});

test('an endpoint that refuses connections, and one that recovers', async () => {
  await serve({ endpoint: `http://127.0.0.1:${await freePort()}` });
  const found = await agrees(analyst, '++++ +x-- ---');
  assert.match(found.endpoint, 'ECONNREFUSED');
  assert.match(found.error.hint, 's3file.check(path)');
  await serve();
  let resets = 3;
  proxy.rule(() => resets-- > 0 && { reset: true });
  await agrees(analyst, '++++ ++++ ++-');
});

test('a silent endpoint gets the time of one attempt of a read, and a check can be cancelled', async () => {
  await serve({ region: 'us-east-1', anonymous: true });
  proxy.rule(() => new Promise(() => {}));
  await withSidecar({ S3FILE_STORE_TIMEOUT_MS: '500' }, async () => {
    assert.match((await checked(db, '++++ +x-- ---', FILE)).endpoint, 'No answer came within 0.5 s');
  });
  const cancelled = analyst.fails(`SELECT * FROM s3file.check('${SCOPE}cancelled')`, '57014');
  await until(() => proxy.requests.some(({ query }) => query.prefix?.endsWith('cancelled')));
  await db.query(`SELECT pg_cancel_backend(${analyst.processID})`);
  await cancelled;
});

test('a region that the store corrects, and one that it only refuses', async () => {
  const isFor = (region, { headers }) => headers.authorization.includes(`/${region}/`);
  const redirect = { status: 301, code: 'PermanentRedirect' };
  await serve({ region: 'us-west-1' });
  proxy.rule(
    (request) => !isFor('eu-west-1', request) && { ...redirect, headers: { 'x-amz-bucket-region': 'eu-west-1' } },
  );
  assert.is((await agrees(analyst, '++++ ++++ ++-')).region, 'eu-west-1, to which the store redirects from us-west-1.');
  await serve({ region: 'us-west-2' });
  proxy.rule(() => redirect);
  assert.match((await agrees(analyst, '++++ ++x+ xx-')).region, 'us-west-2');
});

test('a clock that is corrected, one that cannot be, and a store that gives no time', async () => {
  await serve({ region: 'clock-1' });
  const skewed = { status: 403, code: 'RequestTimeTooSkewed' };
  const later = () => new Date(Date.now() + 3_600_000);
  proxy.rule(({ headers }) => {
    const signedAt = Date.parse(headers['x-amz-date'].replace(/(....)(..)(..T..)(..)/, '$1-$2-$3:$4:'));
    return { ...(later() - signedAt > 900_000 && skewed), headers: { date: later().toUTCString() } };
  });
  assert.match((await agrees(analyst, '++++ +++! ++-')).clock, /3\d{3} s behind/);
  proxy.rule(() => ({ ...skewed, headers: { date: '' } }));
  await agrees(analyst, '++++ ++-x xx-');
  proxy.rule(() => ({ headers: { date: '' } }));
  await agrees(analyst, '++++ +++- ++-');
});

test('an archived object', async () => {
  proxy.rule(({ method, key }) => method === 'GET' && key && { status: 403, code: 'InvalidObjectState' });
  assert.match((await agrees(analyst, '++++ ++++ +x-')).read, 'Restore');
});

test("the sidecar's own credentials: none, then a profile's, with a password in the endpoint and in the proxy", async () => {
  const file = join(await tempFolder(), 'credentials');
  const refuse = (_, response) => response.writeHead(407).end();
  await withListener(refuse, (address) => {
    const env = {
      ...NO_KEYS,
      AWS_SHARED_CREDENTIALS_FILE: file,
      AWS_ENDPOINT_URL: proxy.endpoint.replace('//', '//user:hush@'),
      http_proxy: `http://user:hush@${address}`,
    };
    return withSidecar(env, async () => {
      assert.match((await agrees(db, '++++ x--- ---')).credentials, 'No AWS credentials were found');
      await checked(db, '++-- !--- ---');
      writeFileSync(file, '[default]\naws_access_key_id = hush-id\naws_secret_access_key = hush-key\n');
      assert.match((await agrees(db, '++++ ++++ ++-')).credentials, 'a profile');
      // Only the proxy on loopback is contacted, and it passes nothing on.
      await serve({ endpoint: 'http://store.invalid' });
      assert.match((await agrees(db, '++++ +x-- ---')).endpoint, 'The proxy in http_proxy answered 407');
    });
  });
});

test('psql shows long paths and hints within 80 columns, in any encoding', async () => {
  const folder = `${ROOT}${'long-name/'.repeat(9)}`;
  await put(`${folder}${'x'.repeat(70)}${'東'.repeat(3)}\u001b[2J.csv`, 'id\n1\n');
  proxy.rule(({ key }) => key && DENIED);
  const database = await createDatabase({ encoding: 'LATIN1' });
  const { stdout } = await psql(['-c', `SELECT * FROM s3file.check('${folder}')`], { env: { PGDATABASE: database } });
  assert.match(stdout, /read +\| failed/);
  assert.match(stdout, '<U+6771>');
  assert.equal(
    stdout.split('\n').filter((line) => line.length > 80),
    [],
  );
});

async function command(args, status, expected, env) {
  const result = await cli(['check', ...args], { env });
  const letters = [...result.stdout.matchAll(/^\w+ +(\w+)/gm)].map(([, word]) => LETTERS[word]).join('');
  assert.equal([result.status, letters], [status, expected.replaceAll(' ', '')], result.stdout + result.stderr);
  assert.equal(
    result.stdout.split('\n').filter((line) => line.length > 80),
    [],
  );
  requireNoSecret(result.stdout + result.stderr);
  return result.stdout.replace(/\s+/g, ' ');
}

test('the command calls the function where the database has the extension', async () => {
  const env = { ...NO_KEYS, PGDATABASE: db.database, PGUSER: 'check_analyst' };
  assert.match(await command([FILE], 0, '+ ++++ ++++ ++-', env), '"own"');
  await command([FILE, '--server', 'elsewhere'], 1, '+ ++x- ---- ---', env);
  // As with an extension that has not been updated.
  await db.query('ALTER FUNCTION s3file.check RENAME TO gone');
  assert.match(await command([FILE], 1, 'x', env), 'ALTER EXTENSION s3file UPDATE');
  await db.query('ALTER FUNCTION s3file.gone RENAME TO "check"');
});

test('elsewhere, the command checks what load would use', async () => {
  const plain = { PGDATABASE: await createDatabase({ extension: false }) };
  assert.match(await command([`${SCOPE}iceberg/`], 0, '+ ++++ ++-', plain), /lacks the extension.*This command's own/);
  const dead = ['--database', `postgresql://app:hush@127.0.0.1:${await freePort()}/shop`];
  assert.match(await command([FILE, ...dead], 1, 'x x--- ---', NO_KEYS), /Could not connect.*Set AWS_ACCESS_KEY_ID/);
  await command([FILE, '--no-database'], 1, '- +x-- ---', {
    AWS_ENDPOINT_URL: proxy.endpoint.replace('http://', 'ftp://user:hush@'),
    S3FILE_STORE_BACKOFF_MS: '1',
  });
});

test("the command names a container's credential service, and gives up on one that is silent", async () => {
  let isSilent = false;
  const issued = {
    AccessKeyId: 'hush-id',
    SecretAccessKey: 'hush-key',
    Token: 'hush-token',
    Expiration: '2099-01-01T00:00:00Z',
  };
  await withListener(
    (_, response) => isSilent || response.end(JSON.stringify(issued)),
    async (address) => {
      const env = { ...NO_KEYS, AWS_CONTAINER_CREDENTIALS_FULL_URI: `http://${address}/hush` };
      assert.match(await command(['--no-database'], 0, '- +--- ---', env), "the container's credential service");
      isSilent = true;
      assert.match(
        await command(['--no-database'], 1, '- x--- ---', { ...env, S3FILE_STORE_TIMEOUT_MS: '150' }),
        'No answer',
      );
    },
  );
});

test.run();
