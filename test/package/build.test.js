// What `npm run package` refuses, and its licences. scripts/check-package tries the packages themselves.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { copyright, libraries, licenceOfBundledNode } from '../../scripts/package/bundled.js';
import { ROOT } from '../../scripts/setup/shell.js';
import { runProgram, tempFolder } from '../support/index.js';
import { test } from '../support/test.js';

async function installedNode({ version = 'v99.0.0', variables = {}, licence }) {
  const prefix = await tempFolder();
  await mkdir(join(prefix, 'bin'));
  if (licence) await writeFile(join(prefix, 'LICENSE'), licence);
  return { execPath: join(prefix, 'bin/node'), version, config: { variables } };
}

test('a Node is bundled with its own licence, less the part about npm', async () => {
  const licence = 'Node.js is licensed so:\n- npm, located at deps/npm:\n  its terms\n- zlib:\n  its terms\n';
  const node = await installedNode({ licence, variables: { node_shared: false, node_shared_zlib: 'false' } });
  assert.is(licenceOfBundledNode(node), 'Node.js is licensed so:\n- zlib:\n  its terms\n');
  assert.match(licenceOfBundledNode(await installedNode({ version: 'v20.19.0' })), '\n- OpenSSL, located');
});

test('a Node that is more than its binary, or has no licence, is refused', async () => {
  for (const [installed, reason] of [
    [{ version: 'v20.19.0', variables: { node_shared: true } }, /parts of it are in other files.*nodejs\.org/],
    [{ version: 'v20.19.0', variables: { node_shared_openssl: 'true' } }, /parts of it are in other files/],
    [{}, /without its LICENSE/],
    [{ licence: "Another program's licence" }, /without its LICENSE/],
  ]) {
    const node = await installedNode(installed);
    assert.throws(() => licenceOfBundledNode(node), reason);
  }
});

test('the copyright file names every bundled library, and gives its terms', async () => {
  const text = copyright("Node's terms");
  assert.match(text, `Node.js ${process.versions.node}\n\nNode's terms`);
  for (const library of libraries()) {
    const { name, version, license } = JSON.parse(await readFile(join(ROOT, library, 'package.json'), 'utf8'));
    assert.type(license, 'string', name);
    assert.ok(text.includes(`\n${name} ${version} (${license})`), name);
  }
  assert.ok(text.includes((await readFile(join(ROOT, 'node_modules/hono/LICENSE'), 'utf8')).trim()));
  // Its licence is only in its README.
  assert.ok(text.includes('Gary Court, Derek Perez'));
  assert.not.ok(text.includes('\ntypescript '));
});

test('a PostgreSQL that no Debian package provides is refused', async () => {
  const folder = await tempFolder();
  await writeFile(join(folder, 'pg_config'), '#!/bin/sh\necho /opt/pgsql/lib\n', { mode: 0o755 });
  const script = "import { buildPackage } from './scripts/package/deb.js'; buildPackage(process.argv[1])";
  for (const [name, reason] of [
    ['pg_config', 'in /opt/pgsql/lib, which no Debian package provides'],
    ['missing', 'could not be run'],
  ]) {
    const options = { cwd: ROOT, env: { ...process.env, PG_CONFIG: join(folder, name) } };
    const { status, stderr } = await runProgram(
      [process.execPath, '--input-type=module', '-e', script, folder],
      options,
    );
    assert.is(status, 1);
    assert.match(stderr, reason);
  }
});

test.run();
