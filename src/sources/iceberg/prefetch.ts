/** Fetches manifests several at a time, and hands them on in their order. */
import { memory } from '../../engine/budget.js';
import { LIMITS, MB } from '../../limits.js';
import type { NamedFile, TableStore } from '../lake/store.js';
import { readWhole } from './metadata-file.js';

const MOST_AHEAD = 32;
const BYTES_AHEAD = 32 * MB;
/** For a manifest whose size is not recorded. Writers start a new one at about this size. */
const USUAL_BYTES = 8 * MB;

const likelySize = ({ size = 0 }: NamedFile): number => (size > 0 ? size : USUAL_BYTES);

async function fetchCharged({ path, size = 0 }: NamedFile, store: TableStore): Promise<Buffer> {
  const file = { path, size: size <= LIMITS.icebergFileBytes ? size : undefined };
  const bytes = await store.withObject(file, (object) => readWhole(object, store));
  memory.charge(bytes.length);
  return bytes;
}

const release = (fetched: Promise<Buffer>): Promise<void> =>
  fetched.then(
    ({ length }) => memory.charge(-length),
    () => {},
  );

export async function* prefetched<File extends NamedFile>(
  files: File[],
  store: TableStore,
): AsyncGenerator<[File, Buffer]> {
  const ahead: Promise<Buffer>[] = [];
  let bytesAhead = 0;
  try {
    for (const [index, file] of files.entries()) {
      while (ahead.length < MOST_AHEAD) {
        const next = files[index + ahead.length];
        if (!next || (ahead.length > 0 && bytesAhead + likelySize(next) > BYTES_AHEAD)) break;
        bytesAhead += likelySize(next);
        const fetched = fetchCharged(next, store);
        // Its failure is reported when its turn comes.
        fetched.catch(() => {});
        ahead.push(fetched);
      }
      const [first] = ahead as [Promise<Buffer>];
      yield [file, await first];
      ahead.shift();
      await release(first);
      bytesAhead -= likelySize(file);
    }
  } finally {
    for (const fetched of ahead) void release(fetched);
  }
}
