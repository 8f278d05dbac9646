// How a query's columns find a table's fields, and a table's fields a file's columns.
import * as assert from 'uvu/assert';
import { ownDatabase } from '../support/database.js';
import { createDelta } from '../support/delta.js';
import { array, struct } from '../support/delta-types.js';
import { IcebergWriter } from '../support/iceberg.js';
import { fails, put, rows, table as tableOf } from '../support/index.js';
import { test } from '../support/test.js';

const load = (table, more = '') => `s3file.iceberg_load('${table.path}'${more})`;

async function written(name, columns, content) {
  const table = new IcebergWriter(`lake/columns/${name}`, { columns });
  table.files = await table.append(content);
  return table;
}

test('a view follows its fields through renames, and does not take a new column for a dropped one', async () => {
  const table = await written('view', { a: 'string', b: 'string', c: 'string' }, [{ a: 'A', b: 'B', c: 'C' }]);
  await rows(`CREATE TEMP VIEW v AS SELECT * FROM ${load(table)}`);
  await table.alter((fields) => {
    [fields[0].name, fields[1].name] = ['b', 'a'];
    fields[2] = table.field('c', 'string');
  });
  assert.equal(await rows(`SELECT a, b, c FROM ${load(table)}`), [['B', 'A', null]]);
  assert.equal(await rows("SELECT a, b FROM v WHERE a = 'A'"), [['A', 'B']]);
  await fails('SELECT c FROM v', '42703', 'no longer has the column that was called "c"', 'Create the view');
});

test('a view reads by name a table that has replaced its own, where the ids mean other columns', async () => {
  const first = await written('replaced', { a: 'string', b: 'string' }, [{ a: 'A', b: 'B' }]);
  await rows(`CREATE TEMP VIEW v AS SELECT * FROM ${load(first)}`);
  await written('replaced', { b: 'string', a: 'string' }, [{ a: 'new A', b: 'new B' }]);
  assert.equal(await rows('SELECT a, b FROM v'), [['new A', 'new B']]);
});

test('a view refuses a value that its column would round, once the table has widened the type', async () => {
  const table = await written('widened', { x: 'float' }, [{ x: 0.5 }]);
  await rows(`CREATE TEMP VIEW v AS SELECT * FROM ${load(table)}`);
  await table.alter(([x]) => {
    x.type = 'double';
  });
  assert.equal(await rows('SELECT x FROM v'), [['0.5']]);
  await table.append([{ x: 0.123456789012 }]);
  await fails('SELECT x FROM v', '22P02', 'column "x"', "The table has changed the column's type");
});

test('a prepared SELECT * fails once the table has gained a column', async () => {
  const table = await written('gained', { a: 'int' }, [{ a: 1 }]);
  assert.equal(await rows(`PREPARE p AS SELECT * FROM ${load(table)}; EXECUTE p`), [['1']]);
  await table.alter((fields) => fields.push(table.field('b', 'int')));
  await fails('EXECUTE p', '0A000', 'has gained column "b"');
});

test("a foreign table's missing_value holds until the table has the column", async () => {
  const table = await written('foreign', { a: 'int' }, [{ a: 1 }]);
  const database = await ownDatabase();
  await database.rows(`CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/');
    CREATE USER MAPPING FOR PUBLIC SERVER lake;
    CREATE FOREIGN TABLE f () SERVER lake OPTIONS (path '${table.path}', format 'iceberg');
    ALTER FOREIGN TABLE f ADD COLUMN b int OPTIONS (missing_value '7')`);
  assert.equal(await database.rows('SELECT a, sum(b) FROM f WHERE b = 7 GROUP BY a'), [['1', '7']]);
  await table.alter((fields) => {
    fields[0].name = 'renamed';
    fields.push(table.field('b', 'int'));
  });
  await table.append([{ renamed: 2, b: 3 }]);
  assert.equal(await database.rows('SELECT * FROM f ORDER BY a'), [
    ['1', null],
    ['2', '3'],
  ]);
  await database.close();
});

test('the arguments that files take work on a table, and any other is refused', async () => {
  const table = await written('arguments', { Id: 'int', Code: 'string' }, [
    { Id: 1, Code: '5' },
    { Id: 2, Code: 'x' },
  ]);
  assert.equal((await tableOf(`SELECT * FROM ${load(table, ', keep_case => true')}`)).columns, ['Id', 'Code']);
  const listed = ", columns => 'code int', invalid_row_column => 'bad', file_column => 'file'";
  assert.equal(await rows(`SELECT code, bad, file FROM ${load(table, listed)}`), [
    ['5', null, table.files[0].path],
    [null, '{"Code":"x"}', table.files[0].path],
  ]);
  await fails(`SELECT id FROM ${load(table, ", columns => 'id int, cod text'")}`, '42703', 'has no column "cod"');
  assert.equal(
    await rows(`SELECT max(cod) FROM ${load(table, ", columns => 'cod text', allow_missing_columns => true")}`),
    [[null]],
  );
  const withOptions = (json) => `SELECT * FROM ${load(table, `, options => '${json}'`)}`;
  await fails(withOptions('{"snapshotid": 1}'), '22023', 'Perhaps you meant "snapshot_id"');
  await fails(withOptions('{"snapshot_id": 4611686018427387906}'), '22023', 'snapshot_id');
  await fails(withOptions('{"snapshot_id": 1, "as_of": "2024-01-01"}'), '22023', 'not both');
});

test('a struct whose stored fields have all been dropped is still NULL only where it was', async () => {
  const table = await written('struct', { s: [{ old: ['int'] }] }, [
    { s: [{ old: [1, 2] }, null, { old: null }] },
    { s: null },
  ]);
  await table.alter(([s]) => {
    s.type.element.fields = [table.field('new', 'int', { 'initial-default': 4 })];
  });
  assert.equal(await rows(`SELECT s FROM ${load(table)}`), [['[{"new": 4}, null, {"new": 4}]'], [null]]);
});

test('a widened value is spelled as its present type, in JSON, in an array and as text', async () => {
  const types = (f, n, d) => ({ s: struct({ f, n, d }), list: array(f), f });
  const table = await createDelta(put, 'lake/columns/nested-widening', types('float', 'integer', 'date'));
  await table.append([{ s: { f: 0.1, n: 3, d: 1 }, list: [0.1], f: 0.1 }]);
  table.fields = Object.entries(types('double', 'decimal(12,2)', 'timestamp_ntz')).map((each) => table.field(...each));
  await table.commit(table.metaData());
  const from = (more = '') => `s3file.delta_load('${table.path}'${more})`;
  const double = String(Math.fround(0.1));
  assert.equal(await rows(`SELECT * FROM ${from()} WHERE f > 0.1`), [
    [`{"d": "1970-01-02T00:00:00", "f": ${double}, "n": 3.00}`, `{${double}}`, double],
  ]);
  assert.equal(await rows(`SELECT * FROM ${from(", columns => 'f text'")}`), [[double]]);
});

test("the table's type decides what a stored value means, and one that cannot be of that type is refused", async () => {
  const table = await written('meaning', { at: 'timestamp', id: 'binary', n: 'string' }, [
    { at: 0n, id: Buffer.from('ab'), n: '1' },
  ]);
  await table.alter(([at, id, n]) => {
    [at.type, id.type, n.type] = ['timestamptz', 'string', 'long'];
  });
  assert.equal(await rows(`SET timezone = 'Asia/Tokyo'; SELECT at, id FROM ${load(table)}`), [
    ['1970-01-01 09:00:00+09', 'ab'],
  ]);
  await fails(`SELECT n FROM ${load(table)}`, '22P04', table.files[0].path, 'stores "n" as text', 'bigint');
});

test.run();
