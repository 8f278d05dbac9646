import * as assert from 'uvu/assert';
import { table } from '../support/index.js';
import { test } from '../support/test.js';

test('data.csv', async () => {
  assert.equal(await table("SELECT * FROM s3file.csv_load('s3://mybucket/data.csv')"), {
    columns: ['id', 'name', 'active'],
    types: ['bigint', 'text', 'boolean'],
    rows: [
      ['1', 'Alder', 't'],
      ['2', 'Birch', 'f'],
      ['3', 'Cedar', 't'],
    ],
  });
});

test('events.jsonl', async () => {
  assert.equal(await table("SELECT * FROM s3file.json_load('s3://mybucket/events.jsonl')"), {
    columns: ['event_id', 'user', 'amount', 'metadata'],
    types: ['bigint', 'text', 'double precision', 'jsonb'],
    rows: [
      ['1', 'user-1', '19.99', null],
      ['2', 'user-2', '5.5', '{"tags": ["new", "sale"], "source": "mobile"}'],
      ['3', 'user-3', null, null],
    ],
  });
});

test('books.xml', async () => {
  const nested = `<book id="bk104" tag="sea">
    <author>Herman Melville</author>
    <title><main>Moby-Dick</main><sub>The Whale</sub></title>
    <genre>Adventure</genre>
    <price>11.25</price>
  </book>`;
  const sql = "SELECT * FROM s3file.xml_load('s3://mybucket/books.xml', row_element => 'book', empty_as_null => true)";
  assert.equal(await table(sql), {
    columns: ['@id', '@tag', 'author', 'title', 'genre', 'price', '_errors'],
    types: ['text', 'text', 'text', 'text', 'text', 'numeric', 'text'],
    rows: [
      ['bk101', 'classic', 'Jane Austen', 'Persuasion', 'Romance', '7.95', null],
      ['bk102', 'classic', 'Mary Shelley', 'Frankenstein', 'Horror', '6.50', null],
      ['bk103', 'essay', 'Henry David Thoreau', 'Walden', null, '9.00', null],
      [null, null, null, null, null, null, nested],
    ],
  });
});

test('messages.txt', async () => {
  assert.equal(await table("SELECT * FROM s3file.txt_load('s3://mybucket/messages.txt')"), {
    columns: ['line'],
    types: ['text'],
    rows: [['Hello from S3.'], ['Each line is a row.']],
  });
});

test.run();
