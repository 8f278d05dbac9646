// Databases that are not in UTF-8.

import * as assert from 'uvu/assert';
import { ownDatabase, scansOf } from '../support/database.js';
import { proxy, put } from '../support/index.js';
import { test } from '../support/test.js';

const ROOT = 's3://mybucket/encodings/';

async function withDatabase(encoding, body) {
  await put('encodings/café/année=1/a.csv', 'Prénom,n\nZoë,1\nabc,2\nz,3\n');
  await put('encodings/café/année=2/a.csv', 'Prénom,n\né,4\n');
  await put('encodings/euro.jsonl', '{"w":"ok","j":{"k":"é"}}\n{"w":"5 €","j":null}\n');
  const db = await ownDatabase({ encoding });
  await db.query(`SET client_encoding = 'UTF8';
    CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}')`);
  await body(db).finally(db.close);
}

for (const encoding of ['LATIN1', 'SQL_ASCII']) {
  test(`${encoding}: paths, names and values beyond ASCII, and filters on them`, () =>
    withDatabase(encoding, async (db) => {
      await db.query('IMPORT FOREIGN SCHEMA "." LIMIT TO (café) FROM SERVER lake INTO public; ANALYZE café');
      for (const from of ['café', `s3file.csv_load('${ROOT}café/')`]) {
        const { columns, rows } = await db.table(`SELECT * FROM ${from}`);
        assert.equal(columns, ['prénom', 'n', 'année']);
        assert.equal(rows.join(' '), 'Zoë,1,1 abc,2,1 z,3,1 é,4,2');
        for (const [where, expected] of [
          ["prénom = 'é'", '4'],
          ["prénom IN ('Zoë', 'z')", '1,3'],
          ["prénom NOT IN ('Zoë', 'z')", '2,4'],
          ["prénom > 'b'", '3,4'],
          ["prénom < 'é'", '1,2,3'],
          ["prénom LIKE 'Zo%'", '1'],
          ["prénom LIKE 'é%'", '4'],
        ]) {
          assert.is((await db.rows(`SELECT n FROM ${from} WHERE ${where}`)).join(), expected, where);
        }
      }
      assert.is(
        await db.value('SELECT octet_length(prénom) FROM café WHERE n::int = 4'),
        encoding === 'LATIN1' ? '1' : '2',
      );

      proxy.reset();
      const [scan] = await scansOf(db, "SELECT * FROM café WHERE année = '1' AND prénom = 'abc'", 'ANALYZE');
      assert.equal([scan['Actual Rows'], scan['Rows Removed by Filter']], [1, 0]);
      assert.equal(proxy.gets('encodings/café/année=2'), []);
    }));
}

test('LATIN1: a character that it lacks makes the row invalid', () =>
  withDatabase('LATIN1', async (db) => {
    const load = (more = '') => `SELECT * FROM s3file.json_load('${ROOT}euro.jsonl'${more})`;
    await db.fails(load(), '22P05', 'euro.jsonl, line 2', 'LATIN1', 'invalid_row_column');
    assert.equal(await db.rows(load(", invalid_row_column => 'bad'")), [
      ['ok', '{"k": "é"}', null],
      [null, null, '{"w":"5 <U+20AC>","j":null}'],
    ]);
    await db.fails(`SELECT * FROM s3file.csv_load('${await put('encodings/name.csv', '€\n1\n')}')`, '22P05', 'LATIN1');
  }));

test('SQL_ASCII: bytes that are not UTF-8 are refused in a path, and harmless in a filter', () =>
  withDatabase('SQL_ASCII', async (db) => {
    const from = `s3file.json_load('${ROOT}euro.jsonl')`;
    assert.equal(await db.rows(`SELECT w FROM ${from} WHERE w <> E'\\xe9'`), [['ok'], ['5 €']]);
    await db.fails(`SELECT * FROM s3file.csv_load(E'${ROOT}\\xe9.csv')`, '22021', 'UTF8');
  }));

test.run();
