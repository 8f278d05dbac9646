/**
 * The commits that the log still has, and their times. A commit's time is the one that it states, if the table has
 * in-commit timestamps, and otherwise the time when its file was stored.
 */
import { S3FileError, SQLSTATE } from '../../errors.js';
import type { TableStore } from '../lake/store.js';
import type { Commit } from '../lake/table.js';
import { damaged } from './faults.js';
import { Held } from './held.js';
import { type Log, type LogFile, missingCommit } from './listing.js';
import { HEAD } from './parquet-actions.js';
import { readLog } from './reader.js';

type CommitInfo = Record<string, unknown>;

interface Entry {
  version: number;
  file: LogFile;
  /** When the file was stored, but later than the commit before it, so that every version has a time of its own. */
  storedAt: number;
}

export class History {
  readonly #entries: Entry[] = [];

  /** From `firstTimed` on, commits state their times. Those after `latest` came too late for this statement. */
  constructor(
    private readonly store: TableStore,
    private readonly root: string,
    log: Log,
    private readonly latest: number,
    private readonly firstTimed: number,
  ) {
    let storedAt = Number.NEGATIVE_INFINITY;
    for (const [version, file] of [...log.commits].sort(([a], [b]) => a - b)) {
      storedAt = Math.max(storedAt + 1, file.modified?.getTime() ?? 0);
      if (version <= latest) this.#entries.push({ version, file, storedAt });
    }
  }

  /** Spark writes it on a commit's first line, and delta-rs on the last. */
  async #infosOf(entries: Entry[]): Promise<Map<LogFile, CommitInfo>> {
    const infos = new Map<LogFile, CommitInfo>();
    const files = entries.map(({ file }) => file);
    const held = new Held(`the history of ${this.root}`);
    try {
      for await (const { file, actions } of readLog(this.store, files, HEAD)) {
        const line = actions.find(({ infoLine }) => infoLine)?.infoLine;
        if (!line) continue;
        held.add(line);
        infos.set(file, JSON.parse(line).commitInfo);
        if (infos.size === files.length) break;
      }
    } finally {
      held.release();
    }
    return infos;
  }

  #timeOf({ version, file, storedAt }: Entry, info?: CommitInfo): Date {
    if (version < this.firstTimed) return new Date(storedAt);
    const time = new Date(typeof info?.inCommitTimestamp === 'number' ? info.inCommitTimestamp : Number.NaN);
    if (Number.isNaN(time.getTime())) throw damaged(file.path, 'it has no in-commit timestamp');
    return time;
  }

  async #readTime(entry: Entry): Promise<Date> {
    const infos = await this.#infosOf(entry.version < this.firstTimed ? [] : [entry]);
    return this.#timeOf(entry, infos.get(entry.file));
  }

  /** `undefined` if only a checkpoint is left of the version. */
  async timeOf(version: number): Promise<Date | undefined> {
    const entry = this.#entries.findLast((each) => each.version === version);
    return entry && this.#readTime(entry);
  }

  /** The last version that was committed at or before `time`. */
  async versionAt(time: Date): Promise<number> {
    // A copy of a table keeps the stated times but not the others, so the two kinds may be in any order.
    const firstStated = this.#entries.findIndex(({ version }) => version >= this.firstTimed);
    const stated = this.#entries[firstStated];
    let [low, high] = [0, this.#entries.length];
    if (stated && (await this.#readTime(stated)) <= time) low = firstStated + 1;
    else if (stated) high = firstStated;
    while (low < high) {
      const middle = (low + high) >>> 1;
      const entry = this.#entries[middle];
      if (entry && (await this.#readTime(entry)) <= time) low = middle + 1;
      else high = middle;
    }

    const [found, next] = [this.#entries[low - 1], this.#entries[low]];
    const wanted = `the version as of ${time.toISOString()}`;
    if (!found) {
      const message = `the Delta table ${this.root} has no version as of ${time.toISOString()}`;
      const hint = next && `Its oldest is version ${next.version}, of ${(await this.#readTime(next)).toISOString()}.`;
      throw new S3FileError(SQLSTATE.invalidParameter, message, { hint });
    }
    if ((next?.version ?? this.latest + 1) > found.version + 1)
      throw missingCommit(this.root, found.version + 1, wanted);
    return found.version;
  }

  async commits(): Promise<Commit[]> {
    const infos = await this.#infosOf(this.#entries);
    return this.#entries.map((entry) => {
      const { version } = entry;
      const info = infos.get(entry.file);
      return {
        id: BigInt(version),
        parentId: version > 0 ? BigInt(version - 1) : undefined,
        time: this.#timeOf(entry, info),
        operation: typeof info?.operation === 'string' ? info.operation : undefined,
        isCurrent: version === this.latest,
        summary: info,
      };
    });
  }
}
