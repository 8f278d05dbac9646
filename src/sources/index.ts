/** The registry of sources. */
import { z } from 'zod';
import { quoted, S3FileError, SQLSTATE } from '../errors.js';
import type { SourceDeclaration } from './declaration.js';
import { delta } from './delta/declaration.js';
import { files } from './files/declaration.js';
import { iceberg } from './iceberg/declaration.js';
import { redshift } from './redshift/declaration.js';
import type { Source } from './source.js';

/**
 * A new source is added here. Then run `node scripts/signatures.js`, which writes its SQL. A Delta table may keep Iceberg
 * metadata too, which lags behind it, so Delta comes first.
 */
export const SOURCES: SourceDeclaration[] = [files, redshift, delta, iceberg];

const choice = z.object({ source: z.string().optional(), format: z.string().optional() });

function declarationFor(request: unknown): SourceDeclaration {
  const { source, format } = choice.parse(request);
  if (source === undefined)
    return SOURCES.find(({ reads, name }) => reads === 'store' && name === format?.toLowerCase()) ?? files;
  const named = SOURCES.find(({ name }) => name === source);
  if (named) return named;
  throw new S3FileError(SQLSTATE.featureNotSupported, `the s3file sidecar has no source ${quoted(source)}`, {
    hint: 'Install the same version of the sidecar and the extension.',
  });
}

const loaded = new Map<SourceDeclaration, Promise<Source>>();

/**
 * The source that a request names. A request about a path names none, and is for files unless its format is a source's
 * name.
 */
export function sourceFor(request: unknown): Promise<Source> {
  const declaration = declarationFor(request);
  const source = loaded.get(declaration) ?? declaration.load();
  loaded.set(declaration, source);
  return source;
}
