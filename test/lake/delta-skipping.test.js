// A filter on a Delta table fetches only the files that may match, and never changes an answer.
import * as assert from 'uvu/assert';
import { createDelta } from '../support/delta.js';
import { partitionText } from '../support/delta-types.js';
import { proxy, put, rows, value } from '../support/index.js';
import { runs, seeded } from '../support/mutate.js';
import { test } from '../support/test.js';

const DAY = 86_400_000_000n;
const NEW_YEAR = 19_723n * DAY;
const LONG = 'a long text that statistics cut: ';
const times = [-DAY * 30_000n - 1n, -1n, NEW_YEAR, NEW_YEAR + 1n, NEW_YEAR + 999n, NEW_YEAR + 1000n, NEW_YEAR + DAY];

/** For each column: its type in Delta and in PostgreSQL, and values that lie close together where bounds are inexact. */
// biome-ignore format: one column a line
const COLUMNS = {
  flag: ['boolean', 'boolean', [false, true]],
  small: ['short', 'smallint', [-32768, -1, 0, 1, 32767]],
  big: ['long', 'bigint', [-(2n ** 63n), -(2n ** 53n) - 1n, 0n, 2n ** 53n, 2n ** 53n + 1n, 2n ** 53n + 3n, 2n ** 63n - 2n, 2n ** 63n - 1n]],
  single: ['float', 'real', [-Infinity, -3.4, 0, 1e-45, 0.1, 3.4, 3.4000003, Infinity, Number.NaN]],
  wide: ['double', 'float8', [-1e300, -0, 5e-324, 0.1, 0.10000000000000002, 1e300, Infinity, Number.NaN]],
  price: ['decimal(9,2)', 'numeric', [-29n, 0n, 7n, 28n, 29n, 57n, 999_999_999n]],
  huge: ['decimal(38,10)', 'numeric', [1n - 10n ** 38n, 1n, 10n ** 30n - 1n, 10n ** 30n, 10n ** 30n + 1n, 10n ** 38n - 1n]],
  words: ['string', 'text COLLATE "C"', ['A', 'a', 'a\x7f', 'a\ufffd', 'a😀', `${LONG}a`, `${LONG}b`, `${LONG}😀`, 'é']],
  day: ['date', 'date', [-700_000, -1, 0, 19_722, 19_723, 19_724]],
  instant: ['timestamp', 'timestamptz', times],
  local: ['timestamp_ntz', 'timestamp', times],
};
const NAMES = Object.keys(COLUMNS);
const TYPES = { file: 'integer', ...Object.fromEntries(NAMES.map((name) => [name, COLUMNS[name][0]])) };
const load = ({ path }) => `s3file.delta_load('${path}')`;
const fetched = ({ folder }) => new Set(proxy.gets(`${folder}/part-`).map(({ key }) => key)).size;

function conditionOf(random, depth = 0) {
  if (depth < 2 && random(4) === 0) {
    const [left, right] = [conditionOf(random, depth + 1), conditionOf(random, depth + 1)];
    return random.pick([`(${left} AND ${right})`, `(${left} OR ${right})`, `NOT (${left})`]);
  }
  const name = random.pick(NAMES);
  const [type, sqlType, values] = COLUMNS[name];
  const literal = () => `'${partitionText(random.pick(values), type)}'::${sqlType}`;
  const comparisons = ['=', '=', '<', '<=', '>', '>=', '<>'].map((operator) => `${operator} ${literal()}`);
  return `${name} ${random.pick([...comparisons, `IN (${literal()}, ${literal()})`, 'IS NULL', 'IS NOT NULL'])}`;
}

/** Each file has one to three rows, of which a deletion vector may remove the first. */
async function randomTable(name, random, { partitionBy = [], mapping, checkpoint }) {
  const table = await createDelta(put, `delta-skipping/${name}`, TYPES, { partitionBy, mapping });
  const valuesOf = (names) => Object.fromEntries(names.map((each) => [each, random.pick([...COLUMNS[each][2], null])]));
  const actions = [];
  for (let file = 0; file < 6; file++) {
    const partition = valuesOf(partitionBy);
    const add = await table.write(
      Array.from({ length: 1 + random(3) }, () => ({ file, ...valuesOf(NAMES), ...partition })),
    );
    actions.push(random(4) === 0 ? (await table.deleteRows(add, [0], 'i'))[1] : add);
  }
  await table.commit(actions);
  if (checkpoint) await table.checkpoint(checkpoint);
  return table;
}

const LAYOUTS = {
  'statistics in a commit': {},
  'statistics as structs': { mapping: 'name', checkpoint: { statsAsStruct: true } },
  'partition values': { mapping: 'id', partitionBy: NAMES, checkpoint: {} },
};

for (const [layout, options] of Object.entries(LAYOUTS)) {
  test(`random filters give what they give on a copy of the rows: ${layout}`, async () => {
    let [read, offered] = [0, 0];
    for (let seed = 0; seed < runs(2); seed++) {
      const random = seeded(seed + layout.length * 1000);
      const table = await randomTable(`${layout} ${seed}`, random, options);
      await rows(
        `SET TimeZone = 'UTC'; DROP TABLE IF EXISTS pg_temp.copy; CREATE TEMP TABLE copy AS SELECT * FROM ${load(table)}`,
      );
      for (let turn = 0; turn < 12; turn++) {
        const condition = conditionOf(random);
        const from = (source) => `(SELECT array_agg(file ORDER BY file) FROM ${source} WHERE ${condition})`;
        proxy.reset();
        const [[found, expected]] = await rows(`SELECT ${from(load(table))}, ${from('copy')}`);
        assert.is(found, expected, `seed ${seed}: ${condition}`);
        read += fetched(table);
        offered += 6;
      }
    }
    assert.ok(read < 0.85 * offered, `${read} of ${offered} files were read`);
  });
}

test('every value is found in a file of its own, where it is both bounds', async () => {
  const table = await createDelta(put, 'delta-skipping/edges', TYPES);
  const count = Math.max(...NAMES.map((name) => COLUMNS[name][2].length));
  const rowOf = (file) => NAMES.map((name) => [name, COLUMNS[name][2][file % COLUMNS[name][2].length]]);
  const actions = [];
  for (let file = 0; file < count; file++)
    actions.push(await table.write([{ file, ...Object.fromEntries(rowOf(file)) }]));
  await table.commit(actions);
  const queries = actions.map((_, file) => {
    const conditions = rowOf(file).map(([name, each]) => `${name} = '${partitionText(each, TYPES[name])}'`);
    return `SELECT file FROM ${load(table)} WHERE ${conditions.join(' AND ')}`;
  });
  const found = () => rows(`SET TimeZone = 'UTC'; ${queries.join(' UNION ALL ')} ORDER BY 1`);
  const expected = actions.map((_, file) => [String(file)]);
  assert.equal(await found(), expected);
  await table.checkpoint({ statsAsStruct: true });
  assert.equal(await found(), expected);
});

test('a filter on a partition or on a column fetches one file of several', async () => {
  const columns = { id: 'long', area: 'string', price: 'decimal(9,2)', at: 'timestamp', name: 'string' };
  const table = await createDelta(put, 'delta-skipping/one', columns, { partitionBy: ['area'], mapping: 'name' });
  for (const n of [0, 1, 2])
    await table.append([
      { id: n, area: `a${n}`, price: BigInt(n), at: NEW_YEAR + BigInt(n) * DAY, name: n ? `n${n}` : null },
    ]);
  for (const checkpoint of [undefined, { statsAsStruct: true }]) {
    if (checkpoint) await table.checkpoint(checkpoint);
    for (const condition of [
      'id = 1',
      "area = 'a2'",
      'price > 0.01',
      "at > '2024-01-02 12:00Z'",
      "name = 'n1'",
      'name IS NULL',
    ]) {
      proxy.reset();
      assert.is(await value(`SELECT count(name || area) + count(id) > 0 FROM ${load(table)} WHERE ${condition}`), 't');
      assert.is(fetched(table), 1, condition);
    }
  }
});

test('bounds as real writers spell them hide no row', async () => {
  const columns = { s: 'string', t: 'timestamp', d: 'decimal(38,0)', f: 'double' };
  const table = await createDelta(put, 'delta-skipping/spellings', columns);
  const old = BigInt(Date.UTC(1850, 0)) * 1000n;
  const { add } = await table.write([{ s: 'ab😀', t: old, d: 10n ** 30n + 1n, f: Number.NaN }, { f: 1 }]);
  for (const stats of [
    '{"numRecords":2,"maxValues":{"s":"ab\ufffd","f":"NaN"},"minValues":{"t":"1850-01-01T00:53:28.000+00:53"}}',
    '{"maxValues":{"s":"ab\x7f","d":1e30,"f":1.0},"minValues":{"s":"ab\\ud83d","d":"1000000000000000000000000000001"}}',
    '{"numRecords":null,"maxValues":{"s":1,"t":true,"d":{},"f":null},"minValues":[],"nullCount":{"s":null}}',
    '{"minValues":{"f":NaN',
    undefined,
  ]) {
    await table.commit({ add: { ...add, stats } });
    const condition = `s = 'ab😀' AND t = '1850-01-01 00:00Z' AND d = 1e30 + 1 AND f > 2`;
    assert.is(await value(`SELECT count(*) FROM ${load(table)} WHERE ${condition}`), '1', stats);
  }
});

test.run();
