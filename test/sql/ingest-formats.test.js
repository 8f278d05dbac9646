import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { avroFile } from '../support/avro.js';
import { get, proxy, put, rows, value } from '../support/index.js';
import { test } from '../support/test.js';
import { workbookOf } from '../support/workbooks.js';

const B = 's3://mybucket/ingest-formats';
const csvOf = (id) => `id,v\n${id},a\n`;

async function parquetOf(id) {
  await rows(`SELECT s3file.unload($$SELECT ${id} AS id, 'a' AS v$$, '${B}/made/${id}.parquet')`);
  return get(`ingest-formats/made/${id}.parquet`);
}

const AVRO_FIELDS = [
  { name: 'id', type: 'int' },
  { name: 'v', type: 'string' },
];

const WRITERS = {
  'csv.gz': (id) => gzipSync(csvOf(id)),
  json: (id) => `{"data":[{"id":${id},"v":"a"}]}`,
  xml: (id) => `<r><row><id>${id}</id><v>a</v></row></r>`,
  parquet: parquetOf,
  avro: (id) => avroFile({ type: 'record', name: 'r', fields: AVRO_FIELDS }, [{ id, v: 'a' }]),
  xlsx: (id) =>
    workbookOf({
      Sheet: [
        ['id', 'v'],
        [id, 'a'],
      ],
    }),
};

for (const [index, [extension, write]] of Object.entries(WRITERS).entries()) {
  test(`small ${extension} files take one GET each, with a column to add`, async () => {
    const table = `if_${index}`;
    await rows(`CREATE TABLE ${table} (id int PRIMARY KEY)`);
    for (const id of [1, 2, 3]) await put(`ingest-formats/${table}/${id}.${extension}`, await write(id));
    await rows(`SELECT s3file.ingest('${table}', '${B}/${table}/', on_error => 'skip_rows', add_columns => true)`);
    assert.is(await value(`SELECT string_agg(id || v, ' ' ORDER BY id) FROM ${table}`), '1a 2a 3a');
    assert.is(proxy.gets(`ingest-formats/${table}/`).length, 3);
  });
}

test('a new column takes its type from the whole file, whatever the sample size', async () => {
  await rows('CREATE TABLE if_late (id int, filler text)');
  const lines = Array.from({ length: 2000 }, (_, id) => `${id},${'x'.repeat(1000)},${id === 333 ? '007' : id}\n`);
  const path = await put('ingest-formats/late.csv', `id,filler,code\n${lines.join('')}`);
  await rows(`SELECT s3file.ingest('if_late', '${path}', add_columns => true, sample_size => '100kB')`);
  assert.is(await value('SELECT code FROM if_late WHERE id = 333'), '007');
});

test.run();
