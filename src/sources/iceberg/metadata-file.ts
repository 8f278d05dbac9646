/** Fetches and parses a metadata file, which may be gzipped whatever its name says. */
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { memory } from '../../engine/budget.js';
import { S3FileError, SQLSTATE } from '../../errors.js';
import { sniffCompression } from '../../formats/compression/unpack.js';
import { KB, LIMITS, MB } from '../../limits.js';
import { bareEtag, pathOf, type StoredObject } from '../../store/location.js';
import type { TableStore } from '../lake/store.js';
import { damaged } from './faults.js';
import { parseMetadata, type TableMetadata } from './metadata.js';

/** More JSON than this is parsed by a worker, since it would hold up the main thread. */
const MAIN_THREAD_BYTES = 512 * KB;
/** Memory for each byte of JSON while it is parsed. */
const PARSING_FACTOR = 6;

/** A statement makes several requests for one table. An entry's size is that of its JSON. */
const parsed = new LRUCache<string, TableMetadata>({ maxSize: 32 * MB, ttl: 60_000, ttlAutopurge: true });

function tooLarge(path: string): S3FileError {
  return new S3FileError(SQLSTATE.limitExceeded, `${path} is past the limit of ${LIMITS.icebergFileBytes / MB} MB`, {
    hint: "Expire the table's old snapshots, and rewrite its manifests.",
  });
}

/** Reads a metadata file, a manifest list or a manifest whole. */
export async function readWhole(object: StoredObject, { store, context }: TableStore): Promise<Buffer> {
  if (object.size > LIMITS.icebergFileBytes) throw tooLarge(pathOf(object));
  return store.read(object, context.signal);
}

async function unzipped(bytes: Buffer, path: string): Promise<Buffer> {
  if (sniffCompression(bytes) !== 'gzip') return bytes;
  return promisify(gunzip)(bytes, { maxOutputLength: LIMITS.icebergFileBytes }).catch(
    ({ code }: NodeJS.ErrnoException) => {
      throw code === 'ERR_BUFFER_TOO_LARGE' ? tooLarge(path) : damaged(path, 'its gzip stream is damaged or cut short');
    },
  );
}

/** The caller has just asked the store for `object`, which shows that its credentials may still read it. */
export async function readMetadata(object: StoredObject, store: TableStore): Promise<TableMetadata> {
  const path = pathOf(object);
  const key = `${store.store.id} ${bareEtag(object.etag)} ${path}`;
  const known = parsed.get(key);
  if (known) return known;

  const { engine, signal } = store.context;
  const bytes = await unzipped(await readWhole(object, store), path);
  const job = { module: import.meta.resolve('./parse-job.js'), input: { bytes, path }, activity: `reading ${path}` };
  const metadata =
    bytes.length <= MAIN_THREAD_BYTES
      ? parseMetadata(bytes.toString(), path)
      : await memory.holding(PARSING_FACTOR * bytes.length, signal, () =>
          engine.pool.run<TableMetadata>(job, bytes.length, signal),
        );
  parsed.set(key, metadata, { size: bytes.length });
  return metadata;
}
