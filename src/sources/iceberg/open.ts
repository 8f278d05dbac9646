/** Opens a table by the path of its folder or of a metadata file. */
import { z } from 'zod';
import { changedError } from '../../store/failures.js';
import { bareEtag, parsePath, pathOf, type StoredObject } from '../../store/location.js';
import { againIfChanged } from '../files/again.js';
import type { TableStore } from '../lake/store.js';
import type { Table } from '../lake/table.js';
import { pinned } from '../pins.js';
import { findCurrent } from './find.js';
import { readMetadata } from './metadata-file.js';
import { IcebergTable } from './table.js';

/** What a statement remembers of the metadata file that it found first. */
const pinnedFile = z.object({ path: z.string(), etag: z.string(), notice: z.string().optional() });

async function opened(object: StoredObject, store: TableStore, notice?: string): Promise<Table> {
  const metadata = await readMetadata(object, store);
  return new IcebergTable({
    metadata,
    path: pathOf(object),
    store,
    isRegistered: false,
    notices: notice ? [notice] : [],
  });
}

async function openFolder(path: string, store: TableStore): Promise<Table> {
  const root = parsePath(path.endsWith('/') ? path : `${path}/`);
  let found: StoredObject | undefined;
  const state = await pinned(store.context, `iceberg ${pathOf(root)}`, async () => {
    const { object, notice } = await againIfChanged(() => findCurrent(root, store));
    found = object;
    return JSON.stringify({ path: pathOf(object), etag: bareEtag(object.etag), notice });
  });
  const file = pinnedFile.parse(JSON.parse(state));
  const object = found ?? (await store.pin(file.path));
  if (bareEtag(object.etag) !== file.etag) throw changedError(file.path);
  return opened(object, store, file.notice);
}

export async function openTable(path: string, store: TableStore): Promise<Table> {
  if (!/\.json(\.gz)?$/.test(path)) return openFolder(path, store);
  return opened(await store.store.pin(parsePath(path), undefined, store.context.signal), store);
}
