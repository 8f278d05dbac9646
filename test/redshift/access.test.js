// Who may connect, as whom, over what, and where the files may go.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { makeCertificate } from '../support/certificate.js';
import {
  connect,
  fails,
  keys,
  proxy,
  rows,
  sharedPostgres,
  sharedSidecar,
  startSidecar,
  tempFolder,
  until,
  value,
} from '../support/index.js';
import { test } from '../support/test.js';
import { admin, createServer, LOCATION, load, PASSWORD, redshift } from './support.js';

const sum = (server) => `SELECT sum(id) FROM ${load('SELECT id FROM sales WHERE id <= 3', server)}`;

async function asNewRole(role, body) {
  await rows(`CREATE ROLE ${role} LOGIN`);
  const session = await connect({ user: role });
  await body(session).finally(() => session.end());
}

test('a role needs USAGE and a mapping with a password, before any connection and in cached plans', () =>
  asNewRole('rs_analyst', async (analyst) => {
    await rows(`${createServer('guarded', { unload_location: null }, null)};
      CREATE FOREIGN TABLE guarded_sales (id int) SERVER guarded OPTIONS (table_name 'sales');
      GRANT SELECT ON guarded_sales TO rs_analyst`);
    const refused = async (words) => {
      for (const sql of [
        sum('guarded'),
        'SELECT * FROM guarded_sales',
        'EXPLAIN SELECT * FROM guarded_sales',
        "SELECT * FROM s3file.redshift_describe('SELECT 1', 'guarded')",
      ])
        await analyst.fails(sql, '42501', words);
    };
    await refused('no USAGE');
    await rows('GRANT USAGE ON FOREIGN SERVER guarded TO rs_analyst');
    await refused('user mapping with a password');
    await analyst.query("CREATE USER MAPPING FOR CURRENT_USER SERVER guarded OPTIONS (user 'reader')");
    await refused('user mapping with a password');
    await fails(sum('guarded'), '42501', 'user mapping with a password');
    await fails(
      'IMPORT FOREIGN SCHEMA public FROM SERVER guarded INTO public',
      '42501',
      'user mapping with a password',
    );
    assert.equal(redshift.statements, []);

    await analyst.query(
      `ALTER USER MAPPING FOR CURRENT_USER SERVER guarded OPTIONS (password '${PASSWORD}'); PREPARE total AS ${sum('guarded')}`,
    );
    assert.is(await analyst.value('EXECUTE total'), '6');
    // Nothing that one password opened serves another.
    await analyst.query("ALTER USER MAPPING FOR CURRENT_USER SERVER guarded OPTIONS (SET password 'wrong')");
    for (const sql of ['EXECUTE total', `${sum('guarded')} LIMIT 0`])
      await analyst.fails(sql, '28P01', 'server "guarded"');
    await rows('REVOKE USAGE ON FOREIGN SERVER guarded FROM rs_analyst');
    await analyst.fails('EXECUTE total', '42501', 'no USAGE');
  }));

test("through a view, a table is read with the owner's rights and a function with the caller's", () =>
  asNewRole('rs_viewer', async (viewer) => {
    await rows(`CREATE VIEW over_table AS SELECT sum(id) FROM rs.sales; CREATE VIEW over_call AS ${sum('warehouse')};
      GRANT SELECT ON over_table, over_call TO rs_viewer`);
    assert.is(await viewer.value('SELECT * FROM over_table'), '12502500');
    await viewer.fails('SELECT * FROM over_call', '42501', 'no USAGE');
  }));

test('the unload location must lie under a writable server of the role, whose credentials are used', () =>
  asNewRole('rs_unloader', async (unloader) => {
    await rows('GRANT USAGE ON FOREIGN SERVER warehouse TO rs_unloader');
    await unloader.fails(sum('warehouse'), '42501', `permission denied for ${LOCATION}`);
    await rows(`CREATE SERVER rs_lake FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/redshift/');
      CREATE USER MAPPING FOR rs_unloader SERVER rs_lake OPTIONS (access_key_id 'UNLOADER', secret_access_key 'dummy');
      GRANT USAGE ON FOREIGN SERVER rs_lake TO rs_unloader`);
    await unloader.fails(sum('warehouse'), '42501', 'no writable foreign server');
    await rows("ALTER SERVER rs_lake OPTIONS (writable 'true')");
    for (const [at, location] of ['s3://mybucket/redshift-private/', 's3://mybucket/redshift/../private/'].entries()) {
      await rows(
        `${createServer(`astray_${at}`, { unload_location: location })}; GRANT USAGE ON FOREIGN SERVER astray_${at} TO rs_unloader`,
      );
      await unloader.fails(sum(`astray_${at}`), '42501', 'permission denied for');
    }
    assert.equal([redshift.unloads, proxy.requests], [[], []]);

    assert.is(await unloader.value(sum('warehouse')), '6');
    assert.equal([redshift.unloads.length, unloader.notices, keys(LOCATION)], [1, [], []]);
    assert.ok(proxy.requests.every(({ headers }) => headers.authorization.includes('Credential=UNLOADER/')));
    await rows('DROP SERVER rs_lake CASCADE');
  }));

test("the sidecar's address and environment lend a role nothing", () =>
  asNewRole('rs_borrower', async (borrower) => {
    const rules = await admin.value('SHOW hba_file');
    writeFileSync(rules, `host all trusted 127.0.0.1/32 trust\n${readFileSync(rules)}`);
    await admin.query('CREATE ROLE trusted LOGIN IN ROLE pg_read_all_data; SELECT pg_reload_conf()');
    await rows(`${createServer('trusting', { unload_location: null }, null)}; GRANT USAGE ON FOREIGN SERVER trusting TO rs_borrower;
      CREATE USER MAPPING FOR PUBLIC SERVER trusting OPTIONS (user 'trusted', password 'any')`);
    assert.is(await until(() => value(sum('trusting')).catch(() => false)), '6');
    redshift.reset();
    await borrower.fails(sum('trusting'), '42501', 'did not ask for the password');
    assert.equal(redshift.statements, []);

    const passfile = join(await tempFolder(), 'pgpass');
    writeFileSync(passfile, `*:*:*:*:${PASSWORD}\n`, { mode: 0o600 });
    const env = {
      PGPASSWORD: PASSWORD,
      PGPASSFILE: passfile,
      PGUSER: 'trusted',
      PGOPTIONS: '-c search_path=none',
      PGSSLMODE: 'require',
      PGSSLNEGOTIATION: 'direct',
    };
    const sidecar = await startSidecar({ env });
    await rows(`SET s3file.sidecar_url = '${sidecar.url}';
      CREATE USER MAPPING FOR CURRENT_USER SERVER trusting OPTIONS (user 'reader', password 'wrong')`);
    await fails(sum('trusting'), '28P01');
    assert.is(await value(sum('ordinary')), '6');
    await sidecar.stop();
  }));

test('TLS is verified unless sslmode says otherwise', async () => {
  const own = redshift.certificate;
  const misnamed = await makeCertificate('DNS:other.invalid');
  const authorities = join(await tempFolder(), 'authorities.pem');
  writeFileSync(authorities, Buffer.concat([own.cert, misnamed.cert]));
  for (const [name, sslmode] of Object.entries({ tls_default: null, tls_ca: 'verify-ca', tls_any: 'require' }))
    await rows(createServer(name, { sslmode }));
  await rows(createServer('tls_absent', { sslmode: null, port: redshift.postgres.port }));

  for (const server of ['tls_default', 'tls_ca'])
    await fails(sum(server), '08006', 'self-signed certificate', 'NODE_EXTRA_CA_CERTS');
  await fails(sum('tls_absent'), '08006', 'does not support SSL');
  assert.is(await value(sum('tls_any')), '6');

  const sidecar = await startSidecar({ env: { NODE_EXTRA_CA_CERTS: authorities, NODE_TLS_REJECT_UNAUTHORIZED: '0' } });
  await rows(`SET s3file.sidecar_url = '${sidecar.url}'`);
  assert.is(await value(sum('tls_default')), '6');
  redshift.certificate = misnamed;
  await fails(sum('tls_default'), '08006', 'does not match');
  assert.is(await value(sum('tls_ca')), '6');
  redshift.certificate = own;
  await sidecar.stop();
});

test('options are checked when they are defined', async () => {
  const SERVERS = [
    [{ host: null }, 'HV00J', '"host" is required'],
    [{ host: redshift.postgres.host }, '22023', 'host name or an IP address'],
    [{ dbname: '' }, '22023', 'must not be empty'],
    [{ port: 70000 }, '22023', 'from 1 to 65535'],
    [{ sslmode: 'prefer' }, '22023', 'verify-full'],
    [{ unload_locaton: LOCATION }, 'HV00D', 'meant the option "unload_location"'],
    [{ unload_location: 'mybucket/tmp' }, '22023', 's3://bucket/folder/'],
    [{ max_file_size: '4MB' }, '22023', 'from 5MB'],
    [{ max_file_size: '7GB' }, '22023', 'from 5MB'],
    [{ iam_role: 'unload' }, '22023', 'ARN'],
    [{ region: "x' PARALLEL OFF" }, '22023', 'us-east-1'],
    [{ password: 'x' }, 'HV00D', 'invalid option'],
  ];
  for (const [options, sqlstate, words] of SERVERS) await fails(createServer('faulty', options, null), sqlstate, words);
  const mapping = 'CREATE USER MAPPING FOR CURRENT_USER SERVER leader OPTIONS';
  await fails(`${mapping} (user 'reader', password '')`, '22023', 'must not be empty');
  await fails(`${mapping} (password 'x')`, 'HV00J', '"user" is required');
  await fails(
    "CREATE FOREIGN TABLE faulty (id int) SERVER leader OPTIONS (query 'SELECT 1', table_name 't')",
    '22023',
    'excludes',
  );
  await fails("IMPORT FOREIGN SCHEMA public FROM SERVER leader INTO public OPTIONS (query 'x')", 'HV00D', 'keep_case');
  await fails(
    `CREATE SERVER files_only FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/none/'); ${sum('files_only')}`,
    '42809',
    's3file_redshift',
  );
});

test('the password is in no plan, view, error or log', async () => {
  await rows(`${createServer('wrong_db', { dbname: 'absent' })}; CREATE VIEW kept_call AS ${sum('warehouse')}`);
  const sidecar = await sharedSidecar();
  const seen = [
    await rows(`EXPLAIN (ANALYZE, VERBOSE) ${sum('warehouse')}`),
    await rows('EXPLAIN (VERBOSE, FORMAT JSON) SELECT * FROM rs.sales'),
    await rows("SELECT pg_get_viewdef('kept_call'), ev_action FROM pg_rewrite WHERE ev_class = 'kept_call'::regclass"),
    Object.entries(await fails(sum('wrong_db'), '3D000')),
    await until(() => sidecar.log().includes('redshift:wrong_db') && sidecar.log()),
    (await sharedPostgres()).log(),
    redshift.statements,
  ];
  for (const [at, text] of seen.entries()) assert.not.ok(JSON.stringify(text).includes(PASSWORD), `in item ${at}`);
});

test.run();
