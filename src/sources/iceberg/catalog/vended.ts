/** The credentials for S3 that a catalog lends with a table. They never change the endpoint or widen the scope. */
import { LRUCache } from 'lru-cache';
import { S3FileError, SQLSTATE } from '../../../errors.js';
import { endpointOf, type StoreSettings } from '../../../store/clients.js';
import { type Grant, Lease } from '../../../store/lease.js';
import { type Catalog, folderOfTable, type LoadedTable, type Properties } from './client.js';
import { fullName, type TableName } from './settings.js';

/** The store and its caches go by the credentials, so a table keeps its lease while that is fresh. */
const leases = new LRUCache<string, Lease>({ max: 256 });

const isAws = (url: string): boolean => /^https:\/\/[^/]+\.(amazonaws\.com(\.cn)?|api\.aws)(:443)?(\/|$)/.test(url);

function grantOf(prefix: string, config: Properties): Grant[] {
  const { 's3.access-key-id': accessKeyId, 's3.secret-access-key': secretAccessKey } = config;
  if (!accessKeyId || !secretAccessKey || !prefix.startsWith('s3')) return [];
  const expiration = new Date(Number(config['s3.session-token-expires-at-ms']));
  const credentials = {
    accessKeyId,
    secretAccessKey,
    sessionToken: config['s3.session-token'] || undefined,
    expiration: expiration.getTime() > 0 ? expiration : undefined,
  };
  // The region becomes part of a host's name.
  const region = [config['client.region'], config['s3.region']].find((name) => /^[A-Za-z0-9-]+$/.test(name ?? ''));
  return [{ prefix: prefix.replace(/^s3[an]/, 's3'), credentials, region }];
}

/** Those in `storage-credentials` come first. Those in `config` serve every other path. */
function grantsOf({ config, 'storage-credentials': listed }: LoadedTable): Grant[] {
  const regions = { 'client.region': config['client.region'], 's3.region': config['s3.region'] };
  return [
    ...(listed ?? []).flatMap((each) => grantOf(each.prefix, { ...regions, ...each.config })),
    ...grantOf('s3', config),
  ];
}

/** Without this check, a table in another store would be looked for in AWS's bucket of the same name. */
function requireEndpoint(
  { config, 'storage-credentials': listed }: LoadedTable,
  table: TableName,
  settings: StoreSettings,
): void {
  const named = [config, ...(listed ?? []).map((each) => each.config)].flatMap((each) => each['s3.endpoint'] || []);
  if (endpointOf(settings) !== undefined || named.every(isAws)) return;
  throw new S3FileError(SQLSTATE.objectNotReady, `the catalog says that table ${fullName(table)} is not in AWS's S3`, {
    hint: "Set the server's option endpoint to the URL of its store.",
  });
}

/** A catalog that offers to sign each request does so because the store serves nobody without a signature. */
function withoutGrants({ config }: LoadedTable, table: TableName, settings: StoreSettings): StoreSettings {
  if (!settings.anonymous || config['s3.remote-signing-enabled']?.toLowerCase() !== 'true') return settings;
  const message = `the catalog offers only remote signing for table ${fullName(table)}, which s3file does not support`;
  throw new S3FileError(SQLSTATE.featureNotSupported, message, {
    hint: 'Have the catalog vend credentials, or put access_key_id and secret_access_key in a user mapping.',
  });
}

/** The settings with which to read a table that the catalog has just let these credentials load. */
export function storeFor(
  catalog: Catalog,
  table: TableName,
  loaded: LoadedTable,
  settings: StoreSettings,
): StoreSettings {
  requireEndpoint(loaded, table, settings);
  const grants = grantsOf(loaded);
  if (grants.length === 0) return withoutGrants(loaded, table, settings);
  const key = JSON.stringify([catalog.id, table, folderOfTable(loaded), grants.map(({ prefix }) => prefix)]);
  const earlier = leases.get(key);
  const lease = earlier?.isFresh ? earlier : new Lease(key, grants, renewal(catalog, table));
  leases.set(key, lease);
  return { ...settings, lease };
}

/** A lease outlives the request that took it, so its renewal has only the time limits of any call. */
const renewal = (catalog: Catalog, table: TableName) => async (): Promise<Grant[]> =>
  grantsOf(await catalog.loadTable(table, false, new AbortController().signal));
