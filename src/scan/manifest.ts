/** Manifests in Redshift's format: a list of files, perhaps with their sizes and record counts. */
import pLimit from 'p-limit';
import { z } from 'zod';
import { messageOf, S3FileError, SQLSTATE } from '../errors.js';
import { LIMITS, MB } from '../limits.js';
import { parsePath, pathOf, requireInScope, type StoredObject } from '../store/location.js';
import type { Store } from '../store/store.js';
import type { InputFile } from './input.js';

const MAX_BYTES = 64 * MB;

const meta = z.object({ content_length: z.number().optional(), record_count: z.number().optional() }).optional();
const manifestShape = z.object({ entries: z.array(z.object({ url: z.string(), meta })), meta });

function parse(text: string, path: string): z.infer<typeof manifestShape> {
  try {
    return manifestShape.parse(JSON.parse(text));
  } catch (error) {
    const detail = error instanceof z.ZodError ? z.prettifyError(error).slice(0, 400) : messageOf(error);
    throw new S3FileError(SQLSTATE.badFileFormat, `${path} is not a manifest`, {
      detail,
      hint: 'A manifest is JSON, such as {"entries": [{"url": "s3://bucket/key"}]}.',
    });
  }
}

export function disagreement(path: string, what: string, actual: number, promised: number): S3FileError {
  return new S3FileError(SQLSTATE.badFileFormat, `${path} has ${actual} ${what}, but the manifest says ${promised}`);
}

/** The files, in the manifest's order. Every one must exist, and lie in the folder `within` if that is given. */
export async function readManifest(
  store: Store,
  manifest: StoredObject,
  signal: AbortSignal,
  within?: string,
): Promise<InputFile[]> {
  const path = pathOf(manifest);
  if (manifest.size > MAX_BYTES)
    throw new S3FileError(
      SQLSTATE.limitExceeded,
      `${path} is larger than the limit of ${MAX_BYTES / MB} MB for a manifest`,
    );
  const { entries, meta: totals } = parse(new TextDecoder().decode(await store.read(manifest, signal)), path);
  if (entries.length > LIMITS.files)
    throw new S3FileError(SQLSTATE.limitExceeded, `${path} lists more files than the limit of ${LIMITS.files}`);

  const counted = entries.reduce((sum, entry) => sum + (entry.meta?.record_count ?? Number.NaN), 0);
  if (totals?.record_count !== undefined && !Number.isNaN(counted) && counted !== totals.record_count) {
    throw disagreement(`the list of files in ${path}`, 'records', counted, totals.record_count);
  }
  return pLimit(32).map(entries, async ({ url, meta: promised }) => {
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
  });
}
