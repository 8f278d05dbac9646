/**
 * WebAssembly functions take only numbers, by position. The set-up functions have many arguments, so the host holds
 * those in an object (`Wasm.call` in src/formats/stream/wasm.ts), and the function asks for each by its name.
 */
import { PADDING } from '../bytes';
import { argument, copyArgument } from './host';

export function numberArgument(name: string): f64 {
  return argument(changetype<usize>(name), name.length);
}

export function intArgument(name: string): i32 {
  return i32(numberArgument(name));
}

export function boolArgument(name: string): bool {
  return numberArgument(name) !== 0;
}

/** A text's length in bytes, or -1 if it was not given. */
export function lengthOfArgument(name: string): i32 {
  return intArgument(name);
}

/** Returns the address of a copy of the text, which lasts until `reset`. */
export function textArgument(name: string): usize {
  const at = heap.alloc(usize(max(lengthOfArgument(name), 0)) + PADDING);
  copyArgument(changetype<usize>(name), name.length, at);
  return at;
}
