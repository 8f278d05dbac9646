// The manual's schedule, under the real pg_cron.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { findInstallation } from '../../dist/tools/install/pg-config.js';
import { put, remove, startPostgres, until } from '../support/index.js';
import { test } from '../support/test.js';
import { crash } from './history-support.js';

const page = readFileSync(new URL('../../docs/ingest-history.md', import.meta.url), 'utf8');
const [, SCHEDULE] = /^```sql norun\n(SELECT cron\.schedule.*?)^```/ms.exec(page);
const hasCron = existsSync(join((await findInstallation()).pkglibdir, 'pg_cron.so'));
if (!hasCron) console.error('Skipping the schedule tests: install pg_cron.');

for (const workers of ['off', 'on']) {
  (hasCron ? test : test.skip)(`pg_cron loads what is new, with use_background_workers ${workers}`, async () => {
    const server = await startPostgres({
      mayCrash: true,
      settings: { shared_preload_libraries: 'pg_cron', 'cron.use_background_workers': workers },
    });
    const before = await server.connect();
    await put('orders/1.csv', 'id\n1\n');
    await before.query(
      "CREATE TABLE orders (id int); SELECT FROM s3file.ingest('orders', 's3://mybucket/orders/1.csv')",
    );
    await put('orders/2.csv', 'id\n2\n');
    // pg_cron 1.4 has no period under a minute, so the job is run by a restart. The server listens only on its socket.
    await before.query(`CREATE EXTENSION pg_cron; ${SCHEDULE}
      UPDATE cron.job SET schedule = '@reboot', nodename = '${server.host}'`);

    const after = await crash(server, before);
    const ended = () =>
      after.rows("SELECT status, return_message FROM cron.job_run_details WHERE status IN ('succeeded', 'failed')");
    await until(async () => (await ended()).length > 0);
    const [[status, message]] = await ended();
    assert.is(status, 'succeeded', message);
    assert.equal(await after.rows('TABLE orders ORDER BY id'), [['1'], ['2']]);
    await server.stop();
  });
}

test.after(() => ['orders/1.csv', 'orders/2.csv'].forEach(remove));

test.run();
