/** Writes a group as a partial row, which src/rows/query.ts describes. */
import { AggregateFunction, ValueType } from '../../../src/rows/abi';
import { MAX_KEPT_BYTES } from '../doubts';
import { Node } from '../expression/node';
import { bigEndian32, put64, putBytes, putFixed, putNull } from '../fields';
import { KeptValue } from '../kept';
import { List } from '../memory';
import { growOutput, output } from '../output';
import { isBytes, isFloat } from '../scalars';
import { addressIn, lengthIn } from '../vector';
import { Call } from './calls';
import { keyIn } from './groups';
import { ExactSum, FloatSum } from './sums';

const EXACT_SUM_BYTES: u32 = 18;

/** A tag is one more than the scale, or 0 for NULL. */
function putTagged(to: usize, type: ValueType, slot: i64, tag: i32): usize {
  if (tag === 0) return putNull(to);
  return isBytes(type) ? putBytes(to, addressIn(slot), lengthIn(slot), 0) : putFixed(to, type, slot, tag - 1);
}

function putExactSum(to: usize, sum: ExactSum): usize {
  if (sum.tag === 0) return putNull(to);
  const high = sum.high + (sum.low >> 63);
  store<u32>(to, EXACT_SUM_BYTES << 24);
  store<u32>(to, bigEndian32(u32(high >> 32)), 4);
  store<u32>(to, bigEndian32(u32(high)), 8);
  store<u32>(to, bigEndian32(u32(sum.low >> 32)), 12);
  store<u32>(to, bigEndian32(u32(sum.low)), 16);
  store<u16>(to, (sum.tag - 1) << 8, 20);
  return to + 4 + EXACT_SUM_BYTES;
}

function putState(to: usize, call: Call, record: usize): usize {
  const state = record + call.offset;
  if (call.name === AggregateFunction.Count) return put64(to, load<i64>(record) - load<i64>(state));
  const type = call.argument.type;
  if (call.name !== AggregateFunction.Sum) {
    const kept = changetype<KeptValue>(state);
    return putTagged(to, type, kept.slot, kept.tag);
  }
  if (!isFloat(type)) return putExactSum(to, changetype<ExactSum>(state));
  const sum = changetype<FloatSum>(state);
  return putTagged(to, type, reinterpret<i64>(sum.value), sum.tag);
}

function withRoom(to: usize): usize {
  return to + MAX_KEPT_BYTES > output.end ? growOutput(to, MAX_KEPT_BYTES) : to;
}

export function writePartialRow(record: usize, keys: List<Node>, calls: List<Call>): void {
  store<u16>(output.at, bswap<u16>(u16(keys.length + calls.length)));
  let to = output.at + 2;
  for (let i = 0; i < keys.length; i++) {
    const key = keyIn(record, i);
    to = putTagged(withRoom(to), keys.at(i).type, load<i64>(key), load<i32>(key, 8));
  }
  for (let i = 0; i < calls.length; i++) to = putState(withRoom(to), calls.at(i), record);
  output.at = to;
  output.rows++;
}
