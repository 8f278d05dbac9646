/** What fdw/redshift.c sends. The extension has checked the role's access, and the servers' options. */
import { z } from 'zod';
import { badArgument, quoted } from '../../errors.js';
import { flag } from '../../options.js';
import { storeSettings } from '../../store/clients.js';
import { scanRequest } from '../files/plan.js';

/** node-postgres would fill an empty setting from the sidecar's PG* variables. */
const given = z.string().min(1);

export const server = z.object({
  name: z.string(),
  /** A leading slash would mean a Unix socket. */
  host: z.string().regex(/^[\w.:-]+$/),
  port: z.coerce.number().int().min(1).max(65535).default(5439),
  dbname: given,
  sslmode: z.enum(['verify-full', 'verify-ca', 'require', 'disable']).default('verify-full'),
  user: given,
  password: given,
  /** The login may succeed without the password being asked for. */
  may_be_trusted: z.boolean(),
});
export type Server = z.infer<typeof server>;

const unload = z.object({
  /** Ends in a slash. */
  location: z.string(),
  store: storeSettings,
  iam_role: z.string().default('default'),
  region: z.string().optional(),
  megabytes: z.number().int(),
});
export type UnloadSettings = z.infer<typeof unload>;

const OPTIONS = { keep_case: flag.default(false), unload: flag.default(true) };

function parseOptions({ server: _, ...options }: Record<string, unknown>): { keep_case: boolean; unload: boolean } {
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(OPTIONS, name));
  if (unknown !== undefined)
    throw badArgument(`${quoted(unknown)} is not an option here`, 'The options are keep_case and unload.');
  const { data, error } = z.object(OPTIONS).safeParse(options);
  if (!data) throw badArgument(`${String(error.issues[0]?.path[0])} must be true or false`);
  return data;
}

export const queryRequest = z.object({
  server,
  unload: unload.optional(),
  /** One of these two is given. */
  query: z.string().default(''),
  table: z.object({ schema: z.string(), name: z.string() }).optional(),
  options: z.record(z.string(), z.unknown()).transform(parseOptions),
});
export type QueryRequest = z.infer<typeof queryRequest>;

export const readRequest = queryRequest.extend({
  ...scanRequest.pick({ columns: true, inferred: true, filter: true, limit: true }).shape,
  /** A LIMIT follows the filter. */
  stops_early: z.boolean().default(false),
});
export type ReadRequest = z.infer<typeof readRequest>;

export const importRequest = z.object({
  server,
  schema: z.string(),
  keep_case: z.boolean(),
  only: z.array(z.string()).optional(),
  except: z.array(z.string()).default([]),
});
export type ImportRequest = z.infer<typeof importRequest>;
