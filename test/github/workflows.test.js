import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import validator from '@action-validator/core';
import * as assert from 'uvu/assert';
import { parse } from 'yaml';
import { VERSION } from '../../dist/version.js';
import { proxy, runProgram, tempFolder } from '../support/index.js';
import { test } from '../support/test.js';
import { TOKEN } from './stand-in.js';
import { setUp, smallRepository } from './support.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const workflows = await Promise.all(
  ['deploy/github/sync.yml', 'deploy/github/reports.yml', '.github/workflows/release.yml'].map((path) =>
    readFile(join(ROOT, path), 'utf8'),
  ),
);
const [sync, reports, release] = workflows;
const jobsOf = (workflow) => Object.values(parse(workflow).jobs);

/** Runs a step's script as a runner would. `env` must replace all that the step sets. */
function runStep(workflow, name, env) {
  const step = jobsOf(workflow)[0].steps.find((step) => step.name === name);
  assert.equal(
    Object.keys(step.env ?? {}).filter((variable) => !(variable in env)),
    [],
  );
  return runProgram(['bash', '-e', '-c', step.run], { cwd: ROOT, env: { ...process.env, ...env } });
}

test("the workflows fit GitHub's schema", () => {
  for (const workflow of workflows) {
    assert.equal(validator.validateWorkflow(workflow).errors, []);
    assert.not.equal(validator.validateWorkflow(workflow.replace('runs-on', 'run-on')).errors, []);
  }
});

test('only a job that publishes may write, and no expression is pasted into a script', () => {
  const writes = ({ permissions }) => Object.keys(permissions).filter((scope) => permissions[scope] === 'write');
  const jobs = workflows.flatMap(jobsOf);
  assert.equal(jobs.map(writes), [['id-token'], ['id-token'], ['pages', 'id-token'], [], ['contents']]);
  assert.equal(
    jobs.flatMap(({ steps }) => steps).filter(({ run }) => run?.includes('${{')),
    [],
  );
});

test("a release refuses a tag that is not the package's version", async () => {
  const check = (tag) => runStep(release, 'Check the tag', { GITHUB_REF_NAME: tag });
  assert.is((await check(`v${VERSION}`)).status, 0);
  assert.match((await check('v0.0.1')).stdout, `::error::The tag is v0.0.1, but package.json has version ${VERSION}.`);
});

test('the scripts sync across a spent quota, fail on a fault, and build the site', async () => {
  const { github, repository, destination, assertMirrored } = await setUp(smallRepository());
  const env = {
    GITHUB_API_URL: github.url,
    GITHUB_REPOSITORY: repository.name,
    GITHUB_TOKEN: TOKEN,
    PREFIX: destination,
  };
  github.quota.limit = 5;
  const stopped = await runStep(sync, 'Sync', env);
  assert.equal([stopped.status, stopped.stdout.includes('::warning::')], [0, true]);
  Object.assign(github.quota, { limit: 1000, resetAt: 0 });
  assert.is((await runStep(sync, 'Sync', { ...env, GITHUB_TOKEN: 'wrong' })).status, 1);
  assert.is((await runStep(sync, 'Sync', env)).status, 0);
  await assertMirrored();

  const site = await tempFolder();
  const settings = { ENDPOINT: proxy.endpoint, SITE: site, PGOPTIONS: '-c github.until=2026-06-01' };
  const built = await runStep(reports, 'Run the reports', { ...env, ...settings });
  assert.is(built.status, 0, built.stderr);
  assert.match(await readFile(join(site, 'pull-requests/top-reviewers.csv'), 'utf8'), '\r\nuser-2,1,1,1,0\r\n');
});

test.run();
