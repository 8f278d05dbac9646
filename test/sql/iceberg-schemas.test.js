// The columns of an Iceberg table: their types, and how they change.
import * as assert from 'uvu/assert';
import { IcebergWriter } from '../support/iceberg.js';
import { fails, table as result, rows, value } from '../support/index.js';
import { test } from '../support/test.js';

const create = (name, columns, options) => new IcebergWriter(`iceberg-schemas/${name}`, { columns, ...options });
const load = ({ path }, more = '') => `s3file.iceberg_load('${path}'${more})`;
const all = (table, more) => result(`SET TimeZone = 'UTC'; SELECT * FROM ${load(table, more)} ORDER BY 1`);

const UUID = 'f79c3e09-677c-4bbd-a479-3f349cb785e7';
const MICROSECONDS = 1_510_871_468_123_456n;

/** Iceberg's type, a value, the same as a default, and PostgreSQL's type and text. */
const TYPES = [
  ['boolean', false, false, 'boolean', 'f'],
  ['int', -7, -7, 'integer', '-7'],
  ['long', -(2n ** 63n), -(2n ** 63n), 'bigint', '-9223372036854775808'],
  ['float', Math.fround(0.1), 0.1, 'real', '0.1'],
  ['double', 1e18, 10n ** 18n, 'double precision', '1e+18'],
  ['decimal(38, 2)', -(10n ** 37n) - 5n, `-1${'0'.repeat(35)}.05`, 'numeric(38,2)', `-1${'0'.repeat(35)}.05`],
  ['date', -1, '1969-12-31', 'date', '1969-12-31'],
  ['time', 81_068_120_000n, '22:31:08.12', 'time without time zone', '22:31:08.12'],
  [
    'timestamp',
    MICROSECONDS,
    '2017-11-16T22:31:08.123456',
    'timestamp without time zone',
    '2017-11-16 22:31:08.123456',
  ],
  [
    'timestamptz',
    MICROSECONDS,
    '2017-11-16T14:31:08.123456-08:00',
    'timestamp with time zone',
    '2017-11-16 22:31:08.123456+00',
  ],
  [
    'timestamp_ns',
    MICROSECONDS * 1000n + 1n,
    '2017-11-16T22:31:08.123456001',
    'timestamp without time zone',
    '2017-11-16 22:31:08.123456',
  ],
  [
    'timestamptz_ns',
    -1000n,
    '1969-12-31T23:59:59.999999000+00:00',
    'timestamp with time zone',
    '1969-12-31 23:59:59.999999+00',
  ],
  ['string', '12345678901234567890', '12345678901234567890', 'text', '12345678901234567890'],
  ['uuid', Buffer.from(UUID.replaceAll('-', ''), 'hex'), UUID, 'uuid', UUID],
  ['fixed[2]', Buffer.from([0, 255]), '00FF', 'bytea', '\\x00ff'],
  ['binary', Buffer.from('a'), '61', 'bytea', '\\x61'],
];
const NAMES = TYPES.map((_, at) => `c${at}`);
const byName = (part) => Object.fromEntries(TYPES.map((each, at) => [NAMES[at], each[part]]));
const EXPECTED = { columns: NAMES, types: TYPES.map((each) => each[3]), rows: [TYPES.map((each) => each[4])] };

test('every primitive type is read from a data file', async () => {
  const table = create('stored', byName(0), { version: 3 });
  await table.append([byName(1)]);
  assert.equal(await all(table), EXPECTED);
});

test('every primitive type is read from an identity partition, where the data file lacks the column', async () => {
  const table = create('partitions', byName(0), { version: 3, partitionBy: NAMES.map((name) => [name, 'identity']) });
  await table.append([byName(1), {}], { fields: [table.field('other', 'int')] });
  assert.equal(await all(table), { ...EXPECTED, rows: [...EXPECTED.rows, NAMES.map(() => null)] });
});

test('every primitive type is read from an initial default, which a stored NULL does not take', async () => {
  const table = create('defaults', { other: 'int' }, { version: 3 });
  await table.append([{ other: 1 }]);
  const added = TYPES.map(([type, , json], at) => table.field(NAMES[at], type, { 'initial-default': json }));
  await table.alter((fields) => fields.splice(0, 1, ...added));
  await table.append([{}]);
  assert.equal(await all(table), { ...EXPECTED, rows: [...EXPECTED.rows, NAMES.map(() => null)] });
  assert.is(await value(`SELECT count(*) FROM ${load(table)} WHERE c1 = -7`), '1');
});

test('a struct, a list and a map may have defaults too', async () => {
  const table = create('nested-defaults', { id: 'int' }, { version: 3 });
  await table.append([{ id: 1 }]);
  const point = table.field('point', { x: 'int', y: 'int' });
  const [x, y] = point.type.fields;
  y['initial-default'] = 2;
  await table.alter((fields) =>
    fields.push(
      { ...point, 'initial-default': { [x.id]: 1 } },
      table.field('tags', ['string'], { 'initial-default': ['a', null] }),
      table.field('sizes', new Map([['string', 'int']]), { 'initial-default': { keys: ['s'], values: [3] } }),
    ),
  );
  assert.equal((await all(table)).rows, [['1', '{"x": 1, "y": 2}', '{a,NULL}', '{"s": 3}']]);
});

test('a default that is not of its type is refused', async () => {
  const wrong = { int: 2 ** 31, date: '2023-02-29', 'decimal(3,1)': '0.25', uuid: 'abc', double: 'x', time: [1] };
  for (const [type, json] of Object.entries(wrong)) {
    const table = create('wrong-default', { id: 'int' }, { version: 3 });
    await table.alter((fields) => fields.push(table.field('added', type, { 'initial-default': json })));
    await fails(`SELECT * FROM ${load(table)}`, '22P04', 'initial default of "added"');
  }
});

test('columns are found by id at every depth, and an older snapshot has its own schema', async () => {
  const table = create('ids', { a: 'int', b: 'int', gone: 'string', items: [{ x: 'int', y: 'int' }] });
  await table.append([{ a: 1, b: 2, gone: 'old', items: [{ x: 3, y: 4 }] }]);
  await table.alter((fields) => {
    [fields[0].name, fields[1].name] = ['b', 'a'];
    fields[2] = table.field('gone', 'string');
    const inner = fields[3].type.element.fields;
    inner.splice(0, 2, { ...inner[0], name: 'y' }, table.field('x', 'int'));
  });
  const now = await all(table);
  assert.equal(
    [now.columns, ...now.rows],
    [
      ['b', 'a', 'gone', 'items'],
      ['1', '2', null, '[{"x": null, "y": 3}]'],
    ],
  );
  const then = await all(table, `, snapshot_id => ${table.snapshotIds[0]}`);
  assert.equal(
    [then.columns, ...then.rows],
    [
      ['a', 'b', 'gone', 'items'],
      ['1', '2', 'old', '[{"x": 3, "y": 4}]'],
    ],
  );
});

test('promoted columns are read, and filtered, in files and bounds of the earlier type', async () => {
  const table = create(
    'promoted',
    { i: 'int', f: 'float', n: 'decimal(5,2)', d: 'date', u: 'unknown' },
    { version: 3 },
  );
  await table.append([{ i: -1, f: 0.5, n: -150n, d: 1 }], { fields: table.fields.slice(0, 4) });
  await table.alter((fields) => {
    for (const [at, type] of ['long', 'double', 'decimal(30,2)', 'timestamp', 'string'].entries())
      fields[at].type = type;
  });
  await table.append([{ i: 2n ** 40n, f: 0.1, n: 10n ** 25n, d: 5n, u: 'known' }]);
  const older = ['-1', '0.5', '-1.50', '1970-01-02 00:00:00', null];
  assert.equal((await all(table)).rows[0], older);
  for (const condition of ['i = -1', 'f = 0.5', 'n < 0', "d = '1970-01-02'", 'u IS NULL'])
    assert.equal(await rows(`SELECT * FROM ${load(table)} WHERE ${condition}`), [older], condition);
});

test('a file without ids is read through the name mapping, nested fields too', async () => {
  const table = create('mapped', { old: 'int', unmapped: 'int', point: { x: 'int' } });
  await table.append([{ old: 1, unmapped: 2, point: { x: 3 } }], { withIds: false });
  assert.equal((await all(table)).rows, [['1', '2', '{"x": 3}']]);
  await table.alter((fields) => {
    fields[0].name = 'renamed';
    fields[2].type.fields[0].name = 'y';
  });
  await fails(`SELECT * FROM ${load(table)}`, '22P04', '00001.parquet', 'no field ids');

  table.metadata.properties['schema.name-mapping.default'] = JSON.stringify([
    { 'field-id': 1, names: ['renamed', 'old'] },
    { names: ['unmapped'] },
    { 'field-id': 3, names: ['point'], fields: [{ 'field-id': 4, names: ['x', 'y'] }] },
  ]);
  await table.save();
  assert.equal(await rows(`SELECT * FROM ${load(table)} WHERE unmapped IS NULL`), [['1', null, '{"y": 3}']]);
});

test('unknown is NULL, a geometry is its bytes, and a variant fails only the queries that read it', async () => {
  const table = create('version-3', { id: 'int', shape: 'geometry(srid:4326)' }, { version: 3 });
  await table.append([{ id: 1, shape: Buffer.from([1, 1]) }]);
  await table.alter((fields) => fields.push(table.field('nothing', 'unknown'), table.field('payload', 'variant')));
  const payload = { ...table.field('payload', { metadata: 'binary', value: 'binary' }), id: table.fields[3].id };
  const row = { id: 2, payload: { metadata: Buffer.from([1, 0, 0]), value: Buffer.from([0]) } };
  await table.append([row], { fields: [table.fields[0], payload] });
  assert.equal(await rows(`SELECT id, shape, nothing FROM ${load(table)} ORDER BY 1`), [
    ['1', '\\x0101', null],
    ['2', null, null],
  ]);
  await fails(`SELECT * FROM ${load(table)}`, '0A000', 'payload', 'variant');
});

test.run();
