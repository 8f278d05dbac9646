// Queries that could stall or sink the sidecar, each beside a one-row query that is asked over and over.
import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import { lines } from '../../support/load.js';
import { timed } from '../bench.js';
import { beside, ONE_ROW_FILE } from '../beside.js';
import { startMadeUpStore } from '../made-up-store.js';

const MB = 2 ** 20;
const HUGE = 60 * MB;

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const file = (key, content) => ({ keys: [key], content: Buffer.from(content) });
const copies = (count, pattern, text) => ({
  keys: times(count, (n) => pattern.replace('*', n)),
  content: gzipSync(text),
});
const manifest = (count, entry) => `{"entries":[${times(count, entry).join()}]}`;

const objects = (files) => [
  ONE_ROW_FILE,
  file('month.csv', `day\n2024-01${' '.repeat(60)}x\n`),
  file(
    'million.csv',
    lines(1_000_000, (n) => n, 'n\n'),
  ),
  copies(files, 'huge-json/*.json.gz', `{"a":"${'x'.repeat(HUGE)}"}\n`),
  copies(files, 'huge-csv/*.csv.gz', `n,a\n1,${'x'.repeat(HUGE)}\n`),
  copies(files, 'huge-xml/*.xml.gz', `<rows><row><a>${'x'.repeat(HUGE)}</a></row></rows>`),
  file('ones.manifest', `{"entries":[${'1,'.repeat(8 * MB)}1]}`),
  file(
    'valid.manifest',
    manifest(950_000, (n) => `{"url":"s3://mybucket/missing/${String(n).padStart(28, '0')}.csv"}`),
  ),
  { keys: times(1000, (n) => `long/${'a'.repeat(200)}${n}.csv`), content: Buffer.from('id\n1\n') },
  {
    keys: times(1000, (n) => `keys/${n}.json`),
    contents: times(1000, (n) => Buffer.from(`{${times(1500, (key) => `"k${n}_${key}":1`)}}`)),
  },
];

const huge = (format) => `s3file.${format}_load('s3://mybucket/huge-${format}/')`;
const lengths = (format) => `SELECT sum(length(a)) FROM ${huge(format)}`;
const MILLION = "SELECT count(*) FROM s3file.csv_load('s3://mybucket/million.csv', columns => 'n int') WHERE";
const list = (path) => `SELECT count(*) FROM s3file.list(${path})`;
const listed = (name) => `SELECT * FROM s3file.csv_load('s3://mybucket/${name}.manifest', manifest => true)`;

/** What it is, its statements (which run at once), and the value or the SQLSTATE that each gives. */
const queries = (files) => [
  [
    'a `date_format` of twenty `FM`s',
    [
      `SELECT * FROM s3file.csv_load('s3://mybucket/month.csv', columns => 'day date', date_format => 'YYYY-MM${' FM'.repeat(20)}DD')`,
    ],
    /^22/,
  ],
  [
    `inferring over ${files} gzip files of one 60 MB record`,
    [`SELECT count(*) FROM (SELECT FROM ${huge('json')} LIMIT 0) t`],
    /^0$/,
  ],
  ['scanning those files', [lengths('json')], new RegExp(`^${files * HUGE}$`)],
  [
    'three such scans at once, of JSON, CSV and XML',
    ['json', 'csv', 'xml'].map(lengths),
    new RegExp(`^${files * HUGE}$`),
  ],
  ['a 16 MB manifest of numbers', [listed('ones')], /^22P04 /],
  ['a valid manifest of 64 MB', [listed('valid')], /^58P01 /],
  ['`NOT IN` of 5,000 values on a million rows', [`${MILLION} n NOT IN (${times(5000, (n) => 7 * n)})`], /^995000$/],
  [
    'AND and OR nested 1,000 deep',
    [`${MILLION} ${times(500, (n) => `n >= 0 AND (n = ${n} OR (`).join('')}n = 500${'))'.repeat(500)}`],
    /^501$/,
  ],
  [
    '`partition_by` of 100,000 names',
    [
      `SELECT * FROM s3file.unload('SELECT 1', 's3://mybucket/out/', format => 'csv', partition_by => '${times(100_000, (n) => `c${n}`)}')`,
    ],
    /^54011 /,
  ],
  ['a glob with a class of 3,900 characters', [list(`'s3://mybucket/long/*[${'b'.repeat(3900)}]'`)], /^0$/],
  [
    'a glob of 100 patterns with 1,900 stars each',
    [list(`'s3://mybucket/long/*${'{0,1,2,3,4,5,6,7,8,9}'.repeat(2)}${'*a'.repeat(1900)}'`)],
    /^0$/,
  ],
  [
    '1,000 JSON files of 1,500 distinct keys',
    ["SELECT * FROM s3file.json_load('s3://mybucket/keys/')"],
    /^(54011|22P04) /,
  ],
];

export default async function (bench) {
  // A hundred, unless --rows asks for a smaller run.
  const files = Math.min(Math.ceil(bench.rows / 20_000), 100);
  const store = await startMadeUpStore(objects(files));
  for (const [what, statements, expected] of queries(files)) {
    async function ask(sidecar, sql) {
      const session = await bench.sessionOn(sidecar);
      const outcome = await session.value(sql).catch(({ code, message }) => `${code} ${message}`);
      assert.match(outcome, expected, `${what}: ${outcome}`);
      await session.end();
    }
    await beside(bench, store, what, async (sidecar) => {
      const { seconds } = await timed(() => Promise.all(statements.map((sql) => ask(sidecar, sql))));
      bench.note(`${what}: its own time`, seconds, 's');
    });
  }
  await store.stop();
}
