/**
 * What an export knows of a format that can be written.
 *
 * Writing has two steps. Worker threads encode runs of rows into pieces, in parallel and knowing nothing of each other.
 * The main thread then puts the pieces into files, in order. A format that can only be written in sequence may leave
 * its pieces as they came, and do its work in the second step.
 */
import type { z } from 'zod';
import type { Codec, Compress } from '../compression/compress.js';
import type { ResultColumn, Rows } from './rows.js';

/** What is to be written. It must survive structured cloning. */
export interface WriteSettings<Options = unknown> {
  columns: ResultColumn[];
  compression: Codec;
  /** What the writer's `parseOptions` gave. */
  options: Options;
}

/** Whole rows, encoded, which can go into any file of the export. */
export interface Piece<Metadata = unknown> {
  /** Its buffer is handed to the main thread, so nothing else may use it. */
  bytes: Uint8Array;
  rows: number;
  /** What the file's footer must say of the piece, and the most bytes that this takes. */
  footer?: { metadata: Metadata; bytes: number };
}

/** Makes one file. The file is `header`, what `add` gives for each piece, and then what `end` gives. */
export interface FileWriter<Metadata = unknown> {
  header: Uint8Array;
  /** The size of the footer of a file that has no rows. */
  emptyFooterBytes: number;
  add(piece: Piece<Metadata>): Uint8Array | Promise<Uint8Array>;
  end(): Uint8Array | Promise<Uint8Array>;
}

export interface Writer<Options = unknown, Metadata = unknown> {
  /** The format's name in messages. */
  title: string;
  /** The arguments of `unload` that are this format's own. */
  arguments: z.ZodRawShape;
  /** Takes those arguments, each already checked, and the key that is being written. It may refuse them. */
  parseOptions(given: Record<string, unknown>, key: string): Options;
  /** The compressions that it can write. The first is the default. */
  codecs: [Codec, ...Codec[]];
  /** The whole file is compressed, and its name says so, as in `.csv.gz`. Otherwise the format compresses its parts. */
  compressesWholeFile: boolean;
  allowsRepeatedNames: boolean;
  /** About how many bytes of rows to encode as one piece. */
  pieceBytes: number;
  contentType(settings: WriteSettings<Options>): string;
  /** Whether PostgreSQL is to send the column in its type's binary form, rather than as text. */
  wantsBinary(column: ResultColumn): boolean;
  /** The thread also runs scans, so work that takes more than some milliseconds should yield now and then. */
  encode(
    batches: Rows[],
    settings: WriteSettings<Options>,
    compress: Compress,
  ): Piece<Metadata> | Promise<Piece<Metadata>>;
  startFile(settings: WriteSettings<Options>, compress: Compress): FileWriter<Metadata>;
}
