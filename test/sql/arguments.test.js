import { readFileSync } from 'node:fs';
import * as assert from 'uvu/assert';
import { allSettings, argumentsOf, optionNames } from '../../dist/formats/arguments.js';
import { formatNames } from '../../dist/formats/index.js';
import { tableFormats } from '../../dist/sources/index.js';
import { generatedFiles } from '../../dist/tools/install/signatures.js';
import { PROTOCOL, VERSION } from '../../dist/version.js';
import { connect, createDatabase, fails, proxy, put, rows, startSidecar, value } from '../support/index.js';
import { test } from '../support/test.js';

const DATA = "'s3://mybucket/data.csv'";

test('the generated SQL was written from the declarations as they are now', () => {
  for (const [path, text] of Object.entries(generatedFiles(VERSION)))
    assert.fixture(
      readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8'),
      text,
      'Run node scripts/signatures.js',
    );
});

test('every overload has the settings of its formats as arguments, and no others', async () => {
  const ofTables = Object.assign({}, ...tableFormats().map((format) => format.arguments));
  const ofAll = [...new Set(['format', ...optionNames(), ...Object.keys(ofTables)])];
  const expected = { read: ofAll, describe: ofAll };
  for (const { name, arguments: own } of tableFormats())
    Object.assign(expected, { [`${name}_load`]: Object.keys(own), [`${name}_describe`]: Object.keys(own) });
  for (const format of formatNames())
    Object.assign(expected, { [`${format}_load`]: argumentsOf(format), [`${format}_describe`]: argumentsOf(format) });
  for (const [name, settings] of Object.entries(expected)) {
    const overloads = await rows(
      `SELECT to_json(proargnames[:pronargs]), to_json(proargtypes::regtype[]) FROM pg_proc
       WHERE pronamespace = 's3file'::regnamespace AND proname = '${name}'`,
    );
    assert.is(overloads.length, name === 'read' ? 3 : name.endsWith('_load') ? 2 : 1);
    for (const [names, types] of overloads.map((row) => row.map((json) => JSON.parse(json)))) {
      assert.equal(names.toSorted(), ['path', 'options', ...settings].sort());
      for (const setting of settings.filter((each) => each !== 'format' && each !== 'columns'))
        assert.is(
          types[names.indexOf(setting)].replace('timestamp with time zone', 'timestamptz'),
          allSettings()[setting]?.sqlType ?? ofTables[setting],
          setting,
        );
    }
  }
});

test('a setting from after 0.1.0 works as an argument, in options and as a table option', async () => {
  const path = await put('arguments/keep.csv', 'a\n1\n2\n3\n');
  const db = await connect({ database: await createDatabase() });
  await db.query(`CREATE SERVER s FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/');
    CREATE FOREIGN TABLE t () SERVER s OPTIONS (path '${path}', skip_footer '1')`);
  for (const from of [
    `s3file.csv_load('${path}', skip_footer => 1)`,
    `s3file.csv_load('${path}', options => '{"skip_footer": 1}')`,
    `s3file.read('${path}', skip_footer => 1)`,
    't',
  ]) {
    assert.equal(await db.rows(`SELECT * FROM ${from}`), [['1'], ['2']], from);
  }
  await db.fails("ALTER FOREIGN TABLE t OPTIONS (SET skip_footer 'one')", '22023', 'whole number');
  await db.fails(
    `SELECT * FROM s3file.csv_load('${path}', skip_footer => 1, options => '{"skip_footer": 2}')`,
    '22023',
    'both as an argument and in options',
  );
});

test('a point for thousands implies a decimal comma', async () => {
  const path = await put('arguments/thousands.csv', 'n;m\n1.234,5;1.200\n');
  const from = `s3file.csv_load('${path}', thousands_separator => '.', columns => 'n numeric, m numeric')`;
  assert.equal(await rows(`SELECT * FROM ${from}`), [['1234.5', '1200']]);
});

test('the extension and the sidecar have one version and one protocol', async () => {
  assert.is(await value("SELECT extversion FROM pg_extension WHERE extname = 's3file'"), VERSION);
  assert.match(
    readFileSync(new URL('../../fdw/s3file.h', import.meta.url), 'utf8'),
    `#define S3FILE_PROTOCOL "${PROTOCOL}"`,
  );
});

test('arguments go by position, by name or in options, and booleans may be quoted', async () => {
  for (const args of [
    "';', false",
    "header => 'false'",
    `options => '{"header": false}'`,
    `options => '{"header": "off", "quote": null}'`,
  ]) {
    assert.equal(await rows(`SELECT column_2 FROM s3file.csv_load(${DATA}, ${args}) LIMIT 1`), [['name']]);
  }
});

test('a bad argument is named, before any request', async () => {
  for (const [args, ...words] of [
    ["delimiter => ''", 'delimiter must be'],
    ["delimiter => '\"'", 'must not contain the quote'],
    ["quote => 'ab'", 'quote must be one'],
    ["encoding => 'klingon'", 'encoding must name', '"klingon"'],
    ["compression => 'rar'", 'one of auto, gzip'],
    ['skip_rows => -1', 'skip_rows must be'],
    ["sample_size => 'plenty'", 'sample_size must be'],
    ["shard => '3/2'", 'shard must be'],
    ["columns => 'id'", 'a name and a type'],
    ["columns => 'id int, ID text'", 'twice'],
    ["date_format => 'QQ'", 'date_format', 'not understood'],
    ["thousands_separator => '.', decimal_separator => '.'", 'must differ'],
    ["file_column => 'x', invalid_row_column => 'x'", 'both add'],
    [`options => '{"delimeter": ","}'`, 'Perhaps you meant "delimiter"'],
    [`options => '{"records": "a"}'`, 'not an option for csv'],
    [`options => '[]'`, 'JSON object'],
    [`header => true, options => '{"header": false}'`, 'both as an argument and in options'],
  ]) {
    await fails(`SELECT * FROM s3file.csv_load(${DATA}, ${args})`, '22023', ...words);
  }
  await fails("SELECT * FROM s3file.csv_load('/etc/passwd')", '22023', 's3://bucket/key');
  await fails(`SELECT * FROM s3file.csv_load(${DATA}, columns => 'id nonesuch')`, '42704', 'nonesuch', 'column "id"');
  await fails(`SELECT * FROM s3file.csv_load(${DATA}, columns => 'id record')`, '42P16', 'pseudo-type');
  await fails(`SELECT * FROM s3file.csv_load(${DATA}, columns => 'id int); DROP TABLE x; --')`, '42601');
  assert.equal(proxy.requests, []);
});

test('a missing object, bucket or version, and a refused credential, each have their SQLSTATE', async () => {
  await fails(
    "SELECT * FROM s3file.csv_load('s3://mybucket/nope.csv')",
    '58P01',
    's3://mybucket/nope.csv does not exist',
  );
  await fails("SELECT * FROM s3file.csv_load('s3://nobucket/a.csv')", '58P01', 'bucket');
  await fails("SELECT * FROM s3file.csv_load('s3://nobucket/')", '58P01', 'bucket');
  proxy.rule(() => ({ status: 403, code: 'InvalidAccessKeyId' }));
  await fails(`SELECT * FROM s3file.csv_load(${DATA})`, '28000', 'refused the credentials', 'InvalidAccessKeyId');
  proxy.rule(() => ({ status: 403, code: 'AccessDenied' }));
  await fails(`SELECT * FROM s3file.csv_load(${DATA})`, '42501', 'access denied', 'data.csv');
});

test('a stopped sidecar is a clear error, and the session works again once it is back', async () => {
  const sidecar = await startSidecar();
  await rows(`SET s3file.sidecar_url = '${sidecar.url}'`);
  await sidecar.stop();
  await fails(`SELECT * FROM s3file.csv_load(${DATA})`, '08001', 'could not reach the s3file sidecar', 's3file serve');
  await sidecar.restart();
  assert.is(await value(`SELECT count(*) FROM s3file.csv_load(${DATA})`), '3');
  await sidecar.stop();
});

test('a role with no server is refused, before any request', async () => {
  await put('arguments/secret.csv', 'a\n1\n');
  await rows('CREATE ROLE arguments_nobody');
  const session = await connect();
  await session.query('SET ROLE arguments_nobody');
  const path = "'s3://mybucket/arguments/secret.csv'";
  for (const from of [
    `csv_load(${path})`,
    `csv_load(${path}::text) t(a text)`,
    `csv_describe(${path})`,
    `read(${path})`,
    `read(${path}::text, columns => 'a text')`,
    `describe(${path})`,
    `list(${path})`,
    `fingerprint(${path})`,
  ]) {
    await session.fails(`SELECT * FROM s3file.${from}`, '42501');
  }
  await session.fails("SET s3file.sidecar_url = 'http://127.0.0.1:1'", '42501');
  assert.equal(proxy.requests, []);
});

test.run();
