// Totals in every spelling and in every place, and the rows that only look like them.
import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { fails, put, rows, value } from '../support/index.js';
import { lines, loaded, splitEvery } from '../support/load.js';
import { test } from '../support/test.js';

const file = (text) => `${text.replaceAll(' / ', '\n')}\n`;
const summary = async (content, args) =>
  (await rows(`SELECT count(*), sum(n) FROM ${await loaded('csv', content, args)}`))[0];
const refuses = async (content, ...words) =>
  fails(`SELECT sum(n) FROM ${await loaded('csv', content)}`, '22P04', ...words);

// biome-ignore format: one case a line
const READ = [
  ['a total with parentheses after its currency sign', 'k,n / a,$100.00 / b,$(300.50) / Total,$(200.50)', 2, '-200.50'],
  ['a total with a trailing minus', 'k;n / a;100,00 / b;300,50- / Summe;200,50-', 2, '-200.50'],
  ['a total in reais', 'k,n / a,R$ 100.00 / b,R$ 300.50 / Total,R$ 400.50', 2, '400.50'],
  ['a total with a no-break space', 'k;n / a;1,50\u00a0€ / b;2,25\u00a0€ / Total;3,75\u00a0€', 2, '3.75'],
  ['a total with exponents', 'k,n / a,1.5e-1 / b,-2.5e-1 / Total,-0.10', 2, '-0.10'],
  ['a total under a ruled line', 'k,n / a,1 / b,3 / -----,--- / Total,4', 2, '4'],
  ['statistics with a category named Total', 'y,sex,n / 2020,Men,1 / 2020,Women,2 / 2020,Total,3 / 2021,Men,2 / 2021,Women,5 / 2021,Total,7', 6, '20'],
  ['statistics with Total first', 'y,sex,n / 2020,Total,3 / 2020,Men,1 / 2020,Women,2 / 2021,Total,3 / 2021,Men,2 / 2021,Women,1', 6, '12'],
  ['statistics with a category named All', 'age,n / Young,1 / Old,2 / All ages,3 / Young,2 / Old,5 / All ages,7', 6, '20'],
  ['a firm named Total among others', 'firm,n / Eni,10 / BP,20 / Total,25 / Shell,5', 4, '60'],
  ['a firm named Total in the last column', 'n,firm / 10,Eni / 20,BP / 25,Total', 3, '55'],
  ['a firm named Total on the first row', 'firm,n / Total,25 / Eni,10 / BP,20', 3, '55'],
  ['a shop that nearly equals the rows below it', 'k,n / Elm,5 / All Saints,1001 / Oak,400 / Ash,600', 4, '2006'],
  ['one row with no label that adds up by chance', 'k,n / a,1 / b,2 / ,3 / c,4 / d,1 / ,9 / e,1', 7, '21'],
  ['a closing balance for each day', 'day,memo,n / 2024-01-02,Closing balance,5 / 2024-01-03,Closing balance,2', 2, '7'],
  ['dashes for units', 'k,n,m / ,-,- / a,1,2 / b,3,4', 2, '4'],
  ['bracketed dashes for units', 'n,m / [-],[-] / 1,2 / 3,4', 2, '4'],
  ['a first row with a label and a dash', 'k,n,m / a,5,- / b,1,2', 2, '6'],
];

for (const [name, text, count, sum] of READ)
  test(name, async () => assert.equal(await summary(file(text)), [String(count), sum]));

test('a row of dashes stays if it has a label, or if other rows have dashes', async () => {
  for (const text of ['k,n / a,- / b,1 / c,2', 'k,n / ,- / b,1 / c,-'])
    assert.is(await value(`SELECT count(*) FROM ${await loaded('csv', file(text))}`), '3');
});

test('the only row under a header stays, however wide and whatever it counts', async () => {
  for (const width of [1, 2, 3, 5, 12, 300, 1600]) {
    const cells = (cell) => Array.from({ length: width }, (_, index) => cell(index));
    for (const cell of [(index) => index, (index) => index + 1, (index) => 2020 + index, () => 0]) {
      const from = await loaded('csv', `${cells((index) => `c${index}`)}\n${cells(cell)}\n`);
      assert.equal(await rows(`SELECT c${width - 1} FROM ${from}`), [[`${cell(width - 1)}`]]);
    }
  }
});

const SUBTOTAL = ['subtotal', 'skip_footer => 0', 'WHERE'];

// biome-ignore format: one case a line
const STOPPED = [
  ['a subtotal inside', 'g,k,n / N,a,1 / N,b,2 / N,Subtotal,3 / S,c,4', 'line 4', ...SUBTOTAL],
  ['a total for each group', 'g,k,n / N,a,1 / N,b,2 / N,Total,3 / S,c,4 / S,d,5 / S,Total,9', 'line 4', ...SUBTOTAL],
  ['totals named after their groups', 'g,k,n / N,a,1 / N,b,2 / N Total,,3 / S,a,4 / S,b,5 / S Total,,9', 'line 4', ...SUBTOTAL],
  ['the same with a grand total', 'g,k,n / N,a,1 / N,b,2 / N Total,,3 / S,a,4 / S,b,5 / S Total,,9 / Grand Total,,12', 'line 8', 'WHERE'],
  ['subtotals with no label', 'k,n / a,1 / b,2 / ,3 / c,4 / d,5 / ,9', 'line 4', ...SUBTOTAL],
  ['subtotals above their groups', 'g,k,n / N Total,,3 / N,a,1 / N,b,2 / S Total,,9 / S,a,4 / S,b,5', ...SUBTOTAL],
  ['subtotals with no label above their groups', 'k,n / ,3 / a,1 / b,2 / ,9 / c,4 / d,5', ...SUBTOTAL],
  ['a rounded subtotal', 'k,n / a,33.3 / b,33.3 / c,33.3 / Total,100.0 / d,5', 'line 5', ...SUBTOTAL],
  ['a total above a line that passes for a row', 'k,n / a,1 / b,3 / Total,4 / Checked,', 'line 4', 'skip_footer'],
  ['a closing balance with a date', 'day,memo,n / 2024-01-02,pay,5 / 2024-01-03,fee,-3 / 2024-01-31,Closing balance,2', 'line 4', 'skip_footer => 1'],
  ['two reports joined', 'k,n / a,1 / b,2 / Total,3 / k,n / c,4 / d,5 / Total,9', 'line 4', ...SUBTOTAL],
  ['a total that differs, with its label last', 'n,k / 10,a / 20,b / 35,Total', 'line 4', 'skip_footer => 1'],
  ['a first total above an incomplete list', 'k,n / Total,40 / a,10 / b,20', 'line 2', 'skip_after_header => 1'],
  ['a first total beside an average', 'k,n,mean / Total,30,15 / a,10,10 / b,20,20', 'line 2', 'skip_after_header => 0'],
];

for (const [name, text, ...words] of STOPPED) test(name, () => refuses(file(text), ...words));

test('skip_footer keeps subtotals for WHERE to filter', async () => {
  const from = await loaded('csv', file('k,n / a,1 / b,2 / Subtotal,3 / c,4'), { skip_footer: 0 });
  assert.equal(await rows(`SELECT count(*), sum(n) FILTER (WHERE k <> 'Subtotal') FROM ${from}`), [['4', '7']]);
});

const COUNT = 100_000;
const shops = (prefix) => lines(COUNT, (index) => `${prefix} ${index},1`, '');

test('a total on the first row of a large file', async () => {
  for (const pack of [String, gzipSync]) {
    const content = pack(`k,n\nTotal,${COUNT}\n${shops('shop')}`);
    await refuses(content, 'line 2', 'skip_after_header => 1');
    assert.equal(await summary(content, { skip_after_header: 1 }), [`${COUNT}`, `${COUNT}`]);
  }
  assert.equal(await summary(`k,n\nTotal,500\n${shops('shop')}`), [`${COUNT + 1}`, `${COUNT + 500}`]);
});

test('subtotals at either end of a large file', async () => {
  const group = file('a,1 / b,2 / Subtotal,3');
  await refuses(`k,n\n${group}${shops('shop')}`, 'line 4:', ...SUBTOTAL);
  await refuses(`k,n\n${shops('shop')}Subtotal,${COUNT}\n${group}c,1\n`, `line ${COUNT + 5}:`, ...SUBTOTAL);
});

test('long groups have subtotals, unless they have the same labels', async () => {
  const groups = (second) => `k,n\n${shops('shop')}Total,${COUNT}\n${shops(second)}Total,${COUNT}\n`;
  await refuses(groups('stall'), `line ${2 * COUNT + 3}:`, ...SUBTOTAL);
  assert.equal(await summary(groups('shop')), [`${2 * COUNT + 2}`, `${4 * COUNT}`]);
});

const GROUP = 600;
const region = (name, shop = name, each = () => 7) =>
  lines(GROUP, (index) => `${name},${shop} ${index},${each(index)}`);
const report = (...parts) => `region,shop,n\n${parts.join('')}`;
const SUM = 7 * GROUP;

// biome-ignore format: one case a line
const MIDDLE_TOTALS = [
  `North,Subtotal,${SUM}`, `North,Total,${SUM}`, `North Total,,${SUM}`, `Total North,,${SUM}`, `"** SUB-TOTAL **",,${SUM}`,
  `All shops,,${SUM}`, `Sum,,${SUM}`, `North,Zwischensumme:,${SUM}`, `ИТОГО,,${SUM}`, `小計,,${SUM}`, `,,${SUM}`,
  `North Total,,${SUM + 1}`,
];

test('a subtotal far from both ends of a file, however it is labelled and the file is read', async () => {
  for (const split of [undefined, 1000]) {
    if (split) await splitEvery(split);
    for (const total of MIDDLE_TOTALS) {
      const content = report(region('North'), `${total}\n`, region('South'));
      for (const pack of [String, gzipSync]) await refuses(pack(content), `line ${GROUP + 2}:`, ...SUBTOTAL);
    }
  }
});

test('a subtotal in the middle, after other labels, with both signs, or with CRLF', async () => {
  const middle = (above, total) => report(above, `${total}\n`, region('South'));
  await refuses(
    middle(`${region('North')}North,All Saints,7\n${region('North', 'Mall')}`, `North Total,,${2 * SUM + 7}`),
    ...SUBTOTAL,
  );
  await refuses(middle(`East,Elm,5\nEast,Total,5\n${region('North')}`, `North,Total,${SUM}`), `line ${GROUP + 4}:`);
  await refuses(
    middle(
      region('North', 'Elm', (index) => (index % 2 ? 8 : -9)),
      `North Total,,${-GROUP / 2}`,
    ),
    ...SUBTOTAL,
  );
  await refuses(middle(region('North'), `Total,,${SUM}`).replaceAll('\n', '\r\n'), `line ${GROUP + 2}:`);
  await refuses(
    report(
      lines(150, () => 'North,Elm,7'),
      ',,1050\n',
      region('South'),
    ),
    'line 152:',
  );
});

test('a subtotal in the middle of a table with times and codes, whichever of them it lacks', async () => {
  const sales = (name) =>
    lines(GROUP, (index) => `${name},${new Date(index * 1e6).toISOString()},order ${1000 + index},7`);
  for (const total of [
    'North Total,,',
    'North,Subtotal,',
    'North,,North Total',
    '"Total","",""',
    'Total,NULL,NULL',
    ',,',
  ]) {
    const content = `region,at,code,n\n${sales('North')}${total},${SUM}\n${sales('South')}`;
    await refuses(content, `line ${GROUP + 2}:`, ...SUBTOTAL);
  }
});

test('subtotals above long groups, unless they have the same labels', async () => {
  await refuses(
    report(`North Total,,${SUM}\n`, region('North'), `South Total,,${SUM}\n`, region('South')),
    'line 2:',
    ...SUBTOTAL,
  );
  const prices = (name) => region(name, name, () => '7.25');
  const priced = `${prices('South')}South,All Saints,7.25\n${prices('Mall')}`;
  await refuses(report(prices('North'), `South Total,,${(2 * GROUP + 1) * 7.25}\n`, priced), ...SUBTOTAL);
  const saints = `${region('South')}South,All Saints,7\n${region('South', 'Mall')}`;
  await refuses(report(region('North'), `South Total,,${2 * SUM + 7}\n`, saints), `line ${GROUP + 2}:`, ...SUBTOTAL);
  const statistics = report(
    `North,All shops,${SUM}\n`,
    region('North', 'Elm'),
    `South,All shops,${SUM}\n`,
    region('South', 'Elm'),
  );
  assert.equal(await summary(statistics), [`${2 * GROUP + 2}`, `${4 * SUM}`]);
});

test('rows in the middle that only look like subtotals are read', async () => {
  const sums = (count, sum) => [`${count}`, `${sum}`];
  for (const [row, n] of [
    ['North,Total Wine', 7],
    ['North,Total Wine', 9000],
    ['North,Total', 9000],
    [',', SUM + 1],
    ['North,Totally', SUM],
  ]) {
    const content = report(region('North'), `${row},${n}\n`, region('South'));
    assert.equal(await summary(content), sums(2 * GROUP + 1, 2 * SUM + n), row);
  }
  const statistics = report(region('North', 'Elm'), `North,Total,${SUM}\n`, region('South', 'Elm'));
  assert.equal(await summary(statistics), sums(2 * GROUP + 1, 3 * SUM));
  const subtotalled = report(region('North'), `Subtotal,,${SUM}\n`, region('South'));
  assert.equal(await summary(subtotalled, { skip_footer: 0 }), sums(2 * GROUP + 1, 3 * SUM));
});

test('a subtotal in the middle stops a query whatever it reads, and an ingest loads nothing', async () => {
  const path = await put('middle/report.csv', report(region('North'), `Subtotal,,${SUM}\n`, region('South')));
  await fails(`SELECT count(*) FROM s3file.read('${path}') WHERE region = 'South'`, '22P04', ...SUBTOTAL);
  await rows('CREATE TEMP TABLE middle (region text, shop text, n int)');
  await fails(`SELECT * FROM s3file.ingest('middle', '${path}')`, '22P04', 'subtotal');
  assert.is(await value('SELECT count(*) FROM middle'), '0');
});

test.run();
