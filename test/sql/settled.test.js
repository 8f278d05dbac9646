// A spelling is settled for the whole read, whatever its filters, and is remembered.
import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { fails, proxy, put, remove, rows, value } from '../support/index.js';
import { call, lines, loaded, splitEvery } from '../support/load.js';
import { test } from '../support/test.js';

const file = (key, content) => put(`settled/${key}`, content);
const folder = (name, args) => call('csv_load', `s3://mybucket/settled/${name}/`, args);
/** With a computed path, nothing is sampled before the scan begins. */
const computed = (format, path, columns, more = '') => `s3file.${format}_load('${path}'::text${more}) AS t(${columns})`;

test('a read goes on from the first doubtful value, with every row sent once', async () => {
  const count = 20_000;
  const day = (n) => (n === 100 ? 'bad' : n < 15_000 ? '2024-04-03' : n < count - 1 ? '03/04/2024' : '13/04/2024');
  const csv = lines(count, (n) => `${n},${day(n)}`, 'n,d\n');
  const files = [
    ['csv', await file('resume.csv', csv)],
    ['csv', await file('resume.csv.gz', gzipSync(csv))],
    [
      'json',
      await file(
        'resume.json',
        lines(count, (n) => `{"n":${n},"d":"${day(n)}"}`),
      ),
    ],
    ['xml', await file('resume.xml', `<r>${lines(count, (n) => `<row><n>${n}</n><d>${day(n)}</d></row>`)}</r>`)],
  ];
  for (const split of [undefined, 50_000]) {
    if (split) await splitEvery(split);
    for (const [format, path] of files) {
      const from = computed(format, path, 'n int, d date, bad text', ", invalid_row_column => 'bad'");
      assert.equal(await rows(`SELECT d, count(*), count(DISTINCT n), count(bad) FROM ${from} GROUP BY 1 ORDER BY 1`), [
        ['2024-04-03', '19998', '19998', '0'],
        ['2024-04-13', '1', '1', '0'],
        [null, '1', '0', '1'],
      ]);
    }
  }
});

test('a file that the filter skips still settles the spelling, and is fetched only for that', async () => {
  await file('filtered/k=1/a.csv', 'd;n;plain\n03/04/2024;1.200;2024-01-02\n');
  await file('filtered/k=2/a.csv', 'd;n;plain\n13/04/2024;1.249,00;2024-01-03\n');
  const from = computed('csv', 's3://mybucket/settled/filtered/', 'd date, n numeric, plain date, k int');
  assert.equal(await rows(`SELECT plain FROM ${from} WHERE k = 1`), [['2024-01-02']]);
  assert.equal(proxy.gets('settled/filtered/k=2'), []);
  for (const each of [from, folder('filtered')])
    assert.equal(await rows(`SELECT d, n FROM ${each} WHERE k::int = 1 AND d = '2024-04-03'`), [
      ['2024-04-03', '1200'],
    ]);
});

test('a view remembers, and a later file that proves otherwise stops it', async () => {
  await file('view/1.csv', 'id;d;n\n1;13/04/2024;1.249,00 €\n');
  await rows(`CREATE TEMP VIEW v AS SELECT * FROM ${folder('view', { invalid_row_column: 'bad' })}`);
  await remove('settled/view/1.csv');
  await file('view/2.csv', 'id;d;n\n2;03/04/2024;1.200 €\n');
  assert.equal(await rows('SELECT d, n FROM v'), [['2024-04-03', '1200']]);

  await file('view/3.csv', 'id;d;n\n3;03/04/2024;1.200\n4;04/13/2024;2.5\n');
  await fails('SELECT d FROM v WHERE id = 3 LIMIT 1', '22007', 'day first', 'date_format');
  await fails('SELECT n FROM v WHERE id = 3 LIMIT 1', '22P02', 'decimal_separator');
  assert.is(await value('SELECT sum(id) FROM v'), '9');
});

test('a feed remembers too', async () => {
  await rows('CREATE TABLE settled_feed (d date, n numeric)');
  const ingest = "SELECT rows FROM s3file.ingest('settled_feed', 's3://mybucket/settled/feed/')";
  await file('feed/1.csv', 'd;n\n13/04/2024;1.249,00\n');
  await rows(ingest);
  await remove('settled/feed/1.csv');
  await file('feed/2.csv', 'd;n\n03/04/2024;1.200\n');
  await rows(ingest);
  assert.equal(await rows('TABLE settled_feed'), [
    ['2024-04-13', '1249.00'],
    ['2024-04-03', '1200'],
  ]);
  await file('feed/3.csv', 'd;n\n04/13/2024;5\n');
  await fails(ingest, '22007', '3.csv', 'date_format');
});

/** Row 1000 of 4000 is where a sample of three windows does not look. */
const withOdd = (usual, odd, more) =>
  loaded(
    'csv',
    lines(4000, (n) => `${n},"${n === 1000 ? odd : usual}"`, 'id,v\n'),
    { sample_size: '3kB', ...more },
  );

test('a row outside the sample that proves otherwise stops the query, whatever its filter', async () => {
  const keep = { invalid_row_column: 'bad' };
  await fails(`SELECT v FROM ${await withOdd('13/04/2024', '04/13/2024')} WHERE id = 5`, '22007', 'line 1002');
  await fails(`SELECT v FROM ${await withOdd('13/04/2024', '04/13/2024', keep)}`, '22007', 'date_format');
  await fails(`SELECT v FROM ${await withOdd('4,50', '4.5', keep)}`, '22P02', 'decimal_separator');
  await fails(`SELECT v FROM ${await withOdd('4,50', '1.200', keep)}`, '22P02', 'ambiguous');
});

test('a row outside the sample is read if it loses nothing, and is otherwise invalid', async () => {
  for (const [usual, odd, expected] of [
    ['1', 'NA', null],
    ['1', ' 5.0 ', '5'],
    ['1', '1,234', '1234'],
    ['1.5', '(2.50)', '-2.50'],
    ['1.5', '1E3', '1000'],
    ['2024-01-01', '5 Mar 2024', '2024-03-05'],
  ])
    assert.is(await value(`SELECT v FROM ${await withOdd(usual, odd)} WHERE id = 1000`), expected);
  for (const [usual, odd] of [
    ['1', '+4930123'],
    ['1', '(1)'],
    ['1', '$5'],
    ['$5', '€5'],
    ['1', '1,5'],
  ]) {
    const from = await withOdd(usual, odd, { invalid_row_column: 'bad' });
    assert.equal(await rows(`SELECT bad FROM ${from} WHERE v IS NULL`), [[`1000,"${odd}"`]]);
  }
});

test('in XML too, a value that does not fit stops only the queries that read its column', async () => {
  const content = lines(4000, (n) => `<row><id>1</id><v>${n === 1000 ? 'x' : 5}</v></row>`);
  const from = await loaded('xml', `<r>${content}</r>`, { sample_size: '3kB' });
  assert.is(await value(`SELECT sum(id) FROM ${from}`), '4000');
  await fails(`SELECT sum(v) FROM ${from}`, '22P02', 'does not fit');
});

test.run();
