/** Has a worker list a bundle. The list is kept, since inference, the plan and the scan each ask for it. */
import { LRUCache } from 'lru-cache';
import type { Context } from '../../../engine/events.js';
import type { Contents } from '../../../formats/bundle/member.js';
import { MB } from '../../../limits.js';
import { bareEtag, pathOf, type StoredObject } from '../../../store/location.js';
import type { Signer } from '../../../store/range.js';
import type { Store } from '../../../store/store.js';

export type Directory = Exclude<Contents, { kind: 'compressed tar' }>;

/** What a member takes in memory, beside its name. */
const MEMBER_BYTES = 250;

const directories = new LRUCache<string, Directory>({
  maxSize: 64 * MB,
  sizeCalculation: (directory, key) =>
    ('members' in directory ? directory.members : []).reduce(
      (sum, { name }) => sum + name.length + MEMBER_BYTES,
      key.length,
    ),
});

async function list(bundle: StoredObject, sign: Signer, { engine, signal }: Context): Promise<Directory> {
  const { pool } = engine;
  const assignment = { format: 'txt', object: bundle, work: { kind: 'list' } } as const;
  const contents = await pool.run<Contents>(assignment, MB, signal, { sign });
  if (contents.kind !== 'compressed tar') return contents;
  const done = new AbortController();
  const leave = (): void => done.abort();
  signal.addEventListener('abort', leave);
  try {
    return { kind: 'tar', members: (await pool.unpacked.open(bundle, { owner: signal, sign }, done.signal)).members };
  } finally {
    signal.removeEventListener('abort', leave);
    leave();
  }
}

export async function directoryOf(
  store: Store,
  bundle: StoredObject,
  versionRequired: boolean,
  context: Context,
): Promise<Directory> {
  const key = `${store.id} ${bareEtag(bundle.etag)} ${bundle.size} ${pathOf(bundle)}`;
  const directory = directories.get(key) ?? (await list(bundle, store.signer(bundle, versionRequired), context));
  directories.set(key, directory);
  return directory;
}
