/**
 * Recognises Delta Lake, Iceberg and Hudi tables. Their folders keep files that the table has deleted or
 * rewritten, so reading them as plain files would give rows that the table does not have.
 */
import { S3FileError, SQLSTATE } from '../../../errors.js';
import { foldersAbove, isPartitionFolder } from '../../../store/keys.js';
import type { Listing } from '../../../store/list.js';
import { pathOf, type StoredObject } from '../../../store/location.js';
import type { Store } from '../../../store/store.js';
import { isFull } from './cursor.js';
import { ifVisible } from './visible.js';

interface TableFormat {
  name: string;
  /** The folder at the table's root that holds its log, and the names in it that prove what it is. */
  log: string;
  proof: RegExp;
}

const TABLE_FORMATS: TableFormat[] = [
  { name: 'a Delta Lake', log: '_delta_log/', proof: /^./ },
  { name: 'a Hudi', log: '.hoodie/', proof: /^./ },
  {
    name: 'an Iceberg',
    log: 'metadata/',
    proof:
      /^(v?\d+(-[\da-f-]+)?(\.gz)?\.metadata\.json(\.gz)?|version-hint\.text|snap-\d[^/]*\.avro|[\da-f-]{36}-m\d+\.avro)$/,
  },
];

const PROBED_KEYS = 20;

export class LakeTables {
  readonly #roots = new Map<string, TableFormat>();
  readonly #probed = new Map<string, Promise<void>>();

  constructor(
    readonly store: Store,
    readonly bucket: string,
    readonly signal: AbortSignal,
  ) {}

  #notice(key: string): void {
    for (const format of TABLE_FORMATS) {
      const at = `/${key}`.lastIndexOf(`/${format.log}`);
      if (at >= 0 && format.proof.test(key.slice(at + format.log.length))) this.#roots.set(key.slice(0, at), format);
    }
  }

  async #listLog(key: string): Promise<void> {
    const { store, bucket, signal } = this;
    const first = await ifVisible(store.list({ bucket, key }, { maxKeys: PROBED_KEYS, signal }).next());
    for (const object of first?.done === false ? first.value.objects : []) this.#notice(object.key);
  }

  async #probe(folders: string[]): Promise<void> {
    for (const folder of folders.filter((each) => !this.#probed.has(each))) {
      const logs = TABLE_FORMATS.map(({ log }) => this.#listLog(folder + log));
      this.#probed.set(folder, Promise.all(logs).then());
    }
    await Promise.all(folders.map((folder) => this.#probed.get(folder)));
  }

  /**
   * Throws if one of these files, which are from this page of the listing, belongs to a table. If a folder lies wholly
   * in the page, the page shows its log. The folders around the prefix and the page's end each need a request.
   */
  async refuse(files: StoredObject[], page: Listing, prefix: string, earlier?: StoredObject): Promise<void> {
    for (const { key } of page.objects) this.#notice(key);
    const unfinished = isFull(page) ? foldersAbove(page.objects.at(-1)?.key ?? '') : [];
    await this.#probe([
      ...(files.length > 0 ? foldersAbove(prefix) : []),
      ...unfinished.filter((folder) => !isPartitionFolder(folder)),
    ]);
    if (this.#roots.size === 0) return;
    for (const { key } of earlier ? [earlier, ...files] : files) {
      for (const root of foldersAbove(key)) {
        const format = this.#roots.get(root);
        // The files in the log's own folder may be read as plain files.
        if (format && !key.startsWith(root + format.log)) throw this.#refusal(root, format);
      }
    }
  }

  #refusal(root: string, { name }: TableFormat): S3FileError {
    const path = pathOf({ bucket: this.bucket, key: root });
    return new S3FileError(
      SQLSTATE.featureNotSupported,
      `${path} is ${name} table, which cannot be read as plain files`,
      {
        detail: 'Its files may hold rows that the table has deleted or replaced.',
        hint: "Export the table's current rows with an engine that reads it, or list its current files in a manifest.",
      },
    );
  }
}
