/** Reads the records whose fields the file does not name: arrays, bare values, and the ids of a keyed object. */
import { Shape } from '../../../src/formats/json/shape';
import { Mode } from '../../../src/formats/stream/abi';
import { Cause } from '../../../src/formats/stream/cause';
import { byteAt, COMMA, find, ZERO } from '../../bytes';
import { allocateScratch } from '../../convert/scratch';
import { lookUp, Name, NO_NAME } from '../names';
import { blame, settings } from '../record';
import { extra, fillExtra, fillField, IMPLIED, readMembers } from './object';
import { CLOSE_LIST, pastSpace, pastValue, syntaxError } from './values';

/** The names of an array's elements, each ended by a NUL. If there are none, the elements are numbered. */
export namespace header {
  export let start: usize = 0;
  export let end: usize = 0;
}

/** The name `word`, followed by `number` unless that is 0. Every record has the same name after `previous`. */
function impliedName(previous: Name, word: string, number: u32): Name {
  const known = previous.follower;
  if (known !== null) return known;
  let length = usize(word.length);
  const at = allocateScratch(length + 10);
  for (let i = 0; i < word.length; i++) store<u8>(at + i, word.charCodeAt(i));
  for (let rest = number; rest > 0; rest /= 10) length++;
  for (let to = at + length; number > 0; number /= 10) store<u8>(--to, ZERO + (number % 10));
  return lookUp(previous, IMPLIED, NO_NAME, at, length);
}

function headerName(previous: Name, at: usize): Name {
  const known = previous.follower;
  return known !== null ? known : lookUp(previous, IMPLIED, NO_NAME, at, find(at, header.end, 0) - at);
}

function readField(name: Name, p: usize): usize {
  const end = pastValue(p);
  if (end !== 0) fillField(name, p, p, end);
  return end;
}

function readElements(p: usize): usize {
  p = pastSpace(p + 1);
  if (byteAt(p) === CLOSE_LIST) return p + 1;
  let name = NO_NAME;
  let nameAt = header.start;
  let count: u32 = 0;
  let tooLong = false;
  while (true) {
    count++;
    if (header.start === header.end) name = impliedName(name, 'column_', count);
    else if (nameAt >= header.end) tooLong = true;
    else {
      name = headerName(name, nameAt);
      nameAt += name.length + 1;
    }
    p = tooLong ? pastValue(p) : readField(name, p);
    if (p === 0) return 0;
    p = pastSpace(p);
    if (byteAt(p) === CLOSE_LIST) break;
    if (byteAt(p) !== COMMA) return syntaxError(p);
    p = pastSpace(p + 1);
  }
  if (tooLong) blame(Cause.LongerThanHeader, p, 0);
  return p + 1;
}

/** `id` is at the record's key in a keyed object, or 0. Returns where the record ends, or 0 after `giveUp`. */
export function readShaped(shape: Shape, id: usize, p: usize): usize {
  if (settings.mode >= Mode.Skim) return pastValue(p);
  extra.hasNaN = false;
  let first = NO_NAME;
  if (id !== 0) {
    first = impliedName(NO_NAME, 'key', 0);
    readField(first, id);
  }
  if (shape === Shape.Object) p = readMembers(p, first);
  else p = shape === Shape.Array ? readElements(p) : readField(impliedName(first, 'value', 0), p);
  if (p !== 0) fillExtra();
  return p;
}
