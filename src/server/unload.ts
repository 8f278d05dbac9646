/** The two requests of an export: one before its query runs, and one with the rows. */
import { z } from 'zod';
import { type Context, type ScanEvent, table } from '../engine/events.js';
import { S3FileError, SQLSTATE } from '../errors.js';
import { Destination } from '../export/destination.js';
import { planExport } from '../export/plan.js';
import { type Feed, textsOf } from '../export/rows.js';
import { unload } from '../export/unload.js';
import { parseLarge } from '../formats/json/untrusted.js';
import { resultColumn } from '../formats/writing/rows.js';
import { LIMITS } from '../limits.js';
import { storeSettings } from '../store/clients.js';
import { Store } from '../store/store.js';
import type { Activity } from './activity.js';
import { Frame } from './frames.js';
import { COUNT_BYTES, type RequestFrames } from './request.js';
import type { RouteContext } from './routes.js';

const unloadRequest = z.object({
  path: z.string(),
  store: storeSettings,
  options: z.record(z.string(), z.unknown()),
  columns: z.array(resultColumn).max(LIMITS.columns + 64),
});

async function open(body: unknown, signal: AbortSignal): Promise<Destination> {
  const { path, store, options, columns } = parseLarge(unloadRequest, body);
  return Destination.open(Store.open(store), await planExport(path, options, columns), signal);
}

/** Refuses what it can before the query has cost anything, and says how each column is to be sent. */
export async function* prepareUnload(body: unknown, { signal }: Context): AsyncGenerator<ScanEvent> {
  const { plan } = await open(body, signal);
  yield* table(
    1,
    plan.forms.map((form) => [form]),
  );
}

async function* feedOf(frames: RequestFrames): AsyncGenerator<Feed> {
  let received = 0;
  for await (const { type, payload } of frames) {
    if (type === Frame.Complete && payload.readBigInt64BE() === BigInt(received)) return;
    if (type === Frame.File) yield { folder: textsOf(payload) };
    else if (type === Frame.Rows) {
      const rows = payload.readUInt32BE();
      received += rows;
      yield { bytes: payload.subarray(COUNT_BYTES), rows };
    } else throw new S3FileError(SQLSTATE.protocolViolation, 'the sidecar got a malformed frame');
  }
  throw new S3FileError(SQLSTATE.connectionFailure, 'the query ended before its last row');
}

/** An export over the limit is refused. If it waited, its transaction might hold a lock that the running ones need. */
function requireRoom(activity: Activity, body: unknown): void {
  // This request has already been counted.
  if ([...activity].filter(({ route }) => route === 'unload').length <= LIMITS.exports) return;
  const message = `cannot write ${parseLarge(unloadRequest, body).path}: the sidecar is at its limit of ${LIMITS.exports} exports at once`;
  throw new S3FileError(SQLSTATE.limitExceeded, message, {
    hint: 'Try again when one has ended. s3file.progress shows them.',
  });
}

export const unloadRoute = (frames: RequestFrames) =>
  async function* (body: unknown, { engine, signal, stats, activity }: RouteContext): AsyncGenerator<ScanEvent> {
    requireRoom(activity, body);
    const files = await unload(await open(body, signal), feedOf(frames), { pool: engine.pool, signal, stats });
    yield* table(
      3,
      files.map(({ path, rows, bytes }) => [path, String(rows), String(bytes)]),
    );
  };
