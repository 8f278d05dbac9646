// What psql and pgAdmin show of the extension.
import * as assert from 'uvu/assert';
import { connect, psql, rows } from '../support/index.js';
import { test } from '../support/test.js';

test('every function, view, table, type, schema and wrapper of the extension has a comment', async () => {
  const objects = await rows(`
    SELECT pg_describe_object(classid, objid, 0), obj_description(objid, classid::regclass::name) IS NOT NULL
    FROM pg_depend, pg_identify_object(classid, objid, 0) AS object
    WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 's3file')
      AND object.type NOT IN ('cast', 'event trigger')
      -- The types that PostgreSQL makes for arrays and for the rows of relations are left out.
      AND NOT EXISTS (SELECT FROM pg_depend own WHERE (own.classid, own.objid, own.deptype) = ('pg_type'::regclass, pg_depend.objid, 'i'))`);
  assert.ok(objects.length > 60);
  assert.equal(
    objects.filter(([, commented]) => commented === 'f'),
    [],
  );
});

test('s3file.functions has each function on one line of at most 100 characters', async () => {
  const { stdout } = await psql(['-c', 'TABLE s3file.functions']);
  assert.equal(
    stdout.split('\n').filter((line) => line.length > 100),
    [],
  );
  assert.match(stdout, /redshift_load +\| query, server, \.\.\. +\| Reads a query/);
  assert.equal(
    await rows('SELECT name FROM s3file.functions'),
    await rows("SELECT DISTINCT proname FROM pg_proc WHERE pronamespace = 's3file'::regnamespace ORDER BY 1"),
  );
});

test('s3file.arguments lists the arguments of a function in order, for any role', async () => {
  await rows('CREATE ROLE comments_reader LOGIN');
  const reader = await connect({ user: 'comments_reader' });
  assert.equal(
    await reader.rows("SELECT position, name, type, required FROM s3file.arguments WHERE function = 'list'"),
    [
      ['1', 'path', 'text', 't'],
      ['2', 'options', 'jsonb', 'f'],
      ['3', 'recursive', 'boolean', 'f'],
    ],
  );
  await reader.end();
});

test.run();
