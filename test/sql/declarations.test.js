// Only a superuser can change a wrapper's declaration, and a damaged one gives nobody more access.
import * as assert from 'uvu/assert';
import { ownDatabase } from '../support/database.js';
import { proxy, put } from '../support/index.js';
import { test } from '../support/test.js';

const ROOT = 's3://mybucket/declarations/';
const declare = (json) => `ALTER FOREIGN DATA WRAPPER s3file OPTIONS (SET s3file_source $$${json}$$)`;

let db;
let analyst;
let declaration;
test.before(async () => {
  await put('declarations/a.csv', 'word\nopen\n');
  db = await ownDatabase();
  analyst = await db.login('declarations_analyst');
  await db.query(`GRANT USAGE ON FOREIGN DATA WRAPPER s3file TO declarations_analyst`);
  await analyst.query(`CREATE SERVER own FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}');
    CREATE USER MAPPING FOR CURRENT_USER SERVER own OPTIONS (access_key_id 'own-key', secret_access_key 'own-secret');
    CREATE FOREIGN TABLE words (word text) SERVER own OPTIONS (path '${ROOT}a.csv')`);
  const stored = `SELECT option_value FROM pg_foreign_data_wrapper, pg_options_to_table(fdwoptions) WHERE fdwname = 's3file'`;
  declaration = JSON.parse(await db.value(stored));
});
test.after(() => db.close());

test('a role that may use a wrapper cannot change its declaration', async () => {
  await analyst.fails(declare('{}'), '42501');
});

test('a declaration that is not JSON is refused', async () => {
  await db.fails(declare('{"server":'), '22P02');
});

test("a declaration that has lost its rules does not let a role read with the sidecar's own credentials", async () => {
  for (const lost of ['mapping', 'server']) {
    await db.query(declare(JSON.stringify({ ...declaration, [lost]: undefined })));
    proxy.reset();
    const error = await analyst.fails('TABLE words', 'HV00D', "is not in its wrapper's declaration");
    assert.not.match(error.message, 'own-');
    assert.equal(proxy.requests, []);
  }
  await db.query(declare(JSON.stringify(declaration)));
  assert.equal(await analyst.rows('TABLE words'), [['open']]);
});

test.run();
