// What the sample missed is never dropped, rounded or turned into NULL.

import * as assert from 'uvu/assert';
import { fails, proxy, put, rows, table, value } from '../support/index.js';
import { call, lines, loaded } from '../support/load.js';
import { test } from '../support/test.js';

const COUNT = 4000;
/** A quarter of the way in, where a sample of three windows does not look. */
const MISSED = 1000;
const SMALL = { sample_size: '3kB' };

const withOdd = (usual, odd, at = MISSED, head = '') => lines(COUNT, (n) => (n === at ? odd : usual), head);

test('the start, the middle and the end are all sampled', async () => {
  for (const at of [0, COUNT / 2, COUNT - 1]) {
    assert.equal(
      (await table(`SELECT * FROM ${await loaded('json', withOdd('{"a":1}', '{"a":1.5,"b":2}', at), SMALL)} LIMIT 1`))
        .types,
      ['double precision', 'bigint'],
    );
    const array = `[${withOdd('{"a":1,"in":[{"x":1},{"x":2}]},', '{"b":2},', at)}{}]`;
    assert.equal((await table(`SELECT * FROM ${await loaded('json', array, SMALL)} LIMIT 1`)).columns.sort(), [
      'a',
      'b',
      'in',
    ]);
    const xml = `<r>${withOdd('<row a="1"/>', '<row b="2"/>', at)}</r>`;
    assert.equal((await table(`SELECT * FROM ${await loaded('xml', xml, SMALL)} LIMIT 1`)).columns.sort(), [
      '@a',
      '@b',
      '_errors',
    ]);
    assert.equal(
      (
        await table(
          `SELECT * FROM ${await loaded('csv', withOdd('1', '1.5', at, 'a\n'), { ...SMALL, infer_types: true })} LIMIT 1`,
        )
      ).types,
      ['numeric'],
    );
  }
});

test('the end of a file is sampled even if its records share no key with the start', async () => {
  const from = await loaded(
    'json',
    lines(COUNT, (n) => (n < MISSED ? '{"a":1}' : '{"b":2}')),
    SMALL,
  );
  assert.equal(await rows(`SELECT count(a), count(b) FROM ${from}`), [[String(MISSED), String(COUNT - MISSED)]]);
});

for (const [format, usual, odd, type] of [
  ['json', '{"v":1}', '{"v":1.5}', 'double precision'],
  ['json', '{"v":1}', '{"v":"007"}', 'text'],
  ['json', '{"v":1}', '{"v":9223372036854775808}', 'numeric'],
  ['json', '{"v":0.5}', '{"v":0.12345678901234567891}', 'numeric'],
  ['json', '{"v":0.5}', '{"v":9007199254740993}', 'numeric'],
  ['json', '{"v":true}', '{"v":1}', 'text'],
  ['csv', '1', '007', 'text'],
  ['csv', '1', '1.5', 'numeric'],
  ['csv', 'true', 'yes', 'text'],
  ['csv', '2024-01-01', '2024-01-01 10:00', 'timestamp without time zone'],
  ['csv', '2024-01-01 10:00', '2024-01-01 10:00:00.1234567', 'text'],
]) {
  test(`${odd} after a sample of ${usual} is invalid, also through a view`, async () => {
    const [head, args] = format === 'csv' ? ['v\n', { infer_types: true }] : ['', {}];
    const content = withOdd(usual, odd, MISSED, head);
    const from = await loaded(format, content, { ...args, ...SMALL });
    const words = [`line ${MISSED + 1 + (head ? 1 : 0)}`, 'does not fit', 'sample_size'];
    await fails(`SELECT v FROM ${from}`, '22P02', ...words);
    await fails(`CREATE TEMP VIEW v AS SELECT * FROM ${from}; TABLE v`, '22P02', ...words);
    assert.equal(
      await rows(
        `SELECT bad FROM ${await loaded(format, content, { ...args, ...SMALL, invalid_row_column: 'bad' })} WHERE v IS NULL`,
      ),
      [[odd]],
    );
    const all = await table(`SELECT v FROM ${await loaded(format, content, { ...args, sample_size: 'all' })}`);
    assert.equal([all.types, all.rows.length], [[type], COUNT]);
  });
}

test('a key that the sample missed is invalid when the query reads every column', async () => {
  const content = withOdd('{"a":1,"b":2}', '{"a":1,"late":3}');
  const from = await loaded('json', content, SMALL);
  await fails(`SELECT * FROM ${from}`, '22P04', `line ${MISSED + 1}`, '"late"', 'sample_size');
  await fails(`SELECT count(t.*) FROM ${from} t WHERE a = 5`, '22P04', '"late"');
  assert.is(await value(`SELECT sum(a) FROM ${from}`), String(COUNT));
  assert.equal(
    await rows(`SELECT * FROM ${await loaded('json', content, { ...SMALL, extra_column: 'more' })} WHERE b IS NULL`),
    [['1', null, '{"late": 3}']],
  );
});

test('an XML field that the sample missed makes its row invalid', async () => {
  const from = await loaded('xml', `<r>${withOdd('<row a="1" b="2"/>', '<row a="1" late="3"/>')}</r>`, SMALL);
  assert.equal(await rows(`SELECT _errors FROM ${from} WHERE _errors IS NOT NULL`), [['<row a="1" late="3"/>']]);
  await fails(`SELECT "@a" FROM ${from}`, '22P04', '"late"');
});

test('a column in a file that the sample missed is an error', async () => {
  for (let file = 10; file < 30; file++)
    await put(`sampling/many/${file}.csv`, file === 13 ? 'a,late\n1,2\n' : 'a\n1\n');
  await fails(
    `SELECT * FROM ${call('csv_load', 's3://mybucket/sampling/many/', { sample_size: '10' })}`,
    '22P04',
    '13.csv',
    '"late"',
    'sample_size',
  );
  assert.equal((await table("SELECT * FROM s3file.csv_load('s3://mybucket/sampling/many/')")).columns, ['a', 'late']);
});

test('a CSV of text needs only its first lines, and what was inferred is kept for that version', async () => {
  const path = await put(
    'sampling/cached.csv',
    lines(200_000, (n) => `${n},x`, 'a,b\n'),
  );
  const describe = () => rows(`SELECT name FROM s3file.csv_describe('${path}', infer_types => false)`);
  await describe();
  assert.ok(proxy.bytesSent() < 100_000);
  proxy.requests.length = 0;
  assert.equal(await describe(), [['a'], ['b']]);
  assert.equal(
    proxy.requests.map(({ method }) => method),
    ['HEAD'],
  );
  await put(path, 'c\n');
  assert.equal(await describe(), [['c']]);
});

test.run();
