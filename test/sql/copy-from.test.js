// COPY FROM in PostgreSQL's own formats does what it does with a local file.
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { zipOf } from '../support/bundles.js';
import { connect, gate, proxy, put, until } from '../support/index.js';
import { runs, seeded } from '../support/mutate.js';
import { test } from '../support/test.js';
import { copyDatabase, outcome, putTwice, randomDialect, same } from './copy-support.js';

const ROOT = 's3://mybucket/copy-from';
let db;
test.before(async () => {
  db = await copyDatabase();
  await db.query(`CREATE TABLE t (id int, name text DEFAULT 'none', day date); CREATE TABLE pairs (a text, b text)`);
});
test.after(() => db.close());

const NAMES = ['ash', 'Total', '', 'NA', 'é', ' a ', 'a,b', 'a;b', 'x"y', "x'y", 'two\nlines', 'a\\tb', '\\N', '\\.'];

function randomFile(random, { format, marks }, columns, header) {
  const { delimiter, quote, escape: escaping = quote } = marks;
  const spell = (value) => {
    if (value === null) return marks.null;
    if (format === 'text') return value.replace(/[\n,; ]|\\(?=\.)/g, '\\$&');
    const isPlain = /^[\wé/-]*$/.test(value) && random(4) > 0;
    const escaped = [...value].map((mark) => (mark === quote || mark === escaping ? escaping + mark : mark));
    return isPlain ? value : quote + escaped.join('') + quote;
  };
  const values = {
    id: () => random.pick(['1', '2', '30', '-4', null]),
    name: () => random.pick([...NAMES, null]),
    day: () => random.pick(['2024-06-01', '01/02/2024', '03/04/05', null]),
  };
  const lines = Array.from({ length: random(5) }, () => columns.map((name) => spell(values[name]())).join(delimiter));
  if (header) lines.unshift((random(8) ? columns : columns.toReversed()).join(delimiter));
  if (random(8) === 0) lines.splice(random(lines.length + 1), 0, random.pick(['', 'Total', `${quote}open`, '\\.']));
  // A local COPY drops what follows the marker, and ours refuses it.
  if (lines.includes('\\.')) lines.length = lines.indexOf('\\.') + 1;
  const end = random.pick(['\n', '\n', '\r\n']);
  const text = lines.join(end) + (random(5) && lines.length > 0 ? end : '');
  return Buffer.from(text, random(12) && /LATIN|WIN/.test(marks.encoding) ? 'latin1' : 'utf8');
}

function randomCopy(random) {
  const dialect = randomDialect(random, ['csv', 'csv', 'text']);
  const { options, format } = dialect;
  const list = random.pick([undefined, undefined, ['name', 'id'], ['day', 'id'], ['name']]);
  const columns = list ?? ['id', 'name', 'day'];
  const header = random.pick(['', 'HEADER', 'HEADER false', 'HEADER match']);
  if (header) options.push(header);
  for (const force of ['FORCE_NULL', 'FORCE_NOT_NULL'])
    if (random(format === 'csv' ? 4 : 40) === 0) options.push(`${force} (${random.pick(['name', 'name', 'id'])})`);
  if (db.major >= 16 && random(5) === 0) options.push(`DEFAULT 'ash'`);
  if (db.major >= 17 && random(3) === 0) options.push('ON_ERROR ignore');
  const where = random.pick(['', '', 'WHERE id > 1', "WHERE name <> 'Total'"]);
  // In a table that has been emptied, the rows lie in the order in which they came.
  const setUp = `TRUNCATE t; SET LOCAL DateStyle = '${random.pick(['ISO, MDY', 'ISO, DMY', 'German'])}'`;
  return {
    file: () => randomFile(random, dialect, columns, header && header !== 'HEADER false'),
    setUp,
    copy: (path) => `COPY t ${list ? `(${list})` : ''} FROM '${path}' (${options}) ${where}`,
  };
}

test('random files and options give the rows, the count or the error of a local COPY', async () => {
  const seen = { loaded: 0, refused: 0 };
  for (let seed = 0; seed < runs(70); seed++) {
    const { file, setUp, copy } = randomCopy(seeded(seed));
    const paths = await putTwice(db, `copy-from/random/${seed}`, file());
    const { count, code } = await same(db, paths, (path) => [setUp, copy(path)], 'TABLE t');
    if (count > 0) seen.loaded++;
    if (code) seen.refused++;
  }
  assert.ok(seen.loaded > 15 && seen.refused > 5, JSON.stringify(seen));
});

test('a folder of random files gives what one local COPY for each of them does', async () => {
  let loaded = 0;
  for (let seed = 1000; seed < 1000 + runs(40); seed++) {
    const { file, setUp, copy } = randomCopy(seeded(seed));
    const locals = [];
    for (const [index, content] of [file(), file(), file()].entries()) {
      const [, local] = await putTwice(db, `copy-from/folders/${seed}/${index}`, content);
      // An empty file among others is passed over, even where it lacks a header to match.
      if (content.length > 0) locals.push(local);
    }
    const ours = await outcome(db, [setUp, copy(`${ROOT}/folders/${seed}/`)], 'TABLE t');
    const theirs = await outcome(db, [setUp, ...locals.map(copy)], 'TABLE t');
    // ON_ERROR's notice counts the rows of all the files.
    assert.equal({ ...ours, notices: [] }, { ...theirs, notices: [] }, `${seed}: ${JSON.stringify([ours, theirs])}`);
    if (ours.count > 0) loaded++;
  }
  assert.ok(loaded > 5);
});

test('no line is taken for a title, a header, a footer or a total', async () => {
  const paths = await putTwice(db, 'copy-from/report.csv', 'Sales report,\nname,amount\nash,1\nelm,2\n,\nTotal,3\n');
  const all = await same(db, paths, (path) => `COPY pairs FROM '${path}' CSV`, 'TABLE pairs');
  assert.equal([all.count, all.rows[0], all.rows.at(-1), all.notices], [6, ['Sales report', null], ['Total', '3'], []]);
  assert.is((await outcome(db, [`COPY pairs FROM '${paths[0]}'`])).count, 6);
  assert.is((await outcome(db, [`COPY pairs FROM '${paths[0]}' (HEADER)`])).count, 5);
});

test('an end-of-data marker may end a file, and never drops rows', async () => {
  const far = '\n'.repeat(200_000);
  for (const [index, [rest, count]] of [
    ['', 1],
    ['\r\n \n', 1],
    [far, 1],
    ['c,d\n'],
    ['é'],
    [`${far}c,d\n`],
  ].entries()) {
    const path = await put(`copy-from/marked/${index}/a`, `a,b\n\\.\n${rest}`);
    // From PostgreSQL 18 on, CSV has no such marker.
    for (const format of db.major < 18 ? ['text', 'csv'] : ['text']) {
      for (const [from, encoding] of [
        [path, 'UTF8'],
        [path, 'LATIN1'],
        [`${path}*`, 'UTF8'],
      ]) {
        if (from !== path) await put(`${path}2`, '');
        const copy = `COPY pairs FROM '${from}' (FORMAT ${format}, DELIMITER ',', ENCODING '${encoding}')`;
        if (count) assert.is((await outcome(db, [copy])).count, count, copy);
        else await db.fails(copy, '22P04', `${path}, line 2`, 'end-of-data marker');
      }
    }
  }
});

test('a file that is no data is not loaded with the others', async () => {
  await put('copy-from/stray/a.csv', 'a\n');
  await put('copy-from/stray/README.md', 'Words\n');
  for (const options of ['', '(FORMAT csv)'])
    await db.fails(`COPY pairs (a) FROM '${ROOT}/stray/' ${options}`, '22P04', 'README.md', 'glob');
});

test('a table whose rows Citus or TimescaleDB keeps elsewhere is refused', async () => {
  const path = await put('copy-from/routed.csv', 'a,b\n');
  // These stand in for the two extensions' catalogs.
  const setUp = `SET LOCAL allow_system_table_mods = on; CREATE TABLE sharded (LIKE pairs); CREATE TABLE chunked (LIKE pairs);
    CREATE TABLE pg_catalog.pg_dist_partition AS SELECT 'sharded'::regclass AS logicalrelid;
    CREATE SCHEMA _timescaledb_catalog;
    CREATE TABLE _timescaledb_catalog.hypertable AS SELECT current_schema AS schema_name, 'chunked'::name AS table_name;
    CREATE EXTENSION tcn; UPDATE pg_extension SET extname = 'citus' WHERE extname = 'tcn';
    CREATE EXTENSION lo; UPDATE pg_extension SET extname = 'timescaledb' WHERE extname = 'lo'`;
  for (const [statement, extension] of [
    [`sharded FROM '${path}'`, 'citus'],
    [`chunked FROM '${path}'`, 'timescaledb'],
    [`chunked TO '${ROOT}/routed.parquet'`, 'timescaledb'],
  ]) {
    const { code, message } = await outcome(db, [setUp, `COPY ${statement}`]);
    assert.is(code, '0A000', message);
    assert.match(message, extension);
  }
  assert.is((await outcome(db, [setUp, `COPY pairs FROM '${path}'`])).count, 1);
});

test('the option names the format, or else the extension does, or else it is text', async () => {
  for (const [name, content, options, expected] of [
    ['a.csv', 'a,"b"\n', '', 'b'],
    ['a.CSV.gz', gzipSync('a,"b"\n'), '', 'b'],
    ['a.tsv', 'a\t"b"\n', '', 'b'],
    ['a.psv', 'a|"b"\n', '', 'b'],
    ['b.tsv', 'a;"b"\n', "(DELIMITER ';')", 'b'],
    ['c.tsv', 'a,"b"\n', '(FORMAT csv)', 'b'],
    ['a.txt', 'a\t"b"\n', '', '"b"'],
    ['plain', 'a\t"b"\n', '', '"b"'],
    ['b.csv', 'a\t"b"\n', '(FORMAT text)', '"b"'],
    ['a.parquet', 'a,"b"\n', '(FORMAT csv)', 'b'],
    ['a.dat', gzipSync('a\t"b"\n'), '(FORMAT tsv, COMPRESSION gzip)', 'b'],
    ['one.zip', zipOf({ 'a.csv': 'a,"b"\n' }), '', 'b'],
    ['two.zip', zipOf({ 'a.csv': 'a,"b"\n', 'a.json': '{}' }), "(MEMBER '*.csv')", 'b'],
  ]) {
    const copy = `COPY pairs FROM '${await put(`copy-from/named/${name}`, content)}' ${options}`;
    assert.equal(await outcome(db, [copy], 'TABLE pairs'), { count: 1, rows: [['a', expected]], notices: [] }, name);
  }
  await db.fails(`COPY pairs FROM '${ROOT}/named/a.?sv'`, '22023', 'several kinds', 'a.csv', 'a.psv', 'FORMAT');
  await db.fails(`COPY pairs FROM '${ROOT}/named/a.csv' (FORMAT orc)`, '22023', '"orc" not recognized', 'parquet');
  await db.fails(`COPY pairs FROM '${ROOT}/named/none.csv'`, '58P01', 'none.csv');
  await db.fails(`COPY pairs FROM '${ROOT}/none/'`, '58P01', 'ALLOW_EMPTY true');
  assert.is((await db.query(`COPY pairs FROM '${ROOT}/none/' (ALLOW_EMPTY)`)).rowCount, 0);
});

test('statements that PostgreSQL refuses are refused in the same words', async () => {
  const paths = await putTwice(db, 'copy-from/refused.csv', '1,a\n');
  await db.query(`CREATE TABLE made (n int, s text, twice int GENERATED ALWAYS AS (2 * n) STORED);
    CREATE VIEW seen AS SELECT n, s FROM made; CREATE SEQUENCE counter`);
  for (const statement of [
    'missing FROM $ CSV',
    'seen FROM $ CSV',
    'counter FROM $ CSV',
    'made (n, n) FROM $ CSV',
    'made (n, nope) FROM $ CSV',
    'made (n, twice) FROM $ CSV',
    'made FROM $ (FORMAT csv, HEADER, HEADER)',
    'made FROM $ (FORMAT csv, FORMAT text)',
    'made FROM $ (FORMAT csv, skip_rows 1)',
    'made FROM $ (FORMAT csv, FORCE_QUOTE *)',
    "made FROM $ (FORMAT csv, DELIMITER 'ab')",
    "made FROM $ (FORMAT csv, ENCODING 'nope')",
    'made FROM $ (FORMAT csv, FREEZE)',
    'made FROM $ (FORMAT binary)',
    'made FROM $ CSV WHERE n',
    'made FROM $ CSV WHERE n IN (SELECT 1)',
    'made FROM $ CSV WHERE sum(n) > 0',
    'made FROM $ CSV WHERE twice > 0',
    'made FROM $ CSV WHERE made IS NULL',
  ]) {
    const { code } = await same(db, paths, (path) => `COPY ${statement.replace('$', `'${path}'`)}`);
    assert.ok(code, statement);
  }
  const inReadOnly = (table) => (path) => ['SET TRANSACTION READ ONLY', `COPY ${table} FROM '${path}' CSV`];
  await db.query('CREATE TEMP TABLE scratch (n int, s text)');
  assert.is((await same(db, paths, inReadOnly('made'))).code, '25006');
  assert.is((await same(db, paths, inReadOnly('scratch'))).count, 1);
});

test('the options of PostgreSQL 16 to 18 are obeyed or refused as there, for one file and for several', async () => {
  const paths = await putTwice(db, 'copy-from/newer/1.csv', '1,D\nx,a\n2,""\ny,b\n');
  await put('copy-from/newer/2.csv', '');
  for (const options of [
    "DEFAULT 'D'",
    'ON_ERROR ignore',
    "ON_ERROR ignore, DEFAULT 'D', FORCE_NULL *",
    'ON_ERROR ignore, LOG_VERBOSITY verbose',
    'ON_ERROR ignore, LOG_VERBOSITY silent',
    'ON_ERROR ignore, REJECT_LIMIT 1',
    'ON_ERROR ignore, REJECT_LIMIT 2',
  ]) {
    const copy = (path) => `COPY t (id, name) FROM '${path}' (FORMAT csv, ${options})`;
    for (const path of [paths[0], `${ROOT}/newer/`]) {
      const [ours, theirs] = [
        await outcome(db, [copy(path)], 'TABLE t'),
        await outcome(db, [copy(paths[1])], 'TABLE t'),
      ];
      assert.equal({ ...ours, where: '' }, { ...theirs, where: '' }, options);
    }
  }
});

test('defaults, identities, generated columns, partitions and triggers work as in one local COPY', async () => {
  await db.query(`
    CREATE TABLE busy (n int GENERATED ALWAYS AS IDENTITY, gone int, k int, s text DEFAULT 'x', twice int GENERATED ALWAYS AS (2 * k) STORED)
      PARTITION BY RANGE (k);
    ALTER TABLE busy DROP gone;
    CREATE TABLE busy_low PARTITION OF busy FOR VALUES FROM (0) TO (3); CREATE TABLE busy_high PARTITION OF busy DEFAULT;
    CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      IF TG_LEVEL = 'ROW' THEN RETURN CASE WHEN NEW.k <> 4 THEN NEW END; END IF;
      IF TG_WHEN = 'AFTER' THEN RAISE NOTICE 'after %', (SELECT count(*) FROM added); ELSE RAISE NOTICE 'before'; END IF;
      RETURN NULL; END $$;
    CREATE TRIGGER a BEFORE INSERT ON busy EXECUTE FUNCTION tell();
    CREATE TRIGGER b BEFORE INSERT ON busy_high FOR EACH ROW EXECUTE FUNCTION tell();
    CREATE TRIGGER c AFTER INSERT ON busy REFERENCING NEW TABLE AS added EXECUTE FUNCTION tell()`);
  const [one, local] = await putTwice(db, 'copy-from/busy.csv', 'k\n1\n4\n5\n2\n7\n');
  await put('copy-from/busy/a.csv', 'k\n1\n4');
  await put('copy-from/busy/b.csv.gz', gzipSync('k\r\n5\r\n2\r\n7\r\n'));
  const named = await put('copy-from/busy.jsonl', [1, 4, 5, 2, 7].map((k) => `{"k":${k}}\n`).join(''));
  const copy = (path) => [
    'TRUNCATE busy RESTART IDENTITY',
    `COPY busy (k) FROM '${path}' ${path === named ? '' : 'CSV HEADER'} WHERE k <> 7`,
  ];
  for (const path of [one, `${ROOT}/busy/`, named]) {
    const { count, notices } = await same(db, [path, local], copy, 'SELECT tableoid::regclass, * FROM busy');
    assert.equal([count, notices], [3, ['before', 'after 3']]);
  }
});

test('FREEZE freezes, in every way that rows come', async () => {
  await db.query('CREATE EXTENSION pg_visibility');
  await put('copy-from/frozen/1.csv', '1\n');
  for (const path of [
    await put('copy-from/frozen/2.csv', '2\n'),
    `${ROOT}/frozen/`,
    await put('copy-from/frozen.jsonl', '{"n":1}'),
  ]) {
    for (const freeze of [true, false]) {
      const statements = ['CREATE TABLE cold (n int)', `COPY cold FROM '${path}' (FREEZE ${freeze})`];
      const { rows } = await outcome(db, statements, "SELECT all_frozen FROM pg_visibility_map('cold')");
      assert.equal(rows, [[freeze ? 't' : 'f']], path);
    }
  }
});

test('a large file comes whole, in ranges or packed, and in binary too', async () => {
  await db.query(`CREATE TABLE big (n int, s text);
    COPY (SELECT n, repeat(md5(n::text) || E'é"\\n', 20) FROM generate_series(1, 8000) n) TO '${db.folder}/big.csv' CSV;
    COPY (SELECT n, repeat('é', n) FROM generate_series(1, 600) n) TO '${db.folder}/big.bin' BINARY`);
  const look = 'SELECT md5(string_agg(big::text, $$ $$ ORDER BY n)) FROM big';
  const [text, binary] = ['csv', 'bin'].map((extension) => readFileSync(`${db.folder}/big.${extension}`));
  const packed = gzipSync(text, { level: 1 });
  const check = async (path, local, format) =>
    (await same(db, [path, `${db.folder}/${local}`], (from) => `COPY big FROM '${from}' ${format}`, look)).count;
  assert.is(await check(await put('copy-from/big.csv', text), 'big.csv', 'CSV'), 8000);
  assert.is(await check(await put('copy-from/big.csv.gz', packed), 'big.csv', 'CSV'), 8000);
  assert.is(await check(await put('copy-from/bins/1', binary), 'big.bin', 'BINARY'), 600);
  await put('copy-from/bins/2', binary);
  assert.is((await outcome(db, [`COPY big FROM '${ROOT}/bins/' BINARY`])).count, 1200);

  await db.fails(`COPY big FROM '${await put('copy-from/cut.csv.gz', packed.subarray(0, -9))}'`, '22P04', 'cut.csv.gz');
  proxy.rule(({ method }) => method === 'GET' && { dropRange: true });
  assert.is(await check(`${ROOT}/big.csv`, 'big.csv', 'CSV'), 8000);
});

test('an error names the object and its line, also when the row was held for a batch', async () => {
  await db.query('CREATE TABLE keyed (n int PRIMARY KEY)');
  await put('copy-from/keys/a.csv', 'n\n1\n2\n');
  await put('copy-from/keys/b.csv', 'n\n3\n4\n1\n');
  const bad = await put('copy-from/keys/c.csv', 'n\n5\nsix\n');
  const whereOf = async (path, code) => (await db.fails(`COPY keyed FROM '${path}' (HEADER)`, code)).where;
  for (const path of [bad, `${ROOT}/keys/[ac].csv`])
    assert.is(await whereOf(path, '22P02'), `COPY keyed, line 3, column n: "six"\nreading ${bad}`);
  await put('copy-from/keys/c.csv', 'n\n5\n');
  assert.is(await whereOf(`${ROOT}/keys/`, '23505'), `COPY keyed, line 4\nreading ${ROOT}/keys/b.csv`);
  assert.is(await db.value('SELECT count(*) FROM keyed'), '0');
});

test('it runs in functions, in its own triggers, and as a prepared statement', async () => {
  const inner = await put('copy-from/nested/1.csv', 'a,b\n');
  await put('copy-from/nested/2.csv', 'c,d\n');
  await db.query(`CREATE TABLE outer_pairs (LIKE pairs);
    CREATE FUNCTION again() RETURNS trigger LANGUAGE plpgsql AS $$ DECLARE n int; BEGIN
      BEGIN COPY t FROM '${ROOT}/nested/'; EXCEPTION WHEN data_exception THEN NULL; END;
      COPY pairs FROM '${ROOT}/nested/' WHERE a <> 'c'; GET DIAGNOSTICS n = ROW_COUNT; NEW.b := NEW.b || n; RETURN NEW; END $$;
    CREATE TRIGGER again BEFORE INSERT ON outer_pairs FOR EACH ROW EXECUTE FUNCTION again();
    CREATE FUNCTION in_sql() RETURNS void LANGUAGE sql AS $$ COPY outer_pairs FROM '${inner}' $$`);
  const prepared = { name: 'copy', text: `COPY outer_pairs FROM '${ROOT}/nested/' WHERE b <> 'x'` };
  const { count, rows } = await outcome(
    db,
    [prepared, prepared, 'SELECT in_sql()'],
    "SELECT string_agg(a || b, ' '), (SELECT count(*) FROM pairs) FROM outer_pairs",
  );
  assert.equal([count, rows], [4, [['ab1 cd1 ab1 cd1 ab1', '5']]]);
});

test('it shows in pg_stat_progress_copy, and a cancel leaves nothing', async () => {
  await put('copy-from/slow/1.csv', 'a,b\nc,d\n');
  await put('copy-from/slow/2.csv', 'e,f\n');
  await put('copy-from/slow/3.csv', 'g,h\n');
  const { resume, resumed } = gate();
  proxy.rule(({ method, key }) => method === 'GET' && key?.endsWith('slow/3.csv') && { before: () => resumed });
  const watcher = await connect({ database: db.database });
  const failed = db.fails(`COPY pairs FROM '${ROOT}/slow/'`, '57014');
  const progress = `SELECT command, relid::regclass FROM pg_stat_progress_copy WHERE pid = ${db.processID} AND bytes_processed > 0`;
  await until(async () => (await watcher.rows(progress)).length > 0);
  assert.equal(await watcher.rows(progress), [['COPY FROM', 'pairs']]);
  await watcher.query(`SELECT pg_cancel_backend(${db.processID})`);
  await failed;
  resume();
  await watcher.end();
  assert.is(await db.value('SELECT count(*) FROM pairs'), '0');
});

test.run();
