/** A worker thread's job: rows into pieces of a file. It keeps nothing between jobs, so any thread can take any. */

import Tinypool from 'tinypool';
import { type ErrorReport, reportOf } from '../errors.js';
import { compressorFor } from '../formats/compression/compress.js';
import { CsvEncoder } from '../formats/csv/write.js';
import { JsonEncoder } from '../formats/json/write.js';
import { footerBytesOf } from '../formats/parquet/write/footer.js';
import { GroupEncoder } from '../formats/parquet/write/group.js';
import type { RowGroup } from '../formats/parquet/write/schema.js';
import type { Plan } from './plan.js';
import { Bytes, type Encoder } from './rows.js';

/** Without `rows`, the job is the text that begins each file. */
export interface Job {
  plan: Plan;
  rows?: Uint8Array;
}

/** Whole rows, which can go into any file of the export. */
export interface Piece {
  bytes: Uint8Array<ArrayBuffer>;
  rows: number;
  group?: RowGroup;
  /** What it adds to the end of its file, at most. */
  footerBytes: number;
}

export type JobResult = { pieces: Piece[] } | { error: ErrorReport };

/** A run of rows is cut once it has this share of a file, and again if it turns out larger than a half. */
const PIECES_IN_FILE = 8;

function encodeRows(plan: Plan, input: Bytes, add: Encoder<unknown>['add'], take: () => Omit<Piece, 'rows'>): Piece[] {
  const pieces: Piece[] = [];
  const { length } = input.bytes;
  let stride = plan.maxFileBytes / PIECES_IN_FILE;
  for (let start = 0; start < length; ) {
    let end = start;
    let rows = 0;
    for (; end < length && (rows === 0 || end - start < stride); rows++) end = add(input, end);
    const piece = { ...take(), rows };
    if (piece.bytes.length > plan.maxFileBytes / 2 && rows > 1) {
      stride /= 2;
      continue;
    }
    pieces.push(piece);
    start = end;
    stride = plan.maxFileBytes / PIECES_IN_FILE;
  }
  return pieces;
}

async function encode({ plan, rows }: Job): Promise<Piece[]> {
  const compress = await compressorFor(plan.compression);
  const input = rows && new Bytes(Buffer.from(rows.buffer, rows.byteOffset, rows.length));
  if (input && plan.format === 'parquet') {
    const encoder = new GroupEncoder(plan, compress);
    return encodeRows(plan, input, encoder.add.bind(encoder), () => {
      const { bytes, group } = encoder.take();
      return { bytes: new Uint8Array(bytes), group, footerBytes: footerBytesOf(plan.columns, group) };
    });
  }
  const encoder = plan.format === 'csv' ? new CsvEncoder(plan) : new JsonEncoder(plan);
  const take = (): Omit<Piece, 'rows'> => ({ bytes: new Uint8Array(compress(encoder.take())), footerBytes: 0 });
  if (input) return encodeRows(plan, input, encoder.add.bind(encoder), take);
  if (encoder instanceof CsvEncoder && plan.header) encoder.addHeader();
  return [{ ...take(), rows: 0 }];
}

export default async function run(job: Job): Promise<unknown> {
  const result: JobResult = await encode(job).then(
    (pieces) => ({ pieces }),
    (error: unknown) => ({ error: reportOf(error) }),
  );
  const buffers = 'pieces' in result ? result.pieces.map(({ bytes }) => bytes.buffer) : [];
  return Tinypool.move({ [Tinypool.valueSymbol]: result, [Tinypool.transferableSymbol]: buffers } as never);
}
