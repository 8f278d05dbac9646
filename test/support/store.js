// The run's S3 server, and the proxy through which everything reaches it.
import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { withLocalStore } from '../../dist/tools/sandbox/environment.js';
import { startS3 } from '../../dist/tools/sandbox/s3/server.js';
import { workspace } from './lifecycle.js';
import { startProxy } from './proxy.js';

const space = await workspace();
const examples = fileURLToPath(new URL('../../docker/examples', import.meta.url));

/** `mybucket` starts out with the examples. It checks no signatures, so that a test may use any keys, or none. */
export const s3 = await startS3({ files: examples, overlay: space.folder('s3') });
space.defer(s3.close);

export const proxy = await startProxy(s3.endpoint, s3);

// Code that a test calls in this process must not find the developer's own AWS settings either.
const local = withLocalStore(process.env, proxy.endpoint, {
  accessKeyId: 'sandbox',
  secretAccessKey: 'sandbox-secret',
});
for (const name of Object.keys(process.env)) if (!(name in local)) delete process.env[name];
Object.assign(process.env, local);

/** For a program that talks only to the run's servers. The machine's extra authorities triple the time that Node takes to start. */
export function localEnvironment() {
  const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env;
  return env;
}

const keyOf = (path) => path.replace(/^s3:\/\/mybucket\//, '');

/** Stores text, bytes or an iterable of chunks, and returns the object's `s3://` path. */
export async function put(key, content) {
  const chunks = typeof content === 'string' || content instanceof Uint8Array ? [content] : content;
  async function* bytes() {
    for await (const chunk of chunks) yield typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
  }
  s3.bucket.set(keyOf(key), await s3.bucket.save(bytes()));
  return `s3://mybucket/${keyOf(key)}`;
}

/** An object's bytes, or undefined. */
export async function get(key) {
  const entry = s3.bucket.find(keyOf(key));
  return entry && readFile(entry.file);
}

export function remove(key) {
  s3.bucket.set(keyOf(key), undefined);
}

export function keys(prefix = '') {
  return s3.bucket.list({ prefix: keyOf(prefix), limit: Number.POSITIVE_INFINITY }).objects.map(({ key }) => key);
}
