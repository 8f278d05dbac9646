// The sandbox's S3 server, where it differs from any other: its objects are a user's files.
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import * as assert from 'uvu/assert';
import { Store } from '../../dist/store/store.js';
import { deleteObject, putObject } from '../../dist/store/write.js';
import { startS3 } from '../../dist/tools/sandbox/s3/server.js';
import { tempFolder } from '../support/index.js';
import { test } from '../support/test.js';

const at = (key) => ({ bucket: 'mybucket', key });
const byBytes = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b));
const servers = [];
test.after(() => Promise.all(servers.map((server) => server.close())));

async function serve(contents) {
  const files = join(await tempFolder(), 'served');
  mkdirSync(files);
  for (const [key, content] of Object.entries(contents)) {
    mkdirSync(dirname(join(files, key)), { recursive: true });
    writeFileSync(join(files, key), content);
  }
  const server = await startS3({ files, overlay: await tempFolder() });
  servers.push(server);
  const store = Store.open({ endpoint: server.endpoint });
  return {
    ...server,
    files,
    store,
    read: async (key) => String(await store.read(await store.pin(at(key)))),
    async keys(prefix = '') {
      const found = [];
      for await (const { objects } of store.list(at(prefix))) found.push(...objects.map(({ key }) => key));
      return found;
    },
    /** Sends the path as it is; fetch would tidy it. */
    request: (path) => new Promise((resolve) => get(server.endpoint, { path }, resolve)),
  };
}

test('writes and deletes show in the bucket, and never in the folder', async () => {
  const { files, store, read, keys } = await serve({ a: 'file a', b: 'file b' });
  await putObject(store, at('a'), Buffer.from('written'));
  await putObject(store, at('c/d'), Buffer.from('new'));
  await deleteObject(store, at('b'));
  assert.equal([await keys(), await read('a'), await store.find(at('b'))], [['a', 'c/d'], 'written', undefined]);
  assert.equal(
    readdirSync(files).map((name) => readFileSync(join(files, name), 'utf8')),
    ['file a', 'file b'],
  );
});

test('of racing conditional writes, one wins', async () => {
  const { store, read } = await serve({ a: 'file' });
  const { etag } = await store.pin(at('a'));
  for (const [key, precondition] of [
    ['a', { etag }],
    ['b', { absent: true }],
  ]) {
    const results = await Promise.all(
      ['0', '1', '2'].map((n) => putObject(store, at(key), Buffer.from(n), precondition)),
    );
    assert.is(results.filter(Boolean).length, 1);
    assert.is(await read(key), String(results.findIndex(Boolean)));
  }
});

test('a file that changes or appears is seen at once', async () => {
  const { files, store, read, keys } = await serve({ a: 'old' });
  const pinned = await store.pin(at('a'));
  assert.equal(await keys(), ['a']);
  writeFileSync(join(files, 'a'), 'newer');
  writeFileSync(join(files, 'b'), '');
  assert.is(await store.read(pinned).catch((error) => error.sqlstate), '40001');
  assert.equal([await read('a'), await keys()], ['newer', ['a', 'b']]);
});

test('a file that changes during a GET cuts the body short', async () => {
  const { files, request } = await serve({ big: Buffer.alloc(48 << 20, 'a') });
  const response = await request('/mybucket/big');
  writeFileSync(join(files, 'big'), 'b', { flag: 'r+' });
  assert.is(await text(response).catch((error) => error.code), 'ECONNRESET');
});

test('nothing outside the folder is served', async () => {
  const { files, request, keys, read } = await serve({ 'in/a': 'inside' });
  writeFileSync(join(files, '../outside'), 'outside');
  symlinkSync('../outside', join(files, 'file-link'));
  symlinkSync('..', join(files, 'folder-link'));
  symlinkSync('..', join(files, 'in/loop'));
  symlinkSync('in', join(files, 'alias'));
  for (const key of [
    '../outside',
    '%2e%2e/outside',
    'in/..%2f..%2foutside',
    'file-link',
    'folder-link/outside',
    'in',
    'a%00',
  ]) {
    assert.match(await text(await request(`/mybucket/${key}`)), '<Code>NoSuchKey</Code>', key);
  }
  assert.equal([await keys(), await keys('../'), await read('alias/a')], [['alias/a', 'in/a'], [], 'inside']);
});

test('a request that is not understood is refused, not taken for another', async () => {
  const { request, endpoint, read } = await serve({ a: 'kept' });
  assert.is((await fetch(`${endpoint}/mybucket/a?tagging`, { method: 'PUT', body: 'tags' })).status, 501);
  assert.match(await text(await request('/mybucket/%ff')), '<Code>InvalidURI</Code>');
  assert.is(await read('a'), 'kept');
});

test('a listing runs over many pages', async () => {
  const names = Array.from({ length: 2500 }, (_, n) => `many/${n}.csv`);
  const { keys } = await serve(Object.fromEntries(names.map((name) => [name, ''])));
  assert.equal(await keys('many/'), names.sort());
});

test('any folder and overlay list as their sorted keys do', async () => {
  const name = fc.string({ unit: fc.constantFrom('a', '-', '0', ' ', 'ｚ', '😀'), minLength: 1, maxLength: 2 });
  const paths = fc.array(
    fc.array(name, { minLength: 1, maxLength: 3 }).map((parts) => parts.join('/')),
    { maxLength: 20 },
  );
  const prefixes = fc.constantFrom('', 'a', 'a/', '-', '😀');
  const property = fc.asyncProperty(
    paths,
    paths,
    prefixes,
    fc.constantFrom('', '/', '-'),
    async (all, written, prefix, delimiter) => {
      const onDisk = all.filter((path) => !all.some((other) => other.startsWith(`${path}/`)));
      const { bucket } = await serve(Object.fromEntries(onDisk.map((path) => [path, ''])));
      for (const key of written) bucket.set(key, await bucket.save([]));
      const deleted = [onDisk[0], written[0]].filter(Boolean);
      for (const key of deleted) bucket.set(key, undefined);

      const rolledUp = [...onDisk, ...written]
        .filter((key) => key.startsWith(prefix) && !deleted.includes(key))
        .map((key) => key.slice(0, (delimiter && key.indexOf(delimiter, prefix.length) + 1) || undefined));
      const listed = [];
      for (let from = ''; from !== undefined; ) {
        const page = bucket.list({ prefix, delimiter, from, limit: 1 });
        listed.push(...page.objects.map(({ key }) => key), ...page.prefixes);
        from = page.next;
      }
      assert.equal(listed, [...new Set(rolledUp)].sort(byBytes));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test.run();
