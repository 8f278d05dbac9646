/** Waits for a table's turn, and finds out what about it bears on how its rows are written. */
import type pg from 'pg';
import { runOnRows } from './faults.js';
import { parseName } from './table.js';

export interface Target {
  oid: number;
  /** With its schema, as SQL. */
  name: string;
  schema: string;
  relation: string;
  isTable: boolean;
  isPartitioned: boolean;
  /** It, or one of its partitions. */
  isUnlogged: boolean;
  /** A trigger, a constraint or a policy could refuse a row, or tell that it was never written. NOT NULL aside. */
  mayWatchRows: boolean;
  hasPolicies: boolean;
  refersToItself: boolean;
  /** The INITIALLY DEFERRED constraints that a load can break, as SQL, and those of them that a new row can. */
  deferred: string[];
  deferredOnInsert: string[];
  /** Those that SET CONSTRAINTS can defer again. It refuses a name that a constraint which is not deferrable shares. */
  deferrableAgain: string[];
}

/** The first halves of the advisory locks' keys: "s3fl" and "s3fn". Every release must use the same. */
const LOCK_OF_TABLE = 0x7333666c;
const LOCK_OF_NAME = 0x7333666e;

const TARGET_SQL = `
  WITH tree AS (SELECT $1::regclass::oid AS oid UNION SELECT relid FROM pg_catalog.pg_partition_tree($1::regclass)),
  deferred AS (
    SELECT format('%s.%I', connamespace::regnamespace, conname) AS name, conrelid IN (TABLE tree) AS is_own,
      (SELECT bool_and(condeferrable) FROM pg_catalog.pg_constraint WHERE (connamespace, conname) = (k.connamespace, k.conname)) AS defers
    FROM pg_catalog.pg_constraint k WHERE condeferred AND (conrelid IN (TABLE tree) OR confrelid IN (TABLE tree)))
  SELECT c.oid, format('%I.%I', nspname, relname) AS name, nspname AS schema, relname AS relation,
    relkind IN ('r', 'p') AS "isTable", relkind = 'p' AS "isPartitioned",
    EXISTS (SELECT FROM pg_catalog.pg_class p WHERE p.oid IN (TABLE tree) AND relkind = 'r' AND relpersistence <> 'p') AS "isUnlogged",
    relhastriggers OR relhasrules OR relrowsecurity OR relkind = 'p' OR relispartition OR relchecks > 0
      OR EXISTS (SELECT FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type t ON t.oid = atttypid
        WHERE attrelid = c.oid AND (attgenerated <> '' OR typtype = 'd'))
      OR (SELECT count(*) FILTER (WHERE indisunique) > 1 OR bool_or(indisexclusion OR num_nonnulls(indexprs, indpred) > 0) IS TRUE
        FROM pg_catalog.pg_index WHERE indrelid = c.oid) AS "mayWatchRows",
    row_security_active(c.oid) AS "hasPolicies",
    EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE conrelid = c.oid AND confrelid = c.oid) AS "refersToItself",
    ARRAY(SELECT name FROM deferred) AS deferred, ARRAY(SELECT name FROM deferred WHERE is_own) AS "deferredOnInsert",
    ARRAY(SELECT name FROM deferred WHERE defers) AS "deferrableAgain"
  FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE c.oid = $1::regclass`;

/** Whether the table exists, once no other load is creating it. */
export async function existsInTurn(client: pg.Client, table: string): Promise<boolean> {
  const parts = await parseName(client, table);
  await client.query(
    `SELECT pg_advisory_xact_lock(${LOCK_OF_NAME}, hashtext(concat(coalesce($1, current_schema), '.', $2::text)))`,
    [parts.at(-2), parts.at(-1)],
  );
  return (await client.query('SELECT WHERE to_regclass($1) IS NOT NULL', [table])).rowCount === 1;
}

/** The turn comes before the table's own lock. A load that waited with that would deadlock with one that adds a column. */
export async function openTarget(client: pg.Client, table: string, takesTurns: boolean): Promise<Target> {
  for (;;) {
    const { oid } = (await client.query('SELECT $1::regclass::oid AS oid', [table])).rows[0];
    if (takesTurns) await client.query(`SELECT pg_advisory_xact_lock(${LOCK_OF_TABLE}, $1::oid::int)`, [oid]);
    // Unlike LOCK TABLE, this is content with the privilege to insert into some columns.
    await client.query(`EXPLAIN INSERT INTO ${table} DEFAULT VALUES`);
    const target: Target = (await client.query(TARGET_SQL, [table])).rows[0];
    if (target.oid === oid) return target;
  }
}

/** `undefined` if the role cannot tell. */
export async function hasRows(client: pg.Client, { oid, name, hasPolicies }: Target): Promise<boolean | undefined> {
  const readable = await client.query("SELECT WHERE has_any_column_privilege($1::oid, 'SELECT')", [oid]);
  if (readable.rowCount === 0) return undefined;
  const { rowCount } = await client.query(`SELECT FROM ${name} LIMIT 1`);
  return rowCount === 1 || (hasPolicies ? undefined : false);
}

/** Making a constraint immediate also checks the rows that were waiting for it. */
export async function setConstraints(
  client: pg.Client,
  names: string[],
  when: 'IMMEDIATE' | 'DEFERRED',
): Promise<void> {
  if (names.length > 0) await runOnRows(client, `SET CONSTRAINTS ${names.join(', ')} ${when}`);
}

export async function checkDeferred(client: pg.Client, { deferred, deferrableAgain }: Target): Promise<void> {
  await setConstraints(client, deferred, 'IMMEDIATE');
  await setConstraints(client, deferrableAgain, 'DEFERRED');
}
