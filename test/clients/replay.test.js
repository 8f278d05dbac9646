// The statements that dbt-postgres and pgAdmin send, through the drivers that they use. Neither tool itself is run.
import { fileURLToPath } from 'node:url';
import * as assert from 'uvu/assert';
import { ownDatabase } from '../support/database.js';
import { proxy, put, runProgram, sharedPostgres } from '../support/index.js';
import { test } from '../support/test.js';

const REPLAY = fileURLToPath(new URL('replay.py', import.meta.url));
const PATH = 's3://mybucket/clients/orders.jsonl';
const [BIGINT, TEXT] = [20, 25];
const FIRST = [
  [1, 'new'],
  [2, 'new'],
  [3, 'new'],
];
const SECOND = [
  [3, 'paid'],
  [4, 'new'],
];
const SOURCES = [`s3file.json_load('${PATH}')`, 'orders'];
const COMMENT = '/* {"app": "dbt", "node_id": "model.café.m"} */\n';

const store = (rows) => put(PATH, rows.map(([id, state]) => JSON.stringify({ id, state })).join('\n'));
const model = (from) => `with source as (\n  select * from ${from}\n)\nselect id, state from source`;

let db;
test.before(async () => {
  db = await ownDatabase();
  const user = await db.login('clients_user');
  await store(FIRST);
  await db.query(`CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/clients/');
    GRANT USAGE ON FOREIGN SERVER lake TO clients_user`);
  await user.query(`CREATE FOREIGN TABLE orders () SERVER lake OPTIONS (path '${PATH}')`);
});
test.before.each(() => store(FIRST));
test.after(() => db.close());

/** Runs the steps in a new session of a role that is no superuser, and resolves to the results that have rows. */
async function replay(driver, ...steps) {
  const env = { ...(await sharedPostgres()).env, PGDATABASE: db.database, PGUSER: 'clients_user' };
  const input = JSON.stringify(steps.flat().map((step) => (step.sql ? step : { sql: COMMENT + step })));
  const { status, stdout, stderr } = await runProgram(['/usr/bin/python3', REPLAY, driver], { env, input });
  assert.is(status, 0, stderr);
  return JSON.parse(stdout).filter(({ rows }) => rows);
}

for (const driver of ['psycopg2', 'psycopg']) {
  const run = async (...steps) => (await replay(driver, ...steps)).map(({ rows }) => rows);
  const m = (kind, index) => `${driver}_${kind.replace(' ', '_')}_${index}`;
  const all = (name) => `select * from ${name} order by id, state`;
  /** The steps for every source, one after another. */
  const forEach = (steps) => SOURCES.flatMap((from, index) => steps(model(from), index));

  test(`${driver}: view and table models, built and rebuilt`, async () => {
    const build = (again) =>
      forEach((query, index) =>
        ['view', 'table'].flatMap((kind) => {
          const name = m(kind, index);
          return [
            'BEGIN',
            `create ${kind} ${name}__dbt_tmp as (\n${query}\n);`,
            ...(again ? [`alter table ${name} rename to ${name}__dbt_backup`] : []),
            `alter table ${name}__dbt_tmp rename to ${name}`,
            'COMMIT',
            `drop ${kind} if exists ${name}__dbt_backup cascade`,
            all(name),
          ];
        }),
      );
    assert.equal(await run(build(false)), Array(4).fill(FIRST));
    await store(SECOND);
    assert.equal(await run(build(true)), Array(4).fill(SECOND));
  });

  test(`${driver}: incremental models, with each strategy`, async () => {
    const insert = (name, tmp) => `insert into ${name} ("id", "state") (select "id", "state" from ${tmp})`;
    const strategies = Object.entries({
      append: insert,
      replace: (name, tmp) =>
        `delete from ${name} where (id) in (select distinct id from ${tmp}); ${insert(name, tmp)}`,
      merge: (name, tmp) => `merge into ${name} as d using ${tmp} as s on (s.id = d.id)
        when matched then update set "state" = s."state" when not matched then insert values (s."id", s."state")`,
    });
    await run(forEach((query, index) => strategies.map(([kind]) => `create table ${m(kind, index)} as (${query});`)));
    await store(SECOND);
    const results = await run(
      forEach((query, index) =>
        strategies.flatMap(([kind, apply]) => {
          const name = m(kind, index);
          const tmp = `${name}__dbt_tmp093015`;
          return [
            `create temporary table ${tmp} as (${query} where id >= (select max(id) from ${name}));`,
            'BEGIN',
            `select column_name, data_type from information_schema.columns where table_name = '${tmp}' order by ordinal_position`,
            apply(name, tmp),
            'COMMIT',
            all(name),
          ];
        }),
      ),
    );
    const columns = [
      ['id', 'bigint'],
      ['state', 'text'],
    ];
    const updated = [...FIRST.slice(0, 2), ...SECOND];
    const expected = [columns, [...FIRST, ...SECOND], columns, updated, columns, updated];
    assert.equal(results, [...expected, ...expected]);
  });

  test(`${driver}: materialized views, contracts and dbt show`, async () => {
    const built = await run(
      forEach((query, index) => [
        `create materialized view if not exists ${m('materialized', index)} as ${query};`,
        all(m('materialized', index)),
        `create table ${m('contract', index)} (id integer not null, state text);
         insert into ${m('contract', index)} (id, state) (select id, state from (${query}) as model_subq);`,
        all(m('contract', index)),
        `${query}\nlimit 5`,
      ]),
    );
    assert.equal(built, Array(6).fill(FIRST));
    await store(SECOND);
    const names = SOURCES.map((_, index) => m('materialized', index));
    assert.equal(await run(names.flatMap((name) => [`refresh materialized view ${name}`, all(name)])), [
      SECOND,
      SECOND,
    ]);
  });

  test(`${driver}: the probe for columns starts no scan`, async () => {
    const probes = forEach((query) => [`select * from (${query}) as __dbt_sbq where false limit 0`]);
    const columns = [
      ['id', BIGINT],
      ['state', TEXT],
    ];
    // Inference has its sample from here on, so any GET would be a scan's.
    await db.query(`SELECT * FROM s3file.json_describe('${PATH}')`);
    proxy.reset();
    assert.equal(await replay(driver, probes), Array(2).fill({ columns, rows: [] }));
    assert.equal(proxy.gets('clients/'), []);
  });

  test(`${driver}: a scrolling server cursor, and EXPLAIN as JSON`, async () => {
    for (const from of SOURCES) {
      const sql = `SELECT * FROM ${from} WHERE id > 0`;
      const [scrolled, [[[{ Plan }]]]] = await run(
        { sql, server_cursor: true },
        { sql: `EXPLAIN (FORMAT JSON, ANALYZE true, VERBOSE true, COSTS true, BUFFERS true, TIMING true) ${sql}` },
      );
      assert.equal(scrolled, [...FIRST.slice(0, 2), ...FIRST]);
      assert.equal([Plan.Path, Plan.Format, Plan.Files, Plan['Actual Rows']], [PATH, 'json', 1, 3]);
    }
  });
}

test('psycopg: parameters, binary results and prepared statements', async () => {
  for (const from of SOURCES) {
    // PostgreSQL may turn to a generic plan at the sixth run.
    const ids = [1, 2, 3, 1, 2, 3, 1, 2];
    const sql = `SELECT * FROM ${from} WHERE id = %s`;
    const results = await replay(
      'psycopg',
      ids.map((id) => ({ sql, params: [id], prepare: true, binary: true })),
    );
    assert.equal(
      results.map(({ rows }) => rows),
      ids.map((id) => [[id, 'new']]),
    );
  }
});

test('node-postgres: parameters in filters, limits and paths', async () => {
  for (const [index, from] of SOURCES.entries()) {
    const text = `SELECT * FROM ${from} WHERE id = ANY($1) AND state LIKE $2 LIMIT $3`;
    for (const id of [1, 2, 3, 1, 2, 3, 1, 2]) {
      const { rows } = await db.query({ name: `named_${index}`, text, values: [[id, 3], 'n%', 1] });
      assert.equal(rows, [{ id: String(id), state: 'new' }]);
    }
  }
  const listed = 'SELECT * FROM s3file.json_load($1::text, encoding => $2) AS t(id int) WHERE id > $3';
  assert.equal((await db.query(listed, [PATH, 'UTF-8', 2])).rows, [{ id: 3 }]);
  const error = await db.query('SELECT * FROM s3file.json_load($1)', [PATH]).catch((thrown) => thrown);
  assert.equal([error.code, /\$1::text/.test(error.hint)], ['0A000', true]);
});

test.run();
