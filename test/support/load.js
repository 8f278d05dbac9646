// Shorthand for tests of the loaders.
import * as assert from 'uvu/assert';
import { fails, forgetLateRequests, put, sharedSession, startSidecar, table } from './index.js';
import { onTestEnd } from './lifecycle.js';

export const literal = (text) => `'${String(text).replaceAll("'", "''")}'`;

/** The call of a loader, or of its describing twin, with named arguments. */
export function call(name, path, args = {}) {
  const named = Object.entries(args).map(([key, value]) => `, ${key} => ${literal(value)}`);
  return `s3file.${name}(${literal(path)}${named.join('')})`;
}

let files = 0;

/** Stores `content` under a new key, and gives the call that loads it. */
export async function loaded(format, content, args) {
  return call(`${format}_load`, await put(`loaded/${++files}.${format}`, content), args);
}

export const selectAll = async (format, content, args) => `SELECT * FROM ${await loaded(format, content, args)}`;

/** The messages of the notices that the test's session has received. */
export const notices = async () => (await sharedSession()).notices.map(({ message }) => message);

const splitters = new Map();
const usedInTest = new Set();

onTestEnd(async () => {
  for (const sidecar of usedInTest) await forgetLateRequests(sidecar);
  usedInTest.clear();
});

/** Makes the test's session read through a sidecar that cuts files into ranges of this size. */
export async function splitEvery(bytes) {
  if (!splitters.has(bytes)) splitters.set(bytes, startSidecar({ args: ['--split-bytes', bytes] }));
  const sidecar = await splitters.get(bytes);
  usedInTest.add(sidecar);
  await (await sharedSession()).query(`SET s3file.sidecar_url = ${literal(sidecar.url)}`);
}

/** A header and `count` lines. */
export const lines = (count, line, head = '') =>
  `${head}${Array.from({ length: count }, (_, index) => `${line(index)}\n`).join('')}`;

/**
 * Declares one test for each `[name, content, args, expected]`, run whole and then in tiny ranges. `expected` is
 * the header and the rows; or `{ error: [sqlstate, ...words] }`. It may have `types` and `notice` too.
 */
export function fileTests(test, format, cases) {
  for (const [name, content, args, expected] of cases) {
    test(name, async () => {
      const query = await selectAll(format, content, args);
      const { error, types, notice, result = expected } = expected;
      for (const split of [undefined, 6]) {
        if (split) await splitEvery(split);
        if (error) await fails(query, ...error);
        else {
          const found = await table(query);
          assert.equal([found.columns, ...found.rows], result);
          if (types) assert.equal(found.types, types);
        }
      }
      if (error) return;
      const said = await notices();
      assert.is(said.length, notice ? 2 : 0, said.join('\n'));
      if (notice) assert.match(said[0], notice);
    });
  }
}
