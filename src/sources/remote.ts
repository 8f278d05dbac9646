/** What fdw/remote.c sends about a source that has servers of its own. */
import { z } from 'zod';
import { storeSettings } from '../store/clients.js';

const options = z.record(z.string(), z.unknown());

export const remoteRequest = z.object({
  server: z.object({
    name: z.string(),
    options,
    /** The options of the role's user mapping, or else of the public one. They are secrets. */
    mapping: options,
    /** For each option that is declared with `store`, the credentials for its folder. An import has none. */
    stores: z.record(z.string(), storeSettings).default({}),
    /** What only the sidecar's own account or address could reach is for superusers alone. */
    role_is_superuser: z.boolean(),
    owner_is_superuser: z.boolean(),
  }),
  /** A foreign table, with its names in PostgreSQL. */
  table: z.object({ schema: z.string(), name: z.string(), options: z.record(z.string(), z.string()) }).optional(),
  /** Or else a call, with its named arguments and the keys of its `options`. No declaration has checked them. */
  call: z.object({ options }).optional(),
});
export type RemoteRequest = z.infer<typeof remoteRequest>;
