/** How the host sets an instance up for one read. src/formats/stream/exports.ts describes the arguments. */

import { Syntax } from '../../src/formats/stream/abi';
import { PADDING } from '../bytes';
import { boolArgument, intArgument, lengthOfArgument, numberArgument, textArgument } from '../convert/arguments';
import { collector } from './batch';
import { resetInput } from './buffers';
import { columnIn, columns } from './columns';
import { csv } from './csv/reader';
import { lines } from './lines';
import { resetNames } from './names';
import { progress, record, settings } from './record';
import { text } from './txt/reader';

/** Forgets everything, frees all memory, and takes the ReadSettings of a new read. */
export function reset(): void {
  heap.reset();
  resetInput();
  resetNames();
  settings.mode = intArgument('mode');
  settings.capture = boolArgument('capture');
  settings.checkAll = boolArgument('checkAll');
  settings.refuseUnknown = boolArgument('refuseUnknown');
  settings.marksLacking = boolArgument('marksLacking');
  settings.maxDepth = intArgument('maxDepth');
  columns.count = columns.neededCount = columns.sentCount = 0;
  collector.convertsAtOnce = false;
  collector.refusedRow = -1;
  record.id = 0;
  progress.records = 0;
  progress.batchRows = 0;
  progress.resumeAt = numberArgument('resumeAt');
  csv.emptyRows = 0;
  lines.count = numberArgument('firstLine');
  lines.loneCrBreaks = false;
}

/** Room for a setting, which lasts until `reset`. */
export function keep(length: usize): usize {
  return heap.alloc(length + PADDING);
}

export function seenClues(column: i32): i32 {
  return columnIn(columns.all, column).clues;
}

export function seenCurrency(column: i32): u32 {
  return columnIn(columns.all, column).currency;
}

export function useText(): void {
  settings.syntax = Syntax.Text;
  text.lineBreak = textArgument('lineBreak');
  text.breakLength = lengthOfArgument('lineBreak');
  text.dropsCr = boolArgument('dropsCr');
}
