/**
 * The structs of the format's parquet.thrift, with the fields that the writer fills. The reader's definitions differ in
 * that they leave out what it can skip, and take an integer of any width.
 */
import { CODECS, CONVERTED_TYPES, ENCODINGS, PAGE_TYPES, PHYSICAL_TYPES, REPETITIONS } from '../metadata.js';
import { struct, type Value } from './thrift.js';

const Empty = struct({});
const Encoding = { enum: ENCODINGS };

const TimeType = struct({
  isAdjustedToUTC: [1, 'bool'],
  unit: [2, struct({ MILLIS: [1, Empty], MICROS: [2, Empty] })],
});

const LogicalType = struct({
  STRING: [1, Empty],
  LIST: [3, Empty],
  DECIMAL: [5, struct({ scale: [1, 'i32'], precision: [2, 'i32'] })],
  DATE: [6, Empty],
  TIME: [7, TimeType],
  TIMESTAMP: [8, TimeType],
  JSON: [12, Empty],
  UUID: [14, Empty],
});

const SchemaElement = struct({
  type: [1, { enum: PHYSICAL_TYPES }],
  type_length: [2, 'i32'],
  repetition_type: [3, { enum: REPETITIONS }],
  name: [4, 'binary'],
  num_children: [5, 'i32'],
  converted_type: [6, { enum: CONVERTED_TYPES }],
  scale: [7, 'i32'],
  precision: [8, 'i32'],
  logicalType: [10, LogicalType],
});

const Statistics = struct({
  null_count: [3, 'i64'],
  max_value: [5, 'binary'],
  min_value: [6, 'binary'],
  is_max_value_exact: [7, 'bool'],
  is_min_value_exact: [8, 'bool'],
});

const ColumnMetaData = struct({
  type: [1, { enum: PHYSICAL_TYPES }],
  encodings: [2, { list: Encoding }],
  path_in_schema: [3, { list: 'binary' }],
  codec: [4, { enum: CODECS }],
  num_values: [5, 'i64'],
  total_uncompressed_size: [6, 'i64'],
  total_compressed_size: [7, 'i64'],
  data_page_offset: [9, 'i64'],
  dictionary_page_offset: [11, 'i64'],
  statistics: [12, Statistics],
});

const ColumnChunk = struct({ file_offset: [2, 'i64'], meta_data: [3, ColumnMetaData] });

export const RowGroup = struct({
  columns: [1, { list: ColumnChunk }],
  total_byte_size: [2, 'i64'],
  num_rows: [3, 'i64'],
});

export const FileMetaData = struct({
  version: [1, 'i32'],
  schema: [2, { list: SchemaElement }],
  num_rows: [3, 'i64'],
  row_groups: [4, { list: RowGroup }],
  key_value_metadata: [5, { list: struct({ key: [1, 'binary'], value: [2, 'binary'] }) }],
  created_by: [6, 'binary'],
  column_orders: [7, { list: struct({ TYPE_ORDER: [1, Empty] }) }],
});

const DataPageHeader = struct({
  num_values: [1, 'i32'],
  encoding: [2, Encoding],
  definition_level_encoding: [3, Encoding],
  repetition_level_encoding: [4, Encoding],
});

export const PageHeader = struct({
  type: [1, { enum: PAGE_TYPES }],
  uncompressed_page_size: [2, 'i32'],
  compressed_page_size: [3, 'i32'],
  data_page_header: [5, DataPageHeader],
  dictionary_page_header: [7, struct({ num_values: [1, 'i32'], encoding: [2, Encoding] })],
});

export type SchemaElement = Value<typeof SchemaElement>;
export type Statistics = Value<typeof Statistics>;
export type ColumnChunk = Value<typeof ColumnChunk>;
export type RowGroup = Value<typeof RowGroup>;
export type PageHeader = Value<typeof PageHeader>;
