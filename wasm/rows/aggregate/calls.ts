/** One aggregate of a query: which rows it takes, and what it does with them. */
import { AggregateFunction, State } from '../../../src/rows/abi';
import { ALL_ROWS, batch } from '../batch';
import { markDoubtfulResults, markLongTexts, markPlace } from '../doubts';
import { evaluate, flat, test } from '../expression/evaluate';
import { isPresent, Node } from '../expression/node';
import { KeptValue } from '../kept';
import { create, reserve } from '../memory';
import { isFloat } from '../scalars';
import { IS_DOUBT, IS_TRUE, keepRows, rowAt } from '../selection';
import { offerAll, offerEach } from './extremes';
import { addStateField, GROUP_OF_ROW } from './groups';
import { addAllExact, addExact, addFloats, ExactSum, FloatSum, markOversizeTerms, PlainSums, TermSizes } from './sums';

@unmanaged
export class Call {
  name: AggregateFunction;
  argument: Node;
  filter: Node;
  /** Where its state lies in a group's record. A count's state is the rows that it has left out, an i64. */
  offset: usize;
  sizes: TermSizes;
  plain: PlainSums;
  /** The places in the selection of the rows that it takes from the batch at hand. */
  places: usize;
  taken: i32;
  ownPlaces: usize;

  /** Finds the rows that it takes, and marks those that are in doubt. */
  prepare(): void {
    const rows = batch.selected;
    this.places = ALL_ROWS;
    this.taken = rows;
    if (isPresent(this.filter)) {
      const truths = test(this.filter);
      const doubtful = keepRows(this.spare(), ALL_ROWS, rows, truths, IS_DOUBT);
      for (let i = 0; i < doubtful; i++) markPlace(rowAt(this.spare(), i));
      this.places = this.spare();
      this.taken = keepRows(this.places, ALL_ROWS, rows, truths, IS_TRUE);
    }
    if (!isPresent(this.argument)) return;
    if (this.name === AggregateFunction.Count && evaluate(this.argument).unusual === 0) return;
    const values = flat(this.argument);
    markDoubtfulResults(values, this.places, this.taken);
    if (values.unusual !== 0) this.leaveOutNulls(values.states);
    if (this.name === AggregateFunction.Sum) markOversizeTerms(this.sizes, values, this.places, this.taken, rows);
    else if (this.name !== AggregateFunction.Count) markLongTexts(values, this.places, this.taken);
  }

  /** Adds the rows to their groups. With `only`, which is a record, they all belong to that one. */
  accumulate(only: usize): void {
    const rows = batch.selected;
    const isWhole = this.taken === rows;
    if (this.name === AggregateFunction.Count) {
      if (!isWhole) this.countLeftOut(only, rows);
      return;
    }
    const values = flat(this.argument);
    const state = only + this.offset;
    const atOnce = only !== 0 && isWhole;
    if (this.name !== AggregateFunction.Sum) {
      const greatest = this.name === AggregateFunction.Max;
      if (atOnce && offerAll(changetype<KeptValue>(state), greatest, values, rows)) return;
      offerEach(this.offset, greatest, values, this.places, this.taken);
    } else if (isFloat(values.type)) addFloats(this.offset, values, this.places, this.taken);
    else if (atOnce || !isWhole || !this.plain.add(this.offset, values, rows)) {
      this.plain.end(this.offset);
      if (atOnce && addAllExact(changetype<ExactSum>(state), values, rows)) return;
      addExact(this.offset, values, this.places, this.taken);
    }
  }

  private spare(): usize {
    if (this.ownPlaces === 0) this.ownPlaces = reserve(2 * usize(batch.capacity));
    return this.ownPlaces;
  }

  private leaveOutNulls(states: usize): void {
    const from = this.places;
    const to = this.spare();
    let kept = 0;
    for (let i = 0; i < this.taken; i++) {
      const place = rowAt(from, i);
      store<u16>(to + (usize(kept) << 1), place);
      kept += i32(load<u8>(states + place) === State.Valid);
    }
    this.places = to;
    this.taken = kept;
  }

  private countLeftOut(only: usize, rows: i32): void {
    const offset = this.offset;
    if (only !== 0) {
      addToCount(only + offset, rows - this.taken);
      return;
    }
    countRows(offset, rows);
    for (let i = 0; i < this.taken; i++)
      addToCount(load<usize>(GROUP_OF_ROW + (rowAt(this.places, i) << 2)) + offset, -1);
  }
}

export function addToCount(at: usize, rows: i64): void {
  store<i64>(at, load<i64>(at) + rows);
}

/** Adds one for each row to the i64 that lies at this offset in its group's record. */
export function countRows(offset: usize, rows: i32): void {
  for (let i: usize = 0; i < usize(rows) << 2; i += 4)
    inline.always(addToCount(load<usize>(GROUP_OF_ROW + i) + offset, 1));
}

function stateBytes(name: AggregateFunction, argument: Node): usize {
  if (name === AggregateFunction.Count) return 8;
  if (name !== AggregateFunction.Sum) return offsetof<KeptValue>();
  return isFloat(argument.type) ? offsetof<FloatSum>() : offsetof<ExactSum>();
}

export function newCall(name: AggregateFunction, argument: Node, filter: Node): Call {
  const call = create<Call>();
  call.name = name;
  call.argument = argument;
  call.filter = filter;
  call.offset = addStateField(stateBytes(name, argument));
  call.sizes = create<TermSizes>();
  call.plain = create<PlainSums>();
  return call;
}
