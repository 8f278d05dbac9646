/** What a Parquet file has around its row groups. */
import { ByteWriter } from 'hyparquet-writer';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import type { ResultColumn } from '../../../export/plan.js';
import { VERSION } from '../../../version.js';
import { NOTE_PREFIX, NOTED_TYPES } from '../noted.js';
import { leafOf, type RowGroup, schemaOf } from './schema.js';

export const MAGIC = Buffer.from('PAR1');

/** The most that one of a chunk's offsets grows by when it is moved. */
const OFFSET_BYTES = 6;

/** The group as it is once its bytes lie at `offset` in the file. */
export function movedTo(group: RowGroup, offset: number): RowGroup {
  for (const { meta_data: chunk } of group.columns) {
    if (chunk) chunk.data_page_offset += BigInt(offset);
    if (chunk?.dictionary_page_offset !== undefined) chunk.dictionary_page_offset += BigInt(offset);
  }
  return group;
}

function notesOf(columns: ResultColumn[]): { key: string; value: string }[] {
  return columns
    .filter((column) => NOTED_TYPES.includes(column.type) && leafOf(column).converted_type === 'UTF8')
    .map(({ name, type }) => ({ key: NOTE_PREFIX + name, value: type }));
}

export function footerOf(columns: ResultColumn[], groups: RowGroup[]): Uint8Array {
  const writer = new ByteWriter();
  writeMetadata(writer, {
    version: 1,
    schema: schemaOf(columns),
    num_rows: groups.reduce((sum, group) => sum + group.num_rows, 0n),
    row_groups: groups,
    key_value_metadata: notesOf(columns),
    created_by: `s3file version ${VERSION}`,
    metadata_length: 0,
  });
  writer.appendBytes(MAGIC);
  return writer.getBytes();
}

/** The most that a group adds to a footer. */
export function footerBytesOf(columns: ResultColumn[], group: RowGroup): number {
  return footerOf(columns, [group]).length - footerOf(columns, []).length + 2 * OFFSET_BYTES * (columns.length + 1);
}
