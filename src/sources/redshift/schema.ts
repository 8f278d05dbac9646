/** The tables of a remote schema, for IMPORT FOREIGN SCHEMA. */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { columnNames } from '../../formats/names.js';
import { describeRelation, inferredColumns } from './relation.js';
import type { ImportRequest } from './request.js';
import type { Session } from './session.js';
import { literal } from './sql.js';

async function tableNames(session: Session, { schema, only }: ImportRequest): Promise<string[]> {
  const name = literal(schema, session.dialect);
  const [[id] = []] = await session.query(`SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = ${name}`);
  if (!id) throw new S3FileError(SQLSTATE.undefinedSchema, `${session.label} has no schema ${quoted(schema)}`);
  // A partition, or the table behind a materialized view, holds another's rows, so it is imported only by name.
  const whole = session.dialect === 'redshift' ? "LEFT(relname, 8) <> 'mv_tbl__'" : 'NOT relispartition';
  const kinds = `relkind IN ('r', 'v', 'm', 'f', 'p')${only ? '' : ` AND ${whole}`}`;
  let rows = await session.query(
    `SELECT relname FROM pg_catalog.pg_class WHERE relnamespace = ${Number(id)} AND ${kinds}`,
  );
  // The tables of an external schema are in no pg_class.
  if (rows.length === 0 && session.dialect === 'redshift')
    rows = await session.query(`SELECT tablename FROM svv_external_tables WHERE schemaname = ${name}`);
  return rows.map(([table]) => table ?? '').sort();
}

/** A row for each column: its table's local and remote names, then what inferredColumns gives. */
export async function describeSchema(session: Session, request: ImportRequest): Promise<string[][]> {
  const { schema, only, except, keep_case } = request;
  const sources = await tableNames(session, request);
  // Redshift's names can be longer than PostgreSQL's.
  const names = columnNames(sources, true);
  const rows: string[][] = [];
  for (const [at, source] of sources.entries()) {
    const name = names[at] ?? source;
    if (only ? !only.includes(name) : except.includes(name)) continue;
    const relation = await describeRelation(session, { table: { schema, name: source }, query: '' }).catch(
      ({ sqlstate, message, detail }: S3FileError) => {
        throw new S3FileError(sqlstate, message, { detail, hint: `EXCEPT can leave out table ${quoted(name)}.` });
      },
    );
    for (const column of inferredColumns(relation, keep_case)) rows.push([name, source, ...column]);
  }
  return rows;
}
