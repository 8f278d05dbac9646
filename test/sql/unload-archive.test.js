// The recipe in docs/archive.md, taken from that page.
import { readFileSync } from 'node:fs';
import * as assert from 'uvu/assert';
import { connect, createDatabase, gate, keys, proxy, until } from '../support/index.js';
import { test } from '../support/test.js';
import { isManifestPut } from './unload-support.js';

const PAGE = readFileSync(new URL('../../docs/archive.md', import.meta.url), 'utf8');
const [TABLE, PROCEDURE, , WITH_KEYS] = [...PAGE.matchAll(/^```sql\n(.*?)^```/gms)].map(([, sql]) => sql);
const SECOND_PARENT = WITH_KEYS.slice(0, WITH_KEYS.indexOf('CALL'));

const contentsOf = (table) => `SELECT count(*), sum(total), md5(string_agg(e::text, ',' ORDER BY id)) FROM ${table} e`;
const PARTITIONS = "SELECT relid::text FROM pg_partition_tree('events') WHERE isleaf ORDER BY 1";

async function setUp(name) {
  const database = await createDatabase();
  const db = await connect({ database });
  await db.query((TABLE + PROCEDURE).replaceAll('mybucket/archive/', `mybucket/recipe-${name}/`));
  return { db, another: () => connect({ database }) };
}

/** The months whose files the query asked the store about. */
async function monthsRead(db, sql) {
  proxy.requests.length = 0;
  await db.query(sql);
  const asked = proxy.requests.map(({ key, query }) => /month=(\w+)/.exec(query.prefix ?? key)?.[1]);
  return [...new Set(asked.filter(Boolean))].sort();
}

test('two months move, and the table gives the same rows and prunes them', async () => {
  const { db } = await setUp('moved');
  const before = await db.rows(contentsOf('events'));
  for (const month of ['2024_01', '2024_02']) {
    await db.query(`CALL archive_month('${month}')`);
    assert.equal(await db.rows(contentsOf('events')), before);
  }
  assert.equal((await db.rows(PARTITIONS)).flat(), ['events_2024_01_s3', 'events_2024_02_s3', 'events_2024_03']);
  assert.equal(await monthsRead(db, "SELECT * FROM events WHERE day >= '2024-03-01'"), []);
  assert.equal(await monthsRead(db, "SELECT * FROM events WHERE day = '2024-02-10'"), ['2024_02']);
  await db.fails("CALL archive_month('2024_01')", '42P01');
  await db.query("CREATE TABLE events_2024_01 (LIKE events); INSERT INTO events_2024_01 VALUES (0, '2024-01-05')");
  await db.fails("CALL archive_month('2024_01')", '42P07');
  assert.equal(await db.rows(contentsOf('events')), before);

  await db.query("UPDATE events SET note = 'x' WHERE id = 70 AND day >= '2024-03-01'; CREATE INDEX ON events (note)");
  await db.fails("UPDATE events SET note = 'x' WHERE id = 70", '0A000');
  await db.fails("INSERT INTO events VALUES (0, '2024-01-05')", '0A000');
  await db.fails('ALTER TABLE events ADD PRIMARY KEY (id, day)', '42809');

  await db.query('ALTER TABLE events ADD COLUMN source text');
  assert.is(await db.value('SELECT count(*) FROM events WHERE source IS NULL'), '9100');
  await db.fails("CALL archive_month('2024_03')", '42804', 'The export lacks "source"');
});

test('a row that is being written at the start is archived, a later one is refused, and other months go on', async () => {
  const { db, another } = await setUp('busy');
  const [writer, other] = [await another(), await another()];
  const { resume, resumed } = gate();
  proxy.rule((request) => isManifestPut(request) && { before: () => resumed });
  await writer.query("BEGIN; INSERT INTO events VALUES (-1, '2024-01-05')");
  const moving = db.query("CALL archive_month('2024_01')");
  await until(() =>
    other.value(
      "SELECT 1 FROM pg_locks WHERE relation = 'events_2024_01'::regclass AND NOT granted UNION ALL SELECT NULL LIMIT 1",
    ),
  );
  await writer.query('COMMIT');
  await until(() => proxy.requests.some(isManifestPut));
  for (const sql of [
    "INSERT INTO events VALUES (-2, '2024-01-06')",
    'DELETE FROM events WHERE id = 1',
    'UPDATE events SET total = 0 WHERE id = 1',
  ])
    await writer.fails(sql, '55000', 'is being archived');
  await writer.query("INSERT INTO events VALUES (-3, '2024-03-06')");
  const before = await writer.rows(contentsOf('events'));
  resume();
  await moving;
  assert.equal(await db.rows(contentsOf('events')), before);
  assert.equal(await db.rows('SELECT id FROM events_2024_01_s3 WHERE id < 0'), [['-1']]);
});

test('files that do not read back equal stop the move, and a second attempt leaves each row once', async () => {
  const { db } = await setUp('checked');
  await db.query("INSERT INTO events VALUES (0, '2024-01-05', 0.01)");
  const before = await db.rows(contentsOf('events'));
  const definition = await db.value("SELECT pg_get_functiondef('archive_month'::regproc)");
  await db.query(definition.replace('AS month FROM %s', 'AS month FROM %s WHERE id > 0'));
  await db.fails("CALL archive_month('2024_01')", '22000', '1 rows of events_2024_01 differ');
  assert.equal([await db.rows(contentsOf('events')), (await db.rows(PARTITIONS))[0]], [before, ['events_2024_01']]);
  await db.query(definition);
  await db.query("CALL archive_month('2024_01')");
  assert.equal([await db.rows(contentsOf('events')), keys('recipe-checked/events/month=').length], [before, 1]);

  await db.query('TRUNCATE events_2024_02');
  await db.fails("CALL archive_month('2024_02')", '58P01');
});

test('a table with keys keeps them, and its old months go to a second parent', async () => {
  const { db } = await setUp('keyed');
  const before = await db.rows(contentsOf('events'));
  await db.query('CREATE TABLE ids AS SELECT id FROM events; ALTER TABLE ids ADD PRIMARY KEY (id)');
  await db.query('ALTER TABLE events ADD CONSTRAINT known FOREIGN KEY (id) REFERENCES ids');
  await db.fails("CALL archive_month('2024_01')", '42809');
  await db.query('ALTER TABLE events DROP CONSTRAINT known, ADD PRIMARY KEY (id, day)');
  await db.fails("CALL archive_month('2024_01')", '42809');
  assert.equal(await db.rows(contentsOf('events')), before);
  await db.query(SECOND_PARENT);
  for (const month of ['2024_01', '2024_02']) await db.query(`CALL archive_month('${month}', 'archived_events')`);
  assert.equal(await db.rows(contentsOf('all_events')), before);
  assert.equal(await monthsRead(db, "SELECT * FROM all_events WHERE day >= '2024-02-10'"), ['2024_02']);
  await db.query("UPDATE events SET note = 'x' WHERE id = 70");
  await db.fails('INSERT INTO events SELECT * FROM events WHERE id = 70', '23505');
});

test.run();
