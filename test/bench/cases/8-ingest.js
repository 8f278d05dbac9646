import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ORDERS_TYPED } from '../bench.js';

const NAMES = ORDERS_TYPED.split(', ').map((column) => column.split(' ')[0]);
const ingest = (name, more = '') => `SELECT FROM s3file.ingest('fed', 's3://mybucket/${name}' ${more})`;
const SKIP_ROWS = ", on_error => 'skip_rows'";

/** Both sides fill a new table, which has no history. The plain load is always of the clean file. */
async function skipRows(bench, { work, target, name = 'orders.csv', check = 'true' }) {
  const { sql } = bench;
  const load = (constraint, statement) =>
    sql.query(`CREATE UNLOGGED TABLE fed (${ORDERS_TYPED}, CHECK (${constraint})); ${statement}`);
  await bench.compare({
    work,
    peer: 'ingest of the clean file',
    target,
    before: () => sql.query('DROP TABLE IF EXISTS fed'),
    ours: () => load(check, ingest(name, SKIP_ROWS)),
    theirs: () => load('true', ingest('orders.csv')),
    answer: () => sql.rows('SELECT count(*), sum(hashtext(fed::text)) FROM fed WHERE id % 1000 <> 0'),
  });
}

/** Half of the file's keys are in the table already. */
async function upsert(bench) {
  const { sql } = bench;
  await bench.compare({
    work: 'ingest as an upsert',
    peer: '`COPY` to a staging table, then `INSERT … ON CONFLICT`',
    target: 1,
    before: () =>
      sql.query(`DROP TABLE IF EXISTS fed; CREATE TABLE fed (${ORDERS_TYPED}, PRIMARY KEY (id));
        INSERT INTO fed (id) SELECT generate_series(1, ${bench.rows}, 2); ANALYZE fed`),
    ours: () => sql.query(ingest('orders.csv', ", on_conflict => 'update'")),
    theirs: () =>
      sql.query(`CREATE TEMPORARY TABLE staging (LIKE fed) ON COMMIT DROP;
        COPY staging FROM PROGRAM '${bench.curl('orders.csv')}' (FORMAT csv, HEADER);
        INSERT INTO fed TABLE staging ON CONFLICT (id) DO UPDATE SET ${NAMES.slice(1).map((name) => `${name} = excluded.${name}`)}`),
    answer: () => sql.rows('SELECT count(*), sum(hashtext(fed::text)) FROM fed'),
  });
}

export default async function (bench) {
  await bench.derive('orders-spoiled.csv', () =>
    Buffer.from(
      readFileSync(join(bench.folder, 'orders.csv'), 'latin1').replace(/^\d*000,(?=\d+,)/gm, 'x$&'),
      'latin1',
    ),
  );
  await skipRows(bench, { work: 'ingest with skip_rows, of a clean file', target: 0.84 });
  await skipRows(bench, {
    work: 'ingest with skip_rows, one value in 1,000 unreadable',
    target: 0.5,
    name: 'orders-spoiled.csv',
  });
  await skipRows(bench, {
    work: 'ingest with skip_rows, one row in 1,000 breaking a constraint',
    target: 0.5,
    check: 'id % 1000 <> 0',
  });
  await upsert(bench);
  await bench.sql.query('DROP TABLE IF EXISTS fed');
}
