/** Manifests. One in Redshift's format is a list of files, perhaps with their sizes and record counts. */
import { z } from 'zod';
import { memory } from '../../../engine/budget.js';
import { pacer } from '../../../engine/pace.js';
import { messageOf, S3FileError, SQLSTATE } from '../../../errors.js';
import { Mark, nextMark, parseLarge } from '../../../formats/json/untrusted.js';
import { listOf } from '../../../formats/match.js';
import { schemaText } from '../../../formats/reports/schema.js';
import { KB, LIMITS, MB } from '../../../limits.js';
import { bareEtag, parsePath, pathOf, requireInScope, type StoredObject } from '../../../store/location.js';
import type { Store } from '../../../store/store.js';
import { exportEntries, isExportManifest } from './dynamodb.js';
import type { InputFile } from './input.js';
import { refuseOverwritten } from './overwritten.js';
import { reportIn } from './report-manifests.js';

export const MAX_MANIFEST_BYTES = 64 * MB;
/** Entries are parsed about this many bytes at a time, so that other queries run in between. */
const STEP_BYTES = 64 * KB;
/**
 * The limit for one entry, and for all the text outside the entries. Redshift's description of 1,600 columns is far
 * smaller.
 */
const MAX_PIECE_BYTES = 2 * MB;
/** A report's manifest is parsed in one go. This is enough for some 40,000 files. */
const MAX_REPORT_BYTES = 8 * MB;
/** Memory for each byte of a manifest: for its entries, and for those together with its text. */
const ENTRIES_FACTOR = 3;
const PARSING_FACTOR = 5;
const PINS_AT_ONCE = 32;

const meta = z.object({ content_length: z.number().optional(), record_count: z.number().optional() }).optional();
const manifestShape = z.object({ entries: z.array(z.object({ url: z.string(), meta })), meta });
export type Manifest = z.infer<typeof manifestShape> & {
  isReport?: boolean;
  mayBeOverwritten?: boolean;
  schema?: string;
};

function notManifest(path: string, detail: string): S3FileError {
  return new S3FileError(SQLSTATE.badFileFormat, `${path} is not a manifest`, {
    detail: detail.slice(0, 400),
    hint: `A manifest is JSON: that of an S3 Inventory, that of a Cost and Usage Report, or a list such as {"entries": [{"url": "s3://bucket/key"}]}.`,
  });
}

/** `before` counts the entries that came before those which were parsed. */
function malformed(path: string, error: unknown, before = 0): S3FileError {
  if (error instanceof S3FileError) return error;
  if (!(error instanceof z.ZodError)) return notManifest(path, `It is not JSON: ${messageOf(error)}`);
  const place = error.issues[0]?.path.map((key, at) => (at === 1 && typeof key === 'number' ? key + before : key));
  return notManifest(
    path,
    `Its ${z.core.toDotPath(place ?? [])} is missing, or is not the kind of value that it should be.`,
  );
}

/** `before` counts the entries that came before these, for the message. */
function parsePiece(pieces: Uint8Array[], path: string, before = 0): Manifest {
  if (pieces.reduce((sum, { length }) => sum + length, 0) > MAX_PIECE_BYTES)
    throw notManifest(path, `An entry, or what lies outside "entries", is larger than ${MAX_PIECE_BYTES / MB} MB.`);
  try {
    return parseLarge(manifestShape, JSON.parse(new TextDecoder().decode(Buffer.concat(pieces))));
  } catch (error) {
    throw malformed(path, error, before);
  }
}

/** For a manifest in which no list of entries was found. */
function parseOther(text: Buffer, manifest: StoredObject): Manifest {
  const path = pathOf(manifest);
  if (text.length > MAX_REPORT_BYTES)
    throw notManifest(path, `It has no "entries", and a report's manifest may be ${MAX_REPORT_BYTES / MB} MB at most.`);
  try {
    const json: unknown = JSON.parse(new TextDecoder().decode(text));
    if (typeof json !== 'object' || json === null || Array.isArray(json))
      throw notManifest(path, 'It is no JSON object.');
    if ('entries' in json) return parsePiece([text], path);
    const report = reportIn(json, manifest);
    if (!report)
      throw notManifest(
        path,
        `It is of no kind that s3file knows. Its keys are ${listOf(Object.keys(json)) || 'none'}.`,
      );
    const entries = report.files.map(({ url, size }) => ({ url, meta: { content_length: size } }));
    const schema = report.schema && schemaText(report.schema);
    // Each file takes the schema with it to a thread, and in ingest to the extension.
    if (schema && schema.length * entries.length > MAX_MANIFEST_BYTES) {
      const message = `the columns of ${path}, once for each of its files, pass the limit of ${MAX_MANIFEST_BYTES / MB} MB`;
      throw new S3FileError(SQLSTATE.limitExceeded, message);
    }
    return { entries, isReport: true, mayBeOverwritten: report.mayBeOverwritten, schema };
  } catch (error) {
    throw malformed(path, error);
  }
}

/** Where the elements of the top object's `entries` start, or -1. */
function findEntries(text: Buffer): number {
  const head = text.subarray(0, MAX_PIECE_BYTES);
  let depth = 0;
  for (let last = 0, at = nextMark(head, 0); at < head.length; last = at, at = nextMark(head, at + 1)) {
    const mark = head[at];
    if (mark === Mark.OpenArray || mark === Mark.OpenObject) depth++;
    if (mark === Mark.CloseArray || mark === Mark.CloseObject) depth--;
    if (mark !== Mark.Colon || depth !== 1 || head.toString('latin1', last + 1, at).trim() !== '"entries"') continue;
    const next = nextMark(head, at + 1);
    return head[next] === Mark.OpenArray ? next + 1 : -1;
  }
  return -1;
}

/** The end of a run of whole elements: a comma once the run is long enough, or else the end of their array. */
function endOfRun(text: Buffer, start: number): number {
  const window = text.subarray(0, start + MAX_PIECE_BYTES + 1);
  let depth = 0;
  for (let at = nextMark(window, start); at < window.length; at = nextMark(window, at + 1)) {
    const mark = window[at];
    if (mark === Mark.OpenArray || mark === Mark.OpenObject) depth++;
    if (mark === Mark.CloseArray || mark === Mark.CloseObject) depth--;
    if (depth < 0 || (depth === 0 && mark === Mark.Comma && at - start >= STEP_BYTES)) return at;
  }
  return window.length;
}

async function parse(text: Buffer, manifest: StoredObject, signal: AbortSignal): Promise<Manifest> {
  const path = pathOf(manifest);
  if (isExportManifest(manifest)) return { entries: await exportEntries(text, manifest, signal) };
  const first = findEntries(text);
  if (first < 0) return parseOther(text, manifest);
  const [open, close] = [Buffer.from('{"entries":['), Buffer.from(']}')];
  const pace = pacer(signal);
  const entries: Manifest['entries'] = [];
  for (let start = first; ; await pace()) {
    const end = endOfRun(text, start);
    const run = parsePiece([open, text.subarray(start, end), close], path, entries.length).entries;
    if (run.length === 0 && start > first) throw notManifest(path, 'Its entries end with a comma.');
    if (entries.push(...run) > LIMITS.files)
      throw new S3FileError(SQLSTATE.limitExceeded, `${path} lists more files than the limit of ${LIMITS.files}`);
    start = end + 1;
    if (text[end] === Mark.Comma) continue;
    // If the manifest had a second key "entries", its value would replace the placeholder.
    const rest = parsePiece([text.subarray(0, first), Buffer.from('{"url":""}'), text.subarray(end)], path);
    if (rest.entries[0]?.url !== '') throw notManifest(path, 'It has "entries" twice.');
    return { ...rest, entries };
  }
}

export function disagreement(path: string, what: string, actual: number, promised: number): S3FileError {
  return new S3FileError(SQLSTATE.badFileFormat, `${path} has ${actual} ${what}, but the manifest says ${promised}`);
}

function requireTotal({ entries, meta: totals }: Manifest, path: string): void {
  const counted = entries.reduce((sum, entry) => sum + (entry.meta?.record_count ?? Number.NaN), 0);
  if (totals?.record_count !== undefined && !Number.isNaN(counted) && counted !== totals.record_count) {
    throw disagreement(`the list of files in ${path}`, 'records', counted, totals.record_count);
  }
}

/** Maps a few at a time, and stops at the first failure. p-limit would make a million promises at once. */
async function mapSome<From, To>(items: From[], map: (item: From) => Promise<To>): Promise<To[]> {
  const results = new Array<To>(items.length);
  let next = 0;
  async function work(): Promise<void> {
    for (let index = next++; index < items.length; index = next++) results[index] = await map(items[index] as From);
  }
  await Promise.all(Array.from({ length: PINS_AT_ONCE }, work)).finally(() => {
    next = items.length;
  });
  return results;
}

/** What the manifest says. The files themselves are not looked at. */
export async function parseManifest(store: Store, manifest: StoredObject, signal: AbortSignal): Promise<Manifest> {
  const path = pathOf(manifest);
  if (manifest.size > MAX_MANIFEST_BYTES)
    throw new S3FileError(
      SQLSTATE.limitExceeded,
      `${path} is larger than the limit of ${MAX_MANIFEST_BYTES / MB} MB for a manifest`,
    );
  const parsed = await memory.holding(PARSING_FACTOR * manifest.size, signal, async () =>
    parse(await store.read(manifest, signal), manifest, signal),
  );
  requireTotal(parsed, path);
  return parsed;
}

/** The files, in the manifest's order. Every one must exist, and lie in the folder `within` if that is given. */
export async function readManifest(
  store: Store,
  manifest: StoredObject,
  signal: AbortSignal,
  within?: string,
): Promise<InputFile[]> {
  const path = pathOf(manifest);

  async function pin({ url, meta: promised }: Manifest['entries'][number]): Promise<InputFile> {
    requireInScope(parsePath(url), within);
    const object = await store.pin(parsePath(url), undefined, signal).catch((error: unknown) => {
      throw error instanceof S3FileError
        ? new S3FileError(error.sqlstate, error.message, {
            detail: `It is listed in the manifest ${path}.`,
            hint: error.hint,
          })
        : error;
    });
    const size = promised?.content_length ?? object.size;
    if (size !== object.size) throw disagreement(url, 'bytes', object.size, size);
    return { ...object, records: promised?.record_count };
  }

  const parsed = await parseManifest(store, manifest, signal);
  // Finding each file's version can take minutes, so this memory is only counted, and no query queues behind it.
  memory.charge(ENTRIES_FACTOR * manifest.size);
  const files = await mapSome(parsed.entries, pin).finally(() => memory.charge(-ENTRIES_FACTOR * manifest.size));
  if (!parsed.isReport) return files;
  if (parsed.mayBeOverwritten) refuseOverwritten(manifest, files);
  const version = bareEtag(manifest.etag);
  return files.map((file, at) => ({
    ...file,
    schema: parsed.schema,
    knownAs: { path, version: `${version}/${at + 1}` },
  }));
}
