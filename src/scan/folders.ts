/** The `key=value` folders in a key, as Hive, Spark and Athena write them. */

export const NULL_FOLDER = '__HIVE_DEFAULT_PARTITION__';

/** An inferred column for a folder is looked for under its key with this ending, which tells it from a field. */
export const FOLDER_MARK = '=';

/** Only valid escapes are undone, so that `100%` stays as it is. */
function unescaped(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (escapes) => {
    const decoded = Buffer.from(escapes.replaceAll('%', ''), 'hex').toString();
    return /[\0\uFFFD]/.test(decoded) && !/%ef%bf%bd/i.test(escapes) ? escapes : decoded;
  });
}

export function foldersOf(key: string): Map<string, string | null> {
  const folders = new Map<string, string | null>();
  for (const folder of key.split('/').slice(0, -1)) {
    const at = folder.indexOf('=');
    const value = folder.slice(at + 1);
    if (at > 0) folders.set(unescaped(folder.slice(0, at)), value === NULL_FOLDER ? null : unescaped(value));
  }
  return folders;
}

export const folderId = (name: string): string => name.toLowerCase();

/** Each key once, whatever its case, with the first value seen. */
export function folderKeys(files: { key: string }[]): Map<string, { key: string; example: string | null }> {
  const keys = new Map<string, { key: string; example: string | null }>();
  for (const file of files) {
    if (!file.key.includes('=')) continue;
    for (const [key, example] of foldersOf(file.key))
      if (!keys.has(folderId(key))) keys.set(folderId(key), { key, example });
  }
  return keys;
}
