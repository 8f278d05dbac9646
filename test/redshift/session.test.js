// The remote session's settings and its transaction.

import * as assert from 'uvu/assert';
import { fails, rows, sharedSession, value } from '../support/index.js';
import { test } from '../support/test.js';
import { admin, assertNothingLeft, load, ran, redshift } from './support.js';

await admin.query(`CREATE TABLE moments AS SELECT timestamptz '2024-03-04 20:00+00' AS at, interval '-1 day -2 hours' AS span;
  CREATE SCHEMA lakehouse; CREATE TABLE lakehouse.clicks AS SELECT generate_series(1, 3) AS id;
  CREATE SCHEMA datashare; CREATE TABLE datashare.clicks AS TABLE lakehouse.clicks;
  CREATE VIEW late_binding AS TABLE datashare.clicks;
  CREATE TABLE guarded AS SELECT 1 AS id;
  CREATE FUNCTION purge() RETURNS int LANGUAGE sql AS $$ DELETE FROM guarded RETURNING id $$`);

test("the remote query and its filters run in UTC, whatever the server's zone", async () => {
  await rows("SET timezone = 'America/St_Johns'");
  const query = 'SELECT at, at::timestamp AS clock, at::date AS day FROM moments';
  for (const server of ['warehouse', 'leader', 'ordinary']) {
    const sql = `SELECT * FROM ${load(query, server)} WHERE at = '2024-03-04 20:00+00' AND clock < '2024-03-04 21:00'`;
    assert.equal(await rows(sql), [['2024-03-04 16:30:00-03:30', '2024-03-04 20:00:00', '2024-03-04']], server);
  }
  assert.equal([redshift.unloads.length, (await sharedSession()).notices], [1, []]);
});

test("the server's styles for intervals and bytes change no value", async () => {
  for (const server of ['leader', 'ordinary'])
    assert.is(await value(`SELECT span FROM ${load('TABLE moments', server)}`), '-1 days -02:00:00', server);
  assert.is(await value(`SELECT * FROM ${load("SELECT 'a'::bytea::text", 'ordinary')}`), '\\x61');
});

test('a server that refuses intervalstyle is read, and one that refuses the time zone is not', async () => {
  const sql = `SELECT count(at) FROM ${load('TABLE moments', 'leader')}`;
  redshift.faults.lacksSetting = 'intervalstyle';
  assert.is(await value(sql), '1');
  redshift.faults.lacksSetting = 'timezone';
  await fails(sql, '42704', 'timezone');
});

test("the stand-in's external tables, datashares and late-binding views are read both ways, and imported", async () => {
  for (const name of ['lakehouse.clicks', 'datashare.clicks', 'late_binding'])
    for (const server of ['warehouse', 'leader'])
      assert.is(await value(`SELECT sum(id) FROM ${load(`SELECT * FROM ${name}`, server)}`), '6');
  await rows('CREATE SCHEMA lake; IMPORT FOREIGN SCHEMA lakehouse FROM SERVER warehouse INTO lake');
  assert.equal(await rows('SELECT count(*) FROM lake.clicks'), [['3']]);
  assert.equal([redshift.unloads.length, (await sharedSession()).notices], [3, []]);
});

test('whatever a query changes is rolled back, both ways', async () => {
  const deleting = 'WITH gone AS (DELETE FROM guarded RETURNING id) SELECT id FROM gone ORDER BY id';
  for (const query of ['SELECT purge() AS id', deleting]) {
    for (const server of ['warehouse', 'leader']) {
      assert.is(await value(`SELECT id FROM ${load(query, server)}`), '1');
      await assertNothingLeft();
      assert.equal(await admin.rows('TABLE guarded'), [['1']], `${query} on ${server}`);
    }
    await fails(`SELECT id FROM ${load(query, 'ordinary')}`, '25006', 'read-only');
  }
  assert.is(redshift.unloads.length, 2);
});

test('a query cannot end the transaction', async () => {
  for (const query of [
    'COMMIT',
    'CALL purge()',
    'SELECT purge(); COMMIT',
    "SELECT purge(), '\\''; COMMIT; --'",
    'SELECT purge()) AS t; COMMIT; SELECT * FROM (SELECT 1',
  ])
    await fails(`SELECT count(*) FROM ${load(query)}`, '22023', 'one SELECT');
  assert.equal(ran(), []);
});

test('a connection lost just after the last row fails the query', async () => {
  let isClosing = false;
  redshift.faults.hangUpAt = (type) => {
    // The cursor's CloseComplete follows its last row.
    isClosing ||= type === '3';
    return isClosing;
  };
  await rows("SET statement_timeout = '20s'");
  await fails(`SELECT at FROM ${load('TABLE moments', 'leader')}`, '08006', 'lost the connection');
});

test.run();
