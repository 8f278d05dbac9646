/** Turns columns of fields into batches of rows, a column at a time. */

import { SQLSTATE } from '../../errors.js';
import { KB, LIMITS, MB } from '../../limits.js';
import { encodeRow, type Origin } from '../../rows/copy.js';
import type { ObjectBytes } from '../bytes.js';
import { RowError, type Sink, type Target } from '../format.js';
import { viewOf } from './cursor.js';
import type { Cells } from './fields.js';
import { RUN } from './pages.js';

const BATCH = 256 * KB;
const ORIGIN = 12;
const TOO_LARGE = LIMITS.recordBytes + 1;

/** A column's cells from row `at` on. */
export interface Strip {
  cells: Cells;
  at: number;
}

function addSizes({ cells, at }: Strip, count: number, sizes: Int32Array): void {
  const { slots } = cells;
  const { offsets } = cells.fields;
  for (let row = 0; row < count; row++) {
    const slot = slots[at + row] ?? 0;
    const size = (sizes[row] ?? 0) + (offsets[slot + 2] ?? 0) - (offsets[slot + 1] ?? 0);
    // Capped so that it cannot overflow.
    sizes[row] = Math.min(size, TOO_LARGE);
  }
}

/** The size of every field in the strip, or 0 if they differ. */
const uniformSize = ({ cells }: Strip): number => (cells.hasNulls ? 0 : Math.max(cells.fields.uniformSize, 0));

/** Copies each row's field to that row's place, and moves the place on. */
function copyFields(
  { cells, at }: Strip,
  from: number,
  to: number,
  places: Int32Array,
  out: Buffer,
  outView: DataView,
): void {
  const { slots } = cells;
  const { offsets, view, bytes } = cells.fields;
  for (let row = from; row < to; row++) {
    const slot = slots[at + row] ?? 0;
    const start = offsets[slot + 1] ?? 0;
    const size = (offsets[slot + 2] ?? 0) - start;
    const place = places[row] ?? 0;
    places[row] = place + size;
    if (size > 256) {
      bytes.copy(out, place, start, start + size);
      continue;
    }
    // A field is at least one word long. Overlapping words cover the shortest with no branch to mispredict.
    const last = size - 4;
    const second = Math.min(4, last);
    outView.setInt32(place, view.getInt32(start, true), true);
    outView.setInt32(place + second, view.getInt32(start + second, true), true);
    for (let done = 8; done < last; done += 4) outView.setInt32(place + done, view.getInt32(start + done, true), true);
    outView.setInt32(place + last, view.getInt32(start + last, true), true);
  }
}

export class Batches {
  private bytes = Buffer.alloc(0);
  private view = viewOf(this.bytes);
  private length = 0;
  private rows = 0;
  private readonly sizes = new Int32Array(RUN);
  private readonly places = new Int32Array(RUN);

  constructor(
    private readonly source: ObjectBytes,
    private readonly target: Target,
    private readonly sink: Sink,
  ) {}

  async flush(): Promise<void> {
    if (this.rows === 0) return;
    const batch = { bytes: this.bytes.subarray(0, this.length), rows: this.rows };
    this.length = this.rows = 0;
    await this.sink.rows(batch);
  }

  private async makeRoom(size: number, row: number): Promise<void> {
    if (this.length + size <= this.bytes.length) return;
    await this.flush();
    if (size > LIMITS.recordBytes) {
      throw new RowError(SQLSTATE.limitExceeded, `a row is past the limit of ${LIMITS.recordBytes / MB} MB`, row);
    }
    if (this.bytes.length === Math.max(size, BATCH)) return;
    // A long row is copied once more when it is sent.
    if (size > BATCH) await this.source.hold?.('row', 2 * size);
    this.bytes = Buffer.allocUnsafeSlow(Math.max(size, BATCH));
    this.view = viewOf(this.bytes);
  }

  private writeTails(from: number, to: number, firstRow: number | undefined, raws: string[] | undefined): void {
    const { bytes, view, places } = this;
    const constants = this.target.constants.bytes;
    for (let row = from; row < to; row++) {
      let place = places[row] ?? 0;
      if (constants.length > 0) bytes.set(constants, place);
      if (firstRow === undefined) continue;
      place += constants.length;
      view.setInt32(place, 8 + (raws ? bytes.write(raws[row] ?? '', place + ORIGIN) : 0));
      view.setUint32(place + 4, firstRow + row);
      view.setInt32(place + 8, 0);
    }
  }

  /** Adds `count` valid rows, RUN at most. `rawOf` is asked only if PostgreSQL may yet find them invalid. */
  async add(strips: Strip[], count: number, firstRow: number, rawOf: (row: number) => string): Promise<void> {
    const { sizes, places } = this;
    const { constants, capture } = this.target;
    const hasOrigin = constants.asText || strips.some(({ cells }) => cells.fields.hasText);
    const frame = 2 + constants.bytes.length + (hasOrigin ? ORIGIN : 0);
    const shared = strips.reduce((sum, strip) => sum + uniformSize(strip), frame);
    sizes.fill(Math.min(shared, TOO_LARGE), 0, count);
    for (const strip of strips) if (uniformSize(strip) === 0) addSizes(strip, count, sizes);

    const fieldCount = strips.length + constants.fields + (hasOrigin ? 1 : 0);
    let raw: string | undefined;
    const sizeOf = (row: number): number => {
      if (!hasOrigin || !capture) return sizes[row] ?? 0;
      raw ??= rawOf(row);
      return (sizes[row] ?? 0) + Buffer.byteLength(raw);
    };
    for (let from = 0, to = 0; from < count; from = to) {
      await this.makeRoom(sizeOf(from), firstRow + from);
      const raws: string[] | undefined = raw === undefined ? undefined : new Array(count);
      for (; to < count; to++) {
        const size = sizeOf(to);
        if (this.length + size > this.bytes.length) break;
        this.view.setInt16(this.length, fieldCount);
        places[to] = this.length + 2;
        this.length += size;
        if (raws) raws[to] = raw ?? '';
        raw = undefined;
      }
      for (const strip of strips) copyFields(strip, from, to, places, this.bytes, this.view);
      if (hasOrigin || constants.fields > 0) this.writeTails(from, to, hasOrigin ? firstRow : undefined, raws);
      this.rows += to - from;
    }
  }

  async addInvalid(columns: number, origin: Origin): Promise<void> {
    const row = encodeRow(new Array(columns).fill(null), origin, this.target.constants);
    await this.makeRoom(row.length, origin.line);
    this.length += row.copy(this.bytes, this.length);
    this.rows++;
  }
}
