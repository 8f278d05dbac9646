/** Memory for decoded and rewritten values. They last until `clearScratch`. */
import { Arena, create } from '../rows/memory';

export namespace scratch {
  export let arena = changetype<Arena>(0);
  /** The room that the host last asked for. */
  export let hostValue: usize = 0;
}

export function resetScratch(): void {
  scratch.arena = create<Arena>();
}

export function allocateScratch(length: usize): usize {
  return scratch.arena.allocate(length);
}

export function clearScratch(): void {
  scratch.arena.clear();
}

/** The host calls this for the room of a value that it hands over. */
export function allocate(length: usize): usize {
  scratch.hostValue = allocateScratch(length);
  return scratch.hostValue;
}
