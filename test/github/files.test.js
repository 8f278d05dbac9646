import { parquetMetadata, parquetReadObjects } from 'hyparquet';
import * as assert from 'uvu/assert';
import { encodeRows } from '../../dist/tools/github/parquet.js';
import { test } from '../support/test.js';

test("a sync's file has the Parquet types that 0.1.0 wrote, and another reader gets its values back", async () => {
  const syncedAt = new Date('2026-06-01T06:17:02.113Z');
  const rows = [
    {
      id: 2 ** 53 - 1,
      run_attempt: 2,
      name: 'é "x"',
      labels: ['NULL', '', 'a,b', '{"\\}'],
      started_at: new Date(-1000),
    },
    { id: 1, run_attempt: null, name: '', labels: [], started_at: null },
    { id: 2, run_attempt: 1, name: null, labels: null, started_at: syncedAt },
  ];
  const file = new Uint8Array(await encodeRows('jobs', rows, syncedAt)).buffer;

  const { schema } = parquetMetadata(file);
  const typeOf = (name) => {
    const { type, converted_type } = schema.find((element) => element.name === name);
    return [type, converted_type].filter(Boolean).join(' ');
  };
  assert.equal([...Object.keys(rows[0]), 'element'].map(typeOf), [
    'INT64',
    'INT32',
    'BYTE_ARRAY UTF8',
    'LIST',
    'INT64 TIMESTAMP_MILLIS',
    'BYTE_ARRAY UTF8',
  ]);
  const read = await parquetReadObjects({ file, columns: [...Object.keys(rows[0]), 'synced_at'] });
  assert.equal(
    read.map((row) => ({ ...row, labels: row.labels ?? null })),
    rows.map((row) => ({ ...row, id: BigInt(row.id), synced_at: syncedAt })),
  );
});

test.run();
