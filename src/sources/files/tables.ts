/** Foreign tables: their options, and those that IMPORT FOREIGN SCHEMA makes of a folder. */

import type { Context } from '../../engine/events.js';
import { S3FileError, SQLSTATE } from '../../errors.js';
import { BUNDLE_EXTENSION, isBundleName } from '../../formats/bundle/names.js';
import { COMPRESSED_EXTENSION, formatByExtension, formatNames } from '../../formats/index.js';
import { columnNames } from '../../formats/names.js';
import { isFolderKey } from '../../store/keys.js';
import { parsePath, pathOf } from '../../store/location.js';
import { Store } from '../../store/store.js';
import { chooseSource, loadSource, statedSource } from '../choose.js';
import { isTableFormat, type TableFormat } from '../declaration.js';
import { importedTable, importing } from '../import.js';
import type { Import, ImportedTable } from '../source.js';
import { againIfChanged } from './again.js';
import { topOfBundle } from './bundles/tables.js';
import { namedFormat, takesOption } from './choose-format.js';
import { checkOptions, type FilesRequest, formatOfFiles, openFileSet } from './file-set.js';
import { columnsAndSettled } from './inference/describe.js';
import { tableFormatsAt } from './listing/lake-tables.js';
import { levelOf } from './listing/level.js';

interface TableEntry {
  name: string;
  path: string;
  member?: string;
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

function stemOf(name: string): string {
  if (name.endsWith('/')) return name.slice(0, -1);
  if (isBundleName(name) && !formatByExtension(name)) return name.replace(BUNDLE_EXTENSION, '');
  return name.replace(COMPRESSED_EXTENSION, '').replace(/(\.(snappy|zstd|gz))?\.[^.]+$/, '');
}

/** One for each file, sub-folder and bundle. With `anyExtension`, files whose extension names no format count too. */
async function tablesIn(store: Store, path: string, anyExtension: boolean, context: Context): Promise<TableEntry[]> {
  const isTable = (key: string): boolean => isFolderKey(key) || anyExtension || formatByExtension(key) !== undefined;
  const named = (keys: string[], folder: string, placeOf: (key: string) => Omit<TableEntry, 'name'>): TableEntry[] => {
    const stems = keys.sort().map((key) => stemOf(key.slice(folder.length)));
    const names = columnNames(stems, false);
    return keys.map((key, index) => ({ name: names[index] ?? '', ...placeOf(key) }));
  };
  const bundle = await topOfBundle(store, path, context);
  if (bundle) return named(bundle.entries.filter(isTable), bundle.folder, (member) => ({ path: bundle.path, member }));

  const { bucket, key: prefix } = parsePath(path);
  const keys: string[] = [];
  for await (const entries of levelOf(store, { bucket, key: prefix }, context.signal))
    keys.push(...entries.map(({ key }) => key).filter((key) => isTable(key) || isBundleName(key)));
  return named(keys, prefix, (key) => ({ path: pathOf({ bucket, key }) }));
}

async function importLakeTable(
  declaration: TableFormat,
  request: FilesRequest,
  name: string,
  wanted: Import,
  context: Context,
): Promise<ImportedTable> {
  const { path, format: stated } = request;
  const { format: _, ...given } = wanted.options;
  const isNamed = stated?.toLowerCase() === declaration.name;
  const options = Object.fromEntries(
    Object.entries(given).filter(([option]) => isNamed || declaration.arguments?.[option]),
  );
  const format = declaration.name;
  const found = await (await loadSource(declaration)).open({ ...request, format, options }, context).columns();
  return importedTable(name, { path, ...options, format }, found);
}

/** If the statement names no format, each table takes those of its options that the table's own format has. */
async function importTable(
  request: FilesRequest,
  { name, path, member }: TableEntry,
  wanted: Import,
  context: Context,
): Promise<ImportedTable> {
  const { declaration } = await chooseSource({ ...request, path }, context.signal);
  if (isTableFormat(declaration)) return importLakeTable(declaration, { ...request, path }, name, wanted, context);
  const isNamed = namedFormat({ ...request, path: '' }) !== undefined;
  const chosen = member === undefined ? undefined : { member };
  const format = await formatOfFiles({ ...request, path, options: { ...request.options, ...chosen } }, context);
  const { format: _, ...given }: Import['options'] = { ...wanted.options, ...chosen };
  const options = Object.fromEntries(
    Object.entries(given).filter(([option]) => isNamed || takesOption(format, option)),
  );
  const found = await againIfChanged(async () =>
    columnsAndSettled(await openFileSet({ ...request, path, format, options }, context), context),
  );
  return importedTable(name, { path, ...options, format }, found);
}

/** The request's path is the folder that the statement names. */
export async function importFolder(request: FilesRequest, wanted: Import, context: Context): Promise<ImportedTable[]> {
  const { store, path, format } = request;
  const [itself] = await tableFormatsAt(Store.open(store), parsePath(path), context.signal);
  if (itself) {
    throw new S3FileError(SQLSTATE.wrongObjectType, `${path} is ${itself.label}, and not a folder of tables`, {
      hint: 'Import the folder above it with LIMIT TO, or use CREATE FOREIGN TABLE with this path.',
    });
  }
  const all = await tablesIn(Store.open(store), path, format !== undefined, context);
  const entries = isTableFormat(statedSource(request).declaration) ? all.filter((each) => isFolderKey(each.path)) : all;
  if (entries.length === 0)
    throw new S3FileError(SQLSTATE.undefinedFile, `${path} holds no folder, and no file of a known format`);
  const tables: ImportedTable[] = [];
  for (const entry of entries.filter(({ name }) => wanted.includes(name)))
    tables.push(await importing(entry.name, importTable(request, entry, wanted, context)));
  return tables;
}
