/** add_columns: which of a file's fields become columns. */
import { quoted, S3FileError, SQLSTATE } from '../errors.js';
import { columnNames } from '../formats/names.js';
import { alikeFinder } from '../formats/renames.js';

/** The names that a loader gives the fields at these positions. */
export function namesOfNewColumns(sources: string[], positions: number[], keepCase: boolean): string[] {
  const names = columnNames(sources, keepCase);
  return positions.map((position) => names[position] ?? '');
}

/**
 * A column with a default, such as `loaded_at`, is one that files are meant to lack. So it counts only if a new field
 * is named like it.
 */
export function refuseRename(path: string, added: string[], lacked: { name: string; optional: boolean }[]): void {
  const alikeTo = alikeFinder(added);
  const gone = lacked.find(({ name }) => alikeTo(name).length > 0) ?? lacked.find(({ optional }) => !optional);
  if (!gone) return;
  const [field = added[0] ?? ''] = alikeTo(gone.name);
  throw new S3FileError(
    SQLSTATE.undefinedColumn,
    `${path} has the new field ${quoted(field)} and lacks column ${quoted(gone.name)}, which may be a rename`,
    { hint: 'If it is, rename the column with ALTER TABLE. If it is not, add the new column with ALTER TABLE.' },
  );
}
