/** add_columns: which of a file's fields become columns. */
import { quoted, reportOf, S3FileError, SQLSTATE } from '../errors.js';
import { NOT_IN_TABLE } from '../formats/match.js';
import { columnNames } from '../formats/names.js';
import { alikeFinder } from '../formats/renames.js';

const COULD_BE_ADDED = `${NOT_IN_TABLE} To have new fields become columns, pass add_columns => true.`;
const CANNOT_BE_ADDED =
  'Its name is blank, or too like that of a column or another field, for add_columns. Add the column yourself, or pass ignore_extra_columns => true in place of add_columns.';

/** For a load that takes add_columns: the error, with the remedies for a field with no column that are left to it. */
export function withNewColumnHint(error: unknown, addsColumns = false): unknown {
  if (!(error instanceof S3FileError) || !error.hint?.includes(NOT_IN_TABLE)) return error;
  const hint = error.hint.replace(NOT_IN_TABLE, addsColumns ? CANNOT_BE_ADDED : COULD_BE_ADDED);
  return S3FileError.from({ ...reportOf(error), hint });
}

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
