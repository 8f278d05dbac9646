import { createHash } from 'node:crypto';
import { type BigIntStats, type Dirent, readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fromSortKey, lowerBound, toSortKey } from './order.js';

export interface Entry {
  /** The file that holds the bytes. */
  file: string;
  size: number;
  etag: string;
  modified: Date;
  /** Content-Type, user metadata and the like, as uploaded. */
  headers?: Record<string, string>;
  /** The file is the user's, and may change at any time. */
  live?: boolean;
}

/** File times are coarse, so a folder that changed this recently may change again and keep its time. */
const SETTLED_MS = 2000;

/** Changes whenever the file does, with no need to read it. The suffix tells clients that it is no MD5. */
export function etagOf({ ino, size, mtimeNs, ctimeNs }: BigIntStats): string {
  return `"${createHash('md5').update(`${ino} ${size} ${mtimeNs} ${ctimeNs}`).digest('hex')}-1"`;
}

/** The user's folder, seen as keys. It is only ever read, and nothing outside it is. */
export class Folder {
  /** Its path with links resolved, ending in a slash. */
  readonly #root: string;
  readonly #listings = new Map<string, { etag: string; names: string[] }>();
  readonly #warned = new Set<string>();

  constructor(root: string) {
    this.#root = join(realpathSync(root), '/');
  }

  /** Follows links, as long as they stay inside. */
  #resolve(path: string): { file: string; stats: BigIntStats } | undefined {
    try {
      const file = realpathSync.native(this.#root + path);
      if (`${file}/`.startsWith(this.#root)) return { file, stats: statSync(file, { bigint: true }) };
      if (!this.#warned.has(path)) console.error(`s3file: ${path} is not served: it links outside ${this.#root}`);
      this.#warned.add(path);
    } catch (error) {
      if (!/^(ENOENT|ENOTDIR|ELOOP|ENAMETOOLONG)$/.test((error as NodeJS.ErrnoException).code ?? '')) throw error;
    }
    return undefined;
  }

  find(key: string): Entry | undefined {
    if (/(^|\/)\.{0,2}(\/|$)|\0/.test(key)) return undefined;
    const { file, stats } = this.#resolve(key) ?? {};
    if (!file || !stats?.isFile()) return undefined;
    return { file, size: Number(stats.size), etag: etagOf(stats), modified: stats.mtime, live: true };
  }

  /** An entry's name as part of a key, with a slash after a folder's. A link to a folder above is left out, since listing it would never end. */
  #nameOf(path: string, entry: Dirent): string[] {
    const target = entry.isSymbolicLink() ? this.#resolve(path + entry.name) : undefined;
    const kind = target?.stats ?? entry;
    if (kind.isFile()) return [entry.name];
    const parts = path.split('/');
    const loops = target && parts.some((_, n) => this.#resolve(parts.slice(0, n).join('/'))?.file === target.file);
    return kind.isDirectory() && !loops ? [`${entry.name}/`] : [];
  }

  /** Sort keys, in order. They are kept, or each page of a large folder would read and sort all of it. */
  #names(path: string): string[] {
    const { file, stats } = this.#resolve(path) ?? {};
    if (!file || !stats) return [];
    const etag = etagOf(stats);
    const known = this.#listings.get(path);
    if (known?.etag === etag) return known.names;
    const entries = readdirSync(file, { withFileTypes: true });
    const names = entries.flatMap((entry) => this.#nameOf(path, entry).map(toSortKey)).sort();
    if (Date.now() - Number(stats.ctimeMs) > SETTLED_MS) this.#listings.set(path, { etag, names });
    return names;
  }

  /** For one request: a function that finds the first sort key from `bound` on, among those under `prefix`. */
  seeker(prefix: string): (bound: string) => string | undefined {
    const seen = new Map<string, string[]>();
    const seek = (path: string, bound: string): string | undefined => {
      const names = seen.get(path) ?? this.#names(fromSortKey(path));
      seen.set(path, names);
      const part = bound.slice(0, bound.indexOf('/') + 1 || undefined);
      for (let index = lowerBound(names, part); index < names.length; index++) {
        const name = names[index] as string;
        const key = path + name;
        if (!key.startsWith(prefix) && !prefix.startsWith(key)) return undefined;
        const found = name.endsWith('/') ? seek(key, name === part ? bound.slice(part.length) : '') : key;
        if (found) return found;
      }
      return undefined;
    };
    return (bound) => seek('', bound);
  }
}
