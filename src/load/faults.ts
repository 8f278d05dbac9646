/** Tells the faults of the data, which --on-error may set aside, from the errors that must fail a load. */
import pg from 'pg';
import { type ErrorReport, S3FileError, SQLSTATE } from '../errors.js';
import { isFaultOfFile } from '../ingest/faults.js';

/** PostgreSQL's error in a statement that writes the table. `isOfValue` says that a type refused a value's text. */
export class Refusal extends S3FileError {
  readonly isOfValue: boolean;

  constructor(sqlstate: string, message: string, more: { detail?: string; hint?: string; isOfValue?: boolean } = {}) {
    super(sqlstate, message, more);
    this.isOfValue = more.isOfValue ?? false;
  }
}

export const refusalOf = (error: pg.DatabaseError): Refusal =>
  new Refusal(error.code ?? SQLSTATE.internal, error.message, error);

/** Runs a statement whose errors may be the data's fault. */
export function runOnRows(client: pg.Client, sql: string, values?: unknown[]): Promise<pg.QueryResult> {
  return client.query(sql, values).catch((error: unknown) => {
    throw error instanceof pg.DatabaseError ? refusalOf(error) : error;
  });
}

/** As is_fault_of_rows in fdw/ingest_faults.c. It is written for both JavaScript and PostgreSQL. */
export const FAULT_OF_ROWS = '^(22(?!00H)|23|P0001|54000)';
const SYNTAX_ERROR = '42601';

export function isFaultOfData(error: unknown): error is S3FileError {
  if (!(error instanceof Refusal)) return isFaultOfFile(error);
  return new RegExp(FAULT_OF_ROWS).test(error.sqlstate) || (error.isOfValue && error.sqlstate === SYNTAX_ERROR);
}

/** An error as one text, for the rejects. */
export function reasonOf({ message, detail, hint }: Omit<ErrorReport, 'sqlstate'>): string {
  const parts = [message, detail, hint].filter((part) => part !== undefined && part !== '');
  return parts.map((part, at) => (at === parts.length - 1 || /[.?!]$/.test(`${part}`) ? part : `${part}.`)).join(' ');
}
