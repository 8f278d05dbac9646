// Each folder of test/cases holds an input and a case.json: a loader, its arguments, and the result or the error's words.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as assert from 'uvu/assert';
import { put, table } from '../support/index.js';
import { call, splitEvery } from '../support/load.js';
import { test } from '../support/test.js';

const CASES = fileURLToPath(new URL('../cases', import.meta.url));

/** `or_error` has the words of an error that would do as well as the rows. */
async function check(query, expected) {
  const actual = await table(query).catch((thrown) => thrown);
  const words = expected.error ?? expected.or_error;
  if (actual instanceof Error) {
    if (!words) throw actual;
    const said = [actual.message, actual.detail, actual.hint].join('\n').toLowerCase();
    for (const word of words) assert.match(said, word.toLowerCase());
    return;
  }
  assert.not(expected.error, 'it gave no error');
  if (expected.columns) assert.equal(actual.columns, expected.columns);
  if (expected.types) assert.equal(actual.types, expected.types);
  if (expected.rows) assert.equal(actual.rows, expected.rows);
  else assert.is(actual.rows.length, expected.row_count);
}

for (const [number, name] of readdirSync(CASES).entries()) {
  test(name, async () => {
    const folder = join(CASES, name);
    const expected = JSON.parse(readFileSync(join(folder, 'case.json'), 'utf8'));
    const files = readdirSync(folder, { recursive: true }).filter((file) => statSync(join(folder, file)).isFile());
    // Not under the case's name, which would put the expected words into the error.
    for (const file of files) await put(`cases/${number}/${file}`, readFileSync(join(folder, file)));
    const input = expected.path ?? files.find((file) => file.startsWith('input'));
    const query = `SELECT * FROM ${call(expected.function, `s3://mybucket/cases/${number}/${input}`, expected.args)}`;
    await check(query, expected);
    await splitEvery(14);
    await check(query, expected);
  });
}

test.run();
