import { existsSync, readdirSync, readFileSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as assert from 'uvu/assert';
import { S3FILE } from '../../dist/tools/sandbox/sidecar.js';
import { proxy, put, runProgram, tempFolder, until } from '../support/index.js';
import { test } from '../support/test.js';

const ROOT = fileURLToPath(new URL('../../', import.meta.url));
const sandbox = (args, options) => runProgram([...S3FILE, 'sandbox', ...args], options);
const query = (sql) => ['--', 'psql', '-XAt', '-c', sql];

/** Prints the sandbox's folder, and the processes of its sidecar and its PostgreSQL. */
const SHOW_PARTS = `echo "$(dirname "$PGHOST") $S3FILE_SIDECAR_PID $(psql -XAtc "SELECT split_part(pg_read_file('postmaster.pid'), chr(10), 1)")"`;

function isRunning(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

function leftovers(shown) {
  const [, folder, ...pids] = /^(\/\S+) (\d+) (\d+)$/m.exec(shown);
  return [...[folder].filter(existsSync), ...pids.filter(isRunning)];
}

async function folderWithFile() {
  const folder = await tempFolder();
  writeFileSync(join(folder, 'own.csv'), 'a,b\n1,2\n');
  return folder;
}

test('with no command, it shows the examples and their results', async () => {
  const { status, stdout } = await sandbox([]);
  assert.is(status, 0);
  assert.fixture(stdout, readFileSync(new URL('examples.out', import.meta.url), 'utf8'));
});

test("with no command, it shows the first rows of the user's files", async () => {
  const { status, stdout } = await sandbox(['--files', await folderWithFile()]);
  assert.is(status, 0);
  assert.match(stdout, /csv_load\('s3:\/\/mybucket\/own.csv'\).* 1 \| 2\n/s);
});

test("COPY takes an s3:// path as a session's first statement", async () => {
  const { stdout, stderr } = await sandbox(query("COPY (VALUES (1), (2)) TO 's3://mybucket/first.csv'"));
  assert.is(stdout, 'COPY 2\n', stderr);
});

test("it passes on the command's input, output and status, and leaves nothing behind", async () => {
  const { status, stdout, stderr } = await sandbox(['--', 'sh', '-c', `cat; ${SHOW_PARTS} >&2; exit 7`], {
    input: 'in',
  });
  assert.equal([status, stdout, leftovers(stderr)], [7, 'in', []]);
});

test('a command that is missing or killed has the status that a shell gives it', async () => {
  const missing = await sandbox(['--', 'no-such-command']);
  assert.is(missing.status, 127);
  assert.match(missing.stderr, 'no-such-command: command not found');
  assert.is((await sandbox(['--', 'sh', '-c', 'kill -KILL $$'])).status, 137);
});

test("the caller's own PostgreSQL and AWS settings do not leak in", async () => {
  const cwd = await tempFolder();
  const own = { PGSERVICE: 'own', PGUSER: 'own', PGDATABASE: 'own', AWS_PROFILE: 'own', AWS_SESSION_TOKEN: 'own' };
  const script = `pwd -P; env | grep =own$; command -v s3file >/dev/null && s3file sandbox --help | grep -c -m1 Usage
    psql -XAt -c "SELECT current_setting('is_superuser'), getdatabaseencoding(), count(*)
                  FROM s3file.txt_load('s3://mybucket/messages.txt')"`;
  const { stdout } = await sandbox(['--', 'sh', '-c', script], { cwd, env: { ...process.env, ...own } });
  assert.is(stdout, `${realpathSync(cwd)}\n1\non|UTF8|2\n`);
});

test('other users cannot reach its PostgreSQL', async () => {
  const script = `stat -c %a "$PGHOST"; psql -XAtc 'SHOW listen_addresses'`;
  assert.is((await sandbox(['--', 'sh', '-c', script])).stdout, '700\n\n');
});

test("its S3 server needs keys that are new each time, and are in no process's arguments", async () => {
  const script = `"$0" -e "fetch(process.env.AWS_ENDPOINT_URL + '/mybucket/data.csv').then((r) => console.log(r.status))"
    echo "$AWS_ACCESS_KEY_ID"; echo "$AWS_SECRET_ACCESS_KEY"; echo "$no_proxy"
    for pid in $PPID $S3FILE_SIDECAR_PID $(cat /proc/$PPID/task/*/children); do cat /proc/$pid/cmdline; done`;
  const env = { ...process.env, HTTP_PROXY: proxy.endpoint, no_proxy: 'own.test' };
  const secrets = new Set();
  for (let run = 0; run < 2; run++) {
    const { stdout } = await sandbox(['--', 'sh', '-c', script, process.execPath], { env });
    const [status, id, secret, exempt, ...rest] = stdout.split('\n');
    assert.equal([status, exempt], ['403', 'own.test,127.0.0.1']);
    assert.match(rest.join(), 'serve');
    assert.not.match(rest.join(), new RegExp(`${id}|${secret}`));
    secrets.add(secret);
  }
  assert.is(secrets.size, 2);
});

test('contrib extensions work, and dblink finds the same server', async () => {
  const sql = `CREATE EXTENSION file_fdw; CREATE EXTENSION postgres_fdw; CREATE EXTENSION dblink;
    SELECT t.path = current_setting('data_directory') FROM dblink('', 'SHOW data_directory') AS t(path text)`;
  assert.is((await sandbox(['--', 'psql', '-XqAt', '-c', sql])).stdout, 't\n');
});

test('--files is relative to the caller, and writes to the bucket leave the folder as it was', async () => {
  const folder = await folderWithFile();
  const before = statSync(join(folder, 'own.csv')).ctimeMs;
  const read = `psql -XAtc "SELECT * FROM s3file.csv_load('s3://mybucket/own.csv')"`;
  const write = `psql -XAtc "SELECT FROM s3file.unload('SELECT 3 a, 4 b', 's3://mybucket/own.csv', overwrite => true)"`;
  const script = `${read}; ${write} >/dev/null; ${read}`;
  const { stdout } = await sandbox(['--files', '.', '--', 'sh', '-c', script], { cwd: folder });
  assert.is(stdout, '1|2\n3|4\n');
  assert.equal([readdirSync(folder), statSync(join(folder, 'own.csv')).ctimeMs], [['own.csv'], before]);
});

test("--endpoint reads that service, with the caller's credentials", async () => {
  const path = await put('sandbox/elsewhere.txt', 'from elsewhere');
  const env = { ...process.env, AWS_ACCESS_KEY_ID: 'callers-key', AWS_ENDPOINT_URL: undefined };
  const args = ['--endpoint', proxy.endpoint, ...query(`SELECT * FROM s3file.txt_load('${path}')`)];
  assert.is((await sandbox(args, { env })).stdout, 'from elsewhere\n');
  assert.match(proxy.gets('sandbox/')[0].headers.authorization, 'Credential=callers-key/');
});

test('bad flags and a missing PostgreSQL are explained', async () => {
  for (const [args, words, env] of [
    [['--files', join(ROOT, 'package.json')], 'is not a folder'],
    [['--files', 'no/such/folder'], 'is not a folder'],
    [['--endpoint', 'localhost:9000'], 'not an http or https URL'],
    [['--files', '.', '--endpoint', proxy.endpoint], 'cannot be used with'],
    [[], 'no-pg-config was not found', { PG_CONFIG: 'no-pg-config' }],
  ]) {
    const { status, stdout, stderr } = await sandbox(args, { env: { ...process.env, ...env } });
    assert.equal([status, stdout], [1, '']);
    assert.match(stderr, words);
  }
});

for (const [signal, status] of Object.entries({ SIGINT: 130, SIGTERM: 143, SIGHUP: 129 })) {
  test(`${signal} stops the command and everything else`, async () => {
    const running = sandbox(['--', 'sh', '-c', `${SHOW_PARTS}; exec sleep 60`]);
    await until(() => running.output.stdout);
    assert.is(leftovers(running.output.stdout).length, 3);
    running.child.kill(signal);
    const result = await running;
    assert.equal([result.status, leftovers(result.stdout)], [status, []]);
  });
}

test('even SIGKILL leaves nothing behind', async () => {
  const { stdout, signal } = await sandbox(['--', 'sh', '-c', `${SHOW_PARTS}; kill -KILL $PPID`]);
  assert.is(signal, 'SIGKILL');
  await until(() => leftovers(stdout).length === 0);
});

test("npm start runs in the caller's folder, and adds nothing to the output", async () => {
  const folder = await folderWithFile();
  const cwd = dirname(folder);
  const script = `pwd -P; psql -XAtc "SELECT b FROM s3file.csv_load('s3://mybucket/own.csv')"; exit 3`;
  const args = ['--files', relative(cwd, folder), '--', 'sh', '-c', script];
  const { status, stdout } = await runProgram(['npm', '--prefix', ROOT, 'start', '--silent', '--', ...args], { cwd });
  assert.equal([status, stdout], [3, `${realpathSync(cwd)}\n2\n`]);
});

test.run();
