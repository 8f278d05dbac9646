// What Redshift says is only for a role that could connect to it as the same user.

import * as assert from 'uvu/assert';
import { connect, fails, rows } from '../support/index.js';
import { test } from '../support/test.js';
import { createServer, load } from './support.js';

test("a view's user and a function's caller see neither Redshift's errors nor its SQL", async () => {
  const query = "SELECT id, 'SECRET' || id AS pay FROM sales";
  await rows(`CREATE ROLE rs_onlooker LOGIN; ${createServer('lent', { unload_location: null })};
    CREATE FOREIGN TABLE lent_sales (id int, pay int) SERVER lent OPTIONS (query $q$${query}$q$);
    CREATE VIEW lent_view WITH (security_barrier) AS TABLE lent_sales; GRANT SELECT ON lent_view TO rs_onlooker;
    CREATE FUNCTION lent_call() RETURNS void SECURITY DEFINER LANGUAGE plpgsql AS $$
      BEGIN PERFORM * FROM ${load('SELECT * FROM "SECRET"', 'lent')}; END $$`);
  const viewer = await connect({ user: 'rs_onlooker' });
  const reads = [
    ['TABLE lent_view', '22P02'],
    ['SELECT lent_call()', '42P01'],
  ];
  for (const [sql, sqlstate] of reads) {
    await fails(sql, sqlstate, 'SECRET');
    const error = await viewer.fails(sql, sqlstate, "server's log");
    assert.not.match(`${error.message} ${error.detail} ${error.hint}`, 'SECRET');
  }
  assert.not.match((await viewer.rows('EXPLAIN TABLE lent_view')).join(), 'SECRET');

  await rows('GRANT USAGE ON FOREIGN SERVER lent TO rs_onlooker');
  for (const [sql, sqlstate] of reads) await viewer.fails(sql, sqlstate, 'SECRET');
  assert.match((await viewer.rows('EXPLAIN TABLE lent_view')).join(), 'SECRET');
});

test("EXPLAIN ANALYZE does not quote the keys that a view's own table gave", async () => {
  const remote = `${load('SELECT id, city FROM sales', 'leader')} r`;
  await rows(`CREATE ROLE rs_explainer LOGIN; GRANT USAGE ON FOREIGN SERVER leader TO rs_explainer;
    CREATE TABLE private_ids AS SELECT 987654 AS id; ANALYZE private_ids;
    CREATE VIEW by_join WITH (security_barrier) AS SELECT city FROM ${remote} JOIN private_ids USING (id);
    CREATE VIEW by_subquery WITH (security_barrier) AS SELECT city FROM ${remote} WHERE id = (TABLE private_ids);
    GRANT SELECT ON by_join, by_subquery TO rs_explainer`);
  const viewer = await connect({ user: 'rs_explainer' });
  for (const view of ['by_join', 'by_subquery']) {
    const sql = `EXPLAIN (ANALYZE) TABLE ${view}`;
    assert.match((await rows(sql)).join(), '987654');
    assert.not.match((await viewer.rows(sql)).join(), '987654');
  }
});

test.run();
