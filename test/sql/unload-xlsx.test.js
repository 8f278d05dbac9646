// Exports to workbooks, as exceljs and our own reader see them.
import ExcelJS from 'exceljs';
import * as assert from 'uvu/assert';
import { S3FileError } from '../../dist/errors.js';
import { writer } from '../../dist/formats/xlsx/write.js';
import { LIMITS } from '../../dist/limits.js';
import { run } from '../cli/support.js';
import { fails, get, keys, rows, table, value } from '../support/index.js';
import { test } from '../support/test.js';

const B = 's3://mybucket/unload-xlsx';
const unload = (query, key, more = '') =>
  `SELECT * FROM s3file.unload($q$${query}$q$, '${B}/${key}'${more && `, ${more}`})`;

async function sheetIn(key) {
  const workbook = await new ExcelJS.Workbook().xlsx.load(await get(`unload-xlsx/${key}`));
  assert.is(workbook.worksheets.length, 1);
  return workbook.worksheets[0];
}

test('a value gets a typed cell if one can hold it, and is otherwise its text', async () => {
  const day = (text) => new Date(`${text}Z`);
  // biome-ignore format: one case a line
  const cases = [
    ['true', true], ['NULL::int', null], ['-7::int2', -7], ['999999999999999::int8', 999999999999999],
    ['1000000000000000000::int8', 1e18], ['1234567890123456::int8', '1234567890123456'],
    ['1.50::numeric(9,2)', 1.5], ['1 / 3.0', 1 / 3], ['-200 / 3.0', -200 / 3], ['1234567890123456.5', '1234567890123456.5'], ["'NaN'::numeric", 'NaN'], ['1e-400', `0.${'0'.repeat(399)}1`],
    ['0.1::float8 + 0.2', 0.1 + 0.2], ['0::float8', 0], ["'-Infinity'::float8", '-Infinity'], ['5e-324::float8', '5e-324'],
    ["date '2024-02-29'", day('2024-02-29T00:00')], ["date '1900-02-28'", '1900-02-28'], ["date '2024-01-01 BC'", '2024-01-01 BC'], ["date 'infinity'", 'infinity'],
    ["timestamptz '2024-02-29 14:00+02'", day('2024-02-29T12:00')], ["timestamp '9000-01-01 00:00:00.000001'", '9000-01-01 00:00:00.000001'],
    ["time '18:00'", day('1899-12-30T18:00')], ["interval '1 day 12:00'", day('1899-12-31T12:00')], ["interval '1 month'", '1 mon'], ["interval '-1 hour'", '-01:00:00'],
    ["'=1+1'", '=1+1'], ["'007'", '007'], ["' <a> & '", ' <a> & '], ['ARRAY[1, 2]', '{1,2}'],
  ];
  await rows(unload(`SELECT ${cases.map(([sql], index) => `${sql} AS c${index}`)}`, 'typed.xlsx', "sheet => 'R&D'"));
  const sheet = await sheetIn('typed.xlsx');
  assert.is(sheet.name, 'R&D');
  for (const [index, [sql, expected]] of cases.entries())
    assert.equal([sheet.getCell(1, index + 1).value, sheet.getCell(2, index + 1).value], [`c${index}`, expected], sql);
});

test('an export reads back with its types, its odd texts and a row that looks like a total', async () => {
  const query = `SELECT label, n::bigint, n / 4.0::numeric(2,1) * 1 AS part, n > 1 AS big, date '2024-02-28' + n AS day,
      timestamp '2024-02-28 00:00:00.125' + n * interval '1 hour' AS at, time '10:00' AS clock, n * interval '1 minute' AS span
    FROM (VALUES (E'a\\r\\n\\x01_x000D_ _x0041\\r😀\\uFFFF', 1), ('123', 2), ('Total', 3)) t(label, n)`;
  await rows(unload(query, 'back.xlsx'));
  const source = `s3file.read('${B}/back.xlsx')`;
  assert.equal((await table(`SELECT * FROM ${source}`)).types, (await table(query)).types);
  assert.equal(await rows(`SELECT count(*) FROM (${query} INTERSECT SELECT * FROM ${source}) t`), [['3']]);

  await rows(unload("VALUES ('name', 'n'), ('a', '1')", 'bare.xlsx', 'header => false'));
  assert.is(await value(`SELECT count(*) FROM s3file.read('${B}/bare.xlsx')`), '2');
  await rows(unload('SELECT NULL::int, 7', 'blank.xlsx', 'header => false'));
  assert.equal(await rows(`SELECT * FROM s3file.read('${B}/blank.xlsx', columns => 'a int, b int')`), [[null, '7']]);
  await rows(unload('SELECT 1 AS a WHERE false', 'none.xlsx'));
  assert.equal(await table(`SELECT * FROM s3file.read('${B}/none.xlsx')`), {
    columns: ['a'],
    types: ['text'],
    rows: [],
  });
});

test('a folder of workbooks keeps to max_file_size, and has every row in order', async () => {
  const query = 'SELECT id, md5(id::text) AS hash FROM generate_series(1, 12000) id';
  const files = await rows(unload(query, 'parts/', "format => 'xlsx', max_file_size => '200kB'"));
  assert.ok(
    files.length > 1 && files.every(([path, , bytes]) => path.endsWith('.xlsx') && bytes <= 200 * 1024),
    String(files),
  );
  assert.equal(
    await rows(`SELECT * FROM s3file.read('${B}/parts/_manifest.json', manifest => true)`),
    await rows(query),
  );
});

test('a sheet takes rows up to the limit, with its header', async () => {
  const settings = { columns: [{ name: 'a', type: 'text', typmod: -1 }], options: { header: true, sheet: 'S' } };
  const file = writer.startFile(settings);
  const piece = (count) => ({ ...writer.encode([], settings), rows: count });
  await file.add(piece(LIMITS.sheetRows - 1));
  const error = await file.add(piece(1)).catch((thrown) => thrown);
  assert.instance(error, S3FileError);
  assert.match(`${error.sqlstate} ${error.message}`, /54000 .*too long for a sheet.*1048576/);
});

test('what a workbook cannot hold is an error, and nothing is written', async () => {
  await fails(unload("SELECT repeat('😀', 16384) AS note", 'bad/a.xlsx'), '54000', '"note"', '32767');
  await fails(unload('SELECT 1', 'bad/a.xlsx', "sheet => 'a/b'"), '22023', 'sheet must be');
  await fails(unload('SELECT 1', 'bad/a.csv', "sheet => 'a'"), '22023', 'only for xlsx');
  for (const key of ['bad/a.xlsm', 'bad/a.xlsx.gz']) await fails(unload('SELECT 1', key), '22023', 'only as .xlsx');
  assert.equal(await keys('unload-xlsx/bad/'), []);
});

test('s3file unload writes a workbook too', async () => {
  const { status, stderr } = await run(['unload', "SELECT 1.5 AS n, 'x' AS t", `${B}/cli.xlsx`, '--sheet', 'Out']);
  assert.is(status, 0, stderr);
  const sheet = await sheetIn('cli.xlsx');
  assert.equal([sheet.name, sheet.getRow(2).values.slice(1)], ['Out', [1.5, 'x']]);
});

test.run();
