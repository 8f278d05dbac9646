// One statement sees one snapshot of a table, whatever is committed meanwhile, and the next sees the current one.
import * as assert from 'uvu/assert';
import { ownDatabase } from '../support/database.js';
import { createDelta } from '../support/delta.js';
import { IcebergWriter } from '../support/iceberg.js';
import { connect, proxy, put } from '../support/index.js';
import { CHEAP_WORKERS, scanKinds } from '../support/parallel.js';
import { test } from '../support/test.js';

let db;
let made = 0;
test.before(async () => {
  db = await ownDatabase();
  await db.query("CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/')");
});
test.after(() => db.close());

/** Each makes a table with one row. `isLookUp` knows the request by which a reader finds its current snapshot. */
const KINDS = {
  async iceberg(folder) {
    const table = new IcebergWriter(folder, { columns: { id: 'long' } });
    const append = () => table.append([{ id: 1n }]);
    await append();
    return {
      append,
      addColumn: (name) => table.alter((fields) => fields.push(table.field(name, 'long'))),
      isLookUp: ({ method, key }) => method === 'HEAD' && key.endsWith('version-hint.text'),
      oldest: `snapshot_id => ${table.snapshotIds[0]}`,
    };
  },
  async delta(folder) {
    const table = await createDelta(put, folder, { id: 'long' });
    const append = () => table.append([{ id: 1 }]);
    await append();
    return {
      append,
      addColumn(name) {
        table.fields.push(table.field(name, 'long'));
        return table.commit(table.metaData());
      },
      isLookUp: ({ query }) => query.prefix?.includes('_delta_log'),
      oldest: 'version => 1',
    };
  },
};

/** A table that gains a row whenever anyone looks for its current snapshot. */
async function busyTable(kind) {
  const name = `busy_${++made}`;
  const table = await KINDS[kind](`one-snapshot/${name}`);
  const path = `s3://mybucket/one-snapshot/${name}/`;
  await db.query(`CREATE FOREIGN TABLE ${name} (id bigint) SERVER lake OPTIONS (path '${path}')`);
  let commits = Promise.resolve();
  const keepBusy = (commit = table.append) =>
    proxy.rule((request) => table.isLookUp(request) && { before: () => (commits = commits.then(commit)) });
  keepBusy();
  return { ...table, name, path, keepBusy };
}

async function countsOf(session, sql) {
  const counts = (await session.rows(sql)).flat();
  assert.is(new Set(counts).size, 1, `${counts} from ${sql}`);
  return Number(counts[0]);
}

for (const kind of Object.keys(KINDS)) {
  test(`every way to read a table in ${kind} sees the statement's snapshot, and each execution a newer one`, async () => {
    const { name, path, oldest } = await busyTable(kind);
    await db.query(`CREATE FUNCTION count_${name}() RETURNS bigint LANGUAGE plpgsql
      AS $$ BEGIN RETURN (SELECT count(*) FROM s3file.read('${path}')); END $$`);
    const froms = [
      name,
      `s3file.read('${path}')`,
      `s3file.${kind}_load('${path.slice(0, -1)}')`,
      `(VALUES ('${path}'), ('${path}' || '')) v (path), s3file.read(path, columns => 'id int')`,
    ];
    const counts = froms.map((from, index) => `(SELECT count(*) / ${index === 3 ? 2 : 1} FROM ${from})`);
    const sql = `SELECT ${counts}, count_${name}()`;
    // The library is not loaded in a new session until the statement has begun.
    const session = await connect({ database: db.database });
    const direct = await countsOf(session, sql);
    await session.query(`PREPARE counts AS ${sql}`);
    const prepared = await countsOf(session, 'EXECUTE counts');
    assert.ok(prepared > direct && (await countsOf(session, 'EXECUTE counts')) > prepared);
    const both = `SELECT (SELECT count(*) FROM s3file.read('${path}', ${oldest})), (SELECT count(*) > 1 FROM ${name})`;
    assert.equal(await session.rows(both), [['1', 't']]);
    await session.end();
  });

  test(`a scan of a table in ${kind} reads the snapshot that its columns were inferred from`, async () => {
    const { path, keepBusy, addColumn } = await busyTable(kind);
    let added = 0;
    keepBusy(() => addColumn(`added_${++added}`));
    const sql = `SELECT * FROM s3file.${kind}_load('${path}') WHERE id = `;
    const simple = await db.table(`${sql} 1`);
    const extended = await db.table(`${sql} $1`, [1]);
    assert.ok(simple.columns.length > 1 && extended.columns.length > simple.columns.length);
  });

  test(`parallel workers see the leader's snapshot of a table in ${kind}`, async () => {
    const { name } = await busyTable(kind);
    const session = await connect({ database: db.database });
    await session.query(`${CHEAP_WORKERS}; SET parallel_leader_participation = off`);
    const parts = [1, 2, 3].map((part) => `SELECT ${part} part FROM ${name}`);
    const sql = `SELECT count(*) FROM (${parts.join(' UNION ALL ')}) q GROUP BY part`;
    assert.equal(await scanKinds(session, sql), ['partial', 'partial', 'partial']);
    await countsOf(session, sql);
    await session.end();
  });
}

test('a cursor keeps its snapshot past other statements, failed subtransactions and a commit', async () => {
  const { name, path } = await busyTable('iceberg');
  const count = `SELECT count(*) FROM s3file.read('${path}')`;
  const session = await connect({ database: db.database });
  await session.query(
    `BEGIN; DECLARE held CURSOR WITH HOLD FOR ${count} UNION ALL SELECT count(*) FROM ${name} UNION ALL ${count}`,
  );
  const first = await session.value('FETCH held');
  await session.query(`DO $$ BEGIN FOR i IN 1..2 LOOP
    BEGIN EXECUTE $q$ SELECT absent FROM s3file.read('${path}') $q$; EXCEPTION WHEN undefined_column THEN END;
    BEGIN PERFORM 1 / (id - 1) FROM s3file.read('${path}'); EXCEPTION WHEN division_by_zero THEN END;
    END LOOP; END $$`);
  assert.ok(Number(await session.value(count)) > Number(first));
  assert.is(await session.value('FETCH held'), first);
  await session.query('COMMIT');
  assert.is(await session.value('FETCH held'), first);
  await session.end();
});

test('what a definition or a PREPARE saw is not held against a later statement of the same message', async () => {
  const { path } = await busyTable('iceberg');
  const count = `SELECT count(*) FROM s3file.iceberg_load('${path}')`;
  const results = await db.query(
    `PREPARE early AS ${count}; CREATE VIEW early AS ${count}; ${count}; EXECUTE early; TABLE early`,
  );
  const [direct, prepared, viewed] = results.slice(2).map(({ rows: [row] }) => Number(Object.values(row)[0]));
  assert.ok(direct < prepared && prepared < viewed, `${[direct, prepared, viewed]}`);
});

test.run();
