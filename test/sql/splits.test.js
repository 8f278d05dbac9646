// Any split size gives the rows of an independent parser, and the same invalid rows on the same lines.
import { isUtf8 } from 'node:buffer';
import fc from 'fast-check';
import { XMLParser } from 'fast-xml-parser';
import Papa from 'papaparse';
import * as assert from 'uvu/assert';
import { rows } from '../support/index.js';
import { loaded, splitEvery } from '../support/load.js';
import { runs } from '../support/mutate.js';
import { test } from '../support/test.js';

const RUNS = runs(12);
const SPLITS = [6, 14, 50, 200];
const check = (...args) => fc.assert(fc.asyncProperty(...args), { seed: 20261230, numRuns: RUNS, endOnFailure: true });
const textOf = (...pieces) =>
  fc
    .array(fc.constantFrom('a', 'é', '🌊', ' ', 'a long stretch of plain text', ...pieces), { maxLength: 5 })
    .map((all) => all.join(''));
const encoding = fc.constantFrom('UTF-8', 'UTF-8', 'UTF-16LE');
const split = fc.constantFrom(...SPLITS);

async function read(format, text, args, bytes, select = '*') {
  await splitEvery(bytes);
  return rows(`SELECT ${select} FROM ${await loaded(format, Buffer.from(text, args.encoding ?? 'utf8'), args)}`);
}

test('CSV, against papaparse', () => {
  const field = textOf(',', '"', '\n', '\r\n', '\n1,2,3\n');
  return check(
    fc.array(fc.tuple(field, field, field), { maxLength: 12 }),
    fc.constantFrom('\n', '\r\n'),
    encoding,
    split,
    async (table, newline, encoding, bytes) => {
      const text = Papa.unparse([['a', 'b', 'c'], ...table.map(([a, ...rest]) => [`k${a}`, ...rest])], { newline });
      const expected = Papa.parse(text, { delimiter: ',', newline }).data.slice(1);
      assert.equal(
        await read('csv', text, { encoding }, bytes, "coalesce(a, ''), coalesce(b, ''), coalesce(c, '')"),
        expected,
      );
    },
  );
});

test('JSON, against JSON.parse', () => {
  const text = textOf('"', '\\', '\n', '},{"a":"', '}\n{');
  const inner = fc.array(fc.record({ a: text, n: fc.integer() }), { maxLength: 4 });
  const record = fc.record({ a: text, n: fc.integer(), list: inner }, { requiredKeys: [], noNullPrototype: true });
  const layouts = [
    (all) => [all.map((each) => JSON.stringify(each)).join('\n'), {}],
    (all) => [all.map((each) => JSON.stringify(each, null, 1)).join(''), {}],
    (all) => [JSON.stringify(all), {}],
    (all) => [JSON.stringify({ before: all, data: { items: all }, after: all }, null, 1), { records: 'data.items' }],
  ];
  return check(
    fc.array(record, { maxLength: 8 }),
    fc.constantFrom(...layouts),
    encoding,
    split,
    async (all, layout, encoding, bytes) => {
      const [json, args] = layout(all);
      const found = await read('json', json, { ...args, encoding, columns: 'a text, n int, list jsonb' }, bytes);
      assert.equal(
        found.map(([a, n, list]) => [a, n && Number(n), JSON.parse(list)]),
        JSON.parse(JSON.stringify(all)).map(({ a = null, n = null, list = null }) => [a, n, list]),
      );
    },
  );
});

test('XML, against fast-xml-parser', () => {
  const content = textOf('&amp;', '&lt;', '\n', '<![CDATA[<row><a>x</a></row>]]>', '<!-- <row id="0"/> -->');
  const row = fc
    .tuple(textOf('&quot;', '>'), content, content)
    .map(([id, a, b]) => `<row id="${id}"><a>${a}</a>\n<b>${b}</b></row>`);
  const between = fc.constantFrom(
    '',
    '\n',
    '<!-- <row id="0"><a/><b/></row> -->',
    '<rowing/>',
    '<x><![CDATA[<row id="0"/>]]></x>',
  );
  const parser = new XMLParser({
    ignoreAttributes: false,
    parseTagValue: false,
    trimValues: false,
    isArray: (name) => name === 'row',
  });
  return check(
    fc.array(fc.tuple(between, row), { minLength: 1, maxLength: 6 }),
    encoding,
    split,
    async (parts, encoding, bytes) => {
      const xml = `<r>${parts.flat().join('')}</r>`;
      const expected = parser.parse(xml).r.row.map((each) => [each['@_id'], each.a, each.b, null]);
      assert.equal(await read('xml', xml, { encoding }, bytes), expected);
    },
  );
});

test('text, against split', () =>
  check(
    fc.array(textOf('|', '\n', '\r'), { maxLength: 12 }),
    fc.constantFrom('\r\n', '||', 'é'),
    encoding,
    split,
    async (pieces, line_break, encoding, bytes) => {
      const text = pieces.join(line_break);
      const expected = text.split(line_break);
      if (expected.at(-1) === '') expected.pop();
      assert.equal((await read('txt', text, { line_break, encoding }, bytes)).flat(), expected);
    },
  ));

test("validity of UTF-8, against Node's", () => {
  const piece = fc.oneof(
    {
      weight: 30,
      arbitrary: fc
        .constantFrom('a'.repeat(30), 'é', '€€€', '🌊', '\ud7ff', '\u{10ffff}')
        .map((text) => Buffer.from(text)),
    },
    fc
      .constantFrom('80', 'c0af', 'c3', 'e08080', 'eda080', 'e282', 'f0808080', 'f4908080', 'f5808080', 'f09f8c', 'ff')
      .map((hex) => Buffer.from(hex, 'hex')),
  );
  const line = fc.array(piece, { maxLength: 30, size: 'max' }).map((pieces) => Buffer.concat(pieces));
  return check(fc.array(line, { maxLength: 40, size: 'max' }), async (all) => {
    const from = await loaded('txt', Buffer.concat(all.flatMap((bytes) => [bytes, Buffer.from('\n')])), {
      invalid_row_column: 'bad',
    });
    assert.equal(
      (await rows(`SELECT line FROM ${from}`)).flat(),
      all.map((bytes) => (isUtf8(bytes) ? bytes.toString() : null)),
    );
  });
});

for (const [format, start, args, good, ...damage] of [
  [
    'csv',
    'a,b\n',
    { columns: 'a int, b text', delimiter: ',', skip_rows: 0 },
    '1,x\n',
    '"',
    '""',
    ',',
    '\n',
    '\r',
    'q',
    '2,"y\nz"\n',
  ],
  ['json', '', { columns: 'a int' }, '{"a":1}\n', '{', '}', '"', '[', ']', ',', '\n', '{"a":"x"}', '\\'],
  ['json', '[', { columns: 'a int' }, '{"a":1},\n', '{', '}', '"', '[', ',', '\n', '{"a":x},', '7,'],
  [
    'xml',
    '<r>',
    { columns: 'a int' },
    '<row><a>1</a></row>\n',
    '<row>',
    '</row>',
    '<a>',
    '&',
    '<!--',
    '-->',
    '\n',
    '<row><a>x</a></row>',
  ],
]) {
  test(`damaged ${format} that starts ${JSON.stringify(start)} reads alike in any split`, () => {
    const piece = fc.oneof({ weight: 3, arbitrary: fc.constant(good) }, fc.constantFrom(...damage));
    const end = { '[': '{"a":2}]', '<r>': '</r>' }[start] ?? '';
    return check(fc.array(piece, { maxLength: 25, size: 'max' }), split, async (pieces, bytes) => {
      const from = await loaded(format, start + pieces.join('') + end, {
        ...args,
        invalid_row_column: 'bad',
        invalid_reason_column: 'why',
      });
      const outcome = () =>
        rows(`SELECT * FROM ${from}`).catch(({ code, message }) =>
          code.startsWith('22') ? message : assert.unreachable(message),
        );
      await rows('RESET s3file.sidecar_url');
      const whole = await outcome();
      await splitEvery(bytes);
      assert.equal(await outcome(), whole);
    });
  });
}

test.run();
