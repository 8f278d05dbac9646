// A new format or source needs only an entry in a registry, and the SQL that is generated from it. toys.js has three.
import * as assert from 'uvu/assert';
import { ownDatabase, refused } from '../support/database.js';
import { put, runProgram, startSidecar } from '../support/index.js';
import { test } from '../support/test.js';

const TOYS = new URL('toys.js', import.meta.url).href;
const SIGNATURES = new URL('../../dist/tools/install/signatures.js', import.meta.url).href;
const ROOT = 's3://mybucket/extending/';

let db;
let sidecar;

/** In a process of its own, so that this one's registries stay as they are. */
async function updateScript() {
  const script = `import { RELEASE } from '${TOYS}'; import { signaturesOf } from '${SIGNATURES}'; console.log(signaturesOf(RELEASE))`;
  const { stdout, stderr, status } = await runProgram([process.execPath, '--input-type=module', '--eval', script]);
  assert.is(status, 0, stderr);
  return stdout;
}

test.before(async () => {
  sidecar = await startSidecar({ env: { NODE_OPTIONS: `--import=${TOYS}` } });
  db = await ownDatabase();
  await db.query((await updateScript()).replaceAll('MODULE_PATHNAME', () => '$libdir/s3file'));
  await db.query(`ALTER DATABASE ${db.database} SET s3file.sidecar_url = '${sidecar.url}';
    SET s3file.sidecar_url = '${sidecar.url}';
    CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}', branch 'main');
    CREATE SERVER by_two FOREIGN DATA WRAPPER s3file_counter OPTIONS (step '2');
    CREATE USER MAPPING FOR CURRENT_USER SERVER by_two OPTIONS (token 'sesame')`);
});

test.after(async () => {
  await db?.close();
  await sidecar?.stop();
});

test('a new format has a loader and options, and is known to read, to tables and to the other formats', async () => {
  const named = await put(`${ROOT}pairs/day=1/a.pairs`, 'PAIRS\na=1\nb=2\n');
  const unnamed = await put(`${ROOT}unnamed`, 'PAIRS\na:1\nb:2\n');
  await db.query(`IMPORT FOREIGN SCHEMA "." LIMIT TO (pairs) FROM SERVER lake INTO public;
    CREATE FOREIGN TABLE colons () SERVER lake OPTIONS (path '${unnamed}', joiner ':')`);
  for (const from of [`s3file.pairs_load('${named}')`, `s3file.read('${unnamed}', joiner => ':')`, 'colons', 'pairs'])
    assert.equal(await db.rows(`SELECT value FROM ${from} WHERE key = 'b'`), [['2']], from);
  assert.equal(await db.rows('SELECT day, count(*) FROM pairs GROUP BY day'), [['1', '2']]);
  await db.fails("ALTER FOREIGN TABLE colons OPTIONS (SET joiner '')", '22023', 'joiner must not be empty');
  await db.fails("ALTER FOREIGN TABLE colons OPTIONS (ADD joinre ':')", 'HV00D', '"joiner"');
  await db.fails(`SELECT * FROM s3file.csv_load('${unnamed}')`, '22P04', 'is a file of pairs', 'pairs_load');
});

test('a new source with its own servers has a loader, tables, estimates and lines in EXPLAIN', async () => {
  await db.query(`IMPORT FOREIGN SCHEMA "5" FROM SERVER by_two INTO public;
    CREATE FOREIGN TABLE fives () SERVER by_two OPTIONS (start '5')`);
  for (const from of ["s3file.counter_load('5', 'by_two')", 'numbers', 'fives']) {
    assert.equal(await db.rows(`SELECT n FROM ${from} LIMIT 3`), [['5'], ['7'], ['9']], from);
    const [{ Plan }] = JSON.parse(await db.value(`EXPLAIN (FORMAT JSON) SELECT * FROM ${from}`));
    assert.equal([Plan.Step, Plan['Plan Rows']], ['2', 4321], from);
  }
  assert.equal(await db.rows("SELECT name, type FROM s3file.counter_describe('5', 'by_two')"), [['n', 'bigint']]);
  await db.fails("SELECT * FROM s3file.counter_load('5', 'lake')", '42809', 'the wrapper s3file_counter');
});

test("a new source's options are checked when they are set, and its credential is required", async () => {
  await db.fails("ALTER SERVER by_two OPTIONS (SET step '10')", '22023', 'must be a digit');
  await db.fails('ALTER SERVER by_two OPTIONS (DROP step)', 'HV00J', '"step" is required');
  await db.fails("CREATE USER MAPPING FOR PUBLIC SERVER by_two OPTIONS (tokn 'x')", 'HV00D', '"token"');
  await db.fails("CREATE FOREIGN TABLE t (n int) SERVER by_two OPTIONS (start '13')", '22023', 'must not be 13');
  const user = await db.login('extending_user');
  const sql = "SELECT * FROM s3file.counter_load('5', 'by_two') LIMIT 1";
  await user.fails(sql, '42501', 'no USAGE');
  await db.query('GRANT USAGE ON FOREIGN SERVER by_two TO extending_user');
  await user.fails(sql, '42501', 'no user mapping with a token');
  await user.query("CREATE USER MAPPING FOR CURRENT_USER SERVER by_two OPTIONS (token 'sesame')");
  assert.equal(await user.rows(sql), [['5']]);
});

test("a new source over files has a loader and tables, the server's options, and its scope", async () => {
  const folder = `${ROOT}versions/`;
  for (const n of [1, 2, 3]) await put(`${folder}${n}.csv`, `n\n${n}\n`);
  await db.query(`CREATE FOREIGN TABLE two () SERVER lake OPTIONS (path '${folder}', format 'newest', versions '2')`);
  assert.equal(await db.rows(`SELECT * FROM s3file.newest_load('${folder}')`), [['3']]);
  assert.equal(await db.rows(`SELECT * FROM s3file.read('${folder}', format => 'newest')`), [['3']]);
  assert.equal(await db.rows('TABLE two'), [['2'], ['3']]);
  const [{ Plan }] = JSON.parse(
    await db.value('EXPLAIN (ANALYZE, VERBOSE, FORMAT JSON) SELECT * FROM two WHERE n > 2'),
  );
  assert.equal([Plan.Branch, Plan['Handled by Source']], ['main', 'filter']);
  await refused(await db.login('extending_stranger'), `SELECT * FROM s3file.newest_load('${folder}')`);
});

test.run();
