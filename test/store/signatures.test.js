// Our own signed GETs, against a moto that checks signatures and policies.

import * as assert from 'uvu/assert';
import { parsePath } from '../../dist/store/location.js';
import { Store } from '../../dist/store/store.js';
import { startMoto } from '../support/moto.js';
import { test } from '../support/test.js';

let moto;
test.before(async () => {
  moto = await startMoto({ enforce: true, versioning: true });
});
test.after(() => moto.stop());

async function read(settings, path, versionId) {
  const store = Store.open({ ...moto.settings, ...settings });
  return String(await store.read(await store.pin(parsePath(path), versionId)));
}

test('right keys read, and a wrong secret is refused without being shown', async () => {
  const { path } = await moto.put('signed.txt', 'text');
  assert.is(await read({}, path), 'text');
  const error = await read({ secret_access_key: 'not-the-secret' }, path).catch((thrown) => thrown);
  assert.is(error.sqlstate, '28000');
  assert.not.match(JSON.stringify([error.message, error]), /not-the-secret/);
});

test('a policy decides what a user or an assumed role may read', async () => {
  const { path } = await moto.put('policy.txt', 'text');
  const user = await moto.createUser('user-1', [{ Effect: 'Allow', Action: 'sts:AssumeRole', Resource: '*' }]);
  assert.is(await read(user, path).catch((error) => error.sqlstate), '42501');
  assert.is(await read({ ...user, role_arn: await moto.createRole('reader') }, path), 'text');
});

test('a pinned version outlasts an overwrite', async () => {
  const { path, versionId } = await moto.put('versions.txt', 'old');
  const store = Store.open(moto.settings);
  const pinned = await store.pin(parsePath(path));
  await moto.put('versions.txt', 'newer');
  assert.is(String(await store.read(pinned)), 'old');
  assert.equal([await read({}, path, versionId), await read({}, path)], ['old', 'newer']);
});

test.run();
