/** The table that `s3file load` fills, in a PostgreSQL without the extension. */
import pg from 'pg';
import type { TableColumn } from '../ingest/match.js';
import { Catalog } from '../postgres/catalog.js';
import type { Column } from '../rows/column.js';
import type { Listed } from '../sources/files/inference/listed.js';

export interface LoadColumn extends TableColumn, Column {
  /** Its type, as SQL. */
  typeName: string;
  /** Its type under any domains, as SQL: with its length or precision, and without. */
  baseType: string;
  bareType: string;
  /** Its place among the table's columns that are not generated. */
  position: number;
  /** As SQL. */
  defaultValue: string;
  /** It is GENERATED ALWAYS AS IDENTITY, which no UPDATE may set. */
  isFixed: boolean;
  isNotNull: boolean;
}

export interface Table {
  /** As SQL. */
  name: string;
  columns: LoadColumn[];
  generated: string[];
}

type ColumnRow = Pick<
  LoadColumn,
  'name' | 'optional' | 'typmod' | 'typeName' | 'defaultValue' | 'isFixed' | 'isNotNull'
> & {
  oid: number;
  isGenerated: boolean;
};

const COLUMNS_SQL = `
  SELECT attname AS name, atttypid AS oid, atttypmod AS typmod, format_type(atttypid, atttypmod) AS "typeName",
    atthasdef OR attidentity <> '' OR typdefault IS NOT NULL OR NOT has_column_privilege(attrelid, attnum, 'INSERT') AS optional,
    CASE WHEN attidentity <> '' THEN format('nextval(%L)', pg_get_serial_sequence(attrelid::regclass::text, attname))
      ELSE coalesce(pg_get_expr(adbin, adrelid), pg_get_expr(typdefaultbin, 0), 'NULL') END AS "defaultValue",
    attidentity = 'a' AS "isFixed", attnotnull AS "isNotNull", attgenerated <> '' AS "isGenerated"
  FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type t ON t.oid = atttypid
    LEFT JOIN pg_catalog.pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
  WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum`;

const TYPE_NAMES_SQL = `
  SELECT format_type(type, typmod) AS "baseType", format_type(type, -1) AS "bareType"
  FROM unnest($1::oid[], $2::int[]) WITH ORDINALITY t(type, typmod, position) ORDER BY position`;

/** The parts of a name as it would be written in SQL, with or without a schema. */
export async function parseName(client: pg.Client, name: string): Promise<string[]> {
  const { rows } = await client.query<{ part: string }>('SELECT unnest(pg_catalog.parse_ident($1)) AS part', [name]);
  return rows.map(({ part }) => part);
}

/** Such a name, made safe to put in SQL. */
export async function quoteName(client: pg.Client, name: string): Promise<string> {
  return (await parseName(client, name)).map(pg.escapeIdentifier).join('.');
}

async function definitionsOf(client: pg.Client, columns: Listed[]): Promise<string[]> {
  // Only a type's name passes this cast, so nothing else can reach the statement.
  await client.query('SELECT $1::regtype[]', [columns.map(({ type }) => type)]);
  return columns.map((column) => `${pg.escapeIdentifier(column.name)} ${column.type}\n`);
}

export async function createTable(client: pg.Client, name: string, columns: Listed[], key?: string[]): Promise<void> {
  const definitions = await definitionsOf(client, columns);
  if (key) definitions.push(`PRIMARY KEY (${key.map(pg.escapeIdentifier).join(', ')})`);
  await client.query(`CREATE TABLE ${name} (${definitions.join(', ')})`);
}

export async function addColumns(client: pg.Client, name: string, columns: Listed[]): Promise<void> {
  const definitions = await definitionsOf(client, columns);
  await client.query(`ALTER TABLE ${name} ${definitions.map((definition) => `ADD ${definition}`).join(', ')}`);
}

export async function openTable(client: pg.Client, name: string): Promise<Table> {
  const { rows } = await client.query<ColumnRow>(COLUMNS_SQL, [name]);
  const catalog = new Catalog(client);
  const typed = [];
  for (const row of rows.filter(({ isGenerated }) => !isGenerated)) {
    const { type, container, typmod, domain, base } = await catalog.typeOf(row.oid, row.typmod);
    typed.push({ ...row, type, container, typmod, domain, base, binary: false, used: true });
  }
  const { rows: names } = await client.query(TYPE_NAMES_SQL, [
    typed.map(({ base }) => base),
    typed.map(({ typmod }) => typmod),
  ]);
  return {
    name,
    columns: typed.map((column, position) => ({ ...column, ...names[position], position })),
    generated: rows.filter(({ isGenerated }) => isGenerated).map((row) => row.name),
  };
}
