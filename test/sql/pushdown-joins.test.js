// A join's keys go to the sidecar as a filter. analytics.test.js checks the answers of many more joins.
import * as assert from 'uvu/assert';
import { ownDatabase, scansOf } from '../support/database.js';
import { connect, proxy, put } from '../support/index.js';
import { lines } from '../support/load.js';
import { test } from '../support/test.js';

const ROOT = 's3://mybucket/join-keys/';
const DAYS = ['2024-01-01', '2024-01-02', '2024-01-03', '2024-01-04'];
const ROWS_A_DAY = 50;
const daysRead = () => [...new Set(proxy.gets('join-keys/days/').map(({ key }) => /day=([^/]+)/.exec(key)[1]))].sort();

let db;
test.before(async () => {
  db = await ownDatabase();
  for (const [at, day] of DAYS.entries())
    await put(
      `join-keys/days/day=${day}/a.csv`,
      lines(ROWS_A_DAY, (n) => `${at * ROWS_A_DAY + n},n${n}`, 'id,name\n'),
    );
  const table = (name, more = '') => `CREATE FOREIGN TABLE ${name} ${more} SERVER lake OPTIONS (path '${ROOT}days/');`;
  await db.query(`CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}');
    ${table('days', '(id int, name text, day date)')}
    CREATE VIEW called AS SELECT * FROM s3file.csv_load('${ROOT}days/');
    CREATE TABLE parted (id int, name text, day date) PARTITION BY RANGE (id);
    ${table('parted_files', 'PARTITION OF parted FOR VALUES FROM (0) TO (1000)')}
    CREATE TABLE parted_heap PARTITION OF parted DEFAULT;
    CREATE TABLE wanted (id bigint, name varchar(9), day date) WITH (autovacuum_enabled = false);
    INSERT INTO wanted VALUES (3, 'n3', '2024-01-01'), (170, 'n20', '2024-01-04'), (170, 'x', '2024-01-04'), (NULL, NULL, NULL)`);
});
test.after(() => db.close());

const scanOf = async (sql) => (await scansOf(db, sql, 'ANALYZE'))[0];

test("keys skip folders, also in a session's first statement", async () => {
  for (const from of ['days', 'called', 'parted']) {
    const sql = `SELECT count(d.name) FROM ${from} d WHERE day IN (SELECT day FROM wanted)`;
    // The sidecar samples a file for its estimate, and remembers that.
    await db.query(`EXPLAIN ${sql}`);
    const fresh = await connect({ database: db.database });
    proxy.reset();
    const count = await fresh.value(sql).finally(() => fresh.end());
    assert.equal([count, daysRead()], ['100', [DAYS[0], DAYS[3]]], from);
  }
});

test('EXPLAIN names the keys, and with ANALYZE says how many were sent', async () => {
  for (const [rest, keys, sent, rows] of [
    ['days d JOIN wanted w USING (id)', ['id'], ['2'], 2],
    ['wanted w LEFT JOIN days d USING (id)', ['id'], ['2'], 2],
    ['days d WHERE EXISTS (SELECT FROM wanted w WHERE w.id = d.id)', ['id'], ['2'], 2],
    ['days d JOIN wanted w USING (name, day)', ['name', 'day'], ['3', '2'], 4],
    ['days d JOIN wanted w ON d.id = w.id + 0.0', ['id'], ['2'], 2],
    ['days d JOIN (VALUES (5), (9), (5)) v(id) USING (id)', ['id'], ['2'], 2],
    ['days d JOIN generate_series(10, 19) g(id) USING (id)', ['id'], ['10'], 10],
    ['wanted w LEFT JOIN days d ON d.id = nullif(w.id, w.id)', ['id'], ['0'], 0],
    ['(SELECT DISTINCT id, md5(name) FROM days) d JOIN wanted w USING (id)', ['id'], ['2'], undefined],
  ]) {
    const scan = await scanOf(`SELECT d.* FROM ${rest}`);
    assert.equal([scan['Pushed Join Keys'], scan['Join Keys Sent']], [keys, sent], rest);
    if (rows !== undefined) assert.is(scan['Actual Rows'], rows, rest);
  }
});

test('of too many keys, the range is sent', async () => {
  await db.query(`CREATE FUNCTION many() RETURNS SETOF int ROWS 10 LANGUAGE plpgsql
    AS 'BEGIN RETURN QUERY SELECT 2 * generate_series(75, 150000); END'`);
  await db.query("BEGIN; SET LOCAL work_mem = '64kB'");
  const sql = 'SELECT id FROM days JOIN many() m(id) USING (id)';
  const [scan, rows] = [await scanOf(sql), await db.rows(sql)];
  await db.query('ROLLBACK');
  assert.equal([scan['Join Keys Sent'], scan['Actual Rows'], rows.length], [['range'], 50, 25]);
});

test('keys are not sent where rows without a match count', async () => {
  await db.query(
    "CREATE SEQUENCE numbers; CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
  );
  for (const rest of [
    'days d LEFT JOIN wanted USING (id)',
    'days d FULL JOIN wanted USING (id)',
    'days d WHERE NOT EXISTS (SELECT FROM wanted w WHERE w.id = d.id)',
    'days d JOIN wanted w ON d.name = w.name COLLATE caseless',
    `s3file.csv_load('${ROOT}days/') WITH ORDINALITY d JOIN wanted USING (id)`,
    '(SELECT * FROM days LIMIT 200) d JOIN wanted USING (id)',
    '(SELECT id, rank() OVER (ORDER BY id) FROM days) d JOIN wanted USING (id)',
    "(SELECT id, nextval('numbers') FROM days) d JOIN wanted USING (id)",
    '(SELECT DISTINCT ON (name) id, name FROM days ORDER BY name, id) d JOIN wanted USING (id)',
  ]) {
    const scan = await scanOf(`SELECT d.* FROM ${rest}`);
    assert.equal([scan['Pushed Join Keys'], scan['Actual Rows']], [undefined, 200], rest);
  }
});

test('s3file.enable_pushdown turns off keys and filters, in a plan that was made before too', async () => {
  await db.query('PREPARE joined AS SELECT d.* FROM days d JOIN wanted USING (id) WHERE d.id > 100');
  assert.is((await scanOf('EXECUTE joined'))['Actual Rows'], 1);
  await db.query('BEGIN; SET LOCAL s3file.enable_pushdown = off');
  const scan = await scanOf('EXECUTE joined').finally(() => db.query('ROLLBACK'));
  assert.equal(
    [scan['Pushed Join Keys'], scan['Pushed Filter'], scan['Rows Removed by Filter']],
    [undefined, undefined, 101],
  );
});

test('the small side is evaluated once, and its own rows are the keys', async () => {
  await db.query('CREATE SEQUENCE keys INCREMENT 7');
  const sql = "SELECT d.id FROM days d JOIN (SELECT nextval('keys') AS id FROM generate_series(1, 3)) k USING (id)";
  assert.equal((await db.rows(sql)).flat(), ['1', '8', '15']);
  assert.equal([(await scanOf(sql))['Actual Rows'], await db.value("SELECT currval('keys')")], [3, '36']);
});

test('a join that runs again with other keys finds their rows too', async () => {
  const totals = '(SELECT id, count(*) AS n FROM days GROUP BY id)';
  for (const from of ['days', totals, '(SELECT * FROM days ORDER BY name OFFSET 0)']) {
    const inner = `SELECT string_agg(id::text, ' ' ORDER BY id) FROM ${from} d JOIN (VALUES (o.n), (o.n + 60)) k(id) USING (id)`;
    const found = await db.rows(`SELECT (${inner}) FROM (VALUES (1), (500), (2), (1)) o(n)`);
    assert.equal(found.flat(), ['1 61', null, '2 62', '1 61'], from);
  }
});

test('keys serve UPDATE and MERGE, a recursive query, and a cursor that is rewound', async () => {
  await db.query('BEGIN');
  try {
    await db.query('UPDATE wanted w SET name = upper(d.name) FROM days d WHERE d.id = w.id');
    assert.equal((await db.rows('SELECT name FROM wanted ORDER BY id')).flat(), ['N3', 'N20', 'N20', null]);
    await db.query(`MERGE INTO wanted w USING days d ON d.id = w.id
      WHEN MATCHED THEN DELETE WHEN NOT MATCHED AND d.id < 2 THEN INSERT (id) VALUES (d.id)`);
    assert.equal((await db.rows('SELECT id FROM wanted ORDER BY id')).flat(), ['0', '1', null]);
    const chain =
      'WITH RECURSIVE r(id) AS (SELECT 1 UNION ALL SELECT d.id FROM r JOIN days d ON d.id = r.id + 70) TABLE r';
    assert.equal((await db.rows(chain)).flat(), ['1', '71', '141']);
    await db.query('DECLARE joined SCROLL CURSOR FOR SELECT id FROM days JOIN wanted USING (id) ORDER BY id');
    for (const _ of [1, 2])
      assert.equal((await db.rows('MOVE ABSOLUTE 0 IN joined; FETCH ALL joined')).flat(), ['0', '1']);
  } finally {
    await db.query('ROLLBACK');
  }
});

test('in a one-byte encoding, keys and patterns that are not ASCII find their rows', async () => {
  const path = await put('join-keys/words.csv', 'word\né\ne\nzé\nab\n');
  for (const [encoding, oneCharacter] of [
    ['LATIN1', ['e', 'é']],
    ['SQL_ASCII', ['e']],
  ]) {
    const other = await ownDatabase({ encoding });
    const words = async (rest) =>
      (await other.rows(`SELECT word FROM s3file.csv_load('${path}') ${rest}`)).flat().sort();
    assert.equal(await words("JOIN (VALUES ('é'), ('ab')) k(word) USING (word)"), ['ab', 'é'], encoding);
    assert.equal(await words("WHERE word LIKE '%é'"), ['zé', 'é'], encoding);
    assert.equal(await words("WHERE word LIKE '_'"), oneCharacter, encoding);
    assert.is((await words("WHERE word NOT LIKE '_'")).length, 4 - oneCharacter.length, encoding);
    await other.close();
  }
});

test.run();
