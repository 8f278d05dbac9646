// The cells of a workbook: their types, their faults, and the files that are refused.
import * as assert from 'uvu/assert';
import { SMALL_SHEET_BYTES } from '../../dist/formats/xlsx/pass.js';
import { LIMITS } from '../../dist/limits.js';
import { zipOf } from '../support/bundles.js';
import { fails, put, rows, table } from '../support/index.js';
import { test } from '../support/test.js';
import { errorCell, formula, partsOf, raw, shown, workbookOf } from '../support/workbooks.js';

const SHEET = 'xl/worksheets/sheet1.xml';
let files = 0;
const store = (bytes) => put(`xlsx/${++files}.xlsx`, bytes);
const load = (path, more = '') => `SELECT * FROM s3file.xlsx_load('${path}'${more && `, ${more}`})`;
const stored = (text) => raw('', `<v>${text}</v>`);
const iso = (text) => raw('t="d"', `<v>${text}</v>`);
const inline = (xml) => raw('t="inlineStr"', `<is>${xml}</is>`);
const TIMESTAMP = 'timestamp without time zone';
const TIME = 'time without time zone';

// biome-ignore format: one case a line
const COLUMNS = [
  ['whole numbers', [1, stored('1E+3'), stored('-0'), stored('2.9999999999999996'), stored('7.0')], 'bigint', ['1', '1000', '0', '3', '7']],
  ['whole numbers that are stored in full', [stored('9007199254740993')], 'bigint', ['9007199254740993']],
  ['numbers, to 15 digits', [0.1 + 0.2, 1 / 3, stored('1.5E-7'), stored('1.2345678901234567E+20'), stored(' 2.50 ')], 'numeric', ['0.3', '0.333333333333333', '0.00000015', '123456789012346000000', '2.5']],
  ['booleans', [true, raw('t="b"', '<v>false</v>')], 'boolean', ['t', 'f']],
  ['dates around the leap day that never was', [shown(1, 14), shown(59, 14), shown(61, 14), shown(45351, 'd.m.yy')], 'date', ['1900-01-01', '1900-02-28', '1900-03-01', '2024-02-29']],
  ['a date whose format hides its time', [shown(45351, 14), shown(45351.5, 14)], TIMESTAMP, ['2024-02-29 00:00:00', '2024-02-29 12:00:00']],
  ['timestamps, rounded to the millisecond', [shown(45351.999999999, 22), shown(45351 + 1.25 / 86400, 22)], TIMESTAMP, ['2024-03-01 00:00:00', '2024-02-29 00:00:01.25']],
  ['times', [shown(0, 20), shown(0.75, 'h:mm AM/PM'), shown(1 / 1440, 'mm:ss.0'), iso('10:10:10.5')], TIME, ['00:00:00', '18:00:00', '00:01:00', '10:10:10.5']],
  ['elapsed times', [shown(1.5, 46), shown(-0.25, '[mm]:ss'), shown(0.5, 21), shown(2, 'h:mm'), iso('PT26H30M')], 'interval', ['36:00:00', '-06:00:00', '12:00:00', '48:00:00', '26:30:00']],
  ['ISO dates', [iso('2024-02-29'), iso('2024-02-29T23:59:59.9996Z')], TIMESTAMP, ['2024-02-29 00:00:00', '2024-03-01 00:00:00']],
  ['numbers whose formats have letters', ['0 "days"', '0\\m', '[Red]0_D', '0.00E+00', '#,##0 USD', 'General"h"', '@', 'Standard', 'Currency'].map((format) => shown(5, format)), 'bigint', new Array(9).fill('5')],
  ['dates whose formats have more than a date', ['yyyy-mm-dd 00:00', 'd de mmmm de yyyy', 'yyyy-mm-dd UTC', 'aaa'].map((format) => shown(45351, format)), 'date', new Array(4).fill('2024-02-29')],
  ['numbers and dates that are stored as text', ['123', '2024-02-29', 'true'], 'text', ['123', '2024-02-29', 'true']],
  ['mixed kinds', [1.5, 'x', true, shown(45351, 14), shown(60, 14), shown(1e9, 14)], 'text', ['1.5', 'x', 'true', '2024-02-29', '60', '1000000000']],
  ['formulas, one of which gives an empty text', [formula('1+1', 2), raw('t="str"', '<f>""</f><v></v>'), 3], 'bigint', ['2', null, '3']],
  ['escapes', ['a_x000D_b', '_x005F_x000D_', '_xD83D__xDE00_', '_x0000_', inline('<t>1\r\n2 &amp; <![CDATA[<3>]]></t>')], 'text', ['a\rb', '_x000D_', '😀', '_x0000_', '1\n2 & <3>']],
  ['rich text', [inline('<r><rPr><b/></rPr><t>a</t></r>\n<r><t xml:space="preserve"> b</t></r><rPh><t>c</t></rPh>'), raw('t="inlineStr"', '<v>0</v><is><t>d</t></is>')], 'text', ['a b', 'd']],
];

for (const [what, cells, type, expected] of COLUMNS) {
  test(`a column of ${what} is ${type}`, async () => {
    const path = await store(workbookOf({ S: [['id', 'v'], ...cells.map((cell, index) => [index, cell])] }));
    const found = await table(`SELECT v FROM s3file.xlsx_load('${path}', header => true, skip_rows => 0)`);
    assert.equal([found.types, found.rows.flat()], [[type], expected]);
  });
}

test('the 1904 system counts from its own first day', async () => {
  const path = await store(
    workbookOf({ S: [['day'], [shown(0, 14)], [shown(43889, 14)]] }, '<workbookPr date1904="1"/>'),
  );
  assert.equal(await rows(load(path)), [['1904-01-01'], ['2024-02-29']]);
});

test('a text becomes a value only in a listed column, and spelling arguments leave typed cells alone', async () => {
  const sheet = [
    ['n', 'day', 'exact'],
    ['1.234,5', '01/02/2024', 0.1 + 0.2],
    [1.234, shown(45351, 14), 2],
    ['-', 20240301, 3],
  ];
  const path = await store(workbookOf({ S: sheet }));
  const listed = "columns => 'n numeric, day date, exact float8', skip_rows => 0";
  assert.equal(
    await rows(`${load(path, `${listed}, range => 'A1:C3', decimal_separator => ',', date_format => 'DD/MM/YYYY'`)}`),
    [
      ['1234.5', '2024-02-01', '0.30000000000000004'],
      ['1.234', '2024-02-29', '2'],
    ],
  );
  await fails(load(path, "columns => 'day date', skip_rows => 0"), '22007', 'row 2', 'ambiguous', 'date_format');
  await fails(load(path, "columns => 'exact int', skip_rows => 0"), '22P02', 'row 2', '0.3');
});

test("a listed column's texts prove their spelling as in CSV, whatever its typed cells are", async () => {
  const plain = Array.from({ length: 3000 }, () => [1.001, shown(45351, 14)]);
  const path = await store(
    workbookOf({
      A: [['n', 'day'], ...plain],
      B: [
        ['n', 'day'],
        [2, null],
        ['1.234', '03/04/2024'],
        [1.001, shown(45351, 14)],
        ['1.234,5', '13/04/2024'],
      ],
    }),
  );
  for (const more of ['', ", invalid_row_column => 'bad'"]) {
    const call = `s3file.xlsx_load('${path}', '*', columns => 'n numeric, day date'${more})`;
    assert.equal(await rows(`SELECT count(*), sum(n), max(day) FROM ${call}`), [['3004', '5474.501', '2024-04-13']]);
    assert.equal(await rows(`SELECT n, day FROM ${call} OFFSET 3000`), [
      ['2', null],
      ['1234', '2024-04-03'],
      ['1.001', '2024-02-29'],
      ['1234.5', '2024-04-13'],
    ]);
  }
  for (const text of ['1,234', '1.234']) {
    const unsure = await store(
      workbookOf({
        S: [
          ['id', 'n', 'typed'],
          [1, text, 1.234],
          [2, 2.5, 2.345],
        ],
      }),
    );
    await fails(load(unsure, "columns => 'n numeric'"), '22P02', 'row 2', 'ambiguous', 'decimal_separator');
    assert.equal((await rows(load(unsure, "columns => 'typed numeric'"))).flat(), ['1.234', '2.345']);
  }
});

const FAULTY = [
  ['id', 'note', 'ratio'],
  [1, 'a, "b"', 0.5],
  [2, 'c, d', errorCell('#DIV/0!')],
  [],
  [3, 'e', formula('A5*2')],
  [4, 'f', 2],
];

test('an error cell or a formula with no value is named, whichever columns the query reads', async () => {
  const path = await store(workbookOf({ Data: FAULTY }));
  await fails(
    `SELECT count(*) FROM s3file.xlsx_load('${path}')`,
    '22P02',
    'cell C3 of sheet "Data"',
    '#DIV/0!',
    'invalid_row_column',
  );
  await fails(load(path, "null_string => '#DIV/0!'"), '22P02', 'row 5: cell C5', 'no stored value');
  assert.equal(await rows(`${load(path)} LIMIT 1`), [['1', 'a, "b"', '0.5']]);
  assert.equal((await rows(load(path, "columns => 'id int'"))).flat(), ['1', '2', '3', '4']);
});

test('an error in the first row is not taken for a name', async () => {
  const below = Array.from({ length: 12 }, (_, index) => [`shop ${index}`, 1]);
  const path = await store(workbookOf({ S: [['shop', 'ratio'], ['new', errorCell('#DIV/0!')], ...below] }));
  await fails(load(path), '22P02', 'cell B2');
  assert.equal((await rows(load(path, "null_string => '#DIV/0!'")))[0], ['new', null]);
});

test('invalid rows are kept as lines of CSV', async () => {
  const path = await store(workbookOf({ Data: [...FAULTY, ['x', 'g', 1]] }));
  const kept = "columns => 'id int, ratio numeric', invalid_row_column => 'bad', invalid_reason_column => 'why'";
  const found = await rows(`SELECT id, bad, substring(why FROM 'row \\d+') FROM s3file.xlsx_load('${path}', ${kept})`);
  assert.equal(found, [
    ['1', null, null],
    [null, '2,"c, d",#DIV/0!', 'row 3'],
    [null, '3,e,', 'row 5'],
    ['4', null, null],
    [null, 'x,g,1', 'row 7'],
  ]);
});

test('the 0 that a library stores for every formula is no value, unless some formula was computed', async () => {
  const book = (values, settings) =>
    store(workbookOf({ S: [['a', 'b'], ...values.map((value, id) => [id, formula('A2*2', value)])] }, settings));
  const marked = '<calcPr fullCalcOnLoad="1"/>';
  for (const path of [await book([0, 0], marked), await book(['0.0', '0.0'])]) {
    await fails(load(path), '22P02', 'cell B2', 'no stored value, only the 0');
    assert.equal((await rows(load(path, "range => 'A:A'"))).flat(), ['0', '1']);
  }
  for (const [path, last] of [
    [await book([0, 0]), '0'],
    [await book([0, 2], marked), '2'],
    [await book(['0.0', '2.0']), '2'],
  ])
    assert.equal((await rows(load(path))).flat(), ['0', '0', '1', last]);
});

const MERGED = {
  rows: [
    ['region', 'sales'],
    ['north', 5],
    ['stale', 7],
    ['south', 9],
    ['east', 100],
  ],
  merged: ['B4:B5', 'A2:A3'],
};

test('a value that a merged range hides is NULL, or an error in a sheet too large to search first', async () => {
  assert.equal(await rows(load(await store(workbookOf({ S: MERGED })))), [
    ['north', '5'],
    [null, '7'],
    ['south', '9'],
    ['east', null],
  ]);
  const parts = partsOf({ S: MERGED });
  parts[SHEET] = parts[SHEET].replace('<mergeCells>', `${' '.repeat(SMALL_SHEET_BYTES)}$&`);
  await fails(load(await store(zipOf(parts)), "columns => 'sales int'"), '22P04', 'cell A3', 'merged');
});

test('a late cell decides its column, and with a small sample is named', async () => {
  const sheet = [['id', 'code'], ...Array.from({ length: 6000 }, (_, id) => [id, id]), [6000, '007', 'late']];
  const path = await store(workbookOf({ S: sheet }));
  const found = await table(`${load(path)} OFFSET 6000`);
  assert.equal(found, {
    columns: ['id', 'code', 'column_3'],
    types: ['bigint', 'text', 'text'],
    rows: [['6000', '007', 'late']],
  });
  await fails(load(path, "sample_size => '1kB'"), '22P02', 'cell B6002', 'the text "007"', 'sample_size');
});

test('parts are found and read however they are spelled', async () => {
  const parts = partsOf({
    S: [
      ['name', 'n'],
      ['é', 1],
    ],
  });
  const { 'xl/sharedStrings.xml': strings, [SHEET]: sheet, ...rest } = parts;
  const odd = {
    ...rest,
    'xl/_rels/workbook.xml.rels': rest['xl/_rels/workbook.xml.rels'].replace(
      'worksheets/sheet1.xml',
      '/My%20Data/../My%20Data/one.xml',
    ),
    'my data/ONE.xml': `\uFEFF${sheet
      .replace(/<(\/?)(?=\w)/g, '<$1x:')
      .replace(/ r="\w+"/g, '')
      .replaceAll('"', "'")
      .replaceAll('><', '>\n<!-- <x:row> --><')}`,
    'xl/SharedStrings.xml': Buffer.from(`\uFEFF${strings}`, 'utf16le'),
  };
  assert.equal(await rows(load(await store(zipOf(odd)))), [['é', '1']]);
});

function oleWith(stream) {
  const bytes = Buffer.alloc(1024);
  bytes.write('d0cf11e0a1b11ae1', 'hex');
  bytes[30] = 9;
  bytes.write(stream, 512 + 128, 'utf16le');
  return bytes;
}

const SMALL = partsOf({
  S: [
    ['a', 'b'],
    ['x', 1],
    ['y', 2],
  ],
});
const changed = (name, from, to) => zipOf({ ...SMALL, [name]: SMALL[name].replace(from, to) });
const claiming = (part, size) =>
  zipOf(Object.entries(SMALL).map(([name, xml]) => [name, xml, name === part ? { size } : {}]));

// biome-ignore format: one case a line
for (const [what, bytes, sqlstate, words] of [
  ['an encrypted workbook', () => oleWith('EncryptedPackage'), '22P04', 'encrypted with a password'],
  ['an .xls file', () => oleWith('Workbook'), '22P04', 'old Excel workbook (.xls)'],
  ['an .xlsb file', () => zipOf({ '_rels/.rels': SMALL['_rels/.rels'].replace('.xml', '.bin'), 'xl/workbook.bin': 'x' }), '22P04', '.xlsb'],
  ['an .ods file', () => zipOf({ mimetype: 'x', 'content.xml': '<a/>' }), '22P04', 'OpenDocument'],
  ['another zip', () => zipOf({ 'a.csv': 'a,b' }), '22P04', 'not an Excel workbook'],
  ['a CSV file', () => 'a,b\n1,2\n3,4\n', '22P04', 'csv_load'],
  ['a web page', () => '<html><table></table></html>', '22P04', 'HTML'],
  ['an empty file', () => '', '22P04', 'empty'],
  ['half a workbook', () => zipOf(SMALL).subarray(0, 600), '22P04', 'truncated'],
  ['a sheet that stops between rows', () => changed(SHEET, /<row r="3".*/, ''), '22P04', 'cut short'],
  ['rows out of order', () => changed(SHEET, '<row r="3"', '<row r="2"'), '22P04', 'out of order'],
  ['a column past XFD', () => changed(SHEET, 'B3', 'XFE3'), '22P04', 'outside any sheet'],
  ['a missing string', () => changed('xl/sharedStrings.xml', '<si><t>y</t></si>', ''), '22P04', 'shared string'],
  ['a DTD', () => changed('xl/sharedStrings.xml', '<sst>', '<!DOCTYPE sst [<!ENTITY a "b">]><sst>'), '22P04', 'DTD'],
  ['a NUL', () => changed('xl/sharedStrings.xml', 'y', '\0'), '22P04', 'NUL'],
  ['a sheet past the limit', () => claiming(SHEET, LIMITS.sheetBytes + 1), '54000', '4 GB'],
  ['shared strings past the limit', () => claiming('xl/sharedStrings.xml', LIMITS.sharedStringXmlBytes + 1), '54000', '1 GB'],
  ['formats past the limit', () => claiming('xl/styles.xml', LIMITS.workbookPartBytes + 1), '54000', '64 MB'],
  ['a row that shared strings make too long', () => workbookOf({ S: [new Array(1100).fill('x'.repeat(65536))] }), '54000', 'row 1 in'],
  ['too many sheets', () => changed('xl/workbook.xml', '</sheets>', `${'<sheet/>'.repeat(LIMITS.sheets)}$&`), '54000', '10000'],
  ['too many merged ranges', () => changed(SHEET, '</mergeCells>', `${'<mergeCell ref="A9:XFD9"/>'.repeat(300)}$&`), '54000', 'merged'],
]) {
  test(`${what} is refused by name`, async () => {
    const path = await store(bytes());
    await fails(load(path), sqlstate, path, words);
  });
}

test('read knows a workbook by its name or its content, and csv_load points to xlsx_load', async () => {
  for (const name of ['macros.XLSM', 'export']) {
    const path = await put(`xlsx/${name}`, zipOf(SMALL));
    assert.equal(await rows(`SELECT sum(b) FROM s3file.read('${path}')`), [['3']]);
    await fails(`SELECT * FROM s3file.csv_load('${path}')`, '22P04', 'Excel workbook', 'xlsx_load');
  }
  const bundle = await put('xlsx/books.zip', zipOf({ 'a.xlsx': zipOf(SMALL), 'b.xlsx': zipOf(SMALL) }));
  assert.equal(await rows(`SELECT sum(b) FROM s3file.read('${bundle}')`), [['6']]);
  await fails(`SELECT * FROM s3file.read('${await put('xlsx/old.xls', oleWith('Workbook'))}')`, '22P04', '.xls');
});

test('read takes CSV under the name of a workbook, refuses markup, and passes over a lock file', async () => {
  const read = async (name, content) => `SELECT * FROM s3file.read('${await put(`xlsx/named/${name}`, content)}')`;
  assert.equal(await rows(await read('tabs.xls', 'a\tb\n1\t2\n3\t4\n')), [
    ['1', '2'],
    ['3', '4'],
  ]);
  for (const [name, content] of [
    ['page.xlsx', '<html><table><tr><td>1</td></tr></table></html>'],
    ['table.xls', '<table><tr><td>1</td></tr><tr><td>2</td></tr></table>'],
    ['2003.xls', '<?xml version="1.0"?><Workbook><Row><Cell/></Row><Row><Cell/></Row></Workbook>'],
    ['archive.xls', 'MIME-Version: 1.0\r\nX-Document-Type: Worksheet\r\n'],
  ])
    await fails(await read(name, content), '22P04', 'named like a workbook', 'save it');
  await put('xlsx/open/a.xlsx', zipOf(SMALL));
  await put('xlsx/open/~$a.xlsx', '\x02Al'.padEnd(165));
  assert.equal(await rows("SELECT sum(b) FROM s3file.read('s3://mybucket/xlsx/open/')"), [['3']]);
});

test.run();
