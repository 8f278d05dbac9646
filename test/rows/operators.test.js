// The operators by themselves, against plain models in JavaScript. test/sql/ compares them with PostgreSQL.
import fc from 'fast-check';
import * as assert from 'uvu/assert';
import { suite } from '../support/test.js';
import { aggregateOf, call, column, constant, decimal, decimalText, run, start } from './support.js';

const test = suite('operators');

const check = (arbitraries, predicate, numRuns = 150) =>
  fc.assert(fc.asyncProperty(...arbitraries, predicate), { seed: 15, numRuns });
const listOf = (arbitrary) => fc.array(arbitrary, { maxLength: 60, size: 'max' });
const range = (length, valueAt) => Array.from({ length }, (_, index) => valueAt(index));
const batchRows = fc.integer({ min: 1, max: 40 });
const texts = (rows) => rows.map((row) => row.map(String).join('|'));

const digits = fc.oneof(
  fc.bigInt(-120n, 120n),
  fc.bigInt(-(10n ** 9n), 10n ** 9n),
  fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
);
const decimals = fc.record({ digits, scale: fc.oneof(fc.nat(2), fc.nat(30)) }, { noNullPrototype: true });
const atScale = (value, scale) => value.digits * 10n ** BigInt(scale - value.scale);
const plus = (a, b) => {
  const scale = Math.max(a.scale, b.scale);
  return { digits: atScale(a, scale) + atScale(b, scale), scale };
};
const order = (a, b) => Math.sign(Number(plus(a, { ...b, digits: -b.digits }).digits));

test('a numeric is encoded with its value and its scale', () =>
  check([listOf(decimals)], async (values) => {
    const { ordinary } = await run(
      ['numeric'],
      values.map((value) => [value]),
    );
    assert.equal(ordinary.flat(), values.map(decimalText));
  }));

test('rows that are longer than the output come whole and in order, and their memory is asked for', async () => {
  const rows = [10, 200_000, 200_000, 3_000_000, 0, 300_000].map((length, index) => [String(index).repeat(length)]);
  const { ordinary, held } = await run(['text'], rows);
  assert.ok(ordinary.length === rows.length && ordinary.every(([text], index) => text === rows[index][0]));
  assert.ok(held >= 6_000_000);
});

test('deleted rows are neither sent nor aggregated', () =>
  check([fc.uniqueArray(fc.nat(110), { maxLength: 100, size: 'max' }), batchRows], async (positions, size) => {
    const rows = range(100, (position) => [BigInt(position)]);
    const deleted = new Uint8Array(14);
    for (const position of positions) deleted[position >> 3] |= 1 << (position & 7);
    const kept = rows.filter((_, position) => !positions.includes(position));
    assert.equal((await run(['int8'], rows, { deleted }, size)).ordinary, kept);
    const counted = await run(['int8'], rows, { deleted, ...aggregateOf([], [call('count')]) }, size);
    assert.equal(counted.partial, kept.length > 0 ? [[BigInt(kept.length)]] : []);
  }));

test('a filter compares numerics of any scales by value', () => {
  const holds = { '=': [0], '<>': [-1, 1], '<': [-1], '<=': [-1, 0], '>': [1], '>=': [0, 1], in: [0] };
  const ops = fc.constantFrom(...Object.keys(holds));
  return check(
    [listOf(decimals), decimals, ops, batchRows],
    async (others, bound, op, size) => {
      const longer = { digits: bound.digits * 10n, scale: bound.scale + 1 };
      const values = [...others, bound, ...(BigInt.asIntN(64, longer.digits) === longer.digits ? [longer] : [])];
      const filter = {
        op,
        column: 0,
        ...(op === 'in' ? { values: [decimalText(bound), 'NaN'] } : { value: decimalText(bound) }),
      };
      const { ordinary } = await run(['numeric'], [[null], ...values.map((value) => [value])], { filter }, size);
      assert.equal(
        ordinary.flat(),
        values.filter((value) => holds[op].includes(order(value, bound) + 0)).map(decimalText),
      );
    },
    400,
  );
});

test('a numeric that is too long for a slot is compared exactly, and only its neighbours are in doubt', async () => {
  const values = ['-3.34', '-3.33', '3.33', '3.33333333333333333', '3.34', '4'].map((text) => [decimal(text)]);
  const third = '3.33333333333333333333333';
  const counted = async (op, value) => {
    const where = { type: 'bool', op, left: column('numeric', 0), right: constant('numeric', value) };
    const query = { filter: { op, column: 0, value }, ...aggregateOf([], [call('count')], where) };
    const { partial, ordinary } = await run(['numeric'], [[null], ...values], query);
    return [partial.flat(), ordinary.flat()];
  };
  assert.equal(await counted('>', third), [[2n], ['3.33333333333333333']]);
  assert.equal(await counted('<=', `-${third}`), [[1n], []]);
  assert.equal(await counted('=', '4.000000000000000000000000'), [[1n], []]);
});

test('IN finds integers that lie close together or far apart, floats and texts', async () => {
  const found = async (type, values, list) =>
    (
      await run(
        [type],
        values.map((value) => [value]),
        { filter: { op: 'in', column: 0, values: list } },
      )
    ).ordinary.flat();
  for (const step of [1n, 10n ** 14n]) {
    const values = range(9000, (index) => BigInt(index - 4500) * step);
    const wanted = values.filter((_, index) => index % 3 === 1);
    assert.equal(await found('int8', [-(2n ** 63n), ...values, 2n ** 63n - 1n], wanted.map(String)), wanted);
  }
  assert.equal((await found('float8', [0, -0, 1.5, -1.5, -2, Number.NaN], ['-0', '-1.5', 'NaN'])).map(String), [
    '0',
    '0',
    '-1.5',
    'NaN',
  ]);
  assert.equal(await found('text', ['', 'é', 'abcdefghi', 'abcdefghj', 'abcdefgh', null], ['é', 'abcdefghj', '']), [
    '',
    'é',
    'abcdefghj',
  ]);
});

test('LIKE matches what the same pattern does as a regular expression', async () => {
  const letters = ['a', 'a', 'a', 'b', 'é', '😀', 'aaaaaaaaab'];
  const text = fc.array(fc.constantFrom(...letters, '%'), { maxLength: 7 }).map((pieces) => pieces.join(''));
  const pattern = fc.array(fc.constantFrom(...letters, '%', '%', '%', '%', '_', '_', '\\%'), { maxLength: 5 });
  let matches = 0;
  await check(
    [listOf(text), pattern],
    async (values, pieces) => {
      const regex = new RegExp(
        `^${pieces.map((piece) => ({ '%': '.*', _: '.', '\\%': '%' })[piece] ?? piece).join('')}$`,
        'u',
      );
      const { ordinary } = await run(
        ['text'],
        values.map((value) => [value]),
        { filter: { op: 'like', column: 0, pattern: pieces.join('') } },
      );
      assert.equal(
        ordinary.flat(),
        values.filter((value) => regex.test(value)),
      );
      matches += ordinary.length;
    },
    1000,
  );
  assert.ok(matches > 1000);
});

test('sums of numerics are exact, with the rows that are sent in doubt', async () => {
  const [a, b] = [column('numeric', 1), column('numeric', 2)];
  const models = {
    '+': plus,
    '-': (x, y) => plus(x, { ...y, digits: -y.digits }),
    '*': (x, y) => ({ digits: x.digits * y.digits, scale: x.scale + y.scale }),
  };
  const row = fc.tuple(fc.bigInt(0n, 2n), decimals, fc.option(decimals));
  const seen = { rows: 0, doubts: 0 };
  await check(
    [listOf(row), fc.constantFrom('+', '-', '*'), batchRows],
    async (rows, op, size) => {
      const totals = (terms) => {
        const sums = {};
        for (const [key, term] of terms) if (term) sums[key] = plus(sums[key] ?? decimal('0'), term);
        return sums;
      };
      const termOf = ([key, x, y]) => [key, y && models[op](x, y)];
      const query = aggregateOf([column('int4', 0)], [call('sum', { type: 'numeric', op, left: a, right: b })]);
      const { ordinary, partial } = await run(['int4', 'numeric', 'numeric'], rows, query, size);
      const parsed = (values) => values.map((value) => (typeof value === 'string' ? decimal(value) : value));
      assert.equal(totals([...partial.map(parsed), ...ordinary.map(parsed).map(termOf)]), totals(rows.map(termOf)));
      seen.rows += rows.length;
      seen.doubts += ordinary.length;
    },
    400,
  );
  assert.ok(seen.doubts > seen.rows / 10 && seen.doubts < (seen.rows * 3) / 4, JSON.stringify(seen));
});

test('a sum goes past 64 bits in either direction, and then to a larger scale', async () => {
  for (const large of [2n ** 63n - 1n, -(2n ** 63n)]) {
    const rows = [
      ...range(5000, () => [{ digits: large, scale: 0 }]),
      [decimal('0.001')],
      [{ digits: large, scale: 0 }],
    ];
    const { partial } = await run(['numeric'], rows, aggregateOf([], [call('sum', column('numeric', 0))]));
    assert.equal(partial, [[decimalText({ digits: large * 5001_000n + 1n, scale: 3 })]]);
  }
});

test("a group's sum stays exact when later batches bring a NULL, another scale or terms that overflow", async () => {
  const query = aggregateOf([column('int4', 0)], [call('sum', column('numeric', 1))]);
  const rowsOf = (...texts) => texts.map((text, key) => [BigInt(key), text && decimal(text)]);
  const after = async (...later) => {
    const read = start(['int4', 'numeric'], query);
    for (const rows of [rowsOf('1.5', '-2.5'), ...later]) await read.add(rows);
    return (await read.finish()).partial.map(([, sum]) => sum);
  };
  assert.equal(await after(rowsOf('1.0', '1.0', '1.0')), ['2.5', '-1.5', '1.0']);
  assert.equal(await after(rowsOf('1.0', null, null)), ['2.5', '-2.5', null]);
  assert.equal(await after(rowsOf('1.00', '1.00', '1.00'), rowsOf('1.0')), ['3.50', '-1.50', '1.00']);
  const large = rowsOf('400000000000000000.0', '-400000000000000000.0');
  assert.equal(await after(large, large, large), ['1200000000000000001.5', '-1200000000000000002.5']);
});

test('a row in doubt is sent whole, and no aggregate counts it', async () => {
  const quotient = { type: 'int4', op: '/', left: column('int4', 0), right: column('int4', 1) };
  const doubtful = [
    [1n, 0n, 'a'],
    [-(2n ** 31n), -1n, 'a'],
    [{ asText: ' 1' }, 1n, 'a'],
    [1n, 1n, 'z'.repeat(5000)],
  ];
  const query = aggregateOf([], [call('count'), call('sum', quotient), call('max', column('text', 2))]);
  const { ordinary, partial } = await run(
    ['int4', 'int4', 'text'],
    [[7n, 2n, 'b'], ...doubtful, [null, 0n, 'c']],
    query,
  );
  assert.equal(ordinary, doubtful);
  assert.equal(partial, [[2n, '3', 'c']]);
});

test('groups are told apart however their keys are spread, and come in the order of their first rows', () => {
  const integers = fc.oneof(fc.bigInt(0n, 3n), fc.bigInt(-3000n, 3000n), digits);
  const key = {
    int8: integers,
    text: fc.constantFrom('', 'a', 'eight by', 'eight bytes'),
    numeric: fc.constantFrom('1', '1.0', '10', '0.1').map(decimal),
  };
  const tables = fc
    .array(fc.constantFrom('int8', 'int8', 'text', 'numeric'), { minLength: 1, maxLength: 3 })
    .chain((types) => fc.tuple(fc.constant(types), listOf(fc.tuple(...types.map((type) => fc.option(key[type]))))));
  return check(
    [tables, batchRows],
    async ([types, once], size) => {
      const rows = [...once, ...once.toReversed()];
      const counts = new Map();
      for (const name of texts(rows.map((row) => row.map((value) => (value?.digits ? decimalText(value) : value)))))
        counts.set(name, (counts.get(name) ?? 0) + 1);
      const { partial } = await run(types, rows, aggregateOf(types.map(column), [call('count')]), size);
      assert.equal(texts(partial), texts([...counts]));
    },
    400,
  );
});

test('full groups are sent and begun again, unless they were nearly as many as the rows', async () => {
  const keys = 9000;
  const query = aggregateOf([column('text', 0)], [call('count')]);
  const rowsOf = (copies) => range(keys * copies, (index) => [String(Math.floor(index / copies)).padEnd(4000)]);
  const counted = ({ partial, ordinary }) => partial.reduce((sum, [, count]) => sum + Number(count), ordinary.length);

  const reduced = await run(['text'], rowsOf(3), query, 500);
  assert.is(counted(reduced), 3 * keys);
  assert.ok(reduced.ordinary.length === 0 && reduced.partial.length > keys, 'one group was sent twice');
  assert.ok(reduced.held > 32e6 && reduced.held < 64e6);

  const given = await run(['text'], rowsOf(1), query, 500);
  assert.is(counted(given), keys);
  assert.ok(given.ordinary.length > 0);
});

test('parts of dates are right at the ends of the calendar and around leap days', async () => {
  const DAY = 86_400_000;
  const dayOf = (iso) => (Date.parse(iso) - Date.parse('2000-01-01')) / DAY;
  const days = ['0001-01-01', '1899-12-20', '1999-12-20', '2020-12-20', '2099-12-20', '9998-11-27'].flatMap((iso) =>
    range(400, (more) => dayOf(iso) + more),
  );
  const model = (day) => {
    const date = new Date(Date.parse('2000-01-01') + day * DAY);
    const year = date.toISOString().slice(0, 4);
    const isodow = date.getUTCDay() || 7;
    const thursday = new Date(date.getTime() + (4 - isodow) * DAY);
    const week = Math.floor((day + 4 - isodow - dayOf(`${thursday.toISOString().slice(0, 4)}-01-01`)) / 7) + 1;
    const quarter = Math.floor(date.getUTCMonth() / 3);
    const parts = [
      date.getUTCDate(),
      date.getUTCDay(),
      isodow,
      day - dayOf(`${year}-01-01`) + 1,
      week,
      date.getUTCMonth() + 1,
      quarter + 1,
      +year,
      23,
      59,
    ];
    return [
      ...parts,
      day,
      day - isodow + 1,
      day - date.getUTCDate() + 1,
      dayOf(`${year}-${['01', '04', '07', '10'][quarter]}-01`),
      dayOf(`${year}-01-01`),
    ];
  };
  const arg = column('timestamp', 0);
  const groups = [
    ...'day dow isodow doy week month quarter year hour minute'
      .split(' ')
      .map((part) => ({ type: 'int4', op: 'extract', part, arg })),
    ...'day week month quarter year'
      .split(' ')
      .map((unit) => ({ type: 'date', op: 'cast', arg: { type: 'timestamp', op: 'truncate', unit, arg } })),
  ];
  const lastMoment = (day) => [BigInt(day + 1) * 86_400_000_000n - 1n];
  const outside = [lastMoment(days[0] - 1), [lastMoment(days.at(-1))[0] + 1n], [2n ** 63n - 1n]];
  const { partial, ordinary } = await run(
    ['timestamp'],
    [...days.map(lastMoment), ...outside],
    aggregateOf(groups, []),
  );
  assert.equal(texts(partial), texts(days.map(model)));
  assert.equal(ordinary, outside);
});

test('top-N sends only the first rows, and with ties all their equals', () => {
  const row = fc.tuple(
    fc.option(fc.bigInt(0n, 9n)),
    fc.option(fc.constantFrom('', 'a', 'b', 'a longer text than sixteen bytes')),
  );
  const key = (index) => fc.record({ column: fc.constant(index), descending: fc.boolean(), nullsFirst: fc.boolean() });
  const keys = fc.oneof(fc.tuple(key(0)), fc.tuple(key(0), key(1)), fc.tuple(key(1), key(0)));
  const top = fc.record({ keys, count: fc.integer({ min: 1, max: 8 }), ties: fc.boolean(), notNull: fc.constant([]) });
  return check(
    [listOf(row), top, batchRows, fc.boolean()],
    async (rows, top, size, typed) => {
      const byKey = (a, b, { descending, nullsFirst }) =>
        a === null || b === null
          ? ((a === null) - (b === null)) * (nullsFirst ? -1 : 1)
          : ((a > b) - (a < b)) * (descending ? -1 : 1);
      const compare = (a, b) =>
        top.keys.reduce((found, each) => found || byKey(a[each.column], b[each.column], each), 0);
      const firstOf = (all) =>
        all
          .toSorted(compare)
          .filter(
            (each, index, sorted) => index < top.count || (top.ties && compare(each, sorted[top.count - 1]) === 0),
          )
          .map((each) => top.keys.map(({ column }) => each[column]));
      const read = start(['int8', 'text'], { top }, { typed });
      await read.add(rows, size);
      const { ordinary } = await read.finish();
      assert.equal(firstOf(ordinary), firstOf(rows));
      assert.is(ordinary.length, firstOf(rows).length);
    },
    600,
  );
});

test('top-N sends at once the rows that it has no room to hold, and loses none of the first', async () => {
  const idsSent = async (rows, column, count, ties) => {
    const top = { keys: [{ column, descending: true, nullsFirst: true }], count, ties, notNull: [] };
    const { ordinary, held } = await run(['int8', 'text'], rows, { top }, 500);
    assert.ok(ordinary.every(([id, text]) => text === rows[id][1]));
    assert.ok(held < 64e6, `${held} bytes were held`);
    const ids = new Set(ordinary.map(([id]) => Number(id)));
    assert.is(ids.size, ordinary.length, 'a row was sent twice');
    return ids;
  };
  const rowsOf = (length, textOf) => range(length, (id) => [BigInt(id), textOf(id)]);
  const hasLast = (ids, count, length) => range(count, (back) => length - 1 - back).every((id) => ids.has(id));

  const someLong = rowsOf(2000, (id) => 'x'.repeat(id % 2 ? 5000 : 1));
  assert.ok(hasLast(await idsSent(someLong, 0, 4, false), 4, 2000));
  const wide = rowsOf(7000, (id) => String(id).padStart(4000));
  for (const column of [0, 1]) assert.ok(hasLast(await idsSent(wide, column, 6000, false), 6000, 7000));
  const alike = rowsOf(5000, () => 'same');
  assert.is((await idsSent(alike, 1, 3, true)).size, 5000);
});

test('a query with very many operations or lists takes little memory', async () => {
  const x = column('int4', 0);
  const arms = range(1400, (value) => ({
    when: { type: 'bool', op: 'in', arg: x, values: [String(value), '4000000'] },
    result: constant('int4', value + 1),
  }));
  const argument = { type: 'int4', op: 'case', arms, otherwise: constant('int4', 0) };
  const rows = range(2000, (value) => [BigInt(value)]);
  const { partial, held } = await run(['int4'], rows, aggregateOf([], [call('sum', argument)]));
  assert.equal(partial, [[String((1400 * 1401) / 2)]]);
  assert.ok(held < 20e6, `${held} bytes were held`);
});

const statistics = (rows, min, max, nulls = 0, exact = true) => ({
  rows,
  of: () => ({ nulls, bounds: { min, max }, exact }),
});

test('top-N rules out rows by their statistics only if none of them can be among the first', async () => {
  const top = { keys: [{ column: 0, descending: true, nullsFirst: true }], count: 2, ties: false, notNull: [] };
  const { operators, add } = start(['int8'], { top });
  await add([[50n]]);
  assert.not(operators.rulesOut(statistics(9, 1n, 2n)), 'too few rows have been seen');
  await add([[40n]]);
  assert.ok(operators.rulesOut(statistics(9, 1n, 39n)));
  assert.not(operators.rulesOut(statistics(9, 1n, 40n)));
  assert.not(operators.rulesOut(statistics(9, 1n, 2n, 1)), 'a NULL comes first');
});

test('top-N sends a row for which a later key or the condition fails, however late its first key sorts', async () => {
  const quotient = { type: 'int8', op: '/', left: constant('int8', 1), right: column('int8', 1) };
  const direction = { descending: false, nullsFirst: false };
  const where = { type: 'bool', op: '>', left: quotient, right: constant('int8', 0) };
  for (const more of [{ where }, { computedKeys: [{ value: quotient, ...direction }] }]) {
    const top = { keys: [{ column: 0, ...direction }], count: 1, ties: false, notNull: [], ...more };
    const read = start(['int8', 'int8'], { top }, { typed: true });
    await read.add(
      [
        [1n, 1n],
        [8n, 1n],
        [9n, 0n],
      ],
      1,
    );
    assert.not(read.operators.rulesOut(statistics(9, 5n, 9n)));
    assert.equal((await read.finish()).ordinary.map(String).sort(), ['1,1', '9,0']);
  }
});

test('statistics stand in for rows only where they prove the condition and give the answer', async () => {
  const x = column('int8', 0);
  const calls = [call('count'), call('count', x), call('min', x), call('max', x)];
  const all = start(['int8'], aggregateOf([], calls));
  assert.ok(all.operators.aggregateUnread(statistics(100, 5n, 9n, 7)));
  assert.ok(all.operators.aggregateUnread(statistics(1, null, null, 1)));
  assert.not(all.operators.aggregateUnread(statistics(100, 0n, 99n, 0, false)), 'the bounds are not exact');
  await all.add([[20n], [null]]);
  assert.equal((await all.finish()).partial, [[103n, 94n, 5n, 20n]]);

  const takes = (query, given) => start(['int8'], query).operators.aggregateUnread(given);
  const where = (op) => aggregateOf([], calls, { type: 'bool', op, left: x, right: constant('int8', 5) });
  assert.ok(takes(where('>='), statistics(9, 5n, 9n)));
  assert.not(takes(where('>='), statistics(9, 4n, 9n)));
  assert.not(takes(where('>='), statistics(9, 5n, 9n, 1)));
  assert.not(takes(where('<>'), statistics(9, 4n, 9n)));
  assert.ok(takes(aggregateOf([x], calls), statistics(9, 4n, 4n)));
  assert.not(takes(aggregateOf([x], calls), statistics(9, 4n, 5n)));
  assert.not(takes(aggregateOf([], [call('sum', x)]), statistics(9, 4n, 5n)));
});

test.run();
