// Whatever the sidecar sends, a query gives an error or a well-formed result, and the next one works.

import * as assert from 'uvu/assert';
import { AS_TEXT } from '../../dist/rows/copy.js';
import { PROTOCOL, VERSION } from '../../dist/version.js';
import { bytesOf, frame, framesOf, int, sized, startFakeSidecar } from '../support/fake-sidecar.js';
import {
  connect,
  createDatabase,
  fails,
  put,
  rows,
  runProgram,
  sharedSession,
  tempFolder,
  until,
} from '../support/index.js';
import { mutate, runs, seeded } from '../support/mutate.js';
import { test } from '../support/test.js';

const SMALL = 's3://mybucket/corrupt/small.csv';
const TYPED = 's3://mybucket/corrupt/typed.csv';
const PLAIN = 's3://mybucket/corrupt/plain.csv';
const RECORDS = 's3://mybucket/corrupt/records.jsonl';
const TYPES = {
  text: 'é ash',
  'varchar(3)': 'elm',
  boolean: 't',
  int2: '-7',
  int4: '70000',
  int8: '9000000000',
  float4: '1.5',
  float8: '-2.25',
  numeric: '12345.678',
  'numeric(5,2)': '1.25',
  date: '2024-02-29',
  timestamp: '2024-02-29 01:02:03',
  'timestamp(0)': '2024-02-29 01:02:03',
  timestamptz: '2024-02-29 01:02:03+00',
  time: '01:02:03',
  uuid: '00000000-0000-0000-0000-000000000001',
  bytea: '\\x00ff',
  jsonb: '[1]',
  'int[]': '{1}',
};
const COLUMNS = Object.keys(TYPES).map((type, index) => `c${index} ${type}`);

let fake;
test.before(async () => {
  await put(SMALL, 'v\n1\n2\n');
  await put(RECORDS, '{"id":1,"v":"a","more":2}\n{"id":1}\n{"id":"x"}\n{"id":-1}\n{"id":2,"v":null}\n');
  const good = Object.values(TYPES);
  const lines = [good.map((_, index) => `c${index}`), good, good.map(() => ''), good.with(-1, '{x}'), ['short'], good];
  await put(TYPED, lines.map((line) => `${line.join(';')}\n`).join(''));
  await put(PLAIN, [lines[0], good, lines[2], good].map((line) => `${line.slice(0, 12).join(';')}\n`).join(''));
  fake = await startFakeSidecar();
});
test.after(() => fake.stop());

const useFake = async (session) => (session ?? (await sharedSession())).query(`SET s3file.sidecar_url = '${fake.url}'`);
const scanOf = (type) => `SELECT * FROM s3file.csv_load('${SMALL}'::text) AS t(v ${type})`;

async function stillWorks() {
  fake.on();
  assert.equal(await rows(scanOf('int')), [['1'], ['2']]);
}

const header = (more) =>
  frame('H', JSON.stringify({ fields: [0], dataFields: 1, capture: false, unit: 'line', ...more }));
const batch = (count, ...parts) => frame('R', int(32, count), int(64, 0), ...parts);
const complete = (count) => frame('C', int(64, count));
const row = (...value) => bytesOf(int(16, 1), sized(...value));
const textRow = (text, origin = sized(int(64, 0))) => bytesOf(int(16, 2), int(32, AS_TEXT | text.length), text, origin);
const only = (...parts) => [header(), batch(1, ...parts), complete(1)];
const error = (report) => [frame('E', JSON.stringify(report))];
const numeric = (...words) => only(row(...words.map((word) => int(16, word))));

test('the frames that these tests build are accepted when nothing is wrong', async () => {
  await useFake();
  fake.on('scan', () => bytesOf(header(), batch(2, row('ash'), textRow('elm')), complete(2)));
  assert.equal(await rows(scanOf('text')), [['ash'], ['elm']]);
});

for (const [name, frames, sqlstate = '08P01', type = 'text'] of [
  ['no Complete frame', [header(), batch(1, row('a'))], '08006'],
  ['a count that is too high', [header(), batch(1, row('a')), complete(2)]],
  ['a count that is too low', [header(), batch(1, row('a')), complete(0)]],
  ['a batch with fewer rows than it says', [header(), batch(2 ** 32 - 1, row('a')), complete(2 ** 32 - 1)]],
  ['a batch with more rows than it says', only(row('a'), row('b'))],
  ['a batch with no head', [header(), frame('R', 'x')]],
  ['a negative line', [header(), frame('R', int(32, 1), int(64, -1), row('a')), complete(1)]],
  ['a frame of 4 GB', [header(), 'R', int(32, -1)]],
  ['an unknown frame', [header(), frame('?')]],
  ['rows before the header', [batch(1, row('a')), header(), complete(1)]],
  ['two headers', [header(), header(), complete(0)]],
  ['negative progress', [header(), frame('P', Buffer.alloc(32, 0xff)), complete(0)]],
  ['a row of three fields', only(int(16, 3), sized('a'), sized('b'), sized('c'))],
  ['a field that overruns its frame', only(int(16, 1), int(32, 2), 'a')],
  ['a length of -2', only(int(16, 2), int(32, -2), 'a')],
  ['a text field with no origin', only(int(16, 1), int(32, AS_TEXT | 1), 'a')],
  ['an origin that is too short', only(textRow('a', sized('1234')))],
  ['a cause that overruns its origin', only(textRow('a', sized(int(32, 0), int(32, -1))))],
  ['an invalid row that nothing captures', only(textRow('a', sized(int(32, 0), sized('why'))))],
  ['bad UTF-8', only(row([0xc3, 0x28]))],
  ['half a character', only(row('abcdefgh', [0xe2, 0x82]))],
  ['a NUL', only(row('abc\0efghij'))],
  ['a NUL in a text field', only(textRow('a\0'))],
  ['bad UTF-8 in a text field', only(textRow([0xff])), '22021'],
  ['bad UTF-8 in a notice', [frame('N', [0xff])]],
  ['bad UTF-8 in a path', [header(), frame('F', [0xff])]],
  ['text longer than its column', only(row('abcd')), '08P01', 'varchar(3)'],
  ['binary for a type that takes none', only(row([1], '1')), '08P01', 'jsonb'],
  ['a short integer', only(row(int(16, 1))), '08P01', 'int'],
  ['a long integer', only(row(int(64, 1))), '08P01', 'int'],
  ['an empty boolean', only(row()), '08P01', 'boolean'],
  ['a short UUID', only(row(int(64, 1))), '08P01', 'uuid'],
  ['a date out of range', only(row(int(32, 2 ** 31 - 2))), '22008', 'date'],
  ['a timestamp out of range', only(row(int(64, 2n ** 63n - 2n))), '22008', 'timestamptz'],
  ['a time out of range', only(row(int(64, -1))), '22008', 'time'],
  ['a numeric digit out of range', numeric(1, 0, 0, 0, 10000), '22P03', 'numeric'],
  ['a numeric with missing digits', numeric(65535, 0, 0, 0, 1), '08P01', 'numeric'],
  ['a numeric wider than its column', numeric(1, 1, 0, 0, 1), '22003', 'numeric(3)'],
  ['a header that is not JSON', [frame('H', '{')], '22P02'],
  ['a header that is a number', [frame('H', '1')]],
  ['a header nested without end', [frame('H', '['.repeat(1e6))], '54001'],
  ...[[1], [-1], [1e300], ['0'], [[0]], [0, 0], { 0: 0 }, null].map((fields) => [
    `a header whose fields are ${JSON.stringify(fields)}`,
    [header({ fields }), complete(0)],
  ]),
  ['a header that leaves a column unfilled', [header({ fields: [], dataFields: 0 }), complete(0)]],
  ['a header with too many data fields', [header({ dataFields: 2 }), complete(0)]],
  ['a header that fills a column twice', [header({ invalidColumn: 0 }), complete(0)]],
  ['an error that claims success', error({ sqlstate: '00000', message: 'm' })],
  ['an error with a short code', error({ sqlstate: '2', message: 'm' })],
  ['an error with no message', error({ sqlstate: '22000', message: 1 })],
  ['an error that is an array', error([])],
]) {
  test(name, async () => {
    await useFake();
    fake.on('scan', () => bytesOf(...frames));
    await fails(scanOf(type), sqlstate);
    await stillWorks();
  });
}

test('messages are not format strings', async () => {
  await useFake();
  const text = '%s%n%m';
  const report = { sqlstate: '22000', message: text, detail: text, hint: text };
  fake.on('scan', () => bytesOf(frame('N', text), ...error(report)));
  const { message, detail, hint } = await fails(scanOf('text'), '22000');
  assert.equal([message, detail, hint, (await sharedSession()).notices[0].message], [text, text, text, text]);
});

test('a reply that ends at any offset is an error, whether or not HTTP notices', async () => {
  await useFake();
  const head = `HTTP/1.1 200 OK\r\ns3file-protocol: ${PROTOCOL}\r\n`;
  for (let length = 0, size = 1; length < size; length++) {
    fake.on('scan', (real, response) => {
      size = real.length;
      if (length % 2) return real.subarray(0, length);
      response.socket.end(bytesOf(head, `content-length: ${size}\r\n\r\n`, real.subarray(0, length)));
    });
    await fails(scanOf('int'), '08006', 'before the result was complete');
  }
  await stillWorks();
});

// Node cannot close only the reading side of a socket.
const STOPS_READING = `
import os, socket, sys
server = socket.socket(socket.AF_UNIX)
server.bind(sys.argv[1])
os.chmod(sys.argv[1], 0o666)
server.listen()
print('listening', flush=True)
client, _ = server.accept()
client.shutdown(socket.SHUT_RD)
while client.recv(65536): pass
server.accept()`;

test('a connection that breaks while the request is being sent is not taken for an absent sidecar', async () => {
  const socket = `${await tempFolder()}/deaf.sock`;
  const server = runProgram(['python3', '-c', STOPS_READING, socket]);
  try {
    await until(() => server.output.stdout);
    await rows(`SET s3file.sidecar_url = 'unix:${socket}'`);
    const large = `SELECT * FROM s3file.csv_describe('${SMALL}', null_string => repeat('x', 8000000))`;
    await fails(large, '08006', 'before the result was complete', 'Broken pipe');
  } finally {
    server.child.kill();
  }
});

test('columns that a query cannot have are refused', async () => {
  await useFake();
  const described = (columns) => () =>
    bytesOf(
      header({ fields: [0, 1, 2], dataFields: 3 }),
      batch(
        columns.length,
        ...columns.map(([name, type]) => bytesOf(int(16, 3), sized(name), sized(type), sized('v'))),
      ),
      complete(columns.length),
    );
  for (const [columns, sqlstate] of [
    [[], '08P01'],
    [Array.from({ length: 1601 }, (_, index) => [`c${index}`, 'text']), '08P01'],
    [[['', 'text']], '08P01'],
    [[['v', 'internal']], '42P16'],
    [[['v', 'int; SELECT 1']], '42601'],
  ]) {
    fake.on('columns', described(columns));
    await fails(`SELECT * FROM s3file.csv_load('${SMALL}')`, sqlstate);
  }
  await stillWorks();
});

test('a column that ingest is told to add is a name and a type, and only if it was asked to add any', async () => {
  await useFake();
  await rows('CREATE TEMPORARY TABLE grown (v int)');
  for (const [column, asked, sqlstate] of [
    [{ name: 'w', type: 'int' }, false, '08P01'],
    [{ name: '', type: 'int' }, true, '08P01'],
    [{ name: 'w', type: 'int DEFAULT 1' }, true, '42601'],
    [{ name: 'w', type: 'internal' }, true, '42P16'],
  ]) {
    const matched = [header({ format: 'csv', newColumns: [column] }), batch(1, row('0')), complete(1)];
    fake.on('ingest/match', () => bytesOf(...matched));
    await fails(
      `SELECT s3file.ingest('grown', '${SMALL}', add_columns => ${asked}, on_error => 'skip_file')`,
      sqlstate,
    );
  }
  await stillWorks();
});

for (const [name, raw, sqlstate, words, status] of [
  ['another protocol', 'HTTP/1.1 200 OK\r\ns3file-protocol: 999\r\n\r\nH', '08P01', 'different versions', ['t', 'f']],
  ['a web server', 'HTTP/1.1 404 Not Found\r\ncontent-length: 6\r\n\r\n<html>', '08001', 'status 404', ['f', null]],
  ['something that is not HTTP', 'SSH-2.0-other\r\n', '08001', 'could not reach', ['f', null]],
]) {
  test(`${name} answers`, async () => {
    await useFake();
    const answer = (_, response) => void response.socket.end(raw);
    fake.on('scan', answer);
    await fails(scanOf('text'), sqlstate, words);
    fake.on('status', answer);
    const [[reachable, match, problem]] = await rows('SELECT reachable, versions_match, problem FROM s3file.status()');
    assert.equal([reachable, match], status);
    assert.match(problem, words);
    await stillWorks();
  });
}

test('status() shows a sidecar of another version', async () => {
  await useFake();
  fake.on('status', () => bytesOf(...only(row('99.0.0'))));
  assert.equal(await rows('SELECT * FROM s3file.status()'), [['t', 'f', VERSION, '99.0.0', null]]);
});

const partial = (...fields) => [
  header(),
  frame('G', int(32, 1), int(64, 0), int(16, fields.length), ...fields),
  complete(1),
];
const sum = (high, low, scale) => sized(int(64, high), int(64, low), int(16, scale));

test('the states of a partial row are read exactly, and refused if they are impossible', async () => {
  await useFake();
  const one = sized(int(64, 1));
  const answer = (type, frames) => {
    fake.on('scan', () => bytesOf(...frames));
    return scanOf(type).replace('*', 'sum(v)');
  };
  for (const [state, expected] of [
    [sum(0, 12345, 2), '123.45'],
    [sum(-1, -5, 7), '-0.0000005'],
    [sum(0, 0, 3), '0.000'],
    [sum(-(2n ** 63n), 0, 1), '-17014118346046923173168730371588410572.8'],
    [sum(0, 10, 70), `0.${'0'.repeat(68)}10`],
  ])
    assert.equal(await rows(answer('numeric', partial(state, one))), [[expected]]);
  for (const [type, frames] of [
    ['int', partial(sum(0, 1, 1), one)],
    ['int', partial(sum(1, 1, 0), one)],
    ['numeric', partial(sum(0, 1, 20000), one)],
    ['numeric', partial(one, one)],
    ['numeric', partial(sum(0, 1, 0), sized(int(64, -1)))],
    ['numeric', partial(sum(0, 1, 0), int(32, -1))],
    ['numeric', partial(sum(0, 1, 0))],
    ['numeric', partial(sum(0, 1, 0), bytesOf(one, 'more'))],
  ])
    await fails(answer(type, frames), '08P01');
  answer('int', partial(one));
  await fails(scanOf('int'), '08P01', 'malformed frame');
  await stillWorks();
});

const CAPTURING = `'${TYPED}', columns => '${COLUMNS}', invalid_row_column => 'raw', invalid_reason_column => 'why', file_column => 'f'`;
const INGEST = `DROP TABLE IF EXISTS pg_temp.fed; CREATE TEMPORARY TABLE fed (id int PRIMARY KEY CHECK (id > 0), v text);
  SELECT FROM s3file.ingest('fed', '${RECORDS}', on_conflict => 'update', on_error => 'skip_rows', add_columns => true); TABLE fed`;
const TOKENS = [0, 1, -1, -2, 2 ** 31 - 1, 2 ** 31, AS_TEXT, AS_TEXT + 1, 127].flatMap((n) => [int(32, n), int(8, n)]);

/** Most changes keep the framing, or few would get as far as the values. */
function damaged(reply, random) {
  if (random(8) === 0) return mutate(reply, random, TOKENS);
  const frames = framesOf(reply);
  const rowsFrame = frames.some(([type]) => type === 'G') ? 'G' : 'R';
  const victim = random(4) > 0 ? (frames.findLast(([type]) => type === rowsFrame) ?? frames[0]) : random.pick(frames);
  const tokens = victim[0] === 'H' ? ['0', '1', '9', '-', '[]', 'null', '"'] : TOKENS;
  victim[1] = mutate(victim[1], random, tokens, { keepLength: random(4) > 0 });
  return bytesOf(...frames.map(([type, payload]) => frame(type, payload)));
}

/** Puts every type that has a binary form into it, also those that a CSV scan sends as text. */
async function binaryReply(session) {
  const types = Object.entries(TYPES).slice(0, -2);
  const sends = await session.rows(
    `SELECT encode(record_send(ROW(${types.map(([type, text]) => `'${text}'::${type}`)})), 'hex')`,
  );
  const record = Buffer.from(sends[0][0], 'hex');
  const fields = [];
  for (let at = 8; at < record.length; at += 4 + fields.at(-1).length)
    fields.push(record.subarray(at, at + 4 + record.readInt32BE(at)));
  const described = header({ fields: [...fields.keys()], dataFields: fields.length });
  return bytesOf(described, batch(1, int(16, fields.length), ...fields), complete(1));
}

for (const [name, route, query, { encoding, reply } = {}] of [
  ['a scan', 'scan', `SELECT t, * FROM s3file.csv_load(${CAPTURING}) t`],
  ['a scan in LATIN1', 'scan', `SELECT * FROM s3file.csv_load(${CAPTURING})`, { encoding: 'LATIN1' }],
  [
    'binary values',
    'scan',
    `SELECT * FROM s3file.csv_load('${TYPED}'::text) AS t(${COLUMNS.slice(0, -2)})`,
    { reply: binaryReply },
  ],
  [
    'partial rows',
    'scan',
    `SELECT c0, c2, c8, c10, count(*), sum(c4), sum(c8), avg(c7), min(c9), max(c11)
      FROM s3file.csv_load('${PLAIN}'::text) AS t(${COLUMNS.slice(0, 12)}) GROUP BY 1, 2, 3, 4`,
  ],
  [
    'a rescan',
    'scan',
    `SELECT (SELECT max(t::text) || n FROM s3file.csv_load(${CAPTURING}) t WHERE n > 0) FROM generate_series(1, 3) n`,
  ],
  [
    'ROWS FROM',
    'scan',
    `SELECT * FROM ROWS FROM (s3file.csv_load('${SMALL}'::text) AS (v int), generate_series(1, 2))`,
  ],
  ['columns', 'columns', `EXPLAIN (VERBOSE) SELECT t, * FROM s3file.csv_load(${CAPTURING}) t`],
  // Asking for the columns makes the session forget its earlier estimates.
  [
    'an estimate',
    'estimate',
    `EXPLAIN (COSTS OFF) SELECT * FROM s3file.csv_load('${SMALL}', columns => 'v int'), generate_series(1, 2) n WHERE n = v`,
  ],
  ['a description', 'describe', `SELECT * FROM s3file.csv_describe('${SMALL}')`],
  ['a listing', 'list', "SELECT * FROM s3file.list('s3://mybucket/corrupt/*')"],
  ...['list', 'match', 'scan'].map((route) => [`ingest's ${route}`, `ingest/${route}`, INGEST]),
  ['a fingerprint', 'fingerprint', `SELECT s3file.fingerprint('${SMALL}')`],
  ['progress', 'progress', 'TABLE s3file.progress'],
  ['the status', 'status', 'SELECT * FROM s3file.status()'],
  ['a check', 'check', `SELECT * FROM s3file.check('${SMALL}')`],
]) {
  const fuzz = async () => {
    const session = await connect(encoding && { database: await createDatabase({ encoding }) });
    await useFake(session);
    await session.query("SET client_encoding = 'UTF8'");
    const built = await reply?.(session);
    fake.on(route, (real) => built ?? real);
    const expected = await session.rows(query);
    let damages = 0;
    for (let seed = 0; seed < runs(60); seed++) {
      fake.on(route, (real) => {
        damages++;
        return damaged(built ?? real, seeded(seed));
      });
      // Printing the values makes PostgreSQL read every byte of them.
      const outcome = await session.rows(query).catch((thrown) => thrown);
      if (!Array.isArray(outcome))
        assert.ok(outcome.severity === 'ERROR' && !/^XX/.test(outcome.code), `seed ${seed}: ${outcome.message}`);
    }
    assert.ok(damages >= runs(60), `the query must use the route ${route}`);
    fake.on(route, (real) => built ?? real);
    assert.equal(await session.rows(query), expected);
    await session.end();
  };
  test(`random damage to ${name}`, fuzz, { seconds: 120 + runs(60) / 10 });
}

test.run();
