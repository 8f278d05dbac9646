/** Finds the data files of one snapshot that a filter may need, each with the deletes that apply to it. */
import { pacer } from '../../engine/pace.js';
import type { AvroFile } from '../../formats/avro/values.js';
import type { FileFilter } from '../lake/filter.js';
import type { TableStore } from '../lake/store.js';
import type { DataFile, Snapshot, TableField } from '../lake/table.js';
import { DeleteIndex } from './deletes.js';
import { Damage, damaged, encrypted, requireReadable } from './faults.js';
import { ENTRY_BYTES, Held } from './held.js';
import { type Entry, entriesIn } from './manifest.js';
import { inlineManifest, type Manifest, manifestsIn } from './manifest-list.js';
import { parseSpec, type SnapshotEntry, type TableMetadata } from './metadata.js';
import { Spec } from './partitions.js';
import { prefetched } from './prefetch.js';
import { type Rebase, rebaser } from './rebase.js';
import { withAvro } from './records.js';
import { Schemas } from './schema.js';
import { ALL_COLUMNS, bytesOf, type ColumnIds, summarise } from './statistics.js';

/** A metadata file that has been read. */
export interface Opened {
  metadata: TableMetadata;
  path: string;
  store: TableStore;
  /** A catalog has named the file, so the table is where its metadata says, and is no copy. */
  isRegistered: boolean;
  notices: string[];
}

/** What a data file's note of one list of delete files takes. */
const LIST_BYTES = 64;

const memoryOf = ({ path, dataPath = '', format, partition }: Entry): number =>
  ENTRY_BYTES + path.length + dataPath.length + format.length + partition.key.length;

const total = (counts: (number | undefined)[]): number | undefined =>
  counts.every((count) => count !== undefined) ? counts.reduce((sum, count) => sum + count, 0) : undefined;

export class IcebergSnapshot implements Snapshot {
  readonly id?: bigint;
  readonly time?: Date;
  readonly tableId?: string;
  readonly store: TableStore;
  readonly fields: TableField[];
  readonly notices: string[];
  readonly matching = 'id';
  readonly valuesOverride = false;
  readonly #opened: Opened;
  readonly #entry?: SnapshotEntry;
  readonly #schemas: Schemas;
  readonly #rebase: Rebase;
  readonly #specs = new Map<number, Spec>();
  #manifests?: Manifest[];

  /** `entry` is absent for a table that has never been written to. */
  constructor(opened: Opened, entry: SnapshotEntry | undefined, schemaId: number) {
    const { metadata, path, isRegistered } = opened;
    if (entry?.isEncrypted) throw encrypted(path);
    this.#opened = opened;
    this.#entry = entry;
    this.#schemas = new Schemas(metadata, schemaId, path);
    this.#rebase = isRegistered
      ? (same) => same
      : rebaser(metadata, path, entry?.manifestList ?? entry?.manifests?.[0]);
    this.id = entry?.id;
    this.time = entry && new Date(entry.timeMs);
    this.tableId = metadata.uuid;
    this.store = opened.store;
    this.fields = this.#schemas.fields;
    this.notices = opened.notices;
  }

  async #listManifests(held: Held): Promise<Manifest[]> {
    if (!this.#entry) return [];
    const { id, manifestList, manifests: inline, summary } = this.#entry;
    if (manifestList === undefined) {
      if (!inline) throw damaged(this.#opened.path, `snapshot ${id} has no manifest list`);
      return inline.map((path) => inlineManifest(this.#rebase(path)));
    }
    let manifests: Manifest[] = [];
    for await (const [{ path }, bytes] of prefetched([{ path: this.#rebase(manifestList) }], this.store)) {
      manifests = await withAvro(path, bytes, (file) => manifestsIn(file, held, this.store.context.signal));
      if (manifests.length === 0 && Number(summary['total-data-files']) > 0)
        throw damaged(path, 'it lists no manifests, although the snapshot has data files');
    }
    return manifests.map((manifest) => ({ ...manifest, path: this.#rebase(manifest.path) }));
  }

  #spec(id: number | undefined): Spec | undefined {
    const fields = id === undefined ? undefined : this.#opened.metadata.specs.get(id);
    if (id === undefined || !fields) return undefined;
    const spec = this.#specs.get(id) ?? new Spec(id, fields, this.#schemas);
    this.#specs.set(id, spec);
    return spec;
  }

  /** Early metadata has only the current spec, but each manifest's header has its own. */
  #specOf({ specId }: Manifest, { metadata }: AvroFile): Spec {
    const id = specId ?? Number(metadata.get('partition-spec-id') ?? 0);
    const own = metadata.get('partition-spec')?.toString();
    const spec = this.#spec(specId) ?? (own ? new Spec(id, parseSpec(own), this.#schemas) : this.#spec(id));
    if (!spec) throw new Damage(`the table lacks its partition spec, ${id}`);
    return spec;
  }

  /** A delete applies within its own partition, so the filter rules out manifests of deletes as it does those of data. */
  async #mayMatch(manifests: Manifest[], filter: FileFilter): Promise<Manifest[]> {
    if (filter.fields.length === 0) return manifests;
    const pace = pacer(this.store.context.signal);
    const kept: Manifest[] = [];
    for (const manifest of manifests) {
      const summaries = this.#spec(manifest.specId)?.summariesOf(manifest.ranges);
      if (filter.mayMatch((field) => summaries?.get(field) ?? [])) kept.push(manifest);
      await pace();
    }
    return kept;
  }

  /** Calls `visit` for each file of the manifest. `columns` are the field ids whose statistics it needs. */
  #read(manifest: Manifest, bytes: Buffer, columns: ColumnIds, visit: (entry: Entry) => void): Promise<void> {
    const { signal } = this.store.context;
    return withAvro(manifest.path, bytes, async (file) => {
      const pace = pacer(signal);
      let count = 0;
      for await (const entries of entriesIn(file, manifest, this.#specOf(manifest, file), columns)) {
        for (const entry of entries) {
          visit(entry);
          const pause = pace();
          if (pause) await pause;
        }
        count += entries.length;
        await pace();
      }
      // An Avro file may end after any block. Either figure alone is wrong in some tables that are whole.
      if (count < (manifest.liveFiles ?? 0) && bytes.length < (manifest.size ?? 0))
        throw new Damage(`it is cut short, with ${count} of its ${manifest.liveFiles} files`);
    });
  }

  #mayHaveRows({ partition, statistics, rows }: Entry, filter: FileFilter): boolean {
    return filter.mayMatch((field) => {
      const fromPartition = partition.summaries.get(field) ?? [];
      const known = this.#schemas.isUnmapped(field) ? undefined : statistics.get(field.id ?? -1);
      return known ? [...fromPartition, summarise(known, field.type, rows)] : fromPartition;
    });
  }

  #dataFile(entry: Entry, deletes: DeleteIndex): DataFile {
    const path = this.#rebase(entry.path);
    requireReadable(path, entry);
    return { path, size: entry.size, rows: entry.rows, values: entry.partition.values, deletes: deletes.of(entry) };
  }

  async #indexDeletes(manifests: Manifest[], filter: FileFilter, held: Held): Promise<DeleteIndex> {
    const deletes = new DeleteIndex(this.#schemas, this.#rebase, this.store);
    for await (const [manifest, bytes] of prefetched(manifests, this.store)) {
      await this.#read(manifest, bytes, ALL_COLUMNS, (entry) => {
        if (!filter.mayMatch((field) => entry.partition.summaries.get(field) ?? [])) return;
        held.add(memoryOf(entry) + bytesOf(entry.statistics.values()));
        deletes.add(entry);
      });
    }
    return deletes;
  }

  /** Each page is one manifest's files. */
  async *files(filter: FileFilter): AsyncGenerator<DataFile[]> {
    const [held, heldByPage] = [new Held(this.#opened.path), new Held(this.#opened.path)];
    try {
      this.#manifests ??= await this.#listManifests(held);
      const manifests = await this.#mayMatch(this.#manifests, filter);
      const ofData = manifests.filter(({ holdsDeletes }) => !holdsDeletes);
      if (ofData.length === 0) return;
      const ofDeletes = manifests.filter(({ holdsDeletes }) => holdsDeletes);
      const deletes = await this.#indexDeletes(ofDeletes, filter, held);

      const columns = new Set([...filter.fields.map(({ id = -1 }) => id), ...deletes.keyIds]);
      for await (const [manifest, bytes] of prefetched(ofData, this.store)) {
        const page: DataFile[] = [];
        await this.#read(manifest, bytes, columns, (entry) => {
          if (!this.#mayHaveRows(entry, filter)) return;
          const file = this.#dataFile(entry, deletes);
          heldByPage.add(memoryOf(entry) + LIST_BYTES * (file.deletes?.length ?? 0));
          page.push(file);
        });
        yield page;
        heldByPage.release();
      }
    } finally {
      held.release();
      heldByPage.release();
    }
  }

  totals(): { files?: number; rows?: number } {
    const ofData = this.#manifests?.filter(({ holdsDeletes }) => !holdsDeletes);
    const stated = (name: string): number | undefined => {
      const text = this.#entry?.summary[name] ?? '';
      return /^\d+$/.test(text) ? Number(text) : undefined;
    };
    return {
      files: (ofData && total(ofData.map(({ liveFiles }) => liveFiles))) ?? stated('total-data-files'),
      rows: (ofData && total(ofData.map(({ liveRows }) => liveRows))) ?? stated('total-records'),
    };
  }
}
