/** Loads the deletes of a scan's data files, each delete file once, and counts their memory against the budget. */
import pLimit from 'p-limit';
import { memory } from '../../engine/budget.js';
import { pacer } from '../../engine/pace.js';
import { readKeys, readPositions } from '../../formats/parquet/delete-files.js';
import { KeySetBuilder } from '../../formats/parquet/key-set.js';
import type { KeyDeletes, TableRules } from '../../formats/table.js';
import { DeletedRows } from '../../rows/deleted.js';
import type { NamedFile, TableStore } from './store.js';
import type { DataFile, EqualityDeletes, TableField } from './table.js';

const DELETE_FILES_AT_ONCE = 8;
/** A deletion vector is small, and costs little but the wait for its request. */
const VECTORS_AT_ONCE = 32;

interface PositionFile {
  /** The data files that it may delete from, by what it calls them. */
  targets: Map<string, DataFile[]>;
  read?: Promise<void>;
}

/** The equality delete files that have the same key fields. They share one set, so a row is looked up once. */
interface KeyFiles {
  keys: TableField[][];
  /** By path. */
  files: Map<string, { file: NamedFile; number: number }>;
  read?: Promise<KeyDeletes['set']>;
}

/** A field's type counts too, since it decides how a key is written down. */
const signatures = new WeakMap<TableField[][], string>();

function signatureOf({ keys }: EqualityDeletes): string {
  const signature =
    signatures.get(keys) ??
    JSON.stringify(keys.map((path) => [path.map(({ id, name }) => id ?? name), path.at(-1)?.type.kind]));
  signatures.set(keys, signature);
  return signature;
}

export interface FileDeletes {
  positions?: Uint8Array;
  keys: KeyDeletes[];
}

export class DeleteLoader {
  readonly #positionFiles = new Map<string, PositionFile>();
  readonly #keyFiles = new Map<string, KeyFiles>();
  readonly #deleted = new Map<DataFile, DeletedRows>();
  readonly #limit = pLimit(DELETE_FILES_AT_ONCE);
  readonly #vectorLimit = pLimit(VECTORS_AT_ONCE);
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
        const known: PositionFile = this.#positionFiles.get(deletes.file.path) ?? { targets: new Map() };
        known.targets.set(deletes.dataPath, [...(known.targets.get(deletes.dataPath) ?? []), dataFile]);
        this.#positionFiles.set(deletes.file.path, known);
      } else if (deletes.kind === 'equality') {
        const { file, keys } = deletes;
        const known: KeyFiles = this.#keyFiles.get(signatureOf(deletes)) ?? { keys, files: new Map() };
        if (!known.files.has(file.path)) known.files.set(file.path, { file, number: known.files.size });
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

  async #readPositions(file: NamedFile, { targets }: PositionFile): Promise<void> {
    const targetsOf = (path: string): DeletedRows[] => targets.get(path)?.map(this.#deletedIn) ?? [];
    await this.#drain(this.store.parquet(file, (source, footer) => readPositions(source, footer, targetsOf)));
  }

  async #readKeys({ keys, files }: KeyFiles): Promise<KeyDeletes['set']> {
    // The set must leave room for the reads that use it.
    const builder = new KeySetBuilder(keys.length, files.size, memory.total / 2, this.#charge);
    await Promise.all(
      Array.from(files.values(), ({ file, number }) =>
        this.#limit(() =>
          this.#drain(
            this.store.parquet(file, (source, footer) => readKeys(source, footer, keys, this.rules, builder, number)),
          ),
        ),
      ),
    );
    return builder.finish(pacer(this.store.context.signal));
  }

  async #drain(steps: AsyncIterable<void>): Promise<void> {
    if (this.#closed) return;
    for await (const _ of steps) if (this.#closed) return;
  }

  async load(dataFile: DataFile): Promise<FileDeletes> {
    const loads: Promise<unknown>[] = [];
    const applying = new Map<KeyFiles, Uint8Array>();
    for (const deletes of dataFile.deletes ?? []) {
      if (deletes.kind === 'loaded')
        loads.push(this.#vectorLimit(() => (this.#closed ? undefined : deletes.load(this.#deletedIn(dataFile)))));
      else if (deletes.kind === 'positions') {
        const known = this.#positionFiles.get(deletes.file.path) as PositionFile;
        known.read ??= this.#limit(() => this.#readPositions(deletes.file, known));
        loads.push(known.read);
      } else {
        const known = this.#keyFiles.get(signatureOf(deletes)) as KeyFiles;
        const files = applying.get(known) ?? new Uint8Array(known.files.size);
        files[known.files.get(deletes.file.path)?.number ?? -1] = 1;
        applying.set(known, files);
      }
    }
    const sets = Array.from(applying, async ([known, files]) => {
      known.read ??= this.#readKeys(known);
      return { keys: known.keys, set: await known.read, files };
    });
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
