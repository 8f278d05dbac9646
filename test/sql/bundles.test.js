// A zip or a tar read as a folder.
import { readdirSync, readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { duckFile } from '../formats/parquet-files.js';
import { tarOf, zipOf } from '../support/bundles.js';
import {
  cli,
  connect,
  createDatabase,
  fails,
  proxy,
  put,
  rows,
  startSidecar,
  table,
  tempFolder,
  value,
} from '../support/index.js';
import { call, lines, splitEvery } from '../support/load.js';
import { test } from '../support/test.js';

const archive = (name) => readFileSync(new URL(`../formats/archives/${name}`, import.meta.url));
const PACKERS = {
  zip: zipOf,
  'stored.zip': (files) => zipOf(files, { stored: true }),
  tar: tarOf,
  tgz: async (files) => gzipSync(await tarOf(files), { level: 1 }),
};

let stored = 0;
const bundle = async (kind, files) => put(`bundles/${++stored}.${kind}`, await PACKERS[kind](files));
const all = (path, args) => `SELECT * FROM ${call('read', path, args)}`;
const keyOf = (path) => path.replace('s3://mybucket/', '');

const SHOP = {
  './shop/day=2024-06-02/b.csv': 'total;id;note\n7;3;x\n',
  './shop/day=2024-06-01/a.csv.gz': gzipSync('id,total\n1,2.5\n2,3\n'),
  './shop/day=2024-06-01/._a.csv': '\0\x05\x16\x07',
  './shop/day=2024-06-01/empty.csv': '',
  '__MACOSX/shop/._b.csv': '\0\x05\x16\x07',
  'shop/_SUCCESS': '',
};

for (const kind of Object.keys(PACKERS)) {
  test(`${kind}: columns are united by name, folders give columns, and hidden files are left out`, async () => {
    const path = await bundle(kind, SHOP);
    const found = await table(all(path, { file_column: 'file' }));
    assert.equal(found.columns, ['id', 'total', 'note', 'day', 'file']);
    assert.equal(found.types, ['bigint', 'numeric', 'text', 'date', 'text']);
    assert.equal(found.rows, [
      ['1', '2.5', null, '2024-06-01', `${path}/shop/day=2024-06-01/a.csv.gz`],
      ['2', '3', null, '2024-06-01', `${path}/shop/day=2024-06-01/a.csv.gz`],
      ['3', '7', 'x', '2024-06-02', `${path}/shop/day=2024-06-02/b.csv`],
    ]);
    assert.equal(await rows(all(path, { member: '**/b.csv' })), [['7', '3', 'x', '2024-06-02']]);
  });
}

test('member chooses among mixed files, and the errors say how', async () => {
  const path = await bundle('zip', {
    'a.csv': 'n\n1\n',
    'b[1].json': '{"m":2}',
    'in/c.csv': 'n\n3\n',
    'README.md': 'Hi',
  });
  await fails(all(path), '22023', 'several kinds', 'member');
  await fails(all(path, { member: '*.{csv,md}' }), '22P04', `${path}/README.md`, "member => '**/*.csv'");
  await fails(all(path, { member: '*.xml' }), '58P01', '"*.xml"', '"in/c.csv"');
  await fails(all(`${path}/a.csv`), '58P01', 'with member');
  assert.equal(await rows(all(path, { member: '*.xml', allow_empty: true, columns: 'n int' })), []);
  assert.equal(await rows(all(path, { member: 'in/' })), [['3']]);
  assert.is(await value(`SELECT m FROM ${call('read', path, { member: 'b[1].json' })}`), '2');
  assert.equal(await rows(`SELECT name FROM ${call('csv_describe', path, { member: '*.csv' })}`), [['n']]);
  const each = (member) => `(SELECT n FROM ${call('csv_load', path, { member })})`;
  assert.equal(await rows(`SELECT ${each('a.csv')}, ${each('in/*')}`), [['1', '3']]);
  await fails(all('s3://mybucket/data.csv', { member: '*' }), '22P04', 'not a zip or a tar');
});

test('a bundle whose key does not say so is opened when member is given', async () => {
  for (const kind of ['zip', 'tgz']) {
    const path = await put(`bundles/unnamed-${kind}`, await PACKERS[kind]({ 'a.csv': 'n\n1\n', 'b.csv': 'n\n2\n' }));
    await fails(all(path), '22P04', "member => '**'");
    assert.equal(await rows(all(path, { member: '**' })), [['1'], ['2']]);
  }
});

test("GNU tar's archives are read, with long names and hard links, but not symbolic links or sparse files", async () => {
  for (const name of ['gnu.tar.bz2', 'gnu.tar.zst', 'gnu.tar.lz4', 'pax.tar.xz']) {
    const path = await put(`bundles/${name}`, archive(name));
    assert.equal(await rows(all(path, { member: '**/*.csv', file_column: 'file' })), [
      ['1', `${path}/data/a.csv`],
      ['1', `${path}/data/b.csv`],
      ['2', `${path}/data/${'long'.repeat(30)}/é.csv`],
    ]);
    await fails(all(path, { member: '*/link.txt' }), '22P04', 'link.txt is a symbolic link');
    await fails(all(path, { member: '*/sparse.txt' }), '22P04', 'sparse.txt is a sparse');
  }
});

test("a zip's names may be UTF-8 without saying so, in code page 437, or have backslashes", async () => {
  const names = ['bär.csv', Buffer.from('caf\x82.csv', 'latin1'), 'x\\y.csv'];
  const path = await bundle(
    'zip',
    names.map((name) => [name, 'n\n1\n']),
  );
  const shown = await rows(`SELECT file FROM ${call('read', path, { file_column: 'file' })}`);
  assert.equal(shown.flat(), [`${path}/bär.csv`, `${path}/café.csv`, `${path}/x/y.csv`]);
});

test('a name that starts with ../ is not hidden, and a file that was added to a tar again counts once', async () => {
  for (const kind of ['zip', 'tar']) {
    const path = await bundle(kind, { '../up/a.csv': 'n\n1\n', '/b.csv': 'n\n2\n' });
    assert.equal(await rows(all(path, { file_column: 'file' })), [
      ['2', `${path}/b.csv`],
      ['1', `${path}/up/a.csv`],
    ]);
  }
  assert.equal(await rows(all(await bundle('tar', { './a.csv': 'n\n1\n', 'a.csv': 'n\n2\n' }))), [['2']]);
});

test('a tar may be of the oldest format, or incremental, or padded with zeros after its gzip', async () => {
  for (const name of ['v7.tar.gz', 'incremental.tar.gz'])
    assert.equal(await rows(all(await put(`bundles/${name}`, archive(name)))), [['1']]);
  const packed = await PACKERS.tgz({ 'a.csv': 'n\n1\n' });
  const padded = Buffer.concat([packed], 10_240);
  assert.equal(await rows(all(await put('bundles/padded.tgz', padded))), [['1']]);
  for (const tail of [packed, padded])
    await fails(all(await put('bundles/more.tgz', Buffer.concat([padded, tail]))), '22P04', 'other bytes follow');
});

test('an error names the bundle, the member and the line', async () => {
  for (const kind of ['zip', 'tgz']) {
    const path = await bundle(kind, { 'a.csv': 'n,m\n1,2\n', 'in/b.csv': 'n,m\n1,2\nx,3\n' });
    await fails(all(path, { columns: 'n int, m int' }), '22P02', `${path}/in/b.csv, line 3`);
  }
});

test('members that cannot be trusted are refused by name, and the others can still be read', async () => {
  const large = lines(200_000, (n) => n, 'n\n');
  for (const kind of ['zip', 'stored.zip']) {
    const path = await bundle(kind, [
      ['good.csv', 'n\n1\n'],
      ['small.csv', 'n\n1\n', { crc: 1 }],
      ['large.csv', large, { crc: 1 }],
      ['twice.csv', 'n\n1\n'],
      ['twice.csv', 'n\n2\n'],
      ['link.csv', 'good.csv', { mode: 0o120777 }],
    ]);
    for (const member of ['small.csv', 'large.csv'])
      await fails(all(path, { member, columns: 'n int' }), '22P04', `${path}/${member}`, 'checksum');
    await fails(all(path, { member: 'twice.csv' }), '22P04', 'twice.csv is in its bundle twice');
    await fails(all(path, { member: 'link.csv' }), '22P04', 'symbolic link');
    assert.equal(await rows(all(path, { member: 'good.csv' })), [['1']]);
  }
  const locked = await bundle('zip', [
    ['a.csv', 'n\n1\n'],
    ['b.csv', 'n\n1\n', { flags: 1 }],
  ]);
  await fails(all(locked), '22P04', `${locked}/b.csv`, 'encrypted');
  const delta = await bundle('zip', { 't/_delta_log/0.json': '{}', 't/part-0.csv': 'n\n1\n' });
  await fails(all(delta, { member: '**/*.csv' }), '0A000', 'Delta Lake');
});

test('limits are enforced from the headers alone', async () => {
  const two = [
    ['a.csv', 'n\n1\n'],
    ['b.csv', 'n\n2\n'],
  ];
  await fails(all(await put('bundles/count.zip', zipOf(two, { count: 100_001 }))), '54000', 'limit of 100000');
  await fails(all(await put('bundles/wrapped.zip', zipOf(two, { count: 1 }))), '22P04', 'more files than it counts');
  await fails(all(await bundle('zip', [two[0], [...two[1], { size: 2 ** 41 }]])), '54000', 'limit of 1024 GB');
  await fails(all(await bundle('zip', [two[0], [...two[1], { start: 0 }]])), '22P04', '"a.csv" and "b.csv" overlap');
  const huge = await tarOf([['a.csv', '', { pax: { size: String(2 ** 40) } }]]);
  await fails(all(await put('bundles/huge.tgz', gzipSync(huge))), '54000', 'limit of 16 GB');
  await fails(all(await put('bundles/zeros.tar.zst', archive('zeros.zst'))), '22P04', 'belong to no member');
});

test('Parquet members are read, and a large one is fetched only once', async () => {
  const query = 'SELECT i AS n, hash(i) AS a, hash(-i) AS b FROM range(350000) t(i)';
  const { bytes: large } = await duckFile(query, { options: 'ROW_GROUP_SIZE 30000' });
  const { bytes: small } = await duckFile('SELECT 5::bigint AS n');
  assert.ok(large.length > 6 * 2 ** 20);
  for (const kind of ['stored.zip', 'tar', 'tgz']) {
    const path = await bundle(kind, { 'large.parquet': large, 'small.parquet': small });
    // The first long request is dropped after a glance, by when the sockets could have taken all of it.
    let longRequests = 0;
    const isLong = ({ range }) => Number(/^bytes=0-(\d+)/.exec(range)?.[1]) > large.length;
    proxy.rule((request) => kind !== 'tgz' && isLong(request) && ++longRequests === 1 && { stallAfter: 2 ** 20 });
    const found = await rows(`SELECT count(*), sum(n), count(a) FROM ${call('read', path)}`);
    assert.equal(found, [['350001', String((350_000 * 349_999) / 2 + 5), '350000']]);
    assert.ok(proxy.bytesSent(keyOf(path)) < 1.9 * large.length, kind);
  }
  assert.equal(await rows(all(await bundle('zip', { 'only.parquet': small }))), [['5']]);
});

test('a compressed tar is fetched once for all its members, and each query must still be let in', async () => {
  const path = await bundle(
    'tgz',
    Array.from({ length: 60 }, (_, n) => [`${n}.csv`, `n\n${n}\n`]),
  );
  const sum = `SELECT sum(n) FROM ${call('read', path)}`;
  assert.is(await value(sum), '1770');
  // One request finds that it is a compressed tar, and one unpacks it.
  assert.is(proxy.gets(keyOf(path)).filter(({ bytes }) => bytes > 1).length, 2);
  proxy.rule(({ method }) => method === 'GET' && { status: 403, code: 'AccessDenied' });
  await fails(sum, '42501', path);
});

test('a temporary file is not shared with a server that has other credentials', async () => {
  const path = await put('bundles/own/x.tgz', await PACKERS.tgz({ 'a.csv': 'n\n1\n' }));
  const session = await connect({ database: await createDatabase() });
  assert.equal(await session.rows(all(path)), [['1']]);
  await session.rows(`CREATE SERVER own FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/bundles/own/');
    CREATE USER MAPPING FOR CURRENT_USER SERVER own OPTIONS (access_key_id 'other', secret_access_key 'dummy')`);
  assert.equal(await session.rows(all(path)), [['1']]);
  const whole = proxy.gets(keyOf(path)).filter(({ bytes }) => bytes > 1);
  assert.is(whole.filter(({ headers }) => headers.authorization.includes('=other/')).length, 2);
});

test('temporary files have no name once they are written, and a missing TMPDIR is named', async () => {
  const folder = await tempFolder();
  const query = all(await bundle('tgz', { 'a.csv': 'n\n1\n' }));
  const through = async (TMPDIR) =>
    `SET s3file.sidecar_url = '${(await startSidecar({ env: { TMPDIR } })).url}'; ${query}`;
  const [good, bad] = await Promise.all([through(folder), through(`${folder}/missing`)]);
  assert.equal(await rows(good), [['1']]);
  assert.equal(readdirSync(folder), []);
  await fails(bad, '58030', 'TMPDIR');
});

test("only a zip's chosen members are fetched, and a bundle that is replaced meanwhile fails the scan", async () => {
  const files = { 'day=1/a.csv': lines(300_000, (n) => n, 'n\n'), 'day=2/a.csv': 'n\n7\n' };
  const path = await bundle('stored.zip', files);
  const from = call('csv_load', path, { columns: 'n int, day int' });
  assert.is(await value(`SELECT n FROM ${from} WHERE day = 2`), '7');
  assert.ok(proxy.bytesSent(keyOf(path)) < 400_000);
  // Each version differs, since the planner's estimate may or may not make the first request.
  let n = 7;
  const replace = () => put(path, zipOf({ ...files, 'day=2/a.csv': `n\n${++n}\n` }));
  proxy.rule(({ method }) => method === 'GET' && { before: replace });
  await fails(`SELECT n FROM ${from} WHERE day = 2`, '40001', path);
});

test('shards share out the rows of a bundle, and the members of a tar are split', async () => {
  await splitEvery(6);
  for (const kind of Object.keys(PACKERS)) {
    const path = await bundle(kind, { 'a.csv': lines(9, (n) => n, 'n\n'), 'b.csv': 'n\n9\n10\n' });
    const shards = ['1/3', '2/3', '3/3'].map((shard) => all(path, { shard }));
    assert.equal((await rows(shards.join(' UNION ALL '))).flat().map(Number), [...Array(11).keys()]);
  }
});

test('a folder of bundles is read whole, and a filter on its folders opens only the first and the wanted ones', async () => {
  for (let day = 10; day < 50; day++)
    await put(`bundles/daily/day=${day}/x.zip`, zipOf({ 'a.csv': `n\n${day}\n`, 'b.csv': 'n\n1\n' }));
  await put('bundles/daily/day=50/loose.csv', 'n\n50\n');
  const from = call('csv_load', 's3://mybucket/bundles/daily/', { columns: 'n int, day int' });
  assert.is(await value(`SELECT sum(n) FROM ${from} WHERE day = 48`), '49');
  assert.is(proxy.gets('bundles/daily/day=47').length, 0);
  assert.equal(await rows(`SELECT count(*), sum(n) FROM ${from}`), [['81', String(30 * 41 + 40)]]);
  assert.is(
    await value(`SELECT count(*) FROM ${call('read', 's3://mybucket/bundles/daily/*/*.zip', { member: 'b.csv' })}`),
    '40',
  );
});

test('a bundle that cannot be opened fails the query, unless a filter on the folders above it skips it', async () => {
  const files = { 'kind=a/rows.csv': 'n\n1\n', 'kind=b/rows.csv': 'n\n2\n' };
  for (const kind of ['zip', 'tgz']) {
    const [folder, bytes] = [`s3://mybucket/bundles/unopened-${kind}/`, await PACKERS[kind](files)];
    await put(`${folder}day=1/x.${kind}`, bytes);
    await put(`${folder}day=2/x.${kind}`, bytes);
    const cut = await put(`${folder}day=3/x.${kind}`, bytes.subarray(0, -9));
    proxy.rule(({ key, method }) => method === 'GET' && key.includes('day=1') && { status: 403, code: 'AccessDenied' });
    const args = { columns: 'n int, day int, kind text', file_column: 'file', allow_missing_columns: true };
    const sum = (where, more) => `SELECT sum(n) FROM ${call('csv_load', folder, { ...args, ...more })} WHERE ${where}`;
    assert.is(await value(sum('day = 2')), '3');
    await fails(sum('day < 3'), '42501', 'day=1');
    for (const inside of ["kind = 'b'", "file LIKE '%/rows.csv'"])
      await fails(sum(`day > 1 AND ${inside}`), '22P04', cut, 'truncated');
    await fails(sum('day = 2', { shard: '1/2' }), '42501', 'day=1');

    proxy.rule(() => {});
    await rows(`CREATE TABLE unopened_${kind} (n int, day int, kind text)`);
    await fails(`SELECT FROM s3file.ingest('unopened_${kind}', '${folder}')`, '22P04', cut, 'truncated');
  }
});

test('a bundle is not read together with the files that were unpacked from it', async () => {
  const files = { 'a.csv': 'n\n1\n', 'b.csv': 'n\n2\n' };
  for (const [index, place] of ['', 'all/'].entries()) {
    const folder = `s3://mybucket/bundles/beside-${index}/`;
    const packed = await put(`${folder}all.tar.gz`, await PACKERS.tgz(files));
    const sum = (glob) => `SELECT sum(n) FROM ${call('csv_load', folder + glob)}`;
    await put(`${folder}${place}b.csv`, 'n\n20\n');
    assert.is(await value(sum('')), '23');
    await fails(sum(''), '22P04', await put(`${folder}${place}b.csv`, files['b.csv']), packed, 'glob');
    assert.is(await value(sum('*.tar.gz')), '3');
  }
});

test('folders names the folders above bundles, or those inside one', async () => {
  for (const day of ['01', '02', '03'])
    await put(`bundles/dated/2024/06/${day}/x.zip`, zipOf({ 'a.csv': `n\n${Number(day)}\n`, 'b.csv': 'n\n10\n' }));
  const folders = '{day:YYYY/MM/DD}';
  const sum = (path) => value(`SELECT sum(n) FROM ${call('read', path, { folders })} WHERE day = '2024-06-02'`);
  assert.is(await sum('s3://mybucket/bundles/dated/'), '12');
  assert.is(await sum(await bundle('tar', { '2024/06/01/a.csv': 'n\n1\n', '2024/06/02/a.csv': 'n\n2\n' })), '2');
});

test('a manifest keeps its order when it names zips', async () => {
  const entries = [];
  for (const n of [2, 1])
    entries.push({ url: await put(`bundles/named-${n}.zip`, zipOf({ 'a.csv': `n,m\n${n},0\n` })) });
  const path = await put('bundles/manifest', JSON.stringify({ entries }));
  assert.equal(await rows(`SELECT n FROM ${call('csv_load', path, { manifest: true })}`), [['2'], ['1']]);
});

test('a zip of one file keeps its own path, unless member is given', async () => {
  const path = await bundle('zip', { 'day=1/rows.csv': 'n,m\n1,2\n', '__MACOSX/._rows.csv': 'x' });
  assert.equal(await rows(all(path, { file_column: 'file' })), [['1', '2', path]]);
  assert.equal(await rows(all(path, { file_column: 'file', member: '**' })), [
    ['1', '2', '1', `${path}/day=1/rows.csv`],
  ]);
});

test('among other bundles, a zip of one file gives the columns of its folders too', async () => {
  await put('bundles/regions/1.zip', zipOf({ 'region=eu/a.csv': 'n\n1\n', 'region=us/a.csv': 'n\n2\n' }));
  await put('bundles/regions/2.zip', zipOf({ 'region=eu/a.csv': 'n\n4\n' }));
  assert.is(await value("SELECT sum(n) FROM s3file.read('s3://mybucket/bundles/regions/') WHERE region = 'eu'"), '5');
});

test('ingest loads each member once, with the defaults for the columns that it lacks', async () => {
  await rows("CREATE TABLE bundled (id int, total numeric, note text DEFAULT 'none', day date)");
  const ingest = (more = '') => `SELECT path, rows FROM s3file.ingest('bundled', 's3://mybucket/bundles/feed/'${more})`;
  const first = await put('bundles/feed/1.tar.gz', await PACKERS.tgz(SHOP));
  assert.equal(await rows(ingest()), [
    [`${first}/shop/day=2024-06-01/a.csv.gz`, '2'],
    [`${first}/shop/day=2024-06-01/empty.csv`, '0'],
    [`${first}/shop/day=2024-06-02/b.csv`, '1'],
  ]);
  const files = { 'c.csv': 'id,total\n4,1\n', 'd.csv': 'id,total\n5,1\n' };
  const second = await put('bundles/feed/2.zip', zipOf(files));
  assert.equal(await rows(ingest(`, options => '{"member": "c.csv"}'`)), [[`${second}/c.csv`, '1']]);
  assert.equal(await rows(ingest()), [[`${second}/d.csv`, '1']]);
  assert.equal(await rows(ingest()), []);
  await put(second, zipOf({ ...files, 'e.csv': 'id,total\n6,1\n' }));
  await fails(ingest(), '55000', `${second}/c.csv has changed`);
  assert.equal(await rows(ingest(", on_change => 'skip'")), [[`${second}/e.csv`, '1']]);
  assert.is(
    await value("SELECT string_agg(id || note, ' ' ORDER BY id) FROM bundled"),
    '1none 2none 3x 4none 5none 6none',
  );
});

test('ingest knows a zip of one file under its own path and under that of its member', async () => {
  const member = `, options => '{"member": "*.csv"}'`;
  for (const [index, [first, second]] of [
    ['', member],
    [member, ''],
  ].entries()) {
    const path = await bundle('zip', { 'a.csv': 'n,m\n1,2\n' });
    const ingest = (more) => `SELECT rows FROM s3file.ingest('zipped_${index}', '${path}'${more})`;
    await rows(`CREATE TABLE zipped_${index} (n int, m int)`);
    assert.equal([await rows(ingest(first)), await rows(ingest(second))], [[['1']], []]);
    await put(path, zipOf({ 'a.csv': 'n,m\n1,2\n', 'b.csv': 'n,m\n3,4\n' }));
    await fails(ingest(second), '55000', 'has changed');
  }
});

test('ingest knows such a zip in a folder too, where it is not opened to learn the name', async () => {
  await put('bundles/named-feed/a.csv.zip', zipOf({ 'a.csv': 'n,m\n1,2\n' }));
  await rows('CREATE TABLE zipped_feed (n int, m int)');
  const ingest = (options) =>
    rows(`SELECT rows FROM s3file.ingest('zipped_feed', 's3://mybucket/bundles/named-feed/', options => '${options}')`);
  assert.equal([await ingest('{"member": "*.csv"}'), await ingest('{}')], [[['1']], []]);
});

test('IMPORT makes a table of a bundle in a folder, and of each file in a bundle that it is given', async () => {
  await put('bundles/import/shop.tar.gz', await PACKERS.tgz(SHOP));
  await put('bundles/dump.zip', zipOf({ 'dump/a.csv': 'n\n1\n', 'dump/b/1.jsonl': '{"m":2}', 'dump/README.md': 'Hi' }));
  await rows(`CREATE SERVER bundles FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/bundles/');
    CREATE SCHEMA bundles;
    IMPORT FOREIGN SCHEMA "import" FROM SERVER bundles INTO bundles;
    IMPORT FOREIGN SCHEMA "dump.zip" FROM SERVER bundles INTO bundles`);
  const sums = 'SELECT (SELECT sum(total) FROM bundles.shop), (SELECT n FROM bundles.a), (SELECT m FROM bundles.b)';
  assert.equal(await rows(sums), [['12.5', '1', '2']]);
});

test('s3file load takes --member', async () => {
  const path = await bundle('tgz', { ...SHOP, 'notes.json': '{}' });
  const { status, stderr } = await cli(['load', path, '--into', 'from_bundle', '--create', '--member', 'shop/']);
  assert.is(status, 0, stderr);
  assert.is(await value('SELECT sum(total) FROM from_bundle'), '12.5');
});

test.run();
