// moto: an S3 written by others, with versions, signatures, IAM and STS. It is slow on large objects.
import { CreateBucketCommand, PutBucketVersioningCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { createClient } from '../../dist/store/clients.js';
import { Daemon } from '../../dist/tools/sandbox/daemon.js';
import { workspace } from './lifecycle.js';
import { PYTHON, PYTHONPATH } from './moto-install.js';
import { freePort } from './processes.js';

const policyOf = (statements) => JSON.stringify({ Version: '2012-10-17', Statement: statements });
const ANYTHING = [{ Effect: 'Allow', Action: '*', Resource: '*' }];

/** Werkzeug 3 unescapes parts of a URL, so moto would check signatures against a URL that was never sent. */
const SERVER = `
from werkzeug.wrappers import Request
Request.url = property(lambda request: request.host_url[:-1] + request.environ["RAW_URI"])
from moto.server import main
main()`;

async function launch() {
  const port = await freePort();
  const endpoint = `http://127.0.0.1:${port}`;
  const daemon = new Daemon('moto', [PYTHON, '-c', SERVER, '-H', '127.0.0.1', '-p', String(port)], {
    env: { PYTHONPATH, AWS_EC2_METADATA_DISABLED: 'true' },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let log = '';
  daemon.child.stderr.on('data', (text) => {
    log = (log + text).slice(-4000);
  });
  (await workspace()).defer(() => daemon.stop());
  await daemon.ready(
    async () => (await fetch(endpoint)).text(),
    () => log,
  );
  return { endpoint, daemon };
}

/** Starts a moto with an empty `mybucket`. With `enforce`, it checks every signature and IAM policy. */
export async function startMoto({ enforce = false, versioning = false } = {}) {
  const { endpoint, daemon } = await launch();

  async function post(path, body, headers) {
    const response = await fetch(endpoint + path, { method: 'POST', body, headers });
    const text = await response.text();
    if (!response.ok) throw new Error(`moto answered ${response.status}: ${text}`);
    return (element) => new RegExp(`<${element}>(.*?)</${element}>`).exec(text)[1];
  }

  /** moto lets this many more requests pass unchecked. */
  const allowUnchecked = (count) => post('/moto-api/reset-auth', count, { 'content-type': 'text/plain' });

  /** Unsigned: moto takes the service from the credential's scope. */
  async function iam(Action, parameters) {
    await allowUnchecked('inf');
    const authorization = 'AWS4-HMAC-SHA256 Credential=set-up/20200101/us-east-1/iam/aws4_request';
    const answer = await post('/', new URLSearchParams({ Action, Version: '2010-05-08', ...parameters }), {
      authorization,
    });
    if (enforce) await allowUnchecked('0');
    return answer;
  }

  /** Resolves to a new user's keys, named as in a user mapping. */
  async function createUser(UserName, statements = ANYTHING) {
    await iam('CreateUser', { UserName });
    await iam('PutUserPolicy', { UserName, PolicyName: 'policy', PolicyDocument: policyOf(statements) });
    const answer = await iam('CreateAccessKey', { UserName });
    return { access_key_id: answer('AccessKeyId'), secret_access_key: answer('SecretAccessKey') };
  }

  /** Resolves to the ARN of a new role, which any user may assume. */
  async function createRole(RoleName, statements = ANYTHING) {
    const trust = policyOf([{ Effect: 'Allow', Principal: { AWS: '*' }, Action: 'sts:AssumeRole' }]);
    const answer = await iam('CreateRole', { RoleName, AssumeRolePolicyDocument: trust });
    await iam('PutRolePolicy', { RoleName, PolicyName: 'policy', PolicyDocument: policyOf(statements) });
    return answer('Arn');
  }

  const keys = await createUser('admin');
  const settings = { endpoint, region: 'us-east-1', path_style: true, ...keys };
  const client = await createClient(settings);
  const Bucket = 'mybucket';
  await client.send(new CreateBucketCommand({ Bucket }));
  if (versioning) {
    await client.send(new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: 'Enabled' } }));
  }

  return {
    endpoint,
    /** An administrator's access: for Store.open, as an SDK client, and for startSidecar. */
    settings,
    client,
    env: {
      AWS_ENDPOINT_URL: endpoint,
      AWS_ACCESS_KEY_ID: keys.access_key_id,
      AWS_SECRET_ACCESS_KEY: keys.secret_access_key,
    },
    createUser,
    createRole,
    async put(Key, Body) {
      const { VersionId } = await client.send(new PutObjectCommand({ Bucket, Key, Body }));
      return { path: `s3://${Bucket}/${Key}`, versionId: VersionId };
    },
    stop: () => daemon.stop(),
  };
}
