// Damaged files give well-formed rows or a clear refusal, and the same ones however the bytes arrive.

import * as assert from 'uvu/assert';
import { parseOptions } from '../../dist/formats/arguments.js';
import { formatNamed } from '../../dist/formats/index.js';
import { albEntry, CHANGES, CLOUDFRONT_LOG, FLOW_LOG, ITEM, jsonLines, lines, s3Entry } from '../support/aws-logs.js';
import { columnOf, readAll, refusal, sourceOf, targetOf } from '../support/in-memory.js';
import { mutate, runs, seeded } from '../support/mutate.js';
import { forEachSeed } from '../support/skips.js';
import { test } from '../support/test.js';

const TYPES = [
  ...'text text text bool int2 int4 int8 float4 float8 numeric date timestamp timestamptz time uuid json jsonb other'
    .split(' ')
    .map((type) => ({ type })),
  { type: 'varchar', typmod: 4 + 3 },
  { type: 'numeric', typmod: 4 + (5 << 16) + 2 },
  { type: 'timestamp', typmod: 0 },
  ...['text', 'jsonb', 'date'].map((type) => ({ type, container: 'array' })),
];
const VALUES = [
  ...'1 -0 1.5 1e400 1e-400 99999.995 9223372036854775808 true 2024-02-29 2024-02-29T23:59:59.9999999+01:00'.split(' '),
  ...['é', '😀', '\uFEFF', '\n', '\r', '\r\n', '\t', ' ', '\0', [0xff], [0xc3], [0xed, 0xa0, 0x80], '9'.repeat(140)],
];
const ENCODING = { encoding: ['windows-1252', 'UTF-16LE', 'shift_jis'] };
const CONVERSION = { ...ENCODING, date_format: ['DD/MM/YYYY'], decimal_separator: [','], thousands_separator: [' '] };

const LOG_TOKENS = ['"', '" ', ' "', '-', '\n ', '\n"'];

const FORMATS = {
  csv: {
    files: [
      'a,b,c\n1,"x ""y""\nz",2024-02-29\n-2.5,é😀,\n"",true,1e3\n3,long enough to fill a vector,2024-02-29 01:02:03\n',
      'Title\r\n\r\na; b; c\r\n1,5; "x;y"; 29/02/2024\r\n# note "\r\n;;\r\n1 000; \\N; "a\\"b"\r\n',
      'sep=|\na|b|c\n1|a\\|b|\\N\n2|a\\\nb|{2024-02-29}\n',
    ],
    tokens: ['"', '""', ',', ';', '|', '||', '\\', '#', "'"],
    options: {
      ...CONVERSION,
      delimiter: [',', ';', '||', 'é'],
      header: [false],
      quote: ['', "'"],
      escape: ['\\', ''],
      null_string: ['\\N', '1'],
      comment: ['#'],
      skip_rows: [0, 1],
      skip_empty_rows: [false],
      pad_short_rows: [true],
      trim_spaces: [true],
      infer_types: [true],
    },
  },
  json: {
    files: [
      '{"a":1,"b":"x\\n\\u00e9\\ud83d\\ude00","c":[1,{"d":null}]}\n{"c":"2024-02-29","a":-1.5e3,"b":true}\n{"A":NaN,"z":{}}\n',
      '[\n {"a": 12345678901234567890, "b": "long enough to fill a vector é"},\n {"c": ["a", "b\\"c", null], "\\u0061": 0.1}\n]',
      '{"n":[{}],"r":{"s":[{"a":1,"b":[[]]},{"c":"x","b":false}]},"z":"}"}',
    ],
    tokens: [...'{}[]:,"\\-+.e0', 'null', '\\u0000', '\\ud800', '\\u12', '"a":', '{"a":', 'Infinity'],
    options: { ...CONVERSION, records: ['r.s', 'c'], extra_column: ['c'] },
  },
  xml: {
    files: [
      '<?xml version="1.0"?>\n<r><row a="1" xmlns:n="u"><b k=\'&lt;\'>x &amp; é</b><c>2024-02-29</c></row>\n<!-- <row> --><row/><row><a>1.5</a><b><![CDATA[<row>]]></b></row></r>',
      '<!DOCTYPE r [<!ENTITY e "v&#233;"><!ENTITY f "&e;&f;">]>\n<r><row>own<a>&e;</a><b><c k="1">t</c><c/></b><b>2</b><?p i?></row><g><row><c>long enough to fill a vector</c></row></g></r>',
    ],
    tokens: [
      ...'<>/&;="\'',
      ...'<row> </row> <b> </b> <!-- --> <![CDATA[ ]]> <? ?> &#0; &#xD800; &f; <__proto__/>'.split(' '),
    ],
    options: { ...CONVERSION, row_element: ['b', 'r'], include_text: [true], empty_as_null: [true], nested: ['json'] },
  },
  txt: {
    files: ['one\r\n\n1.5\n2024-02-29\nlong enough to fill a vector é😀\nab--aab---\r'],
    tokens: ['--', 'aa'],
    options: { ...ENCODING, line_break: ['--', 'aab', '\\r\\n', 'é'] },
  },
  s3_access_log: {
    files: [lines(s3Entry(), s3Entry({ agent: 'a" "b', rest: '' }), s3Entry({ referer: '-' }))],
    columns: ['time', 'user_agent', 'source_region'],
    tokens: [...LOG_TOKENS, '[', ']'],
    options: ENCODING,
  },
  alb_log: {
    files: [lines(albEntry(), albEntry({ agent: 'a\n \\x22\\xff', client: '[::1]:1' }), albEntry({ rest: '' }))],
    columns: ['client_ip', 'client_port', 'user_agent', 'request_creation_time'],
    tokens: [...LOG_TOKENS, '\\x', '\\x00', ':'],
    options: ENCODING,
  },
  vpc_flow_log: {
    files: [FLOW_LOG + FLOW_LOG],
    columns: ['start', 'bytes', 'end'],
    tokens: LOG_TOKENS,
    options: ENCODING,
  },
  cloudfront_log: {
    files: [CLOUDFRONT_LOG + CLOUDFRONT_LOG],
    columns: ['timestamp', 'cs_user_agent', 'time_taken'],
    tokens: [...LOG_TOKENS, '%', '%00', '%C3', '#'],
    options: ENCODING,
  },
  dynamodb_export: {
    files: [jsonLines([{ Item: ITEM }, { Item: {} }, { Item: ITEM }]), jsonLines([...CHANGES, ...CHANGES])],
    columns: ['n', 'b', 'm', 'bs', 'write_timestamp', 'new_image'],
    tokens: [...'{}[]:,"\\-', '"S"', '"N"', '{"M":', '{"L":[', '"Item"', 'NaN'],
    options: { extra_column: ['m'] },
  },
};

function caseOf(name, random) {
  const { files, tokens, options: choices } = FORMATS[name];
  const given = Object.entries(choices).filter(() => random(5) === 0);
  const options = parseOptions(name, Object.fromEntries(given.map(([key, values]) => [key, random.pick(values)])));
  const file = Buffer.from(random.pick(files), options.encoding === 'UTF-16LE' ? 'utf16le' : 'utf8');
  const usual = name === 'txt' ? ['line'] : ['a', 'b', 'c', ...(name === 'xml' ? ['@a', 'b@k', 'text'] : [])];
  const names = FORMATS[name].columns ?? usual;
  const columns = names.map((column) =>
    columnOf(column, random.pick(TYPES), { send: random(4) > 0, inferred: random(4) === 0 }),
  );
  const flags = { capture: random(3) > 0, checkAll: !random(2), refuseUnknown: !random(4), utc: !random(2) };
  return { bytes: mutate(file, random, [...tokens, ...tokens, ...VALUES]), target: targetOf(options, columns, flags) };
}

/** Runs `check` for each seed, and says which one failed. */
function property(name, mostSkipped, check) {
  const body = () =>
    forEachSeed(runs(120), mostSkipped, async (seed, skip) => {
      const shown = {};
      await check(seeded(seed), shown, skip).catch((error) => {
        error.message = `seed ${seed}, ${JSON.stringify(shown)}: ${error.message}`;
        throw error;
      });
    });
  test(name, body, { seconds: 120 + runs(120) / 20 });
}

const REFUSED = 'the file is refused before its first row';

for (const name of Object.keys(FORMATS)) {
  property(
    `damaged ${name} gives the same outcome however it arrives or is split`,
    { [REFUSED]: 0.5 },
    async (random, shown, skip) => {
      const format = await formatNamed(name);
      const { bytes, target } = caseOf(name, random);
      shown.file = bytes.toString('latin1');
      const [whole, dripping] = [sourceOf(bytes), sourceOf(bytes, () => 1 + random(random.pick([2, 30])))];
      const budget = random.pick([20, 1e6]);
      const sample = (source) => format.sample(source, target.options, budget).catch(refusal);
      assert.equal((await sample(dripping)).fields, (await sample(whole)).fields);

      const expected = await readAll(format, whole, target);
      assert.equal(await readAll(format, dripping, target), expected);
      const inRanges = await readAll(format, dripping, target, { split: 2 * (4 + random(40)), guess: true });
      // An XML file's outline is checked between ranges, so more rows may come before that error.
      if (!expected.error) return assert.equal(inRanges, expected);
      assert.ok(inRanges.error, 'ranges hide an error');
      assert.equal(inRanges.rows.slice(0, expected.rows.length), expected.rows);
      if (expected.rows.length === 0) skip(REFUSED);
    },
  );
}

const MEANT_TO_DIFFER = 'the reader is not meant to agree with JSON.parse';

property(
  'a JSON record is accepted exactly when JSON.parse accepts it',
  { [MEANT_TO_DIFFER]: 0.2 },
  async (random, shown, skip) => {
    const value = '[1,-0.5e+3,"x\\n\\u00e9\\\\ é",{"k":null,"l":[true,false,{}]}, 0 ,[]]';
    const record = Buffer.from(
      random.pick([`{"a":${value},"b":"t\\"u"}`, '{"b":-10.25E2, "a":"v\\/"}', `{"z":${value}}`]),
    );
    const bytes = mutate(record, random, [...'{}[]:,"\\-+.eE01 \t\x01', 'null', 'tru', '\\u12', '\\x', 'é']);
    const text = bytes.toString();
    shown.text = text;
    // Where the reader means to differ: bytes that are not UTF-8, what text cannot hold, repeated keys, an array of records.
    if (/\uFFFD|\\u(0000|d[89a-f])|"([ab])".*"\2"|^\s*(\[|$)/is.test(text)) return skip(MEANT_TO_DIFFER);
    let parsed;
    try {
      parsed = JSON.parse(text);
    } catch {}
    const columns = ['a', 'b'].map((name) => columnOf(name, { type: 'jsonb' }));
    const target = targetOf(parseOptions('json', {}), columns);
    const { rows, error } = await readAll(await formatNamed('json'), sourceOf(bytes), target);
    assert.is(!error && rows.length === 1, parsed?.constructor === Object, error?.message);
    if (error || rows.length !== 1) return;
    for (const [index, name] of ['a', 'b'].entries())
      if (name in parsed) assert.equal(JSON.parse(rows[0].values[index]), parsed[name]);
  },
);

test('the sample of a file that cannot be split ends at the same record, however its bytes arrive', async () => {
  const record = (_, index) => `{"k${index}":"${'x'.repeat(500)}"}`.padEnd(999);
  const bytes = Buffer.from(Array.from({ length: 400 }, record).join('\n'));
  const options = parseOptions('json', { encoding: 'shift_jis' });
  for (const size of [700, 30_000, 400_000]) {
    const source = sourceOf(bytes, () => size);
    const { fields } = await (await formatNamed('json')).sample(source, options, 100_000);
    assert.is(fields.length, 100);
  }
});

// Each of these would take hours, and so pass the test's time limit, if its cost grew with the square of its size.
const MANY = 2_000_000;
for (const [what, name, file, given, type, outcome] of [
  ['digits as a date', 'csv', `a\n${'1'.repeat(MANY)}\n`, {}, 'date', 'too long'],
  ['letters as a timestamp', 'csv', `a\n2024 ${'x'.repeat(MANY)}\n`, {}, 'timestamp', 'too long'],
  [
    'spaces before a number',
    'csv',
    `a\n${' '.repeat(MANY)}1.5\n`,
    { decimal_separator: ',' },
    'numeric',
    'not a number',
  ],
  ['spaces before a date', 'csv', `a\n${' '.repeat(MANY)}1\n`, { date_format: 'DD/MM/YYYY' }, 'date', 'does not match'],
  ['comments that never end', 'xml', `<r>${'<row><!--</row>'.repeat(MANY / 5)}</r>`, {}, 'text', 'the XML ends'],
]) {
  test(`a great many ${what} are refused`, async () => {
    const target = targetOf(parseOptions(name, given), [columnOf('a', { type })], { capture: true });
    const { rows, error } = await readAll(await formatNamed(name), sourceOf(Buffer.from(file)), target);
    assert.match(error?.message ?? rows[0].cause, outcome);
  });
}

test.run();
