import * as assert from 'uvu/assert';
import { optionNames } from '../../dist/formats/arguments.js';
import { proxy, put, rows, table, until } from '../support/index.js';
import { test } from '../support/test.js';
import { connectAsApp, run, runOnTerminal } from './support.js';

const file = (key, content) => put(`cli-load/${key}`, content);
const folder = (name) => `s3://mybucket/cli-load/${name}/`;
const many = (count) =>
  `id,note\n${Array.from({ length: count }, (_, id) => `${id},"two\nlines ${'x'.repeat(40)}"\n`).join('')}`;

async function succeeds(args, options) {
  const { status, stdout, stderr } = await run(['load', ...args], options);
  assert.equal([status, stderr], [0, '']);
  return stdout;
}

async function refuses(args, ...words) {
  const { status, stdout, stderr } = await run(['load', ...args]);
  assert.equal([status, stdout], [1, ''], stderr);
  for (const word of words) assert.match(stderr, word, stderr);
}

test('--create gives the table and the rows that the loader would, in every format', async () => {
  const db = await connectAsApp();
  await file('new/day=1/a.csv', 'Id;id;at;text\n1;x;2024-01-02T03:04:05Z;"a\tb\\N\r\n"\n2;;;""\n');
  await file('new.jsonl', '{"id": 1, "tags": ["a\\n"], "n": 1.5}\n{}\n');
  await file('new.xml', '<r><row k="1"><v>x</v></row><row><v><deep/></v></row></r>');
  await file('new.txt', '\\.\n\nlast');
  await rows(`SELECT s3file.unload($$SELECT 1.5::numeric(3,1) AS n, ARRAY['a b'] AS l, now() AS at, '\\x00'::bytea AS b$$,
    's3://mybucket/cli-load/new.parquet')`);
  for (const [format, key] of Object.entries({
    csv: 'new/',
    json: 'new.jsonl',
    xml: 'new.xml',
    txt: 'new.txt',
    parquet: 'new.parquet',
  })) {
    const path = `s3://mybucket/cli-load/${key}`;
    await succeeds([path, '--into', `public."New ${format}"`, '--create']);
    const expected = await table(`SELECT * FROM s3file.${format}_load('${path}')`);
    assert.equal(await db.table(`TABLE "New ${format}"`), expected);
  }
  await refuses(['s3://mybucket/cli-load/new.txt', '--into', '"New txt"', '--create'], 'already exists');
});

test('--create types columns and folders, unless told not to', async () => {
  const db = await connectAsApp();
  await file('typed/year=2024/on=2024-03-04/a.csv', 'amount;due;code\n1.249,50;25/03/2024;007\nNA;01/04/2024;008\n');
  await succeeds([folder('typed'), '--into', 'typed', '--create']);
  const typed = await db.table('TABLE typed');
  assert.equal(typed.types, ['numeric', 'date', 'text', 'bigint', 'date']);
  assert.equal(typed.rows, [
    ['1249.50', '2024-03-25', '007', '2024', '2024-03-04'],
    [null, '2024-04-01', '008', '2024', '2024-03-04'],
  ]);
  await succeeds([folder('typed'), '--into', 'typed']);
  assert.equal(await db.rows('TABLE typed'), [...typed.rows, ...typed.rows]);

  await succeeds([folder('typed'), '--into', 'untyped', '--create', '--no-infer-types']);
  const untyped = await db.table('TABLE untyped');
  assert.equal([new Set(untyped.types).size, untyped.rows[1]], [1, ['NA', '01/04/2024', '008', '2024', '2024-03-04']]);
});

test('an existing table is filled by name, with its defaults, folders and flags', async () => {
  const db = await connectAsApp();
  await db.query(
    "CREATE TABLE old (id serial, price numeric(6,2), day date, note text DEFAULT 'none', region text, source text)",
  );
  const paths = [
    await file('old/region=eu/a.csv', 'DAY|price\n03/04/2024|1,5\n'),
    await file('old/b.csv', 'note|extra\n|1\n'),
  ];
  const args = [
    folder('old'),
    '--into',
    'OLD',
    '--delimiter',
    '|',
    '--date-format',
    'DD/MM/YYYY',
    '--decimal-separator',
    ',',
  ];
  await refuses(args, 'old/b.csv', '"extra"', 'pass --ignore-extra-columns.');
  assert.match(
    await succeeds([...args, '--ignore-extra-columns', '--file-column', 'source']),
    /^loaded 2 rows, .* from 2 files into OLD\n$/,
  );
  await succeeds([await file('bare.csv', '9\n'), '--into', 'old', '--no-header', '--columns', 'price']);
  assert.equal(await db.rows('TABLE old'), [
    ['1', null, null, null, null, paths[1]],
    ['2', '1.50', '2024-04-03', 'none', 'eu', paths[0]],
    ['3', '9.00', null, 'none', null, null],
  ]);
  await db.query('CREATE TABLE bare (id serial)');
  await succeeds([await file('bare.jsonl', '{}{}'), '--into', 'bare']);
  assert.equal(await db.rows('TABLE bare'), [['1'], ['2']]);
});

test('every argument of every loader is a flag', async () => {
  const help = await succeeds(['--help']);
  for (const argument of optionNames()) assert.match(help, new RegExp(`--(no-)?${argument.replaceAll('_', '-')} `));
  await refuses([await file('flag.jsonl', '{}'), '--into', 't', '--delimiter', ';'], 'not an option for json');
});

test('a failure names the object and the line, and leaves nothing', async () => {
  const db = await connectAsApp();
  await db.query('CREATE TABLE strict (id int CHECK (id >= 0), note text)');
  await file('bad/1.csv', 'id\n1\n');
  for (const [last, ...words] of [
    ['x,y\n', 'column "id": invalid input syntax', "--on-error 'skip_rows'"],
    ['-1,y\n', 'violates check constraint'],
    ['1\n', 'the row has 1 field', '--pad-short-rows'],
  ]) {
    await file('bad/2.csv', `${many(50_000)}${last}${'1,after\n'.repeat(50_000)}`);
    await refuses([folder('bad'), '--into', 'strict'], 'bad/2.csv, line 100002: ', ...words);
  }
  await refuses([folder('bad'), '--into', 'made', '--create'], 'line 100002');
  await refuses([folder('nothing'), '--into', 'strict', '--format', 'csv'], 'no file matches');
  await refuses([folder('bad'), '--into', 'missing'], '"missing" does not exist');
  await db.query('REVOKE INSERT ON strict FROM app');
  await refuses([folder('bad'), '--into', 'strict'], 'permission denied');
  assert.equal(await db.rows("SELECT count(*), to_regclass('made') FROM strict"), [['0', null]]);
});

test('--invalid-row-column takes the rows that the reader or PostgreSQL refuses, as the loader does', async () => {
  const db = await connectAsApp();
  const path = await file(
    'aside.csv',
    'id,code,at\n1,ab,2024-01-02\nx,ab,\n3,abc,\n4\n5,,today\n6,,2024-02-30\n7,"\t",\n',
  );
  const columns = 'id int, code varchar(2), at date';
  await succeeds([
    path,
    '--into',
    'aside',
    '--create',
    '--columns',
    columns,
    '--invalid-row-column',
    'bad',
    '--invalid-reason-column',
    'why',
  ]);
  const expected = await rows(
    `SELECT * FROM s3file.csv_load('${path}', columns => '${columns}', invalid_row_column => 'bad', invalid_reason_column => 'why')`,
  );
  assert.equal(
    expected.map(([id]) => id),
    ['1', null, null, null, null, null, '7'],
  );
  assert.equal(await db.rows('TABLE aside'), expected);
});

test("a table's name and a column's type cannot carry a statement", async () => {
  const db = await connectAsApp();
  await db.query('CREATE TABLE kept (id int)');
  const path = await file('names.csv', 'id,"x"" int); DROP TABLE kept; --"\n1,2\n');
  await refuses([path, '--into', 'a (); DROP TABLE kept; --', '--create'], 'not a valid identifier');
  await refuses([path, '--into', 'a', '--create', '--columns', 'id int); DROP TABLE kept; --'], 'syntax error');
  await succeeds([path, '--into', 'a', '--create']);
  assert.equal([await db.rows('TABLE a'), await db.rows('TABLE kept')], [[['1', '2']], []]);
});

for (const ending of ['SIGINT', 'a lost connection']) {
  test(`${ending} in the middle ends the command, and leaves nothing`, async () => {
    const db = await connectAsApp();
    const path = await file('stopped.csv', many(100_000));
    proxy.rule(({ range }) => range && !range.startsWith('bytes=0-') && { stallAfter: 0 });
    let child;
    const running = run(['load', path, '--into', 'stopped', '--create'], { onSpawn: (spawned) => (child = spawned) });
    await until(async () => (await db.rows('SELECT FROM pg_stat_progress_copy WHERE tuples_processed > 0')).length > 0);
    if (ending === 'SIGINT') child.kill('SIGINT');
    else await db.query('SELECT pg_terminate_backend(pid) FROM pg_stat_progress_copy');
    const { status, stderr } = await running;
    assert.is(status, ending === 'SIGINT' ? 130 : 1);
    assert.match(stderr, ending === 'SIGINT' ? /^s3file: stopped by SIGINT\n$/ : /^s3file: .*connection/, stderr);
    assert.is(await db.value("SELECT to_regclass('stopped')"), null);
  });
}

test('a terminal gets a progress bar', async () => {
  const shown = await runOnTerminal(['load', await file('shown.csv', many(10)), '--into', 'shown', '--create']);
  assert.match(shown, /░ +\d+% .*loaded 10 rows/s);
});

test.run();
