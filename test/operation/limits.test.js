// Past a limit the refusal names it, and needs no more memory than the limit allows.
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { LIMITS } from '../../dist/limits.js';
import { listedWhole, resolveInput } from '../../dist/sources/files/listing/input.js';
import { fails, put, rows, runProgram, startSidecar, value } from '../support/index.js';
import { loaded, selectAll } from '../support/load.js';
import { test } from '../support/test.js';

const MB = 2 ** 20;
let sidecar;

test.before(async () => {
  sidecar = await startSidecar({ args: ['--threads', 1] });
  // The kernel enforces these: writable memory, and seconds of processor time.
  assert.is((await runProgram(['prlimit', `--pid=${sidecar.pid}`, `--data=${1024 * MB}`, '--cpu=60'])).status, 0);
});
test.before.each(() => rows(`SET s3file.sidecar_url = '${sidecar.url}'`));
test.after(() => sidecar.stop());

/** 16 GB of one letter. */
const endless = (start) => Buffer.concat([gzipSync(start), ...Array(1024).fill(gzipSync(Buffer.alloc(16 * MB, 'x')))]);

for (const [format, start, args] of [
  ['txt', 'one\n', {}],
  ['csv', '', {}],
  ['csv', `a,b\n${'1,2\n'.repeat(9)}3,"`, { invalid_row_column: 'bad' }],
  ['json', '{"a":1}\n{"a":"', {}],
  ['xml', '<r><row a="1"/><row><a>', {}],
  ['xml', '<r><row a="1"/><!--', {}],
]) {
  test(`a gzip that expands to one endless ${format} record after ${JSON.stringify(start.slice(-8))}`, async () => {
    await fails(await selectAll(format, endless(start), args), '54000', 'limit of 64 MB', /line \d+/);
  });
}

test('a record within the limit is read', async () => {
  await rows('RESET s3file.sidecar_url');
  const from = await loaded('json', gzipSync(`{"a":"${'x'.repeat(30 * MB)}\\n"}\n{"a":"y"}`));
  assert.equal(await rows(`SELECT length(a) FROM ${from}`), [[String(30 * MB + 1)], ['1']]);
});

test('a record of millions of escapes is read', async () => {
  await rows('RESET s3file.sidecar_url');
  const count = 5_000_000;
  const json = gzipSync(`{"a":["${'x\\n'.repeat(count)}", NaN]}`);
  for (const [length, from] of [
    ['length(a ->> 0)', await loaded('json', json)],
    ['length(a[1])', await loaded('json', json, { columns: 'a text[]' })],
    ['length(a)', await loaded('csv', gzipSync(`n, a\n1, "${'x""'.repeat(count)}"\n`))],
    ['length(a)', await loaded('xml', gzipSync(`<row><a>${'x&lt;'.repeat(count)}</a></row>`))],
  ])
    assert.is(await value(`SELECT ${length} FROM ${from}`), String(2 * count));
});

test('depth, of JSON and of XML', async () => {
  const json = (depth) => `{"a":${'['.repeat(depth - 1)}${']'.repeat(depth - 1)}}`;
  assert.is(await value(`SELECT jsonb_typeof(a) FROM ${await loaded('json', json(1000))}`), 'array');
  await fails(await selectAll('json', json(1001), { invalid_row_column: 'bad' }), '54000', 'limit of 1000 levels');
  const nested = (depth) => `${'<a>'.repeat(depth)}${'</a>'.repeat(depth)}`;
  assert.is(
    await value(`SELECT jsonb_typeof(a) FROM ${await loaded('xml', `<row>${nested(990)}</row>`, { nested: 'json' })}`),
    'object',
  );
  await fails(await selectAll('xml', `<row>${nested(100_000)}</row>`), '54000', 'limit of 1000 levels');
  await fails(await selectAll('xml', nested(100_000)), '54000', 'limit of 1000 levels');
});

test('entity expansion', async () => {
  const entities = Array.from({ length: 12 }, (_, n) => `<!ENTITY e${n + 1} "${`&e${n};`.repeat(10)}">`).join('');
  const xml = `<!DOCTYPE r [<!ENTITY e0 "ha"><!ENTITY loop "&loop;">${entities}]><r>`;
  for (const name of ['e12', 'loop'])
    await fails(
      await selectAll('xml', `${xml}${`<row a="&${name};"/>`.repeat(10_000)}</r>`),
      '54000',
      'entity expansion',
    );
  assert.is(await value(`SELECT length("@a") FROM ${await loaded('xml', `${xml}<row a="&e3;"/></r>`)}`), '2000');
});

test('columns', async () => {
  const names = (count) => Array.from({ length: count }, (_, n) => `c${n}`);
  const csv = (count) => `${names(count)}\n${names(count).map((_, n) => n)}\n`;
  assert.is(await value(`SELECT c1599 FROM ${await loaded('csv', csv(1600))}`), '1599');
  await fails(await selectAll('csv', csv(1601)), '54011', '1600', 'columns');
  assert.is(await value(await selectAll('csv', csv(50_000), { columns: 'c49999 text' })), '49999');
  await fails(await selectAll('csv', csv(100_001), { columns: 'c1 text' }), '54000', 'limit of 100000');
  const quotes = `${names(90_000).map((name) => `"a""${name}"`)}\n`.repeat(3);
  for (let turn = 0; turn < 3; turn++) await fails(await selectAll('csv', quotes), '54011', '1600', 'columns');
  const json = names(100_000)
    .map((name) => `{"${name}":1}`)
    .join('\n');
  await fails(await selectAll('json', json), '54011', '1600', 'columns');
  assert.is(await value(`SELECT sum(c99999) FROM ${await loaded('json', json, { columns: 'c99999 int' })}`), '1');
});

test('files in a glob, and patterns in its braces', async () => {
  let pages = 0;
  const endlessStore = {
    async *list() {
      for (; ; pages++)
        yield {
          folders: [],
          objects: Array.from({ length: 1000 }, (_, n) => ({ bucket: 'b', key: `${pages}-${n}`, size: 1, etag: 'e' })),
        };
    },
  };
  const input = await resolveInput(endlessStore, 's3://b/', { namesOnly: true }, new AbortController().signal);
  const error = await listedWhole(input, 's3://b/').catch((thrown) => thrown);
  assert.equal(
    [error.sqlstate, error.message, pages < 1010],
    ['54000', `s3://b/ matches more files than the limit of ${LIMITS.files}`, true],
  );
  await fails(`SELECT * FROM s3file.list('s3://mybucket/${'{a,b}'.repeat(40)}')`, '54000', 'limit of 1000');
  const long = `${'{0,1,2,3,4,5,6,7,8,9}'.repeat(3)}*${'a'.repeat(600)}`;
  await fails(`SELECT * FROM s3file.list('s3://mybucket/${long}')`, '54000', 'limit of 500000 characters');
});

test('the size of a request', async () => {
  await fails(
    "SELECT * FROM s3file.csv_describe('s3://mybucket/data.csv', null_string => repeat('x', 17 * 1024 * 1024))",
    '54000',
    'limit of 16 MB',
  );
  await fails(`SELECT * FROM s3file.list('s3://mybucket/' || repeat('*?', 100000))`, '54000', 'limit of 4096');
});

test('lists of columns, and requests of very many parts', async () => {
  const names = (count, suffix) =>
    `(SELECT string_agg('c' || n || '${suffix}', ',') FROM generate_series(1, ${count}) n)`;
  const unload = "s3file.unload('SELECT 1', 's3://mybucket/limits/out/', format => 'csv', partition_by =>";
  const describe = "s3file.csv_describe('s3://mybucket/data.csv',";
  await fails(`SELECT * FROM ${unload} ${names(100_000, '')})`, '54011', 'partition_by', '1600');
  await fails(`SELECT * FROM ${describe} columns => ${names(1601, ' int')})`, '54011', '1600');
  await fails(`SELECT * FROM ${describe} columns => repeat('(', 9000000))`, '22023', 'limit of 1 MB');
  await fails(`SELECT * FROM ${describe} delimiter => repeat('\\t', 5000000))`, '22023', 'delimiter', 'limit of 1 MB');
  const keys = '(SELECT jsonb_object_agg(n, 1) FROM generate_series(1, 10001) n)';
  await fails(`SELECT * FROM ${describe} options => ${keys})`, '54000', '10000 keys');
  const objects = `('{"a": [' || repeat('{},', 500000) || '{}]}')::jsonb`;
  await fails(`SELECT * FROM ${describe} options => ${objects})`, '54000', '500000 objects');
});

test('a manifest of millions of things that are not entries', async () => {
  for (const entry of ['1', '{}']) {
    const path = await put('limits/bad.manifest', `{"entries":[${`${entry},`.repeat(5 * MB)}1]}`);
    await fails(`SELECT * FROM s3file.csv_load('${path}', manifest => true)`, '22P04', 'not a manifest', 'entries[0]');
  }
});

test('arguments made to be slow to match stay within the cap on processor time', async () => {
  const blanks = "'0' || repeat(' ', 1000000) || '0'";
  await fails(`SELECT * FROM s3file.csv_describe('s3://mybucket/data.csv', sample_size => ${blanks})`, '22023');
  const braces = "'s3://mybucket/' || repeat('{', 2000) || repeat(',', 2000)";
  for (let turn = 0; turn < 20; turn++) await fails(`SELECT * FROM s3file.list(${braces})`, '58030', 'KeyTooLong');
});

test('the manual states the limits', () => {
  const pages = ['operation', 'bundles', 'workbooks', 'lake-tables', 'export']
    .map((name) => readFileSync(new URL(`../../docs/${name}.md`, import.meta.url), 'utf8'))
    .join('');
  const sizes = Object.entries({ GB: 1024 * MB, MB, KB: 1024 });
  for (const [name, limit] of Object.entries(LIMITS)) {
    const [unit, size] = name.endsWith('Bytes') ? sizes.find(([, size]) => limit % size === 0) : ['', 1];
    const stated = `${(limit / size).toLocaleString('en')} ${unit}`.trim();
    assert.match(pages, stated, name);
  }
});

test.run();
