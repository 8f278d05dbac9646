/** Foreign tables: their options, and those that IMPORT FOREIGN SCHEMA makes of a folder. */
import { COMPRESSED_EXTENSION, formatByExtension, formatNames } from '../../formats/index.js';
import { columnNames } from '../../formats/names.js';
import { isFolderKey } from '../../store/keys.js';
import { parsePath, pathOf } from '../../store/location.js';
import type { Store } from '../../store/store.js';
import { namedFormat, takesOption } from './choose-format.js';
import { checkOptions, type FilesRequest } from './file-set.js';
import { levelOf } from './listing/level.js';

export interface TableEntry {
  name: string;
  path: string;
}

/** Where only the files can tell the format, each option is judged as some format that takes it would. */
export function checkTable({ path, format, options }: FilesRequest): void {
  parsePath(path);
  const name = namedFormat({ path, format, options });
  for (const each of name ? [name] : formatNames()) {
    const taken = Object.entries(options).filter(([option]) => name || takesOption(each, option));
    checkOptions(each, Object.fromEntries(taken));
  }
}

/** One for each file and each sub-folder. With `anyExtension`, files whose extension names no format count too. */
export async function tablesIn(
  store: Store,
  path: string,
  anyExtension: boolean,
  signal: AbortSignal,
): Promise<TableEntry[]> {
  const { bucket, key: prefix } = parsePath(path);
  const keys: string[] = [];
  for await (const entries of levelOf(store, { bucket, key: prefix }, signal)) {
    keys.push(
      ...entries.map(({ key }) => key).filter((key) => isFolderKey(key) || anyExtension || formatByExtension(key)),
    );
  }
  keys.sort();
  const stem = (name: string): string =>
    name.endsWith('/')
      ? name.slice(0, -1)
      : name.replace(COMPRESSED_EXTENSION, '').replace(/(\.(snappy|zstd|gz))?\.[^.]+$/, '');
  const names = columnNames(
    keys.map((key) => stem(key.slice(prefix.length))),
    false,
  );
  return keys.map((key, index) => ({ name: names[index] ?? '', path: pathOf({ bucket, key }) }));
}
