// How the format is told from a file's name and first bytes, and s3file.list of one level.
import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { duckFile } from '../formats/parquet-files.js';
import { fails, put, rows, table, value } from '../support/index.js';
import { call } from '../support/load.js';
import { test } from '../support/test.js';

const B = 's3://mybucket/front-door/';
const formatOf = (path, args) => value(`SELECT DISTINCT detected->>'format' FROM ${call('describe', path, args)}`);
const parquet = async () => (await duckFile("SELECT 1 AS id, 'fig' AS item")).bytes;

const SAMPLES = {
  csv: 'id,item\n1,fig\n2,yam\n',
  json: '{"id":1,"item":"fig"}\n',
  xml: '<rows><row><id>1</id><item>fig</item></row></rows>',
};

test('each format is found whatever the name says', async () => {
  for (const [format, content] of Object.entries({ ...SAMPLES, parquet: await parquet() })) {
    for (const name of ['none', 'a.txt', 'a.log', 'a.dat', 'a.csv', 'a.json', 'a.xml']) {
      const path = await put(`${B}named/${format}/${name}`, content);
      const found = await table(`SELECT id, item FROM ${call('read', path)} LIMIT 1`);
      assert.equal([await formatOf(path), ...found.rows], [format, ['1', 'fig']], `${format} as ${name}`);
    }
  }
});

test('the first bytes are unpacked and decoded', async () => {
  assert.is(await formatOf(await put(`${B}packed`, gzipSync(SAMPLES.json))), 'json');
  const wide = await put(`${B}wide.txt`, Buffer.from('\uFEFFid\titem\n1\tfig\n', 'utf16le'));
  assert.is(await formatOf(wide, { encoding: 'UTF-16' }), 'csv');
});

test('logs and prose are text, though they hold commas, brackets and angles', async () => {
  for (const [index, content] of [
    '2024-06-01 10:00:00,123 INFO started\n2024-06-01 10:00:01,456 WARN slow\n',
    '[2024-06-01 10:00:00] started\n[2024-06-01 10:00:01] stopped\n',
    '[1] started\n[2] stopped\n',
    '<34>Oct 11 22:14:15 host su: failed\n<34>Oct 11 22:14:16 host su: failed\n',
    'It was late, and the shop was shut.\nWe went home, since it rained.\n',
    'one\ntwo, three\nfour\n',
    '{name} is a template\n',
  ].entries()) {
    assert.is(await formatOf(await put(`${B}text/${index}.log`, content)), 'txt', content);
  }
});

test('a CSV is no JSON or XML for the brackets in its header', async () => {
  for (const [index, header] of ['[id],[item]', '<DATE>,<OPEN>', '{a},{b}', '[1],[2]'].entries()) {
    const path = await put(`${B}brackets/${index}.csv`, `${header}\nx,fig\ny,yam\n`);
    assert.equal(await rows(`SELECT count(*) FROM ${call('read', path)}`), [['2']], header);
  }
});

test('format, and an argument that only one format takes, are obeyed', async () => {
  const path = await put(`${B}obeyed.txt`, 'a b\n1 2\n');
  assert.equal([await formatOf(path), await formatOf(path, { delimiter: ' ' })], ['txt', 'csv']);
  assert.is(await formatOf(await put(`${B}obeyed.csv`, SAMPLES.csv), { format: 'txt' }), 'txt');
  assert.is(await formatOf(await put(`${B}one-column.csv`, 'id\n1\n')), 'csv');
});

test('a folder is of the format of its files, and several formats are named', async () => {
  await put(`${B}athena/000000_0`, await parquet());
  await put(`${B}athena/_SUCCESS`, '');
  assert.is(await formatOf(`${B}athena/`), 'parquet');
  await put(`${B}mixed/a.csv`, SAMPLES.csv);
  await put(`${B}mixed/b.json`, SAMPLES.json);
  await fails(`SELECT * FROM ${call('read', `${B}mixed/`)}`, '22023', 'a.csv', 'b.json', 'glob');
  await fails(
    `SELECT * FROM ${call('read', await put(`${B}page`, '<!DOCTYPE html><html></html>'))}`,
    '22P04',
    'HTML page',
  );
});

test("a loader that is given another format's file names the right loader", async () => {
  for (const [format, content] of Object.entries({ ...SAMPLES, parquet: await parquet() })) {
    const path = await put(`${B}wrong/${format}`, content);
    for (const loader of ['csv', 'json', 'xml', 'parquet'].filter((other) => other !== format)) {
      for (const args of [{}, { columns: 'id text' }])
        await fails(`SELECT * FROM ${call(`${loader}_load`, path, args)}`, '22P04', `${format}_load`);
    }
  }
  assert.is(await value(`SELECT line FROM ${call('txt_load', `${B}wrong/json`)}`), SAMPLES.json.trim());
});

test('a table with no format goes by the extension, and by the bytes only where that says nothing', async () => {
  await rows('CREATE TEMP TABLE front_lines (line text); CREATE TEMP TABLE front_rows (id int, item text)');
  await rows(`SELECT FROM s3file.ingest('front_lines', '${await put(`${B}fed/a.txt`, SAMPLES.csv)}')`);
  await rows(`SELECT FROM s3file.ingest('front_rows', '${await put(`${B}fed/a.dat`, SAMPLES.csv)}')`);
  assert.equal(await rows('SELECT (SELECT count(*) FROM front_lines), sum(id) FROM front_rows'), [['3', '3']]);
});

test('list shows one level, folders included', async () => {
  for (const key of ['a.csv', 'b/c.csv', 'b/d/e.csv', 'b0.json', '_tmp/x', '_k=1/x', 'empty/'])
    await put(`${B}level/${key}`, 'x');
  const level = async (path) =>
    (
      await rows(`SELECT substr(path, ${B.length + 7}), size FROM s3file.list('${B}level/${path}', recursive => false)`)
    ).map(String);
  assert.equal(await level(''), ['_k=1/,', 'a.csv,1', 'b/,', 'b0.json,1', 'empty/,']);
  assert.equal(await level('b/'), ['b/c.csv,1', 'b/d/,']);
  assert.equal(await level('b*'), ['b/,', 'b0.json,1']);
  assert.equal(await level('b'), ['b/,']);
  assert.equal(await level('nothing/'), []);
  await fails(`SELECT * FROM s3file.list('${B}level/*/*.csv', recursive => false)`, '22023', 'one folder');
});

test.run();
