// Compares a query over files with the same query over a heap table of the same rows.
import * as assert from 'uvu/assert';
import { ownDatabase, scansOf } from '../support/database.js';
import { put } from '../support/index.js';

/**
 * Writes the rows, which are lists of texts, as CSV. Gives a database with the foreign table `from_table`, the view
 * `from_view` on a function, and the table `heap`.
 */
export async function databaseWith(root, definitions, rows, { setup = '', ...options } = {}) {
  const header = definitions.map((definition) => definition.split(' ')[0]);
  await put(`${root}rows.csv`, [header, ...rows].map((row) => `${row.join(',')}\n`).join(''));
  const db = await ownDatabase(options);
  await db.query(`SET client_encoding = 'UTF8'; ${setup};
    CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${root}');
    CREATE FOREIGN TABLE from_table (${definitions}) SERVER lake OPTIONS (path '${root}rows.csv');
    CREATE VIEW from_view AS SELECT * FROM s3file.csv_load('${root}rows.csv'::text) AS t(${definitions});
    CREATE TABLE heap AS TABLE from_table`);
  return db;
}

/** The rows in any order, with their types; or the error. */
async function outcome(db, sql) {
  try {
    const { types, rows } = await db.table(sql);
    return { types, rows: rows.map((row) => JSON.stringify(row)).sort() };
  } catch (error) {
    if (!error.code) throw error;
    return { code: error.code };
  }
}

export const isAggregated = (scan) => 'Pushed Aggregates' in scan || 'Pushed Group Key' in scan;

/**
 * `$t` in the query stands for each source in turn. Asserts that the answer is the heap's, and that the sidecar
 * sent partial rows. With `pushed: false` it must not be asked to, and with `partial: false` it need not have.
 * With `fails`, the answer must be that error. Resolves to the last source's scans, as EXPLAIN gives them.
 */
export async function same(db, sql, options = {}) {
  const { sources = ['from_table', 'from_view'], heap = 'heap', pushed = true, partial = pushed, fails } = options;
  const expected = await outcome(db, sql.replaceAll('$t', heap));
  assert.is(expected.code, fails, `the heap's error for: ${sql}`);
  let scans;
  for (const source of sources) {
    const query = sql.replaceAll('$t', source);
    assert.equal(await outcome(db, query), expected, query);
    scans = await scansOf(db, query, fails ? 'VERBOSE' : 'VERBOSE, ANALYZE');
    assert.is(scans.some(isAggregated), pushed, `whether this is aggregated: ${query}`);
    if (partial && !fails)
      assert.ok(
        scans.some((scan) => scan['Partial Rows'] > 0),
        `no partial rows came for: ${query}`,
      );
  }
  return scans;
}
