/** Encodes rows as one row group. Each column has one data page, after a dictionary page if enough values repeat. */
import { setImmediate } from 'node:timers/promises';
import type { Compress } from '../../compression/compress.js';
import { Bytes, Output } from '../../writing/output.js';
import { countRows, fieldLength, LENGTH_BYTES, type Rows } from '../../writing/rows.js';
import type { Piece, WriteSettings } from '../../writing/writer.js';
import { ColumnBuffer } from './column.js';
import { type Dictionary, type DictionarySpace, dictionaryOf } from './dictionary.js';
import { putBits, putRun } from './encodings.js';
import { footerBytesOf } from './file.js';
import { type ColumnChunk, PageHeader, type RowGroup } from './metadata.js';
import { pathInSchema, widthOf } from './schema.js';
import { boundsOf } from './statistics.js';
import { putStruct } from './thrift.js';

const CODECS = { none: 'UNCOMPRESSED', snappy: 'SNAPPY', gzip: 'GZIP', zstd: 'ZSTD' } as const;

/** The buffers of the last row group, which the next one reuses unless the garbage collector has taken them. */
let spareBuffers: WeakRef<Output[]> | undefined;

/** Lends `work` as many empty buffers as it asks for. */
async function withBuffers<T>(work: (newBuffer: () => Output) => Promise<T>): Promise<T> {
  const buffers = spareBuffers?.deref() ?? [];
  spareBuffers = undefined;
  let taken = 0;
  const result = await work(() => {
    const buffer = buffers[taken] ?? new Output();
    buffers[taken++] = buffer;
    buffer.length = 0;
    return buffer;
  });
  spareBuffers = new WeakRef(buffers);
  return result;
}

/** Where each row of the batch starts. */
function rowStarts({ bytes, view }: Bytes, rows: number, width: number): Int32Array {
  const starts = new Int32Array(rows);
  const size = bytes.length | 0;
  for (let row = 0, at = 0; row < rows; row++) {
    starts[row] = at;
    for (let column = 0; column < width; column++) {
      const length = fieldLength(view, at, size);
      at += length < 0 ? LENGTH_BYTES : LENGTH_BYTES + length;
    }
  }
  return starts;
}

/** Levels are preceded by their length in bytes. */
function putLevels(page: Output, levels: Output, bitWidth: number): void {
  const at = page.claim(4);
  putRun(page, levels.contents(), bitWidth);
  page.view.setInt32(at, page.length - at - 4, true);
}

function fillDataPage(page: Output, buffer: ColumnBuffer, dictionary: Dictionary | undefined): void {
  const { column, leaf, values, definitions, repetitions } = buffer;
  page.length = 0;
  if (column.container) putLevels(page, repetitions, 1);
  putLevels(page, definitions, column.container ? 2 : 1);
  if (dictionary) {
    const bitWidth = Math.max(32 - Math.clz32(dictionary.size - 1), 1);
    page.byte(bitWidth);
    putRun(page, dictionary.indices, bitWidth);
  } else if (leaf.type === 'BOOLEAN') putBits(page, values.contents(), 1);
  else page.copy(values.contents());
}

class ChunkWriter {
  readonly output: Output;
  readonly #page: Output;
  readonly #dictionarySpace: DictionarySpace;

  constructor(
    readonly codec: string,
    readonly compress: Compress,
    newBuffer: () => Output,
  ) {
    this.output = newBuffer();
    this.#page = newBuffer();
    this.#dictionarySpace = { entries: newBuffer(), indices: newBuffer() };
  }

  /** Returns the page's size without compression. */
  #putPage(header: PageHeader, body: Output): number {
    const { output } = this;
    const compressed = this.compress(body.contents());
    const start = output.length;
    putStruct(output, PageHeader, {
      ...header,
      uncompressed_page_size: body.length,
      compressed_page_size: compressed.length,
    });
    const headerBytes = output.length - start;
    output.copy(compressed);
    return headerBytes + body.length;
  }

  put(buffer: ColumnBuffer): ColumnChunk {
    const { column, leaf, values, definitions, count } = buffer;
    const dictionary =
      leaf.type === 'BOOLEAN' ? undefined : dictionaryOf(values, count, widthOf(leaf), this.#dictionarySpace);
    const encoding = dictionary ? 'RLE_DICTIONARY' : 'PLAIN';
    const start = this.output.length;
    let size = 0;
    if (dictionary) {
      const header = { num_values: dictionary.size, encoding: 'PLAIN' };
      size += this.#putPage({ type: 'DICTIONARY_PAGE', dictionary_page_header: header }, dictionary.entries);
    }
    const dataStart = this.output.length;
    const levels = { definition_level_encoding: 'RLE', repetition_level_encoding: 'RLE' };
    const header = { num_values: definitions.length, encoding, ...levels };
    fillDataPage(this.#page, buffer, dictionary);
    size += this.#putPage({ type: 'DATA_PAGE', data_page_header: header }, this.#page);
    return {
      file_offset: 0,
      meta_data: {
        type: leaf.type,
        encodings: dictionary ? ['PLAIN', 'RLE', encoding] : ['PLAIN', 'RLE'],
        path_in_schema: pathInSchema(column),
        codec: this.codec,
        num_values: definitions.length,
        total_uncompressed_size: size,
        total_compressed_size: this.output.length - start,
        data_page_offset: dataStart,
        dictionary_page_offset: dictionary && start,
        statistics: column.container
          ? undefined
          : { null_count: definitions.length - count, ...boundsOf(dictionary?.entries ?? values, leaf) },
      },
    };
  }
}

async function encodeWith(
  newBuffer: () => Output,
  batches: Rows[],
  settings: WriteSettings,
  compress: Compress,
): Promise<Piece<RowGroup>> {
  const writer = new ChunkWriter(CODECS[settings.compression], compress, newBuffer);
  const buffers = settings.columns.map((column) => new ColumnBuffer(column, newBuffer));
  // A batch fits the processor's cache, so it costs little to pass over it once for each column.
  for (const { bytes, rows } of batches) {
    const input = Bytes.of(bytes);
    const positions = rowStarts(input, rows, buffers.length);
    for (const buffer of buffers) buffer.addFields(input, positions);
    await setImmediate();
  }
  const columns: ColumnChunk[] = [];
  for (const buffer of buffers) {
    columns.push(writer.put(buffer));
    await setImmediate();
  }
  const size = columns.reduce((sum, { meta_data }) => sum + (meta_data?.total_uncompressed_size ?? 0), 0);
  const rows = countRows(batches);
  const group = { columns, total_byte_size: size, num_rows: rows };
  const bytes = Buffer.allocUnsafeSlow(writer.output.length);
  writer.output.contents().copy(bytes);
  return { bytes, rows, footer: { metadata: group, bytes: footerBytesOf(group) } };
}

/** The offsets in the piece's metadata count from the start of its bytes. It yields to the thread's other work as it goes. */
export function encodeGroup(batches: Rows[], settings: WriteSettings, compress: Compress): Promise<Piece<RowGroup>> {
  return withBuffers((newBuffer) => encodeWith(newBuffer, batches, settings, compress));
}
