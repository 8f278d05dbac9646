/** Tests a query's filter against what a table's metadata says of some rows. In doubt, they may match. */
import { boundsOf } from '../../formats/parquet/bounds.js';
import { scientific } from '../../formats/parquet/convert.js';
import type { Statistics } from '../../formats/parquet/metadata.js';
import { type Condition, conditionsOf, mayBeTrue, mayPass } from '../../formats/parquet/prune.js';
import type { Scalar } from '../../formats/parquet/scalars.js';
import type { Leaf } from '../../formats/parquet/schema.js';
import { bytesFor, scalarFor } from '../../formats/parquet/table-values.js';
import { type Column, DAYS_TO_2000 } from '../../rows/column.js';
import { type Filter, narrow } from '../../rows/filter.js';
import type { TableField, TableValue } from './table.js';

/** Something that is true of one field in all the rows of a file or a manifest. What is left out is unknown. */
export interface Summary {
  /** No value but NULL and NaN lies outside these. They are of the field's type as it is now. */
  lower?: TableValue;
  /** For a text, it may be only the start of the greatest value, unless `exact`. */
  upper?: TableValue;
  exact?: boolean;
  hasNulls?: boolean;
  /** Whether anything is not NULL. */
  hasValues?: boolean;
  hasNaN?: boolean;
  /** False if no row has this value. */
  mayEqual?(value: TableValue): boolean;
}

/** For rows that all have this value. */
export function summaryOf(value: TableValue): Summary {
  if (value === null) return { hasValues: false };
  return { lower: value, upper: value, exact: true, hasNulls: false, hasNaN: Number.isNaN(value) };
}

/** A query's column, and the field that fills it. */
export interface Subject {
  column: Column;
  field: TableField;
}

/** A summary is restated as the statistics of a Parquet file like this one, with one column and two rows. */
const FOOTER = { orders: [{ TYPE_ORDER: {} }], writer: '' };
const ROWS = 2;
const HUGE = 2n ** 127n;
const MICROSECONDS_TO_2000 = BigInt(DAYS_TO_2000) * 86_400_000_000n;

/** Bounds that rule nothing out. Every text starts with the empty one. */
function widestBounds({ kind, width }: Scalar): [TableValue, TableValue] {
  if (kind === 'boolean') return [false, true];
  if (kind === 'float') return [Number.NEGATIVE_INFINITY, Number.POSITIVE_INFINITY];
  return width === 0 ? ['', ''] : [-HUGE, HUGE];
}

function statisticsOf({ lower, upper, exact, hasNulls, hasValues, hasNaN }: Summary, scalar: Scalar): Statistics {
  const [least, greatest] = widestBounds(scalar);
  return {
    min_value: bytesFor(lower ?? least, scalar),
    max_value: bytesFor(upper ?? greatest, scalar),
    is_max_value_exact: exact || undefined,
    null_count: hasValues === false ? ROWS : hasNulls === false ? 0 : undefined,
    nan_count: hasNaN === false ? 0 : undefined,
  };
}

/** The one stored value that equals a filter's, if that is certain. */
function storedValue(text: string, scalar: Scalar): TableValue | undefined {
  if (scalar.kind === 'text') return text;
  const number = scientific(text);
  const shift = number ? number.exponent + (scalar.kind === 'decimal' ? scalar.scale : 0) : -1;
  if (!number || shift < 0) return undefined;
  const whole = number.digits * 10n ** BigInt(shift);
  if (scalar.kind === 'integer' || scalar.kind === 'decimal') return whole;
  // The extremes of a date or a timestamp stand for infinity.
  if ((whole < 0n ? -whole : whole) >= 2n ** BigInt(8 * scalar.width - 2)) return undefined;
  if (scalar.kind === 'date') return whole + BigInt(DAYS_TO_2000);
  return scalar.kind === 'timestamp' && scalar.digits === 6 ? whole + MICROSECONDS_TO_2000 : undefined;
}

class Test {
  readonly field: TableField;
  readonly #column: Column;
  readonly #leaf: Leaf;
  /** For `=` and `in`: the values to look for, once a summary has needed them. Null if they are not certain. */
  #sought?: TableValue[] | null;

  constructor(
    readonly condition: Condition,
    { column, field }: Subject,
    scalar: Scalar,
  ) {
    this.field = field;
    this.#column = column;
    this.#leaf = { index: 0, scalar, definition: 1, repetition: 0 };
  }

  #soughtValues(): TableValue[] | null {
    const { condition } = this;
    const { scalar } = this.#leaf;
    const texts = condition.op === 'in' ? condition.values : condition.op === '=' ? [condition.value] : undefined;
    const keepsValues = boundsOf(statisticsOf({}, scalar), this.#leaf, this.#column, FOOTER) !== undefined;
    const values = keepsValues ? texts?.map((text) => storedValue(text, scalar)) : undefined;
    return values?.every((value) => value !== undefined) ? values : null;
  }

  mayPass = (summary: Summary): boolean => {
    const statistics = statisticsOf(summary, this.#leaf.scalar);
    if (!mayPass(this.condition, this.#column, this.#leaf, FOOTER, ROWS, statistics)) return false;
    if (!summary.mayEqual) return true;
    if (this.#sought === undefined) this.#sought = this.#soughtValues();
    return this.#sought?.some((value) => summary.mayEqual?.(value)) ?? true;
  };
}

export class FileFilter {
  /** The fields that it tests, all at the top of the schema. */
  readonly fields: TableField[];
  readonly #filter?: Filter;
  readonly #tests = new Map<Condition, Test>();

  /** `subjects` is indexed as the filter's columns are. With no arguments, everything matches. */
  constructor(filter?: Filter, subjects: (Subject | undefined)[] = []) {
    const scalars = subjects.map((subject) => subject && scalarFor(subject.field.type));
    this.#filter = narrow(filter, (column) => (scalars[column] ? column : undefined));
    for (const condition of this.#filter ? conditionsOf(this.#filter) : []) {
      const [subject, scalar] = [subjects[condition.column], scalars[condition.column]];
      if (subject && scalar) this.#tests.set(condition, new Test(condition, subject, scalar));
    }
    this.fields = [...new Set(Array.from(this.#tests.values(), ({ field }) => field))];
  }

  /** Whether any of some rows may pass, given all that is known of each field in them. */
  mayMatch(summariesOf: (field: TableField) => Summary[]): boolean {
    if (!this.#filter) return true;
    return mayBeTrue(this.#filter, (condition) => {
      const test = this.#tests.get(condition);
      return !test || summariesOf(test.field).every(test.mayPass);
    });
  }
}
