/** Scans a snapshot's data files. Each is made ready a little before its turn: its size is found, and its deletes. */
import { crc32 } from 'node:zlib';
import pLimit from 'p-limit';
import { memory } from '../../engine/budget.js';
import type { Context, ScanEvent } from '../../engine/events.js';
import { FileRun } from '../../engine/file-run.js';
import { pacer } from '../../engine/pace.js';
import { FIRST_RANGE_BYTES } from '../../engine/read-ahead.js';
import type { Share } from '../../engine/shard.js';
import type { ErrorReport } from '../../errors.js';
import type { Target } from '../../formats/format.js';
import { keyOf, type TableRules } from '../../formats/table.js';
import type { Options } from '../../options.js';
import type { Constants } from '../../rows/copy.js';
import type { StoredObject } from '../../store/location.js';
import type { Run } from '../files/runs.js';
import { type RunQueue, scanRuns } from '../files/scan.js';
import { DeleteLoader } from './deletes.js';
import type { TablePlan } from './plan.js';
import { ANY_VERSION, isContradiction } from './store.js';
import type { DataFile } from './table.js';

/** So many files are made ready at first, and two more for each that is opened, up to the most. */
const FILES_AHEAD = { first: 8, most: 256 };
/** No more are made ready beyond so many rows, since a file's deleted rows may take a bit for each. */
const ROWS_AHEAD = 128_000_000;
/** About what a data file's description takes. */
const ENTRY_BYTES = 600;
const HEADS_AT_ONCE = 32;
/** Shards share a file only if each piece of it is about this many times the usual range. */
const RANGES_IN_A_PIECE = 4;

type Extent = Pick<Share, 'from' | 'to'>;

/**
 * The shard's part of a file. It depends on nothing but the file, since shards whose filters differ, as a join's keys
 * may, see different lists of files.
 */
function extentOf(
  { path, size = 0 }: DataFile,
  { index, of }: Options['shard'],
  pieceBytes: number,
): Extent | undefined {
  const pieces = Math.min(Math.max(Math.ceil(size / pieceBytes), 1), of);
  const piece = (index + crc32(path)) % of;
  const cut = (at: number): number => (at === pieces ? Number.POSITIVE_INFINITY : Math.floor((size / pieces) * at));
  return piece < pieces ? { from: cut(piece), to: cut(piece + 1) } : undefined;
}

interface Entry extends Extent {
  file: DataFile;
  constants: Constants;
}

/** A file that is being made ready. */
interface Upcoming {
  entry: Entry;
  ready: Promise<void>;
  run?: Run;
}

const bytesOf = ({ file, to }: Entry): number => Math.min(file.size ?? 0, to);

class TableRuns implements RunQueue {
  readonly skipped = false;
  readonly isImmutable = true;
  bytes = 0;
  onReady?: () => void;
  readonly #entries: Entry[] = [];
  #next = 0;
  readonly #upcoming: Upcoming[] = [];
  #rowsAhead = 0;
  #taken = 0;
  /** Ready or being read. */
  readonly #live = new Map<Run, DataFile>();
  /** For a file whose recorded size was relied on: the request for its true size, once any has proved wrong. */
  readonly #corrections = new Map<Run, Promise<void>>();
  readonly #corrected = new WeakSet<Run>();
  readonly #heads = pLimit(HEADS_AT_ONCE);
  readonly #deletes: DeleteLoader;

  constructor(
    readonly table: TablePlan,
    readonly context: Context,
  ) {
    this.#deletes = new DeleteLoader(table.snapshot.store, table.scan.shared.table as TableRules);
  }

  async add(files: DataFile[]): Promise<void> {
    const { snapshot, fileSet, scan } = this.table;
    const pace = pacer(this.context.signal);
    for (const file of files) {
      await pace();
      const extent = extentOf(file, fileSet.options.shard, RANGES_IN_A_PIECE * this.context.engine.splitBytes);
      const constants = extent && scan.constantsFor({ ...snapshot.store.locate(file.path), size: 0, etag: '' });
      if (!extent || !constants) continue;
      const entry = { file, constants, ...extent };
      this.#entries.push(entry);
      memory.charge(ENTRY_BYTES);
      this.#deletes.note(file);
      this.bytes += bytesOf(entry);
    }
    this.context.stats.bytesTotal += this.bytes;
  }

  async #runOf({ file, constants, from, to }: Entry): Promise<Run> {
    const { snapshot, scan } = this.table;
    const { store } = snapshot;
    const [object, { positions, keys }] = await Promise.all([
      store.assume(file) ?? this.#heads(() => store.pin(file.path)),
      this.#deletes.load(file),
    ]);
    const values = new Map(Array.from(file.values ?? [], ([field, value]) => [keyOf(field), value]));
    const target: Partial<Target> = { constants, tableFile: { rows: file.rows, values, positions, keys } };
    const firstBytes = Math.min(FIRST_RANGE_BYTES, this.context.engine.splitBytes);
    const run = new FileRun(
      { file: object, from, to },
      () => target,
      store.store.signer(object),
      () => undefined,
      firstBytes,
    );
    if (scan.fillsAbsent) {
      const lacked = scan.shared.columns.filter(({ field }) => !field).map(({ name }) => name);
      run.absent = Promise.resolve(scan.absentFields(object, lacked));
    }
    this.#live.set(run, file);
    return run;
  }

  #prepare(): void {
    const wanted = Math.min(FILES_AHEAD.first + 2 * this.#taken, FILES_AHEAD.most);
    while (this.#upcoming.length < wanted && this.#rowsAhead < ROWS_AHEAD) {
      const entry = this.#entries[this.#next];
      if (!entry) return;
      const upcoming: Upcoming = {
        entry,
        ready: this.#runOf(entry).then((run) => {
          upcoming.run = run;
          this.onReady?.();
        }),
      };
      // A failure is thrown once the files before it have been read.
      upcoming.ready.catch(() => {});
      this.#upcoming.push(upcoming);
      this.#rowsAhead += entry.file.rows ?? 0;
      this.#next++;
    }
  }

  take(): Run | undefined {
    const [first] = this.#upcoming;
    if (!first?.run) return undefined;
    this.#upcoming.shift();
    this.#taken++;
    this.#rowsAhead -= first.entry.file.rows ?? 0;
    this.bytes -= bytesOf(first.entry);
    this.#prepare();
    return first.run;
  }

  async more(): Promise<boolean> {
    this.#prepare();
    const [first] = this.#upcoming;
    await first?.ready;
    return first !== undefined;
  }

  #correct(run: Run): Promise<void> {
    const correction =
      this.#corrections.get(run) ??
      this.#heads(async () => {
        const { size }: StoredObject = await this.table.snapshot.store.correct(run.file);
        run.file.size = size;
      });
    correction.catch(() => {});
    this.#corrections.set(run, correction);
    return correction;
  }

  /** Where one recorded size is wrong, most are, so the files that are already under way are all asked for at once. */
  async mend(run: Run, error: ErrorReport): Promise<boolean> {
    if (!isContradiction(error) || run.file.etag !== ANY_VERSION || this.#corrected.has(run)) return false;
    this.#corrected.add(run);
    for (const other of this.#live.keys()) if (other.file.etag === ANY_VERSION) this.#correct(other);
    await this.#correct(run);
    return true;
  }

  finish(run: Run): void {
    const file = this.#live.get(run);
    if (file) this.#deletes.release(file);
    this.#live.delete(run);
    this.#corrections.delete(run);
  }

  close(): void {
    memory.charge(-ENTRY_BYTES * this.#entries.length);
    this.#heads.clearQueue();
    this.#deletes.close();
  }
}

export async function* scanTable(table: TablePlan, files: DataFile[], context: Context): AsyncGenerator<ScanEvent> {
  const { snapshot, query, fileSet, scan } = table;
  const runs = new TableRuns(table, context);
  try {
    await runs.add(files);
    yield { type: 'header', header: scan.header };
    for (const message of snapshot.notices ?? []) yield { type: 'notice', message };
    yield* scanRuns(query, fileSet, scan, runs, context);
  } finally {
    runs.close();
  }
}
