import type { Options } from '../options.js';
import type { StoredObject } from '../store/location.js';

/** The parts of a file that start from `from` up to `to` belong to the shard. */
export interface Share<File extends StoredObject = StoredObject> {
  file: File;
  from: number;
  to: number;
}

/** Files are cut only at even offsets, so that no cut falls inside a UTF-16 code unit. */
export const evenOffset = (bytes: number): number => 2 * Math.ceil(bytes / 2);

/**
 * Lays the files end to end and cuts them into equal lengths. A file that
 * cannot be divided goes whole to the shard that has its first byte.
 */
export function sharesOf<File extends StoredObject>(files: File[], { index, of }: Options['shard']): Share<File>[] {
  // One more byte each gives empty files an owner too.
  const total = files.reduce((sum, { size }) => sum + size + 1, 0);
  const [low, high] = [Math.floor((total / of) * (index - 1)), index === of ? total : Math.floor((total / of) * index)];
  let offset = 0;
  return files.flatMap((file) => {
    const within = (cut: number): number =>
      cut <= offset ? 0 : cut - offset >= file.size ? Number.POSITIVE_INFINITY : evenOffset(cut - offset);
    const [from, to] = [within(low), within(high)];
    offset += file.size + 1;
    return from < to ? [{ file, from, to }] : [];
  });
}
