import * as assert from 'uvu/assert';
import { avroBlock, avroFile, avroHeader, sized } from '../support/avro.js';
import { fails, proxy, put, rows, table, value } from '../support/index.js';
import { test } from '../support/test.js';

const record = (fields, name = 'row') => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
});
const logical = (type, logicalType, more) => ({ type, logicalType, ...more });
const fixed = (name, size, logicalType, more) => logical('fixed', logicalType, { name, size, ...more });
const array = (items) => ({ type: 'array', items });
const hex = (text) => Buffer.from(text, 'hex');
const UUID = '00112233-4455-6677-8899-aabbccddeeff';

/** An Avro type, a value, and the SQL type and text that they give. */
const TYPES = [
  ['null', null, 'text', null],
  ['boolean', true, 'boolean', 't'],
  ['int', -2147483648, 'integer', '-2147483648'],
  [['long', 'null'], 9007199254740993n, 'bigint', '9007199254740993'],
  ['float', 1.1, 'real', '1.1'],
  [['null', 'double'], -0.1, 'double precision', '-0.1'],
  ['string', 'é😀', 'text', 'é😀'],
  ['bytes', hex('00ff'), 'bytea', '\\x00ff'],
  [{ type: 'enum', name: 'suit', symbols: ['club', 'heart'] }, 'heart', 'text', 'heart'],
  [logical('bytes', 'decimal', { precision: 5, scale: 2 }), hex('cfc7'), 'numeric(5,2)', '-123.45'],
  [
    fixed('wide', 9, 'decimal', { precision: 21, scale: 1 }),
    hex('010000000000000001'),
    'numeric(21,1)',
    '1844674407370955161.7',
  ],
  [logical('bytes', 'decimal', { precision: 1, scale: 2 }), hex('01'), 'bytea', '\\x01'],
  [logical('string', 'uuid'), UUID, 'uuid', UUID],
  [fixed('id', 16, 'uuid'), hex(UUID.replaceAll('-', '')), 'uuid', UUID],
  [fixed('span', 12, 'duration'), hex('0100000002000000dc050000'), 'interval', '1 mon 2 days 00:00:01.5'],
  [logical('int', 'date'), -1, 'date', '1969-12-31'],
  [logical('int', 'time-millis'), 3_600_001, 'time without time zone', '01:00:00.001'],
  [logical('long', 'time-micros'), 1, 'time without time zone', '00:00:00.000001'],
  [logical('long', 'timestamp-millis'), -1, 'timestamp with time zone', '1969-12-31 23:59:59.999+00'],
  [
    logical('long', 'timestamp-nanos'),
    1717236000123456789n,
    'timestamp with time zone',
    '2024-06-01 10:00:00.123456+00',
  ],
  [logical('long', 'local-timestamp-micros'), 1, 'timestamp without time zone', '1970-01-01 00:00:00.000001'],
  [
    logical('long', 'timestamp-micros', { 'adjust-to-utc': false }),
    0,
    'timestamp without time zone',
    '1970-01-01 00:00:00',
  ],
  [logical('int', 'unheard-of'), 1, 'integer', '1'],
  [array(['null', 'string']), ['a"b', null], 'text[]', '{"a\\"b",NULL}'],
  [array(logical('int', 'date')), [0], 'date[]', '{1970-01-01}'],
  [array(array('int')), [[1], []], 'jsonb', '[[1], []]'],
  [{ type: 'map', values: 'long' }, { k: 2n ** 63n - 1n }, 'jsonb', '{"k": 9223372036854775807}'],
  [
    record({ at: logical('int', 'date'), f: 'double' }, 'inner'),
    { at: 0, f: Number.NaN },
    'jsonb',
    '{"f": "NaN", "at": "1970-01-01"}',
  ],
];

test('each type gives its SQL type and its value, under each codec', async () => {
  const byName = (part) => Object.fromEntries(TYPES.map((each, index) => [`c${index}`, each[part]]));
  await rows("SET timezone = 'UTC'");
  for (const codec of ['null', 'deflate', 'snappy', 'zstandard']) {
    const path = await put(`avro/types-${codec}.avro`, avroFile(record(byName(0)), [byName(1)], { codec }));
    assert.equal((await rows(`SELECT type FROM s3file.avro_describe('${path}')`)).flat(), Object.values(byName(2)));
    assert.equal(await rows(`SELECT * FROM s3file.avro_load('${path}')`), [Object.values(byName(3))]);
  }
});

test('a union of scalars takes a type that holds them all, and any other union is jsonb', async () => {
  const events = [record({ id: 'int' }, 'made'), record({ id: 'int' }, 'gone'), 'string'];
  const schema = record({ a: ['null', 'int', 'double'], b: ['int', 'string'], c: events });
  const records = [
    { a: { int: 1 }, b: { string: 'x' }, c: { gone: { id: 1 } } },
    { a: null, b: { int: 2 }, c: { string: '3' } },
    { a: { double: 0.5 }, b: { int: 3 }, c: { made: { id: 1 } } },
  ];
  const path = await put('avro/unions.avro', avroFile(schema, records, { wrapUnions: true }));
  assert.equal((await rows(`SELECT type FROM s3file.describe('${path}')`)).flat(), [
    'double precision',
    'text',
    'jsonb',
  ]);
  assert.equal(await rows(`SELECT * FROM s3file.avro_load('${path}')`), [
    ['1', 'x', '{"gone": {"id": 1}}'],
    [null, '2', '"3"'],
    ['0.5', '3', '{"made": {"id": 1}}'],
  ]);
});

test('a file is told by its first bytes, and values that are not records make one column', async () => {
  const path = await put('avro/no-extension', avroFile('string', ['a', 'b']));
  const found = await table(`SELECT * FROM s3file.read('${path}')`);
  assert.equal([found.columns, found.rows], [['value'], [['a'], ['b']]]);
  await fails(`SELECT * FROM s3file.csv_load('${path}')`, '22P04', 'is an Avro file', 'avro_load');
  await fails(`SELECT * FROM s3file.avro_load('${await put('avro/text.avro', '{"a":1}\n')}')`, '22P04', 'json_load');
});

test('a folder may have files with added fields, wider types, another order, or no records', async () => {
  await put('avro/evolved/1.avro', avroFile(record({ id: 'int' }), [{ id: 1 }]));
  await put('avro/evolved/2.avro', avroFile(record({ note: 'string', id: 'long' }), [{ note: 'n', id: 2 ** 40 }]));
  await put('avro/evolved/3.avro', avroHeader(record({ id: 'int' })));
  assert.equal(await rows("SELECT id, note, pg_typeof(id) FROM s3file.read('s3://mybucket/avro/evolved/')"), [
    ['1', null, 'bigint'],
    ['1099511627776', 'n', 'bigint'],
  ]);
});

/** An Avro type, a default, and the text that it gives. */
const DEFAULTS = [
  ['string', 'USD', 'USD'],
  ['string', '', ''],
  ['boolean', false, 'f'],
  ['int', -70_000, '-70000'],
  ['long', 2 ** 63, '9223372036854775807'],
  ['float', 1.1, '1.1'],
  ['double', 'NaN', 'NaN'],
  ['bytes', '\0ÿ', '\\x00ff'],
  [{ type: 'enum', name: 'state', symbols: ['on', 'off'] }, 'off', 'off'],
  [fixed('price', 2, 'decimal', { precision: 4, scale: 2 }), '\0d', '1.00'],
  [logical('int', 'date'), 1, '1970-01-02'],
  [logical('long', 'timestamp-millis'), 1, '1970-01-01 00:00:00.001+00'],
  [array('string'), ['a b'], '{"a b"}'],
  [array('int'), [], '{}'],
  [{ type: 'map', values: 'long' }, { k: 1 }, '{"k": 1}'],
  [
    { type: 'record', name: 'pair', fields: ['a', 'b'].map((name) => ({ name, type: 'int', default: 2 })) },
    { a: 1 },
    '{"a": 1, "b": 2}',
  ],
  [
    { type: 'record', name: 'endless', fields: ['a', 'b'].map((name) => ({ name, type: 'endless', default: {} })) },
    {},
    null,
  ],
  [['long', 'null'], 5, '5'],
  [['null', 'string'], 'x', 'x'],
  [['null', 'string'], null, null],
  [['null', 'string'], 'null', null],
  ['int', 'none', null],
];

test("a field that a file lacks takes the default that the other files' schemas give it", async () => {
  const fields = DEFAULTS.map(([type, given], index) => ({ name: `c${index}`, type, default: given }));
  const renamed = { name: 'renamed', type: 'int', default: 0, aliases: ['old'] };
  await put('avro/defaults/1.avro', avroFile(record({ id: 'int' }), [{ id: 1 }]));
  await put(
    'avro/defaults/2.avro',
    avroHeader({ ...record({}), fields: [{ name: 'id', type: 'int' }, ...fields, renamed] }),
  );
  await rows("SET timezone = 'UTC'");
  const found = await rows("SELECT * FROM s3file.read('s3://mybucket/avro/defaults/')");
  assert.equal(found, [['1', ...DEFAULTS.map(([, , text]) => text), null]]);
});

test('defaults count in filters and aggregates, whichever files are read, and a missing_value wins', async () => {
  const schemaWith = (...more) => ({ ...record({}), fields: [{ name: 'n', type: 'int' }, ...more] });
  const folder = 's3://mybucket/avro/units/';
  await put(`${folder}day=1/a.avro`, avroFile(schemaWith(), Array(5000).fill({ n: 1 })));
  await rows(`CREATE SERVER units FOREIGN DATA WRAPPER s3file OPTIONS (scope '${folder}');
    CREATE FOREIGN TABLE units () SERVER units OPTIONS (path '${folder}')`);
  for (const day of [2, 3])
    await put(
      `${folder}day=${day}/a.avro`,
      avroFile(schemaWith({ name: 'unit', type: 'int', default: day }), [{ n: 1, unit: 9 }]),
    );
  await rows('ALTER FOREIGN TABLE units ADD COLUMN unit int');
  const listed = `s3file.avro_load('${folder}', columns => 'n int, unit int, day int', allow_missing_columns => true)`;
  for (const from of [`s3file.read('${folder}')`, listed, 'units']) {
    assert.equal(await rows(`SELECT unit, sum(n * unit) FROM ${from} GROUP BY 1 ORDER BY 1`), [
      ['3', '15000'],
      ['9', '18'],
    ]);
    assert.is(await value(`SELECT count(*) FROM ${from} WHERE day = 1 AND unit = 3`), '5000');
    assert.is(await value(`SELECT count(*) FROM ${from} WHERE unit IS NULL OR unit = 9`), '2');
  }
  await rows("ALTER FOREIGN TABLE units ALTER unit OPTIONS (ADD missing_value '7')");
  assert.is(await value('SELECT min(unit) FROM units'), '7');
});

test('an invalid value names its row, or goes to invalid_row_column', async () => {
  const blocks = ['a', [0xff], 'c'].map((text) => avroBlock(1, sized(Buffer.from(text))));
  const path = await put('avro/invalid.avro', Buffer.concat([avroHeader(record({ s: 'string' })), ...blocks]));
  await fails(`SELECT * FROM s3file.avro_load('${path}')`, '22021', 'row 2', 'not valid UTF-8');
  assert.equal(await rows(`SELECT * FROM s3file.avro_load('${path}', invalid_row_column => 'raw')`), [
    ['a', null],
    [null, '{"s":"\\\\xff"}'],
    ['c', null],
  ]);
  const kept = `SELECT raw FROM s3file.avro_load('${path}', columns => 's int', invalid_row_column => 'raw')`;
  assert.is((await rows(kept))[2][0], '{"s":"c"}');
});

test('a large file is read in ranges, and filters, aggregates, top-N and shards agree with a table', async () => {
  const schema = record({ id: 'long', part: ['null', 'int'], tags: array('int'), note: 'string' });
  const made = (_, id) => ({ id, part: id % 5 ? id % 7 : null, tags: [id], note: `note ${id}`.padEnd(150, '.') });
  const path = await put(
    'avro/large.avro',
    avroFile(schema, Array.from({ length: 20_000 }, made), { blockRecords: 333 }),
  );
  const file = `s3file.avro_load('${path}')`;
  const heap = `(SELECT id::bigint, CASE WHEN id % 5 > 0 THEN id % 7 END AS part, ARRAY[id] AS tags,
    rpad('note ' || id, 150, '.') AS note FROM generate_series(0, 19999) id) t`;
  for (const query of [
    "SELECT md5(string_agg(concat(id, part, tags, note), '')) FROM %",
    'SELECT part, count(*), sum(id), max(note) FROM % WHERE id > 100 GROUP BY 1 ORDER BY 1',
    "SELECT * FROM % WHERE part = 3 AND note LIKE '%99.%'",
    'SELECT id, tags FROM % WHERE part IS NULL ORDER BY id DESC LIMIT 3',
  ])
    assert.equal(await rows(query.replace('%', file)), await rows(query.replace('%', heap)));
  assert.ok(proxy.gets('avro/large').some(({ range }) => range && !range.startsWith('bytes=0-')));
  assert.match(await value(`EXPLAIN (FORMAT YAML) SELECT sum(id) FROM ${file}`), /Aggregat\w+: .*sum\(id\)/);

  const shards = [1, 2, 3].map((k) => `SELECT id FROM s3file.avro_load('${path}', shard => '${k}/3')`);
  const united = `SELECT count(*), count(DISTINCT id) FROM (${shards.join(' UNION ALL ')}) s`;
  assert.equal(await rows(united), [['20000', '20000']]);
});

test.run();
