// Whatever the pattern and the filter, what is left unlisted never changes an answer.

import * as assert from 'uvu/assert';
import { proxy, rows, s3 } from '../support/index.js';
import { call, literal } from '../support/load.js';
import { seeded } from '../support/mutate.js';
import { test } from '../support/test.js';

const RUNS = Number(process.env.S3FILE_TEST_RUNS ?? 60);
const HOUR_MS = 3_600_000;
/** Names that sort around the slash, that begin one another, and that cannot be guessed. */
const NAMES = ['a', 'a-b', 'a.b', 'a0', 'ab', 'B', 'a b', 'é', 'x%2Fy'];
const EDGES = ['2023-12-31', '2024-02-28', '2024-09-30'].map(Date.parse);

/** Each is a pattern, the folders for a name, a number and an ISO time, and the time that those folders stand for. */
const LAYOUTS = [
  ['{name}/{n:int}/{at:YYYY/MM/DD}', (name, n, [Y, M, D]) => [`${name}/${n}/${Y}/${M}/${D}`, `${Y}-${M}-${D}`]],
  [
    '{at:YYYY/MM/DD/HH}/{name}/n{n:int}',
    (name, n, [Y, M, D, H]) => [`${Y}/${M}/${D}/${H}/${name}/n0${n}`, `${Y}-${M}-${D} ${H}:00Z`],
  ],
  [
    '{n:int}/dt={at:DD-MM-YYYY}/r={name}',
    (name, n, [Y, M, D]) => [`${n}/dt=${D}-${M}-${Y}/r=${name}`, `${Y}-${M}-${D}`],
  ],
  ['*/{name}+{n:int}/{at:YYYYMM}', (name, n, [Y, M, D]) => [`${D}/${name}+${n}/${Y}${M}/more`, `${Y}-${M}-01`]],
];

test('a filter on named folders gives the rows that PostgreSQL finds among all the keys', async () => {
  const below = seeded(17);
  const { pick } = below;
  const moment = () => new Date(pick(EDGES) + below(72) * HOUR_MS).toISOString();
  const some = (make) => Array.from({ length: pick([1, 2, 3, 12, 90]) }, make).join(', ');
  const time = () =>
    pick([
      () => `date '${moment().slice(0, 10)}'`,
      () => `timestamptz '${moment()}'`,
      () => `timestamptz '${moment()}' + interval '${pick([-1, 1])} microsecond'`,
      () => `timestamp '${moment().slice(0, 19)}'`,
      () => pick(["date 'infinity'", "date '-infinity'", "date '0044-03-15 BC'", "date '20000-01-01'"]),
    ])();
  const name = () => literal(pick([...NAMES, '', '..', 'a/1', 'none']));
  const op = () => pick(['=', '=', '<', '<=', '>', '>=', '<>']);
  const condition = (depth) =>
    depth > 0 && below(4) > 0
      ? `${below(8) === 0 ? 'NOT ' : ''}(${condition(depth - 1)} ${pick(['AND', 'AND', 'OR'])} ${condition(depth - 1)})`
      : pick([
          () => `at ${op()} ${time()}`,
          () => `at BETWEEN ${time()} AND ${time()}`,
          () => `at IN (${some(() => `'${new Date(pick(EDGES) + below(200) * 24 * HOUR_MS).toISOString()}'`)})`,
          () => `name ${op()} ${name()}`,
          () => `name IN (${some(name)})`,
          () => `name LIKE ${pick(["'a%'", "'%b'"])}`,
          () => `n ${op()} ${below(12)}`,
          () => `${pick(['at', 'name'])} IS ${pick(['', 'NOT '])}NULL`,
        ])();

  const content = await s3.bucket.save([Buffer.from('x\n1\n')]);
  let [withRows, narrowed] = [0, 0];
  for (const [index, [folders, place]] of LAYOUTS.entries()) {
    const path = `s3://mybucket/named-fuzz/${index}/`;
    const files = Array.from({ length: 24 }, (_, file) => {
      const values = [pick(NAMES), pick([1, 2, 10])];
      const [folder, at] = place(...values, moment().split(/\D/));
      s3.bucket.set(`named-fuzz/${index}/${folder}/${file}.csv`, content);
      return `(${[`${path}${folder}/${file}.csv`, ...values, at].map(literal)})`;
    });
    const own = folders.includes('HH') ? 'timestamptz' : 'date';
    for (const type of [own, own === 'date' ? 'timestamptz' : 'timestamp']) {
      const from = call('csv_load', path, { folders, columns: `x int, at ${type}`, file_column: 'file' });
      await rows(`SET TimeZone = '${pick(['UTC', 'Asia/Kolkata', 'America/Los_Angeles'])}';
        DROP TABLE IF EXISTS known; CREATE TEMP TABLE known (file text, name text, n int, at ${type});
        INSERT INTO known VALUES ${files}`);
      for (let run = 0; run < RUNS / LAYOUTS.length / 2; run++) {
        const where = `WHERE ${condition(2)} ORDER BY file`;
        const expected = await rows(`SELECT file, name, n, at FROM known ${where}`);
        proxy.requests.length = 0;
        assert.equal(await rows(`SELECT file, name, n, at FROM ${from} ${where}`), expected, `${folders} ${where}`);
        const isWhole = ({ query }) =>
          query.prefix === `named-fuzz/${index}/` && !query.delimiter && !query['max-keys'];
        if (expected.length > 0) withRows++;
        if (expected.length > 0 && !proxy.requests.some(isWhole)) narrowed++;
      }
    }
  }
  assert.ok(
    withRows > RUNS / 2 && narrowed > RUNS / 4,
    `${withRows} had rows, ${narrowed} of them from a narrower listing`,
  );
});

test.run();
