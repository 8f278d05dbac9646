// The readers have quick ways and general ways to split a record and to convert a value. All must give the same rows.

import * as assert from 'uvu/assert';
import { parseOptions } from '../../dist/formats/arguments.js';
import { formatNamed } from '../../dist/formats/index.js';
import { columnOf, readAll, sourceOf, targetOf } from '../support/in-memory.js';
import { runs, seeded } from '../support/mutate.js';
import { forEachSeed } from '../support/skips.js';
import { test } from '../support/test.js';

const csv = await formatNamed('csv');
const json = await formatNamed('json');
const PLAIN_CSV = { header: true, delimiter: ',', quote: '"', skip_rows: 0, skip_footer: 0 };

const read = (format, text, target, chunkSize, more) =>
  readAll(format, sourceOf(Buffer.from(text), chunkSize), target, more);
const repeat = (length, make) => Array.from({ length }, (_, index) => make(index));

function property(name, usualRuns, most, check) {
  const body = () => forEachSeed(runs(usualRuns), most, (seed, skip) => check(seeded(seed), `seed ${seed}`, skip));
  test(name, body, { seconds: 120 + runs(usualRuns) / 5 });
}

const digits = (random, most) => repeat(1 + random(most), () => random.pick([0, 9, random(10), random(10)])).join('');
const two = (number) => String(number).padStart(2, '0');
const integer = (random) => random.pick(['', '', '-']) + digits(random, random.pick([3, 5, 10, 20]));
const decimal = (random) => integer(random) + random.pick(['', `.${digits(random, random.pick([2, 4, 12]))}`]);
const date = (random) =>
  `${random.pick(['0001', 1900, 2000, 2023, 2024, 9999])}-${two(1 + random(12))}-${two(1 + random(random.pick([28, 31])))}`;
const timestamp = (random) =>
  `${date(random)}${random.pick([' ', 'T'])}${two(random(24))}:${two(random(60))}` +
  random.pick(['', `:${two(random(60))}`, `:${two(random(60))}.${digits(random, 9)}`]) +
  random.pick(['', '', 'Z', '+01', '-03:30']);

const VALUES = [
  ...['int2', 'int4', 'int8'].map((type) => [{ type }, integer]),
  ...['numeric', 'float4', 'float8'].map((type) => [{ type }, decimal]),
  ...[5, 12, 20].map((precision) => [{ type: 'numeric', typmod: 4 + (precision << 16) + 3 }, decimal]),
  [{ type: 'bool' }, (random) => random.pick(['true', 'false', 'TRUE', 't', '0', 'falsy'])],
  [{ type: 'date' }, date],
  ...[-1, 2].flatMap((typmod) => ['timestamp', 'timestamptz'].map((type) => [{ type, typmod }, timestamp])),
  [{ type: 'varchar', typmod: 4 + 5 }, integer],
];

/** One value in six has a character changed, added or dropped. */
function spelled(make, random) {
  const characters = [...make(random)];
  if (random(6) === 0) characters.splice(random(characters.length), random(2), random.pick([...'.-/: e0é', '']));
  return characters.join('');
}

property('a column converted at once has the values of rows converted one by one', 400, {}, async (random, shown) => {
  const [type, make] = random.pick(VALUES);
  const isJson = random(3) === 0;
  const options = isJson ? parseOptions('json', {}) : parseOptions('csv', PLAIN_CSV);
  const target = targetOf(options, [columnOf('v', type, { inferred: !random(2) })], { utc: random(4) > 0 });
  const isLiteral = (value) => /^(-?(0|[1-9]\d*)(\.\d+)?|true|false)$/.test(value);
  const lineOf = (value) =>
    isJson ? `{"v":${isLiteral(value) ? value : `"${value}"`}}\n` : `x,${random(5) === 0 ? `"${value}"` : value}\n`;
  const readLines = (lines, more) =>
    read(isJson ? json : csv, (isJson ? '' : 'k,v\n') + lines.join(''), { ...target, ...more });

  // Rows are converted one by one when invalid ones are kept.
  const lines = repeat(60, () => lineOf(spelled(make, random)));
  const valuesOf = ({ rows }) => rows.map(({ values, line }) => ({ values, asText: line !== undefined }));
  const kept = await readLines(lines, { capture: true });
  const valid = lines.filter((_, index) => kept.rows[index] && !kept.rows[index].cause);
  assert.equal(valuesOf(await readLines(valid)), valuesOf({ rows: kept.rows.filter(({ cause }) => !cause) }), shown);
  for (const [index, { cause }] of kept.rows.entries())
    if (cause && random(4) === 0) assert.is((await readLines([lines[index]])).error?.message, cause, shown);
});

const FIELDS = ['', 'a', '12', 'é😀', '"a,b"', '""', '"say ""so"""', 'x'.repeat(70), `"${'y,'.repeat(40)}"`, ' '];
const ODD_FIELDS = ['"two\nlines"', '"\r"', '5"', '"a"b', '"a" ', ' "a"', '="007"', '"open', '#', 'a,b', '\0'];

/** Reads as on a processor of the given kind, since each has its own way to find a block's separators. */
async function asOn(arch, action) {
  const real = Object.getOwnPropertyDescriptor(process, 'arch');
  Object.defineProperty(process, 'arch', { value: arch });
  return action().finally(() => Object.defineProperty(process, 'arch', real));
}

property('the index of fields splits CSV as the general splitter does', 150, {}, async (random, shown) => {
  const names = ['a', 'b', 'c', 'd'].slice(0, 1 + random(4));
  const oddity = random.pick([10, 100, 10_000]);
  const field = () => random.pick(random(oddity) === 0 ? ODD_FIELDS : FIELDS);
  const breaks = random.pick([['\n'], ['\r\n'], ['\r'], ['\n', '\n', '\r\n', '\r', '\n\n']]);
  const record = () => (random(200) === 0 ? names : names.map(field)).join(',') + random.pick(breaks);
  const text = `${names}\n${repeat(random(20) === 0 ? 5000 : 60, record).join('')}`;

  const given = random.pick([{}, {}, { comment: '#' }, { null_string: '12' }, { trim_spaces: true }, { quote: '' }]);
  const columns = names.map((name) => columnOf(name, { type: 'text' }, { send: random(4) > 0 }));
  const more = {
    capture: !random(2),
    filter: columns[0].send && !random(2) ? { op: 'notnull', column: 0 } : undefined,
  };
  // A delimiter of two bytes keeps the index out of it.
  const readWith = (delimiter) => {
    const target = targetOf(parseOptions('csv', { ...PLAIN_CSV, ...given, delimiter }), columns, more);
    return read(csv, text.replaceAll(',', delimiter), target, () => 1 + random(100_000));
  };
  const expected = JSON.parse(JSON.stringify(await readWith('§')).replaceAll('§', ','));
  for (const arch of ['arm64', 'x64'])
    assert.equal(JSON.parse(JSON.stringify(await asOn(arch, () => readWith(',')))), expected, `${shown} on ${arch}`);
});

const int8 = (number) => number.toString(16).padStart(16, '0');
const NUMBERS = ['k', 'v'].map((name) => columnOf(name, { type: 'int8' }, { inferred: true }));
const K_IS_ONE = { op: '=', column: 0, value: '1' };

test('a value that does not fit stops a filtered scan only in a row that may pass, after the rows before it', async () => {
  const target = targetOf(parseOptions('csv', PLAIN_CSV), NUMBERS, { filter: K_IS_ONE });
  const lines = repeat(5000, (index) => `${index % 2},${index % 2 === 0 ? 'junk' : index}\n`);
  const passing = repeat(2500, (index) => ({ values: [int8(1), int8(2 * index + 1)] }));
  assert.equal(await read(csv, `k,v\n${lines.join('')}`, target), { rows: passing });

  for (const [bad, value] of [
    ['1,wrong\n', /"wrong"/],
    ['unsure,1\n', /"unsure"/],
  ]) {
    // The short row after it is found first, since values are converted only when the batch ends.
    const { rows, error } = await read(csv, `k,v\n${lines.toSpliced(3000, 0, bad, 'short\n').join('')}`, target);
    assert.equal([rows, error.line], [passing.slice(0, 1500), 3001]);
    assert.match(error.message, value);
  }
});

test('the memory of converted values is used again for each batch', async () => {
  const text = `k,v\n${'1,123456789012345678901234.5\n'.repeat(60_000)}`;
  const columns = [NUMBERS[0], columnOf('v', { type: 'numeric' })];
  const aggregate = { groups: [], aggregates: [{ function: 'count' }], notNull: [] };
  const asked = [];
  const object = { ...sourceOf(Buffer.from(text)), hold: (purpose) => void asked.push(purpose) };
  const { error } = await readAll(csv, object, targetOf(parseOptions('csv', PLAIN_CSV), columns, { aggregate }));
  assert.equal([error, asked], [undefined, []]);
});

const column = (index) => ({ op: 'column', type: 'int8', column: index });
const SUM_BY_K = { groups: [column(0)], aggregates: [{ function: 'sum', argument: column(1) }], notNull: [] };
const TOP_BY_V = { keys: [{ column: 1, descending: true, nullsFirst: true }], count: 3, ties: false, notNull: [] };

test('an aggregate and a top-N send the same rows however the bytes arrive', async () => {
  const random = seeded(1);
  const lines = repeat(30_000, (index) => `{"k":${random(50)},"v":${index + random(9000)}}\n`);
  for (const work of [{ aggregate: SUM_BY_K }, { top: TOP_BY_V }]) {
    const target = targetOf(parseOptions('json', {}), NUMBERS, work);
    const [first, ...others] = await Promise.all(
      [() => 1e6, () => 1000, () => 1 + random(70_000)].map((size) =>
        read(json, lines.join(''), target, size, { split: 300_000 }),
      ),
    );
    assert.ok(!first.error && first.rows.length > 0 && first.rows.length < lines.length / 2);
    for (const other of others) assert.equal(other, first);
  }
});

test('an aggregate that stops at an unsettled spelling, and goes on, counts each record once', async () => {
  const lines = repeat(5000, (index) => (index === 3000 ? '1,"1,000"\n' : '1,1\n'));
  const text = `k,v\n${lines.join('')}`;
  const target = targetOf(parseOptions('csv', PLAIN_CSV), NUMBERS, { aggregate: SUM_BY_K, settled: false });
  // A sum is 16 bytes and a scale.
  const sumOf = (sum) => [{ partial: [int8(1), `${int8(0)}${int8(sum)}0000`] }];
  assert.equal(await read(csv, text, target), { rows: sumOf(3000), unsettledAt: 3000 });

  const columns = NUMBERS.map((each) => ({ ...each, spelling: { decimal_separator: '.', thousands_separator: ',' } }));
  assert.equal(await read(csv, text, { ...target, columns, settled: true, resume: 3000 }), { rows: sumOf(2999) });
});

test.run();
