/** The table that `s3file load` fills, in a PostgreSQL without the extension. */
import pg from 'pg';
import { Catalog } from '../postgres/catalog.js';
import type { Column } from '../rows/column.js';
import type { Listed } from '../sources/files/inference/listed.js';
import type { TableColumn } from './match.js';

export interface LoadColumn extends TableColumn, Column {
  /** Its type, as SQL. */
  typeName: string;
}

export interface Table {
  /** As SQL. */
  name: string;
  columns: LoadColumn[];
}

const COLUMNS_SQL = `
  SELECT attname AS name, atttypid AS oid, atttypmod AS typmod, format_type(atttypid, atttypmod) AS "typeName",
    atthasdef OR attidentity <> '' OR typdefault IS NOT NULL OR NOT has_column_privilege(attrelid, attnum, 'INSERT') AS optional
  FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type t ON t.oid = atttypid
  WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum`;

/** A name as it would be written in SQL, with or without a schema, made safe to put there. */
export async function quoteName(client: pg.Client, name: string): Promise<string> {
  const { rows } = await client.query<{ part: string }>('SELECT unnest(pg_catalog.parse_ident($1)) AS part', [name]);
  return rows.map(({ part }) => pg.escapeIdentifier(part)).join('.');
}

export async function createTable(client: pg.Client, name: string, columns: Listed[]): Promise<void> {
  // Only a type's name passes this cast, so nothing else can reach the statement.
  await client.query('SELECT $1::regtype[]', [columns.map(({ type }) => type)]);
  const definitions = columns.map((column) => `${pg.escapeIdentifier(column.name)} ${column.type}\n`);
  await client.query(`CREATE TABLE ${name} (${definitions.join(', ')})`);
}

export async function openTable(client: pg.Client, name: string): Promise<Table> {
  const { rows } = await client.query<TableColumn & { oid: number; typmod: number; typeName: string }>(COLUMNS_SQL, [
    name,
  ]);
  const catalog = new Catalog(client);
  const columns: LoadColumn[] = [];
  for (const row of rows) {
    const { type, container, typmod, domain } = await catalog.typeOf(row.oid, row.typmod);
    columns.push({ ...row, type, container, typmod, domain, binary: false, used: true });
  }
  return { name, columns };
}
