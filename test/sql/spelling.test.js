// A column's values settle its type and its spelling. Each rule is tested with its near misses.
import fc from 'fast-check';
import * as assert from 'uvu/assert';
import { fails, rows, table } from '../support/index.js';
import { fileTests, loaded, selectAll } from '../support/load.js';
import { test } from '../support/test.js';

const TIMESTAMP = 'timestamp without time zone';
const TIMESTAMPTZ = 'timestamp with time zone';
const TIME = 'time without time zone';

const csv = (values, delimiter = ',') =>
  `id${delimiter}v\n${values.map((value, index) => `${index + 1}${delimiter}"${value}"\n`).join('')}`;
const xml = (values) => `<r>${values.map((value) => `<row><v>${value}</v></row>`).join('')}</r>`;
const json = (values) => values.map((v) => `${JSON.stringify({ v })}\n`).join('');

async function column(format, content, args) {
  const found = await table(`SELECT v FROM ${await loaded(format, content, args)}`);
  return [found.types[0], found.rows.flat()];
}

// biome-ignore format: one case a line
const TYPED = [
  ['bigint', [' 5', '10 ', '-0', ' '], ['5', '10', '0', null]],
  ['bigint', ['1,749', '12', '1,234,567'], ['1749', '12', '1234567']],
  ['bigint', ['1,749', '2,100'], ['1749', '2100']],
  ['bigint', ['12,34,567', '1,00,000'], ['1234567', '100000']],
  ['bigint', ['1 200', '1\u00a0234\u202f567'], ['1200', '1234567']],
  ['bigint', ['1.234.567', '12.345', '980'], ['1234567', '12345', '980']],
  ['bigint', ['+5', '-3', '0'], ['5', '-3', '0']],
  ['bigint', ['120', '(45)', '(1)'], ['120', '-45', '-1']],
  ['bigint', ['$(5)', '$7'], ['-5', '7']],
  ['bigint', ['1', 'NA', 'N/A', 'NULL', 'null', '\\N', ' NA'], ['1', null, null, null, null, null, null]],
  ['numeric', ['1.200', '3.450'], ['1.200', '3.450']],
  ['numeric', ['.5', '5.', '-.25', '+1.5', '\u22122.5'], ['0.5', '5', '-0.25', '1.5', '-2.5']],
  ['numeric', ['1e5', '2.5', '1E-2'], ['100000', '2.5', '0.01']],
  ['numeric', ['1.5', 'NaN', 'Inf', '-Infinity'], ['1.5', 'NaN', 'Infinity', '-Infinity']],
  ['numeric', ['4,50', '1,749', '0,5', '7'], ['4.50', '1.749', '0.5', '7']],
  ['numeric', ['1.249,00', '1.200', '12,50-'], ['1249.00', '1200', '-12.50']],
  ['numeric', ["1'234.50", '12’345'], ['1234.50', '12345']],
  ['numeric', ['$1,500.00', '($900.25)', ' $ 3.00 ', '4'], ['1500.00', '-900.25', '3.00', '4']],
  ['numeric', ['-£5.50', '£-1.25'], ['-5.50', '-1.25']],
  ['numeric', ['1 249,00 €', '-4,50€'], ['1249.00', '-4.50']],
  ['numeric', ['R$ 1.249,90', 'R$ 5,00'], ['1249.90', '5.00']],
  ['boolean', ['TRUE', ' false', 'NA'], ['t', 'f', null]],
  ['date', ['9/5/2023', '12/31/2023', 'NULL'], ['2023-09-05', '2023-12-31', null]],
  ['date', ['09-05-2023', '31-12-2023', '2024-01-02'], ['2023-05-09', '2023-12-31', '2024-01-02']],
  ['date', ['03.04.2024', '5. 4. 2024', '31.12.9999'], ['2024-04-03', '2024-04-05', '9999-12-31']],
  ['date', ['03.04.2024', '12.31.2024'], ['2024-03-04', '2024-12-31']],
  ['date', ['1/1/2020', '2/2/2021'], ['2020-01-01', '2021-02-02']],
  ['date', ['2024/03/05', '2024-3-5', '2024.03.05', 'infinity'], ['2024-03-05', '2024-03-05', '2024-03-05', 'infinity']],
  ['date', ['05-Mar-2024', 'March 5, 2024', 'Mar. 5th 2024', '05MAR2024', '2024-Mar-05', 'Tuesday, 5 March 2024'], Array(6).fill('2024-03-05')],
  [TIMESTAMP, ['12/31/2023 12:05 AM', '1/2/2023 12:05:09 pm', '1/2/2023, 9 p.m.', '1/2/2023'], ['2023-12-31 00:05:00', '2023-01-02 12:05:09', '2023-01-02 21:00:00', '2023-01-02 00:00:00']],
  [TIMESTAMP, ['Tue Mar  5 10:00:00 2024', '2024-03-05 9:00:00,250', '2024-03-05T10:00:00.123456000'], ['2024-03-05 10:00:00', '2024-03-05 09:00:00.25', '2024-03-05 10:00:00.123456']],
  [TIMESTAMPTZ, ['Tue, 05 Mar 2024 11:30:00 +0130', 'Tue, 5 Mar 2024 05:00:00 EST', 'Tue, 5 Mar 2024 03:00 PDT', '2024-03-05 10:00:00 UTC', 'Tue Mar 05 10:00:00 +0000 2024', '05/Mar/2024:03:00:00 -0700'], Array(6).fill('2024-03-05 10:00:00+00')],
  [TIME, ['09:30:00', '9:05', '1:15 PM', '23:59:59.5'], ['09:30:00', '09:05:00', '13:15:00', '23:59:59.5']],
];

for (const [type, values, expected] of TYPED) {
  test(`${values.join(' | ')} is ${type}, inferred or listed`, async () => {
    assert.equal(await column('csv', csv(values)), [type, expected]);
    assert.equal(await column('xml', xml(values)), [type, expected]);
    assert.equal(await column('csv', csv(values), { columns: `v ${type}`, infer_types: false }), [type, expected]);
    assert.equal(await column('csv', csv(values), { infer_types: false }), ['text', values]);
    assert.equal(
      await column('json', json(values), { columns: `v ${type}` }).catch(() => 'blank'),
      values.includes(' ') ? 'blank' : [type, expected],
    );
    const isMoment = /^(date|timestamp)/.test(type);
    assert.equal(await column('json', json(values)), isMoment ? [type, expected] : ['text', values]);
  });
}

// biome-ignore format: one case a line
const TEXT = {
  'codes': [['007', '12'], ['01.5', '2.5'], ['1E5', '2E3'], ['12E4', '1234'], ['0,123,456', '1']],
  'phone numbers': [['+4930123', '4930124'], ['+1', '+49'], ['+1.2025551234'], ['612 345 678', '699 111 222'], ['(555) 123', '5']],
  'versions and addresses': [['12.10.1', '1.2'], ['1.100.200', '2.200.300'], ['192.168.100.200', '172.217.100.101'], ['2024.1.5', '2023.2.1'], ['6.1.7601']],
  'lists': [['1,2', '1,2,3'], ['1,2345,678'], ['12 34'], ['5,', '6']],
  'notes': [['12.5', '(1)'], ['(0.12)', '(0.34)'], ['-1.5', '(0.25)'], ['5-', '4'], ['- 5', '4']],
  'units': [['5%', '10%'], ['$5', '€5'], ['US$5', 'C$5'], ['5 kg']],
  'two ways to write decimals': [['1.5', '1,5'], ['1,234.5', '1.234,5']],
  'words alone': [['NA', 'NULL'], ['NA', 'ZA'], ['Nan', 'Inf'], ['na', '1'], ['t', 'f']],
  'partial and impossible dates': [['3/4/24', '12/31/24'], ['4-Mar-24'], ['2024-03'], ['March 2024'], ['31/02/2024'], ['13/13/2024'], ['Marx 5, 2024']],
  'moments that would lose something': [['2024-03-05 10:00:00.123456789'], ['2024-03-05 10:00 CST'], ['2024-03-05 10:00', '2024-03-05 10:00Z'], ['12/31/2024 13:00 PM']],
  'durations and scores': [['10:30', '3:15'], ['25:00:00', '10:00:00'], ['1:02:03']],
};

for (const [name, columns] of Object.entries(TEXT)) {
  test(`${name} stay text`, async () => {
    for (const values of columns) assert.equal(await column('csv', csv(values)), ['text', values]);
  });
}

const AMBIGUOUS_NUMBER = { error: ['22P02', 'line 2', 'ambiguous', 'decimal_separator'] };
const AMBIGUOUS_DATE = { error: ['22007', 'column "d"', 'date_format'] };
const KEEP = { invalid_row_column: 'bad' };
const ab = (...found) => [['a', 'b'], ...found];
// biome-ignore format: one case a line
fileTests(test, 'csv', [
  ['1.200 with semicolons', 'a;b\nx;1.200\ny;15\n', {}, AMBIGUOUS_NUMBER],
  ['1,749 with semicolons', 'a;b\nx;1,749\n', KEEP, AMBIGUOUS_NUMBER],
  ['1.200 in a listed column', 'a;b\nx;1.200\n', { columns: 'a text, b float8' }, AMBIGUOUS_NUMBER],
  ['1.200 beside decimal commas', 'a\tb\n4,50\t1.200\n', {}, AMBIGUOUS_NUMBER],
  ['1.200 among decimal commas', 'a;b\nx;1.200\ny;4,50\n', {}, AMBIGUOUS_NUMBER],
  ['1,749 beside what may be a list', 'a,b\n"1,2","1,749"\n', {}, AMBIGUOUS_NUMBER],
  ['1,749 beside decimal points, with semicolons', 'a;b\n52.52;1,749\n', {}, AMBIGUOUS_NUMBER],
  ['a text column proves nothing', 'a;b\n1.249,00;1.200\nfree;15\n', {}, AMBIGUOUS_NUMBER],
  ['an ordinal proves nothing', 'a;b\n1.;1.200\n', {}, AMBIGUOUS_NUMBER],
  ['another column proves that points group', 'a;b\n1.249,00;1.200\n', {}, ab(['1249.00', '1200'])],
  ['and that 1.234.567 is no version', 'a;b\n1.249,00;1.234.567\n', {}, ab(['1249.00', '1234567'])],
  ['another column proves a decimal point', 'a;b\n0.5;4.857\n', {}, ab(['0.5', '4.857'])],
  ['or a decimal comma', 'a;b\n40,5;1,749\n', {}, ab(['40.5', '1.749'])],
  ['pairs of digits beside decimal points are lists', 'a,b\n"1,2",2.5\n3,"1,749"\n', {}, ab(['1,2', '2.5'], ['3', '1749'])],
  ['decimal_separator decides for a comma', 'a;b\n1.200;1,749\n', { decimal_separator: ',' }, ab(['1200', '1.749'])],
  ['and for a point', 'a;b\n1.200;1,749\n', { decimal_separator: '.' }, ab(['1.200', '1749'])],
  ['what does not obey it is text', 'a;b\n4,50;1.5\n', { decimal_separator: '.' }, ab(['4,50', '1.5'])],
  ['thousands_separator is obeyed', 'a;b\n1_200;1,200\n', { thousands_separator: '_', decimal_separator: '.' }, ab(['1200', '1,200'])],
  ['a point that is neither given separator', 'a;b\nx;1.5\n', { columns: 'b numeric', decimal_separator: ',', thousands_separator: '.' }, { error: ['22P02', 'decimal_separator'] }],
  ['one stray comma in a listed column is a bad row', 'a;b\nx;1.5\ny;2,5\n', { columns: 'b numeric', ...KEEP }, [['b', 'bad'], ['1.5', null], [null, 'y;2,5']]],
  ['two currencies in a listed column', 'a,b\nx,$5\ny,€5\n', { columns: 'b numeric' }, { error: ['22P02', 'currency'] }],
  ['a footnote in a listed column', 'a,b\nx,2.5\ny,(1)\n', { columns: 'b numeric' }, { error: ['22P02', 'line 3', 'note'] }],
  ['what only PostgreSQL reads is still read', 'a,b\n007,"$1,000.50"\n+8,NA\n', { columns: 'a int, b money' }, ab(['7', '$1,000.50'], ['8', null])],

  ['dates in either order', 'id,d\n1,03/04/2024\n2,05/06/2024\n', KEEP, AMBIGUOUS_DATE],
  ['dates in both orders', 'id,d\n1,13/04/2024\n2,04/13/2024\n', KEEP, AMBIGUOUS_DATE],
  ['dotted dates beside month-first ones', 'id,d\n1,03.04.2024\n2,04/13/2024\n', {}, AMBIGUOUS_DATE],
  ['another column proves no order', 'e,d\n13/04/2024,03/04/2024\n', {}, AMBIGUOUS_DATE],
  ['date_format decides, and month names need none', 'a,b\n03/04/2024 9:30 PM,5 Mar 2024\n', { date_format: 'DD/MM/YYYY' }, ab(['2024-04-03 21:30:00', '2024-03-05'])],
  ['a pattern of digits leaves other numbers alone', 'a,b\n20240305,20240305\n20240306,7\n', { date_format: 'YYYYMMDD' }, ab(['2024-03-05', '20240305'], ['2024-03-06', '7'])],
  ['bad values do not hide the order of a listed column', 'd\n03/04/2024\nsoon\n31/02/2024\n13/04/2024\n', { columns: 'd date', ...KEEP }, [['d', 'bad'], ['2024-04-03', null], [null, 'soon'], [null, '31/02/2024'], ['2024-04-13', null]]],
  ['the order holds for a zone that only PostgreSQL knows', 'a,b\nx,03/04/2024 10:00 CET\ny,13/04/2024 10:00 CET\n', { columns: 'b timestamptz' }, [['b'], ['2024-04-03 09:00:00+00'], ['2024-04-13 09:00:00+00']]],

  ['null_string replaces the words', 'a,b\n1,1\n"-",NA\n', { null_string: '-' }, ab(['1', '1'], [null, 'NA'])],
  ['in quotes it is NULL only in a typed column', 'a,b\n1,x\n"-999","-999"\n', { null_string: '-999' }, ab(['1', 'x'], [null, '-999'])],

  ['epoch_s', 'a,b\n1,1700000000.25\n', { timestamp_format: 'epoch_s' }, ab(['1', '2023-11-14 22:13:20.25+00'])],
  ['epoch_ms', 'a,b\n-1,1700000000123\n', { timestamp_format: 'epoch_ms', columns: 'a timestamp, b timestamptz' }, ab(['1969-12-31 23:59:59.999', '2023-11-14 22:13:20.123+00'])],
  ['epoch_us', 'a,b\nNA,1700000000123456\n', { timestamp_format: 'epoch_us', columns: 'a timestamp, b timestamp(3)' }, ab([null, '2023-11-14 22:13:20.123'])],
  ['a count in another unit', 'a,b\n1,1700000000123\n', { timestamp_format: 'epoch_s', columns: 'b timestamptz' }, { error: ['22007', 'epoch_s'] }],
]);

test('numbers are read back as Intl writes them', async () => {
  const cents = [123_456_789, -5, ...fc.sample(fc.integer({ min: -1e9, max: 1e9 }), { seed: 1, numRuns: 200 })];
  const plain = cents.map((each) => (each / 100).toFixed(2));
  for (const [locale, currency] of [
    ['en-US', 'USD'],
    ['en-IN', 'INR'],
    ['de-DE', 'EUR'],
    ['fr-FR', 'EUR'],
    ['nl-NL', 'EUR'],
    ['pt-BR', 'BRL'],
    ['de-CH'],
    ['sv-SE'],
  ]) {
    for (const style of currency ? [{}, { style: 'currency', currency, currencySign: 'accounting' }] : [{}]) {
      const { format } = new Intl.NumberFormat(locale, { minimumFractionDigits: 2, ...style });
      assert.equal(await column('csv', csv(plain.map(format), ';')), ['numeric', plain], locale);
    }
  }
});

test('timestamps are read back as Intl writes them', async () => {
  const moments = fc.sample(fc.integer({ min: 0, max: 4e9 }), { seed: 1, numRuns: 200 }).map((s) => new Date(1000 * s));
  const plain = moments.map((moment) => moment.toISOString().slice(0, 19).replace('T', ' '));
  for (const [locale, style] of [
    ...['en-US', 'en-GB', 'de-DE', 'cs-CZ', 'nl-NL', 'ja-JP'].map((locale) => [locale, {}]),
    ...['medium', 'full'].flatMap((dateStyle) =>
      ['en-US', 'en-GB'].map((locale) => [locale, { dateStyle, timeStyle: 'medium' }]),
    ),
  ]) {
    const written = moments.map((moment) => moment.toLocaleString(locale, { timeZone: 'UTC', ...style }));
    assert.equal(await column('csv', csv(written)), [TIMESTAMP, plain], written[0]);
  }
});

test('an ambiguous column stops only the queries that read it', async () => {
  const content = 'id;d;n\n1;03/04/2024;1.200\n2;05/06/2024;3\n';
  for (const from of [
    await loaded('csv', content),
    await loaded('csv', content, KEEP),
    await loaded('xml', '<r><row id="1" d="13/04/2024"/><row id="2" d="04/13/2024"/></r>', {
      columns: '"@id" int, "@d" date',
    }).then((call) => `${call} t(id)`),
  ])
    assert.equal(await rows(`SELECT sum(id) FROM ${from}`), [['3']]);
});

test('in JSON, only dates are read out of strings', async () => {
  assert.equal(await column('json', json([1, 'NA'])), ['bigint', ['1', null]]);
  assert.equal(await column('json', json([1, 'NA']), { infer_types: false }), ['text', ['1', 'NA']]);
  assert.equal(await column('json', json([1, ''])), ['text', ['1', '']]);
  assert.equal(await column('json', json([{}, 'NA'])), ['text', ['{}', 'NA']]);
  assert.equal(await column('json', json(['2024-03-05', ''])), ['date', ['2024-03-05', null]]);
  assert.equal(await column('json', json(['2024-03-05']), { infer_types: false }), ['text', ['2024-03-05']]);
  assert.equal(await column('json', json([1700000000000]), { timestamp_format: 'epoch_ms' }), [
    TIMESTAMPTZ,
    ['2023-11-14 22:13:20+00'],
  ]);
  const amounts = await loaded('json', '{"a":"1.249,00","b":"1.200","c":1.200}', {
    columns: 'a numeric, b numeric, c numeric',
  });
  assert.equal(await rows(`SELECT * FROM ${amounts}`), [['1249.00', '1200', '1.200']]);
  await fails(await selectAll('json', json(['03/04/2024'])), '22007', 'date_format');
});

test('in XML, an empty element is NULL only in a typed column', async () => {
  assert.equal(await column('xml', xml(['\n  5\n', '', '&#55;'])), ['bigint', ['5', null, '7']]);
  assert.equal(await column('xml', xml([' x ', ''])), ['text', [' x ', '']]);
  assert.equal(await column('xml', xml(['x', '-']), { null_string: '-' }), ['text', ['x', null]]);
});

test('a pattern full of optional spaces is matched at once', async () => {
  const args = { columns: 'v date', date_format: `YYYY-MM${' FM'.repeat(20)}DD` };
  await fails(await selectAll('csv', csv([`2024-01${' '.repeat(60)}x`]), args), '22007', 'does not match');
  assert.equal(await column('csv', csv(['2024-01   5']), args), ['date', ['2024-01-05']]);
});

test.run();
