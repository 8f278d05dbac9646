// The whole pipeline on the stand-in's data. It runs inside the sandbox: npm start -- -- node test/github/demo.js [SITE]

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { inventHistory } from './history.js';
import { startGitHub, TOKEN } from './stand-in.js';

const PREFIX = 's3://mybucket/github-demo/';
const REPORTS = fileURLToPath(new URL('../../sql/github', import.meta.url));
const [site = 'site'] = process.argv.slice(2);

const github = await startGitHub(inventHistory(Math.floor(Date.now() / 1000)));
const { name } = github.repository;
const commands = [
  ['s3file', 'sync', 'github', name, PREFIX, '--api-url', github.url],
  ['psql', '-Xq', '-v', `prefix=${PREFIX}`, '-f', `${REPORTS}/_views.sql`],
  ['s3file', 'report', REPORTS, '--out', site, '--title', name],
];
for (const [program, ...args] of commands) {
  console.error(`\n$ ${program} ${args.join(' ')}`);
  const child = spawn(program, args, { stdio: 'inherit', env: { ...process.env, GITHUB_TOKEN: TOKEN } });
  const [status] = await once(child, 'close');
  if (status !== 0) process.exit(status ?? 1);
}
github.close();
