/** A map from texts to numbers, for millions of texts. It keeps only a 64-bit digest of each. */
import { hash } from 'node:crypto';

const FIRST_SLOTS = 1024;
const EMPTY = 0n;

const digestOf = (text: string): bigint => hash('sha256', text, 'buffer').readBigUInt64LE() || 1n;

export class DigestTable {
  #digests = new BigUint64Array(FIRST_SLOTS);
  #values = new Uint32Array(FIRST_SLOTS);
  #count = 0;

  /** The slot that holds the digest, or the empty one where it belongs. */
  #slotOf(digest: bigint): number {
    const mask = this.#digests.length - 1;
    let slot = Number(BigInt.asUintN(31, digest)) & mask;
    while (this.#digests[slot] !== EMPTY && this.#digests[slot] !== digest) slot = (slot + 1) & mask;
    return slot;
  }

  #put(digest: bigint, value: number): void {
    const slot = this.#slotOf(digest);
    if (this.#digests[slot] === EMPTY) this.#count++;
    this.#digests[slot] = digest;
    this.#values[slot] = value;
  }

  #grow(): void {
    const [digests, values] = [this.#digests, this.#values];
    this.#digests = new BigUint64Array(2 * digests.length);
    this.#values = new Uint32Array(2 * digests.length);
    this.#count = 0;
    for (const [slot, digest] of digests.entries()) if (digest !== EMPTY) this.#put(digest, values[slot] ?? 0);
  }

  get(text: string): number | undefined {
    const slot = this.#slotOf(digestOf(text));
    return this.#digests[slot] === EMPTY ? undefined : this.#values[slot];
  }

  set(text: string, value: number): void {
    if (4 * this.#count >= 3 * this.#digests.length) this.#grow();
    this.#put(digestOf(text), value);
  }
}
