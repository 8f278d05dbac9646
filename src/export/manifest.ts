/** Makes the text of an export's manifest. src/sources/files/listing/export-head.ts describes it, and reads it. */
import { pacer } from '../engine/pace.js';
import { S3FileError, SQLSTATE } from '../errors.js';
import { MB } from '../limits.js';
import {
  ENTRIES_START,
  HEAD_START,
  HEAD_VERSION,
  type HeadRecord,
  MAX_HEAD_BYTES,
  textOfWrites,
  type Writes,
  writesOf,
} from '../sources/files/listing/export-head.js';
import { MAX_MANIFEST_BYTES, type Manifest } from '../sources/files/listing/manifest.js';
import { VERSION } from '../version.js';

export type Entry = Manifest['entries'][number];

/**
 * A write whose files have all been replaced stays in the head until so many others have followed. A writer that got no
 * answer from the store finds out from the head whether it succeeded.
 */
const RECENT_WRITES = 1000;
const ENTRIES_AT_ONCE = 1000;

function tooLarge(path: string, what: string, bytes: number): S3FileError {
  return new S3FileError(SQLSTATE.limitExceeded, `${what} of ${path} would pass the limit of ${bytes / MB} MB`, {
    hint: 'Go on in another folder, or export the rows again in fewer files with overwrite => true.',
  });
}

/** `ids` are those of the export's writes, oldest first. `hasGrown` says that some entries are from earlier writes. */
export async function manifestOf(
  about: Omit<HeadRecord, 'version' | 'writes'>,
  { ids, entries, hasGrown }: { ids: string[]; entries: Entry[]; hasGrown: boolean },
  signal: AbortSignal,
): Promise<Buffer> {
  const pace = pacer(signal);
  const counting = writesOf(entries);
  const kept = ids.filter((id, index) => counting.has(id) || index >= ids.length - RECENT_WRITES);
  const writes: Writes = new Map([...kept.map((id) => [id, ''] as const), ...counting]);
  const record: HeadRecord = { version: HEAD_VERSION, ...about, writes: textOfWrites(writes) };
  const head = Buffer.from(HEAD_START + JSON.stringify(record) + ENTRIES_START);
  if (head.length > MAX_HEAD_BYTES) throw tooLarge(about.path, 'the list of writes in the manifest', MAX_HEAD_BYTES);

  const pieces = [head];
  for (let at = 0; at < entries.length; at += ENTRIES_AT_ONCE) {
    const some = entries.slice(at, at + ENTRIES_AT_ONCE).map(({ url, meta }) => ({ url, mandatory: true, meta }));
    pieces.push(Buffer.from((at > 0 ? ',' : '') + JSON.stringify(some).slice(1, -1)));
    await pace();
  }
  const total = (of: 'content_length' | 'record_count'): number =>
    entries.reduce((sum, { meta }) => sum + (meta?.[of] ?? 0), 0);
  const meta = { content_length: total('content_length'), record_count: total('record_count') };
  const rest = JSON.stringify({ meta, author: { name: 's3file', version: VERSION } });
  const text = Buffer.concat([...pieces, Buffer.from(`],${rest.slice(1)}\n`)]);
  if (hasGrown && text.length > MAX_MANIFEST_BYTES) throw tooLarge(about.path, 'the manifest', MAX_MANIFEST_BYTES);
  return text;
}
