import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { DuckDBInstance } from '@duckdb/node-api';
import fc from 'fast-check';
import * as assert from 'uvu/assert';
import { connect, createDatabase, fails, get, put, rows, table, tempFolder, value } from '../support/index.js';
import { runs } from '../support/mutate.js';
import { test } from '../support/test.js';
import { B, COLUMNS, createSamples, TYPES_SETUP, VALUES } from './unload-support.js';

const LOADERS = { csv: 'csv_load', jsonl: 'json_load', parquet: 'parquet_load' };
let database;

async function samples() {
  const fresh = database === undefined;
  database ??= await createDatabase();
  const session = await connect({ database });
  if (fresh) await session.query(TYPES_SETUP);
  if (fresh) await createSamples(session, 'samples');
  return session;
}

async function text(query, name, more = '') {
  await rows(`SELECT * FROM s3file.unload($1, '${B}/unload-formats/${name}' ${more})`, [query]);
  return String(await get(`unload-formats/${name}`));
}

let duckdb;

async function duck(key, query) {
  const file = join(await tempFolder(), key.split('/').at(-1));
  writeFileSync(file, await get(key));
  duckdb ??= await DuckDBInstance.create();
  const connection = await duckdb.connect();
  await connection.run("SET TimeZone = 'UTC'").catch(() => {});
  const found = (await connection.runAndReadAll(query.replaceAll('FILE', `'${file}'`))).getRows();
  return found.map((row) => row.map((cell) => (cell === null ? null : String(cell))));
}

for (const [extension, loader] of Object.entries(LOADERS)) {
  test(`every common type reads back equal from ${extension}, whatever the session's settings`, async () => {
    const [writer, reader] = [await samples(), await samples()];
    const path = `${B}/unload-formats/samples.${extension}`;
    await writer.query(`SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard; SET extra_float_digits = -5;
      SET bytea_output = escape; SET TimeZone = 'Asia/Kathmandu'; SET client_encoding = LATIN1`);
    const written = await writer.rows(`SELECT * FROM s3file.unload('TABLE samples', '${path}')`);
    const expected = await reader.rows('TABLE samples');
    assert.equal(written, [[path, String(expected.length), String((await get(path)).length)]]);
    assert.equal(await reader.rows(`SELECT * FROM s3file.${loader}('${path}', columns => '${COLUMNS}')`), expected);

    await reader.query(`SELECT s3file.unload('TABLE samples', '${path}.2', format => '${extension}')`);
    assert.ok((await get(path)).equals(await get(`${path}.2`)));
  });

  for (const compression of ['none', 'gzip', 'zstd', ...(extension === 'parquet' ? ['snappy'] : [])]) {
    test(`${extension} of many pieces, with compression ${compression}, is read equal here and by DuckDB`, async () => {
      const query = `SELECT i AS id, nullif(i % 300, 7) AS few, md5(i::text) AS many, 'v' || i % 3 AS three,
        i % 5 = 0 AS flag FROM generate_series(1, 60000) i`;
      const packed = extension === 'parquet' ? '' : ({ gzip: '.gz', zstd: '.zst' }[compression] ?? '');
      const key = `unload-formats/many-${compression}.${extension}${packed}`;
      const option = extension === 'parquet' ? `, compression => '${compression}'` : '';
      await rows(`SELECT s3file.unload($1, '${B}/${key}' ${option})`, [query]);
      const digest = (from) =>
        `SELECT md5(string_agg(concat_ws(':', id, few, many, three, flag::boolean::int), ',' ORDER BY id::int)) FROM ${from}`;
      const expected = await rows(digest(`(${query}) q`));
      assert.equal(await rows(digest(`s3file.${loader}('${B}/${key}')`)), expected);
      assert.equal(await duck(key, digest('FILE')), expected);
      if (extension !== 'parquet') return;
      const codec = compression === 'none' ? 'UNCOMPRESSED' : compression.toUpperCase();
      assert.equal(await duck(key, 'SELECT DISTINCT compression FROM parquet_metadata(FILE)'), [[codec]]);
    });
  }

  test(`any text survives ${extension}, with every setting detected`, async () => {
    const piece = fc.constantFrom(...',;|\t"\'\\ \n\r#=', 'a', '1', '2024', 'é', 'NULL', 'sep=', '\uFEFF');
    const cell = fc.option(fc.string({ unit: piece, maxLength: 4 }), { freq: 4 });
    const tables = fc.integer({ min: 1, max: 4 }).chain((width) => {
      const row = fc.array(cell, { minLength: width, maxLength: width });
      return fc.array(row, { minLength: 1, maxLength: 8 });
    });
    const options = ', infer_types => false';
    let count = 0;
    const property = fc.asyncProperty(tables, async (cells) => {
      const path = `${B}/unload-formats/any/${count++}.${extension}`;
      const list = cells[0].map((_, index) => `r ->> ${index} AS c${index}`);
      await rows(`SELECT s3file.unload(format('SELECT ${list} FROM json_array_elements(%L) r', $1::text), '${path}')`, [
        JSON.stringify(cells),
      ]);
      assert.equal(await rows(`SELECT * FROM s3file.${loader}('${path}' ${options})`), cells);
    });
    await fc.assert(property, { seed: 7, numRuns: runs(extension === 'csv' ? 100 : 20) });
  });

  test(`a result without rows is a valid ${extension} file`, async () => {
    const path = `${B}/unload-formats/empty.${extension}${extension === 'parquet' ? '' : '.gz'}`;
    assert.equal(await rows(`SELECT rows FROM s3file.unload('SELECT 1 AS id WHERE false', '${path}')`), [['0']]);
    assert.equal(await rows(`SELECT * FROM s3file.${loader}('${path}', columns => 'id int')`), []);
    if (extension === 'csv') assert.is(String(gunzipSync(await get(path))), 'id\n');
  });
}

test('DuckDB reads the Parquet with the right types, and equal values', async () => {
  const session = await samples();
  await session.query(`SET TimeZone = UTC; SELECT s3file.unload('TABLE samples', '${B}/unload-formats/duck.parquet')`);
  const own = {
    boolean: 'BOOLEAN',
    smallint: 'SMALLINT',
    integer: 'INTEGER',
    bigint: 'BIGINT',
    real: 'FLOAT',
    'double precision': 'DOUBLE',
    numeric: 'VARCHAR',
    'numeric(9,2)': 'DECIMAL(9,2)',
    'numeric(18,4)': 'DECIMAL(18,4)',
    'numeric(38,10)': 'DECIMAL(38,10)',
    text: 'VARCHAR',
    bytea: 'BLOB',
    date: 'DATE',
    time: 'TIME',
    timestamp: 'TIMESTAMP',
    timestamptz: 'TIMESTAMP WITH TIME ZONE',
    interval: 'VARCHAR',
    uuid: 'UUID',
    jsonb: 'JSON',
    'integer[]': 'INTEGER[]',
    'text[]': 'VARCHAR[]',
  };
  for (const [type, expected] of Object.entries(own)) {
    const name = `c${Object.keys(VALUES).indexOf(type)}`;
    const isList = type.endsWith('[]');
    const spelled = type === 'bytea' ? `'\\x' || hex(${name})` : isList ? `to_json(${name})` : `${name}::varchar`;
    // DuckDB's client drops a byte-order mark that begins a string.
    const found = await duck('unload-formats/duck.parquet', `SELECT typeof(${name}), '.' || ${spelled} FROM FILE`);
    assert.is(found[0][0], expected);
    const texts = found.map(([, cell]) => cell?.slice(1).replace(/^(\S+) \(BC\)(.*)/, '$1$2 BC') ?? null);
    assert.equal(
      await session.rows(`SELECT v::${isList ? 'jsonb' : type} FROM unnest($1::text[]) v`, [texts]),
      await session.rows(`SELECT ${isList ? `to_jsonb(${name})` : name} FROM samples`),
    );
  }
});

test('Parquet reads back with the types of the query, unasked', async () => {
  const session = await samples();
  const types = Object.keys(VALUES);
  const kept = types.filter(
    (type) => !/^(varchar|char|json$|mood|pair|price|tags|box|int4range|numeric\((50|3),)/.test(type),
  );
  const query = `SELECT ${kept.map((type) => `c${types.indexOf(type)}`)} FROM samples`;
  await session.query(`SELECT s3file.unload('${query}', '${B}/unload-formats/typed.parquet')`);
  assert.equal(
    await session.table(`SELECT * FROM s3file.parquet_load('${B}/unload-formats/typed.parquet')`),
    await session.table(query),
  );
});

test('Parquet has the least and the greatest value of each row group', async () => {
  const query = `SELECT i, i * 5000000000 AS big, (i / 4.0)::numeric(9,2) AS d, date '2000-01-01' + i AS day,
    nullif('é' || i, 'é0') AS s FROM generate_series(-3, 9) i`;
  await text(query, 'bounds.parquet');
  const sql = 'SELECT stats_min_value, stats_max_value, stats_null_count FROM parquet_metadata(FILE)';
  assert.equal(await duck('unload-formats/bounds.parquet', sql), [
    ['-3', '9', '0'],
    ['-15000000000', '45000000000', '0'],
    ['-0.75', '2.25', '0'],
    ['1999-12-29', '2000-01-10', '0'],
    ['é-1', 'é9', '1'],
  ]);
});

test('a value of many megabytes is compressed whole, in Parquet and in CSV', async () => {
  const query = "SELECT repeat(md5('a'), 400000) || 'end' AS long";
  const expected = await rows(`SELECT md5(long) FROM (${query}) q`);
  for (const [name, compression] of [
    ['snappy.parquet', 'snappy'],
    ['zstd.parquet', 'zstd'],
    ['csv.zst', 'zstd'],
  ]) {
    const key = `unload-formats/long.${name}`;
    await rows(`SELECT s3file.unload($1, '${B}/${key}', compression => '${compression}')`, [query]);
    assert.equal(await rows(`SELECT md5(long) FROM s3file.read('${B}/${key}', columns => 'long text')`), expected);
    if (name.endsWith('parquet')) assert.equal(await duck(key, 'SELECT md5(long) FROM FILE'), expected);
  }
});

test('a value that Parquet cannot hold is refused, and the other formats keep it', async () => {
  const values = [
    ["'NaN'::numeric(5,2)", 'numeric(5,2)'],
    ["'{{1,2},{3,4}}'::int[]", 'int[]'],
    ["'{{a},{b}}'::text[]", 'text[]'],
    ["'[0:1]={1,2}'::int[]", 'int[]'],
    ["'[0:0]={a}'::text[]", 'text[]'],
    ["'294276-01-01'::timestamp", 'timestamp'],
  ];
  for (const [index, [literal, type]] of values.entries()) {
    const call = (extension) =>
      `s3file.unload($$SELECT ${literal} AS v$$, '${B}/unload-formats/odd${index}.${extension}')`;
    await fails(`SELECT ${call('parquet')}`, '0A000', 'column "v"', 'Cast the column to text');
    assert.is(await get(`unload-formats/odd${index}.parquet`), undefined);
    for (const extension of ['csv', 'jsonl']) {
      await rows(`SELECT ${call(extension)}`);
      const read = `s3file.${LOADERS[extension]}('${B}/unload-formats/odd${index}.${extension}', columns => 'v ${type}')`;
      assert.is(await value(`SELECT * FROM ${read}`), await value(`SELECT ${literal}`));
    }
  }
});

test("numbers, dates and times are spelled exactly as PostgreSQL's own output functions spell them", async () => {
  await rows(`SET TimeZone = UTC; SELECT setseed(0.5);
    CREATE TEMP TABLE spelled AS
      SELECT round((random() - 0.5)::numeric * 10::numeric ^ (i % 140 - 70), i % 67) AS number,
        round(i::numeric - 1500, i % 7 - 3) AS round,
        date '0001-01-01' + (random() * 3653000 - 400)::int AS day,
        date_trunc((ARRAY['microsecond', 'millisecond', 'second'])[1 + i % 3],
          timestamp '0001-01-01' + (random() * 3653000 - 400) * interval '1 day') AS moment
      FROM generate_series(1, 3000) i;
    INSERT INTO spelled SELECT 0.00, 'NaN', moment, moment FROM unnest('{0001-12-31 23:59:59.999999 BC, 0001-01-01,
      1999-12-31 23:59:59.00001, 2000-01-01, 9999-12-31 23:59:59.999999, 10000-01-01}'::timestamp[]) moment`);
  const query = 'SELECT *, moment::timestamptz AS instant FROM spelled';
  const lines = (await text(query, 'spelled.csv', ', header => false')).trimEnd().split('\n');
  assert.equal(
    lines.map((line) => line.split(',')),
    await rows(query),
  );
});

test('JSON Lines is what other readers expect', async () => {
  const query = `SELECT 1.50 AS n, true AS "a ""b""", E'x\\n' AS s, timestamptz '2024-01-02 03:04:05.5+01' AS at,
    ARRAY[[1,NULL]] AS list, E'{"k":\\n1}'::json AS j, 'NaN'::real AS f, NULL AS nothing`;
  assert.is(
    await text(query, 'plain.jsonl'),
    '{"n":1.50,"a \\"b\\"":true,"s":"x\\n","at":"2024-01-02T02:04:05.5+00:00","list":[[1,null]],"j":{"k": 1},"f":"NaN","nothing":null}\n',
  );
});

test('rows that look like titles, units, headers or totals read back whole, with no arguments', async () => {
  const name = fc.constantFrom(
    'shop',
    'n',
    '1',
    '2',
    '2024',
    '10.5',
    'a  b',
    'x^2',
    "'q'",
    'sep=;',
    '#',
    'Sales in May',
  );
  const cell = fc.constantFrom(
    null,
    '1',
    '2',
    '3',
    'shop',
    'n',
    'kg',
    'Total',
    'END',
    'Source: us',
    '="7"',
    "'v'",
    'c  d',
  );
  const tableOf = (names) => {
    const row = fc.array(cell, { minLength: names.length, maxLength: names.length });
    return fc.tuple(
      fc.constant(names),
      fc.array(fc.oneof(row, row, fc.constant(names)), { minLength: 1, maxLength: 5 }),
    );
  };
  const tables = fc.uniqueArray(name, { minLength: 1, maxLength: 3 }).chain(tableOf);
  const ending = fc.constantFrom('.csv', '.csv.gz', '/');
  let count = 0;
  const property = fc.asyncProperty(tables, ending, fc.boolean(), async ([names, cells], ending, header) => {
    const path = `${B}/unload-formats/whole/${count++}${ending}`;
    const list = names.map((each, index) => `r ->> ${index} AS "${each}"`);
    const query = `SELECT ${list} FROM json_array_elements($json$${JSON.stringify(cells)}$json$) r`;
    await rows(`SELECT s3file.unload($1, '${path}', format => 'csv', options => $2)`, [query, { header }]);
    const found = await table(`SELECT * FROM s3file.csv_load('${path}')`);
    assert.equal(found.rows, cells);
    assert.equal(
      found.columns,
      names.map((each, index) => (header ? each.toLowerCase() : `column_${index + 1}`)),
    );
  });
  // biome-ignore format: one table a line
  const awkward = [
    [['shop', 'n'], [['Elm', '1'], ['Oak', '2'], ['Total', '3']]],
    [['shop', 'n'], [['Elm', '1'], ['Oak', '2'], [null, '3']]],
    [['shop', 'n'], [[null, 'kg'], ['Elm', '1'], [null, null], ['Source: us', null]]],
    [['7', '3'], [['1', '2']]],
    [['a  b'], [['1  2'], [null]]],
  ];
  const examples = awkward.flatMap((each) => ['.csv', '/'].map((ending) => [each, ending, true]));
  await fc.assert(property, { seed: 12, numRuns: runs(40), examples });
});

test("an export's file is known by its name, where its metadata is lost", async () => {
  await put('unload-formats/copied/part-000000-0123456789ab.csv', '1,2\nElm,1\nOak,2\nTotal,3\n');
  const found = await table(`SELECT * FROM s3file.csv_load('${B}/unload-formats/copied/')`);
  assert.equal([found.columns, found.rows.length], [['1', '2'], 3]);
});

test('CSV takes a delimiter, a text for NULL and no header', async () => {
  const query = "SELECT 1 AS a, NULL AS b, 'NA' AS c, '' AS d, false AS e";
  assert.is(await text(query, 'plain.csv'), 'a,b,c,d,e\n1,,NA,"",false\n');
  assert.is(await text(query, 'plain.tsv'), 'a\tb\tc\td\te\n1\t\tNA\t""\tfalse\n');
  assert.is(
    await text(query, 'own.csv', `, delimiter => ';', null_string => 'NA', options => '{"header": false}'`),
    '1;NA;"NA";"";false\n',
  );
});

test('escape_formulae defuses cells and names, and leaves numbers', async () => {
  const query = `SELECT '=1+1' AS "=a", '@x' AS b, -5 AS c, ' +cmd' AS d, E'\\tx' AS e, 'x=1' AS f, '' AS g`;
  assert.is(
    await text(query, 'safe.csv', ', escape_formulae => true'),
    `'=a,b,c,d,e,f,g\n'=1+1,'@x,-5,' +cmd,"'\tx",x=1,""\n`,
  );
  assert.is(await text(query, 'raw.csv'), `=a,b,c,d,e,f,g\n=1+1,@x,-5," +cmd","\tx",x=1,""\n`);
});

test("the query itself sees the caller's settings, during the export and after one that failed", async () => {
  await rows("SET DateStyle = 'German'; SET TimeZone = 'Asia/Tokyo'");
  const query = "SELECT d, d::text AS spelled FROM generate_series(timestamptz '2024-01-02', '2024-01-03', '1 day') d";
  assert.is(
    await text(query, 'settings.csv'),
    'd,spelled\n2024-01-01 15:00:00+00,02.01.2024 00:00:00 JST\n2024-01-02 15:00:00+00,03.01.2024 00:00:00 JST\n',
  );
  await fails(`SELECT s3file.unload('SELECT 1 / (2 - i) AS v FROM generate_series(1, 2) i', '${B}/no.csv')`, '22012');
  assert.equal((await table("SELECT timestamptz '2024-01-02'")).rows, [['02.01.2024 00:00:00 JST']]);
});

test('files are UTF-8 whatever the database is, or the export fails', async () => {
  const latin = await connect({ database: await createDatabase({ encoding: 'LATIN1' }) });
  await latin.query(`SELECT s3file.unload($$SELECT 'é' AS ü, ARRAY['ß'] AS l$$, '${B}/unload-formats/lätin.jsonl')`);
  assert.is(String(await get('unload-formats/lätin.jsonl')), '{"ü":"é","l":["ß"]}\n');
  const ascii = await connect({ database: await createDatabase({ encoding: 'SQL_ASCII' }) });
  await ascii.fails(`SELECT s3file.unload('SELECT chr(233) AS v', '${B}/unload-formats/ascii.csv')`, '22021');
});

test.run();
