/** Reads a query from a PostgreSQL without the extension, as the rows that fdw/unload.c would send. */

import type pg from 'pg';
import QueryStream from 'pg-query-stream';
import { Output } from '../formats/writing/output.js';
import { putField, type ResultColumn } from '../formats/writing/rows.js';
import { KB } from '../limits.js';
import { Catalog, type CatalogType } from '../postgres/catalog.js';
import { AS_SENT, type Row } from '../postgres/text-rows.js';
import { bareStatement } from '../postgres/tokens.js';
import type { ExportPlan } from './plan.js';
import type { Feed } from './rows.js';

export interface Query {
  /** The query as a subquery with an alias, ready to follow FROM. */
  from: string;
  columns: (ResultColumn & Pick<CatalogType, 'send'>)[];
  estimatedRows: number;
}

const BATCH_BYTES = 128 * KB;
const FETCH_ROWS = 2000;

/** TimeZone stays as it is, since it decides what the query means. */
const BEGIN = `BEGIN READ ONLY; SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres;
  SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex; SET LOCAL idle_in_transaction_session_timeout = 0`;

/** Begins the transaction, and finds the columns without running the query. */
export async function openQuery(client: pg.Client, sql: string): Promise<Query> {
  const from = `(\n${bareStatement(sql, 'postgresql').text}\n) AS q`;
  // The extended protocol takes only one statement.
  const run = (text: string): Promise<pg.QueryResult> =>
    client.query({ text, queryMode: 'extended' } as pg.QueryConfig);
  await client.query(BEGIN);
  const { fields } = await run(`SELECT * FROM ${from} LIMIT 0`);
  const { rows } = await run(`EXPLAIN (FORMAT JSON) SELECT * FROM ${from}`);
  const catalog = new Catalog(client);
  const columns: Query['columns'] = [];
  for (const { name, dataTypeID, dataTypeModifier } of fields) {
    const { type, container, typmod, send, oddArray } = await catalog.typeOf(dataTypeID, dataTypeModifier);
    columns.push(oddArray ? { name, type: 'other', typmod, send } : { name, type, container, typmod, send });
  }
  return { from, columns, estimatedRows: rows[0]['QUERY PLAN'][0].Plan['Plan Rows'] };
}

const isInstant = ({ type, container }: ResultColumn): boolean => type === 'timestamptz' && !container;

/** Selects each column in the form that the plan asks for. It sorts by folder, and keeps the query's order within each. */
function statementOf({ from, columns }: Query, { forms }: ExportPlan): string {
  const list = columns.map((column, index) => {
    if (forms[index] === 'binary') return `${column.send}(c${index})`;
    return isInstant(column) ? `c${index} AT TIME ZONE 'UTC'` : `c${index}`;
  });
  const keys = forms.flatMap((form, index) => (form === 'folder' ? [`q.c${index}::text COLLATE "C"`] : []));
  const order = keys.length > 0 ? `ORDER BY ${keys.join(', ')}, pg_catalog.row_number() OVER ()` : '';
  return `SELECT ${list.join(', ')} FROM ${from} (${columns.map((_, index) => `c${index}`).join(', ')}) ${order}`;
}

/** A binary form arrives as a bytea's text, which is `\x` and hexadecimal digits. */
const fieldOf = (text: string | null, isBinary: boolean): string | Buffer | null =>
  text !== null && isBinary ? Buffer.from(text.slice(2), 'hex') : text;

export async function* feedOf(client: pg.Client, query: Query, plan: ExportPlan): AsyncGenerator<Feed> {
  const { forms } = plan;
  const inFolders = [...forms.keys()].filter((index) => forms[index] === 'folder');
  const inFiles = [...forms.keys()].filter((index) => forms[index] !== 'folder');
  const instants = query.columns.flatMap((column, index) =>
    isInstant(column) && forms[index] !== 'binary' ? [index] : [],
  );
  const settings = { ...AS_SENT, batchSize: FETCH_ROWS };
  const output = new Output(2 * BATCH_BYTES);
  let rows = 0;
  let folder: Row = [];

  function* flush(): Generator<Feed> {
    if (rows > 0) yield { bytes: Buffer.from(output.contents()), rows };
    output.length = rows = 0;
  }

  for await (const row of client.query(new QueryStream(statementOf(query, plan), [], settings)) as AsyncIterable<Row>) {
    // These were selected as UTC clock times, and lack their offset.
    for (const index of instants) row[index] = row[index]?.replace(/\d(?=( BC)?$)/, '$&+00') ?? null;
    if (inFolders.some((index, position) => row[index] !== folder[position])) {
      yield* flush();
      folder = inFolders.map((index) => row[index] ?? null);
      yield { folder };
    }
    for (const index of inFiles) putField(output, fieldOf(row[index] ?? null, forms[index] === 'binary'));
    rows++;
    if (output.length >= BATCH_BYTES) yield* flush();
  }
  yield* flush();
  await client.query('COMMIT');
}
