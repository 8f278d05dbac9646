/** The tables of a remote schema, for IMPORT FOREIGN SCHEMA. */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { columnNames } from '../../formats/names.js';
import { importing } from '../import.js';
import type { Import, ImportedTable } from '../source.js';
import { describeRelation, inferredColumns } from './relation.js';
import { parseOptions } from './request.js';
import type { Session } from './session.js';
import { literal } from './sql.js';

async function tableNames(session: Session, { schema, isLimited }: Import): Promise<string[]> {
  const name = literal(schema, session.dialect);
  const [[id] = []] = await session.query(`SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = ${name}`);
  if (!id) throw new S3FileError(SQLSTATE.undefinedSchema, `${session.label} has no schema ${quoted(schema)}`);
  // A partition, or the table behind a materialized view, holds another's rows, so it is imported only by name.
  const whole = session.dialect === 'redshift' ? "LEFT(relname, 8) <> 'mv_tbl__'" : 'NOT relispartition';
  const kinds = `relkind IN ('r', 'v', 'm', 'f', 'p')${isLimited ? '' : ` AND ${whole}`}`;
  let rows = await session.query(
    `SELECT relname FROM pg_catalog.pg_class WHERE relnamespace = ${Number(id)} AND ${kinds}`,
  );
  // The tables of an external schema are in no pg_class.
  if (rows.length === 0 && session.dialect === 'redshift')
    rows = await session.query(`SELECT tablename FROM svv_external_tables WHERE schemaname = ${name}`);
  return rows.map(([table]) => table ?? '').sort();
}

export async function describeSchema(session: Session, wanted: Import): Promise<ImportedTable[]> {
  const { schema, options } = wanted;
  const remoteNames = await tableNames(session, wanted);
  // Redshift's names can be longer than PostgreSQL's.
  const names = columnNames(remoteNames, true);
  const tables: ImportedTable[] = [];
  for (const [at, remote] of remoteNames.entries()) {
    const name = names[at] ?? remote;
    if (!wanted.includes(name)) continue;
    const relation = await importing(name, describeRelation(session, { table: { schema, name: remote }, query: '' }));
    const columns = inferredColumns(relation, parseOptions(options).keep_case);
    // PostgreSQL lets a table have no columns, and there is nothing to read from one.
    if (columns.length > 0)
      tables.push({ name, columns, options: { schema_name: schema, table_name: remote, ...options } });
  }
  return tables;
}
