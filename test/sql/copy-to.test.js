// COPY TO writes the bytes that it writes to a local file, or else an export.
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { get, keys, put, s3, until } from '../support/index.js';
import { runs, seeded } from '../support/mutate.js';
import { test } from '../support/test.js';
import { copyDatabase, outcome, randomDialect, same } from './copy-support.js';

const ROOT = 's3://mybucket/copy-to';
const textOf = async (name) => String(await get(`copy-to/${name}`));
const pathsOf = (name) => [`${ROOT}/${name}`, `${db.folder}/${name}`];
let db;
test.before(async () => {
  db = await copyDatabase();
  await db.query(String.raw`
    CREATE TABLE t (id int, gone int, name text, at timestamptz, ok boolean, twice int GENERATED ALWAYS AS (2 * id) STORED);
    ALTER TABLE t DROP gone;
    INSERT INTO t SELECT n, name, CASE WHEN n % 3 > 0 THEN timestamptz '2024-02-01 10:00Z' END, n % 2 = 0
      FROM unnest(ARRAY['', NULL, 'NA', 'é', ' a ', 'a,b;c|d', 'x"y', 'x''y~', E'two\r\nlines', E'a\tb', '\N', '\.', 'Total']) WITH ORDINALITY AS u(name, n);
    CREATE TABLE child () INHERITS (t); INSERT INTO child (id) VALUES (99)`);
});
test.after(() => db.close());

test('random options give the bytes, the count or the error of a local COPY', async () => {
  const seen = { written: 0, refused: 0 };
  for (let seed = 0; seed < runs(60); seed++) {
    const random = seeded(seed);
    const { format, options } = randomDialect(random, ['csv', 'csv', 'text', 'binary']);
    const source = random.pick(['t', 't (name, id)', 't (name)', '(SELECT name, twice FROM t)', '(TABLE t LIMIT 0)']);
    if (random(format === 'binary' ? 20 : 2) === 0) options.push(random.pick(['HEADER', 'HEADER', 'HEADER off']));
    if (random(format === 'csv' ? 2 : 20) === 0) options.push(`FORCE_QUOTE ${random.pick(['*', '(name)', '(id)'])}`);
    if (random(12) === 0) options.push(random.pick(['HEADER match', 'FORCE_NULL (name)', 'ON_ERROR ignore', 'nope']));
    const settings = `SET LOCAL DateStyle = '${random.pick(['ISO', 'SQL, DMY'])}'; SET LOCAL TimeZone = 'Asia/Tokyo'`;
    const paths = pathsOf(`random-${seed}`);
    const { code } = await same(db, paths, (path) => [settings, `COPY ${source} TO '${path}' (${options})`]);
    assert.equal(
      await get(`copy-to/random-${seed}`),
      code ? undefined : readFileSync(paths[1]),
      `${source} ${options}`,
    );
    seen[code ? 'refused' : 'written']++;
  }
  assert.ok(seen.written > 25 && seen.refused > 3, JSON.stringify(seen));
});

test('the extension gives the format and the compression, and an object that is there is replaced', async () => {
  const query = "(VALUES (1, 'a,b', NULL))";
  for (const [name, options, expected] of [
    ['a.csv', '', '1,"a,b",\n'],
    ['a.csv', '(HEADER)', 'column1,column2,column3\n1,"a,b",\n'],
    ['a.csv', '(FORMAT text)', '1\ta,b\t\\N\n'],
    ['a.tsv', '', '1\ta,b\t\n'],
    ['a.txt', '', '1\ta,b\t\\N\n'],
    ['plain', '', '1\ta,b\t\\N\n'],
    ['plain', "(FORMAT 'json')", '{"column1":1,"column2":"a,b","column3":null}\n'],
  ]) {
    assert.is((await db.query(`COPY ${query} TO '${ROOT}/${name}' ${options}`)).rowCount, 1);
    assert.is(await textOf(name), expected);
  }
  await db.fails(`COPY t TO '${ROOT}/a.tsv' (OVERWRITE false)`, '58P02', 'already exists', 'OVERWRITE true');
  await db.fails(`COPY (SELECT 1 / (3 - id) FROM t) TO '${ROOT}/a.tsv'`, '22012');
  assert.is(await textOf('a.tsv'), '1\ta,b\t\n');

  const long = '(SELECT n, md5(n::text) FROM generate_series(1, 60000) n)';
  await db.query(`COPY ${long} TO '${ROOT}/long.csv.gz'; COPY ${long} TO '${db.folder}/long' CSV`);
  assert.ok(gunzipSync(await get('copy-to/long.csv.gz')).equals(readFileSync(`${db.folder}/long`)));
  await db.query(`COPY t TO '${ROOT}/t.zst' BINARY; CREATE TABLE back (LIKE t INCLUDING GENERATED)`);
  const { rows } = await outcome(db, [`COPY back FROM '${ROOT}/t.zst' BINARY`], 'TABLE back');
  assert.equal([rows, (await get('copy-to/t.zst')).readUInt32LE()], [await db.rows('TABLE ONLY t'), 0xfd2fb528]);
});

test('the loaders read what it wrote', async () => {
  const query = "(VALUES ('a;b', 'c'), ('d', 'e'), ('f', 'g'), ('Total', 'h'))";
  const expected = await db.rows(query);
  for (const options of ['', "(DELIMITER '|')", '(HEADER)', "(QUOTE '''', FORCE_QUOTE *, HEADER)"]) {
    await db.query(`COPY ${query} TO '${ROOT}/read.csv' ${options}`);
    const more = options.includes('QUOTE') ? ", quote => '''', skip_footer => 0" : '';
    assert.equal(await db.rows(`SELECT * FROM s3file.read('${ROOT}/read.csv'${more})`), expected, options);
  }
});

test("a table's own rows and listed columns go out in every format that can be written", async () => {
  const expected = await db.rows('SELECT at, id FROM ONLY t');
  for (const name of ['t.parquet', 't.jsonl', 't.jsonl.gz', 't.xlsx']) {
    assert.is((await db.query(`COPY t (at, id) TO '${ROOT}/${name}'`)).rowCount, 13);
    const read = `SELECT * FROM s3file.read('${ROOT}/${name}', columns => 'at timestamptz, id int')`;
    assert.equal(await db.rows(read), expected, name);
  }
  await db.query(`COPY t TO '${ROOT}/t.parquet' (COMPRESSION zstd)`);
  assert.equal((await db.table(`SELECT * FROM s3file.read('${ROOT}/t.parquet')`)).columns, ['id', 'name', 'at', 'ok']);
  await db.fails(`COPY t TO '${ROOT}/t.xml'`, '22023', 'format must be', 'parquet');
});

test('a query may change data or read files, and what COPY refuses is refused in every format', async () => {
  await db.query(`CREATE TABLE queue AS SELECT generate_series(1, 3) AS n; CREATE VIEW seen AS TABLE queue;
    CREATE TABLE parted (n int) PARTITION BY LIST (n)`);
  for (const name of ['q.csv', 'q.parquet']) {
    const to = (source) => (path) => `COPY ${source} TO '${path}'`;
    const paths = pathsOf(name);
    const moved = await same(db, paths, to('(DELETE FROM queue WHERE n > 1 RETURNING n)'), 'TABLE queue');
    assert.equal([moved.count, moved.rows], [2, [['1']]]);
    assert.is((await same(db, paths, to("(SELECT * FROM s3file.read('s3://mybucket/data.csv'))"))).count, 3);
    const inReadOnly = (source) => (path) => ['SET TRANSACTION READ ONLY', to(source)(path)];
    assert.is((await same(db, paths, inReadOnly('queue'))).count, 3);
    assert.is((await same(db, paths, inReadOnly('(DELETE FROM queue RETURNING n)'))).code, '25006');
    for (const source of ['(DELETE FROM queue)', '(SELECT 1 INTO made)', 'missing', 't (nope)', 't (twice)'])
      assert.ok((await same(db, paths, to(source))).code, source);
    for (const source of ['seen', 'parted']) await db.fails(to(source)(paths[0]), '42809', 'COPY (SELECT ...) TO');
  }
});

test('a folder is an export, which is replaced only on request', async () => {
  const copy = (options) => `COPY t (id, ok) TO '${ROOT}/folder/' (${options})`;
  await db.query(copy("FORMAT csv, NULL 'NA', DELIMITER ';'"));
  const [, part] = await keys('copy-to/folder/');
  assert.match(String(await get(part)), /^1;false\n2;true\n/);
  await db.fails(copy('FORMAT csv'), '58P02', 'OVERWRITE true');
  assert.is((await db.query(copy('FORMAT parquet, PARTITION_BY (ok), OVERWRITE'))).rowCount, 13);
  const { rows } = await outcome(
    db,
    ['CREATE TABLE flags (ok boolean, id int)', `COPY flags FROM '${ROOT}/folder/'`],
    'TABLE flags ORDER BY id',
  );
  assert.equal(rows, await db.rows('SELECT ok, id FROM ONLY t'));
});

test('a folder can be added to, or have some partitions replaced', async () => {
  const copy = (rows, options) => `COPY (SELECT * FROM (VALUES ${rows}) v(n, k)) TO '${ROOT}/growing/' (${options})`;
  const parted = 'FORMAT csv, HEADER, PARTITION_BY (k)';
  await db.query(copy("(1, 'a'), (2, 'b')", parted));
  await db.query(copy("(3, 'a')", `${parted}, APPEND`));
  await db.query(copy("(4, 'b')", `${parted}, OVERWRITE_PARTITIONS`));
  await db.fails(copy("(5, 'a')", 'FORMAT csv, PARTITION_BY (k), APPEND'), '42804', 'Its header is true');
  const { rows } = await outcome(
    db,
    ['CREATE TABLE grown (n int)', `COPY grown FROM '${ROOT}/growing/_manifest.json' (MANIFEST, HEADER MATCH)`],
    'TABLE grown ORDER BY n',
  );
  assert.equal(rows.flat(), ['1', '3', '4']);
});

test("an export's CSV is read back only with options that agree with its manifest", async () => {
  const rows = [
    ['é', null, 'x'],
    ['b', 'c', 'y'],
  ];
  await db.query(`CREATE TABLE words (a text, b text, k text); INSERT INTO words VALUES ('é', NULL, 'x'), ('b', 'c', 'y');
    CREATE TABLE words_back (LIKE words); CREATE TABLE other_words (a text, k text);
    SELECT s3file.unload('TABLE words', '${ROOT}/words/unloaded/', format => 'csv');
    COPY words TO '${ROOT}/words/bare/' (FORMAT csv);
    COPY words TO '${ROOT}/words/odd/' (FORMAT csv, DELIMITER '|', NULL 'NA');
    COPY words TO '${ROOT}/words/parted/' (FORMAT csv, PARTITION_BY (k))`);
  const copy = (table, name, options) => `COPY ${table} FROM '${ROOT}/words/${name}' ${options}`;
  for (const [table, name, options, words] of [
    ['words_back', 'unloaded/', '', 'HEADER true'],
    ['words_back', 'unloaded/*.csv', 'CSV', 'HEADER true'],
    ['words_back', 'unloaded/_manifest.json', '(MANIFEST)', 'HEADER true'],
    ['words_back', 'bare/', '(HEADER)', 'HEADER false'],
    ['words_back', '{bare,unloaded}/*', '', 'HEADER true'],
    ['words_back (a)', 'odd/', '', "DELIMITER '|', NULL 'NA'"],
    ['words_back', 'odd/', "(DELIMITER '|')", "NULL 'NA'"],
    ['words_back', 'parted/', '', 'column "k"'],
    ['other_words', 'parted/k=y/', '', 'column "k"'],
  ])
    await db.fails(copy(table, name, options), '22023', words);

  // An export is UTF-8 whatever the client's encoding is.
  for (const [name, options] of [
    ['unloaded/', '(HEADER)'],
    ['bare/', ''],
    ['odd/', "(DELIMITER '|', NULL 'NA')"],
  ]) {
    const statements = [
      'SET LOCAL client_encoding = LATIN1',
      copy('words_back', name, options),
      'RESET client_encoding',
    ];
    assert.equal((await outcome(db, statements, 'TABLE words_back')).rows, rows, name);
  }
  assert.is((await outcome(db, [copy('words_back (a, b)', 'parted/', '')])).count, 2);
});

test('an option that would have no effect is refused', async () => {
  for (const [name, options, code, words] of [
    ['no.parquet', "DELIMITER ','", '22023', 'only for CSV'],
    ['no.parquet', 'HEADER', '22023', 'only for CSV'],
    ['no.parquet', 'FORCE_QUOTE *', '0A000', 'FORCE_QUOTE'],
    ['no.parquet', 'FREEZE', '0A000', 'FREEZE'],
    ['no.parquet', 'row_group_size 5', '22023', 'row_group_size'],
    ['no.jsonl', "ENCODING 'LATIN1'", '0A000', 'ENCODING'],
    ['no.csv', 'PARTITION_BY (ok)', '22023', 'folder'],
    ['no.csv', 'APPEND', '22023', 'folder'],
    ['no.parquet', 'APPEND', '22023', 'folder'],
    ['no/', "FORMAT csv, QUOTE '~'", '0A000', 'Name one object'],
    ['no/', 'FORMAT binary', '0A000', 'to a folder'],
    ['no/', 'HEADER', '22023', 'Set FORMAT'],
  ])
    await db.fails(`COPY t TO '${ROOT}/${name}' (${options})`, code, words);
  assert.equal(await keys('copy-to/no'), []);
});

test('notices, other COPYs within it and parallel plans leave its lines alone, and the session goes on', async () => {
  await db.query(`CREATE FUNCTION noisy(n int) RETURNS int LANGUAGE plpgsql AS $$ DECLARE count int; BEGIN
    RAISE NOTICE 'row %', n;
    BEGIN COPY (SELECT 1 / (n - 2) FROM queue) TO '${ROOT}/inner.csv'; EXCEPTION WHEN division_by_zero THEN NULL; END;
    COPY queue TO '${ROOT}/inner.csv'; GET DIAGNOSTICS count = ROW_COUNT; RETURN n * count; END $$`);
  const prepared = { name: 'out', text: `COPY (SELECT noisy(n) FROM generate_series(1, 2) n) TO '${ROOT}/outer.csv'` };
  const { count, notices } = await outcome(db, [prepared, prepared]);
  assert.equal([count, notices], [4, ['row 1', 'row 2', 'row 1', 'row 2']]);
  assert.equal([await textOf('outer.csv'), await textOf('inner.csv')], ['3\n6\n', '1\n2\n3\n']);

  const parallel = `SET LOCAL ${db.major < 16 ? 'force_parallel_mode' : 'debug_parallel_query'} = on`;
  for (const name of ['parallel.csv', 'parallel.parquet'])
    assert.is((await outcome(db, [parallel, `COPY (TABLE queue) TO '${ROOT}/${name}'`])).count, 3);
});

test('a cancel keeps the old object, and leaves no upload', async () => {
  for (const name of ['kept.csv', 'kept.parquet']) {
    await put(`copy-to/${name}`, 'old');
    const query = `SELECT repeat(md5(n::text), 30), CASE WHEN n = 12000 THEN pg_cancel_backend(pg_backend_pid()) END
      FROM generate_series(1, 20000) n`;
    await db.fails(`COPY (${query}) TO '${ROOT}/${name}'`, '57014');
    await until(() => [...s3.bucket.uploads.values()].every(({ key }) => !key.startsWith('copy-to/')));
    assert.is(await textOf(name), 'old');
  }
});

test.run();
