/**
 * What PostgreSQL's own COPY TO has written, on its way through an export. It comes as a query with one column, and
 * each batch has one value, which is all its lines. The column's type is none that a real query can have, and holds the
 * file's media type.
 */
import { Bytes } from '../writing/output.js';
import { fieldLength, LENGTH_BYTES, type ResultColumn, type Rows } from '../writing/rows.js';

const PREFIX = 'COPY ';

/** `dialect=other` tells the readers that they cannot take the file for one of unload's. */
export function copyOutputType(format: string, options: Record<string, string | undefined>): string {
  const { delimiter = ',', quote = '"', escape: escaping = quote } = options;
  const isUsual = format === 'csv' && /^[,;|\t]$/.test(delimiter) && quote === '"' && escaping === '"';
  const media = { csv: 'text/csv', text: 'text/plain' }[format] ?? 'application/octet-stream';
  return PREFIX + media + (isUsual ? '' : '; dialect=other');
}

/** `undefined` for the columns of an ordinary query. */
export function copyMediaType([first]: ResultColumn[]): string | undefined {
  return first?.type.startsWith(PREFIX) ? first.type.slice(PREFIX.length) : undefined;
}

export function joinLines(batches: Rows[], mostBytes: number): Uint8Array {
  const joined = Buffer.allocUnsafeSlow(mostBytes);
  let length = 0;
  for (const batch of batches) {
    const { bytes, view } = Bytes.of(batch.bytes);
    for (let at = 0; at < bytes.length; ) {
      const start = at + LENGTH_BYTES;
      at = start + Math.max(fieldLength(view, at, bytes.length), 0);
      length += bytes.copy(joined, length, start, at);
    }
  }
  return joined.subarray(0, length);
}
