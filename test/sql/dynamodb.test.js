import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { CHANGES, ITEM, jsonLines, lines } from '../support/aws-logs.js';
import { ownDatabase } from '../support/database.js';
import { fails, put, remove, rows, table, value } from '../support/index.js';
import { test } from '../support/test.js';

const load = (path, more = '') => `SELECT * FROM s3file.dynamodb_export_load('${path}'${more})`;
const items = (...all) => all.map((Item) => ({ Item }));

/** Writes an export, with a data file for each list of records, and gives its folder. */
async function putExport(prefix, id, files, { shared = false } = {}) {
  const folder = `dynamodb/${prefix}/AWSDynamoDB/${id}/`;
  const entries = [];
  for (const [index, records] of files.entries()) {
    const key = `AWSDynamoDB/${shared ? '' : `${id}/`}data/${id}-${index}.json.gz`;
    await put(`dynamodb/${prefix}/${key}`, gzipSync(records.length > 0 ? jsonLines(records) : ''));
    entries.push({ itemCount: records.length, md5Checksum: 'x', etag: 'y', dataFileS3Key: `copied/from/${key}` });
  }
  await put(`${folder}_started`, '');
  await put(`${folder}manifest-files.json`, jsonLines(entries));
  await put(`${folder}manifest-summary.json`, '{"version":"2020-06-30"}');
  for (const name of ['files.md5', 'summary.checksum']) await put(`${folder}manifest-${name}`, 'abcdef');
  return `s3://mybucket/${folder}`;
}

test('every type of attribute is unwrapped, at any depth, and numbers stay exact', async () => {
  const path = await put('dynamodb/types.json', jsonLines(items(ITEM)));
  assert.equal(
    (await rows(`SELECT type FROM s3file.describe('${path}')`)).flat(),
    'text bigint numeric bytea boolean text jsonb jsonb jsonb jsonb'.split(' '),
  );
  const nested = '{"S": [100, null, {}, "AA=="], "a\\"": false}';
  const expected = [
    ['a "b" é', ITEM.n.N, ITEM.exact.N, '\\x00ff', 't', null, nested, '["x", "y"]', '[1, 2.5]', '["AP8="]'],
  ];
  assert.equal(await rows(load(path)), expected);
  assert.equal(await rows(load(await put('dynamodb/spaced.json', JSON.stringify({ Item: ITEM }, null, 2)))), expected);
  assert.equal(await rows(load(path, ", columns => 's jsonb, b text, ss text[], ns numeric[], bs bytea[]'")), [
    ['"a \\"b\\" é"', 'AP8=', '{x,y}', '{1,2.5}', '{"\\\\x00ff"}'],
  ]);
  const rest = `SELECT rest->'m', rest->'n' FROM (${load(path, ", columns => 's text', extra_column => 'rest'")}) t`;
  assert.equal(await rows(rest), [[nested, ITEM.n.N]]);
  assert.equal((await table(`SELECT * FROM s3file.json_load('${path}')`)).columns, ['item']);
});

test("an export's prefix, folder, manifest and data folder all give just its items", async () => {
  const folder = await putExport('one', '01-a', [
    [],
    items({ id: { N: '1' } }),
    items({ id: { N: '2.5' }, more: { S: 'x' } }),
  ]);
  const expected = [
    ['1', null],
    ['2.5', 'x'],
  ];
  for (const path of [
    's3://mybucket/dynamodb/one/',
    folder,
    `${folder}data/`,
    `${folder}manifest-files.json`,
    `${folder}**`,
  ]) {
    assert.equal(await rows(load(path)), expected, path);
    assert.equal(await rows(`SELECT * FROM s3file.read('${path}')`), expected, path);
  }
  const database = await ownDatabase();
  await database.query(`CREATE SERVER exports FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/');
    CREATE FOREIGN TABLE told (id numeric, more text) SERVER exports OPTIONS (path '${folder}', format 'auto');
    CREATE TABLE items (LIKE told);
    SELECT * FROM s3file.ingest('items', '${folder}', format => 'dynamodb_export')`);
  for (const query of ['TABLE items', 'TABLE told INTERSECT TABLE told'])
    assert.equal(await database.rows(`${query} ORDER BY id`), expected);
  await database.close();
});

test('a misspelled column is an error, though an attribute that only some files have is not', async () => {
  const folder = await putExport('sparse', '01-a', [
    items({ id: { N: '1' } }),
    items({ id: { N: '2' }, soldOut: { BOOL: true } }),
  ]);
  assert.equal(await rows(load(folder, ", columns => 'soldout boolean'")), [[null], ['t']]);
  await fails(load(folder, ", columns => 'id int, sold_out boolean'"), '42703', 'some have "soldOut"');
});

test('an export that is unfinished, incomplete or one of several is refused', async () => {
  const [one, two] = [items({ id: { N: '1' } }), items({ id: { N: '1' } }, { id: { N: '2' } })];
  const folder = await putExport('two', '01-a', [two]);
  await putExport('two', '02-b', [one]);
  await fails(load('s3://mybucket/dynamodb/two/'), '22023', 'several DynamoDB exports');
  assert.is((await rows(load('s3://mybucket/dynamodb/two/**'))).length, 3);
  const key = folder.replace('s3://mybucket/', '');
  await put(`${key}data/01-a-0.json.gz`, gzipSync(jsonLines(one)));
  await fails(load(folder), '22P04', 'the manifest says 2');
  await remove(`${key}data/01-a-0.json.gz`);
  await fails(load(folder), '58P01', '01-a-0.json.gz');
  await remove(`${key}manifest-files.json`);
  await fails(load(folder), '55000', 'has not finished');
});

test('an incremental export gives its own changes, from the folder that it shares', async () => {
  const folder = await putExport('changes', '01-a', [CHANGES], { shared: true });
  await putExport('changes', '02-b', [CHANGES.slice(1)], { shared: true });
  await rows("SET timezone = 'Asia/Tokyo'");
  const found = await table(`SELECT * FROM s3file.read('${folder}')`);
  assert.equal(found.columns, ['write_timestamp', 'keys', 'new_image', 'old_image']);
  assert.equal(found.rows, [
    ['2024-06-01 19:00:00.000001+09', '{"id": 1}', '{"s": ["x"], "id": 1}', null],
    ['2024-06-01 19:01:00+09', '{"id": 2}', null, null],
  ]);
  assert.is(await value("SELECT count(*) FROM s3file.read('s3://mybucket/dynamodb/changes/AWSDynamoDB/data/')"), '3');
});

test('Ion, plain JSON and values that DynamoDB does not write are refused', async () => {
  const ion = await put('dynamodb/ion/AWSDynamoDB/01-a/data/a.ion.gz', gzipSync('$ion_1_0 {Item:{id:1.}}\n'));
  await fails(`SELECT * FROM s3file.read('${ion}')`, '0A000', 'Amazon Ion');
  await fails(load(await put('dynamodb/plain.json', '{"id":1}\n')), '22P04', 'json_load');
  const bad = [
    '1',
    '{}',
    '{"N":"1,2"}',
    '{"N":"true"}',
    '{"N":1}',
    '{"S":"a","N":"1"}',
    '{"X":"a"}',
    '{"L":[1]}',
    '{"NULL":false}',
  ];
  const records = [...bad.map((a) => `{"Item":{"a":${a}}}`), '{"a":{"S":"x"}}', '{"Item":{},"a":1}', '{"Item":1}'];
  const path = await put('dynamodb/bad.json', lines('{"Item":{"a":{"S":"x"}}}', ...records));
  await fails(load(path), '22P04', 'line 2', "not one of DynamoDB's");
  assert.equal(await rows(load(path, ", invalid_row_column => 'bad'")), [
    ['x', null],
    ...records.map((each) => [null, each]),
  ]);
});

test('exports under several prefixes are refused too, unless a glob or folders tells them apart', async () => {
  const root = 's3://mybucket/dynamodb/daily/';
  const first = await putExport('daily/2024-06-01', '01-a', [items({ id: { N: '1' } })]);
  assert.equal(await rows(load(root)), [['1']]);
  const second = await putExport('daily/2024-06-02', '02-b', [items({ id: { N: '1' } })]);
  for (const query of [load(root), `SELECT * FROM s3file.read('${root}')`])
    await fails(query, '22023', 'several DynamoDB exports', second);
  assert.is((await rows(load(`${root}**`))).length, 2);
  assert.equal(await rows(`${load(root, ", folders => '{day:YYYY-MM-DD}'")} WHERE day = '2024-06-02'`), [
    ['1', '2024-06-02'],
  ]);
  await rows('CREATE TEMP TABLE unfed (id int)');
  await fails(`SELECT s3file.ingest('unfed', '${first}')`, '22023', 'Set format to dynamodb_export');
});

test.run();
