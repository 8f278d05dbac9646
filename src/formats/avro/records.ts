/** Passes over a block's records, and notes where the wanted fields start. Most of a scan's time is spent here. */
import { MB } from '../../limits.js';
import type { Cursor } from './cursor.js';
import { type AvroType, withoutNull } from './schema.js';
import { skip } from './skip.js';

/** How a value is passed. A number from 0 up is its width in bytes. */
const VARINT = -1;
const SIZED = -2;
const GENERAL = -3;

const STEPS: Partial<Record<AvroType['kind'], number>> = {
  int: VARINT,
  long: VARINT,
  enum: VARINT,
  string: SIZED,
  bytes: SIZED,
  boolean: 1,
  float: 4,
  double: 8,
};

export class FieldPass {
  /** If the field is wanted: where its value starts in each of the records that were last passed. */
  offsets: Uint32Array | undefined = undefined;
  readonly step: number;
  /** For a union of null and one type: the byte that chooses null, which is 0 or 2. Otherwise -1. */
  readonly nullByte: number;

  constructor(readonly type: AvroType) {
    const branches = type.kind === 'union' ? type.branches : [];
    this.nullByte = branches.length === 2 ? Math.max(2 * branches.findIndex(({ kind }) => kind === 'null'), -1) : -1;
    this.step = STEPS[(this.nullByte < 0 ? type : withoutNull(type)).kind] ?? GENERAL;
  }
}

/** Where a usual value ends, which may be past the end of the bytes. It gives -1 for any other. */
function pastUsual(bytes: Buffer, at: number, { step, nullByte }: FieldPass): number {
  if (nullByte >= 0) {
    const branch = bytes[at++];
    if (branch === nullByte) return at;
    if (branch !== 2 - nullByte) return -1;
  }
  if (step === VARINT) {
    while ((bytes[at++] as number) >= 0x80);
    return at;
  }
  if (step !== SIZED) return step === GENERAL ? -1 : at + step;
  // Only a length below 64 takes one byte. Its lowest bit is its sign.
  const size = bytes[at] as number;
  return size & 0x81 ? -1 : at + 1 + (size >> 1);
}

/** Passes up to so many records, and fewer if they are long. Returns how many. */
export function passRecords(cursor: Cursor, fields: FieldPass[], records: number): number {
  const { bytes } = cursor;
  let at = cursor.offset;
  const enough = at + MB;
  let row = 0;
  for (; row < records && at < enough; row++) {
    cursor.startRow();
    cursor.count(fields.length);
    for (let position = 0; position < fields.length; position++) {
      const field = fields[position] as FieldPass;
      if (field.offsets) field.offsets[row] = at;
      const end = pastUsual(bytes, at, field);
      if (end >= 0 && end <= bytes.length) at = end;
      else {
        cursor.offset = at;
        skip(cursor, field.type);
        at = cursor.offset;
      }
    }
  }
  cursor.offset = at;
  return row;
}
