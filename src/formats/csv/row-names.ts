/** R writes a name before each row and no header for it, so that the header is one field short. */
import { S3FileError, SQLSTATE } from '../../errors.js';
import type { Options } from '../../options.js';
import { areDistinct } from './cells.js';
import { type HeadRecord, isBlank } from './records.js';

/** A blank last field in every row is only a trailing delimiter. */
const isOneFieldShort = (header: HeadRecord, rows: HeadRecord[]): boolean =>
  rows.every(({ fields }) => fields.length === header.fields.length + 1) &&
  rows.some(({ fields }) => !isBlank(fields.at(-1) ?? ''));

/** Whether the file is just as R writes it. */
export const provesRowNames = (header: HeadRecord, rows: HeadRecord[]): boolean =>
  isOneFieldShort(header, rows) &&
  header.fields.every((_, position) => header.quoted[position]) &&
  rows.every(({ quoted }) => quoted[0]) &&
  areDistinct(rows.map(({ fields }) => fields[0]));

export function hasRowNames(header: HeadRecord, rows: HeadRecord[], path: string, options: Options): boolean {
  const [first] = rows;
  if (options.row_names !== undefined) return options.row_names;
  if (!first || !isOneFieldShort(header, rows)) return false;
  if (provesRowNames(header, rows)) return true;
  // One row shows no pattern, and the caller has a place for it.
  if (rows.length === 1 && options.invalid_row_column !== undefined) return false;
  throw new S3FileError(
    SQLSTATE.badFileFormat,
    `${path}, line ${first.line + 1}: the header is one field short: every row has ${first.fields.length} fields, not ${header.fields.length}`,
    {
      hint: `If each row begins with a name of its own, as R writes them, pass row_names => true. If line ${header.line + 1} is a title, pass skip_rows => ${header.nextLine}; if the fields are split wrongly, delimiter; and to treat the rows as invalid, row_names => false.`,
    },
  );
}
