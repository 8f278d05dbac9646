/** Lists keys with ListObjectsV2. A directory bucket's listing is sorted here, so that it looks like any other. */
import { ListObjectsV2Command } from '@aws-sdk/client-s3';
import { S3FileError, SQLSTATE } from '../errors.js';
import { folderOf } from './keys.js';
import { compareKeys, isDirectoryBucket, type Location, pathOf, type StoredObject } from './location.js';
import type { Store } from './store.js';

export interface Listing {
  objects: StoredObject[];
  /** With `shallow`: the keys of the folders right below the prefix, each ending in `/`. */
  folders: string[];
}

export interface ListOptions {
  /** Stops at the next `/` after the prefix, and gives what lies below it as folders. */
  shallow?: boolean;
  /** Gives only the objects and folders whose keys sort after this one, which need not exist. */
  startAfter?: string;
  /** The most objects and folders in one page: 1,000 unless it is less. It does not end the listing. */
  maxKeys?: number;
  signal?: AbortSignal;
}

const PAGE_KEYS = 1000;

/** The store's own pages for the keys that start with `start`. The scope is checked against `asked`. */
async function* requestPages(
  store: Store,
  asked: Location,
  start: string,
  { shallow, startAfter, maxKeys, signal }: ListOptions,
): AsyncGenerator<Listing> {
  const { bucket } = asked;
  // The check of the scope refuses a key such as `raw/.`. As a prefix it is harmless, so it is checked as `raw/.*`.
  const within = { bucket, key: asked.key.endsWith('.') ? `${asked.key}*` : asked.key };
  let token: string | undefined;
  do {
    const command = new ListObjectsV2Command({
      Bucket: bucket,
      Prefix: start,
      Delimiter: shallow ? '/' : undefined,
      StartAfter: token ? undefined : startAfter || undefined,
      MaxKeys: maxKeys,
      ContinuationToken: token,
      // XML cannot carry every character that a key can.
      EncodingType: 'url',
    });
    const page = await store.call(within, (client) => client.send(command, { abortSignal: signal }), { signal });
    const decode = (key = ''): string =>
      page.EncodingType === 'url' ? decodeURIComponent(key.replaceAll('+', ' ')) : key;
    if (page.IsTruncated && (!page.NextContinuationToken || page.NextContinuationToken === token)) {
      throw new S3FileError(SQLSTATE.ioError, `the store cut the listing of ${pathOf(asked)} short`);
    }
    yield {
      objects: (page.Contents ?? []).map((entry) => ({
        bucket,
        key: decode(entry.Key),
        size: entry.Size ?? 0,
        etag: entry.ETag ?? '',
        lastModified: entry.LastModified,
      })),
      folders: (page.CommonPrefixes ?? []).map((entry) => decode(entry.Prefix)),
    };
    token = page.IsTruncated ? page.NextContinuationToken : undefined;
  } while (token);
}

/** An object, or a folder's key. */
type Entry = StoredObject | string;

const keyOf = (entry: Entry): string => (typeof entry === 'string' ? entry : entry.key);
const entriesOf = ({ objects, folders }: Listing): Entry[] => [...objects, ...folders];

/** Stores differ on whether the folder that holds `startAfter` comes after it, so that is decided here. */
function inOrder(entries: Entry[], startAfter = ''): Entry[] {
  return entries
    .filter((entry) => compareKeys(keyOf(entry), startAfter) > 0)
    .sort((a, b) => compareKeys(keyOf(a), keyOf(b)));
}

function listingOf(entries: Entry[]): Listing {
  return {
    objects: entries.filter((entry) => typeof entry !== 'string'),
    folders: entries.filter((entry) => typeof entry === 'string'),
  };
}

/**
 * A directory bucket lists only whole folders, in no order, and has no StartAfter. So one folder is read
 * and sorted at a time, and those below it only when their turn comes.
 */
async function* walkFolders(
  store: Store,
  asked: Location,
  folder: string,
  options: ListOptions,
): AsyncGenerator<Listing> {
  const { shallow, startAfter = '', maxKeys = PAGE_KEYS, signal } = options;
  const entries: Entry[] = [];
  for await (const page of requestPages(store, asked, folder, { shallow: true, signal })) {
    entries.push(...entriesOf(page).filter((entry) => keyOf(entry).startsWith(asked.key)));
  }
  const descends = (entry: Entry): entry is string => !shallow && typeof entry === 'string';
  let page: Entry[] = [];
  for (const entry of inOrder(entries)) {
    if (compareKeys(keyOf(entry), startAfter) <= 0 && !(descends(entry) && startAfter.startsWith(entry))) continue;
    if (page.length >= maxKeys || (page.length > 0 && descends(entry))) {
      yield listingOf(page);
      page = [];
    }
    if (descends(entry)) yield* walkFolders(store, asked, entry, options);
    else page.push(entry);
  }
  if (page.length > 0) yield listingOf(page);
}

export async function* listPages(store: Store, prefix: Location, options: ListOptions): AsyncGenerator<Listing> {
  if (isDirectoryBucket(prefix.bucket)) {
    yield* walkFolders(store, prefix, folderOf(prefix.key), options);
    return;
  }
  for await (const page of requestPages(store, prefix, prefix.key, options)) {
    yield listingOf(inOrder(entriesOf(page), options.startAfter));
  }
}
