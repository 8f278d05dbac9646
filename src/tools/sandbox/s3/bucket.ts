import { createHash, randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Entry, Folder } from './folder.js';
import { fromSortKey, justAfter, lowerBound, pastPrefix, toSortKey } from './order.js';

export interface Upload {
  key: string;
  started: Date;
  headers: Entry['headers'];
  parts: Map<number, Entry>;
}

export interface ListRequest {
  prefix?: string;
  delimiter?: string;
  /** The sort key to start from. */
  from?: string;
  limit: number;
}

export interface Page {
  objects: (Entry & { key: string })[];
  prefixes: string[];
  /** The last key or prefix of this page. */
  last?: string;
  /** The `from` of the next page, if there is one. */
  next?: string;
}

/** A folder's files, overlaid with what has been written and deleted since. */
export class Bucket {
  readonly uploads = new Map<string, Upload>();
  /** `undefined` hides a file of the folder. */
  readonly #changes = new Map<string, Entry | undefined>();
  /** The sort keys of the objects written, in order. */
  readonly #written: string[] = [];

  constructor(
    readonly name: string,
    private readonly overlay: string,
    private readonly folder?: Folder,
  ) {}

  find(key: string): Entry | undefined {
    return this.#changes.has(key) ? this.#changes.get(key) : this.folder?.find(key);
  }

  /** Saves bytes in the overlay. They are no object until `set` gives them a key. */
  async save(chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>, headers?: Entry['headers']): Promise<Entry> {
    const file = join(this.overlay, randomUUID());
    const hash = createHash('md5');
    let size = 0;
    async function* measured(): AsyncGenerator<Uint8Array> {
      for await (const chunk of chunks) {
        hash.update(chunk);
        size += chunk.length;
        yield chunk;
      }
    }
    await writeFile(file, measured()).catch((error: unknown) => {
      rmSync(file, { force: true });
      throw error;
    });
    return { file, size, etag: `"${hash.digest('hex')}"`, modified: new Date(), headers };
  }

  /** Frees what `save` returned. A GET under way has the file open, and reads on. */
  discard(entry: Entry | undefined): void {
    if (entry) rmSync(entry.file, { force: true });
  }

  /** Makes `entry` the object at `key`, or deletes the object. */
  set(key: string, entry: Entry | undefined): void {
    const old = this.#changes.get(key);
    const sortKey = toSortKey(key);
    this.#written.splice(lowerBound(this.#written, sortKey), old ? 1 : 0, ...(entry ? [sortKey] : []));
    this.#changes.set(key, entry);
    this.discard(old);
  }

  list({ prefix = '', delimiter = '', from = '', limit }: ListRequest): Page {
    const [start, separator] = [toSortKey(prefix), toSortKey(delimiter)];
    const seekFile = this.folder?.seeker(start);
    const page: Page = { objects: [], prefixes: [] };
    for (let bound = from > start ? from : start; limit > 0; ) {
      const [file, written] = [seekFile?.(bound), this.#written[lowerBound(this.#written, bound)]];
      const sortKey = file === undefined || (written !== undefined && written < file) ? written : file;
      if (!sortKey?.startsWith(start)) break;
      const key = fromSortKey(sortKey);
      const entry = this.find(key);
      bound = justAfter(sortKey);
      if (!entry) continue;
      if (page.objects.length + page.prefixes.length === limit) return { ...page, next: sortKey };

      const cut = separator ? sortKey.indexOf(separator, start.length) : -1;
      if (cut < 0) {
        page.objects.push({ ...entry, key });
        page.last = key;
        continue;
      }
      const common = sortKey.slice(0, cut + separator.length);
      bound = pastPrefix(common);
      if (justAfter(common) === from) continue;
      page.last = fromSortKey(common);
      page.prefixes.push(page.last);
    }
    return page;
  }
}
