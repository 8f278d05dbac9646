// One stand-in for all the Redshift tests, its tables, and the foreign servers that lead to it.
import { connect, keys, rows, until } from '../support/index.js';
import { onTestEnd } from '../support/lifecycle.js';
import { startStandIn } from './stand-in.js';

export const PASSWORD = 'pw-7f3a9c';
export const LOCATION = 's3://mybucket/redshift/tmp/';

// No setting of the remote server may change a value.
export const redshift = await startStandIn({
  settings: {
    datestyle: 'SQL, DMY',
    timezone: 'Asia/Tokyo',
    extra_float_digits: 0,
    intervalstyle: 'sql_standard',
    bytea_output: 'escape',
  },
});
export const { admin } = redshift;
onTestEnd(() => redshift.reset());

await admin.query(`SET datestyle = ISO; SET timezone = UTC; SET extra_float_digits = 1;
  SET intervalstyle = postgres; SET bytea_output = hex;
  CREATE ROLE reader LOGIN PASSWORD '${PASSWORD}' IN ROLE pg_read_all_data, pg_write_all_data;
  CREATE TABLE sales AS SELECT i AS id, ('city ' || i % 7)::varchar(20) AS city, (i / 4.0)::numeric(9,2) AS price,
    date '2024-01-01' + i % 100 AS day, time '08:00' + i * interval '1 s' AS at FROM generate_series(1, 5000) AS i`);

export const quote = (text) => `'${text.replaceAll("'", "''")}'`;

/** An option that is null is left out. */
export function createServer(name, options = {}, mappedFor = 'PUBLIC') {
  const all = {
    host: '127.0.0.1',
    port: redshift.port,
    dbname: 'postgres',
    sslmode: 'disable',
    unload_location: LOCATION,
    ...options,
  };
  const list = Object.entries(all).flatMap(([key, value]) => (value === null ? [] : `${key} ${quote(String(value))}`));
  const mapping = `CREATE USER MAPPING FOR ${mappedFor} SERVER ${name} OPTIONS (user 'reader', password '${PASSWORD}')`;
  return `CREATE SERVER ${name} FOREIGN DATA WRAPPER s3file_redshift OPTIONS (${list}); ${mappedFor ? mapping : ''}`;
}

const setup = await connect();
await setup.query(`${createServer('warehouse')}; ${createServer('leader', { unload_location: null })};
  ${createServer('ordinary', { unload_location: null, port: redshift.postgres.port })};
  CREATE SCHEMA rs; IMPORT FOREIGN SCHEMA public LIMIT TO (sales) FROM SERVER warehouse INTO rs`);
await setup.end();
redshift.reset();

export const load = (query, server = 'warehouse') => `s3file.redshift_load(${quote(query)}, ${quote(server)})`;

/** The statements that ran remotely, apart from those that every session starts with. */
export const ran = () => redshift.statements.filter((sql) => !/^(SELECT version|SET |BEGIN)/.test(sql));

/** What EXPLAIN says of the query's first remote scan. */
export async function explained(sql, options = 'COSTS OFF') {
  const find = (plan) => (plan.Method ? plan : plan.Plans?.map(find).find(Boolean));
  const [[json]] = await rows(`EXPLAIN (FORMAT JSON, ${options}) ${sql}`);
  return find(JSON.parse(json)[0].Plan);
}

/** Cleaning up goes on after the caller has its error, so each part is waited for. */
export async function assertNothingLeft() {
  await until(
    async () => (await admin.value("SELECT count(*) FROM pg_stat_activity WHERE usename = 'reader'")) === '0',
  );
  await until(() => redshift.links.size === 0 && redshift.unloading === 0 && keys(LOCATION).length === 0);
}
