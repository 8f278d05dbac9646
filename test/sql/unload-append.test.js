// append and overwrite_partitions, with one writer at a time. unload-writers.test.js has several, and readers meanwhile.
import * as assert from 'uvu/assert';
import { fails, get, proxy, put, remove, rows, value } from '../support/index.js';
import { test } from '../support/test.js';
import { APPEND, archiveIn, BY_K, isManifestPut, numbers, PARTITIONS, uploadsUnder } from './unload-support.js';

const { B, call, read, assertHolds, keysIn } = archiveIn('append');

for (const format of ['csv', 'json', 'parquet', 'xlsx']) {
  test(`${format}: an append adds rows, and overwrite_partitions replaces only the query's partitions`, async () => {
    await rows(call(numbers(1, 6), format, BY_K + APPEND, format));
    const added = await rows(call(numbers(7, 8), format, BY_K + APPEND, format));
    assert.equal(
      added.map(([, count]) => count),
      ['1', '1'],
    );
    await assertHolds(format, '1,2,3,4,5,6,7,8', format);
    await rows(call('SELECT * FROM (VALUES (1, 10), (5, 11)) t(k, i)', format, BY_K + PARTITIONS, format));
    await assertHolds(format, '2,3,5,6,8,10,11', format);
    assert.is(await read(`${format}/k=1/`, format), '10');
    assert.is(await read(`${format}/k=[12]/*`, format), '2,5,8,10');
  });
}

test('appended rows are read after the earlier ones', async () => {
  for (let i = 1; i <= 6; i++) await rows(call(numbers(i, i), 'order', APPEND));
  assert.is(await value(`SELECT string_agg(i::text, ',') FROM s3file.csv_load('${B}/order/')`), '1,2,3,4,5,6');
});

test('the hint for an occupied folder names the ways that keep its rows first', async () => {
  await rows(call(numbers(1, 1), 'hint'));
  const { hint } = await fails(call(numbers(2, 2), 'hint'), '58P02');
  assert.equal(hint.match(/\w+(?= => true)/g), ['append', 'overwrite_partitions', 'overwrite']);
  assert.match(hint, 'delete all of it');
});

test('arguments that make no sense together are refused', async () => {
  for (const more of [APPEND + PARTITIONS, `${APPEND}, overwrite => true`, `${PARTITIONS}, overwrite => true`])
    await fails(call(numbers(1, 1), 'refused', BY_K + more), '22023', 'cannot go together');
  await fails(call(numbers(1, 1), 'refused', PARTITIONS), '22023', 'needs partition_by');
  for (const [name, more] of [
    ['one.csv', ', overwrite => true'],
    ['book.xlsx', ''],
  ])
    await fails(
      `SELECT s3file.unload('SELECT 1', '${B}/refused/${name}' ${APPEND + more})`,
      '22023',
      'the path of a folder',
    );
  for (const k of ["interval '1 day'", 'ARRAY[1.0]', '1::money', 'numrange(1, 2)'])
    await fails(call(`SELECT ${k} AS k, 1 AS i`, 'refused', BY_K + PARTITIONS), '22023', 'spelled differently');
  assert.equal(keysIn('refused'), []);
  await rows(call(numbers(1, 1), 'refused', `${APPEND}, overwrite => false, overwrite_partitions => NULL`));
});

test('rows that do not fit are refused before the query runs', async () => {
  const select = (list) => `SELECT ${list} FROM generate_series(1, 1) n WHERE 1 / (n - 1) = 1`;
  const same = "1 AS k, 2 AS i, 1.5::numeric(9,2) AS total, 'x'::text AS note";
  await rows(call(`SELECT ${same}`, 'fit', BY_K));
  const before = keysIn('fit');
  for (const [list, more, words, format] of [
    [same.replace('AS note', 'AS remark'), BY_K, 'The query lacks "note". The export lacks "remark".'],
    [`${same}, 1 AS more`, BY_K, 'The export lacks "more"'],
    ["1 AS k, 1.5::numeric(9,2) AS total, 2 AS i, 'x'::text AS note", BY_K, '"i", "total", "note", in that order'],
    [same.replace('2 AS i', '2::bigint AS i'), BY_K, '"i" is integer there, and bigint in the query'],
    [same.replace('2 AS i', 'ARRAY[2] AS i'), BY_K, 'integer[] in the query'],
    [same.replace('9,2', '9,3'), BY_K, 'Cast it to numeric(9,2)'],
    [same.replace('1 AS k', "'01' AS k"), BY_K, '"k" is integer there'],
    [same, ", partition_by => 'k, i'", 'partitioned by "k"'],
    [same, BY_K, 'end in .csv, and these would end in .parquet', 'parquet'],
    [same, `${BY_K}, compression => 'gzip'`, '.csv.gz'],
    [same, `${BY_K}, delimiter => ';'`, 'Its delimiter is ","'],
    [same, `${BY_K}, header => false`, 'Its header is true'],
    [same, `${BY_K}, null_string => 'NA'`, 'null_string'],
  ]) {
    for (const mode of [APPEND, PARTITIONS])
      await fails(call(select(list), 'fit', more + mode, format), '42804', words);
  }
  await fails(call(select(same), 'fit', APPEND), '42804', 'partitioned by "k"');
  assert.equal(keysIn('fit'), before);
  await rows(call("SELECT 3 AS i, 1::numeric(9,2) AS total, 'y'::varchar(5) AS note, 2 AS k", 'fit', BY_K + APPEND));
  await assertHolds('fit', '2,3');
});

test('a query without rows begins an export, and leaves one as it is', async () => {
  for (const [folder, more] of [
    ['none', APPEND],
    ['none-by', BY_K + APPEND],
    ['none-over', BY_K + PARTITIONS],
  ]) {
    await rows(call(numbers(1, 0), folder, more));
    await fails(call('SELECT 1 AS k, 2 AS other', folder, more), '42804');
    await rows(call(numbers(1, 3), folder, more));
    const manifest = await get(`append/${folder}/_manifest.json`);
    assert.equal(await rows(call(numbers(1, 0), folder, more)), []);
    assert.ok(manifest.equals(await get(`append/${folder}/_manifest.json`)));
    await assertHolds(folder, '1,2,3');
  }
});

test('NULL and odd partition values are each replaced alone', async () => {
  const values = [null, '', ' ', 'a', 'A', 'a/b', 'a%2Fb', 'a=b', 'é', 'null', '__HIVE_DEFAULT_PARTITION__'];
  const from = `json_array_elements_text('${JSON.stringify(values)}') WITH ORDINALITY t(k, i)`;
  await rows(call(`SELECT k, i FROM ${from}`, 'odd', BY_K));
  for (const parity of [0, 1]) {
    await rows(call(`SELECT k, i + 100 AS i FROM ${from} WHERE i % 2 = ${parity}`, 'odd', BY_K + PARTITIONS));
    const expected = values.map((_, at) => at + 1).map((i) => (parity === 1 || i % 2 === 0 ? i + 100 : i));
    await assertHolds('odd', expected.sort((a, b) => a - b).join());
  }
});

test('one value is one partition, however it is spelled and whatever the session', async () => {
  for (const [index, [first, same, other]] of [
    ['10.50', '10.5', '105'],
    ['100.0', '100::numeric', '1.0'],
    ["'-0'::float8", '0::float8', '1::float8'],
    ["'a'::char(3)", "'a'::char(2)", "'b'::char(3)"],
    ["timestamptz '2024-01-02 00:00+00'", "timestamptz '2024-01-02 09:00+09'", "timestamptz '2024-01-02 00:00+09'"],
    ["date '2024-01-02'", "date '2024-01-02'", "date '2024-02-01'"],
  ].entries()) {
    await rows('RESET TimeZone; RESET DateStyle');
    await rows(call(`SELECT ${first} AS k, 1 AS i UNION ALL SELECT ${other}, 2`, `spelled${index}`, BY_K));
    await rows("SET TimeZone = 'Asia/Tokyo'; SET DateStyle = German");
    await rows(call(`SELECT ${same} AS k, 3 AS i`, `spelled${index}`, BY_K + PARTITIONS));
    await assertHolds(`spelled${index}`, '2,3');
  }
});

test('only the innermost partitions that the query produces are replaced', async () => {
  const by = ", partition_by => 'k, odd'";
  await rows(call('SELECT i % 2 AS odd, i % 3 AS k, i FROM generate_series(1, 6) i', 'deep', by));
  await rows(call('SELECT 1 AS k, 0 AS odd, 10 AS i', 'deep', by + PARTITIONS));
  await assertHolds('deep', '1,2,3,5,6,10');
});

test('files that the manifest does not list are neither hidden nor deleted', async () => {
  await put('append/foreign/report.csv', 'i\n1\n');
  await put('append/bare/k=1/part-000000-0123456789ab.csv', 'i\n1\n');
  await put('append/theirs/_manifest.json', '{"files": []}');
  await rows(call(numbers(1, 3), 'source', BY_K));
  for (const key of keysIn('source')) await put(key.replace('source', 'copy'), await get(key));
  for (const [folder, words] of [
    ['foreign', 'no part of an export'],
    ['theirs', 'no part of an export'],
    ['bare', 'Restore the manifest'],
    ['copy', 'is a copy of an export'],
  ]) {
    const before = keysIn(folder);
    for (const mode of [APPEND, PARTITIONS]) await fails(call(numbers(4, 4), folder, BY_K + mode), '58P02', words);
    assert.equal(keysIn(folder), before);
  }

  const manifest = String(await get('append/copy/_manifest.json'));
  await put('append/copy/_manifest.json', manifest.replaceAll('/source/', '/copy/'));
  await rows(call(numbers(4, 4), 'copy', BY_K + PARTITIONS));
  await assertHolds('copy', '2,3,4');
  await assertHolds('source', '1,2,3');

  await put('append/source/k=1/by-hand.csv', 'i\n100\n');
  await fails(call(numbers(4, 4), 'source', BY_K + PARTITIONS), '58P02', 'by-hand.csv');
  await rows(call(numbers(5, 5), 'source', BY_K + PARTITIONS));
  await rows(call(numbers(4, 4), 'source', BY_K + APPEND));
  assert.is(await read('source/'), '1,3,4,5,100');
});

test("a partition's folder is written only through its export", async () => {
  await rows(call(numbers(1, 3), 'outer', BY_K));
  for (const [folder, more] of [
    ['k=1', APPEND],
    ['k=7', APPEND],
    ['k=1', ', overwrite => true'],
    ['k=1', ''],
  ])
    await fails(call('SELECT 9 AS i', `outer/${folder}`, more), '58P02', `a partition of the export in ${B}/outer/`);
  await assertHolds('outer', '1,2,3');
  for (const i of [1, 2]) await rows(call(`SELECT ${i} AS i`, 'alone/k=1', APPEND));
  assert.is(await read('alone/'), '1,2');
});

test('a failed write leaves the export as it was, and a rollback does not take one back', async () => {
  await rows(call(numbers(1, 3), 'failed', BY_K));
  proxy.rule((request) => isManifestPut(request) && { status: 403, code: 'AccessDenied' });
  for (const mode of [APPEND, PARTITIONS]) await fails(call(numbers(4, 6), 'failed', BY_K + mode), '42501');
  await assertHolds('failed', '1,2,3');
  assert.equal(uploadsUnder('append/failed/'), []);
  proxy.rule(() => undefined);
  await rows(`BEGIN; ${call(numbers(4, 4), 'failed', BY_K + APPEND)}; ROLLBACK`);
  await assertHolds('failed', '1,2,3,4');
});

test('what a killed writer left is never read, and replaced files go with the next write to their partition', async () => {
  await put('append/left/_unfinished-0123456789ab', '');
  await put('append/left/k=1/part-000000-0123456789ab.csv', 'i\n100\n');
  await rows(call(numbers(1, 3), 'left', BY_K + APPEND));
  proxy.rule(({ method }) => method === 'DELETE' && { status: 403, code: 'AccessDenied' });
  await fails(call(numbers(4, 4), 'left', BY_K + PARTITIONS), '58030', 'files of the earlier export remain');
  assert.equal([await read('left/'), await read('left/k=1/'), keysIn('left/k=1').length], ['2,3,4', '4', 3]);
  proxy.rule(() => undefined);
  await rows(call(numbers(7, 7), 'left', BY_K + PARTITIONS));
  assert.equal([await read('left/'), keysIn('left/k=1').length], ['2,3,7', 2]);
});

test('ingest loads only the appended files, by folder or by manifest', async () => {
  await rows('CREATE TABLE append_by_folder (k int, i int); CREATE TABLE append_by_manifest (k int, i int)');
  for (const from of [1, 4]) {
    const written = await rows(call(numbers(from, from + 2), 'fed', BY_K + APPEND));
    for (const source of [
      `'append_by_folder', '${B}/fed/'`,
      `'append_by_manifest', '${B}/fed/_manifest.json', options => '{"manifest": true}'`,
    ])
      assert.equal(
        (await rows(`SELECT path FROM s3file.ingest(${source})`)).flat().sort(),
        written.map(([path]) => path),
      );
  }
  assert.equal(await rows('TABLE append_by_folder ORDER BY i'), await rows(numbers(1, 6)));
});

test('to ingest, a partition that was replaced has changed', async () => {
  const tables = ['error', 'replace', 'skip'];
  const ingest = (choice) =>
    `SELECT FROM s3file.ingest('redone_${choice}', '${B}/redone/', on_change => '${choice}', file_column => 'source')`;
  const held = (choice) => value(`SELECT string_agg(i::text, ',' ORDER BY i) FROM redone_${choice}`);
  await rows(call(numbers(1, 2), 'redone', BY_K));
  await rows(call(numbers(4, 4), 'redone', BY_K + APPEND));
  // It replaces nothing that was loaded.
  await rows(call(numbers(3, 3), 'redone', BY_K + PARTITIONS));
  for (const choice of tables)
    await rows(`CREATE TABLE redone_${choice} (k int, i int, source text); ${ingest(choice)}`);

  for (const i of [7, 10])
    await rows(call(numbers(i, i + 2), 'redone', BY_K + PARTITIONS).replace('$q$,', ' WHERE i % 3 < 2$q$,'));
  await rows(call(numbers(13, 14), 'redone', BY_K + APPEND));
  await fails(ingest('error'), '55000', 'has changed');
  for (const choice of ['replace', 'skip', 'replace', 'skip']) await rows(ingest(choice));
  assert.equal(
    [await held('error'), await held('replace'), await held('skip')],
    ['1,2,3,4', await read('redone/'), '1,2,3,4,13,14'],
  );
  assert.is(await held('replace'), '2,10,12,13,14');
});

test('a manifest that was reformatted still tells readers what counts, and one from a later version is refused', async () => {
  for (const i of [1, 2]) await rows(call(numbers(i, i), 'edited', APPEND));
  const manifest = JSON.parse(await get('append/edited/_manifest.json'));
  await put('append/edited/_manifest.json', JSON.stringify(manifest, null, 2));
  await rows(call(numbers(3, 3), 'edited', APPEND));
  await assertHolds('edited', '1,2,3');
  manifest.s3file.version = 3;
  await put('append/edited/_manifest.json', JSON.stringify(manifest));
  await fails(call(numbers(4, 4), 'edited', APPEND), '22P04', 'later version');
  await rows(call(numbers(4, 4), 'edited', ', overwrite => true'));
  await assertHolds('edited', '4');
});

test('a manifest that has lost its head, or has spaces in it, hides no rows', async () => {
  for (const [folder, edit] of [
    ['headless', (text) => JSON.stringify({ ...JSON.parse(text), s3file: undefined })],
    ['spaced', (text) => text.replaceAll('":', '": ').replaceAll(',"', ', "')],
  ]) {
    for (const i of [1, 2]) await rows(call(numbers(i, i), folder, BY_K + APPEND));
    await put(`append/${folder}/_manifest.json`, edit(String(await get(`append/${folder}/_manifest.json`))));
    await assertHolds(folder, '1,2');
    await rows(call(numbers(4, 4), folder, BY_K + PARTITIONS));
    await assertHolds(folder, '2,4');
  }
});

test('a manifest cannot have a file deleted that is not an exported one in its folder', async () => {
  await rows(call(numbers(1, 1), 'hostile', BY_K));
  const text = String(await get('append/hostile/_manifest.json'));
  const [{ url }] = JSON.parse(text).entries;
  const before = keysIn('hostile');
  proxy.requests.length = 0;
  for (const other of [
    url.replace('mybucket', 'other'),
    url.replace('hostile/', 'hostile-too/'),
    url.replace('k=1/', '../victim/k=1/'),
    url.replace('k=1/', 'k=1/../../victim/k=1/'),
    url.replace(/part-.*/, 'mine.csv'),
  ]) {
    await put('append/hostile/_manifest.json', text.replace(url, other));
    await fails(call(numbers(4, 4), 'hostile', BY_K + PARTITIONS), '58P02', 'its manifest names');
  }
  const deleted = proxy.requests.filter(({ method, key }) => method === 'DELETE' && !key.includes('-replacing.'));
  assert.equal([deleted, keysIn('hostile')], [[], before]);
});

test('an export goes on when a partition has expired, and one that was moved by hand is not half replaced', async () => {
  await rows(call(numbers(1, 3), 'expired', BY_K));
  remove(keysIn('expired/k=0')[0]);
  await rows(call(numbers(4, 4), 'expired', BY_K + APPEND));
  assert.is(await read('expired/'), '1,2,4');
  await fails(`SELECT * FROM s3file.csv_load('${B}/expired/_manifest.json', manifest => true)`, '58P01', 'listed in');
  await rows(call(numbers(6, 6), 'expired', BY_K + PARTITIONS));
  await assertHolds('expired', '1,2,4,6');

  const [key] = keysIn('expired/k=2');
  await put(key.replace('k=2', 'k=9'), await get(key));
  remove(key);
  await fails(call('SELECT 9 AS k, 9 AS i', 'expired', BY_K + PARTITIONS), '58P02', 'k=9/part-');
  assert.is(await read('expired/'), '1,2,4,6');
});

test('a write or a read of one partition asks the store about that partition only', async () => {
  await rows(call(numbers(1, 1), 'large', BY_K));
  // As if 5,000 more partitions had been written, each by a call of its own.
  const manifest = JSON.parse(await get('append/large/_manifest.json'));
  for (let k = 10; k < 5010; k++) {
    const id = String(k).padStart(12, 'a');
    manifest.s3file.writes += ` ${id}:0`;
    const meta = { content_length: 4, record_count: 1 };
    manifest.entries.push({ url: `${B}/large/k=${k}/part-000000-${id}.csv`, meta });
    manifest.meta.record_count++;
  }
  const text = JSON.stringify(manifest);
  await put('append/large/_manifest.json', text);
  proxy.requests.length = 0;
  assert.is(await read('large/k=1/'), '1');
  assert.ok(proxy.bytesSent('append/large/_manifest.json') < text.length / 4);

  proxy.requests.length = 0;
  await rows(call(numbers(4, 4), 'large', BY_K + APPEND));
  await rows(call(numbers(7, 7), 'large', BY_K + PARTITIONS));
  const listed = proxy.requests.filter(({ query }) => 'list-type' in query).map(({ query }) => query.prefix);
  assert.equal(listed, ['append/large/k=1/']);
  assert.ok(proxy.requests.length < 40, `${proxy.requests.length} requests`);
  assert.is(JSON.parse(await get('append/large/_manifest.json')).entries.length, 5001);
  assert.is(await read('large/k=1/'), '7');
});

test('the numbers of files start again after a million, and a list of writes that is full is refused', async () => {
  const edit = async (change) => {
    const manifest = JSON.parse(await get('append/old/_manifest.json'));
    change(manifest.s3file);
    await put('append/old/_manifest.json', JSON.stringify(manifest));
  };
  await rows(call(numbers(1, 1), 'old', BY_K));
  await edit((head) => Object.assign(head, { next_file: 999_999 }));
  await rows(call(numbers(2, 4), 'old', BY_K + APPEND));
  await rows(call(numbers(5, 5), 'old', BY_K + PARTITIONS));
  await assertHolds('old', '1,3,4,5');

  // A long id of the first write stands in for 75,000 writes.
  await edit((head) => {
    head.origin += 'x'.repeat(1.5 * 2 ** 20 - JSON.stringify({ s3file: head, entries: [] }).length);
  });
  await fails(call(numbers(6, 6), 'old', BY_K + APPEND), '54000', 'limit of 1.5 MB');
  await assertHolds('old', '1,3,4,5');
});

test.run();
