/** Turns a path into the objects that it stands for, each pinned to one version. */
import { createHash } from 'node:crypto';
import { badArgument, S3FileError, SQLSTATE } from '../errors.js';
import { LIMITS } from '../limits.js';
import type { Options } from '../options.js';
import { bareEtag, type Location, parsePath, pathOf, type StoredObject } from '../store/location.js';
import type { Store } from '../store/store.js';
import { type Glob, isGlob, parseGlob } from './glob.js';
import { readManifest } from './manifest.js';

export interface InputFile extends StoredObject {
  /** How many records a manifest says it has. */
  records?: number;
}

export interface Input {
  files: InputFile[];
  /** The path was a glob, a prefix or a manifest, however many files it gave. */
  many: boolean;
  /** Changes when any file does. */
  fingerprint: string;
  manifestFingerprint?: string;
}

export type InputOptions = Pick<Options, 'version_id' | 'allow_empty' | 'manifest'>;

export function fingerprintOf(files: StoredObject[]): string {
  const hash = createHash('sha256');
  for (const file of files) hash.update(JSON.stringify([pathOf(file), file.size, bareEtag(file.etag)]));
  return hash.digest('hex').slice(0, 32);
}

export const isFolderMarker = (key: string): boolean => key.endsWith('/') || key.endsWith('_$folder$');

/** Such as `_SUCCESS`, `.crc` files and all that lies in `_temporary/`. */
export const isHidden = (relativeKey: string): boolean => /(^|\/)[_.]/.test(relativeKey);

/** Whether the key lies in a folder that the glob matches. */
function isBelow(glob: Glob, key: string): boolean {
  for (let end = glob.prefix.length; end <= key.length; end++) {
    const atFolder = end === 0 || key[end - 1] === '/';
    if (atFolder && glob.matches(key.slice(0, end)) && !isHidden(key.slice(end))) return true;
  }
  return false;
}

async function listMatches(
  store: Store,
  { bucket, key }: Location,
  globs: Glob[],
  signal: AbortSignal,
): Promise<StoredObject[]> {
  const isFolder = key === '' || key.endsWith('/');
  const found = new Map<string, StoredObject>();
  for (const glob of globs) {
    for await (const { objects } of store.list({ bucket, key: glob.prefix }, { shallow: glob.shallow, signal })) {
      for (const object of objects) {
        if (!isFolderMarker(object.key) && (isFolder ? isBelow(glob, object.key) : glob.matches(object.key)))
          found.set(object.key, object);
      }
      if (found.size > LIMITS.files) {
        throw new S3FileError(
          SQLSTATE.limitExceeded,
          `${pathOf({ bucket, key })} matches more files than the limit of ${LIMITS.files}`,
          {
            hint: 'Read it a folder at a time.',
          },
        );
      }
    }
  }
  // In the order of their UTF-8 bytes, which not every store lists them in.
  const sortable = [...found.values()].map((object) => ({ object, bytes: Buffer.from(object.key).toString('latin1') }));
  return sortable.sort((a, b) => (a.bytes < b.bytes ? -1 : 1)).map(({ object }) => object);
}

async function findFiles(
  store: Store,
  location: Location,
  options: InputOptions,
  signal: AbortSignal,
): Promise<Pick<Input, 'files' | 'many'>> {
  const { key } = location;
  if (key === '' || key.endsWith('/')) {
    if (options.version_id) throw badArgument('version_id needs the path of one object');
    const files = await listMatches(
      store,
      location,
      [{ prefix: key, shallow: false, matches: (folder) => folder === key }],
      signal,
    );
    return {
      files: files.length === 0 && isGlob(key) ? await listMatches(store, location, parseGlob(key), signal) : files,
      many: true,
    };
  }
  try {
    return { files: [await store.pin(location, options.version_id, signal)], many: false };
  } catch (error) {
    if (!(error instanceof S3FileError) || options.version_id) throw error;
    const missing = error.sqlstate === SQLSTATE.undefinedFile;
    // A role that may list only some prefixes is refused, rather than told that the key is missing.
    if (isGlob(key) && (missing || error.sqlstate === SQLSTATE.insufficientPrivilege)) {
      return { files: await listMatches(store, location, parseGlob(key), signal), many: true };
    }
    if (missing && options.allow_empty) return { files: [], many: false };
    if (!missing) throw error;
    throw new S3FileError(error.sqlstate, error.message, {
      detail: error.detail,
      hint: 'Check the bucket and the key. To read a folder, end the path with a slash.',
    });
  }
}

export function noMatch(path: string): S3FileError {
  return new S3FileError(SQLSTATE.undefinedFile, `no file matches ${path}`, {
    hint: 'To get no rows instead, pass allow_empty => true and list the columns.',
  });
}

export async function resolveInput(
  store: Store,
  path: string,
  options: InputOptions,
  signal: AbortSignal,
): Promise<Input> {
  const location = parsePath(path);
  if (options.manifest) {
    const manifest = await store.pin(location, options.version_id, signal);
    const files = await readManifest(store, manifest, signal);
    return { files, many: true, fingerprint: fingerprintOf(files), manifestFingerprint: fingerprintOf([manifest]) };
  }
  const { files, many } = await findFiles(store, location, options, signal);
  if (files.length === 0 && !options.allow_empty) throw noMatch(path);
  return { files, many, fingerprint: fingerprintOf(files) };
}
