/** The unique index by which an upsert finds rows. */
import type pg from 'pg';
import { quoted, S3FileError, SQLSTATE } from '../errors.js';
import type { LoadColumn, Table } from './table.js';

interface IndexColumn {
  name: string;
  /** As SQL: the index's operator, and its COLLATE clause or nothing. */
  equals: string;
  collate: string;
}

export interface Key {
  columns: (LoadColumn & IndexColumn)[];
  nullsMatch: boolean;
}

interface Index {
  columns: IndexColumn[];
  nullsMatch: boolean;
  isPrimary: boolean;
}

const NO_SUCH_INDEX = '42P10';
const FIRST_WITH_MERGE = 150000;

/** Of two on the same columns, the one that takes NULLs for equal is the stricter, and comes first. */
const INDEXES_SQL = `
  SELECT indisprimary AS "isPrimary", to_jsonb(i) @> '{"indnullsnotdistinct": true}' AS "nullsMatch", (
    SELECT json_agg(json_build_object('name', attname, 'equals', format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname),
      'collate', (SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname) FROM pg_catalog.pg_collation WHERE oid = indcollation[k])) ORDER BY k)
    FROM generate_series(0, indnkeyatts - 1) k
      JOIN pg_catalog.pg_attribute ON (attrelid, attnum) = (indrelid, indkey[k])
      JOIN pg_catalog.pg_opclass c ON c.oid = indclass[k]
      JOIN pg_catalog.pg_amop ON (amopfamily, amoplefttype, amoprighttype, amopstrategy) = (opcfamily, opcintype, opcintype, 3)
      JOIN pg_catalog.pg_operator o ON o.oid = amopopr) AS columns
  FROM pg_catalog.pg_index i
  WHERE indrelid = $1::regclass AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL ORDER BY 2 DESC`;

async function findIndex(client: pg.Client, table: Table, names?: string[]): Promise<Index | undefined> {
  const { rows } = await client.query<Index>(INDEXES_SQL, [table.name]);
  return rows.find(({ columns, isPrimary }) =>
    names ? columns.length === names.length && columns.every(({ name }) => names.includes(name)) : isPrimary,
  );
}

/** `undefined` if a column is generated, since a record then does not say which row it is for. */
function keyOf(table: Table, index: Index): Key | undefined {
  const columns = index.columns.flatMap(({ name, equals, collate }) =>
    table.columns.flatMap((column) => (column.name === name ? { ...column, equals, collate: collate ?? '' } : [])),
  );
  return columns.length === index.columns.length ? { columns, nullsMatch: index.nullsMatch } : undefined;
}

export async function primaryKey(client: pg.Client, table: Table): Promise<Key | undefined> {
  const index = await findIndex(client, table);
  return index && keyOf(table, index);
}

/** The key with these columns, or else the primary key. */
export async function upsertKey(client: pg.Client, table: Table, names?: string[]): Promise<Key> {
  const { rows } = await client.query('SHOW server_version_num');
  if (Number(rows[0].server_version_num) < FIRST_WITH_MERGE)
    throw new S3FileError(SQLSTATE.featureNotSupported, '--on-conflict needs PostgreSQL 15 or later');
  const all = [...table.columns.map(({ name }) => name), ...table.generated];
  const unknown = names?.find((name) => !all.includes(name));
  if (unknown !== undefined)
    throw new S3FileError(
      SQLSTATE.undefinedColumn,
      `--key names ${quoted(unknown)}, which is not a column of ${table.name}`,
    );
  const index = await findIndex(client, table, names);
  const key = index && keyOf(table, index);
  if (key) return key;
  if (index)
    throw new S3FileError(
      SQLSTATE.featureNotSupported,
      `the key of ${table.name} has a generated column, which no field can fill`,
      { hint: 'Name the columns of another unique index in --key.' },
    );
  if (!names)
    throw new S3FileError(NO_SUCH_INDEX, `--on-conflict needs a key, and ${table.name} has no primary key`, {
      hint: "Add one, or name the columns of a unique index, as in --key 'a, b'.",
    });
  throw new S3FileError(NO_SUCH_INDEX, `${table.name} has no unique index on exactly the columns in --key`, {
    detail: 'An index with a WHERE clause or an expression cannot serve.',
    hint: `Create a unique index on (${names.map((name) => quoted(name)).join(', ')}).`,
  });
}
