// The runner must fail when it should, or no other test means anything.
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as assert from 'uvu/assert';
import { runProgram, tempFolder } from '../support/index.js';
import { test } from '../support/test.js';

const pathTo = (relative) => fileURLToPath(new URL(relative, import.meta.url));

async function runTests(body, ...filters) {
  const root = await tempFolder();
  symlinkSync(pathTo('../support'), join(root, 'support'));
  writeFileSync(join(root, 'package.json'), '{"type": "module"}');
  if (body) writeFileSync(join(root, 'a.test.js'), `import { test } from './support/test.js';\n${body}`);
  const env = { ...process.env, S3FILE_TEST_ROOT: root, S3FILE_TEST_SLOWDOWN: '1' };
  const { status, stdout } = await runProgram([process.execPath, pathTo('../run.js'), ...filters], { env });
  return { outcome: [status, stdout.trimEnd().split('\n').at(-1)], stdout };
}

const PASSES = "test('passes', () => {});";
const CRASHES = `
  import { startPostgres, until } from './support/index.js';
  test('hides a crash', async () => {
    const postgres = await startPostgres({ extension: false });
    const client = await postgres.connect();
    process.kill(Number(await client.value('SELECT pg_backend_pid()')), 'SIGKILL');
    await until(() => postgres.log().includes('terminated'));
  });`;

const FAILURES = {
  'a test fails': [`${PASSES} test('x', () => { throw 'text'; }); test.run();`, '1 passed, 1 failed', 'text'],
  'a test hangs': [
    `test('x', () => new Promise(() => {}), { seconds: 0.1 }); test.run();`,
    '0 passed, 1 failed',
    'Not done',
  ],
  'a hook throws': [
    `test.before(() => { throw Error('early'); }); ${PASSES} test.run();`,
    '0 passed, 2 failed',
    'early',
  ],
  'a file does not load': ['syntax error', '0 passed, 1 failed', 'SyntaxError'],
  'a file never runs its tests': [PASSES, '0 passed, 1 failed', 'test.run()'],
  'a test ends the process': [`test('x', () => process.exit(0)); test.run();`, '0 passed, 1 failed', 'ended before'],
  'there are no tests': ['', '0 passed, 1 failed', 'no tests ran'],
  'PostgreSQL crashes': [`${CRASHES} test.run();`, '1 passed, 1 failed', 'PostgreSQL crashed'],
};

test('passing tests pass', async () => {
  assert.equal((await runTests(`${PASSES} test.run();`)).outcome, [0, '1 passed, 0 failed']);
});

test('a filter that matches nothing fails', async () => {
  assert.equal((await runTests(`${PASSES} test.run();`, 'a.test', 'typo')).outcome, [1, '1 passed, 1 failed']);
});

for (const [when, [body, summary, words]] of Object.entries(FAILURES)) {
  test(`the run fails when ${when}`, async () => {
    const { outcome, stdout } = await runTests(body);
    assert.equal(outcome, [1, summary]);
    assert.match(stdout, words);
  });
}

test.run();
