/** Sorts the columns that PostgreSQL asks for by where their values come from. */

import { badArgument, quoted } from '../../errors.js';
import type { Format } from '../../formats/format.js';
import type { Options } from '../../options.js';
import type { Column } from '../../rows/column.js';
import type { Listed } from './inference/listed.js';
import { FOLDER_MARK, folderId, folderKeys } from './listing/folders.js';
import type { Input } from './listing/input.js';
import { foldersForList, namedFolders } from './listing/named.js';

export type Role = { kind: 'data' | 'file' | 'invalid' | 'reason' } | { kind: 'folder'; id: string };

/** The columns that arguments add, in order. The reader fills extra_column and sheet_column like any field. */
export function addedColumns(options: Options, format: Format): (Listed & { role: Role })[] {
  const all: (Listed & { role: Role })[] = [
    { name: options.extra_column, type: 'jsonb', role: { kind: 'data' } },
    { name: options.sheet_column, type: 'text', role: { kind: 'data' } },
    { name: options.file_column, type: 'text', role: { kind: 'file' } },
    { name: options.invalid_row_column ?? format.errors?.column ?? '', type: 'text', role: { kind: 'invalid' } },
    { name: options.invalid_reason_column, type: 'text', role: { kind: 'reason' } },
  ];
  return all.filter(({ name }) => name !== '');
}

/** Whether a column of this name, which the list no longer has, was filled from a field. */
export function wouldBeField(name: string, inferred: boolean, options: Options, format: Format, input: Input): boolean {
  if (addedColumns(options, format).some((column) => column.name === name)) return false;
  if (!inferred && foldersForList(options, input.files).some((field) => field.name === folderId(name))) return false;
  return !input.many || !(inferred ? name.endsWith(FOLDER_MARK) : folderKeys(input.files).has(folderId(name)));
}

export function rolesOf(columns: Column[], inferred: boolean, options: Options, format: Format, input: Input): Role[] {
  const named = foldersForList(options, input.files).map(({ name }) => name);
  const folders = new Set([...named, ...(input.many ? folderKeys(input.files).keys() : [])]);
  const roles = columns.map(({ name, whenMissing }): Role => {
    if (inferred && (input.many || namedFolders(options).length > 0) && name.endsWith(FOLDER_MARK))
      return { kind: 'folder', id: folderId(name.slice(0, -1)) };
    // A column that ALTER added to inferred ones has no mark.
    return (!inferred || whenMissing) && folders.has(folderId(name))
      ? { kind: 'folder', id: folderId(name) }
      : { kind: 'data' };
  });
  // A field may have the same name as an added column, but comes before it.
  for (const { name, role } of addedColumns(options, format)) {
    const exact = columns.findLastIndex((column) => column.name === name);
    const index =
      exact >= 0 || role.kind === 'data'
        ? exact
        : columns.findLastIndex((column) => column.name === name.toLowerCase());
    if (index >= 0) roles[index] = role;
    else if (name === options.invalid_row_column || name === options.extra_column) {
      const option = role.kind === 'data' ? 'extra_column' : 'invalid_row_column';
      throw badArgument(
        `${option} is ${quoted(name)}, but the list of columns has no such column`,
        'Add it to the list.',
      );
    }
  }
  return roles;
}
