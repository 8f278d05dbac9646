/** An Iceberg table, as one metadata file describes it, and the choice among its snapshots. */
import { badArgument } from '../../errors.js';
import type { Commit, Snapshot, SnapshotChoice, Table } from '../lake/table.js';
import { damaged } from './faults.js';
import type { SnapshotEntry, TableMetadata } from './metadata.js';
import { IcebergSnapshot, type Opened } from './snapshot.js';

const SEE_SNAPSHOTS = 's3file.snapshots lists those that it has.';

const shown = (timeMs: number): string => new Date(timeMs).toISOString();

export class IcebergTable implements Table {
  readonly #opened: Opened;
  readonly #byId: Map<bigint, SnapshotEntry>;

  constructor(opened: Opened) {
    this.#opened = opened;
    this.#byId = new Map(opened.metadata.snapshots.map((entry) => [entry.id, entry]));
  }

  #current(): SnapshotEntry | undefined {
    const { metadata, path } = this.#opened;
    if (metadata.currentSnapshotId === undefined) return undefined;
    const entry = this.#byId.get(metadata.currentSnapshotId);
    if (!entry) throw damaged(path, `it lacks its current snapshot, ${metadata.currentSnapshotId}`);
    return entry;
  }

  /** The log is optional. Without it, the table's past is taken to be the current snapshot's ancestors. */
  #log(): TableMetadata['log'] {
    const { log } = this.#opened.metadata;
    if (log.length > 0) return log;
    const ancestors = new Set<SnapshotEntry>();
    let entry = this.#current();
    while (entry && !ancestors.has(entry)) {
      ancestors.add(entry);
      entry = entry.parentId === undefined ? undefined : this.#byId.get(entry.parentId);
    }
    return [...ancestors].reverse();
  }

  /** A snapshot's own time will not do: it may be on a branch, or have been staged, or rolled back. */
  #currentAt(time: Date): SnapshotEntry {
    const { path } = this.#opened;
    const log = this.#log();
    const found = log.findLast(({ timeMs }) => timeMs <= time.getTime());
    const entry = found && this.#byId.get(found.id);
    if (entry) return entry;
    const message = `${path} has no snapshot as of ${shown(time.getTime())}`;
    if (found) throw badArgument(message, `Snapshot ${found.id} was current then, but it has expired.`);
    throw badArgument(
      message,
      log[0] ? `Its history starts at ${shown(log[0].timeMs)}.` : 'It has no snapshots at all.',
    );
  }

  #withId(id: bigint): SnapshotEntry {
    const entry = this.#byId.get(id);
    if (!entry) throw badArgument(`${this.#opened.path} has no snapshot ${id}`, SEE_SNAPSHOTS);
    return entry;
  }

  /** A snapshot that is asked for has the columns of its own time. A change of columns alone makes no snapshot. */
  async snapshot({ id, asOf }: SnapshotChoice): Promise<Snapshot> {
    const chosen = id === undefined ? asOf && this.#currentAt(asOf) : this.#withId(id);
    const schemaId = chosen?.schemaId ?? this.#opened.metadata.currentSchemaId;
    return new IcebergSnapshot(this.#opened, chosen ?? this.#current(), schemaId);
  }

  async history(): Promise<Commit[]> {
    const { snapshots, currentSnapshotId } = this.#opened.metadata;
    return snapshots
      .toSorted((a, b) => a.timeMs - b.timeMs)
      .map(({ id, parentId, timeMs, summary: { operation, ...summary } }) => ({
        id,
        parentId,
        time: new Date(timeMs),
        operation,
        isCurrent: id === currentSnapshotId,
        summary,
      }));
  }
}
