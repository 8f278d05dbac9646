/** A value that outlives its batch: an aggregate's least or greatest so far, or a top-N's sort key or encoded row. */
import { Arena } from './memory';
import { addressIn, lengthIn, slotOf } from './vector';

@unmanaged
export class KeptValue {
  slot: i64;
  /** One more than its scale, or 0 for none or NULL. */
  tag: i32;
  /** For text: the room at the slot's address. */
  capacity: usize;

  @inline get scale(): i32 {
    return this.tag - 1;
  }

  /** Copies the text, into the room of the one before it if that will do. */
  keepBytes(slot: i64, arena: Arena): void {
    const length = lengthIn(slot);
    let at = addressIn(this.slot);
    if (length > this.capacity) {
      this.capacity = max(length, 2 * this.capacity);
      at = arena.allocate(this.capacity);
    }
    memory.copy(at, addressIn(slot), length);
    this.slot = slotOf(at, length);
    this.tag = 1;
  }
}
