// Where a JSON file's records are, and what they are.
import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { fails, put, rows, table, value } from '../support/index.js';
import { call, fileTests, lines, loaded, splitEvery } from '../support/load.js';
import { test } from '../support/test.js';

const IDS = [['id'], ['1'], ['2']];
const TWO = '[{"id":1},\n{"id":2}]';
const TWO_AS_JSONB = '[{"id": 1}, {"id": 2}]';
const FEATURES = '[{"type":"Feature","id":1},{"type":"Feature","id":2}]';
const FEATURE_ROWS = [
  ['type', 'id'],
  ['Feature', '1'],
  ['Feature', '2'],
];
const KEEP = { invalid_row_column: 'bad' };
const malformed = (...words) => ({ error: ['22P04', ...words] });
const unmatched = (...words) => ({ error: ['42703', ...words] });
const kept = (...found) => [
  ['id', 'bad'],
  ...found.map((each) => (typeof each === 'number' ? [`${each}`, null] : [null, each])),
];

// biome-ignore format: one case a line
fileTests(test, 'json', [
  ['a wrapper', `\uFEFF {"data" : ${TWO} }\n`, {}, IDS],
  ['a wrapper whose key has a dot', `{"odata.value":${TWO}}`, {}, IDS],
  ['or is a star', `{"*":${TWO}}`, {}, IDS],
  ['or is empty', `{"":${TWO}}`, {}, IDS],
  ['such a key in records', `{"n":1,"a":{"b.c":${TWO}}}`, { records: 'a."b.c"' }, IDS],
  ['an empty wrapper', '{"data":[]}', { columns: 'id int' }, [['id']]],
  ['a wrapper with listed columns', `{"data":${TWO}}`, { columns: 'id int' }, IDS],
  ['a wrapper whose records have its key', '{"data":[{"id":1,"data":5}]}', { columns: 'id int, data int' }, [['id', 'data'], ['1', '5']]],
  ['a wrapper that is cut off', '{"data":[{"id":1},\n{"id"', {}, malformed('line 2', 'cut off')],
  ['a comma after its array', `{"data":${TWO},}`, {}, malformed('invalid JSON')],
  ["records => '.'", `{"data":${TWO}}`, { records: '.' }, [['data'], [TWO_AS_JSONB]]],
  ["a column for the wrapper's key", `{"Data":${TWO}}`, { columns: 'data jsonb, id int' }, [['data', 'id'], [TWO_AS_JSONB, null]]],
  ['no wrapper: a second key', `{"data":${TWO},"n":2}`, {}, [['data', 'n'], [TWO_AS_JSONB, '2']]],
  ['no wrapper: a second document', `{"data":${TWO}}\n{"data":[]}`, {}, [['data'], [TWO_AS_JSONB], ['[]']]],
  ['no wrapper: an array of numbers', '{"data":[1,2]}', {}, [['data'], ['[1, 2]']]],
  ['no wrapper: an array of objects and more', '{"data":[{},2]}', {}, [['data'], ['[{}, 2]']]],
  ['no wrapper: a first line that is cut off', '{"d":[{}\n{"d":[{}]}\n', KEEP, [['d', 'bad'], [null, '{"d":[{}'], ['[{}]', null]]],

  ['GeoJSON', `{"type":"FeatureCollection","crs":{},"features":${FEATURES},"bbox":[0,1]}`, {}, FEATURE_ROWS],
  ['GeoJSON with sorted keys', `{"bbox":[0,1],"features":${FEATURES},"type":"FeatureCollection"}`, { columns: 'type text, id int' }, FEATURE_ROWS],
  ['a column for its features', '{"type":"FeatureCollection","features":[{"type":"Feature"}]}', { columns: 'type text, features jsonb' }, [['type', 'features'], ['FeatureCollection', '[{"type": "Feature"}]']]],
  ['a column for its other keys', `{"type":"FeatureCollection","name":"n","features":${FEATURES}}`, { columns: 'name text' }, [['name'], ['n']]],
  ['features that are not GeoJSON', `{"type":"car","features":${TWO}}`, {}, [['type', 'features'], ['car', TWO_AS_JSONB]]],

  ['scalars', '[10, 2.5e1,null,\n-3]', {}, { types: ['double precision'], result: [['value'], ['10'], ['25'], [null], ['-3']] }],
  ['strings that look like JSON', '["a,\\"b\\",1", "],[", ""]', {}, [['value'], ['a,"b",1'], ['],['], ['']]],
  ['scalars at a path', '{"n":1,"ids":[1,2]}', { records: 'ids', columns: 'value int' }, [['value'], ['1'], ['2']]],
  ['a bad scalar', '[1,2x,3]', KEEP, [['value', 'bad'], ['1', null], [null, '2x'], ['3', null]]],
  ['a scalar before objects', '[7,{"id":1}]', KEEP, kept('7', 1)],
  ['arrays', '[["a",1,[2]],\n["b",3],[]]', {}, { types: ['text', 'bigint', 'jsonb'], result: [['column_1', 'column_2', 'column_3'], ['a', '1', '[2]'], ['b', '3', null], [null, null, null]] }],
  ['the eleventh element', `[[${[...Array(11).keys()]}]]`, { columns: 'column_11 int', extra_column: 'e' }, [['column_11', 'e'], ['10', `{${[...Array(10).keys()].map((n) => `"column_${n + 1}": ${n}`).join(', ')}}`]]],
  ['a scalar among arrays', '[[1],\n2]', {}, malformed('line 2', 'not an array')],
  ['lines that are arrays', '[1,"a"]\n[2,"b"]\n', {}, [['column_1', 'column_2'], ['1', 'a'], ['2', 'b']]],
  ['one such line', '[1,"a"]\n', { columns: 'column_1 int, column_2 text' }, [['column_1', 'column_2'], ['1', 'a']]],
  ['names over numbers', '[["name","pop"],["Ohio","11"]]', {}, malformed('header => true', '"name"')],
  ['words over words', '[["a","b"],["c","d"]]', {}, [['column_1', 'column_2'], ['a', 'b'], ['c', 'd']]],
  ['header => true', '[\n["Na\\"me","n","n"],\n["a",1,2],\n["b",3]]', { header: true }, [['na"me', 'n', 'n_2'], ['a', '1', '2'], ['b', '3', null]]],
  ['a header line', '["id"]\n[1]\n[2]', { header: true }, IDS],
  ['an array longer than its header', '{"n":0,"v":[\n["id"],\n[1,2]]}', { header: true, records: 'v' }, malformed('line 3', 'more elements')],
  ['header => false', '[["a","b"],["c",1]]', { header: false }, [['column_1', 'column_2'], ['a', 'b'], ['c', '1']]],

  ['an object keyed by id', '{"k\\u0031":{"n":{"x":{},"y":{}}},\n"k2":{}, "k3":{"n":{}}}', { records: '*' }, [['key', 'n'], ['k1', '{"x": {}, "y": {}}'], ['k2', null], ['k3', '{}']]],
  ['one at a path', '{"v":1,"data":{"a":{"id":1},"b":{"id":2}},"z":{"c":{}}}', { records: 'data.*', columns: 'id int' }, IDS],
  ['records with a key of their own', '{"a":{"key":"x"}}\n{"b":{"key":"y"}}', { records: '*' }, [['key', 'key_2'], ['a', 'x'], ['b', 'y']]],
  ['scalars keyed by id', '{"usd":1,"eur":0.5}', { records: '*' }, [['key', 'value'], ['usd', '1'], ['eur', '0.5']]],
  ['the id in extra_column', '{"a":{"id":1,"n":2}}', { records: '*', columns: 'id int', extra_column: 'e' }, [['id', 'e'], ['1', '{"n": 2, "key": "a"}']]],
  ['a bad record among keyed ones', '{"a":{"id":1},"b":7,"c":{"id":x},"d":{"id":2},}', { records: '*', columns: 'id int', ...KEEP }, kept(1, '"b":7', '"c":{"id":x}', 2, ',')],

  ['a trailing comma', '[{"id":1},{"id":2}\n,\n]', {}, malformed('line 2', 'comma', 'invalid_row_column')],
  ['a comment', '[{"id":1},\n// two\n{"id":2}]', {}, malformed('line 2', 'comments', 'invalid_row_column')],
  ['stray commas, kept', '[,{"id":1},,{"id":2},]', KEEP, kept(',', 1, ',', 2, ',')],
  ['comments, kept', '// top\n[ # "a\n{"id":1} /* ], { */ , // {"id":9},\n{"id":2}, /**/\n] // end', KEEP, kept('// top', '# "a', 1, '/* ], { */', '// {"id":9},', 2, '/**/', '// end')],
  ['a comment in a record costs only that', '[{"id":9, // "[\n"n":1},{"id":1},{"id":9,},{"id":2}]', KEEP, kept('{"id":9, // "[\n"n":1}', 1, '{"id":9,}', 2)],
  ['both in a wrapper', '{"data":[{"id":1}, // one\n{"id":2},]}', KEEP, kept(1, '// one', 2, ',')],
  ['slashes in a string are no comment', '[{"u":"a // b /* c"}]', {}, [['u'], ['a // b /* c']]],

  ['no listed column', '{"version":1,"Records":[{"code":1}]}', { columns: 'code text' }, unmatched('"code"', '"version", "Records"', 'records')],
  ['unless that is allowed', '{"a":1}', { columns: 'b int', allow_missing_columns: true }, [['b'], [null]]],
  ['names for arrays', '[[1,2]]', { columns: 'a int' }, unmatched('"column_1", "column_2"')],
  ['a key in camel case', '{"id":1}\n{"id":2,"userId":7}', { columns: 'id int, user_id int' }, unmatched('"user_id"', '"userId"')],
  ['a typo', '{"id":1,"amount":7}', { columns: 'id int, amonut int' }, unmatched('"amonut"', '"amount"')],
  ['both spellings', '{"userId":7}\n{"user_id":1}', { columns: 'user_id int' }, [['user_id'], [null], ['1']]],
  ['a near key with a column of its own', '{"userId":7}', { columns: '"userId" int, user_id int' }, [['userId', 'user_id'], ['7', null]]],
  ['keys that are only siblings', '{"id":1,"address1":1,"user_ip":1,"min_x":1,"employer":1,"data":1}', { columns: 'id int, address2 int, user_id int, min_y int, employee int, date int' }, [['id', 'address2', 'user_id', 'min_y', 'employee', 'date'], ['1', null, null, null, null, null]]],
  ['records with no keys', '{}\n{}', { columns: 'id int' }, [['id'], [null], [null]]],
  ['an empty file', '', { columns: 'id int' }, [['id']]],
]);

/** Longer than the head that a guess is made from. */
const MANY = 12_000;
const padded = (index) => `{"id":${index},"pad":"${'x'.repeat(90)}"}`;
const LONG = `[${Array.from({ length: MANY }, (_, index) => padded(index)).join(',\n')}]`;
const count = async (content, args) => `SELECT count(*) FROM ${await loaded('json', content, args)}`;

test('large files of each shape, sampled in windows', async () => {
  const each = (record) => Array.from({ length: MANY }, (_, index) => record(index)).join(',');
  const features = LONG.replace('{', '{"type":"Feature",');
  await splitEvery(100_000);
  for (const [content, types, args] of [
    [`{"data":${LONG}}`, ['bigint', 'text']],
    [gzipSync(`{"data":${LONG}}`), ['bigint', 'text']],
    [`{"features":${features},"type":"FeatureCollection"}`, ['text', 'bigint', 'text']],
    [`{${each((index) => `"k${index}":{"a":${padded(index)},"b":{}}`)}}`, ['text', 'jsonb', 'jsonb'], { records: '*' }],
    [`[${each((index) => `[${index},[["a"],["b"]],"${',['.repeat(45)}"]`)}]`, ['bigint', 'jsonb', 'text']],
    [`[${each(() => `"${'1,'.repeat(45)}"`)}]`, ['text']],
  ]) {
    const found = await table(`SELECT * FROM ${await loaded('json', content, { ...args, sample_size: '200kB' })}`);
    assert.equal([found.types, found.rows.length], [types, MANY]);
  }
});

test('the rest of a large file may contradict its head', async () => {
  await fails(await count(`{"data":${LONG},\n"next":[{"id":1}]}`), '22P04', `line ${MANY + 1}`, 'next', 'records');
  await fails(await count(`{"data":${LONG}}\n{"data":[]}`), '22P04', `line ${MANY + 1}`, "records => '.'");
  await fails(await count(`[${'1,'.repeat(50_000)}1]\n[2]`), '22P04', 'line 2');
  assert.is(await value(await count(`{"data":${LONG},"next":1}`, { records: 'data' })), `${MANY}`);
  assert.is(await value(await count(`{"data":${LONG}}`, { columns: 'data jsonb' })), '1');
});

test('a LIMIT does not hide that the columns match nothing, and a late key is only sparse', async () => {
  const start = lines(MANY, padded);
  const first = async (content, columns) => `SELECT * FROM ${await loaded('json', content, { columns })} LIMIT 1`;
  await fails(await first(start, 'code int'), '42703', '"id", "pad"');
  await fails(await first(gzipSync(start), 'i_d int, pad text'), '42703', '"i_d"');
  assert.equal(await rows(await first(`${start}{"code":1}`, 'code int')), [[null]]);
  await fails(await count(`${start}{"userId":1}`, { columns: 'id int, user_id int' }), '42703', '"userId"');
});

test('a key that first comes late is only sparse under an aggregate or a top-N too', async () => {
  const start = lines(MANY, padded);
  const late = await loaded('json', `${start}{"code":1}`, { columns: 'code int' });
  assert.equal(await rows(`SELECT count(*), sum(code) FROM ${late}`), [[String(MANY + 1), '1']]);
  assert.equal(await rows(`SELECT code, count(*) FROM ${late} GROUP BY 1 ORDER BY 2`), [
    ['1', '1'],
    [null, String(MANY)],
  ]);
  assert.equal(await rows(`SELECT code FROM ${late} ORDER BY code LIMIT 2`), [['1'], [null]]);
  await fails(`SELECT sum(code) FROM ${await loaded('json', start, { columns: 'code int' })}`, '42703', '"id", "pad"');
});

let folders = 0;
async function folderOf(...contents) {
  const folder = `json-records/${++folders}/`;
  for (const [index, content] of contents.entries())
    await put(`${folder}${String(index).padStart(2, '0')}.json`, content);
  return `s3://mybucket/${folder}`;
}
const all = async (contents, args) => `SELECT * FROM ${call('json_load', await folderOf(...contents), args)}`;

test('a folder has one record path', async () => {
  const wrapper = '{"a.b":[{"id":1}]}';
  const others = ['{"a.b":[]}', '{"a.b":null}', '[]', '{}', '{"a.b":[{"id":2}]}'];
  for (const args of [{}, { columns: 'id int' }]) {
    assert.equal(await rows(await all(['{"a.b":[]}', wrapper, ...others], args)), [['1'], ['2']]);
    assert.equal(await rows(await all([TWO, '{"data":[]}'], args)), [['1'], ['2']]);
    for (const other of [TWO, '{"c":[{"id":2}]}', '{"a.b":[{"id":2}],"n":1}', `${wrapper}\n${wrapper}`])
      await fails(await all([wrapper, other], args), '22P04', '1.json', 'records');
  }
  await fails(await all([TWO, wrapper]), '42703', '1.json', '"a.b"');
  await fails(await all([TWO, wrapper], { columns: 'id int' }), '22P04', '1.json', 'records');
  await fails(await all([...Array(25).fill('[]'), TWO, wrapper], { columns: 'id int' }), '22P04', '26.json', 'records');
});

test('a file with one record that looks like a wrapper is a record among its kind', async () => {
  const line = '{"items":[{"id":1}]}\n';
  const found = await table(await all([line + line, line, '{"items":[]}']));
  assert.equal([found.columns, found.rows.length], [['items'], 4]);
});

test('a file of bare values does not pass among files of objects', async () => {
  await fails(await all([TWO, '["0.json"]']), '42703', '1.json', '"value"');
});

test.run();
