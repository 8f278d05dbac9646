// S3 Inventory and Cost and Usage Reports, through their own manifests.

import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { duckFile } from '../formats/parquet-files.js';
import { cli, fails, put, remove, rows, table, value } from '../support/index.js';
import { call } from '../support/load.js';
import { test } from '../support/test.js';

const INVENTORY = 's3://mybucket/aws/inventory/shop/daily/';
const EXPORT = 's3://mybucket/aws/costs/monthly/';
const ACCOUNT = '012345678901';
const report = (path, more) => call('read', path, { manifest: true, ...more });
const putJson = (key, json) => put(key, JSON.stringify(json));

async function inventory(name, fileFormat, fileSchema, extension, content) {
  const key = `reports/${name}/data/00000000-0000-4000-8000-000000000001.${extension}`;
  await put(key, content);
  const files = [{ key, size: content.length }];
  return putJson(`reports/${name}/2024-06-01T01-00Z/manifest.json`, { fileFormat, fileSchema, files });
}

const COST_COLUMNS = [
  ['lineItem/UsageAccountId', 'String'],
  ['lineItem/UsageStartDate', 'DateTime'],
  ['lineItem/UnblendedCost', 'BigDecimal'],
];

/** Delivers a version of a legacy report, with one file for each list of lines. */
async function deliver(name, period, version, columns, ...parts) {
  const folder = `reports/${name}/${period}/`;
  const reportKeys = parts.map((_, part) => `${folder}${version}/${name}-${part + 1}.csv.gz`);
  for (const [part, key] of reportKeys.entries())
    await put(key, gzipSync([columns.map(([field]) => field).join(), ...parts[part], ''].join('\n')));
  const manifest = {
    assemblyId: version,
    columns: columns.map(([field, type]) => ({ category: field.split('/')[0], name: field.split('/')[1], type })),
    reportKeys,
  };
  await putJson(`${folder}${version}/${name}-Manifest.json`, manifest);
  return putJson(`${folder}${name}-Manifest.json`, manifest);
}
const JUNE = '20240601-20240701';
const cost = (amount) => `${ACCOUNT},2024-06-01T00:00:00Z,${amount}`;

test("an inventory's CSV gives the same typed rows as its Parquet, with the keys decoded", async () => {
  const csv = [
    '"007","a+b%2Bc/%C3%A9%0A100%25","","true","12","2024-06-01T10:00:00.000Z","123"',
    '"007","Total","v2","false","","2024-06-01T11:00:00.000Z",""',
  ];
  const { bytes } = await duckFile(`FROM (VALUES
    ('007', 'a b+c/é' || chr(10) || '100%', NULL, true, 12::bigint, timestamptz '2024-06-01 10:00Z', '123'),
    ('007', 'Total', 'v2', false, NULL, '2024-06-01 11:00Z', NULL))
    t(bucket, key, version_id, is_latest, size, last_modified_date, e_tag)`);
  const fields = 'Bucket, Key, VersionId, IsLatest, Size, LastModifiedDate, ETag';
  const fromCsv = await inventory('csv', 'CSV', fields, 'csv.gz', gzipSync(`${csv.join('\n')}\n`));
  const fromParquet = await inventory('parquet', 'Parquet', 'message s3.inventory {}', 'parquet', bytes);
  const expected = await table(`SELECT * FROM ${report(fromParquet)}`);
  assert.is(expected.rows.length, 2);
  for (const from of [report(fromCsv), call('csv_load', fromCsv, { manifest: true })])
    assert.equal(await table(`SELECT * FROM ${from}`), expected);
  for (const query of [
    "SELECT size FROM % WHERE key LIKE 'a b+%'",
    'SELECT key, version_id FROM %',
    'SELECT count(version_id), count(e_tag), min(key COLLATE "C") FROM %',
    'SELECT key FROM % WHERE version_id IS NULL',
  ]) {
    const run = (path) => rows(query.replace(/FROM %/, `FROM ${report(path)}`));
    assert.equal(await run(fromCsv), await run(fromParquet), query);
  }
  assert.is(await value(`SELECT sum(size) FROM ${report(fromCsv, { columns: 'size int' })}`), '12');
});

test('an inventory in ORC is refused by name, and so is a file of the wrong size', async () => {
  await fails(`SELECT * FROM ${report(await inventory('orc', 'ORC', 'struct<>', 'orc', 'ORC'))}`, '0A000', '"ORC"');
  const path = await inventory('short', 'CSV', 'Bucket, Key', 'csv', '"b","k"\n');
  await put('reports/short/data/00000000-0000-4000-8000-000000000001.csv', '');
  await fails(`SELECT * FROM ${report(path)}`, '22P04', 'manifest says 8');
});

test("a report's folder gives the current version alone, and cannot be read as plain files", async () => {
  assert.is(await value(`SELECT count(*) FROM ${report(INVENTORY)}`), '3');
  assert.is(await value(`SELECT count(*) FROM ${report(`${INVENTORY}2024-06-01T01-00Z/`)}`), '2');
  assert.is(await value(`SELECT sum(line_item_unblended_cost) FROM ${report(EXPORT)}`), '17.05');
  await deliver('twice', JUNE, 'z-old', COST_COLUMNS, [cost(1)], [cost(2)]);
  await deliver('twice', JUNE, 'a-new', COST_COLUMNS, [cost(1), cost(2), cost(4)]);
  const legacy = 's3://mybucket/reports/twice/';
  for (const path of [legacy, `${legacy}202406*/`])
    assert.is(await value(`SELECT sum(line_item_unblended_cost) FROM ${report(path)}`), '7');

  for (const path of [`${INVENTORY}data/`, `${EXPORT}data/`, legacy, `${legacy}**/*.csv.gz`])
    await fails(`SELECT count(*) FROM ${call('csv_load', path)}`, '0A000', 'several versions', 'manifest => true');
  await fails(`SELECT * FROM ${call('read', `${EXPORT}data/`)}`, '0A000', `give ${EXPORT} as the path`);
  assert.is(await value(`SELECT count(*) FROM ${call('csv_load', `${legacy}${JUNE}/z-old/*.gz`)}`), '2');
  assert.is(await value(`SELECT count(*) FROM s3file.list('${legacy}**/*.gz')`), '3');
  assert.is(await value(`SELECT sum(line_item_unblended_cost) FROM ${report(`${legacy}${JUNE}/z-old/`)}`), '3');
  remove(`${legacy}${JUNE}/twice-Manifest.json`);
  await fails(`SELECT * FROM ${report(legacy)}`, '58P01', `which version of ${JUNE}`);
  await fails(`SELECT * FROM ${report('s3://mybucket/aws/')}`, '22023', 'several reports');
  await fails(`SELECT * FROM ${report(`${EXPORT}data/`)}`, '58P01', 'no current manifest');
});

test("a cost report's types are its manifest's, and its months may have different columns", async () => {
  const tags = [
    ['resourceTags/user:Team', 'OptionalString'],
    ['resourceTags/user:team', 'OptionalString'],
  ];
  await deliver(
    'months',
    '20240501-20240601',
    'v',
    [['product/vcpu', 'OptionalString'], ...COST_COLUMNS],
    [`4,${cost('1.5E-9')}`],
  );
  await deliver('months', JUNE, 'v', [...COST_COLUMNS, ...tags], [`${cost(7)},A,b`], []);
  await rows("SET TimeZone = 'UTC'");
  assert.equal(await table(`SELECT * FROM ${report('s3://mybucket/reports/months/')}`), {
    columns: [
      'product_vcpu',
      'line_item_usage_account_id',
      'line_item_usage_start_date',
      'line_item_unblended_cost',
      'resourceTags/user:Team',
      'resourceTags/user:team',
    ],
    types: ['text', 'text', 'timestamp with time zone', 'numeric', 'text', 'text'],
    rows: [
      ['4', ACCOUNT, '2024-06-01 00:00:00+00', '0.0000000015', null, null],
      [null, ACCOUNT, '2024-06-01 00:00:00+00', '7', 'A', 'b'],
    ],
  });
});

test('costs in Parquet add up exactly, and its times are in UTC', async () => {
  const { bytes } =
    await duckFile(`SELECT '${ACCOUNT}' AS line_item_usage_account_id, cost::double AS line_item_unblended_cost,
    timestamp '2024-06-01' AS line_item_usage_start_date, MAP {'team': 'a'} AS resource_tags FROM (VALUES (0.1), (0.2)) t(cost)`);
  const key = 'reports/exact/data/BILLING_PERIOD=2024-06/exact-00001.snappy.parquet';
  const columns = [
    { category: 'lineItem', name: 'line_item_usage_account_id', type: 'string' },
    { category: 'lineItem', name: 'line_item_unblended_cost', type: 'DOUBLE' },
    { category: 'lineItem', name: 'line_item_usage_start_date', type: 'timestamp' },
    { category: 'resourceTags', name: 'resource_tags', type: 'map' },
  ];
  await rows("SET TimeZone = 'Asia/Tokyo'");
  for (const files of [{ dataFiles: [await put(key, bytes)] }, { reportKeys: [key] }]) {
    const from = report(await putJson('reports/exact.json', { columns, ...files }));
    const query = `SELECT sum(line_item_unblended_cost), min(line_item_usage_account_id), min(line_item_usage_start_date),
      min(resource_tags->>'team'), min(billing_period) FROM ${from}`;
    assert.equal(await rows(query), [['0.3', ACCOUNT, '2024-06-01 09:00:00+09', 'a', '2024-06']]);
  }
  const lacking = await putJson('reports/lacking.json', {
    columns: [...columns, { name: 'x_fee' }],
    reportKeys: [key],
  });
  await fails(`SELECT x_fee FROM ${report(lacking)}`, '42703', 'has no column "x_fee"');
});

test('a report may be zipped', async () => {
  const archives = new URL('../formats/archives/', import.meta.url);
  const [header, ...lines] = readFileSync(new URL('rows.csv', archives), 'utf8').trimEnd().split('\n');
  const file = await put('reports/zipped-1.csv.zip', readFileSync(new URL('plain.zip', archives)));
  const columns = header.split(',').map((name) => ({ name, type: 'string' }));
  const found = await table(
    `SELECT * FROM ${report(await putJson('reports/zipped.json', { columns, dataFiles: [file] }))}`,
  );
  assert.equal([found.types, found.rows.length], [columns.map(() => 'text'), lines.length]);
});

test('a manifest of no known kind, or a damaged one, gets a plain error', async () => {
  for (const [text, words] of [
    ['{"fileLocations": [], "version": 1}', 'no kind that s3file knows. Its keys are "fileLocations", "version".'],
    ['[1]', 'no JSON object'],
    ['{"reportKeys": [', 'not JSON'],
    ['{"fileFormat": "CSV", "fileSchema": "Key", "files": [{"size": 1}]}', 'Its files[0].key is missing'],
    ['{"dataFiles": []}', 'Its columns is missing'],
  ])
    await fails(`SELECT * FROM ${report(await put('reports/odd.json', text))}`, '22P04', 'not a manifest', words);
});

test("a foreign table reads a report, but no file outside its server's scope", async () => {
  const outside = 'aws/costs/monthly/data/BILLING_PERIOD=2024-05/20240601T090000Z-run1/monthly-00001.csv.gz';
  await deliver('scoped', JUNE, 'v', COST_COLUMNS, [cost(3)]);
  await rows(`BEGIN; CREATE SERVER reports FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/reports/');
    CREATE USER MAPPING FOR PUBLIC SERVER reports OPTIONS (access_key_id 'a', secret_access_key 'b');
    CREATE FOREIGN TABLE costs () SERVER reports OPTIONS (path 's3://mybucket/reports/scoped/', manifest 'true')`);
  await deliver('scoped', JUNE, 'w', COST_COLUMNS, [cost(3), cost(2)]);
  assert.is(await value('SELECT sum(line_item_unblended_cost) FROM costs'), '5');
  for (const manifest of [
    { columns: [], reportKeys: [outside] },
    { columns: [], reportKeys: [`reports/../${outside}`] },
    { columns: [], dataFiles: [`s3://mybucket/${outside}`] },
    { fileFormat: 'CSV', fileSchema: 'Key', files: [{ key: outside }] },
  ]) {
    await putJson(`reports/scoped/${JUNE}/scoped-Manifest.json`, manifest);
    await rows('SAVEPOINT before');
    await fails('TABLE costs', '42501', 'scope');
    await rows('ROLLBACK TO before');
  }
});

test('ingest takes a new version for a change, and s3file load reads a report', async () => {
  await rows(
    'CREATE TABLE costs_fed (line_item_unblended_cost numeric); CREATE TABLE objects_fed (key text, size bigint)',
  );
  const ingest = (target, path, more = '') =>
    `SELECT sum(rows) FROM s3file.ingest('${target}', '${path}', ignore_extra_columns => true, options => '{"manifest": true}'${more})`;
  const folder = 's3://mybucket/reports/fed/';
  await deliver('fed', JUNE, 'v', COST_COLUMNS, [cost(1)]);
  assert.equal([await value(ingest('costs_fed', folder)), await value(ingest('costs_fed', folder))], ['1', null]);
  const manifest = await deliver('fed', JUNE, 'w', COST_COLUMNS, [cost(1)], [cost(2)]);
  await fails(ingest('costs_fed', folder), '55000', `${manifest} has changed`);
  assert.is(await value(ingest('costs_fed', folder, ", on_change => 'skip'")), null);
  assert.is(await value('TABLE costs_fed'), '1');

  await rows(ingest('objects_fed', INVENTORY));
  const { status, stderr } = await cli(['load', INVENTORY, '--manifest', '--into', 'objects_created', '--create']);
  assert.is(status, 0, stderr);
  for (const name of ['objects_fed', 'objects_created'])
    assert.is(await value(`SELECT size FROM ${name} WHERE key = 'photos/café menu.jpg'`), '480000');
});

test('read says what to pass for a manifest, or for a folder that holds one', async () => {
  const manifest = await deliver('plain', JUNE, 'v', COST_COLUMNS, [cost(1)]);
  const delivery = `${INVENTORY}2024-06-01T01-00Z/`;
  for (const path of [manifest, 's3://mybucket/reports/plain/', delivery, `${delivery}manifest.json`]) {
    await fails(`SELECT * FROM ${call('read', path)}`, '22023', 'the manifest of', 'pass manifest => true');
    assert.not.equal(await rows(`SELECT * FROM ${report(path)}`), []);
  }
  assert.is(await value(`SELECT assemblyId FROM ${call('read', manifest, { format: 'json' })}`), 'v');
});

test('a tag is one column, although only some months have another that differs from it in case', async () => {
  const [upper, lower] = ['Team', 'team'].map((tag) => [`resourceTags/user:${tag}`, 'OptionalString']);
  const from = report('s3://mybucket/reports/tags/');
  await deliver('tags', '20240501-20240601', 'v', [...COST_COLUMNS, upper], [`${cost(1)},A`]);
  await rows(`CREATE TEMP VIEW early AS SELECT resource_tags_user_team, line_item_unblended_cost FROM ${from}`);
  await deliver('tags', JUNE, 'v', [...COST_COLUMNS, upper, lower], [`${cost(2)},A,b`]);
  await deliver('tags', '20240701-20240801', 'v', [...COST_COLUMNS, lower], [`${cost(4)},b`]);
  assert.equal(await rows(`SELECT "${upper[0]}", "${lower[0]}" FROM ${from}`), [
    ['A', null],
    ['A', 'b'],
    [null, 'b'],
  ]);
  assert.is(await value('SELECT sum(line_item_unblended_cost) FROM early'), '7');
  await fails('TABLE early', '42703', 'several', upper[0]);
});

test("ingest loads each of a report's files once, and then only a new month", async () => {
  await rows('CREATE TABLE months_fed (line_item_unblended_cost numeric)');
  const ingest = `SELECT sum(rows) FROM s3file.ingest('months_fed', 's3://mybucket/reports/parts/',
    ignore_extra_columns => true, options => '{"manifest": true}')`;
  await deliver('parts', JUNE, 'v', COST_COLUMNS, [cost(1)], [cost(2)], [cost(4)]);
  assert.equal([await value(ingest), await value(ingest)], ['3', null]);
  await deliver('parts', '20240701-20240801', 'v', COST_COLUMNS, [cost(8)], [cost(16)]);
  assert.equal([await value(ingest), await value(ingest)], ['2', null]);
  assert.is(await value('SELECT sum(line_item_unblended_cost) FROM months_fed'), '31');
});

test.run();
