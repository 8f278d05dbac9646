import * as assert from 'uvu/assert';
import { connect, fails, get, keys, proxy, put, remove, rows, startSidecar, until, value } from '../support/index.js';
import { startMoto } from '../support/moto.js';
import { test } from '../support/test.js';
import {
  archiveIn,
  assertNothingUnder,
  B,
  BY_K,
  bulk,
  failLate,
  hasWholeFile,
  isManifestPut,
  numbers,
  uploadsUnder,
} from './unload-support.js';

const { call } = archiveIn('folders');
const readBack = (folder) =>
  value(`SELECT string_agg(i::text, ',' ORDER BY i) FROM s3file.csv_load('${B}/folders/${folder}/')`);
const namesIn = (folder) =>
  keys(`folders/${folder}/`).map((key) =>
    key
      .split('/')
      .slice(2)
      .join('/')
      .replace(/-[\da-f]{12}/, ''),
  );

test('a folder gets a file for each partition, in the order of the query, and last a manifest', async () => {
  const query = 'SELECT i, i % 2 AS "Odd", date \'2024-01-01\' + i / 5 AS day FROM generate_series(9, 0, -1) i';
  const written = await rows(call(query, 'days', `, partition_by => 'DAY, "Odd"'`));
  assert.equal(
    namesIn('days').map((name) => name.replace(/\d{6}/, 'N')),
    [
      '_manifest.json',
      'day=2024-01-01/Odd=0/part-N.csv',
      'day=2024-01-01/Odd=1/part-N.csv',
      'day=2024-01-02/Odd=0/part-N.csv',
      'day=2024-01-02/Odd=1/part-N.csv',
    ],
  );
  assert.is(String(await get(keys('folders/days/day')[0])), 'i\n4\n2\n0\n');
  assert.ok(isManifestPut(proxy.requests.findLast(({ method }) => method !== 'DELETE')));
  const { entries, meta } = JSON.parse(await get('folders/days/_manifest.json'));
  assert.equal(
    entries.map((entry) => [entry.url, entry.meta.record_count, entry.meta.content_length].map(String)),
    written,
  );
  assert.is(meta.record_count, 10);
  const read = `s3file.csv_load('${B}/folders/days/_manifest.json', manifest => true)`;
  assert.equal(await rows(`SELECT i, odd, day FROM ${read} ORDER BY i DESC`), await rows(query));
});

for (const format of ['csv', 'json', 'parquet']) {
  test(`any partition value stays one folder, and reads back from ${format}`, async () => {
    const values = [
      null,
      '',
      ' ',
      'a/b',
      '../..',
      '.',
      'a=b',
      '%2F',
      '100%',
      'a+b',
      '*?[{',
      '\\',
      'a\nb',
      '\x01',
      'é😀',
      '__HIVE_DEFAULT_PARTITION__',
    ];
    const query = `SELECT v AS "_a/b", i FROM json_array_elements_text('${JSON.stringify(values)}') WITH ORDINALITY t(v, i)`;
    const written = await rows(call(query, `odd-${format}`, `, partition_by => '"_a/b"'`, format));
    assert.equal(
      written.map(([path]) => path.split('/').length),
      values.map(() => 7),
    );
    const read = `s3file.${format}_load('${B}/folders/odd-${format}/')`;
    assert.equal((await rows(`SELECT "_a/b" FROM ${read} ORDER BY i::int`)).flat(), values);
  });

  for (const [size, bytes, more] of [
    ['4kB', 4096, ''],
    ['100kB', 102_400, ", compression => 'gzip'"],
  ]) {
    test(`no ${format} file passes a max_file_size of ${size}, and the rows stay in order`, async () => {
      const query = `SELECT i, md5(i::text) AS "${'long name '.repeat(6)}x" FROM generate_series(1, ${bytes / 4}) i`;
      const folder = `sized-${format}-${size}`;
      const written = await rows(call(query, folder, `, max_file_size => '${size}' ${more}`, format));
      const sizes = await Promise.all(written.map(async ([path]) => (await get(path)).length));
      assert.equal(
        sizes.map(String),
        written.map((file) => file[2]),
      );
      assert.ok(sizes.length > 2 && sizes.every((each) => each <= bytes), String(sizes));
      assert.ok(
        sizes.slice(0, -1).every((each) => each > bytes / 2),
        String(sizes),
      );
      assert.equal(await rows(`SELECT * FROM s3file.${format}_load('${B}/folders/${folder}/')`), await rows(query));
    });
  }
}

test('interleaved partitions get one file each, also when the sort spills to disk', async () => {
  await rows("SET maintenance_work_mem = '1MB'");
  const written = await rows(
    call('SELECT i % 300 AS k, i FROM generate_series(1, 90000) i', 'spread', BY_K, 'parquet'),
  );
  assert.equal(
    written.map(([, count]) => count),
    Array(300).fill('300'),
  );
  const read = `s3file.parquet_load('${B}/folders/spread/')`;
  assert.equal(await rows(`SELECT count(DISTINCT i), bool_and(i % 300 = k::int) FROM ${read}`), [['90000', 't']]);
});

test('a result without rows is an export too', async () => {
  await rows(call(numbers(1, 0), 'none'));
  await rows(call(numbers(1, 0), 'none-by', BY_K));
  assert.equal([namesIn('none'), namesIn('none-by')], [['_manifest.json', 'part-000000.csv'], ['_manifest.json']]);
});

test('an earlier export is replaced whole, and only with overwrite', async () => {
  await put('folders/again/_SUCCESS', '');
  await put('folders/again-2/neighbour.csv', 'x');
  await rows(call(numbers(1, 6), 'again', BY_K));
  await fails(call(numbers(7, 7), 'again', BY_K), '58P02', 'already holds an export', 'overwrite => true');
  remove('folders/again/_manifest.json');
  await fails(call(numbers(7, 7), 'again', BY_K), '58P02');
  await rows(call(numbers(7, 8), 'again', `${BY_K}, overwrite => true`));
  await rows(call(numbers(9, 9), 'again', `${BY_K}, overwrite => true`));
  assert.equal(namesIn('again'), ['_SUCCESS', '_manifest.json', 'k=0/part-000000.csv']);
  assert.is(await readBack('again'), '9');
  assert.equal(namesIn('again-2'), ['neighbour.csv']);
});

test('what is not this export is never deleted or mixed with', async () => {
  await put('folders/foreign/report.csv', 'x');
  await rows(call(numbers(1, 1), 'parent/child'));
  await rows(call(numbers(1, 1), 'nested/k=1'));
  for (const folder of ['foreign', 'parent', 'nested']) {
    const before = keys(`folders/${folder}/`);
    for (const more of ['', ', overwrite => true'])
      await fails(call(numbers(1, 2), folder, more), '58P02', 'Choose an empty folder');
    assert.equal(keys(`folders/${folder}/`), before);
  }
});

test('readers see the old export while the new one is written, and it survives any failure of that', async () => {
  await rows(call(numbers(1, 3), 'kept'));
  const before = keys('folders/kept/');
  const replace = (query) => call(query, 'kept', ", overwrite => true, max_file_size => '1MB'");
  const writer = await connect();
  const pid = await writer.value('SELECT pg_backend_pid()');
  const outcome = writer.fails(replace(bulk(6, 'CASE WHEN i = 6000 THEN length(pg_sleep(3600)::text) END')), '57014');
  await until(() => uploadsUnder('folders/kept/').length >= 3);
  assert.is(await readBack('kept'), '1,2,3');
  await rows(`SELECT pg_cancel_backend(${pid})`);
  await outcome;

  proxy.rule((request) => isManifestPut(request) && { status: 403, code: 'AccessDenied' });
  await fails(replace(bulk(3)), '42501');
  assert.equal([keys('folders/kept/'), uploadsUnder('folders/kept/'), await readBack('kept')], [before, [], '1,2,3']);
});

test('a failure removes the files that were already whole', async () => {
  await failLate(
    await connect(),
    9,
    () => hasWholeFile('folders/failed/'),
    (query) => fails(call(query, 'failed', ", max_file_size => '1MB'"), '22012'),
  );
  assertNothingUnder('folders/failed/');
  await fails(
    call("SELECT repeat('x', i * 500) AS k, i FROM generate_series(1, 3) i", 'long', BY_K),
    '54000',
    '1024 bytes',
  );
  assertNothingUnder('folders/long/');
});

test('files that cannot be removed are reported', async () => {
  await rows(call(numbers(1, 1), 'stuck-old'));
  const denied = { status: 403, code: 'AccessDenied' };
  proxy.rule(
    (request) =>
      (request.method === 'DELETE' || (isManifestPut(request) && !request.key.includes('stuck-old'))) && denied,
  );
  await fails(call(numbers(1, 6), 'stuck'), '42501', 'could not be removed');
  await fails(call(numbers(2, 2), 'stuck-old', ', overwrite => true'), '58030', 'files of the earlier export remain');
  assert.is(
    await value(`SELECT i FROM s3file.csv_load('${B}/folders/stuck-old/_manifest.json', manifest => true)`),
    '2',
  );
});

for (const [folder, more] of [
  ['raced', ''],
  ['raced-over', ', overwrite => true'],
]) {
  test(`of two exports at once, one wins whole (${folder})`, async () => {
    if (more) await rows(call(numbers(9, 9), folder));
    const sessions = [await connect(), await connect()];
    let looks = 0;
    proxy.rule(({ method, query }) => {
      if (method === 'GET' && 'list-type' in query) looks++;
      return method !== 'GET' && method !== 'HEAD' && { before: () => until(() => looks >= 4) };
    });
    const outcomes = await Promise.allSettled(
      sessions.map((each, index) => each.query(call(numbers(index * 3, index * 3 + 2), folder, BY_K + more))),
    );
    assert.equal(outcomes.map(({ reason }) => reason?.code ?? 'ok').sort(), ['58P02', 'ok']);
    assert.is(await readBack(folder), outcomes[0].reason ? '3,4,5' : '0,1,2');
  });
}

test('an independent S3 that checks signatures takes the parts, the conditions and the overwrite', async () => {
  const moto = await startMoto({ enforce: true });
  const sidecar = await startSidecar({ env: moto.env });
  await rows(`SET s3file.sidecar_url = '${sidecar.url}'`);
  await rows(call(bulk(9), 'moto'));
  assert.is(await value(`SELECT count(*) FROM s3file.csv_load('${B}/folders/moto/')`), '9000');
  await fails(call(numbers(1, 2), 'moto'), '58P02');
  await rows(call(numbers(1, 2), 'moto', `${BY_K}, overwrite => true`));
  assert.is(await readBack('moto'), '1,2');
  await rows(call(numbers(3, 4), 'moto', `${BY_K}, append => true`));
  await rows(call(numbers(5, 5), 'moto', `${BY_K}, overwrite_partitions => true`));
  assert.is(await readBack('moto'), '1,3,4,5');
  await sidecar.stop();
  await moto.stop();
});

test.run();
