// User mappings, through PostgreSQL, against a moto that checks signatures and policies.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PutObjectCommand } from '@aws-sdk/client-s3';
import { fromTemporaryCredentials } from '@aws-sdk/credential-providers';
import * as assert from 'uvu/assert';
import { ownDatabase } from '../support/database.js';
import { proxy, put, sharedPostgres, startProxy, startSidecar, tempFolder, until } from '../support/index.js';
import { startMoto } from '../support/moto.js';
import { test } from '../support/test.js';

const PLAIN = 's3://mybucket/signed/a.csv';
const LOAD = `SELECT * FROM s3file.csv_load('${PLAIN}')`;
const LONG = `n\n${'1234567\n'.repeat(40_000)}`;
const allow = (Action) => [{ Effect: 'Allow', Action, Resource: '*' }];
const keyOf = ({ headers }) => /Credential=([^/]+)/.exec(headers.authorization)?.[1];

let moto;
let front;
let sidecar;
let db;
let analyst;
let role;
/** Everything that must not be shown, and everything that was. */
const secrets = new Set();
const shown = [];

async function mapTo(options, server = '') {
  for (const name of ['secret_access_key', 'session_token']) if (options[name]) secrets.add(options[name]);
  const list = Object.entries(options).map(([name, text]) => `${name} '${text}'`);
  await db.query(`DROP SERVER IF EXISTS lake CASCADE;
    CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/', endpoint '${front.endpoint}'${server});
    GRANT USAGE ON FOREIGN SERVER lake TO PUBLIC;
    CREATE USER MAPPING FOR credentials_analyst SERVER lake ${list.length > 0 ? `OPTIONS (${list})` : ''};
    CREATE FOREIGN TABLE t (word text) SERVER lake OPTIONS (path '${PLAIN}'); GRANT SELECT ON t TO PUBLIC`);
  front.reset();
}

async function reads() {
  for (const sql of [LOAD, 'TABLE t']) {
    assert.equal(await analyst.rows(sql), [['signed']]);
    shown.push(await analyst.rows(`EXPLAIN (ANALYZE, VERBOSE, SETTINGS) ${sql}`));
  }
}

async function failsWith(sqlstate, ...words) {
  for (const sql of [LOAD, 'TABLE t']) {
    const error = await analyst.fails(sql, sqlstate, ...words);
    shown.push({ ...error, message: error.message });
  }
}

test.before(async () => {
  moto = await startMoto({ enforce: true });
  front = await startProxy(moto.endpoint);
  await moto.put('signed/a.csv', 'word\nsigned\n');
  await moto.put('signed/long.csv', LONG);
  role = await moto.createRole('reader');
  secrets.add(moto.env.AWS_SECRET_ACCESS_KEY);
  sidecar = await startSidecar({ env: { ...moto.env, S3FILE_LOG_LEVEL: 'trace' }, args: ['--split-bytes', 65_536] });
  db = await ownDatabase();
  await db.query(`ALTER DATABASE ${db.database} SET s3file.sidecar_url = '${sidecar.url}';
    ALTER DATABASE ${db.database} SET debug_print_plan = on`);
  analyst = await db.login('credentials_analyst');
});
test.after(() => Promise.all([db.close(), sidecar.stop(), moto.stop()]));

test("with no keys, a superuser's server uses the sidecar's", async () => {
  await mapTo({});
  await reads();
  assert.equal([...new Set(front.requests.map(keyOf))], [moto.env.AWS_ACCESS_KEY_ID]);
});

test("a mapping's keys sign every request, and their policy applies", async () => {
  const keys = await moto.createUser('user-1');
  await mapTo(keys);
  await reads();
  assert.equal([...new Set(front.requests.map(keyOf))], [keys.access_key_id]);
  await mapTo({ ...keys, secret_access_key: 'not-the-right-secret' });
  await failsWith('28000', 'user mapping');
  await mapTo(await moto.createUser('user-2', allow('s3:ListBucket')));
  await failsWith('42501', 'denied by the store');
});

test('a session token is sent and checked', async () => {
  const { accessKeyId, secretAccessKey, sessionToken } = await fromTemporaryCredentials({
    masterCredentials: { accessKeyId: moto.settings.access_key_id, secretAccessKey: moto.settings.secret_access_key },
    params: { RoleArn: role },
    clientConfig: { region: 'us-east-1', endpoint: moto.endpoint },
  })();
  const keys = { access_key_id: accessKeyId, secret_access_key: secretAccessKey };
  await mapTo({ ...keys, session_token: sessionToken });
  await reads();
  await mapTo({ ...keys, session_token: 'not-the-right-token' });
  await failsWith('28000');
});

test("role_arn is assumed with the mapping's keys, or else with the sidecar's", async () => {
  const keys = await moto.createUser('user-3', allow('sts:AssumeRole'));
  for (const [given, signer] of [
    [keys, keys.access_key_id],
    [{}, moto.env.AWS_ACCESS_KEY_ID],
  ]) {
    await mapTo({ ...given, role_arn: role });
    await reads();
    assert.equal(front.requests.filter(({ method }) => method === 'POST').map(keyOf), [signer]);
    secrets.add(front.gets()[0].headers['x-amz-security-token']);
  }
  await mapTo({ ...(await moto.createUser('user-4', allow('s3:*'))), role_arn: role });
  await failsWith('28000', 'could not assume role');
});

test('an anonymous server signs nothing', async () => {
  // With checks on, moto takes no unsigned request at all.
  const open = await startMoto();
  try {
    await open.client.send(
      new PutObjectCommand({ Bucket: 'mybucket', Key: 'open.csv', Body: 'a\n1\n', ACL: 'public-read' }),
    );
    await open.put('closed.csv', 'a\n1\n');
    await mapTo({}, ", anonymous 'true'");
    await db.query(`ALTER SERVER lake OPTIONS (SET endpoint '${open.endpoint}')`);
    assert.equal(await analyst.rows("SELECT * FROM s3file.csv_load('s3://mybucket/open.csv')"), [['1']]);
    await analyst.fails("SELECT * FROM s3file.csv_load('s3://mybucket/closed.csv')", '42501');
  } finally {
    await open.stop();
  }
});

test("a role's credentials are renewed when they expire in mid-scan, or between queries", async () => {
  await mapTo({ ...(await moto.createUser('user-5')), role_arn: role });
  const expired = new Set();
  front.rule((request) => {
    if (request.method === 'GET' && expired.size === 0 && !request.range.startsWith('bytes=0-'))
      expired.add(keyOf(request));
    return expired.has(keyOf(request)) && { status: 400, code: 'ExpiredToken' };
  });
  // With a subquery for its path, planning takes no sample.
  const unplanned = "SELECT count(n) FROM s3file.csv_load((SELECT 's3://mybucket/signed/long.csv')) AS t(n int)";
  assert.is(await analyst.value(unplanned), '40000');
  assert.ok(front.gets().some(({ status }) => status === 400));
  for (const request of front.gets()) expired.add(keyOf(request));
  assert.is(await analyst.value(unplanned), '40000');
});

test("the sidecar's own credentials are fetched again before they expire, and read again once they have", async () => {
  const folder = await tempFolder();
  const path = await put('credentials/long.csv', LONG);
  // Each call gives new keys, which are about to expire.
  const script = `printf '{"Version":1,"AccessKeyId":"key%s","SecretAccessKey":"s","Expiration":"%s"}' $$ "$(date -u -d +1min +%FT%TZ)"`;
  writeFileSync(join(folder, 'keys.sh'), script);
  const file = join(folder, 'credentials');
  const profile = (text) => writeFileSync(file, `[default]\n${text}\n`);
  profile('aws_access_key_id = stale\naws_secret_access_key = s');
  const env = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined, AWS_SHARED_CREDENTIALS_FILE: file };
  const own = await startSidecar({ env, args: ['--split-bytes', 65_536] });
  const count = `DROP SERVER IF EXISTS lake CASCADE; SET LOCAL s3file.sidecar_url = '${own.url}';
    SELECT count(n) FROM s3file.csv_load('${path}')`;
  try {
    assert.is(await db.value(count), '40000');
    profile(`credential_process = sh ${join(folder, 'keys.sh')}`);
    proxy.reset();
    proxy.rule((request) => keyOf(request) === 'stale' && { status: 400, code: 'ExpiredToken' });
    // The SDK fetches the next keys in the background, and signs with the present ones until it has them.
    await until(async () => {
      assert.is(await db.value(count), '40000');
      const served = proxy.gets().filter(({ status }) => status === 206);
      return new Set(served.map(keyOf)).size > 1;
    });
  } finally {
    await own.stop();
  }
});

test('no secret has reached a plan, an error or a log', async () => {
  const keys = {
    access_key_id: 'id',
    secret_access_key: 'secret-that-the-store-quotes',
    session_token: 'quoted-token',
  };
  await mapTo(keys);
  front.rule(() => ({ status: 403, body: `<Error><Code>InvalidToken</Code><Message>quoted-token</Message></Error>` }));
  await failsWith('28000');
  secrets.add('secret-in-a-refused-mapping');
  const misspelt = "CREATE USER MAPPING FOR PUBLIC SERVER lake OPTIONS (secret_key 'secret-in-a-refused-mapping')";
  const error = await db.fails(misspelt, 'HV00D');
  shown.push({ ...error, message: error.message });
  await db.fails(
    `CREATE SERVER warehouse FOREIGN DATA WRAPPER s3file_redshift OPTIONS (host '127.0.0.1', dbname 'dev');
    CREATE USER MAPPING FOR PUBLIC SERVER warehouse OPTIONS (user '', password 'secret-in-a-refused-mapping')`,
    '22023',
    '"user"',
  );
  const places = { shown: JSON.stringify(shown), postgres: (await sharedPostgres()).log(), sidecar: sidecar.log() };
  for (const [place, text] of Object.entries(places)) {
    assert.match(text, 'signed/a.csv');
    for (const secret of secrets) assert.not.ok(text.includes(secret), `${secret} is in: ${place}`);
  }
});

test.run();
