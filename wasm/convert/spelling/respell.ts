/**
 * While reading: replaces a cell that is not plainly spelled with its plain spelling, by its
 * column's rules. Where those do not decide, the host does.
 *
 * Both functions return the value's kind; or Kind.Text, mostly with the cell as it was; or REFUSED.
 */

import { Kind, Type } from '../../../src/formats/stream/abi';
import { Doubt, Reading, Sign } from '../../../src/rows/spelling/clues';
import { byteAt, COMMA, DOT, find, ZERO } from '../../bytes';
import { Column } from '../../readers/columns';
import { allows } from '../../readers/host';
import { parseInstant } from '../dates';
import { kindOfNonFinite, kindOfWritten } from '../kinds';
import { begin } from './cursor';
import { moment, momentReadings, ordersDiffer, writeMoment } from './moment';
import {
  findDigits,
  mayBeFootnote,
  mayBePhoneNumber,
  numberReadings,
  readDigits,
  readingsDiffer,
  written,
} from './number';

export const REFUSED = -1;

function ask(column: Column, doubt: Doubt): bool {
  return allows(column.index, doubt, column.at, column.length);
}

/** One of a value's readings, or Reading.None if it is refused. */
function choose(column: Column, readings: Reading, differ: bool): Reading {
  if (readings !== Reading.Both)
    return readings & column.accepted || ask(column, Doubt.Contrary) ? readings : Reading.None;
  if (!differ) return Reading.Usual;
  if (column.assumed !== Reading.None) return column.assumed;
  return ask(column, Doubt.Ambiguous) ? Reading.Usual : Reading.None;
}

function acceptsSigns(column: Column): bool {
  const mayBeDecimal =
    written.groupMarks === 1 && written.decimals < 0 && (written.groupMark === DOT || written.groupMark === COMMA);
  if (mayBeDecimal && !(column.signs & Sign.Groups) && !ask(column, Doubt.Ambiguous)) return false;
  if (written.currency !== 0 && written.currency !== column.currency && !ask(column, Doubt.Currency)) return false;
  if (mayBePhoneNumber()) return (column.signs & Sign.PlusDigits) !== 0 || ask(column, Doubt.Plus);
  const needed = mayBeFootnote() ? Sign.Footnote : Sign.Parentheses;
  return !written.parentheses || (column.signs & needed) !== 0 || ask(column, Doubt.Parentheses);
}

export function respellNumber(column: Column): i32 {
  const end = column.at + column.length;
  begin(column.at, column.length);
  const hasDigits = findDigits();
  if (!hasDigits || column.assumed === Reading.None || !readDigits(column.assumed)) {
    const readings = hasDigits ? numberReadings() : Reading.None;
    if (readings === Reading.None) {
      // PostgreSQL has spellings of its own, and in all of them a point is a decimal point.
      const misleading = column.accepted === Reading.Other && find(column.at, end, DOT) < end;
      return misleading && !ask(column, Doubt.Contrary) ? REFUSED : kindOfNonFinite(column.at, column.length);
    }
    const reading = choose(column, readings, readingsDiffer());
    if (reading === Reading.None) return REFUSED;
    if (readings === Reading.Both) readDigits(reading);
  }
  if (!acceptsSigns(column)) return REFUSED;
  column.at = written.at;
  column.length = written.length;
  // A column that was sampled as whole numbers loses nothing by `5.0`.
  if (column.allowedKinds !== 0 && column.type === Type.Int8) dropZeroFraction(column);
  return kindOfWritten();
}

function dropZeroFraction(column: Column): void {
  if (written.decimals < 0 || written.exponentDigits >= 0) return;
  const point = written.length - written.decimals - 1;
  for (let i = point + 1; i < written.length; i++) if (byteAt(written.at + i) !== ZERO) return;
  column.length = written.length = point;
  written.decimals = -1;
}

export function respellMoment(column: Column): i32 {
  begin(column.at, column.length);
  const readings = momentReadings();
  if (readings === Reading.None)
    return kindOfNonFinite(column.at, column.length) === Kind.Infinite ? Kind.Infinite : Kind.Text;
  const ambiguous = readings === Reading.Both;
  writeMoment(!ambiguous ? readings : column.assumed === Reading.Other ? Reading.Other : Reading.Usual);
  // A day that does not exist proves no order.
  if (parseInstant(moment.at, 10, 0) !== Kind.Date) return Kind.Text;
  if (moment.ordered && choose(column, readings, ordersDiffer()) === Reading.None) return REFUSED;
  column.at = moment.at;
  column.length = moment.length;
  return parseInstant(moment.at, moment.length, 6);
}
