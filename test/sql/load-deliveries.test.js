import * as assert from 'uvu/assert';
import { cli, table } from '../support/index.js';
import { test } from '../support/test.js';

test('s3file load gives the table that the loader gives, for an Avro file and for a DynamoDB export', async () => {
  for (const [format, path] of [
    ['avro', 's3://mybucket/readings.avro'],
    ['dynamodb_export', 's3://mybucket/aws/dynamodb/AWSDynamoDB/01717236000000-a1b2c3d4/'],
  ]) {
    const into = `loaded_${format}`;
    const { status, stderr } = await cli(['load', path, '--format', format, '--into', into, '--create']);
    assert.is(status, 0, stderr);
    const expected = await table(`SELECT * FROM s3file.${format}_load('${path}')`);
    assert.ok(expected.rows.length > 1 && expected.columns.length > 1);
    assert.equal(await table(`TABLE ${into}`), expected);
  }
});

test.run();
