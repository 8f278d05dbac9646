/**
 * A table's fields as SQL columns, and the way back from a query's columns to the fields.
 *
 * A view or a foreign table stores each column's `match`, such as `amount#3@5f1c09ab`: the field's name, its id, and a
 * digest of the table's id. In the same table the field is found by its id, whatever it is called now. In another table,
 * such as one that has replaced the first at its path, ids mean other things, so there it is found by its name.
 */
import { createHash } from 'node:crypto';
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { listOf, matchNames } from '../../formats/match.js';
import { columnNames } from '../../formats/names.js';
import { scalarFor } from '../../formats/parquet/table-values.js';
import { scalarKind, typeOf } from '../../formats/parquet/types.js';
import { childrenOf } from '../../formats/table.js';
import type { Options } from '../../options.js';
import type { Column } from '../../rows/column.js';
import type { SourceColumn } from '../source.js';
import type { Snapshot, TableField, TableType } from './table.js';

const MATCH = /^(.*)#(-?\w+)@([0-9a-f]{8})$/s;

const digestOf = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 8);
const keyOf = ({ id, identity }: TableField): string | undefined =>
  identity === undefined ? id?.toString() : digestOf(identity);

/** The name that a column's field had when the column was made. */
export const plainName = (match: string): string => MATCH.exec(match)?.[1] ?? match;

/** As for a Parquet file's column of this type. */
function sqlTypeOf(type: TableType): string {
  const scalar = scalarFor(type.kind === 'list' ? type.element.type : type);
  return scalar ? typeOf(new Set([scalarKind(scalar)])) + (type.kind === 'list' ? '[]' : '') : 'jsonb';
}

export function columnsOf({ fields, tableId }: Snapshot, options: Options, reserved: string[]): SourceColumn[] {
  const names = columnNames(
    fields.map(({ name }) => name),
    options.keep_case,
    reserved,
  );
  const table = tableId && digestOf(tableId);
  return fields.map((field, index) => ({
    name: names[index] ?? '',
    type: sqlTypeOf(field.type),
    match: table && keyOf(field) ? `${field.name}#${keyOf(field)}@${table}` : field.name,
    source: field.name,
  }));
}

function unsupportedIn({ type }: TableField): string | undefined {
  return type.kind === 'unsupported' ? type.name : childrenOf(type).map(unsupportedIn).find(Boolean);
}

export function requireSupported(field: TableField, path: string): void {
  const type = unsupportedIn(field);
  if (type === undefined) return;
  const message = `cannot read column ${quoted(field.name)} of ${path}: the type ${type} is not supported`;
  throw new S3FileError(SQLSTATE.featureNotSupported, message, { hint: 'Leave the column out of the query.' });
}

export class FieldFinder {
  readonly #table?: string;
  readonly #header: string[];
  readonly #names: string[];

  constructor(
    readonly snapshot: Snapshot,
    readonly path: string,
    options: Options,
  ) {
    this.#table = snapshot.tableId && digestOf(snapshot.tableId);
    this.#header = snapshot.fields.map(({ name }) => name);
    this.#names = columnNames(this.#header, options.keep_case);
  }

  /** What identifies the column's field, if the column was made for this very table. */
  #keyIn({ name }: Pick<Column, 'name'>): string | undefined {
    const [, , key, table] = MATCH.exec(name) ?? [];
    return table === this.#table ? key : undefined;
  }

  /** The field of each column, if the table has it. */
  fieldsOf(columns: Pick<Column, 'name' | 'whenMissing'>[]): (TableField | undefined)[] {
    const { fields } = this.snapshot;
    const byKey = new Map(fields.map((field) => [keyOf(field), field]));
    const named = columns.filter((column) => this.#keyIn(column) === undefined);
    const positions = matchNames(this.path, this.#header, this.#names, {
      columns: named.map((column) => ({ ...column, name: plainName(column.name) })),
    });
    return columns.map((column) => {
      const key = this.#keyIn(column);
      return key === undefined ? fields[positions.shift() ?? -1] : byKey.get(key);
    });
  }

  /** The error for a column that has no field. */
  missing(column: Column): S3FileError {
    const name = quoted(plainName(column.name));
    const detail = `Its columns are ${listOf(this.#names)}.`;
    if (this.#keyIn(column) === undefined) {
      const hint = 'Correct the list of columns, or pass allow_missing_columns => true to read it as NULL.';
      return new S3FileError(SQLSTATE.undefinedColumn, `${this.path} has no column ${name}`, { detail, hint });
    }
    return new S3FileError(SQLSTATE.undefinedColumn, `${this.path} no longer has the column that was called ${name}`, {
      detail: `${detail} A column that is dropped and added again is a new one.`,
      hint: 'Create the view or the foreign table again.',
    });
  }
}
