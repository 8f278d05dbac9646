/** Opens a table that a catalog names, in the state in which the statement first saw it. */
import type { Context } from '../../../engine/events.js';
import { S3FileError, SQLSTATE } from '../../../errors.js';
import { KB } from '../../../limits.js';
import type { StoreSettings } from '../../../store/clients.js';
import { pathOf } from '../../../store/location.js';
import { TableStore } from '../../lake/store.js';
import type { Table } from '../../lake/table.js';
import { pinned } from '../../pins.js';
import { parseMetadata } from '../metadata.js';
import { readMetadata } from '../metadata-file.js';
import { IcebergTable } from '../table.js';
import { signingOf } from './authority.js';
import { Catalog, folderOfTable, type LoadedTable } from './client.js';
import { TABLE_BUCKETS } from './declaration.js';
import { type CatalogSettings, fullName, type TableName } from './settings.js';
import { storeFor } from './vended.js';

export interface CatalogTable {
  table: Table;
  /** Of its folder. */
  path: string;
  /** With any credentials that the catalog has lent. */
  settings: StoreSettings;
}

/** Longer metadata is read from its file instead, where a worker parses it and a cache keeps it. */
const INLINE_BYTES = 512 * KB;

const restrictsNothing = (value: unknown): boolean =>
  value === null ||
  value === true ||
  (Array.isArray(value) ? value.length === 0 : value instanceof Object && 'type' in value && value.type === 'true');

/** A catalog may leave it to the reader to hide rows or columns. Reading the table whole would show them. */
function refuseRestricted({ config, 'read-restrictions': restrictions }: LoadedTable, name: string): void {
  const demand =
    config['scan-planning-mode']?.toLowerCase() === 'server'
      ? 'scan planning by the server'
      : !Object.values(restrictions ?? {}).every(restrictsNothing) && 'read restrictions';
  if (!demand) return;
  const message = `the catalog requires ${demand} for table ${name}, which s3file does not support`;
  throw new S3FileError(SQLSTATE.featureNotSupported, message);
}

/** A scope of all the buckets of S3 Tables becomes this table's own. AWS's catalogs are in their tables' region. */
function narrowed(settings: CatalogSettings, folder: string): StoreSettings {
  const [ownBucket] = (settings.scope === TABLE_BUCKETS && /^s3:\/\/[\w-]+--table-s3\//.exec(folder)) || [];
  return { ...settings, scope: ownBucket ?? settings.scope, region: settings.region ?? signingOf(settings)?.region };
}

/** The catalog is asked every time, even for a table that is pinned, since it decides who may read it. */
export async function loadTable(
  catalogSettings: CatalogSettings,
  name: TableName,
  allSnapshots: boolean,
  context: Context,
): Promise<CatalogTable> {
  const { signal } = context;
  const catalog = Catalog.open(catalogSettings);
  const loaded = await catalog.loadTable(name, allSnapshots, signal);
  refuseRestricted(loaded, fullName(name));
  const settings = storeFor(catalog, name, loaded, narrowed(catalogSettings, folderOfTable(loaded)));
  const store = new TableStore(settings, context);
  const { 'metadata-location': file, metadata: inline } = loaded;
  const path = pathOf(store.locate(folderOfTable(loaded)));

  // Metadata that is in no file cannot be had again, so only a change in it can be noticed.
  const current = file || `#${inline?.['current-snapshot-id']} ${inline?.['last-updated-ms']}`;
  // For one set of credentials a name is one table, even if it is replaced. For another, it may be a different tenant's.
  const forAnyone = JSON.stringify([
    await catalog.tablesUrl(name.namespace, signal),
    name,
    path,
    inline?.['table-uuid'],
  ]);
  const first = await pinned(context, JSON.stringify([catalog.id, name]), () =>
    pinned(context, forAnyone, async () => current),
  );
  if (first !== current && first.startsWith('#')) {
    const message = `table ${fullName(name)} has changed since this statement first read it`;
    throw new S3FileError(SQLSTATE.serializationFailure, message, { hint: 'Run the statement again.' });
  }
  const label = `table ${fullName(name)}`;
  const text = first === current && inline ? JSON.stringify(inline) : undefined;
  const metadata =
    text !== undefined && (!file || text.length <= INLINE_BYTES)
      ? parseMetadata(text, label)
      : await readMetadata(await store.pin(first), store);
  return { table: new IcebergTable({ metadata, path: label, store, isRegistered: true, notices: [] }), path, settings };
}
