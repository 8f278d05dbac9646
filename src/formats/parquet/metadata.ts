/** The structs and enums of the format's parquet.thrift, under its own names, with the fields that the reader uses. */
import { type Decoded, struct } from './thrift.js';

// Each enum is a list of its names, by number.
// biome-ignore format: compact
export const PHYSICAL_TYPES = [
  'BOOLEAN', 'INT32', 'INT64', 'INT96', 'FLOAT', 'DOUBLE', 'BYTE_ARRAY', 'FIXED_LEN_BYTE_ARRAY',
];
// biome-ignore format: compact
export const CONVERTED_TYPES = [
  'UTF8', 'MAP', 'MAP_KEY_VALUE', 'LIST', 'ENUM', 'DECIMAL', 'DATE', 'TIME_MILLIS', 'TIME_MICROS',
  'TIMESTAMP_MILLIS', 'TIMESTAMP_MICROS', 'UINT_8', 'UINT_16', 'UINT_32', 'UINT_64',
  'INT_8', 'INT_16', 'INT_32', 'INT_64', 'JSON', 'BSON', 'INTERVAL',
];
// biome-ignore format: compact
export const ENCODINGS = [
  'PLAIN', 'GROUP_VAR_INT', 'PLAIN_DICTIONARY', 'RLE', 'BIT_PACKED', 'DELTA_BINARY_PACKED',
  'DELTA_LENGTH_BYTE_ARRAY', 'DELTA_BYTE_ARRAY', 'RLE_DICTIONARY', 'BYTE_STREAM_SPLIT', 'ALP',
];
export const REPETITIONS = ['REQUIRED', 'OPTIONAL', 'REPEATED'];
export const CODECS = ['UNCOMPRESSED', 'SNAPPY', 'GZIP', 'LZO', 'BROTLI', 'LZ4', 'ZSTD', 'LZ4_RAW'];
export const PAGE_TYPES = ['DATA_PAGE', 'INDEX_PAGE', 'DICTIONARY_PAGE', 'DATA_PAGE_V2'];

/** A union's member that says all by being there. */
const Empty = struct({});

const TimeType = struct({
  isAdjustedToUTC: [1, 'boolean'],
  unit: [2, struct({ MILLIS: [1, Empty], MICROS: [2, Empty], NANOS: [3, Empty] })],
});

const LogicalType = struct({
  STRING: [1, Empty],
  MAP: [2, Empty],
  LIST: [3, Empty],
  ENUM: [4, Empty],
  DECIMAL: [5, struct({ scale: [1, 'number'], precision: [2, 'number'] })],
  DATE: [6, Empty],
  TIME: [7, TimeType],
  TIMESTAMP: [8, TimeType],
  INTEGER: [10, struct({ bitWidth: [1, 'number'], isSigned: [2, 'boolean'] })],
  /** A column that is always NULL. */
  UNKNOWN: [11, Empty],
  JSON: [12, Empty],
  UUID: [14, Empty],
  FLOAT16: [15, Empty],
  VARIANT: [16, Empty],
});

const SchemaElement = struct({
  type: [1, 'number'],
  type_length: [2, 'number'],
  repetition_type: [3, 'number'],
  name: [4, 'bytes'],
  num_children: [5, 'number'],
  converted_type: [6, 'number'],
  scale: [7, 'number'],
  precision: [8, 'number'],
  field_id: [9, 'number'],
  logicalType: [10, LogicalType],
});

const Statistics = struct({
  /** These two are deprecated, and were found by signed comparison whatever the type. */
  max: [1, 'bytes'],
  min: [2, 'bytes'],
  null_count: [3, 'number'],
  max_value: [5, 'bytes'],
  min_value: [6, 'bytes'],
  is_max_value_exact: [7, 'boolean'],
  is_min_value_exact: [8, 'boolean'],
  nan_count: [9, 'number'],
});

const PageEncodingStats = struct({ count: [3, 'number'] });

const ColumnMetaData = struct({
  codec: [4, 'number'],
  num_values: [5, 'number'],
  total_uncompressed_size: [6, 'number'],
  total_compressed_size: [7, 'number'],
  data_page_offset: [9, 'number'],
  dictionary_page_offset: [11, 'number'],
  statistics: [12, Statistics],
  encoding_stats: [13, { list: PageEncodingStats }],
  bloom_filter_offset: [14, 'number'],
  bloom_filter_length: [15, 'number'],
});

const ColumnChunk = struct({
  file_path: [1, 'bytes'],
  meta_data: [3, ColumnMetaData],
  offset_index_offset: [4, 'number'],
  offset_index_length: [5, 'number'],
  column_index_offset: [6, 'number'],
  column_index_length: [7, 'number'],
  crypto_metadata: [8, Empty],
});

const KeyValue = struct({ key: [1, 'bytes'], value: [2, 'bytes'] });
const ColumnOrder = struct({ TYPE_ORDER: [1, Empty] });

export const FileMetaData = struct({
  schema: [2, { list: SchemaElement }],
  num_rows: [3, 'number'],
  row_groups: [4, { list: struct({ columns: [1, { list: ColumnChunk }], num_rows: [3, 'number'] }) }],
  key_value_metadata: [5, { list: KeyValue }],
  created_by: [6, 'bytes'],
  column_orders: [7, { list: ColumnOrder }],
});

const DataPageHeader = struct({
  num_values: [1, 'number'],
  encoding: [2, 'number'],
  definition_level_encoding: [3, 'number'],
  repetition_level_encoding: [4, 'number'],
});

const DataPageHeaderV2 = struct({
  num_values: [1, 'number'],
  encoding: [4, 'number'],
  definition_levels_byte_length: [5, 'number'],
  repetition_levels_byte_length: [6, 'number'],
  is_compressed: [7, 'boolean'],
});

export const PageHeader = struct({
  type: [1, 'number'],
  uncompressed_page_size: [2, 'number'],
  compressed_page_size: [3, 'number'],
  crc: [4, 'number'],
  data_page_header: [5, DataPageHeader],
  dictionary_page_header: [7, struct({ num_values: [1, 'number'] })],
  data_page_header_v2: [8, DataPageHeaderV2],
});

export const OffsetIndex = struct({
  page_locations: [1, { list: struct({ offset: [1, 'number'], first_row_index: [3, 'number'] }) }],
});

export const ColumnIndex = struct({
  null_pages: [1, { list: 'boolean' }],
  min_values: [2, { list: 'bytes' }],
  max_values: [3, { list: 'bytes' }],
  null_counts: [5, { list: 'number' }],
});

export const BloomFilterHeader = struct({
  numBytes: [1, 'number'],
  algorithm: [2, struct({ BLOCK: [1, Empty] })],
  hash: [3, struct({ XXHASH: [1, Empty] })],
  compression: [4, struct({ UNCOMPRESSED: [1, Empty] })],
});

export type LogicalType = Decoded<typeof LogicalType>;
export type SchemaElement = Decoded<typeof SchemaElement>;
export type Statistics = Decoded<typeof Statistics>;
export type ColumnChunk = Decoded<typeof ColumnChunk>;
export type KeyValue = Decoded<typeof KeyValue>;
export type ColumnOrder = Decoded<typeof ColumnOrder>;
export type DataPageHeader = Decoded<typeof DataPageHeader>;
export type DataPageHeaderV2 = Decoded<typeof DataPageHeaderV2>;
export type PageHeader = Decoded<typeof PageHeader>;
