/** Loads the deletes of a scan's data files, each delete file once, and counts their memory against the budget. */
import pLimit from 'p-limit';
import { memory } from '../../engine/budget.js';
import { pacer } from '../../engine/pace.js';
import type { ObjectBytes } from '../../formats/bytes.js';
import { readKeys, readPositions } from '../../formats/parquet/delete-files.js';
import type { Footer } from '../../formats/parquet/footer.js';
import { KeySetBuilder } from '../../formats/parquet/key-set.js';
import type { KeyDeletes, TableRules } from '../../formats/table.js';
import { KB } from '../../limits.js';
import { DeletedRows } from '../../rows/deleted.js';
import type { TableStore } from './store.js';
import type { DataFile, DeleteFile, EqualityDeletes, PositionDeletes, TableField } from './table.js';

const LARGE_AT_ONCE = 8;
/** A deletion vector or a small file costs little but the wait for its request. */
const SMALL_AT_ONCE = 32;
const SMALL_BYTES = 256 * KB;

/** A list of position delete files. */
interface PositionFiles {
  /** The data files that they may delete from, by what they call them, and how many of the list apply to each. */
  targets: Map<string, { dataFile: DataFile; count: number }[]>;
  /** For each file that has been reached: it and all before it have been read. */
  reads: Promise<unknown>[];
}

/** The equality delete files that have the same key fields. They share one set, and so one limit. */
interface KeyFiles {
  keys: TableField[][];
  /** The files are numbered through all the lists. This has the number of each list's first. */
  starts: Map<DeleteFile[], number>;
  count: number;
  read?: Promise<KeyDeletes['set']>;
}

/** A field's type counts too, since it decides how a key is written down. */
const signatureOf = ({ keys }: EqualityDeletes): string =>
  JSON.stringify(keys.map((path) => [path.map(({ id, name }) => id ?? name), path.at(-1)?.type.kind]));

export interface FileDeletes {
  positions?: Uint8Array;
  keys: KeyDeletes[];
}

export class DeleteLoader {
  readonly #positionFiles = new Map<DeleteFile[], PositionFiles>();
  readonly #keyFiles = new Map<string, KeyFiles>();
  readonly #deleted = new Map<DataFile, DeletedRows>();
  readonly #largeLimit = pLimit(LARGE_AT_ONCE);
  readonly #smallLimit = pLimit(SMALL_AT_ONCE);
  #heldBytes = 0;
  #closed = false;

  constructor(
    readonly store: TableStore,
    readonly rules: TableRules,
  ) {}

  /** Every data file of the scan is noted before any is loaded. */
  note(dataFile: DataFile): void {
    for (const deletes of dataFile.deletes ?? []) {
      if (deletes.kind === 'positions') {
        const { files, count, dataPath } = deletes;
        const known: PositionFiles = this.#positionFiles.get(files) ?? { targets: new Map(), reads: [] };
        known.targets.set(dataPath, [...(known.targets.get(dataPath) ?? []), { dataFile, count }]);
        this.#positionFiles.set(files, known);
      } else if (deletes.kind === 'equality') {
        const { files, keys } = deletes;
        const known: KeyFiles = this.#keyFiles.get(signatureOf(deletes)) ?? { keys, starts: new Map(), count: 0 };
        if (known.starts.has(files)) continue;
        known.starts.set(files, known.count);
        known.count += files.length;
        this.#keyFiles.set(signatureOf(deletes), known);
      }
    }
  }

  #charge = (bytes: number): void => {
    if (this.#closed) throw new Error('the scan has ended');
    this.#heldBytes += bytes;
    memory.charge(bytes);
  };

  #deletedIn = (dataFile: DataFile): DeletedRows => {
    const deleted = this.#deleted.get(dataFile) ?? new DeletedRows(dataFile.path, dataFile.rows, this.#charge);
    this.#deleted.set(dataFile, deleted);
    return deleted;
  };

  /** Runs a reader of a delete file to its end, once it is its turn. */
  async #read(file: DeleteFile, read: (source: ObjectBytes, footer: Footer) => AsyncIterable<void>): Promise<void> {
    if (!file.isNeeded) return;
    const limit = file.size && file.size <= SMALL_BYTES ? this.#smallLimit : this.#largeLimit;
    await limit(async () => {
      if (this.#closed) return;
      for await (const _ of this.store.parquet(file, read)) if (this.#closed) return;
    });
  }

  async #loadPositions({ files, count }: PositionDeletes): Promise<void> {
    const { targets, reads } = this.#positionFiles.get(files) as PositionFiles;
    for (const file of files.slice(reads.length, count)) {
      const index = reads.length;
      const targetsOf = (path: string): DeletedRows[] =>
        (targets.get(path) ?? []).filter((each) => index < each.count).map((each) => this.#deletedIn(each.dataFile));
      const read = this.#read(file, (source, footer) => readPositions(source, footer, targetsOf));
      reads.push(Promise.all([reads.at(-1), read]));
    }
    await reads[count - 1];
  }

  async #readKeys({ keys, starts, count }: KeyFiles): Promise<KeyDeletes['set']> {
    // The set must leave room for the reads that use it.
    const builder = new KeySetBuilder(keys.length, count, memory.total / 2, this.#charge);
    const reads = [...starts].flatMap(([files, start]) =>
      files.map((file, index) =>
        this.#read(file, (source, footer) => readKeys(source, footer, keys, this.rules, builder, start + index)),
      ),
    );
    await Promise.all(reads);
    return builder.finish(pacer(this.store.context.signal));
  }

  async #loadKeys(deletes: EqualityDeletes): Promise<KeyDeletes> {
    const known = this.#keyFiles.get(signatureOf(deletes)) as KeyFiles;
    const start = known.starts.get(deletes.files) as number;
    known.read ??= this.#readKeys(known);
    return { keys: known.keys, set: await known.read, files: [start, start + deletes.count] };
  }

  async load(dataFile: DataFile): Promise<FileDeletes> {
    const loads: Promise<void>[] = [];
    const sets: Promise<KeyDeletes>[] = [];
    for (const deletes of dataFile.deletes ?? []) {
      if (deletes.kind === 'equality') sets.push(this.#loadKeys(deletes));
      else if (deletes.kind === 'positions') loads.push(this.#loadPositions(deletes));
      else loads.push(this.#smallLimit(() => (this.#closed ? undefined : deletes.load(this.#deletedIn(dataFile)))));
    }
    const [keys] = await Promise.all([Promise.all(sets), Promise.all(loads)]);
    return { positions: this.#deleted.get(dataFile)?.bits, keys };
  }

  /** The data file has been read. */
  release(dataFile: DataFile): void {
    this.#charge(-(this.#deleted.get(dataFile)?.heldBytes ?? 0));
    this.#deleted.delete(dataFile);
  }

  close(): void {
    this.#charge(-this.#heldBytes);
    this.#closed = true;
  }
}
