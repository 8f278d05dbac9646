// What the product expects of S3, asked of the sandbox's server, of moto and, in CI, of Ceph.
import { Readable } from 'node:stream';
import { paginateListObjectsV2, S3 } from '@aws-sdk/client-s3';
import * as assert from 'uvu/assert';
import { readBytes } from '../../dist/store/range.js';
import { Store } from '../../dist/store/store.js';
import { deleteObject, putObject } from '../../dist/store/write.js';
import { startS3 } from '../../dist/tools/sandbox/s3/server.js';
import { randomCredentials } from '../../dist/tools/sandbox/s3/signature.js';
import { sharedCeph, WITH_CEPH } from '../support/ceph.js';
import { tempFolder } from '../support/index.js';
import { startMoto } from '../support/moto.js';
import { suite } from '../support/test.js';

const Bucket = 'contract';
const PART = Buffer.alloc(5 << 20, 'part');
const at = (key) => ({ bucket: Bucket, key });

const refusal = (promise) =>
  promise.then(
    () => assert.unreachable('it succeeded'),
    (error) => error.sqlstate ?? `${error.$metadata.httpStatusCode} ${error.name}`,
  );

function contract(name, start) {
  const test = suite(name);
  let server;
  let store;
  let client;
  const send = (operation, input) => client[operation]({ Bucket, ...input });
  const write = (key, text, precondition) => putObject(store, at(key), Buffer.from(text), precondition);
  const read = async (key) => String(await store.read(await store.pin(at(key))));

  async function list(prefix, options) {
    const pages = [];
    for await (const page of store.list(at(prefix), options)) pages.push(page);
    return {
      keys: pages.flatMap((page) => page.objects.map(({ key }) => key)),
      folders: pages.flatMap((page) => page.folders),
    };
  }

  async function upload(Key, bodies) {
    const { UploadId } = await send('createMultipartUpload', { Key });
    const Parts = [];
    for (const Body of bodies) {
      const PartNumber = Parts.length + 1;
      Parts.push({ PartNumber, ETag: (await send('uploadPart', { Key, UploadId, PartNumber, Body })).ETag });
    }
    return { Key, UploadId, MultipartUpload: { Parts } };
  }

  test.before(async () => {
    server = await start();
    store = Store.open(server.settings);
    const { endpoint, access_key_id: accessKeyId, secret_access_key: secretAccessKey } = server.settings;
    client = new S3({
      endpoint,
      forcePathStyle: true,
      responseChecksumValidation: 'WHEN_REQUIRED',
      credentials: { accessKeyId, secretAccessKey },
    });
    await send('createBucket');
  });
  test.after(() => server.stop?.());

  test('an object has the same size and ETag when written, pinned and listed', async () => {
    const etag = await write('same/a', 'hello');
    assert.is(etag, '"5d41402abc4b2a76b9719d911017c592"');
    const pinned = await store.pin(at('same/a'));
    assert.equal([pinned.size, pinned.etag, pinned.versionId], [5, etag, undefined]);
    const [listed] = (await store.list(at('same/')).next()).value.objects;
    // Only Ceph's listings have fractions of a second.
    const second = new Date(Math.floor(listed.lastModified / 1000) * 1000);
    assert.equal([listed.size, listed.etag, second], [5, etag, pinned.lastModified]);
  });

  test('a missing key or bucket is told apart', async () => {
    assert.is(await store.find(at('absent')), undefined);
    assert.is(await refusal(store.pin(at('absent'))), '58P01');
    assert.is(await refusal(send('getObject', { Key: 'absent' })), '404 NoSuchKey');
    assert.is(await refusal(send('listObjectsV2', { Bucket: 'absent' })), '404 NoSuchBucket');
  });

  test('ranges', async () => {
    await write('range', '0123456789');
    const get = async (Range) => {
      const { Body, ContentRange, $metadata } = await send('getObject', { Key: 'range', Range });
      return [$metadata.httpStatusCode, ContentRange, await Body.transformToString()];
    };
    assert.equal(await get('bytes=2-4'), [206, 'bytes 2-4/10', '234']);
    assert.equal(await get('bytes=0-0'), [206, 'bytes 0-0/10', '0']);
    assert.equal(await get('bytes=7-'), [206, 'bytes 7-9/10', '789']);
    assert.equal(await get('bytes=-2'), [206, 'bytes 8-9/10', '89']);
    assert.equal(await get('bytes=8-99'), [206, 'bytes 8-9/10', '89']);
    assert.equal(await get(undefined), [200, undefined, '0123456789']);
    assert.is(await refusal(get('bytes=10-12')), '416 InvalidRange');
    assert.is(String(await readBytes(store.access(await store.pin(at('range'))), 3, 9)), '345678');
  });

  test('an empty object has no range, and reads as nothing', async () => {
    await write('empty', '');
    assert.is(await refusal(send('getObject', { Key: 'empty', Range: 'bytes=0-' })), '416 InvalidRange');
    assert.is(await read('empty'), '');
  });

  test('a pinned object that is overwritten or deleted cannot be read', async () => {
    await write('pinned', 'old');
    const pinned = await store.pin(at('pinned'));
    await write('pinned', 'new');
    assert.is(await refusal(send('getObject', { Key: 'pinned', IfMatch: pinned.etag })), '412 PreconditionFailed');
    assert.is(await refusal(store.read(pinned)), '40001');
    const again = await store.pin(at('pinned'));
    await deleteObject(store, at('pinned'));
    assert.is(await refusal(store.read(again)), '40001');
  });

  test('a write that needs the key absent loses to the first', async () => {
    assert.ok(await write('once', 'first', { absent: true }));
    assert.is(await write('once', 'second', { absent: true }), undefined);
    assert.is(await read('once'), 'first');
  });

  test('a write that needs an ETag goes ahead only on that version', async () => {
    const first = await write('swap', 'first');
    assert.ok(await write('swap', 'second', { etag: first }));
    // moto does not check this condition.
    if (name === 'moto') return;
    assert.is(await write('swap', 'third', { etag: first }), undefined);
    assert.is(await read('swap'), 'second');
  });

  test('a body that differs from its Content-MD5 is refused', async () => {
    // moto does not check it.
    if (name === 'moto') return;
    const ContentMD5 = Buffer.alloc(16).toString('base64');
    assert.is(await refusal(send('putObject', { Key: 'damaged', Body: 'x', ContentMD5 })), '400 BadDigest');
    assert.is(await store.find(at('damaged')), undefined);
  });

  test('odd keys are stored, listed in byte order and read', async () => {
    const names = [' lead', '#hash', '%41', '100%', '<&>', '?q=1', 'a b', 'a+b', "it's", 'é', '日本語', 'ｚ', '😀'];
    const keys = names.map((key) => `odd/${key}`);
    for (const key of keys.toReversed()) await write(key, key);
    assert.equal((await list('odd/')).keys, keys);
    assert.equal((await list('odd/a+')).keys, ['odd/a+b']);
    for (const key of keys) assert.is(await read(key), key);
  });

  test('a delimiter rolls folders up, over pages of any size', async () => {
    const keys = ['tree/a-1', 'tree/a/1', 'tree/a/2/x', 'tree/a0', 'tree/b/', 'tree/b/1', 'tree/c'];
    for (const key of keys) await write(key, '');
    const shallow = { keys: ['tree/a-1', 'tree/a0', 'tree/c'], folders: ['tree/a/', 'tree/b/'] };
    assert.equal(await list('tree/'), { keys, folders: [] });
    assert.equal(await list('tree/', { shallow: true }), shallow);
    assert.equal(await list('tree/nothing'), { keys: [], folders: [] });

    for (const pageSize of [1, 2, 3]) {
      const paged = { keys: [], folders: [] };
      for await (const page of paginateListObjectsV2(
        { client, pageSize },
        { Bucket, Prefix: 'tree/', Delimiter: '/' },
      )) {
        paged.keys.push(...(page.Contents ?? []).map(({ Key }) => Key));
        paged.folders.push(...(page.CommonPrefixes ?? []).map(({ Prefix }) => Prefix));
      }
      assert.equal(paged, shallow);
    }
    assert.equal((await list('tree/', { startAfter: 'tree/b/', maxKeys: 1 })).keys, ['tree/b/1', 'tree/c']);
    assert.equal(await list('tree/', { startAfter: 'tree/a/1', shallow: true }), {
      keys: ['tree/a0', 'tree/c'],
      folders: ['tree/b/'],
    });
    assert.is((await store.list(at('tree/'), { maxKeys: 2 }).next()).value.objects.length, 2);
  });

  test('deleting, one or many, present or not', async () => {
    for (const key of ['gone/1', 'gone/007', 'gone/a&b', 'gone/kept']) await write(key, 'x');
    await deleteObject(store, at('gone/1'));
    await deleteObject(store, at('gone/never'));
    const Objects = [{ Key: 'gone/007' }, { Key: 'gone/a&b' }];
    // A store may delete them at once, and report them in any order.
    const { Deleted } = await send('deleteObjects', { Delete: { Objects } });
    assert.equal(Deleted.map(({ Key }) => Key).sort(), ['gone/007', 'gone/a&b']);
    assert.equal((await list('gone/')).keys, ['gone/kept']);
  });

  test('a copy keeps the bytes and the metadata', async () => {
    await send('putObject', { Key: 'copy/a b', Body: 'x', ContentType: 'text/csv', Metadata: { rows: '1' } });
    await send('copyObject', { Key: 'copy/b', CopySource: `${Bucket}/copy/a%20b` });
    await deleteObject(store, at('copy/a b'));
    const { ContentType, Metadata } = await send('headObject', { Key: 'copy/b' });
    assert.equal([await read('copy/b'), ContentType, Metadata], ['x', 'text/csv', { rows: '1' }]);
  });

  test('a streamed upload loses its framing', async () => {
    // Ceph 16 takes no trailing checksum. s3file itself streams no upload.
    if (name === 'ceph') return;
    const Body = Readable.from([Buffer.from('one\r\n'), Buffer.from('two')]);
    await send('putObject', { Key: 'streamed', Body, ContentLength: 8, ChecksumAlgorithm: 'CRC32' });
    assert.is(await read('streamed'), 'one\r\ntwo');
  });

  test('a multipart upload appears only when complete', async () => {
    const parts = await upload('multi/whole', [PART, 'end']);
    const { Parts } = await send('listParts', parts);
    assert.equal(
      Parts.map(({ Size }) => Size),
      [PART.length, 3],
    );
    assert.is(await store.find(at('multi/whole')), undefined);
    await send('completeMultipartUpload', parts);
    assert.match((await store.pin(at('multi/whole'))).etag, /^"[0-9a-f]{32}-2"$/);
    assert.ok((await read('multi/whole')) === `${PART}end`);
  });

  test('a multipart upload is refused for a small, unknown or misplaced part', async () => {
    const complete = (parts) => refusal(send('completeMultipartUpload', parts));
    assert.is(await complete(await upload('bad/small', ['a', 'b'])), '400 EntityTooSmall');
    const parts = await upload('bad/parts', [PART, Buffer.alloc(PART.length)]);
    const { Parts } = parts.MultipartUpload;
    assert.is(
      await complete({ ...parts, MultipartUpload: { Parts: [{ ...Parts[1], PartNumber: 1 }] } }),
      '400 InvalidPart',
    );
    // moto and Ceph take parts in any order, which S3 does not.
    if (name !== 'sandbox') return;
    assert.is(await complete({ ...parts, MultipartUpload: { Parts: Parts.toReversed() } }), '400 InvalidPartOrder');
  });

  test('an aborted upload is no longer listed', async () => {
    const pending = async () => (await send('listMultipartUploads', { Prefix: 'aborted/' })).Uploads ?? [];
    const parts = await upload('aborted/a', ['a']);
    assert.equal(
      (await pending()).map(({ Key, UploadId }) => [Key, UploadId]),
      [['aborted/a', parts.UploadId]],
    );
    await send('abortMultipartUpload', parts);
    assert.equal(await pending(), []);
    assert.is(await refusal(send('listParts', parts)), name === 'ceph' ? '404 NoSuchKey' : '404 NoSuchUpload');
  });

  test.run();
}

async function startSandboxStore() {
  const credentials = randomCredentials();
  const { endpoint, close } = await startS3({ overlay: await tempFolder(), credentials });
  const keys = { access_key_id: credentials.accessKeyId, secret_access_key: credentials.secretAccessKey };
  return { settings: { endpoint, ...keys }, stop: close };
}

contract('sandbox', startSandboxStore);
contract('moto', startMoto);
if (WITH_CEPH) contract('ceph', sharedCeph);
