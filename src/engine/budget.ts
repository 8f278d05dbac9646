/**
 * The memory that all work in the process shares.
 *
 * Work that needs more than is free waits for it. Three rules keep that from deadlocking or from
 * holding up small queries:
 *
 * - A query may hold only as much as it leaves free, so there is always room for a smaller one.
 * - A query's first few megabytes, and the one small task that it is waiting for, are never refused.
 * - One claim at a time has the overdraft: it lies outside the budget, and may grow as it needs to.
 *   So work that waits while holding memory always gets to finish. Queries take the overdraft in turns.
 */
import { MB } from '../limits.js';

const SMALL_BYTES = 8 * MB;

/** What one query holds. */
interface Account {
  bytes: number;
  /** How many of its urgent claims hold memory. */
  urgent: number;
  /** When it last had the overdraft. */
  turn: number;
}

/** The memory of one piece of work. Only the budget changes it. */
export interface Claim {
  readonly account: Account;
  bytes: number;
  /** Its query is waiting for this work, which is therefore not just reading ahead. */
  urgent: boolean;
}

interface Request {
  bytes: number;
  granted(): void;
}

export class Budget {
  readonly #accounts = new WeakMap<object, Account>();
  readonly #waiting = new Map<Claim, Request>();
  /** All but the overdraft. */
  #shared = 0;
  #overdraft?: Claim;
  #turns = 0;

  constructor(public total: number) {}

  get used(): number {
    return this.#shared + (this.#overdraft?.bytes ?? 0);
  }

  get free(): number {
    return this.total - this.#shared;
  }

  /** The claims that queries are waiting for. */
  get starved(): Claim[] {
    return [...this.#waiting.keys()].filter(({ urgent }) => urgent);
  }

  isWaiting(claim: Claim): boolean {
    return this.#waiting.has(claim);
  }

  /** Counts memory whose holder never waits, but does with less while little is free. A negative amount gives it back. */
  charge(bytes: number): void {
    this.#shared += bytes;
    if (bytes < 0) this.#admit();
  }

  /** An empty claim. `owner` is any object that stands for the query. */
  open(owner: object, urgent: boolean): Claim {
    const account = this.#accounts.get(owner) ?? { bytes: 0, urgent: 0, turn: 0 };
    this.#accounts.set(owner, account);
    return { account, bytes: 0, urgent };
  }

  /** Calls `granted`, perhaps at once, when the claim has `bytes` in all. It replaces a request that is waiting. */
  grow(claim: Claim, bytes: number, granted: () => void): void {
    const request = { bytes, granted };
    this.#waiting.set(claim, request);
    if (this.#fits(claim, bytes)) this.#grant(claim, request);
    else this.#lend();
  }

  hurry(claim: Claim): void {
    if (claim.urgent) return;
    claim.urgent = true;
    if (claim.bytes > 0) claim.account.urgent++;
    const request = this.#waiting.get(claim);
    if (request) this.grow(claim, request.bytes, request.granted);
  }

  /** Counts the claim in the budget again, even if it does not fit, so that the overdraft passes on. */
  setAside(claim: Claim): void {
    if (claim !== this.#overdraft) return;
    this.#shared += claim.bytes;
    this.#overdraft = undefined;
    this.#lend();
  }

  withdraw(claim: Claim): void {
    this.#waiting.delete(claim);
  }

  close(claim: Claim): void {
    this.withdraw(claim);
    this.#resize(claim, 0);
    if (claim === this.#overdraft) this.#overdraft = undefined;
    this.#admit();
  }

  /** Waits for `bytes`, and holds them while `work` runs. The work must not wait for more. */
  async holding<T>(bytes: number, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    const claim = this.open(signal, true);
    let wake = (): void => {};
    try {
      await new Promise<void>((resolve) => {
        wake = resolve;
        signal.addEventListener('abort', wake);
        this.grow(claim, bytes, wake);
      });
      signal.throwIfAborted();
      return await work();
    } finally {
      signal.removeEventListener('abort', wake);
      this.close(claim);
    }
  }

  #fits(claim: Claim, bytes: number): boolean {
    const { account, urgent } = claim;
    const more = bytes - claim.bytes;
    const isOnlyUrgent = urgent && account.urgent === (claim.bytes > 0 ? 1 : 0);
    if (claim === this.#overdraft || account.bytes + more <= SMALL_BYTES) return true;
    if (isOnlyUrgent && bytes <= SMALL_BYTES) return true;
    return account.bytes + more <= this.free - more;
  }

  #resize(claim: Claim, bytes: number): void {
    const more = bytes - claim.bytes;
    if (claim.urgent) claim.account.urgent += Math.sign(bytes) - Math.sign(claim.bytes);
    if (claim !== this.#overdraft) this.#shared += more;
    claim.account.bytes += more;
    claim.bytes = bytes;
  }

  #grant(claim: Claim, { bytes, granted }: Request): void {
    this.#waiting.delete(claim);
    this.#resize(claim, bytes);
    granted();
  }

  #admit(): void {
    for (const [claim, request] of this.#waiting) if (this.#fits(claim, request.bytes)) this.#grant(claim, request);
    this.#lend();
  }

  /** Gives a free overdraft to the query that has gone longest without it, for its claim that is furthest on. */
  #lend(): void {
    if (this.#waiting.size === 0) return;
    const holder = this.#overdraft;
    if (holder) {
      // The shortage that gave it the overdraft may have passed.
      if (holder.account.bytes <= this.free - holder.bytes) this.setAside(holder);
      return;
    }
    const [claim] = this.starved.sort((a, b) => a.account.turn - b.account.turn || b.bytes - a.bytes);
    const request = claim && this.#waiting.get(claim);
    if (!claim || !request) return;
    this.#overdraft = claim;
    this.#shared -= claim.bytes;
    claim.account.turn = ++this.#turns;
    this.#grant(claim, request);
  }
}

export const DEFAULT_MEMORY_BYTES = 384 * MB;

export const memory = new Budget(DEFAULT_MEMORY_BYTES);
