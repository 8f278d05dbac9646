/** The Parquet type of each PostgreSQL type. One that Parquet cannot hold exactly is written as its text. */
import type { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import type { ResultColumn } from '../../../export/plan.js';
import { numericTypmod } from '../../../rows/column.js';

/** The writer has its own version of hyparquet, and so of these types. */
type Metadata = Parameters<typeof writeMetadata>[1];
type SchemaElement = Metadata['schema'][number];
export type RowGroup = Metadata['row_groups'][number];
export type ColumnChunk = RowGroup['columns'][number];
export type Statistics = NonNullable<NonNullable<ColumnChunk['meta_data']>['statistics']>;

export type Leaf = Omit<SchemaElement, 'name'>;

const TEXT: Leaf = { type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } };
const JSON_TEXT: Leaf = { type: 'BYTE_ARRAY', converted_type: 'JSON', logical_type: { type: 'JSON' } };

/** The types that are written from their binary form. */
const BINARY: Record<string, Leaf> = {
  bool: { type: 'BOOLEAN' },
  int2: { type: 'INT32', converted_type: 'INT_16' },
  int4: { type: 'INT32' },
  int8: { type: 'INT64' },
  float4: { type: 'FLOAT' },
  float8: { type: 'DOUBLE' },
  date: { type: 'INT32', converted_type: 'DATE', logical_type: { type: 'DATE' } },
  time: { type: 'INT64', logical_type: { type: 'TIME', isAdjustedToUTC: false, unit: 'MICROS' } },
  timestamp: { type: 'INT64', logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: false, unit: 'MICROS' } },
  timestamptz: {
    type: 'INT64',
    converted_type: 'TIMESTAMP_MICROS',
    logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: true, unit: 'MICROS' },
  },
  uuid: { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16, logical_type: { type: 'UUID' } },
  bytea: { type: 'BYTE_ARRAY' },
};

export const wantsBinary = ({ type }: ResultColumn): boolean => Object.hasOwn(BINARY, type);

/** Most readers stop at 38 digits. */
function decimal(typmod: number): Leaf | undefined {
  const { precision, scale } = numericTypmod(typmod);
  if (typmod < 0 || precision > 38 || scale < 0 || scale > precision) return undefined;
  const storage: Leaf =
    precision > 18 ? { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16 } : { type: precision > 9 ? 'INT64' : 'INT32' };
  return {
    ...storage,
    precision,
    scale,
    converted_type: 'DECIMAL',
    logical_type: { type: 'DECIMAL', precision, scale },
  };
}

/** For an array, that of its elements. */
export function leafOf({ type, typmod }: ResultColumn): Leaf {
  if (type === 'numeric') return decimal(typmod) ?? TEXT;
  return BINARY[type] ?? (type === 'json' || type === 'jsonb' ? JSON_TEXT : TEXT);
}

export const pathInSchema = ({ name, container }: ResultColumn): string[] =>
  container ? [name, 'list', 'element'] : [name];

export function schemaOf(columns: ResultColumn[]): SchemaElement[] {
  const elements = columns.flatMap((column): SchemaElement[] => {
    const own = { name: column.name, repetition_type: 'OPTIONAL' } as const;
    if (!column.container) return [{ ...own, ...leafOf(column) }];
    return [
      { ...own, converted_type: 'LIST', logical_type: { type: 'LIST' }, num_children: 1 },
      { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
      { ...own, name: 'element', ...leafOf(column) },
    ];
  });
  return [{ name: 'schema', num_children: columns.length }, ...elements];
}
