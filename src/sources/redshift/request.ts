/** The server, and the query or table, that a request names. The extension has checked the role's access. */
import { z } from 'zod';
import { badArgument, quoted } from '../../errors.js';
import { flag } from '../../options.js';
import type { StoreSettings } from '../../store/clients.js';
import type { ScanQuery } from '../query.js';
import { type RemoteRequest, remoteRequest } from '../remote.js';

/** node-postgres would fill an empty setting from the sidecar's PG* variables. */
const given = z.string().min(1);

const connection = z.object({
  /** A leading slash would mean a Unix socket. */
  host: z.string().regex(/^[\w.:-]+$/),
  port: z.number().int().min(1).max(65535).default(5439),
  dbname: given,
  sslmode: z.enum(['verify-full', 'verify-ca', 'require', 'disable']).default('verify-full'),
});
const login = z.object({ user: given, password: given });

export interface Server extends z.infer<typeof connection>, z.infer<typeof login> {
  name: string;
  /** The login may succeed without the password being asked for. */
  may_be_trusted: boolean;
}

export function serverOf({ server }: RemoteRequest): Server {
  return {
    name: server.name,
    ...connection.parse(server.options),
    ...login.parse(server.mapping),
    // A server that asks for no password trusts the sidecar's address, which is not an ordinary role's to use.
    may_be_trusted: server.role_is_superuser && server.owner_is_superuser,
  };
}

const unloadOptions = z.object({
  unload_location: z.string(),
  iam_role: z.string().default('default'),
  region: z.string().optional(),
  max_file_size: z.number().int().default(64),
});

export interface UnloadSettings {
  /** Ends in a slash. */
  location: string;
  store: StoreSettings;
  iam_role: string;
  region?: string;
  megabytes: number;
}

function unloadOf({ server }: RemoteRequest): UnloadSettings | undefined {
  const store = server.stores.unload_location;
  if (!store) return undefined;
  const { unload_location: folder, iam_role, region, max_file_size: megabytes } = unloadOptions.parse(server.options);
  return { location: folder.endsWith('/') ? folder : `${folder}/`, store, iam_role, region, megabytes };
}

const OPTIONS = { keep_case: flag.default(false), unload: flag.default(true) };

export function parseOptions(options: Record<string, unknown>): QueryRequest['options'] {
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(OPTIONS, name));
  if (unknown !== undefined)
    throw badArgument(`${quoted(unknown)} is not an option here`, 'The options are keep_case and unload.');
  const { data, error } = z.object(OPTIONS).safeParse(options);
  if (!data) throw badArgument(`${String(error.issues[0]?.path[0])} must be true or false`);
  return data;
}

export interface QueryRequest {
  server: Server;
  unload?: UnloadSettings;
  /** With `table`, this is empty. */
  query: string;
  table?: { schema: string; name: string };
  options: { keep_case: boolean; unload: boolean };
}

export type ReadRequest = QueryRequest & ScanQuery;

export function parseRequest(body: unknown): QueryRequest {
  const request = remoteRequest.parse(body);
  const common = { server: serverOf(request), unload: unloadOf(request) };
  if (!request.table) {
    const { query, server: _, ...options } = request.call?.options ?? {};
    return { ...common, query: z.string().parse(query), options: parseOptions(options) };
  }
  const {
    query,
    schema_name = request.table.schema,
    table_name = request.table.name,
    ...options
  } = request.table.options;
  const table = query === undefined ? { schema: schema_name, name: table_name } : undefined;
  return { ...common, query: query ?? '', table, options: parseOptions(options) };
}
