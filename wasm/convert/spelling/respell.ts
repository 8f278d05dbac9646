/**
 * While reading: replaces a cell that is not plainly spelled with its plain spelling, by its
 * column's rules. Where those do not decide, the host does.
 *
 * Both functions return the value's kind; or Kind.Text, mostly with the cell as it was; or REFUSED.
 */

import { Kind } from '../../../src/formats/stream/abi';
import { ValueType } from '../../../src/rows/abi';
import { Doubt, Reading, Sign } from '../../../src/rows/spelling/clues';
import { byteAt, COMMA, DOT, find, ZERO } from '../../bytes';
import { Cell } from '../cell';
import { parseInstant } from '../dates';
import { allows } from '../host';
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

export const REFUSED = -2;

function ask(cell: Cell, doubt: Doubt): bool {
  return allows(cell.index, doubt, cell.at, cell.length);
}

/** One of a value's readings, or Reading.None if it is refused. */
function choose(cell: Cell, readings: Reading, differ: bool): Reading {
  if (readings !== Reading.Both) return readings & cell.accepted || ask(cell, Doubt.Contrary) ? readings : Reading.None;
  if (!differ) return Reading.Usual;
  if (cell.assumed !== Reading.None) return cell.assumed;
  return ask(cell, Doubt.Ambiguous) ? Reading.Usual : Reading.None;
}

function acceptsSigns(cell: Cell): bool {
  const mayBeDecimal =
    written.groupMarks === 1 && written.decimals < 0 && (written.groupMark === DOT || written.groupMark === COMMA);
  if (mayBeDecimal && !(cell.signs & Sign.Groups) && !ask(cell, Doubt.Ambiguous)) return false;
  if (written.currency !== 0 && written.currency !== cell.currency && !ask(cell, Doubt.Currency)) return false;
  if (mayBePhoneNumber()) return (cell.signs & Sign.PlusDigits) !== 0 || ask(cell, Doubt.Plus);
  const needed = mayBeFootnote() ? Sign.Footnote : Sign.Parentheses;
  return !written.parentheses || (cell.signs & needed) !== 0 || ask(cell, Doubt.Parentheses);
}

export function respellNumber(cell: Cell): i32 {
  const end = cell.at + cell.length;
  begin(cell.at, cell.length);
  const hasDigits = findDigits();
  if (!hasDigits || cell.assumed === Reading.None || !readDigits(cell.assumed)) {
    const readings = hasDigits ? numberReadings() : Reading.None;
    if (readings === Reading.None) {
      // PostgreSQL has spellings of its own, and in all of them a point is a decimal point.
      const misleading = cell.accepted === Reading.Other && find(cell.at, end, DOT) < end;
      return misleading && !ask(cell, Doubt.Contrary) ? REFUSED : kindOfNonFinite(cell.at, cell.length);
    }
    const reading = choose(cell, readings, readingsDiffer());
    if (reading === Reading.None) return REFUSED;
    if (readings === Reading.Both) readDigits(reading);
  }
  if (!acceptsSigns(cell)) return REFUSED;
  cell.at = written.at;
  cell.length = written.length;
  // A column that was sampled as whole numbers loses nothing by `5.0`.
  if (cell.allowedKinds !== 0 && cell.type === ValueType.Int8) dropZeroFraction(cell);
  return kindOfWritten();
}

function dropZeroFraction(cell: Cell): void {
  if (written.decimals < 0 || written.exponentDigits >= 0) return;
  const point = written.length - written.decimals - 1;
  for (let i = point + 1; i < written.length; i++) if (byteAt(written.at + i) !== ZERO) return;
  cell.length = written.length = point;
  written.decimals = -1;
}

export function respellMoment(cell: Cell): i32 {
  begin(cell.at, cell.length);
  const readings = momentReadings();
  if (readings === Reading.None)
    return kindOfNonFinite(cell.at, cell.length) === Kind.Infinite ? Kind.Infinite : Kind.Text;
  const ambiguous = readings === Reading.Both;
  writeMoment(!ambiguous ? readings : cell.assumed === Reading.Other ? Reading.Other : Reading.Usual);
  // A day that does not exist proves no order.
  if (parseInstant(moment.at, 10, 0) !== Kind.Date) return Kind.Text;
  if (moment.ordered && choose(cell, readings, ordersDiffer()) === Reading.None) return REFUSED;
  cell.at = moment.at;
  cell.length = moment.length;
  return parseInstant(moment.at, moment.length, 6);
}
