/** The columns that folders give: those that a pattern names, and then those of `key=value` folders. */
import type { Field } from '../../../formats/format.js';
import { columnNames } from '../../../formats/names.js';
import type { Options } from '../../../options.js';
import type { SourceColumn } from '../../source.js';
import { FOLDER_MARK, type FolderKey, folderKeys } from '../listing/folders.js';
import type { Input } from '../listing/input.js';
import { addedFolders, foldersForList, isInPattern } from '../listing/named.js';

/**
 * For a call whose columns are inferred. In logs that were copied out of a service's folders, a field has the name
 * of such a folder to itself. Otherwise the folder has it, since only some of the files may have the field.
 */
export function inferredFolders(
  { files, many }: Pick<Input, 'files' | 'many'>,
  fields: Field[],
  options: Options,
  reserved: string[],
): SourceColumn[] {
  const isField = (name: string): boolean => fields.some(({ source, label }) => (label ?? source) === name);
  const inFolders = foldersForList(options, files).length > 0;
  const named = addedFolders(options).filter(({ name }) => inFolders || !isField(name));
  const found = [...folderKeys(many ? files : []).values()].filter(({ key }) => !isInPattern(key, options));
  const folders: FolderKey[] = [
    ...named.map(({ name, type }) => ({ key: name, type, example: null })),
    ...found.map((folder) => (options.infer_types ? folder : { ...folder, type: 'text' })),
  ];
  const names = columnNames(
    folders.map(({ key }) => key),
    options.keep_case,
    reserved,
  );
  return folders.map(({ key, example, type }, index) => ({
    name: names[index] ?? '',
    type: type ?? 'text',
    match: key + FOLDER_MARK,
    declared: false,
    source: key + FOLDER_MARK,
    example: example ?? undefined,
  }));
}

/** The listed columns, and after them the named folders that the list leaves out. */
export function withNamedFolders(listed: SourceColumn[], options: Options): SourceColumn[] {
  const others = addedFolders(options).filter(({ name }) => !listed.some((each) => each.name.toLowerCase() === name));
  return [...listed, ...others.map(({ name, type }) => ({ name, type, match: name, declared: false }))];
}
