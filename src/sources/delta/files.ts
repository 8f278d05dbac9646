/** The data files of one version, for a filter. */
import { LRUCache } from 'lru-cache';
import { type FileFilter, summaryOf } from '../lake/filter.js';
import type { TableStore } from '../lake/store.js';
import type { DataFile, Snapshot, TableField, TableValue } from '../lake/table.js';
import type { Segment } from './listing.js';
import { partitionValue } from './partitions.js';
import { type LiveFile, liveFiles } from './replay.js';
import { type Schema, storedName } from './schema.js';
import { FileStatistics } from './statistics.js';
import { Vectors } from './vectors.js';

/** `rows` is unknown if a file has no statistics. */
type Totals = ReturnType<Snapshot['totals']>;

/** The totals of versions whose files have been listed to the end, which spare a later estimate from doing so. */
const counted = new LRUCache<string, Totals>({ max: 1000 });

export class DataFiles {
  readonly #vectors: Vectors;
  readonly #partitions = new LRUCache<string, Map<TableField, TableValue>>({ max: 10_000 });
  readonly #key: string;
  #totals?: Totals;

  constructor(
    private readonly store: TableStore,
    private readonly root: string,
    private readonly segment: Segment,
    private readonly schema: Schema,
  ) {
    this.#vectors = new Vectors(store, root);
    const newest = segment.changes[0] ?? segment.checkpoint[0];
    this.#key = JSON.stringify([store.store.id, newest?.path, newest?.etag, newest?.modified]);
  }

  totals(): Totals {
    return this.#totals ?? counted.get(this.#key) ?? {};
  }

  #mayMatch(file: LiveFile, statistics: FileStatistics, filter: FileFilter): boolean {
    return filter.mayMatch((field) => [
      this.schema.partitionFields.includes(field)
        ? summaryOf(partitionValue(this.root, file, field))
        : statistics.summaryOf(field),
    ]);
  }

  /** The files of a partition share one map, since a scan holds all its files at once. */
  #valuesOf(file: LiveFile): DataFile['values'] {
    const { partitionFields } = this.schema;
    if (partitionFields.length === 0) return undefined;
    const key = JSON.stringify(file.add.partitionValues);
    const values =
      this.#partitions.get(key) ??
      new Map(partitionFields.map((field) => [field, partitionValue(this.root, file, field)]));
    this.#partitions.set(key, values);
    return values;
  }

  #dataFile(file: LiveFile, rows: number | undefined): DataFile {
    const { path, add } = file;
    return {
      path,
      size: add.size,
      rows,
      values: this.#valuesOf(file),
      deletes: add.deletionVector ? [this.#vectors.deletesOf(add.deletionVector, path, rows)] : undefined,
    };
  }

  async *matching(filter: FileFilter): AsyncGenerator<DataFile[]> {
    const totals = { files: 0, rows: 0 };
    for await (const page of liveFiles(this.store, this.root, this.segment, filter.fields.map(storedName))) {
      const kept: DataFile[] = [];
      for (const file of page) {
        const statistics = new FileStatistics(file.add);
        const { rows } = statistics;
        totals.files++;
        totals.rows += (rows ?? Number.NaN) - (file.add.deletionVector?.cardinality ?? 0);
        if (this.#mayMatch(file, statistics, filter)) kept.push(this.#dataFile(file, rows));
      }
      yield kept;
    }
    this.#totals = { files: totals.files, rows: Number.isNaN(totals.rows) ? undefined : totals.rows };
    counted.set(this.#key, this.#totals);
  }
}
