/**
 * What a row group's statistics say of a column, for the operators, which answer count, min and max from it and skip
 * row groups for a top-N. Unlike pruning, that needs bounds which are values of the column's own type.
 */
import { isUtf8 } from 'node:buffer';
import { ValueType } from '../../rows/abi.js';
import type { Column } from '../../rows/column.js';
import type { ColumnStatistics } from '../../rows/operators.js';
import { valueTypeOf } from '../../rows/values.js';
import { Reading } from './abi.js';
import { extremesOf } from './bounds.js';
import { type Decoding, decodingFor, slotFor } from './decoding.js';
import type { Footer, RowGroup } from './footer.js';
import type { Statistics } from './metadata.js';
import type { Scalar } from './scalars.js';
import type { Node } from './schema.js';
import { floatOf, floorDivide, integerOf } from './text.js';

type Bounded = Pick<ColumnStatistics, 'bounds' | 'exact'>;
type Extremes = [min: Buffer, max: Buffer];

/** The values between two that the kernels accept are accepted too, and keep their order. */
function integerBounds(extremes: Extremes, scalar: Scalar, decoding: Decoding, type: ValueType): Bounded {
  const inNanoseconds = decoding.reading === Reading.Nanoseconds;
  const [min, max] = extremes.map((bytes) => {
    const stored = scalar.kind === 'boolean' ? BigInt(bytes[0] ?? 0) : integerOf(bytes, scalar);
    return slotFor(inNanoseconds ? floorDivide(stored, 1000n) : stored, decoding);
  });
  if (min === undefined || max === undefined || min > max) return {};
  const { scale } = decoding;
  const bounds =
    type === ValueType.Numeric ? { min: { digits: min, scale }, max: { digits: max, scale } } : { min, max };
  // Only reading the values tells whether the user is owed a notice that nanoseconds were cut off.
  return { bounds, exact: !inNanoseconds };
}

/** Statistics leave out NaN, which is the greatest value, and give a zero either sign whichever the rows have. */
function floatBounds(extremes: Extremes, statistics: Statistics): Bounded {
  const [min, max] = [floatOf(extremes[0]), floatOf(extremes[1])];
  return statistics.nan_count === 0 && min <= max ? { bounds: { min, max }, exact: min !== 0 && max !== 0 } : {};
}

/** Writers shorten long strings. The start of the least is still a bound, but that of the greatest is not. */
function textBounds([min, max]: Extremes, statistics: Statistics): Bounded {
  const isText = (bytes: Buffer): boolean => isUtf8(bytes) && !bytes.includes(0);
  if (!statistics.is_max_value_exact || !isText(min) || !isText(max) || min.compare(max) > 0) return {};
  return { bounds: { min: min.toString(), max: max.toString() }, exact: statistics.is_min_value_exact === true };
}

function boundsFrom(
  extremes: Extremes,
  statistics: Statistics,
  scalar: Scalar,
  column: Column,
  decoding: Decoding,
): Bounded {
  switch (decoding.reading) {
    case Reading.None:
    case Reading.Bytes:
    case Reading.Int32AsDouble:
    case Reading.Uint32AsDouble:
      return {};
    case Reading.Float:
    case Reading.Double:
      return floatBounds(extremes, statistics);
    case Reading.Text:
      return column.typmod < 0 ? textBounds(extremes, statistics) : {};
    default:
      return integerBounds(extremes, scalar, decoding, valueTypeOf(column));
  }
}

/** `node` is the column's field, if the file has one. */
export function statisticsOf(
  footer: Footer,
  column: Column,
  node: Node | undefined,
): (group: RowGroup) => ColumnStatistics {
  if (!node) return ({ rows }) => (column.whenMissing === 'value' ? {} : { nulls: rows });
  if (node.shape !== 'scalar') return () => ({});
  const { leaf } = node;
  const decoding = decodingFor(leaf.scalar, column);
  // Values that go as text may be refused, or may turn out to be NULL.
  if (decoding.reading === Reading.None || !column.binary) return () => ({});
  return (group) => {
    const statistics = group.chunks[leaf.index]?.meta_data?.statistics ?? {};
    const counted = leaf.definition === 0 ? 0 : (statistics.null_count ?? -1);
    const nulls = counted >= 0 && counted <= group.rows ? counted : undefined;
    const extremes = extremesOf(statistics, leaf, footer);
    // Bounds beside a count that leaves no room for a value cannot both be true.
    if (nulls === group.rows) return extremes ? {} : { nulls };
    if (!extremes) return { nulls };
    const { bounds, exact } = boundsFrom(extremes, statistics, leaf.scalar, column, decoding);
    const denied = statistics.is_min_value_exact === false || statistics.is_max_value_exact === false;
    return { nulls, bounds, exact: exact && !denied };
  };
}
