// COPY FROM in the formats that name their fields.
import * as assert from 'uvu/assert';
import { avroFile } from '../support/avro.js';
import { put } from '../support/index.js';
import { test } from '../support/test.js';
import { workbookOf } from '../support/workbooks.js';
import { copyDatabase, outcome } from './copy-support.js';

const ROOT = 's3://mybucket/copy-named';
const FIELDS = ['B', 'a'].map((name) => ({ name, type: 'string' }));
let db;
/** In each, the field B comes first and holds "b", and a holds "a". */
let files;
const exported = async (query, name) => {
  await db.query(`COPY (${query}) TO '${ROOT}/${name}'`);
  return `${ROOT}/${name}`;
};

test.before(async () => {
  db = await copyDatabase();
  await db.query(`CREATE TABLE ab (a text, b text); CREATE TABLE only_a (a text); CREATE TABLE abc (a text, b text, c text);
    CREATE TABLE stamped (n int GENERATED ALWAYS AS IDENTITY, a text, b text, c text DEFAULT 'c')`);
  files = {
    parquet: await exported(`SELECT 'b' AS "B", 'a' AS a`, 'ba.parquet'),
    avro: await put(
      'copy-named/ba.avro',
      avroFile({ type: 'record', name: 'r', fields: FIELDS }, [{ B: 'b', a: 'a' }]),
    ),
    xlsx: await put(
      'copy-named/ba.xlsx',
      workbookOf({
        one: [
          ['B', 'a'],
          ['b', 'a'],
        ],
      }),
    ),
    json: await put('copy-named/ba.jsonl', '{"B":"b","a":"a"}\n'),
    xml: await put('copy-named/ba.xml', '<all><row><B>b</B><a>a</a></row></all>'),
  };
});
test.after(() => db.close());

async function loaded(target, path, more = '') {
  const [table] = target.split(' ');
  const statements = [`TRUNCATE ${table} RESTART IDENTITY`, `COPY ${target} FROM '${path}' ${more}`];
  const { count, rows, message } = await outcome(db, statements, `TABLE ${table}`);
  assert.is(count, rows?.length ?? -1, `${path}: ${message}`);
  return rows;
}

test('fields fill the columns of their names, and a column list chooses among them', async () => {
  for (const [format, path] of Object.entries(files)) {
    const more = format === 'xml' ? "(ROW_ELEMENT 'row')" : `(FORMAT '${format}')`;
    assert.equal(await loaded('ab', path, more), [['a', 'b']], format);
    assert.equal(await loaded('ab (b, a)', path, more), [['a', 'b']], format);
    assert.equal(await loaded('ab (a)', path, more), [['a', null]], format);
    assert.equal(await loaded('stamped', path, more), [['1', 'a', 'b', 'c']], format);
    assert.equal(await loaded('ab', path, `${more} WHERE a = 'z'`), [], format);
  }
});

test('a field with no column is an error, and so is a column with neither a field nor a default', async () => {
  for (const format of ['parquet', 'avro', 'xlsx', 'json']) {
    const path = files[format];
    const { code, message } = await outcome(db, [`COPY only_a FROM '${path}'`]);
    assert.ok(code && message.includes('"B"'), `${format}: ${message}`);
    assert.equal(await loaded('only_a', path, '(IGNORE_EXTRA_COLUMNS)'), [['a']]);
    // A record has only the keys that it needs.
    if (format !== 'json') {
      await db.fails(`COPY abc FROM '${path}'`, '42703', path, 'column "c"', 'ALLOW_MISSING_COLUMNS true');
      await db.fails(`COPY stamped (a, c) FROM '${path}'`, '42703', 'column "c"');
    }
    assert.equal(await loaded('abc', path, format === 'json' ? '' : '(ALLOW_MISSING_COLUMNS)'), [['a', 'b', null]]);
  }
  assert.equal(await loaded('stamped (a, b, c)', files.json), [['1', 'a', 'b', null]]);
  await db.fails(`COPY abc (a, c) FROM '${files.json}'`, '42703', '"B"', 'listed column "c"', 'ALLOW_MISSING_COLUMNS');
  assert.equal(await loaded('abc (a, c)', files.json, '(ALLOW_MISSING_COLUMNS)'), [['a', null, null]]);
  await db.query('CREATE TABLE defaults (n int DEFAULT 1)');
  const { code } = await outcome(db, [`COPY defaults FROM '${await put('copy-named/bare.jsonl', '{}\n')}'`]);
  assert.ok(code);
});

test('the files of a folder may order their fields as they like, but must fill the same columns', async () => {
  await exported("SELECT 'a1' AS a, 'b1' AS b", 'folder/c=x/1.parquet');
  await exported("SELECT 'b2' AS b, 'a2' AS a", 'folder/c=y/2.parquet');
  assert.equal(await loaded('abc', `${ROOT}/folder/`), [
    ['a1', 'b1', 'x'],
    ['a2', 'b2', 'y'],
  ]);
  assert.equal(await loaded('abc (a, c)', `${ROOT}/folder/*/2.parquet`, "(FILE_COLUMN 'c')"), [
    ['a2', null, `${ROOT}/folder/c=y/2.parquet`],
  ]);
  await exported("SELECT 'a1' AS a, 'b1' AS b", 'grown/1.parquet');
  await exported("SELECT 'a2' AS a, 'b2' AS b, 'c2' AS c", 'grown/2.parquet');
  await db.fails(`COPY stamped FROM '${ROOT}/grown/'`, '42703', '1.parquet', '"c"', 's3file.ingest');
  assert.equal(await loaded('abc', `${ROOT}/grown/`, '(ALLOW_MISSING_COLUMNS)'), [
    ['a1', 'b1', null],
    ['a2', 'b2', 'c2'],
  ]);
  assert.equal(await loaded('ab', `${ROOT}/none/`, '(FORMAT parquet, ALLOW_EMPTY)'), []);
});

test('nothing in a workbook or in an array of arrays is guessed', async () => {
  const body = [
    ['ash', 1],
    ['elm', 2],
    ['oak', 4],
    ['Total', 7],
  ];
  const expected = body.map((row) => row.map(String));
  const titled = await put('copy-named/titled.xlsx', workbookOf({ one: [['Report'], [], ['a', 'b'], ...body] }));
  await db.fails(`COPY ab FROM '${titled}'`, '42703', '"Report"');
  assert.equal(await loaded('ab', titled, '(SKIP_ROWS 2)'), expected);
  assert.equal(await loaded('ab', titled, "(RANGE 'A3:B', SKIP_FOOTER 1)"), expected.slice(0, -1));
  const bare = await put('copy-named/bare.xlsx', workbookOf({ one: body }));
  await db.fails(`COPY ab FROM '${bare}'`, '42703', '"ash"');
  assert.equal(await loaded('ab', bare, '(HEADER false)'), expected);

  const arrays = await put('copy-named/arrays.json', JSON.stringify(body));
  await db.query('CREATE TABLE numbered (column_1 text, column_2 text)');
  for (const copy of [
    `ab FROM '${arrays}'`,
    `ab (a, b) FROM '${arrays}'`,
    `ab (a, b) FROM '${arrays}' (HEADER false)`,
  ]) {
    const { code, rows } = await outcome(db, [`COPY ${copy}`], 'TABLE ab');
    assert.ok(code, `${copy}: ${rows}`);
  }
  assert.equal(await loaded('numbered', arrays, '(HEADER false)'), expected);
  const named = await put(
    'copy-named/named.json',
    JSON.stringify([
      ['b', 'a'],
      ['x', 'y'],
    ]),
  );
  assert.equal(await loaded('ab', named), [['y', 'x']]);
});

test('lake tables, lines and logs load as their loaders read them', async () => {
  for (const [path, more, loader] of [
    ['tables/orders/', '', 'iceberg'],
    ['tables/events/', '', 'delta'],
    ['tables/events/', '(FORMAT delta, VERSION 0)', 'delta'],
    ['books.xml', '', 'xml'],
    ['messages.txt', '(FORMAT txt)', 'txt'],
    ['aws/s3-access/', '(FORMAT s3_access_log)', 's3_access_log'],
    ['aws/cloudtrail/', '(FORMAT cloudtrail)', 'cloudtrail'],
  ]) {
    const call = `s3file.${loader}_load('s3://mybucket/${path}'${more.includes('VERSION') ? ', version => 0' : ''})`;
    const { columns } = await db.table(`SELECT * FROM ${call}`);
    const select = `SELECT ${columns.toReversed().map((name) => `"${name}"`)} FROM ${call}`;
    await db.query(`DROP TABLE IF EXISTS mirror; CREATE TABLE mirror AS ${select} WITH NO DATA`);
    assert.equal(await loaded('mirror', `s3://mybucket/${path}`, more), await db.rows(select), path);
  }
  await db.fails("COPY ab FROM 's3://mybucket/tables/orders/'", '42703', 'no column for field', 'IGNORE_EXTRA_COLUMNS');
  await db.fails("COPY ab (a) FROM 's3://mybucket/tables/orders/'", '42703', 'no field for column "a"');
});

test('values of any type keep through batches, and domains are checked', async () => {
  await db.query(`CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0); CREATE TYPE mood AS ENUM ('low', 'high');
    CREATE TABLE typed (n positive, s varchar(400), x numeric(9,2), at timestamptz, tags text[], doc jsonb, m mood, raw bytea, acl aclitem);
    CREATE TABLE typed_back (LIKE typed);
    INSERT INTO typed SELECT n, nullif(repeat('é', n % 400), ''), n / 7.0, to_timestamp(n * 1e5), ARRAY[n::text, NULL],
      jsonb_build_object('n', n), 'high', int4send(n), makeaclitem(10, 10, 'SELECT', false) FROM generate_series(1, 2500) n`);
  for (const name of ['typed.parquet', 'typed.jsonl']) {
    const statements = [`COPY typed_back FROM '${await exported('TABLE typed', name)}'`];
    const differing = 'SELECT typed::text FROM typed EXCEPT ALL SELECT typed_back::text FROM typed_back';
    assert.equal(await outcome(db, statements, differing), { count: 2500, rows: [], notices: [] });
  }
  await db.fails(
    `COPY typed (n) FROM '${await put('copy-named/d.jsonl', '{"n":1}\n{"n":0}\n')}'`,
    '23514',
    'd.jsonl, line 2',
  );
  await db.fails(
    `COPY typed (n) FROM '${await put('copy-named/e.jsonl', '{"n":1}\n{"n":null}\n')}'`,
    '23502',
    'e.jsonl',
  );
});

test('names and values keep in a database that is not UTF-8', async () => {
  const latin = await copyDatabase({ encoding: 'LATIN1' });
  await latin.query(`CREATE TABLE t ("é" text); INSERT INTO t VALUES ('ü')`);
  for (const target of ['é.parquet', 'é.csv']) {
    const [path, more] = [`${ROOT}/latin/${target}`, target.endsWith('csv') ? '(HEADER)' : ''];
    const { rows } = await outcome(latin, [`COPY t TO '${path}' ${more}`, `COPY t FROM '${path}' ${more}`], 'TABLE t');
    assert.equal(rows, [['ü'], ['ü']], target);
  }
  await latin.close();
});

test('errors name the object and the row, and their hints can be followed as written', async () => {
  await db.query('CREATE TABLE keyed (n int PRIMARY KEY); CREATE TABLE lenient (n int, bad_row text)');
  await exported('SELECT generate_series(1, 3) AS n', 'keys/1.parquet');
  const second = await exported('SELECT unnest(ARRAY[4, 2]) AS n', 'keys/2.parquet');
  await exported('SELECT 9 AS n', 'keys/3.parquet');
  assert.is((await db.fails(`COPY keyed FROM '${ROOT}/keys/'`, '23505')).where, `COPY keyed, row 2\nreading ${second}`);

  const path = await put('copy-named/bad.jsonl', '{"n":1}\n{"n":"-"}\n');
  await db.fails(`COPY keyed FROM '${path}'`, '22P02', `${path}, line 2`, "INVALID_ROW_COLUMN 'bad_row'");
  assert.equal((await loaded('lenient', path, "(INVALID_ROW_COLUMN 'bad_row')"))[1], [null, '{"n":"-"}']);
  assert.equal((await loaded('lenient', path, "(NULL '-', ENCODING 'UTF8', ON_ERROR stop)"))[1], [null, null]);
});

test('an option that would have no effect is refused', async () => {
  for (const [options, code, words] of [
    ["DELIMITER ','", '0A000', 'DELIMITER cannot be used with format parquet'],
    ['FORCE_NULL (a)', '0A000', 'FORCE_NULL'],
    ['ON_ERROR ignore', '0A000', 's3file.ingest'],
    ['REJECT_LIMIT 3', '0A000', 'REJECT_LIMIT'],
    ["COLUMNS 'a'", '0A000', 'List the columns'],
    ['HEADER', '22023', 'header'],
    ["NULL ''", '22023', 'null_string'],
    ['match_by position', '22023', 'match_by'],
  ])
    await db.fails(`COPY ab FROM '${files.parquet}' (${options})`, code, words);
});

test.run();
