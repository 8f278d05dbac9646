import * as assert from 'uvu/assert';
import { rows, sharedSession, value } from '../support/index.js';
import { assertScans, CHEAP_WORKERS } from '../support/parallel.js';
import { test } from '../support/test.js';
import { load, ran, redshift } from './support.js';

test('a query runs once for all the processes of a parallel plan', async () => {
  await rows(`CREATE TABLE rs_parallel AS SELECT generate_series(1, 60000) AS id; ANALYZE rs_parallel;
    ${CHEAP_WORKERS}; SET parallel_leader_participation = off`);
  const remote = load('SELECT id FROM sales', 'leader');
  for (const [from, pages, kind] of [
    [`rs_parallel WHERE id < 0 OR id IN (SELECT id FROM ${remote})`, 16, 'copied'],
    [remote, 0, 'partial'],
  ]) {
    await rows(
      `DEALLOCATE ALL; SET min_parallel_table_scan_size = ${pages}; PREPARE counted AS SELECT sum(id) FROM ${from}`,
    );
    await assertScans(await sharedSession(), 'EXECUTE counted', kind);
    redshift.reset();
    assert.is(await value('EXECUTE counted'), '12502500');
    assert.is(ran().filter((sql) => sql.includes('FROM sales') && !/LIMIT 0/.test(sql)).length, 1, ran().join('\n'));
  }
});

test.run();
