/** A position in the listing of one prefix, which can jump over folders that are not wanted. */

import { pacer } from '../../../engine/pace.js';
import { S3FileError, SQLSTATE } from '../../../errors.js';
import { foldersAbove, parentOf } from '../../../store/keys.js';
import type { Listing } from '../../../store/list.js';
import { compareKeys, type Location, pathOf } from '../../../store/location.js';
import type { Store } from '../../../store/store.js';
import type { Bounds } from './bounds.js';

export interface FolderTest {
  /** False if no file at any depth in the folder is wanted. */
  (folder: string): boolean;
  /** What is known beforehand of the named folders that can pass. */
  bounds?: Bounds;
}

/** The keys with a prefix. With `first` and `last`, only those in these two folders and between them. */
export interface Span {
  prefix: string;
  first?: string;
  last?: string;
}

/** A page with fewer keys is most likely the last, so a jump would save nothing. */
const FULL_PAGE = 500;

/** Sorts after all that lies in the folder. */
const past = (folder: string): string => `${folder}\u{10FFFF}`;

export const isFull = ({ objects, folders }: Listing): boolean => objects.length + folders.length >= FULL_PAGE;

export class Cursor {
  #pages: AsyncIterator<Listing> | undefined;
  /** The last key before the current page. */
  #before?: string;
  /** The last key of the current page, after which the next one starts. */
  #reached?: string;
  #jumped = false;
  #ordered = true;

  constructor(
    readonly store: Store,
    readonly prefix: Location,
    readonly shallow: boolean,
    readonly signal: AbortSignal,
    readonly limits: Pick<Span, 'first' | 'last'> = {},
  ) {
    this.#seek(limits.first);
  }

  #seek(startAfter: string | undefined): void {
    this.#pages = this.store.list(this.prefix, { shallow: this.shallow, startAfter, signal: this.signal });
    this.#reached = startAfter;
    this.#jumped ||= startAfter !== undefined;
  }

  async next(): Promise<Listing | undefined> {
    const next = await this.#pages?.next();
    if (!next || next.done) return undefined;
    const { objects } = next.value;
    this.#before = this.#reached;
    this.#reached = objects.at(-1)?.key ?? this.#reached;
    if (objects[0] && this.#before !== undefined && compareKeys(objects[0].key, this.#before) <= 0)
      this.#ordered = false;
    if (!this.#ordered && this.#jumped) {
      throw new S3FileError(SQLSTATE.ioError, `the store lists ${pathOf(this.prefix)} out of order`, {
        hint: 'Read it a folder at a time, or through a manifest.',
      });
    }
    return this.#upToLast(next.value);
  }

  /** Ends the listing if the page goes beyond the last folder. */
  #upToLast(page: Listing): Listing {
    const { last } = this.limits;
    const isWithin = (key: string): boolean => last === undefined || key.startsWith(last) || compareKeys(key, last) < 0;
    if (isWithin(this.#reached ?? '')) return page;
    this.#pages = undefined;
    return { ...page, objects: page.objects.filter(({ key }) => isWithin(key)) };
  }

  /** Lists the current page again, and goes on from its end. */
  again(): Promise<Listing | undefined> {
    this.#seek(this.#before);
    return this.next();
  }

  /** The current page as it is now, without moving the cursor. */
  async peekAgain(): Promise<Listing | undefined> {
    const { store, prefix, shallow, signal } = this;
    const next = await store.list(prefix, { shallow, startAfter: this.#before, signal }).next();
    return next.done ? undefined : next.value;
  }

  /** If the current page ended inside an unwanted folder, goes on at the next wanted one. */
  async skipUnwanted(wanted: FolderTest): Promise<void> {
    if (this.#reached === undefined || !this.#ordered || !this.#pages) return;
    const start = this.prefix.key;
    const unwanted = foldersAbove(this.#reached).find((folder) => folder.length > start.length && !wanted(folder));
    if (unwanted === undefined || compareKeys(past(unwanted), this.#reached) < 0) return;

    // Listing its siblings by name costs one request for a thousand folders, however many files they hold.
    const parent = parentOf(unwanted);
    const siblings = { ...this.prefix, key: parent.length > start.length ? parent : start };
    const pace = pacer(this.signal);
    let passed = unwanted;
    for await (const page of this.store.list(siblings, {
      shallow: true,
      startAfter: past(passed),
      signal: this.signal,
    })) {
      const [file] = page.objects;
      for (const folder of page.folders) {
        if (wanted(folder) || (file && compareKeys(file.key, folder) < 0)) return this.#seek(past(passed));
        passed = folder;
        await pace();
      }
      if (file) return this.#seek(past(passed));
    }
    if (siblings.key === start) this.#pages = undefined;
    else this.#seek(past(passed));
  }
}
