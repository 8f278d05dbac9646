/**
 * Reads a file's statistics. Writers round and cut the bounds in many ways, so each is widened by as much as it may be
 * off. Whatever cannot be understood says nothing, and the file is then read.
 */
import type { Summary } from '../lake/filter.js';
import type { TableField, TableType, TableValue } from '../lake/table.js';
import { type Add, isObject } from './actions.js';
import { parseJson } from './json-actions.js';
import { storedName } from './schema.js';
import { DAY_MICROSECONDS, parseTime } from './time-text.js';

/** Which way a bound is widened: -1 for a lower one, and 1 for an upper one. */
type Side = -1 | 1;

const LEADING_COUNT = /^\{"numRecords": ?(\d{1,15})[,}]/;
const NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i;
/** A long or a decimal passes through a double here, and in delta-rs before it is written. */
const DOUBLE_ERROR = 2 ** -48;
/** A float is spelled in as few digits as tell it from other floats, even if its column has since become a double. */
const FLOAT_ERROR = 2 ** -23;
const SMALLEST_FLOAT = 2 ** -149;
/** What Spark puts after a greatest value that it has cut short, and what a character that is cut in two becomes. */
const CUT = /[\x7f\ufffd\u{10ffff}\p{Surrogate}].*$/su;
/**
 * Before 1973 some zones' offsets had seconds, which Spark's spelling drops. Long before, its files may count days by the
 * Julian calendar, while its statistics do not.
 */
const MODERN_TIMES = BigInt(Date.UTC(1973, 0)) * 1000n;
const OLD_TIME_ERROR = 11n * DAY_MICROSECONDS;

function numberOf(value: unknown): number | undefined {
  const number = typeof value === 'string' && NUMBER.test(value) ? Number(value) : value;
  return typeof number === 'number' && Number.isFinite(number) ? number : undefined;
}

function wholeBound(value: unknown, scale: number, side: Side): bigint | undefined {
  const digits = (numberOf(value) ?? Number.NaN) * 10 ** scale;
  const widened = Math.round(digits + side * Math.abs(digits) * DOUBLE_ERROR);
  return Number.isFinite(widened) ? BigInt(widened) : undefined;
}

function timeBound(value: unknown, needsZone: boolean, side: Side): bigint | undefined {
  const isDate = value instanceof Date && !Number.isNaN(value.getTime());
  const parsed = typeof value === 'string' ? parseTime(value) : undefined;
  if (parsed && needsZone && !parsed.hasZone) return undefined;
  const time = isDate ? BigInt(value.getTime()) * 1000n : parsed?.microseconds;
  if (time === undefined) return undefined;
  if (time < MODERN_TIMES) return time + BigInt(side) * OLD_TIME_ERROR;
  // Timestamps are cut to milliseconds.
  return side > 0 ? time + 999n : time;
}

function boundOf(value: unknown, type: TableType, side: Side): TableValue | undefined {
  switch (type.kind) {
    case 'boolean':
      return typeof value === 'boolean' ? value : undefined;
    case 'integer':
      return wholeBound(value, 0, side);
    case 'decimal':
      return wholeBound(value, type.scale, side);
    case 'float': {
      const number = numberOf(value);
      return number === undefined ? undefined : number + side * (Math.abs(number) * FLOAT_ERROR + SMALLEST_FLOAT);
    }
    case 'text':
      return typeof value === 'string' ? value.replace(CUT, '') : undefined;
    case 'date': {
      const time = timeBound(value, false, side);
      return time === undefined ? undefined : time / DAY_MICROSECONDS;
    }
    case 'timestamp':
      return timeBound(value, type.zone === 'utc', side);
    default:
      return undefined;
  }
}

/** Parses a file's statistics only as far as they are asked for. */
export class FileStatistics {
  readonly #add: Add;
  #parsed?: Record<string, unknown>;

  constructor(add: Add) {
    this.#add = add;
  }

  get #all(): Record<string, unknown> {
    if (this.#parsed) return this.#parsed;
    const { stats, path } = this.#add;
    const parsed = typeof stats === 'string' ? parseJson(stats, () => `the statistics of ${path}`) : stats;
    this.#parsed = isObject(parsed) ? parsed : {};
    return this.#parsed;
  }

  /** Including those that a deletion vector removes. */
  get rows(): number | undefined {
    const { stats } = this.#add;
    const leading = typeof stats === 'string' ? LEADING_COUNT.exec(stats)?.[1] : undefined;
    const rows = leading ? Number(leading) : this.#all.numRecords;
    return typeof rows === 'number' && Number.isSafeInteger(rows) && rows >= 0 ? rows : undefined;
  }

  /**
   * This holds for wide bounds too, which still count deleted rows. NaN is always possible, because some writers leave
   * it out of the bounds.
   */
  summaryOf(field: TableField): Summary {
    const name = storedName(field);
    const [least, greatest, nulls] = [this.#all.minValues, this.#all.maxValues, this.#all.nullCount].map((section) =>
      isObject(section) ? section[name] : undefined,
    );
    return {
      lower: boundOf(least, field.type, -1),
      upper: boundOf(greatest, field.type, 1),
      hasNulls: nulls === 0 ? false : undefined,
      hasValues: nulls !== undefined && nulls === this.rows ? false : undefined,
    };
  }
}
