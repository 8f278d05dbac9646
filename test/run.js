// Runs every test/**/*.test.js. Arguments choose files by part of their path: `node test/run.js sql/csv store`.
// The files are dealt to a few processes (test/run-files.js), each with its own PostgreSQL, sidecar and store.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { pathToFileURL } from 'node:url';

const root = new URL(
  './',
  process.env.S3FILE_TEST_ROOT ? pathToFileURL(`${process.env.S3FILE_TEST_ROOT}/`) : import.meta.url,
);
const filters = process.argv.slice(2).map((filter) => filter.replace(/^(\.\/)?test\//, ''));
const all = readdirSync(root, { recursive: true }).filter((path) => path.endsWith('.test.js'));
// A folder's name means that folder, not every path that holds the word.
const matches = (path, filter) =>
  all.some((other) => other.startsWith(`${filter}/`)) ? path.startsWith(`${filter}/`) : path.includes(filter);
/**
 * The first builds the last release, which later files need too. The others are slow and would come near the end,
 * where one process would have to finish them alone.
 */
const FIRST = ['sql/upgrade.test.js', 'store/proxy.test.js', 'store/credentials.test.js'];
const files = [...new Set([...FIRST.filter((path) => all.includes(path)), ...all.sort()])].filter(
  (path) => filters.length === 0 || filters.some((filter) => matches(path, filter)),
);

/** Starting a set of servers is worth it only for several files. A process often waits, so there is one more than cores. */
const FILES_PER_PROCESS = 5;
const processes = Number(
  process.env.S3FILE_TEST_PROCESSES ??
    Math.min(3, availableParallelism() + 1, Math.ceil(files.length / FILES_PER_PROCESS)),
);

const counts = { passed: 0, failed: 0, skipped: 0 };
const failedFiles = new Set();

function fail(where, what) {
  console.log(`\n FAIL  ${where}: ${what}`);
  counts.failed++;
  failedFiles.add(where);
}

/** Gives one process the next file whenever it asks. */
async function runProcess() {
  const child = fork(new URL('run-files.js', import.meta.url), [root.href, processes > 1 ? 'by file' : 'at once']);
  let current = 'set-up';
  let finished = false;
  child.on('message', ({ result, isLast }) => {
    for (const name of Object.keys(counts)) counts[name] += result[name];
    if (result.failed > 0) failedFiles.add(current);
    finished = isLast;
    if (isLast) return;
    const path = files.shift();
    current = path ?? 'clean-up';
    child.send({ path });
  });
  await once(child, 'close');
  // A test that calls process.exit() must not pass for success.
  if (!finished) fail(current, 'the process ended before its tests did');
}

for (const filter of filters)
  if (!all.some((path) => matches(path, filter))) fail('set-up', `no test file matches "${filter}"`);
await Promise.all(Array.from({ length: processes }, runProcess));
for (const path of files) fail(path, 'no process was left to run it');
if (counts.passed + counts.failed === 0) fail('set-up', 'no tests ran');

if (failedFiles.size > 0) console.log(`\nFailures in: ${[...failedFiles].join(', ')}`);
if (counts.skipped > 0) console.log(`\n${counts.skipped} skipped`);
console.log(`\n${counts.passed} passed, ${counts.failed} failed`);
process.exitCode = counts.failed ? 1 : 0;
