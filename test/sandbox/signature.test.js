// The sandbox's S3 server answers only to its own keys.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import * as assert from 'uvu/assert';
import { parse } from 'yaml';
import { createClient } from '../../dist/store/clients.js';
import { Store } from '../../dist/store/store.js';
import { Daemon } from '../../dist/tools/sandbox/daemon.js';
import { startS3 } from '../../dist/tools/sandbox/s3/server.js';
import { randomCredentials } from '../../dist/tools/sandbox/s3/signature.js';
import { EXAMPLES } from '../../dist/tools/sandbox/sandbox.js';
import { freePort, runProgram, tempFolder } from '../support/index.js';
import { PYTHON, PYTHONPATH } from '../support/moto-install.js';
import { test } from '../support/test.js';

const ROOT = fileURLToPath(new URL('../../', import.meta.url));
const credentials = randomCredentials();
const keys = { access_key_id: credentials.accessKeyId, secret_access_key: credentials.secretAccessKey };
let server;
test.before(async () => {
  server = await startS3({ files: EXAMPLES, overlay: await tempFolder(), credentials });
});
test.after(() => server.close());

/** Signs a GET of data.csv with `how`, lets `change` alter it, and gives the error's code or else the status. */
async function outcome(how, { settings, change, ...options } = {}) {
  const { endpoint } = server;
  const signer = await (await createClient({ endpoint, ...keys, ...settings })).config.signer();
  const headers = { host: new URL(endpoint).host, 'x-amz-content-sha256': 'UNSIGNED-PAYLOAD' };
  const signed = await signer[how]({ method: 'GET', path: '/mybucket/data.csv', query: {}, headers }, options);
  const request = { ...signed, ...change?.(signed) };
  const response = await fetch(`${endpoint}${request.path}?${new URLSearchParams(request.query)}`, request);
  return /<Code>(\w+)/.exec(await response.text())?.[1] ?? response.status;
}

test('nothing is served without a signature', async () => {
  for (const request of ['GET /', 'GET /mybucket', 'GET /absent', 'HEAD /mybucket/data.csv', 'PUT /mybucket/a']) {
    const [method, path] = request.split(' ');
    assert.is((await fetch(server.endpoint + path, { method })).status, 403, request);
  }
});

for (const how of ['sign', 'presign']) {
  test(`${how}: the keys, the time and the whole request must be right`, async () => {
    assert.is(await outcome(how), 200);
    assert.is(await outcome(how, { settings: { region: 'eu-west-1' } }), 200);
    assert.is(await outcome(how, { settings: { access_key_id: 'sandbox' } }), 'InvalidAccessKeyId');
    assert.is(await outcome(how, { settings: { secret_access_key: 'sandbox-secret' } }), 'SignatureDoesNotMatch');
    const late = await outcome(how, { signingDate: new Date(Date.now() - 2 * 3_600_000) });
    assert.is(late, how === 'sign' ? 'RequestTimeTooSkewed' : 'AccessDenied');
    for (const change of [
      () => ({ path: '/mybucket/books.xml' }),
      () => ({ method: 'DELETE' }),
      ({ query }) => ({ query: { ...query, versionId: 'null' } }),
    ]) {
      assert.is(await outcome(how, { change }), 'SignatureDoesNotMatch');
    }
    const unsigned = ({ headers }) => ({ headers: { ...headers, 'x-amz-copy-source': 'mybucket/books.xml' } });
    assert.is(await outcome(how, { change: unsigned }), 'AccessDenied');
  });
}

test("boto3's signatures are accepted too", async () => {
  const script = `import boto3, os
s3 = boto3.client('s3', endpoint_url=os.environ['ENDPOINT'])
s3.put_object(Bucket='mybucket', Key="boto/a b+é'~", Body=b'text', Metadata={'note': 'two  spaces'})
[entry] = s3.list_objects_v2(Bucket='mybucket', Prefix='boto/a b+', Delimiter='/')['Contents']
print(s3.get_object(Bucket='mybucket', Key=entry['Key'])['Body'].read().decode())`;
  const own = { AWS_ACCESS_KEY_ID: credentials.accessKeyId, AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey };
  const env = { ...process.env, ...own, ENDPOINT: server.endpoint, PYTHONPATH };
  const { stdout, stderr } = await runProgram([PYTHON, '-c', script], { env });
  assert.is(stdout, 'text\n', stderr);
});

test("the compose file builds all its images, and its store serves its server's keys", async () => {
  const { services } = parse(readFileSync(`${ROOT}docker/compose.yaml`, 'utf8'), { merge: true });
  assert.equal(
    Object.values(services).filter(({ image, build }) => image || !build),
    [],
  );
  const port = await freePort();
  const endpoint = `http://127.0.0.1:${port}`;
  const here = {
    '/opt/s3file/node': process.execPath,
    '/examples': EXAMPLES,
    '0.0.0.0': '127.0.0.1',
    9000: String(port),
  };
  const command = services.store.entrypoint.map((word) => here[word] ?? word.replace('/opt/s3file/', ROOT));
  const daemon = new Daemon('the store', command, { env: services.store.environment, stdio: 'inherit' });
  try {
    assert.is((await daemon.ready(() => fetch(endpoint))).status, 403);
    const { AWS_ACCESS_KEY_ID: access_key_id, AWS_SECRET_ACCESS_KEY: secret_access_key } =
      services.postgres.environment;
    const store = Store.open({ endpoint, access_key_id, secret_access_key });
    const read = await store.read(await store.pin({ bucket: 'mybucket', key: 'data.csv' }));
    assert.is(String(read), readFileSync(`${EXAMPLES}/data.csv`, 'utf8'));
  } finally {
    assert.is(await daemon.stop('SIGTERM'), 0);
  }
});

test.run();
