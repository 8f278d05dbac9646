/** What fdw/copy*.c ask: first how a statement is to be run, and then for its bytes or its rows. */
import { z } from 'zod';
import { bytesRequest, copyBytes } from '../copy/bytes.js';
import { formatOfKey, formatOfOption, formatOfPath } from '../copy/format.js';
import { withCopyHints } from '../copy/hints.js';
import { type CopyPlan, planFrom, planTo } from '../copy/plan.js';
import { copyRows, rowsRequest } from '../copy/rows.js';
import { type Context, type ScanEvent, table } from '../engine/events.js';
import { parseLarge } from '../formats/json/untrusted.js';
import { filesRequest } from '../sources/files/file-set.js';
import { isFolderKey } from '../store/keys.js';
import { parsePath } from '../store/location.js';
import type { Route } from './routes.js';
import { prepareUnload } from './unload.js';

const statement = filesRequest.extend({ isFrom: z.boolean(), options: z.record(z.string(), z.string()) });

async function planOf(body: unknown, context: Context): Promise<CopyPlan> {
  const request = statement.parse(body);
  const { path, isFrom } = request;
  const { format: named, ...options } = request.options;
  const { key } = parsePath(path);
  const format = named === undefined ? undefined : formatOfOption(named);
  if (isFrom) return planFrom(format ?? (await formatOfPath({ ...request, options }, context)), options);
  return planTo(path, format ?? (isFolderKey(key) ? undefined : formatOfKey(key)), options);
}

/** The answer is in the header. */
async function* plan(body: unknown, context: Context): AsyncGenerator<ScanEvent> {
  const found = await planOf(body, context);
  for (const event of table(0, []))
    yield event.type === 'header' ? { ...event, header: { ...found, ...event.header } } : event;
}

export const COPY_ROUTES: Record<string, Route> = {
  'copy/plan': (body, context) => withCopyHints(plan(body, context)),
  'copy/bytes': (body, context) => withCopyHints(copyBytes(parseLarge(bytesRequest, body), context)),
  'copy/rows': (body, context) => withCopyHints(copyRows(parseLarge(rowsRequest, body), context)),
  'copy/prepare': (body, context) => withCopyHints(prepareUnload(body, context)),
};
