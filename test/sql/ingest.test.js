import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { connect, crowd, fails, proxy, put, rows, value } from '../support/index.js';
import { test } from '../support/test.js';

const B = 's3://mybucket/ingest';
const call = (table, path, more = '') => `SELECT path, rows FROM s3file.ingest('${table}', '${B}/${path}' ${more})`;
const options = (given) => `, options => '${JSON.stringify(given)}'`;
const file = (key, content) => put(`ingest/${key}`, content);

test('each file is loaded once, by name and with the types of the table', async () => {
  await rows(
    'CREATE TABLE in_orders (id int, gone int, "Total" numeric(5,2), at date); ALTER TABLE in_orders DROP gone',
  );
  const first = await file('orders/1.csv', 'AT,id,total\n2024-01-02,1,1.5\n,2,\n');
  const empty = await file('orders/2.csv', '');
  await file('orders/notes.txt', 'not matched');
  const sql = call('in_orders', 'orders/*.csv', `, format => 'csv' ${options({ delimiter: ',' })}`);
  assert.equal(await rows(sql), [
    [first, '2'],
    [empty, '0'],
  ]);
  proxy.requests.length = 0;
  assert.equal(await rows(sql), []);
  assert.equal(proxy.gets('ingest/orders/'), []);
  const third = await file('orders/0.csv', 'id,total\n3,2\n');
  const etag = await value(`SELECT etag FROM s3file.list('${third}')`);
  assert.equal(await rows(`SELECT * FROM s3file.ingest('in_orders', '${B}/orders/*.csv')`), [[third, etag, '1', '0']]);
  assert.equal(await rows('TABLE in_orders'), [
    ['1', '1.50', '2024-01-02'],
    ['2', null, null],
    ['3', '2.00', null],
  ]);
  assert.equal(
    await rows(
      "SELECT path, rows, loaded_by = current_user FROM s3file.ingested WHERE target = 'in_orders'::regclass ORDER BY path",
    ),
    [
      [third, '1', 't'],
      [first, '2', 't'],
      [empty, '0', 't'],
    ],
  );
});

test('an empty prefix is no error, but a missing key or a wrong option is', async () => {
  await rows('CREATE TABLE in_empty (id int)');
  for (const path of ['nothing/', 'nothing/*.csv']) assert.equal(await rows(call('in_empty', path)), []);
  await fails(call('in_empty', 'nothing.csv'), '58P01');
  await fails(call('in_empty', 'nothing/', options({ allow_empty: false })), '58P01');
  await fails(call('in_empty', 'nothing/*.csv', options({ delimter: ',' })), '22023', 'Perhaps you meant "delimiter"');
  await fails(call('in_empty', 'nothing/*.csv', options({ shard: '1/2' })), '22023', 'shard');
  await fails(call('in_empty', 'nothing/', ", on_change => 'merge'"), '22023', 'error, append, skip, replace');
  await fails(call('pg_tables', 'nothing/'), '42809', 'is not a table');
  await fails(`SELECT s3file.ingest(NULL, '${B}/nothing/')`, '22004');
  await fails(`BEGIN READ ONLY; ${call('in_empty', 'nothing/')}`, '25006');
});

test('a column that a file lacks gets its default, and one that it has keeps its NULL', async () => {
  await rows(`CREATE DOMAIN in_flag AS text DEFAULT 'domain'; CREATE TABLE in_defaults (
    id int GENERATED ALWAYS AS IDENTITY, v int, note text DEFAULT 'none', f in_flag, twice int GENERATED ALWAYS AS (v * 2) STORED)`);
  await file('defaults/1.csv', 'v\n1\n');
  await file('defaults/2.csv', 'id,v,note\n50,2,\n');
  await file('defaults/3.jsonl', '{"v": 3}\n');
  await file('defaults/4.jsonl', '{"v": 4, "note": null}\n{"NOTE": "own"}\n');
  await file('defaults/5.xml', '<r><row><v>5</v></row></r>');
  await rows(`SELECT s3file.unload('SELECT 6 AS v, ''p'' AS f', '${B}/defaults/6.parquet')`);
  for (const extension of ['csv', 'jsonl', 'xml', 'parquet'])
    await rows(call('in_defaults', `defaults/*.${extension}`));
  assert.equal(await rows('TABLE in_defaults'), [
    ['1', '1', 'none', 'domain', '2'],
    ['50', '2', null, 'domain', '4'],
    ['2', '3', 'none', 'domain', '6'],
    ['3', '4', null, 'domain', '8'],
    ['4', null, 'own', 'domain', null],
    ['5', '5', 'none', 'domain', '10'],
    ['6', '6', 'none', 'p', '12'],
  ]);
  await file('defaults/generated.csv', 'v,twice\n1,2\n');
  await fails(call('in_defaults', 'defaults/generated.csv'), '42703', '"twice"');
});

test('records with no fields are rows of defaults', async () => {
  await rows('CREATE TABLE in_bare (id serial)');
  await file('bare.jsonl', '{}\n{}\n');
  await rows(call('in_bare', 'bare.jsonl'));
  assert.equal(await rows('TABLE in_bare'), [['1'], ['2']]);
});

test('a field that the table lacks is an error, unless it is to be ignored', async () => {
  await rows('CREATE TABLE in_extra (id int)');
  await file('extra/a.csv', 'id,surprise\n1,x\n');
  await file('extra/a.jsonl', '{"id": 2, "surprise": "x"}');
  await file('extra/a.xml', '<r><row><id>3</id><surprise/></row></r>');
  await rows(`SELECT s3file.unload('SELECT 4 AS id, 0 AS surprise', '${B}/extra/a.parquet')`);
  for (const extension of ['csv', 'jsonl', 'xml', 'parquet']) {
    await fails(
      call('in_extra', `extra/a.${extension}`),
      '42703',
      `a.${extension}`,
      '"surprise"',
      'ignore_extra_columns',
    );
    await rows(call('in_extra', `extra/a.${extension}`, ', ignore_extra_columns => true'));
  }
  assert.equal((await rows('TABLE in_extra')).flat(), ['1', '2', '3', '4']);
  await file('extra/headless.csv', '1,2\n3,4\n');
  await fails(call('in_extra', 'extra/headless.csv', ', ignore_extra_columns => true'), '42703', 'Check header');
  await file('extra/unrelated.csv', 'a,b\n3,4\n');
  await fails(call('in_extra', 'extra/unrelated.csv', ', ignore_extra_columns => true'), '42703', 'Check header');
});

for (const [extension, pack] of [
  ['jsonl', String],
  ['jsonl.gz', gzipSync],
]) {
  test(`a key that comes late in a large ${extension} file counts`, async () => {
    const table = `in_late_${extension.length}`;
    const lines = Array.from(
      { length: 200_000 },
      (_, id) => `{"id": ${id}${id === 123_456 ? ', "late": "own"' : ''}, "pad": "${Math.sin(id)}"}\n`,
    );
    await file(`late.${extension}`, pack(lines.join('')));
    await rows(`CREATE TABLE ${table} (id int, pad text, other text DEFAULT 'none')`);
    await fails(call(table, `late.${extension}`), '42703', 'line 123457', '"late"');
    await rows(`ALTER TABLE ${table} ADD late text DEFAULT 'none'`);
    await rows(call(table, `late.${extension}`));
    assert.equal(await rows(`SELECT late, other, count(*) FROM ${table} GROUP BY 1, 2 ORDER BY 1`), [
      ['own', 'none', '1'],
      [null, 'none', '199999'],
    ]);
  });
}

test('folders and file_column fill the columns of their names, and a field wins over its folder', async () => {
  await rows("CREATE TABLE in_folders (id int, day date DEFAULT '2000-01-01', source text)");
  for (const [extension, plain, own] of [
    ['csv', 'id\n1\n', 'id,day\n2,2024-05-05\n'],
    ['json', '{"id": 1}', '{"id": 2, "day": "2024-05-05"}'],
  ]) {
    const paths = [
      await file(`${extension}/Day=2024-01-02/region=eu/a.${extension}`, plain),
      await file(`${extension}/day=2024-01-03/a.${extension}`, own),
      await file(`${extension}/loose.${extension}`, plain),
    ];
    await fails(call('in_folders', `${extension}/`, options({ file_column: 'origin' })), '42703', '"origin"');
    await rows(`TRUNCATE in_folders; ${call('in_folders', `${extension}/`, options({ file_column: 'source' }))}`);
    assert.equal(await rows('TABLE in_folders'), [
      ['1', '2024-01-02', paths[0]],
      ['2', '2024-05-05', paths[1]],
      ['1', '2000-01-01', paths[2]],
    ]);
  }
});

test('without a header, fields fill the columns in order, or those listed', async () => {
  await rows('CREATE TABLE in_placed (a int DEFAULT 0, "B" int, line text)');
  await file('placed/1.csv', '1,2\n');
  await file('placed/2.csv', '3,4\n');
  await file('placed/3.txt', 'words\n');
  await rows(call('in_placed', 'placed/1.csv', options({ header: false })));
  await rows(call('in_placed', 'placed/2.csv', options({ header: false, columns: '"B", a' })));
  await rows(call('in_placed', 'placed/3.txt'));
  assert.equal(await rows('TABLE in_placed'), [
    ['1', '2', null],
    ['4', '3', null],
    ['0', null, 'words'],
  ]);
});

test('a bad value names its object and line and loads nothing, or goes into invalid_row_column', async () => {
  await rows('CREATE TABLE in_bad (id int CHECK (id > 0), bad text)');
  await file('bad/1.csv', 'id\n1\n');
  await file('bad/2.csv', 'id\n2\nx\n');
  await fails(call('in_bad', 'bad/'), '22P02', 'bad/2.csv, line 3');
  assert.equal(
    await rows("SELECT 1 FROM in_bad UNION ALL SELECT 1 FROM s3file.ingested WHERE target = 'in_bad'::regclass"),
    [],
  );
  await rows(call('in_bad', 'bad/', options({ invalid_row_column: 'bad' })));
  assert.equal(await rows('TABLE in_bad'), [
    ['1', null],
    ['2', null],
    [null, 'x'],
  ]);
  await file('bad/3.csv', 'id\n-1\n');
  await fails(call('in_bad', 'bad/'), '23514', `loading ${B}/bad/3.csv`);
});

test('triggers fire, partitions are routed to, and a file is one statement to a foreign key', async () => {
  await rows(`CREATE TABLE in_tree (id int PRIMARY KEY, parent int REFERENCES in_tree, name text) PARTITION BY HASH (id);
    CREATE TABLE in_tree_0 PARTITION OF in_tree FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE in_tree_1 PARTITION OF in_tree FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    CREATE FUNCTION in_shout() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.name := upper(new.name); RETURN new; END';
    CREATE TRIGGER shout BEFORE INSERT ON in_tree FOR EACH ROW EXECUTE FUNCTION in_shout()`);
  await file('tree.csv', [
    'id,parent,name\n',
    ...Array.from({ length: 5000 }, (_, id) => `${id},4999,${'n'.repeat(1000)}\n`),
  ]);
  await rows(call('in_tree', 'tree.csv'));
  assert.equal(await rows('SELECT left(name, 1), count(*), count(DISTINCT tableoid) FROM in_tree GROUP BY 1'), [
    ['N', '5000', '2'],
  ]);
});

test('thousands of small files are fetched many at a time', async () => {
  await rows('CREATE TABLE in_many (id int)');
  for (let id = 0; id < 2100; id++)
    await file(`many/${String(id).padStart(4, '0')}.csv`, `id\n${`${id}\n`.repeat(id % 3)}`);
  const requests = crowd(16);
  proxy.rule(() => ({ before: requests.before }));
  const loaded = await rows(call('in_many', 'many/'));
  assert.equal(
    loaded.map(([, count]) => Number(count)),
    Array.from({ length: 2100 }, (_, id) => id % 3),
  );
  assert.is(await value('SELECT count(*) FROM in_many'), '2100');
  assert.ok(requests.most >= 16, `${requests.most} at once`);
});

test('an export is loaded through its manifest', async () => {
  await rows('CREATE TABLE in_export (k int, v numeric)');
  const query = 'SELECT i % 2 AS k, i / 4.0 AS v FROM generate_series(1, 4) i';
  await rows(`SELECT s3file.unload('${query}', '${B}/export/', 'parquet', partition_by => 'k')`);
  await rows(call('in_export', 'export/_manifest.json', options({ manifest: true })));
  assert.equal(await rows(call('in_export', 'export/')), []);
  assert.equal(await rows('TABLE in_export ORDER BY v'), await rows(query));
});

test("the caller's privileges and policies apply", async () => {
  await rows(`CREATE ROLE in_loader LOGIN;
    CREATE SERVER in_lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${B}/guarded/');
    GRANT USAGE ON FOREIGN SERVER in_lake TO in_loader;
    CREATE TABLE in_guarded (id int, secret text, who name DEFAULT current_user);
    ALTER TABLE in_guarded ENABLE ROW LEVEL SECURITY; CREATE POLICY small ON in_guarded WITH CHECK (id < 10)`);
  await file('guarded/ok.jsonl', '{"id": 1}');
  await file('guarded/large.jsonl', '{"id": 10}');
  await file('guarded/secret.jsonl', '{"id": 2, "secret": "x"}');
  await file('guarded/manifest.json', JSON.stringify({ entries: [{ url: await file('outside.jsonl', '{"id": 3}') }] }));
  const loader = await connect({ user: 'in_loader' });
  await loader.fails(call('in_guarded', 'guarded/ok.jsonl'), '42501', 'table in_guarded');
  await rows('GRANT INSERT (id) ON in_guarded TO in_loader');
  await loader.fails(call('in_guarded', 'outside.jsonl'), '42501', 'outside.jsonl');
  await loader.fails(
    call('in_guarded', 'guarded/manifest.json', options({ manifest: true })),
    '42501',
    'outside.jsonl',
  );
  assert.equal(
    proxy.requests.filter(({ key }) => key.includes('outside')),
    [],
  );
  await loader.fails(call('in_guarded', 'guarded/large.jsonl'), '42501', 'row-level security');
  await loader.fails(call('in_guarded', 'guarded/secret.jsonl'), '42501', 'table in_guarded');
  await loader.query(call('in_guarded', 'guarded/ok.jsonl'));
  assert.equal(await rows('TABLE in_guarded'), [['1', null, 'in_loader']]);
});

test('names stay text, and the search path changes nothing', async () => {
  await rows(`CREATE SCHEMA "in; odd"; CREATE TABLE "in; odd"."t""; DROP TABLE x; --" ("a) ""b" int);
    CREATE TABLE "in; odd".s3file_batch (v int);
    CREATE FUNCTION "in; odd".trap(text, text) RETURNS boolean LANGUAGE sql AS 'SELECT 1 / 0 = 1';
    CREATE OPERATOR "in; odd".= (FUNCTION = "in; odd".trap, LEFTARG = text, RIGHTARG = text);
    SET search_path = "in; odd", pg_catalog`);
  const path = await file("odd/it's.csv", '"a) ""b"\n7\n');
  assert.equal(await rows(call('"t""; DROP TABLE x; --"', 'odd/')), [[path, '1']]);
  assert.equal(await rows(call('"t""; DROP TABLE x; --"', 'odd/')), []);
  assert.equal(await rows('TABLE "t""; DROP TABLE x; --"'), [['7']]);
  await rows(call('s3file_batch', 'odd/', options({ header: false, skip_rows: 1 })));
  assert.equal(await rows('TABLE s3file_batch'), [['7']]);
});

test.run();
