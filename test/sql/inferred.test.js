// Inferred columns are ordinary columns, wherever a table's can stand.

import * as assert from 'uvu/assert';
import {
  connect,
  createDatabase,
  fails,
  psql,
  put,
  rows,
  runProgram,
  sharedPostgres,
  table,
  value,
} from '../support/index.js';
import { splitEvery } from '../support/load.js';
import { test } from '../support/test.js';

const PEOPLE = "s3file.csv_load('s3://mybucket/inferred/people.csv')";
const SCORES = "s3file.json_load('s3://mybucket/inferred/scores.jsonl')";
const ALL_PEOPLE = [
  ['1', 'ash'],
  ['2', 'elm'],
  ['3', 'oak'],
];

test.before(async () => {
  await put('inferred/people.csv', 'ID,Name\n1,ash\n2,elm\n3,oak\n');
  await put('inferred/scores.jsonl', '{"id":1,"score":1.5}\n{"id":3,"score":4}\n');
  await put('inferred/other.csv', 'id;tree\n2;fir\n4;yew\n');
});

const OTHER = "s3file.csv_load(delimiter => chr(59), path => 's3://mybucket/inferred/other.csv')";

for (const [name, sql, expected] of [
  ['WHERE', `SELECT name FROM ${PEOPLE} WHERE id = '2'`, [['elm']]],
  [
    'a join of two calls',
    `SELECT name, score + 1 FROM ${PEOPLE} p JOIN ${SCORES} s ON p.id::int = s.id ORDER BY 1`,
    [
      ['ash', '2.5'],
      ['oak', '5'],
    ],
  ],
  ['USING, with no column named', `SELECT * FROM ${PEOPLE} a JOIN ${OTHER} b USING (id)`, [['2', 'elm', 'fir']]],
  [
    'CTEs',
    `WITH a AS (SELECT * FROM ${PEOPLE}), b AS MATERIALIZED (SELECT * FROM ${OTHER}) SELECT * FROM a NATURAL JOIN b`,
    [['2', 'elm', 'fir']],
  ],
  [
    'UNION ALL',
    `SELECT name FROM (SELECT * FROM ${PEOPLE} UNION ALL SELECT * FROM ${OTHER}) u WHERE id = '2'`,
    [['elm'], ['fir']],
  ],
  [
    'whole rows',
    `SELECT to_jsonb(s.a), s.b FROM (SELECT a, b FROM ${PEOPLE} a, ${SCORES} b) s ORDER BY 1, 2 LIMIT 1`,
    [['{"id": 1, "name": "ash"}', '(1,1.5)']],
  ],
  ['a field of a whole row', `SELECT (p).name FROM (SELECT p FROM ${PEOPLE} p OFFSET 0) s LIMIT 1`, [['ash']]],
  [
    'whole rows with aliases',
    `SELECT row_to_json(t) FROM ${PEOPLE} WITH ORDINALITY t(a, b, n) LIMIT 1`,
    [['{"a":1,"b":"ash","n":1}']],
  ],
  ['WITH ORDINALITY under a filter', `SELECT * FROM ${PEOPLE} WITH ORDINALITY WHERE name = 'oak'`, [['3', 'oak', '3']]],
  [
    'subqueries',
    `SELECT (SELECT max(id) FROM ${SCORES}), count(*) FROM ${PEOPLE} WHERE id IN (SELECT id FROM ${OTHER})`,
    [['3', '1']],
  ],
  [
    'a correlated subquery',
    `SELECT n, (SELECT score FROM ${SCORES} WHERE id = n) FROM generate_series(1, 4) n`,
    [
      ['1', '1.5'],
      ['2', null],
      ['3', '4'],
      ['4', null],
    ],
  ],
  ['BETWEEN, which analyses its operand twice', `SELECT (SELECT max(id) FROM ${SCORES}) BETWEEN 1 AND 5`, [['t']]],
  [
    'an outer join',
    `SELECT n, t.id, t.k FROM generate_series(1, 2) n LEFT JOIN (SELECT id, coalesce(score, 0) k FROM ${SCORES}) t ON t.id = n ORDER BY 1`,
    [
      ['1', '1', '1.5'],
      ['2', null, null],
    ],
  ],
  ['a read-only transaction', `BEGIN READ ONLY; SELECT * FROM ${PEOPLE}`, ALL_PEOPLE],
  ['a prepared statement', `PREPARE p(int) AS SELECT name FROM ${PEOPLE} WHERE id = $1; EXECUTE p('3')`, [['oak']]],
  [
    'CREATE TABLE AS and INSERT',
    `CREATE TEMP TABLE t AS SELECT * FROM ${PEOPLE}; INSERT INTO t SELECT * FROM ${OTHER}; TABLE t`,
    [...ALL_PEOPLE, ['2', 'fir'], ['4', 'yew']],
  ],
  [
    'DELETE',
    `CREATE TEMP TABLE t AS SELECT * FROM ${PEOPLE}; DELETE FROM t USING ${OTHER} o WHERE o.id = t.id RETURNING name, tree`,
    [['elm', 'fir']],
  ],
  [
    'a computed path',
    "SELECT * FROM s3file.csv_load('s3://mybucket/' || 'inferred/people.csv') AS t(name text, id int) LIMIT 1",
    [['ash', '1']],
  ],
  [
    'LATERAL',
    "SELECT f, t.id FROM unnest(ARRAY['people', 'other', 'other']) f, LATERAL s3file.csv_load('s3://mybucket/inferred/' || f || '.csv') AS t(id int) WHERE id > 2",
    [
      ['people', '3'],
      ['other', '4'],
      ['other', '4'],
    ],
  ],
  [
    'ROWS FROM with lists',
    "SELECT * FROM ROWS FROM (s3file.csv_load('s3://mybucket/inferred/other.csv'::text) AS (tree text), generate_series(1, 3))",
    [
      ['fir', '1'],
      ['yew', '2'],
      [null, '3'],
    ],
  ],
]) {
  test(`in ${name}`, async () => assert.equal(await rows(sql), expected));
}

test('in COPY, and in \\gdesc', async () => {
  const { stdout } = await psql(
    `COPY (SELECT * FROM ${PEOPLE}) TO STDOUT CSV HEADER;\nSELECT * FROM ${SCORES} \\gdesc`,
  );
  assert.is(stdout, 'id,name\n1,ash\n2,elm\n3,oak\nid|bigint\nscore|double precision\n');
});

test('in a scrollable cursor, and in one that outlives its transaction', async () => {
  await rows(`BEGIN; DECLARE c SCROLL CURSOR WITH HOLD FOR SELECT * FROM ${PEOPLE}`);
  assert.equal(await rows('FETCH 2 c'), ALL_PEOPLE.slice(0, 2));
  assert.equal(await rows('FETCH PRIOR c'), [ALL_PEOPLE[0]]);
  assert.equal(await rows('COMMIT; FETCH LAST c'), [ALL_PEOPLE[2]]);
  assert.equal(await rows('MOVE ABSOLUTE 0 c; FETCH ALL c'), ALL_PEOPLE);
});

test('in PL/pgSQL, beside its variables and after an error that it caught', async () => {
  await rows(`CREATE FUNCTION pg_temp.f(low bigint) RETURNS text LANGUAGE plpgsql AS $$
    DECLARE r record; total numeric; found text[] := '{}';
    BEGIN
      total := (SELECT sum(score) FROM ${SCORES} WHERE id > low);
      BEGIN PERFORM missing FROM ${PEOPLE}; EXCEPTION WHEN undefined_column THEN NULL; END;
      FOR r IN SELECT * FROM ${PEOPLE} LOOP found := found || r.name; END LOOP;
      found[1] := (SELECT min(tree) FROM ${OTHER});
      IF EXISTS (SELECT FROM ${PEOPLE} WHERE id::int = low) THEN RETURN total || found::text; END IF;
    END $$`);
  assert.equal(await rows('SELECT pg_temp.f(1), pg_temp.f(1)'), [['4{fir,elm,oak}', '4{fir,elm,oak}']]);
});

test('in SQL functions, also when PostgreSQL tries to inline one for a new table', async () => {
  await rows(`CREATE FUNCTION pg_temp.one() RETURNS numeric STABLE LANGUAGE sql AS $$ SELECT sum(id) FROM ${SCORES} $$;
              CREATE FUNCTION pg_temp.many() RETURNS TABLE (a text, b text) STABLE LANGUAGE sql AS $$ SELECT * FROM ${PEOPLE} $$`);
  assert.equal(
    await rows('CREATE TEMP TABLE made AS SELECT pg_temp.one(), * FROM pg_temp.many(); TABLE made'),
    ALL_PEOPLE.map((row) => ['4', ...row]),
  );
});

test('a statement analysed in the middle of another leaves it whole', async () => {
  await rows(`CREATE FUNCTION pg_temp.known(text) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RETURN $1 IN (SELECT tree FROM ${OTHER}); END $$;
              CREATE DOMAIN pg_temp.tree AS text CHECK (pg_temp.known(VALUE));
              CREATE FUNCTION pg_temp.comma() RETURNS text STABLE LANGUAGE plpgsql AS $$ BEGIN RETURN (SELECT ',' FROM ${SCORES} LIMIT 1); END $$`);
  assert.equal(await rows(`SELECT '{fir}'::pg_temp.tree[], * FROM ${PEOPLE} LIMIT 1`), [['{fir}', '1', 'ash']]);
  const nested = `SELECT * FROM ${SCORES} s, s3file.csv_load('s3://mybucket/inferred/people.csv', pg_temp.comma()) p LIMIT 1`;
  assert.equal((await table(nested)).columns, ['id', 'score', 'id', 'name']);
});

test('a parameter as the path needs a cast and a list', async () => {
  const path = 's3://mybucket/inferred/people.csv';
  assert.equal(await rows('SELECT * FROM s3file.csv_load($1::text) AS t(id int, name text)', [path]), ALL_PEOPLE);
  const error = await rows('SELECT * FROM s3file.csv_load($1)', [path]).catch((thrown) => thrown);
  assert.equal([error.code, /\$1::text/.test(error.hint)], ['0A000', true]);
});

test('what cannot be inferred says what to write', async () => {
  const path = "'s3://mybucket/inferred/people.csv'";
  await rows('CREATE TEMP TABLE t (id text); CREATE TEMP SEQUENCE s');
  await fails(`SELECT * FROM ${PEOPLE} AS t(id int)`, '0A000', "columns => '", '::text');
  await fails(`SELECT * FROM (VALUES (',')) v(d), s3file.csv_load(${path}, d)`, '0A000', 'delimiter is not', 'AS t(');
  await fails(
    `WITH t AS (SELECT ',' d) SELECT * FROM s3file.csv_load(${path}, (SELECT d FROM t))`,
    '0A000',
    'constant',
  );
  await fails(`SELECT * FROM s3file.csv_load(${path}, skip_rows => nextval('s')::int)`, '0A000', 'skip_rows is not');
  assert.is(await value("SELECT nextval('s')"), '1');
  await fails(
    `DO $$ DECLARE d text := ','; BEGIN PERFORM * FROM s3file.csv_load(${path}, d); END $$`,
    '0A000',
    'AS t(',
  );
  await fails(`SELECT * FROM ROWS FROM (${PEOPLE}, ${SCORES})`, '0A000', 'ROWS FROM');
  await fails(`SELECT (${PEOPLE}).*`, '0A000', 'FROM clause');
  await fails(`SELECT s3file.csv_load(${path}::text)`, '0A000', 'FROM clause');
  await fails(`SELECT * FROM to_jsonb(${PEOPLE})`, '0A000', 'cannot be inferred');
  await fails(`SELECT * FROM s3file.csv_load(${path}::s3file_private.path)`, '0A000', 'cannot be inferred');
  await fails('SELECT * FROM s3file.csv_load(NULL)', '22004', 'path');
  await fails(`CREATE POLICY p ON t USING (id IN (SELECT id FROM ${PEOPLE}))`, '0A000', 'view');
  await fails(`CREATE RULE r AS ON INSERT TO t DO ALSO SELECT * FROM ${PEOPLE}`, '0A000', 'view');
  await fails(
    `CREATE FUNCTION pg_temp.g() RETURNS bigint BEGIN ATOMIC SELECT count(*) FROM ${PEOPLE}; END`,
    '0A000',
    'view',
  );
  assert.equal(await rows(`SELECT * FROM ${PEOPLE}`), ALL_PEOPLE);
});

test('no role can name the placeholder, and a value built during a loan stays readable', async () => {
  const placeholder = await value("SELECT 's3file_private.inferred'::regtype::oid");
  await rows(`CREATE TEMP TABLE seen (shown text);
    CREATE FUNCTION pg_temp.peek() RETURNS boolean LANGUAGE plpgsql AS $$
      DECLARE r record := record_in('(7,2.5)', ${placeholder}, -1);
      BEGIN PERFORM * FROM ${PEOPLE}; INSERT INTO seen VALUES (r::text); RETURN true; END $$;
    CREATE DOMAIN pg_temp.peeks AS int CHECK (pg_temp.peek())`);
  await rows(`SELECT '{1}'::pg_temp.peeks[] FROM ${SCORES}`);
  assert.equal(await rows('TABLE seen'), [['(7,2.5)']]);
  await fails(`SELECT record_in('(7,2.5)', ${placeholder}, -1)`, '22P02', 'Too many columns');
  await rows('CREATE ROLE inferred_reader; SET ROLE inferred_reader');
  await fails("SELECT '()'::s3file_private.inferred", '42501');
});

test('views keep their columns, by the names in the file, through a dump and a restore', async () => {
  const [source, target] = [await createDatabase(), await createDatabase({ extension: false })];
  const path = await put('inferred/view.csv', 'ID,Name\n1,ash\n2,elm\n');
  await (await connect({ database: source })).query(`
    CREATE VIEW plain AS SELECT * FROM s3file.csv_load('${path}');
    CREATE VIEW aliased AS SELECT * FROM s3file.csv_load('${path}') WITH ORDINALITY AS t(name, id, n);
    CREATE VIEW joined AS SELECT * FROM s3file.csv_load('${path}') a FULL JOIN ${OTHER} b USING (id);
    CREATE VIEW typed AS SELECT * FROM s3file.csv_load('${path}', columns => 'id numeric(3,1)', file_column => 'f') t(x);
    CREATE MATERIALIZED VIEW kept (a, b) AS SELECT * FROM s3file.csv_load('${path}');
    EXPLAIN (ANALYZE) CREATE MATERIALIZED VIEW explained AS SELECT * FROM s3file.csv_load('${path}')`);
  await put(path, 'extra,name,id\nx,ash,1\ny,elm,2\n');

  const dump = await runProgram(['pg_dump', source], { env: (await sharedPostgres()).env });
  const restored = await psql(dump.stdout, { env: { PGDATABASE: target } });
  assert.equal([dump.stderr, restored.stderr], ['', '']);
  for (const database of [source, target]) {
    // A new session, in which a view is the first use of the extension.
    const session = await connect({ database });
    assert.match(await session.value('EXPLAIN (FORMAT JSON) TABLE plain'), '"Custom Plan Provider": "s3file"');
    const both = [
      ['1', 'ash'],
      ['2', 'elm'],
    ];
    assert.equal(await session.rows('TABLE plain'), both);
    assert.equal(await session.rows('SELECT name, id, n FROM aliased'), [
      ['1', 'ash', '1'],
      ['2', 'elm', '2'],
    ]);
    assert.equal(await session.rows('TABLE joined ORDER BY 1'), [
      ['1', 'ash', null],
      ['2', 'elm', 'fir'],
      ['4', null, 'yew'],
    ]);
    assert.equal(await session.rows('TABLE typed'), [
      ['1.0', path],
      ['2.0', path],
    ]);
    for (const view of ['kept', 'explained'])
      assert.equal(await session.rows(`REFRESH MATERIALIZED VIEW ${view}; TABLE ${view}`), both);
  }
  await put(path, 'id\n1\n');
  await (await connect({ database: target })).fails('TABLE plain', '42703', 'no column "Name"');
});

for (const [format, before, after] of [
  ['csv', 'a\n1\n', 'a,b\n1,2\n'],
  ['json', '{"a":1}\n', '{"a":1}\n{"a":1,"b":2}\n'],
  ['xml', '<r><row a="1"/></r>', '<r><row a="1"/><row b="2"/></r>'],
]) {
  test(`a cached plan does not go on without a column that its ${format} file has gained`, async () => {
    const path = await put(`inferred/gains.${format}`, before);
    await rows(`
      CREATE FUNCTION pg_temp.last() RETURNS text LANGUAGE plpgsql AS $$
        BEGIN RETURN (SELECT max(to_jsonb(t)::text) FILTER (WHERE to_jsonb(t) ? 'b' OR to_jsonb(t) ? '@b') FROM s3file.${format}_load('${path}') t); END $$`);
    assert.is(await value('SELECT pg_temp.last()'), null);
    await rows(`PREPARE p AS SELECT * FROM s3file.${format}_load('${path}') LIMIT 1; EXECUTE p`);
    await put(path, after);
    await fails('EXECUTE p', '0A000', /gained column "@?b"/);
    assert.match(await value('SELECT pg_temp.last()'), /"@?b"/);
  });
}

test('analysis holds up while another session keeps changing the catalog', async () => {
  await splitEvery(14);
  const other = await connect();
  let running = true;
  const churn = (async () => {
    while (running)
      await other.query(
        "COMMENT ON TYPE s3file_private.inferred IS NULL; ALTER TYPE s3file_private.inferred OWNER TO CURRENT_USER; UPDATE pg_class SET relpages = 0 WHERE oid = 's3file_private.inferred'::regclass",
      );
  })();
  for (let turn = 0; turn < 40; turn++) {
    assert.equal(await rows(`SELECT * FROM ${PEOPLE} a JOIN ${OTHER} b USING (id) WHERE $1`, [true]), [
      ['2', 'elm', 'fir'],
    ]);
  }
  running = false;
  await churn;
});

test.run();
