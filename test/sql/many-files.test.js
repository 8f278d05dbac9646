import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { crowd, fails, proxy, put, remove, rows, table } from '../support/index.js';
import { call, notices } from '../support/load.js';
import { test } from '../support/test.js';

const at = (key) => `s3://mybucket/${key}`;
const store = (files) => Promise.all(Object.entries(files).map(([key, content]) => put(key, content)));

async function everything(name, key, args) {
  const { columns, rows: found } = await table(`SELECT * FROM ${call(name, at(key), args)}`);
  return [columns, ...found];
}

test('globs and prefixes choose keys, in order', async () => {
  const keys = [
    '_SUCCESS',
    '.hidden',
    '_tmp/x.csv',
    'a1.csv',
    'a2.csv',
    'b1.txt',
    'in/a3.csv',
    'in/deep/a4.csv',
    'in/',
    'n_$folder$',
    'é.csv',
    '🌊.csv',
    '\uffee.csv',
  ];
  for (const key of keys) await put(`globs/${key}`, '');
  for (const [pattern, expected] of [
    ['', ['a1.csv', 'a2.csv', 'b1.txt', 'in/a3.csv', 'in/deep/a4.csv', 'é.csv', '\uffee.csv', '🌊.csv']],
    ['a*', ['a1.csv', 'a2.csv']],
    ['?.csv', ['é.csv', '\uffee.csv', '🌊.csv']],
    ['*/a*.csv', ['in/a3.csv']],
    ['**/a*.csv', ['a1.csv', 'a2.csv', 'in/a3.csv', 'in/deep/a4.csv']],
    ['in/**', ['in/a3.csv', 'in/deep/a4.csv']],
    ['[a-b][!2].*', ['a1.csv', 'b1.txt']],
    ['{b1.txt,a{1,9}.csv,a1*}', ['a1.csv', 'b1.txt']],
    ['i*/', ['in/a3.csv', 'in/deep/a4.csv']],
    ['a1.csv', ['a1.csv']],
    ['*a*a*a*a*a*a*a*a*a*a*a*b', []],
  ]) {
    assert.equal(
      (await rows('SELECT path FROM s3file.list($1)', [at(`globs/${pattern}`)])).flat(),
      expected.map((key) => at(`globs/${key}`)),
      pattern,
    );
  }
});

test('list gives sizes, times and ETags, past one page', async () => {
  for (let file = 0; file < 1100; file++) await put(`paged/${String(file).padStart(4, '0')}.csv`, `n\n${file}\n`);
  const listed =
    "SELECT count(*), sum(size), bool_and(last_modified > now() - interval '1 hour' AND etag ~ '^[^\"]+$') FROM s3file.list('s3://mybucket/paged/')";
  assert.equal(await rows(listed), [['1100', '6590', 't']]);
  assert.equal(
    await rows(
      "SELECT count(*) FROM s3file.csv_load('s3://mybucket/paged/') WITH ORDINALITY WHERE n::int = ordinality - 1",
    ),
    [['1100']],
  );
});

test('what inference fetched of many small files serves the one scan after it', async () => {
  const query = "SELECT sum(n::int) FROM s3file.csv_load('s3://mybucket/paged/0*')";
  for (const gets of [1000, 2000]) {
    assert.equal(await rows(query), [['499500']]);
    assert.is(proxy.gets('paged/').length, gets);
  }
});

test('small files are fetched concurrently', async () => {
  const requests = crowd(31);
  proxy.rule(() => ({ before: requests.before }));
  await rows("SELECT count(*) FROM s3file.csv_load('s3://mybucket/paged/0[0-2]*', columns => 'n int')");
  assert.ok(requests.most > 30, `${requests.most} at once`);
});

test('odd keys are literal, alone and under a prefix', async () => {
  const names = ['100% sure', 'a b+c', 'a%20b', 'a#b?c&d=e', "it's (1)", 'x[1]', 'x1', '{a,b}', 'Ζ/漢字'].sort();
  for (const name of names) await put(`odd [keys]/${name}.csv`, `v\n"${name}"\n`);
  for (const name of names) assert.equal(await everything('csv_load', `odd [keys]/${name}.csv`), [['v'], [name]]);
  assert.equal(await everything('csv_load', 'odd [keys]/', { file_column: 'f' }), [
    ['v', 'f'],
    ...names.map((name) => [name, at(`odd [keys]/${name}.csv`)]),
  ]);
});

test('files are united by name, whatever their dialect, case and compression', async () => {
  await store({
    'united/1.csv': 'ID,a\n1,x\n',
    'united/2.csv.gz': gzipSync('b;id\ny;2\n'),
    'united/3.csv': '',
    'united/4.csv': 'a\n',
  });
  assert.equal(await everything('csv_load', 'united/', { allow_missing_columns: true }), [
    ['id', 'a', 'b'],
    ['1', 'x', null],
    ['2', null, 'y'],
  ]);
  await fails(
    `SELECT * FROM ${call('csv_load', at('united/'), { columns: 'id int, a text' })}`,
    '42703',
    'united/2.csv.gz has no column "a"',
  );

  await store({ 'united-json/1.json': '{"N":1,"t":true}', 'united-json/2.json': '[{"n":2.5,"u":null}]' });
  assert.equal(await table("SELECT * FROM s3file.json_load('s3://mybucket/united-json/*')"), {
    columns: ['n', 't', 'u'],
    types: ['double precision', 'boolean', 'text'],
    rows: [
      ['1', 't', null],
      ['2.5', null, null],
    ],
  });
});

test('key=value folders are columns', async () => {
  await store({
    'hive/Day=2024-01-01/city=S%C3%A3o%2F100%/a.csv': 'n,city\n1,own\n',
    'hive/Day=2024-01-02/city=__HIVE_DEFAULT_PARTITION__/a.csv': 'n\n2\n',
    'hive/Day=2024-01-03/k=v.csv': 'n\nx\n',
  });
  assert.equal(await everything('csv_load', 'hive/'), [
    ['n', 'city_2', 'day', 'city'],
    ['1', 'own', '2024-01-01', 'São/100%'],
    ['2', null, '2024-01-02', null],
    ['x', null, '2024-01-03', null],
  ]);
  assert.equal(await everything('csv_load', 'hive/**', { columns: 'day date, n int', invalid_row_column: 'bad' }), [
    ['day', 'n', 'bad'],
    ['2024-01-01', '1', null],
    ['2024-01-02', '2', null],
    ['2024-01-03', null, 'x'],
  ]);
  await fails(
    `SELECT * FROM ${call('csv_load', at('hive/'), { columns: 'city text' })}`,
    '42703',
    'k=v.csv is in no folder',
  );
  await fails(
    `SELECT * FROM ${call('csv_load', at('hive/'), { columns: 'day int' })}`,
    '22P02',
    'Day=2024-01-01',
    'column "day"',
  );
  assert.equal(await everything('csv_load', 'hive/Day=2024-01-03/k=v.csv'), [['n'], ['x']]);
});

test('no match is an error, unless it is allowed and the columns are listed', async () => {
  for (const key of ['nothing/', 'nothing/*.csv', 'nothing.csv']) {
    await fails(`SELECT * FROM ${call('csv_load', at(key), { columns: 'a int' })}`, '58P01', key);
    await fails(`SELECT * FROM ${call('csv_load', at(key), { allow_empty: true })}`, '58P01', 'list the columns');
    assert.equal(await everything('csv_load', key, { columns: 'a int', allow_empty: true }), [['a']]);
  }
});

test('an error names its own file and line, and each file is pinned', async () => {
  await store({ 'pinned/1.csv': 'a,b\n1,2\n', 'pinned/2.csv': 'a,b\n1,2\n3\n' });
  const query = `SELECT * FROM ${call('csv_load', at('pinned/'), { columns: 'a int' })}`;
  await fails(query, '22P04', 'pinned/2.csv, line 3');
  proxy.rule(({ key }) => key === 'pinned/2.csv' && { before: () => put('pinned/2.csv', 'a,b\n5,6\n') });
  await fails(query, '40001', 'pinned/2.csv');
});

test('notices about many files are few', async () => {
  for (let file = 0; file < 15; file++) await put(`titled/${file}.csv`, 'Title\n\na,b\n1,2\n');
  await everything('csv_load', 'titled/');
  const said = await notices();
  assert.equal([said.length, said.at(-1)], [11, 's3://mybucket/titled/: likewise in 5 more files']);
});

test('a manifest lists the files, and must be right about them', async () => {
  await store({ 'listed/b.csv': 'n\n1\n2\n', 'listed/a.csv': 'n\n3\n', 'listed/other.csv': 'n\n9\n' });
  const entry = (key, meta) => ({ url: at(`listed/${key}`), meta });
  const query = async (entries, meta, where = '') =>
    `SELECT * FROM ${call('csv_load', await put('listed/manifest', JSON.stringify({ entries, meta })), { manifest: true })} ${where}`;

  const right = [entry('b.csv', { content_length: 6, record_count: 2 }), entry('a.csv', { record_count: 1 })];
  assert.equal(await rows(await query(right, { record_count: 3 })), [['1'], ['2'], ['3']]);
  assert.equal(await rows(await query(right, undefined, "WHERE n = '2'")), [['2']]);
  await fails(await query(right, { record_count: 4 }), '22P04', '3 records', 'says 4');
  await fails(await query([entry('b.csv', { record_count: 3 })]), '22P04', 'b.csv has 2 records', 'says 3');
  await fails(await query([entry('b.csv', { content_length: 7 })]), '22P04', '6 bytes');
  await fails(`SELECT * FROM ${call('csv_load', at('listed/a.csv'), { manifest: true })}`, '22P04', 'not a manifest');
  remove('listed/a.csv');
  await fails(await query(right), '58P01', 'a.csv does not exist', 'manifest');
});

test.run();
