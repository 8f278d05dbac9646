// What a folder's files must have in common, what is hidden in it, and the types of its key=value folders.

import * as assert from 'uvu/assert';
import { duckFile } from '../formats/parquet-files.js';
import { ownDatabase } from '../support/database.js';
import { fails, proxy, put, rows, table, value } from '../support/index.js';
import { call } from '../support/load.js';
import { test } from '../support/test.js';

let folders = 0;

/** Stores the files in a new folder, and gives its path. */
async function folderOf(files) {
  const folder = `folder-rules/${++folders}/`;
  for (const [key, content] of Object.entries(files)) await put(folder + key, content);
  return `s3://mybucket/${folder}`;
}

const all = (loader, path, args) => `SELECT * FROM ${call(loader, path, args)}`;
const UNITE = { allow_missing_columns: true };

test('a file may have more columns than another', async () => {
  const path = await folderOf({ '1.csv': 'id\n1\n', '2.csv': 'note,ID,n\nx,2,5\n', '3.csv': 'id,note\n3,y\n' });
  assert.equal(await rows(all('csv_load', path)), [
    ['1', null, null],
    ['2', 'x', '5'],
    ['3', 'y', null],
  ]);
});

test('a renamed column stops the query in every format, unless the files are to be united', async () => {
  const parquet = async (name) => (await duckFile(`SELECT 1 AS id, 10 AS ${name}`)).bytes;
  for (const [loader, one, other] of [
    ['csv_load', 'id,amount\n1,10\n', 'id,amount_eur\n1,10\n'],
    ['parquet_load', await parquet('amount'), await parquet('amount_eur')],
    ['json_load', '{"id":1,"amount":10}', '{"id":1,"amount_eur":10}'],
    [
      'xml_load',
      '<r><row id="1"><amount>10</amount></row></r>',
      '<r><row id="1"><amount_eur>10</amount_eur></row></r>',
    ],
  ]) {
    const path = await folderOf({ a: one, b: other });
    await fails(all(loader, path), '42703', `${path}b`, '"amount_eur"', '"amount"', 'allow_missing_columns');
    assert.equal(await rows(`SELECT amount, amount_eur FROM ${call(loader, path, UNITE)}`), [
      ['10', null],
      [null, '10'],
    ]);
  }
});

test('keys that are merely sparse are no rename', async () => {
  const path = await folderOf({
    '1.json': '{"id":1,"user":"a","error":"x"}',
    '2.json': '{"id":2,"user_agent":"b","size":3}',
    '3.json': '{"id":3,"user":"c","user_agent":"d"}',
  });
  assert.is(await value(`SELECT count(*) FROM ${call('json_load', path)}`), '3');
});

test('a view stops at a later file with a renamed column, but only if it reads that column', async () => {
  const path = await folderOf({ '1.csv': 'id,amount\n1,10\n' });
  await rows(`CREATE TEMP VIEW amounts AS ${all('csv_load', path)}`);
  await put(`${path}2.csv`, 'id,amount,note\n2,20,x\n');
  await put(`${path}3.csv`, 'id\n3\n');
  assert.is(await value('SELECT sum(amount) FROM amounts'), '30');
  await put(`${path}4.csv`, 'id,amount_eur\n4,40\n');
  await fails('SELECT sum(amount) FROM amounts', '42703', '4.csv', 'amount_eur', 'allow_missing_columns');
  assert.is(await value('SELECT sum(id) FROM amounts'), '10');
});

test('a file that is plainly something else is named, with the remedy', async () => {
  const csv = 'id,item\n1,fig\n';
  for (const [name, content, sqlstate, ...words] of [
    ['README.txt', 'id\nis the key\n', '22P04', "'**/*.csv'"],
    ['manifest.json', '{"files": ["a.csv"]}', '22P04', 'glob'],
    ['b.csv', '<html><body>503 Service Unavailable</body></html>', '22P04', 'HTML page', 'glob'],
    ['b.csv', '<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code></Error>', '22P04', 'xml_load', 'glob'],
    ['notes.txt', 'Nightly export\nAsk first\n', '42703', 'no column in common', 'glob'],
  ]) {
    const path = await folderOf({ 'a.csv': csv, [name]: content });
    await fails(all('csv_load', path), sqlstate, path + name, ...words);
    await fails(`SELECT count(*) FROM ${call('csv_load', path)}`, sqlstate, path + name);
    assert.equal(await rows(all('csv_load', `${path}a*.csv`)), [['1', 'fig']]);
  }
  const logs = await folderOf({ 'a.log': 'up\n', README: 'The logs\n' });
  await fails(all('txt_load', logs, { columns: 'line text' }), '22P04', 'README');
  assert.equal(await rows(all('txt_load', logs, UNITE)), [['The logs'], ['up']]);
  const json = await folderOf({ 'a.json': '{"id":1}', 'info.json': '{"written_by":"x"}' });
  await fails(all('json_load', json), '42703', 'info.json', 'no column in common');
});

test('files are data whatever their names, if all have such names', async () => {
  const path = await folderOf({ 'a/manifest.json': '{"n":1}', 'b/manifest.json': '{"n":2}' });
  assert.is(await value(`SELECT sum(n) FROM ${call('json_load', path)}`), '3');
  assert.is(
    await value(
      `SELECT sum(n) FROM ${call('csv_load', await folderOf({ 'license.csv': 'n\n1\n', 'readme_ids.csv': 'n\n2\n' }))}`,
    ),
    '3',
  );
});

test('hidden names are hidden from globs too, unless the pattern spells them', async () => {
  const path = await folderOf({
    'a.csv': 'n\n1\n',
    '_temporary/0/a.csv': 'n\n10\n',
    '.b.csv': 'n\n100\n',
    '_k=1/a.csv': 'n\n1000\n',
  });
  for (const [pattern, sum] of [
    ['', '1001'],
    ['**', '1001'],
    ['**/*.csv', '1001'],
    ['*.csv', '1'],
    ['_temporary/**', '10'],
    ['_t*/**/*.csv', '10'],
    ['.*', '100'],
  ])
    assert.is(await value(`SELECT sum(n) FROM ${call('csv_load', path + pattern)}`), sum, pattern);
});

test('folder values become integers or ISO dates only where nothing is lost', async () => {
  for (const [key, values, type] of [
    ['n', ['9', '12', '-3', '0', '__HIVE_DEFAULT_PARTITION__'], 'bigint'],
    ['Month', ['09', '12'], 'bigint'],
    ['hour', ['00', '23'], 'bigint'],
    ['dt', ['2024-02-29', '2024-03-01'], 'date'],
    ['zip', ['01234', '99501'], 'text'],
    ['n', ['1', '1.5'], 'text'],
    ['n', ['1', '+2'], 'text'],
    ['n', ['99999999999999999999'], 'text'],
    ['dt', ['2023-02-29'], 'text'],
    ['dt', ['2024-03-01', '7'], 'text'],
    ['dt', ['01-03-2024'], 'text'],
    ['flag', ['true', 'false'], 'text'],
    ['n', ['__HIVE_DEFAULT_PARTITION__'], 'text'],
  ]) {
    const path = await folderOf(Object.fromEntries(values.map((each) => [`${key}=${each}/a.csv`, 'x\nfig\n'])));
    const found = await table(all('csv_load', path));
    assert.equal([found.types[1], found.rows.length], [type, values.length], `${key}=${values}`);
  }
  const months = await folderOf({ 'month=09/a.json': '{"x":1}', 'month=12/a.json': '{"x":1}' });
  assert.equal(await rows(`SELECT min(month), max(month) FROM ${call('json_load', months)}`), [['9', '12']]);
  assert.is(await value(`SELECT min(month) FROM ${call('json_load', months, { infer_types: false })}`), '09');
});

test('a view stops at a later folder whose value its type would change', async () => {
  const path = await folderOf({ 'shop=7/a.csv': 'x\nfig\n' });
  await rows(`CREATE TEMP VIEW shops AS ${all('csv_load', path)}`);
  await put(`${path}shop=007/a.csv`, 'x\nyam\n');
  await fails('SELECT * FROM shops', '22P02', 'shop=007', '"007"');
});

test('the row element is settled by the whole folder, whatever the filter keeps', async () => {
  const path = await folderOf({
    'k=1/a.xml': '<r><e><n>1</n></e><e><n>2</n></e></r>',
    'k=2/a.xml': '<r><e><n>4</n></e></r>',
  });
  assert.is(await value(`SELECT sum(n) FROM ${call('xml_load', path, { columns: 'n int, k int' })} WHERE k = 2`), '4');
});

const TABLES = [
  ['Delta Lake', '_delta_log/00000000000000000000.json'],
  ['Hudi', '.hoodie/hoodie.properties'],
  ['Iceberg', 'metadata/00001-0b1c2d3e-aaaa-bbbb-cccc-0123456789ab.metadata.json'],
  ['Iceberg', 'metadata/v3.gz.metadata.json'],
];

test('a folder or a glob that is, holds or lies inside a lake table is refused', async () => {
  for (const [name, log] of TABLES) {
    const path = await folderOf({
      [`lake/t/${log}`]: '{"n":5}',
      'lake/t/data/k=1/a.csv': 'n\n1\n',
      'lake/plain/a.csv': 'n\n2\n',
    });
    for (const pattern of ['', 'lake/t/', 'lake/t/data/k=1/', 'lake/t/data/k=1/a*', '**/*.csv', 'lake/*/data/*/a.csv'])
      await fails(all('csv_load', path + pattern, { columns: 'n int' }), '0A000', `${path}lake/t/ is`, name);
    await rows('CREATE TEMP TABLE IF NOT EXISTS fed (n int)');
    await fails(`SELECT s3file.ingest('fed', '${path}lake/t/data/')`, '0A000', name);

    // Its neighbours, one file of it, its log, and its names are all that they seem.
    assert.equal(await rows(all('csv_load', `${path}lake/p*/*.csv`)), [['2']]);
    assert.equal(await rows(all('csv_load', `${path}lake/t/data/k=1/a.csv`)), [['1']]);
    assert.equal(await rows(all('json_load', `${path}lake/t/${log.split('/')[0]}/`)), [['5']]);
    assert.is(await value(`SELECT count(*) FROM s3file.list('${path}lake/t/data/')`), '1');
  }
});

test('a folder that is merely named metadata is no table', async () => {
  const path = await folderOf({ 'metadata/site.metadata.json': '{"n":1}', 'data/a.json': '{"n":2}' });
  assert.is(await value(`SELECT sum(n) FROM ${call('json_load', path)}`), '3');
});

test('tables are looked for only within the scope, and where the store allows it', async () => {
  const path = await folderOf({ '_delta_log/0.json': '{}', 'k=1/a.csv': 'n\n1\n' });
  const database = await ownDatabase();
  await database.rows(`CREATE SERVER narrow FOREIGN DATA WRAPPER s3file OPTIONS (scope '${path}k=1/')`);
  assert.equal(await database.rows(all('csv_load', `${path}k=1/`)), [['1', '1']]);
  const asked = proxy.requests.map(({ key, query }) => key || query.prefix);
  assert.equal(
    asked.filter((key) => !`s3://mybucket/${key}`.startsWith(`${path}k=1/`)),
    [],
  );
  await database.close();

  proxy.rule(({ query }) => query.prefix?.includes('_delta_log') && { status: 403, code: 'AccessDenied' });
  assert.equal(await rows(all('csv_load', `${path}k=1/`)), [['1', '1']]);
});

test.run();
