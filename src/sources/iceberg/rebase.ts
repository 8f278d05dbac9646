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

const parentOf = (path: string): string => path.slice(0, Math.max(path.lastIndexOf('/'), 0));

type Move = [from: string, to: string];

/** `folder` is where the metadata file is, and `written` is where its snapshot's manifests were written. */
function movesOf(metadata: TableMetadata, folder: string, written: string): Move[] {
  const here = comparable(folder);
  if (here === written) return [];
  const [location, recorded] = [comparable(metadata.location), comparable(metadata.metadataFolder)];
  // Some writers keep the metadata further down than `metadata/`.
  const below = written.startsWith(`${location}/`) ? written.slice(location.length) : METADATA;
  const ending = [below, METADATA].find((each) => folder.endsWith(each));
  if (ending === undefined) return [];
  const root = folder.slice(0, -ending.length);
  const moves: Move[] =
    here === recorded
      ? []
      : [
          [recorded, folder],
          [location, root],
        ];
  // A table that was written on a local disk may have been uploaded with only its `location` corrected.
  const isLocal = !written.startsWith('s3:') && written.endsWith(ending);
  return isLocal ? [...moves, [written.slice(0, -ending.length), root]] : moves;
}

/**
 * A table is a copy if its metadata file lies in a folder `metadata` other than the one that it was written to. Paths
 * under the original's folder then lead into the copy's. Other paths, such as those of imported files, stay as they are.
 * `manifestPath` is the snapshot's manifest list, or one of its manifests.
 */
export function rebaser(metadata: TableMetadata, metadataPath: string, manifestPath = ''): Rebase {
  const moves = movesOf(metadata, parentOf(metadataPath), comparable(parentOf(manifestPath)));
  if (moves.length === 0) return (path) => path;
  return (path) => {
    const plain = comparable(path);
    const [from, to] = moves.find(([from]) => plain.startsWith(`${from}/`)) ?? [];
    return from === undefined ? path : to + plain.slice(from.length);
  };
}
