/** Converts values that the host has in hand, one at a time. See src/formats/stream/converter.ts. */
import { Form } from '../../src/formats/stream/abi';
import { State } from '../../src/rows/abi';
import { create } from '../rows/memory';
import { intArgument, lengthOfArgument, textArgument } from './arguments';
import { Cell } from './cell';
import { convertCell } from './convert';
import { parsed } from './numbers';
import { leaveText } from './plain';
import { takeColumnSettings } from './setup';

/** Frees all memory. */
export function resetHeap(): void {
  heap.reset();
}

/** Returns the value's State, or a negative number if it is refused. */
export function convertText(): i32 {
  const cell = create<Cell>();
  takeColumnSettings(cell, intArgument('index'));
  cell.form = Form.Text;
  cell.at = textArgument('text');
  cell.length = lengthOfArgument('text');
  const state = convertCell(cell);
  // The host has no form for a numeric of more than 64 bits but its text.
  return state === State.Encoded ? leaveText(State.AsText, cell.at, cell.length) : state;
}

export function convertedSlot(): i64 {
  return parsed.bits;
}

export function convertedScale(): i32 {
  return parsed.scale;
}
