/**
 * The operators' memory. It comes from the heap of whichever module they are linked into, and is
 * never freed piecemeal: that module resets its heap between reads.
 */
import { PADDING } from '../bytes';

export namespace usage {
  /** Bytes allocated since the operators were reset. */
  export let bytes: f64 = 0;
}

/** The bytes are followed by padding, so that vector instructions may overshoot. */
export function reserve(length: usize): usize {
  usage.bytes += f64(length + PADDING);
  return heap.alloc(length + PADDING);
}

export function reserveZeros(length: usize): usize {
  const at = reserve(length);
  memory.fill(at, 0, length);
  return at;
}

/** A new object of an unmanaged class, with every field zero. */
export function create<T>(): T {
  const at = heap.alloc(offsetof<T>());
  memory.fill(at, 0, offsetof<T>());
  usage.bytes += f64(offsetof<T>());
  return changetype<T>(at);
}

const BLOCK_BYTES: usize = 64 * 1024;
const BLOCK_HEADER: usize = 16;

@unmanaged
class Block {
  next: Block | null;
  capacity: usize;
}

/** Hands out bytes that stay where they are until `clear`, after which its blocks are used again. */
@unmanaged
export class Arena {
  first: Block | null;
  current: Block | null;
  at: usize;
  end: usize;
  /** Bytes handed out since `clear`. */
  used: usize;

  @inline allocate(length: usize): usize {
    if (length >= this.end - this.at) this.nextBlock(length);
    const at = this.at;
    this.at = at + length;
    this.used += length;
    return at;
  }

  clear(): void {
    this.current = null;
    this.at = this.end = this.used = 0;
  }

  private nextBlock(length: usize): void {
    const previous = this.current;
    let block = previous ? previous.next : this.first;
    if (!block || block.capacity <= length) {
      // A block that is too small is dropped. Doubling keeps the sum of those below the size of the last.
      const capacity = max(BLOCK_BYTES, max(length + 1, block ? 2 * block.capacity : 0));
      const larger = changetype<Block>(reserve(BLOCK_HEADER + capacity));
      larger.next = block ? block.next : null;
      larger.capacity = capacity;
      block = larger;
      if (previous) previous.next = block;
      else this.first = block;
    }
    this.current = block;
    this.at = changetype<usize>(block) + BLOCK_HEADER;
    this.end = this.at + block.capacity;
  }
}

/** A growing list of addresses or of objects. */
@unmanaged
export class List<T> {
  items: usize;
  length: i32;
  capacity: i32;

  @inline at(index: i32): T {
    return load<T>(this.items + (usize(index) << 2));
  }

  @inline set(index: i32, item: T): void {
    store<T>(this.items + (usize(index) << 2), item);
  }

  @inline pop(): T {
    return this.at(--this.length);
  }

  push(item: T): void {
    if (this.length === this.capacity) {
      this.capacity = max(4, 2 * this.capacity);
      const items = reserve(usize(this.capacity) << 2);
      memory.copy(items, this.items, usize(this.length) << 2);
      this.items = items;
    }
    store<T>(this.items + (usize(this.length++) << 2), item);
  }
}
