import type { Options } from '../options.js';
import type { InputFile } from '../sources/files/listing/input.js';

/** The parts of a file that start from `from` up to `to` belong to the shard. */
export interface Share {
  file: InputFile;
  from: number;
  to: number;
}

/**
 * Lays the files end to end and cuts them into equal lengths, at even offsets. A file that
 * cannot be divided goes whole to the shard that has its first byte.
 */
export function sharesOf(files: InputFile[], { index, of }: Options['shard']): Share[] {
  // One more byte each gives empty files an owner too.
  const total = files.reduce((sum, { size }) => sum + size + 1, 0);
  const [low, high] = [Math.floor((total / of) * (index - 1)), index === of ? total : Math.floor((total / of) * index)];
  let offset = 0;
  return files.flatMap((file) => {
    const within = (cut: number): number =>
      cut <= offset ? 0 : cut - offset >= file.size ? Number.POSITIVE_INFINITY : 2 * Math.ceil((cut - offset) / 2);
    const [from, to] = [within(low), within(high)];
    offset += file.size + 1;
    return from < to ? [{ file, from, to }] : [];
  });
}
