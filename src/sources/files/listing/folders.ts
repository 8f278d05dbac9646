/** The `key=value` folders in a key, as Hive, Spark and Athena write them. */

import { folderOf } from '../../../store/keys.js';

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

const ISO_DATE = /^\d{4}-\d\d-\d\d$/;
const CALENDAR_PARTS = ['year', 'month', 'day', 'hour'];

function isDate(value: string): boolean {
  const time = ISO_DATE.test(value) && !value.startsWith('0000') ? Date.parse(value) : Number.NaN;
  return !Number.isNaN(time) && new Date(time).toISOString().startsWith(value);
}

/** The type that holds a folder's value with nothing lost. Leading zeros are padding only in a part of a date. */
export function typeOfFolder(key: string, value: string): 'bigint' | 'date' | 'text' {
  const integer = CALENDAR_PARTS.includes(folderId(key)) ? /^(\d{1,18}|-[1-9]\d{0,17})$/ : /^(0|-?[1-9]\d{0,17})$/;
  if (integer.test(value)) return 'bigint';
  return isDate(value) ? 'date' : 'text';
}

export interface FolderKey {
  key: string;
  example: string | null;
  /** That of all its values. `undefined` if they are all NULL. */
  type?: string;
}

/** Each key once, whatever its case. */
export function folderKeys(files: { key: string }[]): Map<string, FolderKey> {
  const keys = new Map<string, FolderKey>();
  let lastFolder = '';
  for (const file of files) {
    const folder = folderOf(file.key);
    if (folder === lastFolder) continue;
    lastFolder = folder;
    for (const [key, value] of foldersOf(folder)) {
      const known = keys.get(folderId(key)) ?? { key, example: value };
      const type = value === null ? known.type : typeOfFolder(key, value);
      keys.set(folderId(key), { ...known, type: known.type === undefined || known.type === type ? type : 'text' });
    }
  }
  return keys;
}
