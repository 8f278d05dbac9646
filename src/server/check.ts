/** The sidecar's part of s3file.check. fdw/check.c is the other side. */
import { z } from 'zod';
import { checkStore } from '../check/index.js';
import { table } from '../engine/events.js';
import { storeSettings } from '../store/clients.js';
import type { Route } from './routes.js';
import { withHeader } from './sources.js';

const checkRequest = z.object({
  path: z.string().optional(),
  store: storeSettings,
  superuser: z.boolean(),
  denied_formats: z.record(z.string(), z.literal(true)),
});

/** The answer is in the header, whose text any database encoding can show. */
export const check: Route = async function* (body, context) {
  const { path, store, superuser, denied_formats: denied } = checkRequest.parse(body);
  const asker = superuser ? 'superuser' : 'role';
  const findings = await checkStore({ path, store, asker, deniedFormats: Object.keys(denied) }, context);
  yield* withHeader(table(0, []), { findings });
};
