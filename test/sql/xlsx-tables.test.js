// Where a workbook's table is: its sheets, its range, and the rows around it that are not rows.
import * as assert from 'uvu/assert';
import { connectAsApp, run } from '../cli/support.js';
import { ownDatabase } from '../support/database.js';
import { fails, put, rows, sharedSession, table, value } from '../support/index.js';
import { test } from '../support/test.js';
import { formula, shown, workbookOf } from '../support/workbooks.js';

let files = 0;
const store = (sheets) => put(`xlsx-tables/${++files}.xlsx`, workbookOf(sheets));
const from = (path, more = '') => `FROM s3file.xlsx_load('${path}'${more && `, ${more}`})`;
const notices = async () => (await sharedSession()).notices.map(({ message }) => message).join('\n');

const HEADER = ['Region', 'Sales'];
const ROWS = [
  ['north', 10],
  ['south', 20],
  ['east', 5],
];
const indented = (sheet) => sheet.map((cells) => [null, null, ...cells]);
const many = (count, first = 0) => Array.from({ length: count }, (_, index) => [`shop ${first + index}`, 1]);

// biome-ignore format: one case a line
for (const [what, sheet, count, sum, notice] of [
  ['a title', [['Sales by region'], HEADER, ...ROWS], 3, 35, 'above the header on line 2'],
  ['a title left of an indented table, and a note', [[], ['Sales report'], ['Printed:', shown(45351, 14)], [], ...indented([['Region', 'Sales', 'Unit', 'Owner'], ...ROWS]), [], ['Source: the ledger']], 3, 35, 'Source: the ledger'],
  ['a row of units', [HEADER, [null, 'USD'], ...ROWS], 3, 35, 'under the header'],
  ['a total', [HEADER, ...ROWS, ['Total', 35]], 3, 35, 'Total,35'],
  ['a total and a note', [HEADER, ...ROWS, [], ['Grand total', formula('SUM(B2:B4)', 35)], [], ['Note: in dollars']], 3, 35, 'Grand total'],
  ['a total known only by its formula', [HEADER, ...ROWS, ['Jumlah', formula('SUM(B2:B4)', 35)]], 3, 35, 'Jumlah'],
  ['a total that was never computed', [HEADER, ...ROWS, ['Total', formula('SUM(B2:B4)')]], 3, 35, 'Total'],
  ['a total with neither label nor value', [HEADER, ...ROWS, [null, formula('SUM(B2:B4)')]], 3, 35, 'below the last row'],
  ['a total that adds cell by cell', [HEADER, ...ROWS, ['Jumlah', formula('B2+B3+B4', 35)]], 3, 35, 'Jumlah'],
  ['a rounded total with its currency', [[...HEADER, 'Currency'], ...ROWS, ['Jumlah', formula('ROUND(SUM($B$2:B4),2)', 35), 'EUR']], 3, 35, 'Jumlah'],
  ['a total and an average', [HEADER, ...ROWS, ['Total', 35], ['Snitt', formula('AVERAGE(B2:B4)', 11.7)]], 3, 35, 'Snitt'],
  ["a table's row of totals", [HEADER, ...ROWS, ['Ergebnis', formula('SUBTOTAL(109,Table1[Sales])', 35)]], 3, 35, 'Ergebnis'],
  ['a total in the first row', [HEADER, ['Total', 35], ...ROWS], 3, 35, 'under the header'],
  ['a total under thousands of rows', [HEADER, ...many(5000), ['Total', 5000]], 5000, 5000, 'Total,5000'],
  ['a header on every page', [HEADER, ...many(3000), [], HEADER, ...many(3000, 3000), HEADER, ...ROWS], 6003, 6035, ''],
]) {
  test(`${what} is left out of the sum`, async () => {
    const path = await store({ S: sheet });
    assert.equal((await table(`SELECT * ${from(path)} LIMIT 0`)).columns.slice(0, 2), ['region', 'sales']);
    assert.equal(await rows(`SELECT count(*), sum(sales) ${from(path)}`), [[String(count), String(sum)]]);
    assert.ok((await notices()).includes(notice), await notices());
  });
}

// biome-ignore format: one case a line
for (const [what, sheet, words, remedy, sum] of [
  ['a total that does not add up', [HEADER, ...ROWS, ['Total', 99]], 'row 5: cannot tell', 'skip_footer => 1', 35],
  ['a subtotal', [HEADER, ...ROWS, ['Subtotal', 35], ['west', 1], ['isles', 2]], 'row 5: cannot tell', 'skip_footer => 0', 73],
  ['a subtotal far from both ends', [HEADER, ...many(3000), ['Subtotal', 3000], ...many(3000, 3000)], 'row 3002: cannot tell', 'skip_footer => 0', 9000],
  ['a subtotal known only by its formula', [HEADER, ...many(300), ['First half', formula('SUM(B2:B301)', 300)], ...many(300, 300)], 'row 302: cannot tell', 'skip_footer => 0', 900],
  ['a total of subtotals', [HEADER, ...ROWS, ['Mainland', formula('SUM(B2:B4)', 35)], ['isles', 2], ['Together', formula('B5+B6', 37)]], 'row 5: cannot tell', 'skip_footer => 0', 109],
  ['a total with a currency and no label', [[...HEADER, 'Currency'], ...ROWS.map((row) => [...row, 'EUR']), [null, 35, 'EUR']], 'row 5: cannot tell', 'skip_footer => 1', 35],
  ['a merged header with numbers in its second row', [['Region', 'Sales'], [null, 38, 40], ['north', 10, 1], ['south', 20, 2]], 'line 2: cannot tell', 'skip_after_header => 1', 30],
  ['a merged header of two groups', [['Region', 'Owner', 'Sales', null, 'Cost'], [null, null, 2023, 2024, 2023, 2024], ['north', 'al', 10, 25, 31, 4], ['south', 'bo', 20, 16, 7, 9]], 'line 2: cannot tell', 'skip_after_header => 1', 30],
  ['a merged header above text', [['Id', 'Contact', null, 'Sales'], [null, 'Vorname', 'Nachname'], [1, 'Al', 'Bo', 10], [2, 'Cy', 'Di', 20]], 'line 2: cannot tell', 'skip_after_header => 1', 30],
  ['a second row of names', [['Place', 'Money', 'Money'], ['Region', 'Sales', 'Cost'], ['north', 10, 1], ['south', 20, 2]], 'line 2: cannot tell', 'skip_rows => 1', 30],
]) {
  test(`${what} stops the query, until the hint is followed`, async () => {
    const path = await store({ S: sheet });
    await fails(`SELECT count(*) ${from(path)}`, '22P04', 'sheet "S"', words, remedy);
    assert.is(await value(`SELECT sum(sales) ${from(path, remedy)}`), String(sum));
  });
}

test('a row of data may have a formula that adds up its column', async () => {
  const path = await store({
    S: [
      ['id', 'n', 'name'],
      [1, 1, 'a'],
      [2, 2, 'b'],
      [3, formula('SUM(B2:B3)', 3), 'c'],
    ],
  });
  assert.is(await value(`SELECT count(*) ${from(path)}`), '3');
});

test('a range picks the cells, and one that ends on a total reads it with a notice', async () => {
  const path = await store({
    S: [['Sales'], ['x', 'Region', 'Sales', 'x'], ...ROWS.map((row) => [0, ...row, 0]), [null, 'Total', 35]],
  });
  const read = (range, more = '') => rows(`SELECT * ${from(path, `'S', '${range}'${more}`)}`);
  const all = ROWS.map((row) => row.map(String));
  for (const range of ['B2:C', '$b$2:$c$100', 'B:C']) assert.equal(await read(range), all, range);
  assert.equal(await read('B2:C4'), all.slice(0, 2));
  assert.equal(await read('C4:E4', ', false'), [['20', '0', null]]);
  assert.equal(await read('B2:C6'), [...all, ['Total', '35']]);
  assert.match(await notices(), 'row 6 may be a total');
  for (const range of ['C1:A5', 'A0:B2', 'S!A1:B2', 'XFE1:', 'B'])
    await fails(`SELECT * ${from(path, `range => '${range}'`)}`, '22023', 'range must be');
  await fails(`SELECT * ${from(path, "range => 'F9:G'")}`, '22P04', 'no cells in F9:G');
});

test('a late cell left of the table is named', async () => {
  const path = await store({ S: [...indented([HEADER, ...many(400)]), [7, null, 'west', 1]] });
  await fails(`SELECT * ${from(path)}`, '22P04', 'cell A402', "range => 'A1'");
  assert.is(await value(`SELECT sum(column_1) ${from(path, "range => 'A1'")}`), '7');
});

const MONTHS = {
  Lookup: { rows: [['code'], ['x']], state: 'hidden' },
  'Sales 01': [['January'], [], HEADER, ...ROWS, ['Total', 35]],
  'Sales 02': [
    ['sales', 'region', 'Returns'],
    [1.5, 'west', 2],
  ],
  'Sales 03': [],
  'Sales old': { rows: [HEADER, ['north', 1000]], state: 'veryHidden' },
  'R&D': [['Project'], ['a']],
};

test('a sheet is the first visible one, or is named in any case', async () => {
  const path = await store(MONTHS);
  assert.is(await value(`SELECT sum(sales) ${from(path)}`), '35');
  assert.equal(await rows(`SELECT * ${from(path, "'lookup'")}`), [['x']]);
  assert.equal(await rows(`SELECT * ${from(path, "'R&D'")}`), [['a']]);
  await fails(`SELECT * ${from(path, "'Sales'")}`, '22023', 'no sheet "Sales"', '"Sales 01", "Sales 02"');
  await fails(`SELECT * ${from(path, "'Sales 03'")}`, '22P04', 'has no cells', '"Sales 01"');
  const detected = JSON.parse(await value(`SELECT detected FROM s3file.xlsx_describe('${path}') LIMIT 1`));
  const hidden_sheets = ['Lookup', 'Sales old'];
  assert.equal(detected, {
    format: 'xlsx',
    sheet: 'Sales 01',
    range: 'A3:B',
    header: true,
    sheets: Object.keys(MONTHS),
    hidden_sheets,
  });
});

test('if the first sheet is no clear table, the error lists the others', async () => {
  const path = await store({
    Cover: [
      ['Place', 'Money', 'Money'],
      [...HEADER, 'Cost'],
      ['north', 10, 1],
    ],
    Data: [HEADER],
  });
  await fails(`SELECT * FROM s3file.xlsx_describe('${path}')`, '22P04', 'cannot tell', '"Cover", "Data"');
});

test('an empty first sheet does not hide the rows of the second', async () => {
  const folder = 's3://mybucket/xlsx-tables/empty-first/';
  await put('xlsx-tables/empty-first/a.xlsx', workbookOf({ Data: [HEADER, ...ROWS] }));
  await put('xlsx-tables/empty-first/b.xlsx', workbookOf({ Sheet1: [], Sheet2: [] }));
  const path = await put('xlsx-tables/empty-first/c.xlsx', workbookOf({ Sheet1: [], Data: [HEADER, ...ROWS] }));
  await fails(`SELECT count(*) ${from(folder)}`, '22P04', 'c.xlsx, sheet "Sheet1" has no rows, but sheet "Data" has');
  assert.is(await value(`SELECT sum(sales) ${from(folder, "sheet => '*'")}`), '70');
  assert.is(await value(`SELECT count(*) ${from(path, "columns => 'sales int'")}`), '0');
  assert.match(await notices(), 'but sheet "Data" has');
  assert.is(await value(`SELECT count(*) ${from(await store({ Cover: [['Our sales']], Shops: ROWS }))}`), '0');
  assert.match(await notices(), 'but sheet "Shops" has');
});

test('a pattern unites the visible sheets by name', async () => {
  const path = await store(MONTHS);
  const call = from(path, "sheet => 'sales *', sheet_column => 'tab'");
  const found = await table(`SELECT * ${call} OFFSET 2`);
  assert.equal(found, {
    columns: ['region', 'sales', 'returns', 'tab'],
    types: ['text', 'numeric', 'bigint', 'text'],
    rows: [
      ['east', '5', null, 'Sales 01'],
      ['west', '1.5', '2', 'Sales 02'],
    ],
  });
  assert.match(await notices(), 'hidden sheets "Sales old"');
  assert.equal(await rows(`SELECT tab, sum(sales) ${call} WHERE sales < 20 GROUP BY 1 ORDER BY 1`), [
    ['Sales 01', '15'],
    ['Sales 02', '1.5'],
  ]);
  assert.equal(await rows(`SELECT region ${call} ORDER BY sales DESC LIMIT 1`), [['south']]);
  await fails(`SELECT * ${from(path, "'*'")}`, '42703', 'sheet "R&D"', 'no column in common');
  await fails(`SELECT * ${from(path, "'Q?'")}`, '22023', 'matches "Q?"');
});

test('sheets without a header fill columns in order, around the name of the sheet', async () => {
  const path = await store({ A: ROWS, B: [['west', 1]] });
  const more = "sheet => '?', header => false, sheet_column => 'tab', columns => 'tab text, region text, sales int'";
  assert.equal(await rows(`SELECT * ${from(path, more)} OFFSET 2`), [
    ['A', 'east', '5'],
    ['B', 'west', '1'],
  ]);
});

async function storeFolder(name) {
  await put(`xlsx-tables/${name}/year=2023/a.xlsx`, workbookOf(MONTHS));
  await put(`xlsx-tables/${name}/year=2024/b.xlsm`, workbookOf({ 'Sales 01': [HEADER, ['north', 100]] }));
  return `s3://mybucket/xlsx-tables/${name}/`;
}
const BY_SHEET = [
  ['2023', 'Sales 01', '35'],
  ['2023', 'Sales 02', '1.5'],
  ['2024', 'Sales 01', '100'],
];
const bySheet = (source) => `SELECT year, tab, sum(sales) FROM ${source} GROUP BY 1, 2 ORDER BY 1, 2`;
const TABLE = 'CREATE TABLE sheet_sales (tab text, year int, region text, sales numeric, returns int)';

test('a folder of workbooks is read by read, a foreign table, ingest and each shard once', async () => {
  const folder = await storeFolder('folder');
  const named = "sheet => 'Sales*', sheet_column => 'tab'";
  assert.equal(await rows(bySheet(`s3file.read('${folder}', ${named})`)), BY_SHEET);
  const shards = [1, 2, 3].map((shard) => `SELECT * FROM s3file.read('${folder}', ${named}, shard => '${shard}/3')`);
  assert.equal(await rows(bySheet(`(${shards.join(' UNION ALL ')}) t`)), BY_SHEET);

  const session = await ownDatabase();
  await session.query(`CREATE SERVER books FOREIGN DATA WRAPPER s3file OPTIONS (scope '${folder}');
    CREATE FOREIGN TABLE books () SERVER books OPTIONS (path '${folder}', sheet 'Sales*', sheet_column 'tab'); ${TABLE}`);
  assert.equal(await session.rows(bySheet('books')), BY_SHEET);
  await session.query(
    `SELECT s3file.ingest('sheet_sales', '${folder}', options => '{"sheet": "Sales*", "sheet_column": "tab", "allow_missing_columns": true}')`,
  );
  assert.equal(await session.rows(bySheet('sheet_sales')), BY_SHEET);
});

test('ingest reads numbers that are stored as text by the spelling that they prove', async () => {
  const path = await store({ S: [HEADER, ['north', '1.234'], ['south', 1.001], ['east', '1.000,5']] });
  const session = await ownDatabase();
  await session.query(`CREATE TABLE spelled (region text, sales numeric); SELECT s3file.ingest('spelled', '${path}')`);
  assert.is(await session.value('SELECT sum(sales) FROM spelled'), '2235.501');
});

test('s3file load takes the same arguments', async () => {
  const session = await connectAsApp();
  await session.query(TABLE);
  const flags = ['--sheet', 'Sales*', '--sheet-column', 'tab', '--allow-missing-columns'];
  const { status, stderr } = await run(['load', await storeFolder('cli'), '--into', 'sheet_sales', ...flags]);
  assert.is(status, 0, stderr);
  assert.equal(await session.rows(bySheet('sheet_sales')), BY_SHEET);
});

test.run();
