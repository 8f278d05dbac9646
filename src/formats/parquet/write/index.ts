/**
 * Writes Parquet. It is written by hand because the libraries for Node need a JavaScript value for each cell, and
 * making those takes longer than all the rest of an export.
 */
import { MB } from '../../../limits.js';
import type { Writer } from '../../writing/writer.js';
import { ParquetFile } from './file.js';
import { encodeGroup } from './group.js';
import type { RowGroup } from './metadata.js';
import { wantsBinary } from './schema.js';

export const writer: Writer<unknown, RowGroup> = {
  title: 'Parquet',
  arguments: {},
  codecs: ['snappy', 'none', 'gzip', 'zstd'],
  compressesWholeFile: false,
  allowsRepeatedNames: false,
  // Each piece is a row group, and readers are faster on large ones.
  pieceBytes: 8 * MB,
  parseOptions: () => undefined,
  contentType: () => 'application/vnd.apache.parquet',
  wantsBinary,
  encode: encodeGroup,
  startFile: ({ columns }) => new ParquetFile(columns),
};
