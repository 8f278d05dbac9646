/** Metadata names files by their full paths, so in a copy of a table it still names the originals. */
import type { TableMetadata } from './metadata.js';

export type Rebase = (path: string) => string;

const METADATA = '/metadata';

/** Writers spell one place in several ways: `s3a://b/t` or `s3://b/t`, `file:///t` or `/t`, `./t` or `t`. */
const comparable = (path: string): string =>
  path
    .replace(/^s3[an]:/, 's3:')
    .replace(/^(file:|\.\/)/, '')
    .replace(/\/+/g, '/')
    .replace(/\/$/, '');

const parentOf = (path: string): string => path.replace(/\/+[^/]*$/, '');

/**
 * A table is a copy if its metadata file lies in a folder `metadata` other than the one that it was written to. Paths
 * under the original's folder then lead into the copy's. Other paths, such as those of imported files, stay as they are.
 * `manifestPath` is the snapshot's manifest list, or one of its manifests.
 */
export function rebaser(metadata: TableMetadata, metadataPath: string, manifestPath = ''): Rebase {
  const folder = parentOf(metadataPath);
  if (!folder.endsWith(METADATA)) return (path) => path;
  const root = parentOf(folder);
  const moves: [from: string, to: string][] = [];
  if (comparable(folder) !== comparable(metadata.metadataFolder))
    moves.push([comparable(metadata.metadataFolder), folder], [comparable(metadata.location), root]);
  // A table that was written on a local disk may have been uploaded with only its `location` corrected.
  const written = comparable(parentOf(manifestPath));
  if (!written.startsWith('s3:') && written.endsWith(METADATA)) moves.push([parentOf(written), root]);
  if (moves.length === 0) return (path) => path;

  return (path) => {
    const plain = comparable(path);
    const [from, to] = moves.find(([from]) => plain.startsWith(`${from}/`)) ?? [];
    return from === undefined ? path : to + plain.slice(from.length);
  };
}
