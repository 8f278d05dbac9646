// One of test/run.js's processes. It runs the files that it is given with uvu, one after another, on shared servers.
import { once } from 'node:events';
import { closeStack, takeProblems, withTimeLimit } from './support/lifecycle.js';

const [root, printing] = process.argv.slice(2);

const none = () => ({ passed: 0, failed: 0, skipped: 0 });
let counts = none();
let current = 'set-up';

// Beside another process, a file's report is held back until it is whole.
const write = process.stdout.write.bind(process.stdout);
const held = [];
if (printing === 'by file') process.stdout.write = (text) => held.push(text) > 0;
const print = () => write(held.splice(0).join(''));
process.on('exit', print);

function fail(what, error) {
  console.log(`\n FAIL  ${current}: ${what}\n${[error?.stack ?? error, error?.detail].join('\n')}`);
  counts.failed++;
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
    counts.passed += passed;
    counts.failed += total - passed;
    counts.skipped += skipped;
  }
}

/** Sends the counts since the last report. */
function report(isLast, whenSent) {
  print();
  process.send({ result: counts, isLast }, whenSent);
  counts = none();
}

async function nextFile() {
  report(false);
  return (await once(process, 'message'))[0].path;
}

globalThis.UVU_DEFER = 1;
globalThis.UVU_QUEUE = [];
process.env.AWS_EC2_METADATA_DISABLED = 'true';
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
process.on('uncaughtException', (error) => fail('an error escaped its test', error));
process.on('disconnect', () => closeStack().finally(() => process.exit(1)));

for (let path = await nextFile(); path; path = await nextFile()) {
  current = path;
  await runFile(path).catch((error) => fail('the file did not run', error));
  for (const problem of takeProblems()) fail(problem);
}
current = 'clean-up';
await closeStack().catch((error) => fail('the servers did not stop', error));
report(true, () => process.exit());
