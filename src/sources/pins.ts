/**
 * One statement sees one snapshot of a table, whatever is committed meanwhile. A reply's header tells the extension
 * which state each table was found in, and the statement's later requests bring those back. See fdw/snapshots.c.
 */
import { createHash } from 'node:crypto';
import { z } from 'zod';
import type { Context } from '../engine/events.js';

const pin = z.object({ name: z.string(), state: z.string() });
type Pin = z.infer<typeof pin>;

const pinnedRequest = z.object({
  store: z.object({ endpoint: z.string().default('') }).prefault({}),
  snapshots: z.array(pin).default([]),
});

/** What one request knows of its statement's snapshots. */
export class Pins {
  /** Those that this request has used, for its reply's header. */
  readonly used: Pin[] = [];
  readonly #earlier: Pin[];
  readonly #endpoint: string;
  readonly #states = new Map<string, Promise<string>>();

  constructor(request: unknown = {}) {
    const { store, snapshots } = pinnedRequest.parse(request);
    this.#earlier = snapshots;
    this.#endpoint = store.endpoint;
  }

  async #settle(name: string, find: () => Promise<string>): Promise<string> {
    // Both are kept in ASCII, which every database's encoding has.
    const earlier = this.#earlier.find((each) => each.name === name);
    const state = earlier ? Buffer.from(earlier.state, 'base64').toString() : await find();
    this.used.push({ name, state: Buffer.from(state).toString('base64') });
    return state;
  }

  hold(table: string, find: () => Promise<string>): Promise<string> {
    // One path names different tables in different stores.
    const name = createHash('sha256').update(`${this.#endpoint} ${table}`).digest('base64');
    const state = this.#states.get(name) ?? this.#settle(name, find);
    this.#states.set(name, state);
    return state;
  }
}

/**
 * The state, such as a version, in which the statement first saw the table of this name. If it has not seen the table
 * yet, `find` gives the current one. Neither the name nor the state may hold a secret.
 */
export const pinned = ({ pins }: Context, table: string, find: () => Promise<string>): Promise<string> =>
  pins ? pins.hold(table, find) : find();
