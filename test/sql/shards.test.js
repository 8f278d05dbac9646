import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { fails, proxy, put, rows, startPostgres, startSidecar, until, value } from '../support/index.js';
import { call, lines, splitEvery } from '../support/load.js';
import { test } from '../support/test.js';

// Each value holds lines that would pass for rows, if a shard guessed where to start.
const CSV = lines(40, (n) => (n === 25 ? 'short' : `${n},"\n${'7,decoy\n'.repeat(n % 9)}"`), 'n,note\n');

async function inShards(name, path, count, args) {
  const shards = [];
  for (let index = 1; index <= count; index++)
    shards.push(await rows(`SELECT * FROM ${call(name, path, { ...args, shard: `${index}/${count}` })}`));
  return shards;
}

for (const [kind, name, files, args, divisible = true] of [
  ['CSV', 'csv_load', { a: CSV }, { invalid_row_column: 'bad', invalid_reason_column: 'why' }],
  ['UTF-16', 'csv_load', { a: Buffer.from(CSV, 'utf16le') }, { encoding: 'UTF-16LE', invalid_row_column: 'bad' }],
  [
    'a JSON array',
    'json_load',
    { a: JSON.stringify(Array.from({ length: 30 }, (_, n) => ({ n, inner: Array(n % 7).fill({ n: -1 }) }))) },
    {},
  ],
  [
    'XML',
    'xml_load',
    { a: `<r>${lines(30, (n) => `<g><row n="${n}"/><!--${'<row n="-1"/>'.repeat(n % 5)}--></g>`)}</r>` },
    {},
  ],
  ['text', 'txt_load', { a: lines(50, String) }, {}],
  ['gzip', 'txt_load', { a: gzipSync(lines(50, String)) }, {}, false],
  [
    'several files',
    'txt_load',
    { a: lines(30, String), b: '', c: gzipSync(lines(9, String)), d: lines(30, (n) => `d${n}`), e: '' },
    {},
  ],
]) {
  test(`the shards of ${kind} give every row once`, async () => {
    for (const [key, content] of Object.entries(files)) await put(`shards/${kind}/${key}`, content);
    const path = `s3://mybucket/shards/${kind}/`;
    const [whole] = await inShards(name, path, 1, args);
    for (const count of [2, 3, 11]) {
      if (count === 3) await splitEvery(50);
      const shards = await inShards(name, path, count, args);
      assert.equal(shards.flat(), whole);
      assert.is(shards.filter((shard) => shard.length > 0).length > 1, divisible);
    }
  });
}

test('a shard of many files fetches only its own', async () => {
  for (let file = 0; file < 6; file++) await put(`shards/own/${file}.csv`, `n\n${file}\n`);
  const query = `SELECT * FROM ${call('csv_load', 's3://mybucket/shards/own/', { columns: 'n int', shard: '3/3' })}`;
  await rows(`EXPLAIN ${query}`);
  proxy.requests.length = 0;
  assert.equal(await rows(query), [['4'], ['5']]);
  assert.equal(
    proxy
      .gets('shards/own/')
      .map(({ key }) => key)
      .sort(),
    ['shards/own/4.csv', 'shards/own/5.csv'],
  );
});

test('a fingerprint holds until a file is changed, added or removed', async () => {
  await put('shards/print/a.csv', 'n\n1\n');
  for (const [path, change] of [
    ['s3://mybucket/shards/print/a.csv', () => put('shards/print/a.csv', 'n\n2\n')],
    ['s3://mybucket/shards/print/', () => put('shards/print/b.csv', 'n\n3\n')],
  ]) {
    const query = `SELECT count(*) FROM ${call('csv_load', path, { fingerprint: await value(`SELECT s3file.fingerprint('${path}')`) })}`;
    assert.is(await value(query), '1');
    await change();
    await fails(query, '40001', 'has changed since its fingerprint');
  }
});

test('a query spreads over two nodes, each with its own sidecar, by asynchronous append', async () => {
  const path = await put(
    'shards/spread.csv',
    lines(5000, (n) => `${n},"a\nb"`, 'n,note\n'),
  );
  const sidecars = [await startSidecar(), await startSidecar()];
  const nodes = await Promise.all(
    sidecars.map(({ url }) => startPostgres({ settings: { 's3file.sidecar_url': url } })),
  );
  await rows(
    'CREATE EXTENSION IF NOT EXISTS postgres_fdw; CREATE TABLE spread (node int, n int, note text) PARTITION BY LIST (node)',
  );
  for (const [index, node] of nodes.entries()) {
    const k = index + 1;
    await node.psql(
      `CREATE VIEW shard AS SELECT ${k} AS node, * FROM ${call('csv_load', path, { columns: 'n int, note text', shard: `${k}/2` })}`,
    );
    await rows(`CREATE SERVER node_${k} FOREIGN DATA WRAPPER postgres_fdw
                  OPTIONS (host '${node.host}', port '${node.port}', dbname '${node.database}', async_capable 'true', fetch_size '10000');
                CREATE USER MAPPING FOR CURRENT_USER SERVER node_${k} OPTIONS (user '${node.user}'${node.password ? `, password '${node.password}'` : ''});
                CREATE FOREIGN TABLE spread_${k} PARTITION OF spread FOR VALUES IN (${k}) SERVER node_${k} OPTIONS (table_name 'shard')`);
  }
  await rows('SET enable_partitionwise_aggregate = on');
  assert.is(
    (await rows('EXPLAIN SELECT * FROM spread')).filter(([line]) => line.includes('Async Foreign Scan')).length,
    2,
  );
  assert.equal(await rows('SELECT count(*), count(DISTINCT n), count(DISTINCT node) FROM spread'), [
    ['5000', '5000', '2'],
  ]);
  for (const sidecar of sidecars) await until(() => /"route":"scan".*"outcome":"ok"/.test(sidecar.log()));
  await rows('DROP TABLE spread; DROP EXTENSION postgres_fdw CASCADE');
  await Promise.all([...nodes, ...sidecars].map((each) => each.stop()));
});

test.run();
