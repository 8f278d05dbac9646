/**
 * Writes a workbook of one sheet, through hucre. A sheet is one compressed stream, so the threads only type the cells,
 * and the main thread gives them to the library in order. Texts are written inline, which keeps memory flat.
 */
import { setImmediate } from 'node:timers/promises';
import { writeXlsxStream } from 'hucre/xlsx';
import { z } from 'zod';
import { badArgument, S3FileError, SQLSTATE } from '../../errors.js';
import { KB, LIMITS } from '../../limits.js';
import { flag, text } from '../../options.js';
import { Bytes } from '../writing/output.js';
import { countRows, fieldLength, LENGTH_BYTES, type Rows } from '../writing/rows.js';
import type { FileWriter, Piece, Writer, WriteSettings } from '../writing/writer.js';
import { type CellValue, cellWriterFor, escapeText, textCell } from './write-cells.js';

const ARGUMENTS = z.object({
  header: flag.default(true),
  sheet: text
    .refine(
      (name) => /^(?!'|history$)[^\p{Cc}:\\/?*[\]]+(?<!')$/iu.test(name) && name.length <= 31,
      'must be a name that Excel allows: 1 to 31 characters, with none of : \\ / ? * [ ]',
    )
    .default('Sheet1'),
});
type Arguments = z.infer<typeof ARGUMENTS>;

const CONTENT_TYPE = 'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet';
/** What the parts other than the sheet take, and what a cell's markup may take when it is compressed. */
const OTHER_PARTS_BYTES = 6 * KB;
const MARKUP_BYTES = 4;
/** Other requests get a turn after this many cells, and so does the compressor. */
const CELLS_IN_TURN = 500;
const WIDEST_COLUMN = 60;

function encode(batches: Rows[], { columns }: WriteSettings<Arguments>): Piece {
  const writers = columns.map((column) => ({ name: column.name, typed: cellWriterFor(column).typed }));
  const rows: CellValue[][] = [];
  for (const batch of batches) {
    const { bytes, view } = Bytes.of(batch.bytes);
    let at = 0;
    const nextCell = ({ name, typed }: (typeof writers)[number]): CellValue => {
      const length = fieldLength(view, at, bytes.length);
      at += LENGTH_BYTES + Math.max(length, 0);
      if (length < 0) return null;
      const value = bytes.toString('utf8', at - length, at);
      return typed(value) ?? textCell(value, name);
    };
    while (at < bytes.length) rows.push(writers.map(nextCell));
  }
  const bytes = Buffer.from(JSON.stringify(rows));
  // The compressor holds back some of what it is given, so a file's size is reckoned from what went into it.
  const footer = { metadata: undefined, bytes: bytes.length + MARKUP_BYTES * rows.length * columns.length };
  return { bytes, rows: countRows(batches), footer };
}

/** The library pulls rows, and an export pushes them. This hands one piece over at a time. */
class WorkbookFile implements FileWriter {
  readonly header = new Uint8Array();
  readonly emptyFooterBytes = OTHER_PARTS_BYTES;
  readonly #output: Uint8Array[] = [];
  /** Settles once the library has written its last byte, or has failed. */
  readonly #written: Promise<void>;
  readonly #hasHeader: boolean;
  #room: number;
  /** Gives the library the next rows, or none to end the sheet. */
  #give?: (rows: CellValue[][] | undefined) => void;
  #next = this.#awaitRows();
  /** Called when the library has taken the last of those. */
  #taken?: () => void;

  constructor({ columns, options }: WriteSettings<Arguments>) {
    this.#hasHeader = options.header;
    this.#room = LIMITS.sheetRows - Number(options.header);
    const stream = writeXlsxStream(this.#rows(), {
      name: options.sheet,
      columns: columns.map((column) => {
        const { format, width } = cellWriterFor(column);
        const header = options.header ? escapeText(column.name) : undefined;
        return { header, numFmt: format, width: Math.min(Math.max(width, column.name.length + 2), WIDEST_COLUMN) };
      }),
      freezePane: options.header ? { rows: 1 } : undefined,
    });
    this.#written = this.#collect(stream);
    // A failure is thrown by the next call.
    this.#written.catch(() => {});
  }

  #awaitRows(): Promise<CellValue[][] | undefined> {
    return new Promise((resolve) => {
      this.#give = resolve;
    });
  }

  async #collect(stream: AsyncIterable<Uint8Array>): Promise<void> {
    for await (const bytes of stream) this.#output.push(bytes);
  }

  async *#rows(): AsyncGenerator<CellValue[]> {
    let cells = 0;
    for (let rows = await this.#next; rows; rows = await this.#next) {
      this.#next = this.#awaitRows();
      for (const row of rows) {
        yield row;
        cells += row.length;
        if (cells < CELLS_IN_TURN) continue;
        cells = 0;
        await setImmediate();
      }
      this.#taken?.();
    }
  }

  async add({ bytes, rows }: Piece): Promise<Uint8Array> {
    this.#room -= rows;
    if (this.#room < 0) {
      const limit = `${LIMITS.sheetRows} rows${this.#hasHeader ? ', its header included' : ''}`;
      throw new S3FileError(SQLSTATE.limitExceeded, `the result is too long for a sheet, which holds ${limit}`, {
        hint: 'Write CSV or Parquet, or split it among the workbooks of a folder with partition_by or max_file_size.',
      });
    }
    const taken = new Promise<void>((resolve) => {
      this.#taken = resolve;
    });
    this.#give?.(JSON.parse(Bytes.of(bytes).bytes.toString()));
    await Promise.race([taken, this.#written]);
    return Buffer.concat(this.#output.splice(0));
  }

  async end(): Promise<Uint8Array> {
    this.#give?.(undefined);
    await this.#written;
    return Buffer.concat(this.#output.splice(0));
  }
}

export const writer: Writer<Arguments> = {
  title: 'xlsx',
  arguments: ARGUMENTS.shape,
  codecs: ['none'],
  compressesWholeFile: false,
  allowsRepeatedNames: true,
  pieceBytes: 256 * KB,
  wantsBinary: () => false,

  parseOptions(given: Arguments, key) {
    // Excel refuses a workbook whose extension belies its content.
    if (/\.xl(s[mb]?|t[xm]|sx\.\w+)$/i.test(key))
      throw badArgument('a workbook can be written only as .xlsx', 'End the path in .xlsx.');
    return given;
  },

  // As for CSV, the parameter tells the reader that the first row is not a header.
  contentType: ({ options }) => CONTENT_TYPE + (options.header ? '' : '; header=absent'),
  encode,
  startFile: (settings) => new WorkbookFile(settings),
};
