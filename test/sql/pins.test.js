// All reads of an object in one statement see one version of it, or the statement fails.

import * as assert from 'uvu/assert';
import { ownDatabase } from '../support/database.js';
import { connect, put, remove, startSidecar, until } from '../support/index.js';
import { startMoto } from '../support/moto.js';
import { test } from '../support/test.js';

const ROOT = 's3://mybucket/pins';
const load = (path, more = '') => `s3file.csv_load('${ROOT}/${path}'::text${more}) AS t(v text)`;
const read = (path, more) => `(SELECT min(v) FROM ${load(path, more)})`;
const write = (key, value) => put(`pins/${key}`, `v\n${value}\n`);
const PAUSE = '(SELECT count(*) FROM pg_advisory_xact_lock(1))';

let db;
test.before(async () => {
  db = await ownDatabase();
  await db.query(`CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/');
    CREATE FOREIGN TABLE one (v text) SERVER lake OPTIONS (path '${ROOT}/in/a.csv');
    CREATE FOREIGN TABLE folder (v text) SERVER lake OPTIONS (path '${ROOT}/in/', format 'csv');
    CREATE FUNCTION in_sql() RETURNS text STABLE LANGUAGE sql AS $$ SELECT ${read('in/a.csv')} $$;
    CREATE FUNCTION in_loop() RETURNS text LANGUAGE plpgsql AS $$
      DECLARE v text; BEGIN FOR v IN SELECT * FROM one LOOP END LOOP; RETURN v; END $$`);
});
test.after(() => db.close());

/** Runs `sql` in a new session, which has yet to load the library, and `change` while it waits at PAUSE. */
async function around(sql, change, setup) {
  const session = await connect({ database: db.database });
  if (setup) await session.query(setup);
  await db.query('SELECT pg_advisory_lock(1)');
  let outcome;
  const running = session
    .rows(sql)
    .catch((error) => error.code)
    .then((result) => {
      outcome = result;
    });
  await until(async () => outcome || (await db.value(`SELECT pg_blocking_pids(${session.processID})`)) !== '{}');
  assert.is(outcome, undefined, `It ended before the pause: ${sql}`);
  await change();
  await db.query('SELECT pg_advisory_unlock(1)');
  await running;
  await session.end();
  return outcome;
}

const twice = (first, second) =>
  `SELECT a, b FROM (SELECT ${first} a, ${PAUSE}, ${second} b OFFSET 0) q WHERE count > 0`;

const WAYS = {
  'a call': read('in/a.csv'),
  'a call with another argument': read('in/a.csv', ", delimiter => ','"),
  'another loader': `(SELECT max(line) FROM s3file.txt_load('${ROOT}/in/a.csv'::text) AS t(line text))`,
  'a foreign table': '(SELECT min(v) FROM one)',
  'a folder': '(SELECT min(v) FROM folder)',
  'a glob': read('in/*.csv'),
  'ROWS FROM': `(SELECT min(v) FROM ROWS FROM (s3file.csv_load('${ROOT}/in/a.csv'::text) AS (v text), abs(1)))`,
  'a SQL function': 'in_sql()',
  'a loop in PL/pgSQL': 'in_loop()',
  "an export's query": `(SELECT count(*) FROM s3file.unload('TABLE one', '${ROOT}/out/', 'csv', overwrite => true))`,
};

for (const [name, way] of Object.entries(WAYS)) {
  test(`${name} shares its version with the statement's other reads`, async () => {
    for (const sql of [twice(way, read('in/a.csv', ', header => true')), twice('in_loop()', way)]) {
      await write('in/a.csv', 'old');
      assert.equal(await around(sql, () => write('in/a.csv', 'new')), '40001', sql);
    }
  });
}

test('all these ways agree while nothing changes, and another object may change', async () => {
  await write('in/a.csv', 'old');
  const all = `concat(${Object.values(WAYS)})`;
  const [[first, second]] = await around(twice(all, all), () => write('elsewhere.csv', 'new'));
  assert.is(first, second);
});

test('functions share their pins in a session that has already used the library', async () => {
  await write('in/a.csv', 'old');
  assert.is(await around(twice('in_sql()', 'in_loop()'), () => write('in/a.csv', 'new'), 'TABLE one'), '40001');
});

test('two reads of a folder see one set of files, whatever their arguments', async () => {
  await write('set/a.csv', 'a');
  const sql = twice(read('set/'), read('set/', ", delimiter => ',', allow_empty => true"));
  assert.is(await around(sql, () => write('set/b.csv', 'b')), '40001');
  assert.is(await around(sql, () => remove('pins/set/b.csv')), '40001');
});

test('the next statement sees the new version, also in a DO block', async () => {
  const note = `INSERT INTO seen SELECT ${read('next.csv')};`;
  for (const steps of [`${note} SELECT ${PAUSE}; ${note}`, `DO $$ BEGIN ${note} PERFORM ${PAUSE}; ${note} END $$;`]) {
    await write('next.csv', 'old');
    const sql = `CREATE TEMP TABLE seen (v text); ${steps} TABLE seen`;
    assert.equal(await around(sql, () => write('next.csv', 'new')), [['old'], ['new']]);
  }
});

test('a statement sees what it has itself exported', async () => {
  const step = (value) =>
    `PERFORM s3file.unload('SELECT ${value} v', '${ROOT}/own/', 'csv', overwrite => true);
     RETURN NEXT ${read('own/')}; RETURN NEXT ${read('ow*/*.csv')};`;
  await db.query(
    `CREATE FUNCTION rewrite() RETURNS SETOF text LANGUAGE plpgsql AS $$ BEGIN ${step(1)} ${step(2)} END $$`,
  );
  assert.equal((await db.rows('SELECT rewrite()')).flat(), ['1', '1', '2', '2']);
});

test('a cursor keeps its pins after the statement that opened it', async () => {
  await write('in/a.csv', 'old');
  await db.query(`CREATE FUNCTION opened() RETURNS refcursor LANGUAGE plpgsql AS $$
    DECLARE c refcursor := 'c'; BEGIN OPEN c FOR TABLE one UNION ALL TABLE folder; MOVE c; RETURN c; END $$`);
  await db.query('BEGIN; SELECT opened()');
  await write('in/a.csv', 'new');
  assert.is(await db.value('TABLE one'), 'new');
  await db.fails('FETCH c', '40001', 'pins/in/a.csv');
  await db.query('ROLLBACK');
});

test('a lateral join over many paths loses no pin', async () => {
  const count = 1020;
  for (let n = 1; n <= count; n++) await write(`many/${n}.csv`, 'old');
  const all = `(SELECT count(v) FROM generate_series(1, ${count}) n, s3file.csv_load('${ROOT}/many/' || n || '.csv') AS t(v text))`;
  // An error would end the cursor, and the second path would need another pass over them all.
  await db.query(`CREATE FUNCTION refusal(n int) RETURNS text LANGUAGE plpgsql AS $$ BEGIN
    RETURN (SELECT v FROM s3file.csv_load('${ROOT}/many/' || n || '.csv') AS t(v text));
    EXCEPTION WHEN SQLSTATE '40001' THEN RETURN SQLERRM; END $$`);
  await db.query(`BEGIN; DECLARE c CURSOR FOR SELECT ${all}::text UNION ALL SELECT refusal(1)
    UNION ALL SELECT ${read(`many/${count}.csv`)}; FETCH c`);
  for (const n of [1, count]) await write(`many/${n}.csv`, 'new');
  assert.match(await db.value('FETCH c'), 'many/1.csv');
  await db.fails('FETCH c', '40001', `many/${count}.csv`);
  await db.query('ROLLBACK');
});

test('with versioning the old version is read, a named version is obeyed, and another store is another object', async () => {
  const moto = await startMoto({ versioning: true });
  const sidecar = await startSidecar({ env: moto.env });
  const set = (value) => moto.put('pins/in/a.csv', `v\n${value}\n`);
  const useMoto = `SET s3file.sidecar_url = '${sidecar.url}'`;
  try {
    const { versionId } = await set('first');
    await set('old');
    const named = read('in/a.csv', `, version_id => '${versionId}'`);
    const sql = twice(`${named} || ${read('in/a.csv')}`, `in_loop() || ${named}`);
    assert.equal(await around(sql, () => set('new'), useMoto), [['firstold', 'oldfirst']]);

    await write('in/a.csv', 'here');
    await db.query(`BEGIN; CREATE SERVER far FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/', endpoint '${moto.endpoint}');
      CREATE FOREIGN TABLE far (v text) SERVER far OPTIONS (path '${ROOT}/in/a.csv')`);
    assert.equal(await db.rows('TABLE one UNION ALL TABLE far'), [['here'], ['new']]);
    await db.query('ROLLBACK');
  } finally {
    await Promise.all([sidecar.stop(), moto.stop()]);
  }
});

test.run();
