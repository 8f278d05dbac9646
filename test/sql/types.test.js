// The sidecar converts a value as its type's input function would, except that a guess or a loss is invalid.
import fc from 'fast-check';
import * as assert from 'uvu/assert';
import { fails, rows, value } from '../support/index.js';
import { fileTests, literal, loaded } from '../support/load.js';
import { test } from '../support/test.js';

const digits = (most) => fc.string({ unit: fc.constantFrom(...'0011234567899'), maxLength: most, size: 'max' });
const join = (...parts) => fc.tuple(...parts).map((all) => all.join(''));
const oneOf = (...texts) => fc.constantFrom(...texts);
const padded = (most, width = 2) => fc.integer({ min: 0, max: most }).map((n) => String(n).padStart(width, '0'));

const number = fc.oneof(
  join(oneOf('', '', '-', '+', ' '), digits(21), oneOf('', '', ' ')),
  join(oneOf('', '-'), digits(9), oneOf('.'), digits(9)),
  join(oneOf('', '-'), digits(4), oneOf('.', ''), digits(20), oneOf('e', 'E-', 'e+'), digits(3)),
  fc.double().map(String),
  oneOf(
    '32767',
    '32768',
    '-32768',
    '2147483648',
    '-2147483648',
    '9223372036854775807',
    '9223372036854775808',
    '-9223372036854775808',
  ),
  oneOf('-0', '-0.00', '0.0001', '10000', '99.995', 'NaN', '-inf', '0x10', '1_000', '1e', '-', '.', '1.2.3', '١'),
);
const day = join(
  fc.oneof(padded(9999, 4), oneOf('1900', '2000', '2024')),
  oneOf('-'),
  padded(13),
  oneOf('-'),
  fc.oneof(padded(32), oneOf('29')),
);
const clock = join(
  oneOf(' ', 'T'),
  padded(24),
  oneOf(':'),
  padded(60),
  fc.oneof(oneOf(''), join(oneOf(':'), padded(60), fc.oneof(oneOf(''), join(oneOf('.'), digits(9))))),
);
const zone = fc.oneof(
  oneOf('', 'Z', ' UTC'),
  join(oneOf('+', '-'), padded(16), fc.oneof(oneOf(''), join(oneOf(':', ''), padded(60)))),
);
const spelled = oneOf(
  '31 Jan 2024',
  'January 5, 2024',
  '2024/03/04',
  '20240304',
  '12/25/2024',
  '03/03/2024',
  'infinity',
  'epoch',
  '0044-03-15 BC',
  ' 2024-01-02 ',
);

for (const [types, values, timeZone = 'UTC'] of [
  [['smallint', 'int', 'bigint', 'real', 'float8', 'numeric', 'numeric(6,2)', 'numeric(4,4)', 'numeric(3,-2)'], number],
  [
    ['boolean'],
    oneOf('true', 'TRUE', 'False', 't', 'F', '1', '0', 'yes', 'off', 'tru', 'truee', '2', ' t', 'T\x15\x12E', '\x11'),
  ],
  [['date'], fc.oneof(day, day, spelled)],
  [['timestamp', 'timestamp(0)', 'timestamp(3)'], fc.oneof(day, join(day, clock), join(day, clock), spelled)],
  [['timestamptz', 'timestamptz(2)'], fc.oneof(day, join(day, clock, zone), join(day, clock, zone), spelled)],
  [
    ['timestamptz'],
    fc.oneof(day, join(day, clock, zone), oneOf('2024-03-10 02:30', '2024-11-03 01:30')),
    'America/New_York',
  ],
  [['varchar(3)', 'char(3)', 'name'], fc.string({ unit: oneOf('a', 'é', '🌊', ' '), minLength: 1, maxLength: 5 })],
]) {
  for (const type of types) {
    test(`${type} in ${timeZone} agrees with its input function`, async () => {
      const texts = fc.sample(values, { seed: 20261230, numRuns: 600 }).filter((text) => text !== '');
      const from = await loaded('csv', `v\n${texts.map((text) => `"${text}"`).join('\n')}`, {
        columns: `v ${type}`,
        invalid_row_column: 'bad',
      });
      await rows(`SET timezone = '${timeZone}'; CREATE TEMP TABLE one (v ${type});
        CREATE FUNCTION pg_temp.input(text) RETURNS text LANGUAGE plpgsql AS $$
          BEGIN RETURN (json_populate_record(NULL::one, json_build_object('v', $1))).v::text;
          EXCEPTION WHEN data_exception THEN RETURN NULL; END $$`);
      const expected = await rows('SELECT t, pg_temp.input(t) FROM unnest($1::text[]) t', [texts]);
      const found = await rows(`SELECT v::text FROM ${from}`);
      assert.equal(
        found.map(([converted], index) => [texts[index], converted]),
        expected,
      );
      assert.ok(
        type === 'name' || new Set(found.map(([converted]) => converted === null)).size === 2,
        'some values are valid and some are not',
      );
    });
  }
}

test('a guess or a loss is invalid, and the error says what to pass', async () => {
  for (const [type, text, ...words] of [
    ['date', '03/04/2024', 'ambiguous', 'date_format'],
    ['date', '01-02-03', 'ambiguous'],
    ['date', '4-Mar-24', 'four-digit year'],
    ['date', '240304', 'four-digit year'],
    ['date', '45355', 'four-digit year'],
    ['date', 'Today', 'when the file is read'],
    ['date', '2024-03-04 10:00', 'time of day'],
    ['date', '2024-03-04T00:00:00+02:00', 'time zone'],
    ['timestamp', 'now', 'when the file is read'],
    ['timestamp', '03/04/2024 10:00', 'timestamp_format'],
    ['timestamp', '2024-03-04 10:00:00+02', 'timestamptz'],
    ['timestamp', '2024-03-04T10:00:00Z', 'timestamptz'],
    ['timestamp', '2024-03-04 10:00 -0500', 'timestamptz'],
    ['timestamp', 'Mon Mar 4 10:00:00 EST 2024', 'timestamptz'],
    ['timestamp', '20240304T100000-05', 'timestamptz'],
    ['timestamptz', 'yesterday 10:00', 'when the file is read'],
    ['time', '10:00+02', 'time zone'],
    ['date[]', '{2024-01-01,03/04/2024}', 'ambiguous'],
    ['tstzrange', '[2024-01-01,now)', 'when the file is read'],
  ]) {
    await fails(
      `SELECT * FROM ${await loaded('csv', `v\n"${text}"`, { columns: `v ${type}` })}`,
      '22007',
      'line 2: column "v"',
      ...words,
    );
  }
});

test('what is neither is read', async () => {
  for (const [type, text] of [
    ['date', '2024-03-04 00:00:00'],
    ['date', '4-Mar-2024'],
    ['timestamp', 'Mon Mar 4 10:00:00 2024'],
    ['timestamp', 'March 4, 2024 10:00 PM'],
    ['timestamp', '04-MAR-2024 10:00:00.5'],
    ['timestamp', '20240304T100000'],
    ['time', '10:00 pm'],
    ['timetz', '10:00-02'],
    ['interval', '1 day -02:00'],
    ['daterange', '[2024-01-01,2024-02-01)'],
    ['timestamptz[]', '{"2024-01-01 10:00+02",NULL}'],
    ['uuid', 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'],
    ['bytea', '\\x00ff'],
    ['inet', '192.0.2.1/24'],
  ]) {
    const from = await loaded('csv', `v\n"${text.replaceAll('"', '""')}"`, { columns: `v ${type}` });
    assert.is(await value(`SELECT v::text FROM ${from}`), await value(`SELECT ${literal(text)}::${type}::text`));
  }
});

test('domains and enums check each value, NULL too', async () => {
  await rows(`CREATE DOMAIN pg_temp.positive AS numeric(3,1) NOT NULL CHECK (VALUE > 0); CREATE TYPE pg_temp.size AS ENUM ('s', 'm');
              CREATE DOMAIN pg_temp.day AS date`);
  const content = 'p,s,d\n1.25,s,2024-01-02\n-1,s,\n,m,\n2,xl,\n3,,today\n4,,\n';
  const columns = 'p pg_temp.positive, s pg_temp.size, d pg_temp.day';
  assert.equal(await rows(`SELECT * FROM ${await loaded('csv', content, { columns, invalid_row_column: 'bad' })}`), [
    ['1.3', 's', '2024-01-02', null],
    ...['-1,s,', ',m,', '2,xl,', '3,,today'].map((raw) => [null, null, null, raw]),
    ['4.0', null, null, null],
  ]);
  await fails(
    `SELECT * FROM ${await loaded('csv', content, { columns })}`,
    '23514',
    'line 3: column "p"',
    'invalid_row_column',
  );
  await fails(`SELECT p FROM ${await loaded('csv', 'p,s,d\n,m,\n', { columns })}`, '23502', 'line 2');
});

test('invalid values are put aside in a plan that would run in parallel', async () => {
  await rows(`CREATE TABLE types_numbers AS SELECT generate_series(1, 1000) n; ANALYZE types_numbers;
              SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0`);
  const from = await loaded('csv', 'v\n1\nx\n', { columns: 'v int', invalid_row_column: 'bad' });
  const query = `SELECT bad, (SELECT count(*) FROM types_numbers) FROM ${from}`;
  assert.match((await rows(`EXPLAIN ${query}`)).join(), 'Gather');
  assert.equal(await rows(query), [
    [null, '1000'],
    ['x', '1000'],
  ]);
});

const typed = (columns, more) => ({ columns, delimiter: '|', ...more });
// biome-ignore format: one case a line
fileTests(test, 'csv', [
  ['separators', 'n|i|t\n-1.234.567,50|1.000|1.000\n,5|7|,5\n', typed('n numeric, i int, t text', { decimal_separator: ',', thousands_separator: '.' }), [['n', 'i', 't'], ['-1234567.50', '1000', '1.000'], ['0.5', '7', ',5']]],
  ['spaces of any kind, and Indian groups', 'n\n1 234.5\n1\u00a0000\n12 34 567\n', typed('n float8', { thousands_separator: ' ' }), [['n'], ['1234.5'], ['1000'], ['1234567']]],
  ['a point where the decimal separator is a comma', 'n\n1.5\n', typed('n numeric', { decimal_separator: ',' }), { error: ['22P02', 'line 2', 'decimal_separator'] }],
  ['a group that is not of thousands', 'n\n1,5\n', typed('n numeric', { thousands_separator: ',' }), { error: ['22P02', 'thousands_separator'] }],
  ['a decimal comma that was not named', 'n\n1,5\n', typed('n numeric'), [['n'], ['1.5']]],
  ['date_format', 'd|t\n3/4/2024|03/04/2024 10:30\n2024-01-02|\n', typed('d date, t timestamp', { date_format: 'DD/MM/YYYY' }), [['d', 't'], ['2024-04-03', '2024-04-03 10:30:00'], ['2024-01-02', null]]],
  ['a value that does not match it', 'd\n3-4-2024\n', typed('d date', { date_format: 'DD/MM/YYYY' }), { error: ['22007', 'does not match date_format'] }],
  ['a day that does not exist', 'd\n31/02/2024\n', typed('d date', { date_format: 'DD/MM/YYYY' }), { error: ['22008', 'line 2'] }],
  ['an offset in the format of a plain timestamp', 't\n2024-01-02 10 +02\n', typed('t timestamp', { timestamp_format: 'YYYY-MM-DD HH24 TZH' }), { error: ['22007', 'timestamptz'] }],
  ['an empty string in a typed column, as files with every field quoted have', '"n"|"t"\n""|""\n', typed('n int, t text'), [['n', 't'], [null, '']]],
]);

test('patterns read what to_timestamp reads', async () => {
  for (const [pattern, text] of [
    ['DD/Mon/YYYY:HH24:MI:SS TZHTZM', '10/Oct/2023:13:55:36 -0730'],
    ['MM/DD/YY HH12:MI AM', '3/4/69 12:05 AM'],
    ['MM/DD/YY HH12:MI:SS.MS PM', '03/04/70 01:05:09.3 pm'],
    ['YYYYMMDDHH24MISS', '20240304235958'],
    ['Dy, FMDDth FMMonth YYYY "at" HH24.MI', 'Mon, 4th March 2024 at 9.05'],
    ['YYYY-MM-DD"T"HH24:MI:SS.US TZH:TZM', '2024-03-04T10:00:00.000120 +05:30'],
    ['MM/YYYY', '03/2024'],
  ]) {
    const from = await loaded('csv', `t\n"${text}"`, { columns: 't timestamptz', timestamp_format: pattern });
    assert.is(
      await value(`SELECT t FROM ${from}`),
      await value(`SELECT to_timestamp(${literal(text)}, ${literal(pattern)})`),
      pattern,
    );
  }
});

test.run();
