// Exports that a real build of 0.1.0 wrote, whose manifests say nothing of their columns, can be added to.
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { provideRelease } from '../../scripts/setup/released.js';
import { fails, get, rows, runProgram, sharedPostgres } from '../support/index.js';
import { test } from '../support/test.js';
import { APPEND, archiveIn, BY_K, PARTITIONS } from './unload-support.js';

const { B, call, assertHolds, keysIn } = archiveIn('released');

const LIST = 'i, nullif(i / 4.0, 0.5)::numeric(9,2) AS total, \'a, "b"\' || i AS note, ARRAY[i] AS list, i > 1 AS "2"';
const K = "timestamptz '2024-01-01 00:00+00' + i % 3 * interval '1 day' AS k";
const query = (from, to, list = LIST, k = K) => `SELECT ${k}, ${list} FROM generate_series(${from}, ${to}) i`;

const EXPORTS = {
  parquet: ['parquet', ['--partition-by', 'k'], BY_K],
  csv: [
    'csv',
    ['--partition-by', 'k', '--compression', 'gzip', '--delimiter', ';'],
    `${BY_K}, compression => 'gzip', delimiter => ';'`,
  ],
  json: ['json', ['--partition-by', 'k', '--compression', 'zstd'], `${BY_K}, compression => 'zstd'`],
  bare: ['csv', ['--no-header', '--null-string', 'NA'], ", header => false, null_string => 'NA'"],
};

test.before(async () => {
  const s3file = join(provideRelease(), 'bin/s3file.js');
  const env = { ...process.env, ...(await sharedPostgres()).env, PGTZ: 'Asia/Tokyo' };
  for (const [folder, [format, flags]] of Object.entries(EXPORTS)) {
    const command = [process.execPath, s3file, 'unload', query(1, 3), `${B}/${folder}/`, '--format', format, ...flags];
    const { status, stderr } = await runProgram(command, { env });
    assert.is(status, 0, stderr);
    assert.equal(JSON.parse(await get(`${B}/${folder}/_manifest.json`)).author.version, '0.1.0');
  }
});

for (const folder of ['parquet', 'csv', 'json']) {
  const [format, , more] = EXPORTS[folder];

  test(`${format}: rows that do not fit its files are refused`, async () => {
    const refused = (sql, words, options = more) => fails(call(sql, folder, options + APPEND, format), '42804', words);
    await refused(query(4, 4, LIST.replace('AS note', 'AS remark')), 'Select the same columns');
    await refused(query(4, 4, `${LIST.slice('i, '.length)}, i`), 'Select the same columns');
    await refused(query(4, 4, `${LIST}, 1 AS more`), 'Select the same columns');
    for (const type of ['int', 'numeric(9,1)'])
      await refused(query(4, 4, LIST.replace('numeric(9,2)', type)), 'Column "total"');
    await refused(query(4, 4, LIST.replace('ARRAY[i]', 'i')), 'Column "list"');
    await refused(query(4, 4, LIST, "date '2024-01-01' AS k"), 'Column "k" has "2024-01-0');
    await refused(query(4, 4), 'partitioned by "k"', more.replace(BY_K, ''));
    await fails(call(query(4, 4), folder, BY_K + APPEND, 'xlsx'), '42804', 'Its files end in');
    if (format !== 'csv') return;
    await refused(query(4, 4), 'the same delimiter', more.replace("';'", "','"));
    await refused(query(4, 4), 'have a header', `${more}, header => false`);
  });

  test(`${format}: it stays whole through an append, and its partitions can be replaced`, async () => {
    const before = keysIn(folder);
    const [first, second] = format === 'csv' ? [PARTITIONS, APPEND] : [APPEND, PARTITIONS];
    await rows(call(query(4, 4), folder, more + first, format));
    await assertHolds(folder, first === APPEND ? '1,2,3,4' : '2,3,4', format);
    await rows(call(query(7, 7), folder, more + second, format));
    await assertHolds(folder, second === APPEND ? '2,3,4,7' : '2,3,7', format);
    assert.is(before.filter((key) => !keysIn(folder).includes(key)).length, 1);
    const whole = `SELECT k::timestamptz, total::numeric(9,2), note FROM s3file.${format}_load('${B}/${folder}/') WHERE i::int < 4 ORDER BY i`;
    assert.equal(await rows(whole), await rows(`SELECT k, total, note FROM (${query(2, 3)}) q`));
    await fails(call(query(8, 8, LIST.replace('i,', 'i::bigint,')), folder, more + APPEND, format), '42804');
  });
}

test('a CSV without a header is checked by its values', async () => {
  const [format, , more] = EXPORTS.bare;
  const refused = (sql, options, words) => fails(call(sql, 'bare', options + APPEND, format), '42804', words);
  await refused(query(4, 4), ", null_string => 'NA'", 'the same delimiter and header');
  await refused(query(4, 4), ', header => false', 'null_string');
  await refused(query(4, 4, `${LIST}, 1 AS more`), more, 'Its files begin with');
  await rows(call(query(4, 4), 'bare', more + APPEND));
  const read = `s3file.csv_load('${B}/bare/', header => false, columns => 'k text, i int, a text, b text, c text, d text')`;
  assert.equal((await rows(`SELECT i FROM ${read}`)).flat(), ['1', '2', '3', '4']);
});

test.run();
