/** Fills the vector of one column. A scalar goes through Parquet's kernels, and whatever is left is spelled as text. */
import type { S3FileError } from '../../errors.js';
import { MB } from '../../limits.js';
import { type ColumnContext, textSetter } from '../parquet/column.js';
import { type Located, PageFiller, type PageRoom } from './page.js';
import { type AvroField, withoutNull } from './schema.js';
import { evidence, isProblem, type Speller, spellerFor } from './spell.js';
import { scalarOf } from './types.js';

/** A few stored bytes can spell a long text, so a batch is cut short once a column has so many characters. */
export const ENOUGH_TEXT = MB / 2;

export class ColumnFiller {
  /** Why values of the last fill are invalid, by row. */
  readonly problems = new Map<number, S3FileError>();
  /** The characters that the last fill spelled. It is undefined if it spelled no value. */
  spelled?: number;

  readonly #page?: PageFiller;
  readonly #spell: Speller;
  readonly #setText: ReturnType<typeof textSetter>;

  constructor(
    readonly context: ColumnContext,
    readonly field: AvroField,
    room: PageRoom,
    spell = spellerFor(context.column, context.onNanoseconds),
  ) {
    const scalar = scalarOf(withoutNull(field.type));
    this.#page = scalar && new PageFiller(context, field.type, scalar, room);
    this.#spell = spell;
    this.#setText = textSetter(context);
  }

  async prepare(): Promise<void> {
    await this.#page?.prepare();
  }

  /** Returns the length of the text. */
  #fillRow({ cursor, offsets }: Located, row: number): number {
    const { operators, vector } = this.context;
    cursor.revisit(offsets[row] as number);
    try {
      const text = this.#spell(cursor, this.field.type);
      if (text === undefined) operators.setValue(vector, row, null);
      else this.#setText(row, text);
      return text?.length ?? 0;
    } catch (error) {
      if (!isProblem(error)) throw error;
      this.problems.set(row, error);
      this.#setText(row, undefined);
      return 0;
    }
  }

  /** Fills the selected rows of a batch of so many `rows`. Returns how many rows it has got through, which is at least one. */
  fill(located: Located, selected: number, rows: number): number {
    const { operators, vector } = this.context;
    this.problems.clear();
    this.spelled = undefined;
    if (!this.#page) operators.clearVector(vector);
    for (const row of this.#page?.fill(located, selected, rows) ?? operators.selection(selected).slice()) {
      this.spelled ??= 0;
      if (this.spelled > ENOUGH_TEXT) return row;
      this.spelled += this.#fillRow(located, row);
    }
    return rows;
  }

  /** A row's value as a member of a JSON object, for the record of an invalid row. */
  member({ cursor, offsets }: Located, row: number): string {
    cursor.revisit(offsets[row] as number);
    return `${JSON.stringify(this.field.name)}:${evidence(cursor, this.field.type)}`;
  }
}
