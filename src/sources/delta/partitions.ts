/** Reads a file's partition values, which the log gives as text. */
import { quoted } from '../../errors.js';
import { scientific } from '../../formats/parquet/convert.js';
import type { TableField, TableType, TableValue } from '../lake/table.js';
import { damaged, unsupported } from './faults.js';
import type { LiveFile } from './replay.js';
import { storedName } from './schema.js';
import { DAY_MICROSECONDS, parseTime } from './time-text.js';

const HIVE_NULL = '__HIVE_DEFAULT_PARTITION__';
const FLOAT = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const INFINITY = /^[+-]?inf(inity)?$/i;
/** How delta-rs spells bytes. Other writers take them for UTF-8. */
const ESCAPED_BYTES = /^(\\u00[\da-f]{2})+$/i;
/** No number of a Delta type needs more characters. */
const MAX_NUMBER_LENGTH = 400;

/** The digits of a number at `scale`, if it has no more places than that, and they lie from `-limit` up to `limit`. */
function scaled(text: string, scale: number, limit: bigint): bigint | undefined {
  const number = text.length <= MAX_NUMBER_LENGTH ? scientific(text.toLowerCase()) : undefined;
  if (!number || number.exponent + scale < 0) return undefined;
  const digits = number.digits * 10n ** BigInt(number.exponent + scale);
  return digits >= -limit && digits < limit ? digits : undefined;
}

function floatOf(text: string): number | undefined {
  if (FLOAT.test(text)) return Number(text);
  if (INFINITY.test(text)) return text.startsWith('-') ? Number.NEGATIVE_INFINITY : Number.POSITIVE_INFINITY;
  return text.toLowerCase() === 'nan' ? Number.NaN : undefined;
}

/** `undefined` if the text is no value of the type. */
function parseValue(text: string, type: TableType): TableValue | undefined {
  switch (type.kind) {
    case 'text':
      return text;
    case 'bytes':
      return ESCAPED_BYTES.test(text) ? Buffer.from(text.replace(/\\u00/gi, ''), 'hex') : Buffer.from(text);
    case 'boolean':
      return /^(true|false)$/i.test(text) ? text.toLowerCase() === 'true' : undefined;
    case 'integer':
      return scaled(text, 0, 2n ** BigInt(type.bits - 1));
    case 'decimal':
      return scaled(text, type.scale, 10n ** BigInt(type.precision));
    case 'float': {
      const value = floatOf(text);
      return value !== undefined && type.bits === 32 ? Math.fround(value) : value;
    }
    case 'date': {
      const time = parseTime(text)?.microseconds;
      return time !== undefined && time % DAY_MICROSECONDS === 0n ? time / DAY_MICROSECONDS : undefined;
    }
    case 'timestamp':
      return parseTime(text)?.microseconds;
    default:
      return undefined;
  }
}

/** Some writers leave a NULL out, and some spell the column as the data did rather than as the schema does. */
function textOf(values: Record<string, string | null>, name: string): string | null | undefined {
  if (Object.hasOwn(values, name)) return values[name];
  return Object.entries(values).find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1];
}

export function partitionValue(root: string, { path, add }: LiveFile, field: TableField): TableValue {
  const { type } = field;
  const text = textOf(add.partitionValues, storedName(field));
  if (!text || (text === HIVE_NULL && type.kind !== 'text')) return null;
  const value = parseValue(text, type);
  if (value !== undefined) return value;
  if (type.kind === 'unsupported') throw unsupported(root, `a partition column of type ${type.name}`);
  throw damaged(
    root,
    `${path} has ${quoted(text)} for the partition column ${quoted(field.name)}, which is not of its type`,
  );
}
