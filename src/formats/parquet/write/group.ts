/**
 * Rows as one row group, with a data page for each column. hyparquet-writer writes the headers;
 * its own encoders are not used, since they need a JavaScript value for each cell.
 */
import { ByteWriter } from 'hyparquet-writer';
import { writePageHeader } from 'hyparquet-writer/src/datapage.js';
import type { Plan } from '../../../export/plan.js';
import { type Bytes, type Encoder, Output } from '../../../export/rows.js';
import type { Compress } from '../../compression/compress.js';
import { ColumnBuffer } from './column.js';
import { boundsOf, dictionaryOf, putBits, putRun } from './encodings.js';
import { type ColumnChunk, pathInSchema, type RowGroup } from './schema.js';

type PageHeader = Parameters<typeof writePageHeader>[1];

const CODECS = { none: 'UNCOMPRESSED', snappy: 'SNAPPY', gzip: 'GZIP', zstd: 'ZSTD' } as const;
const WIDTHS: Record<string, number> = { BOOLEAN: 1, INT32: 4, FLOAT: 4, INT64: 8, DOUBLE: 8 };

/** Offsets in `group` count from the start of `bytes`. */
export interface EncodedGroup {
  bytes: Buffer;
  group: RowGroup;
}

function putLevels(page: Output, levels: Output, width: number): void {
  const at = page.claim(4);
  putRun(page, levels.contents(), width);
  page.view.setInt32(at, page.length - at - 4, true);
}

export class GroupEncoder implements Encoder<EncodedGroup> {
  readonly #columns: ColumnBuffer[];
  readonly #output = new Output();
  readonly #page = new Output();
  #rows = 0;

  constructor(
    readonly plan: Plan,
    readonly compress: Compress,
  ) {
    this.#columns = plan.columns.map((column) => new ColumnBuffer(column));
  }

  add({ bytes, view }: Bytes, start: number): number {
    let at = start;
    for (const column of this.#columns) {
      const length = view.getInt32(at);
      column.add(bytes, at + 4, length);
      at += length < 0 ? 4 : 4 + length;
    }
    this.#rows++;
    return at;
  }

  /** Returns the page's size without compression. */
  #putPage(header: Omit<PageHeader, `${string}_size`>, body: Output): number {
    const packed = this.compress(body.contents());
    const head = new ByteWriter(64);
    writePageHeader(head, { ...header, uncompressed_page_size: body.length, compressed_page_size: packed.length });
    this.#output.copy(head.getBytes());
    this.#output.copy(packed);
    return head.offset + body.length;
  }

  #putChunk({ column, leaf, values, definitions, repetitions, count }: ColumnBuffer): ColumnChunk {
    const { type = 'BYTE_ARRAY', type_length: width = WIDTHS[type] ?? 0 } = leaf;
    const dictionary = type === 'BOOLEAN' ? undefined : dictionaryOf(values, count, width);
    const encoding = dictionary ? 'RLE_DICTIONARY' : 'PLAIN';
    const page = this.#page;
    page.length = 0;
    if (column.container) putLevels(page, repetitions, 1);
    putLevels(page, definitions, column.container ? 2 : 1);
    if (dictionary) {
      const bits = Math.max(32 - Math.clz32(dictionary.size - 1), 1);
      page.byte(bits);
      putRun(page, dictionary.indices, bits);
    } else if (type === 'BOOLEAN') putBits(page, values.contents(), 1);
    else page.copy(values.contents());

    const start = this.#output.length;
    let size = dictionary
      ? this.#putPage(
          { type: 'DICTIONARY_PAGE', dictionary_page_header: { num_values: dictionary.size, encoding: 'PLAIN' } },
          dictionary.entries,
        )
      : 0;
    const dataStart = this.#output.length;
    const levels = { definition_level_encoding: 'RLE', repetition_level_encoding: 'RLE' } as const;
    size += this.#putPage(
      { type: 'DATA_PAGE', data_page_header: { num_values: definitions.length, encoding, ...levels } },
      page,
    );
    return {
      file_offset: 0n,
      meta_data: {
        type,
        encodings: dictionary ? ['PLAIN', 'RLE', encoding] : ['PLAIN', 'RLE'],
        path_in_schema: pathInSchema(column),
        codec: CODECS[this.plan.compression],
        num_values: BigInt(definitions.length),
        total_uncompressed_size: BigInt(size),
        total_compressed_size: BigInt(this.#output.length - start),
        data_page_offset: BigInt(dataStart),
        dictionary_page_offset: dictionary && BigInt(start),
        statistics: column.container
          ? undefined
          : { null_count: BigInt(definitions.length - count), ...boundsOf(dictionary?.entries ?? values, leaf, width) },
      },
    };
  }

  take(): EncodedGroup {
    this.#output.length = 0;
    const columns = this.#columns.map((column) => this.#putChunk(column));
    const size = columns.reduce((sum, { meta_data }) => sum + (meta_data?.total_uncompressed_size ?? 0n), 0n);
    const group = { columns, total_byte_size: size, num_rows: BigInt(this.#rows) };
    for (const column of this.#columns) column.clear();
    this.#rows = 0;
    return { bytes: this.#output.contents(), group };
  }
}
