// Runs every test/**/*.test.js with uvu, in one process, so that all share one PostgreSQL and one sidecar.
// Arguments choose files by part of their path: `node test/run.js sql/csv store`.
import { readdirSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { closeStack, takeProblems, withTimeLimit } from './support/lifecycle.js';

const root = new URL(
  './',
  process.env.S3FILE_TEST_ROOT ? pathToFileURL(`${process.env.S3FILE_TEST_ROOT}/`) : import.meta.url,
);
const filters = process.argv.slice(2).map((filter) => filter.replace(/^(\.\/)?test\//, ''));
const all = readdirSync(root, { recursive: true }).filter((path) => path.endsWith('.test.js'));
// A folder's name means that folder, not every path that holds the word.
const matches = (path, filter) =>
  all.some((other) => other.startsWith(`${filter}/`)) ? path.startsWith(`${filter}/`) : path.includes(filter);
const files = all.filter((path) => filters.length === 0 || filters.some((filter) => matches(path, filter))).sort();

const counts = { passed: 0, failed: 0, skipped: 0 };
const failedFiles = new Set();
let current = 'set-up';

function fail(what, error) {
  console.log(`\n FAIL  ${current}: ${what}\n${[error?.stack ?? error, error?.detail].join('\n')}`);
  counts.failed++;
  failedFiles.add(current);
}

async function runFile(path) {
  const suites = [];
  globalThis.UVU_QUEUE[0] = suites;
  console.log(path);
  await withTimeLimit(() => import(new URL(path, root)))();
  if (suites.length === 0) throw new Error('It ran no tests. Does it end with test.run()?');
  for (const suite of suites) {
    const [errors, passed, skipped, total] = await suite();
    if (errors !== true) console.log(`\n${errors}`);
    if (passed < total) failedFiles.add(path);
    counts.passed += passed;
    counts.failed += total - passed;
    counts.skipped += skipped;
  }
}

globalThis.UVU_DEFER = 1;
globalThis.UVU_QUEUE = [];
process.env.AWS_EC2_METADATA_DISABLED = 'true';
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
process.on('uncaughtException', (error) => fail('an error escaped its test', error));
// A test that calls process.exit() must not pass for success.
let finished = false;
process.on('exit', () => {
  if (!finished) process.exitCode = 1;
});

for (const filter of filters) if (!all.some((path) => matches(path, filter))) fail(`no test file matches "${filter}"`);
for (current of files) {
  await runFile(current).catch((error) => fail('the file did not run', error));
  for (const problem of takeProblems()) fail(problem);
}
current = 'clean-up';
await closeStack().catch((error) => fail('the servers did not stop', error));
if (counts.passed + counts.failed === 0) fail('no tests ran');

if (failedFiles.size > 0) console.log(`\nFailures in: ${[...failedFiles].join(', ')}`);
if (counts.skipped > 0) console.log(`\n${counts.skipped} skipped`);
finished = true;
process.stdout.write(`\n${counts.passed} passed, ${counts.failed} failed\n`, () => process.exit(counts.failed ? 1 : 0));
