/** Reads a column that has one value a row. A dictionary's entries are encoded once, not once a row. */
import { takesAnyText } from '../../rows/column.js';
import type { TargetColumn } from '../format.js';
import { DECLINED, type Writer, writerFor } from './binary.js';
import { type Converter, converterFor, type OnNanoseconds } from './convert.js';
import { type Cells, type ColumnReader, Fields, HEADROOM } from './fields.js';
import type { Pages, Run } from './pages.js';
import type { Scalar } from './scalars.js';
import { evidenceOf } from './text.js';
import type { Values } from './values.js';

export class FlatReader implements ColumnReader {
  private readonly write: Writer | undefined;
  private readonly convert: Converter;
  private readonly fields = new Fields();
  /** The dictionary that `fields` holds, if any. */
  private dictionary: Values | undefined;
  private run: Run | undefined;

  constructor(
    private readonly pages: Pages,
    private readonly scalar: Scalar,
    private readonly column: TargetColumn,
    onNanoseconds: OnNanoseconds,
  ) {
    this.write = writerFor(scalar, column, onNanoseconds);
    this.convert = converterFor(scalar, column, onNanoseconds);
  }

  private addAsText(value: Buffer): void {
    try {
      this.fields.addText(this.convert(value), takesAnyText(this.column));
    } catch (error) {
      this.fields.addProblem(error);
    }
  }

  private encode(values: Values, first: number, count: number): void {
    const { fields, write } = this;
    fields.reset(count);
    for (let index = first; index < first + count; index++) {
      const start = values.start(index);
      const end = values.end(index);
      const size = write ? write(values, start, end, fields, fields.reserve(end - start + HEADROOM)) : DECLINED;
      if (size === DECLINED) this.addAsText(values.at(index));
      else fields.commit(size);
    }
  }

  async next(): Promise<Cells> {
    const run = await this.pages.next(this.run);
    const { values, first, slots, count } = run;
    if (values !== this.dictionary) this.encode(values, first, run.fromDictionary ? values.count : run.present);
    this.dictionary = run.fromDictionary ? values : undefined;
    this.run = run;
    const json = (row: number): string => {
      const slot = slots[row] ?? -1;
      return slot < 0 ? 'null' : evidenceOf(values.at(first + slot), this.scalar);
    };
    return { count, fields: this.fields, slots, hasNulls: run.present < count, json };
  }

  exhausted(): boolean {
    return this.pages.left === 0;
  }
}
