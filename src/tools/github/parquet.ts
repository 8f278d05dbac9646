import { type ParquetWriteOptions, parquetWriteBuffer } from 'hyparquet-writer';
import { type Column, type ColumnType, type Row, TABLES, type TableName } from './tables.js';

type SchemaElement = NonNullable<ParquetWriteOptions['schema']>[number];
type Element = Omit<SchemaElement, 'name'>;

const TEXT: Element = { type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } };
const ELEMENTS: Record<ColumnType, Element> = {
  bigint: { type: 'INT64' },
  integer: { type: 'INT32' },
  boolean: { type: 'BOOLEAN' },
  text: TEXT,
  'text[]': { converted_type: 'LIST', logical_type: { type: 'LIST' }, num_children: 1 },
  timestamptz: {
    type: 'INT64',
    converted_type: 'TIMESTAMP_MILLIS',
    logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: true, unit: 'MILLIS' },
  },
};
const LIST_ITEMS: SchemaElement[] = [
  { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
  { name: 'element', repetition_type: 'REQUIRED', ...TEXT },
];

/** A Parquet file of the table's columns, and `synced_at` after them. */
export function encodeRows(table: TableName, rows: Row[], syncedAt: Date): Buffer {
  const columns: Omit<Column, 'path'>[] = [...TABLES[table].columns, { name: 'synced_at', type: 'timestamptz' }];
  const schema = columns.flatMap(({ name, type }): SchemaElement[] => [
    { name, repetition_type: 'OPTIONAL', ...ELEMENTS[type] },
    ...(type === 'text[]' ? LIST_ITEMS : []),
  ]);
  const columnData = columns.map(({ name, type }) => ({
    name,
    data: rows.map((row) => {
      const value = name === 'synced_at' ? syncedAt : row[name];
      return type === 'bigint' && typeof value === 'number' ? BigInt(value) : value;
    }),
  }));
  return Buffer.from(
    parquetWriteBuffer({ columnData, schema: [{ name: 'root', num_children: columns.length }, ...schema] }),
  );
}
