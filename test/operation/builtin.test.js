import * as assert from 'uvu/assert';
import { startWithBuiltin } from '../support/builtin.js';
import { put } from '../support/index.js';
import { test } from '../support/test.js';

test('the first query starts it', async () => {
  const server = await startWithBuiltin();
  const db = await server.connect();
  assert.equal(await db.rows(`SELECT * FROM s3file.read('${await put('builtin/a.csv', 'a,b\n1,x\n')}')`), [['1', 'x']]);
  await server.stop();
});
test.run();
