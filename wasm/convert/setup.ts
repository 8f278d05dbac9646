/** How the host sets conversion up. src/formats/stream/exports.ts describes the arguments. */
import { ColumnFlag } from '../../src/formats/stream/abi';
import { ValueType } from '../../src/rows/abi';
import { Reading } from '../../src/rows/spelling/clues';
import { boolArgument, intArgument, lengthOfArgument, textArgument } from './arguments';
import { Cell, Guard } from './cell';
import { given } from './conventions';
import { resetScratch } from './scratch';

/** Comes after a reset of the heap, and before the columns. */
export function setConventions(): void {
  resetScratch();
  given.utc = boolArgument('utc');
  given.kindsFromText = boolArgument('kindsFromText');
  given.decimal = intArgument('decimalSeparator');
  given.thousands = intArgument('thousandsSeparator');
  given.nullText = textArgument('nullString');
  given.nullLength = lengthOfArgument('nullString');
  given.dateFormat = boolArgument('hasDateFormat');
  given.timestampFormat = boolArgument('hasTimestampFormat');
}

function guardsFor(cell: Cell): i32 {
  const inferred = cell.allowedKinds !== 0;
  const isNumber = (cell.flags & ColumnFlag.Numbers) !== 0;
  if (!isNumber && cell.type !== ValueType.Bool) return 0;
  // In JSON, a string is not what an inferred number or boolean was.
  if (inferred && !given.kindsFromText) return Guard.Everything;
  if (!isNumber) return inferred ? Guard.OneLetter : 0;
  const zeros = inferred ? Guard.LeadingZero : 0;
  if (cell.assumed === Reading.Usual || cell.type <= ValueType.Int8) return zeros;
  return cell.accepted & Reading.Usual ? zeros | Guard.ThreeDecimals : Guard.Everything;
}

/** Gives a cell the ColumnSettings of the current set-up call. */
export function takeColumnSettings(cell: Cell, index: i32): void {
  cell.index = index;
  cell.type = intArgument('type');
  cell.flags = intArgument('flags');
  cell.allowedKinds = intArgument('allowedKinds');
  cell.precision = intArgument('precision');
  cell.scale = intArgument('scale');
  cell.accepted = intArgument('accepted');
  cell.assumed = intArgument('assumed');
  cell.signs = intArgument('signs');
  cell.currency = intArgument('currency');
  cell.guards = guardsFor(cell);
  const rules = cell.flags & ~(ColumnFlag.Send | ColumnFlag.Check | ColumnFlag.Binary);
  cell.takesAnyText = cell.type === ValueType.Text && cell.precision < 0 && rules === 0;
}
