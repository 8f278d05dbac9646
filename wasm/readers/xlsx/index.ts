/**
 * The reader of workbooks. src/formats/xlsx/ is its only caller, and exports.ts there describes the arguments.
 *
 * part.ts goes through XML, and cells.ts puts a sheet's rows on a tape, each value with its kind and in a plain
 * spelling. rows.ts then hands them to the batches and the conversion that the readers of text use, and sample.ts
 * notes what they hold.
 */
import { Syntax } from '../../../src/formats/stream/abi';
import { boolArgument, intArgument, lengthOfArgument, textArgument } from '../../convert/arguments';
import { settings } from '../record';
import { computing, row, sheet } from './cells';
import { resetMerges, useMerges } from './merges';
import { calendar } from './moments';
import { resetRows } from './rows';
import { resetSample } from './sample';
import { resetStrings, strings } from './strings';
import { resetTape } from './tape';

export { beginPart, depthOfFound, endOfAttribute, findAttribute, foundName, parsePart } from './part';
export { acceptKinds, addInvalidRow, beginEmitting, columnTable, emitRows, refusedCell } from './rows';
export {
  beginObserving,
  observedCellKinds,
  observedClues,
  observedCurrency,
  observedTextKinds,
  observedWidth,
  observeRows,
} from './sample';
export { cutTape, tapeLength, tapeStart } from './tape';
export { beginWatching, nextNotable, setTotalWords, watchForRepeat } from './watch';

export function useWorkbook(): void {
  // To a batch, a row is then like any record whose cells are filled one by one.
  settings.syntax = Syntax.Text;
  resetStrings();
  resetTape();
  resetMerges();
  resetRows();
  resetSample();
}

export function describeWorkbook(): void {
  computing.isAwaited = boolArgument('awaitsComputing');
  computing.wasDone = false;
  sheet.mostRowBytes = intArgument('mostRowBytes');
  calendar.startsIn1904 = boolArgument('startsIn1904');
  sheet.styles = textArgument('styles');
  sheet.styleCount = lengthOfArgument('styles');
}

export function beginSheet(): void {
  sheet.top = intArgument('top');
  sheet.bottom = intArgument('bottom');
  sheet.left = intArgument('left');
  sheet.right = intArgument('right');
  sheet.lastRow = sheet.hiddenRow = row.number = 0;
  useMerges(intArgument('mergesAt'), intArgument('merges'));
}

/** The number of the row that is being parsed, or was last. */
export function currentRow(): u32 {
  return row.number;
}

export function hiddenRow(): u32 {
  return sheet.hiddenRow;
}

export function hiddenColumn(): i32 {
  return sheet.hiddenColumn;
}

export function sharedStringBytes(): f64 {
  return strings.bytes;
}

/** How much of the instance's memory has been handed out. */
export function heapBytes(): f64 {
  return f64(heap.alloc(0));
}
