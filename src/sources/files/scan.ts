/** Reads an input's parts in parallel, and hands their rows on in order, each part once its start is proved. */

import type { Context, ScanEvent } from '../../engine/events.js';
import type { FileRun, Slot } from '../../engine/file-run.js';
import type { Task } from '../../engine/pool.js';
import type { Demand } from '../../engine/read-ahead.js';
import { type FileQueue, Schedule } from '../../engine/schedule.js';
import { type ErrorReport, quoted, S3FileError, SQLSTATE } from '../../errors.js';
import type { Audit, Outcome } from '../../formats/format.js';
import { keyMatcher } from '../../formats/match.js';
import { RowError } from '../../rows/target.js';
import { pathOf } from '../../store/location.js';
import type { FileSet } from './file-set.js';
import { describe } from './inference/describe.js';
import { recheck } from './inference/sample.js';
import { fieldsNamed, withRecordPath } from './inference/settle.js';
import { survey } from './inference/survey.js';
import { disagreement } from './listing/manifest.js';
import { dataFiles } from './listing/non-data.js';
import { pinOf } from './listing/pin.js';
import { planScan, type ScanPlan, type ScanRequest } from './plan.js';
import { type Run, Runs } from './runs.js';

const MAX_NOTICES = 10;

/** The files that a scan has yet to open. */
export interface RunQueue extends FileQueue<Run> {
  /** Whether the filter or the shard has left any file out so far. */
  readonly skipped: boolean;
  /** The files are never overwritten, so the extension need not compare their versions. */
  readonly isImmutable?: boolean;
  /** Waits until a file is ready. False if there are no more. */
  more(): Promise<boolean>;
  /** Is set by the scan, for a queue to call when `take` may have a file that it lacked before. */
  onReady?: () => void;
  /** A file's opening read has failed. True if the cause has been put right, and the read is to be tried again. */
  mend?(run: Run, error: ErrorReport): Promise<boolean>;
  /** The file has been read. */
  finish?(run: Run): void;
}

export function gainedColumn(path: string, name: string): S3FileError {
  const message = `${path} has gained column ${quoted(name)} since the statement was prepared`;
  return new S3FileError(SQLSTATE.featureNotSupported, message, { hint: 'Prepare or run the statement again.' });
}

/** A cached plan must not go on without a column that its input has gained. */
async function requireSameColumns(request: ScanRequest, fileSet: FileSet, context: Context): Promise<void> {
  const find = keyMatcher(request.columns.map(({ name }) => name));
  const columns = await describe(fileSet, context);
  const gained = columns.find(({ match }) => !find(match)) ?? columns[request.columns.length];
  if (gained) throw gainedColumn(fileSet.path, gained.name);
}

class Scan {
  readonly #audit?: Audit;
  #emptyRows = 0;
  /** Several parts of one file may say the same. */
  readonly #notices = new Set<string>();

  constructor(
    readonly fileSet: FileSet,
    readonly plan: ScanPlan,
    readonly runs: RunQueue,
    readonly schedule: Schedule<Run>,
    readonly context: Context,
  ) {
    this.#audit = fileSet.format.audit?.(plan.shared.options);
  }

  #located(run: FileRun, error: ErrorReport, line: number | undefined, capturable = false): S3FileError {
    if (line === undefined) return S3FileError.from(error);
    const message = `${pathOf(run.file)}, ${this.fileSet.format.unit} ${run.lines + line + 1}: ${error.message}`;
    const hint = [error.hint, capturable && this.plan.remedy].filter(Boolean).join(' ') || undefined;
    return new S3FileError(error.sqlstate, message, { detail: error.detail, hint });
  }

  #accept(run: FileRun, outcome: Outcome): void {
    try {
      this.#audit?.part(outcome);
    } catch (error) {
      throw error instanceof RowError ? this.#located(run, error, error.line) : error;
    }
    run.advance(outcome);
    this.#emptyRows += outcome.emptyRows ?? 0;
    this.context.stats.splits++;
    // An aggregate sends a few rows however many it reads, so those would show no progress.
    if (this.plan.shared.aggregate) this.context.stats.rows += outcome.records;
  }

  /** Most scans meet only plain values, and so never sample the files that their filter skips. */
  async #settle(): Promise<void> {
    const { shared } = this.plan;
    if (shared.settled) return;
    const sampled = this.plan.fresh && this.fileSet.options.infer_types;
    const fileSet = sampled ? this.fileSet : this.fileSet.withOptions({ ...shared.options, infer_types: true });
    const found = await survey(fileSet, this.context, sampled ? undefined : shared.columns);
    const fields = fieldsNamed(shared.columns, found, fileSet);
    shared.columns = shared.columns.map((column, index) => ({
      ...column,
      spelling: { ...fields[index]?.doubts, ...fields[index]?.spelling, ...column.spelling },
    }));
    shared.settled = true;
    // A copy, since threads know a target that they hold by its identity.
    this.schedule.retarget({ ...shared });
  }

  async *#readSlot(slot: Slot & { task: Task }): AsyncGenerator<ScanEvent> {
    const { run, task } = slot;
    const { engine, signal, stats } = this.context;
    const doneBefore = stats.bytesDone;
    const output = { bytesOut: 0, rows: 0 };
    for (;;) {
      const report = await task.next();
      if (report.type !== 'rows') signal.throwIfAborted();
      if (report.type === 'failed') {
        const isUnread = !slot.part && output.rows === 0;
        if (isUnread && (await this.runs.mend?.(run as Run, report.error))) return this.schedule.redo(slot);
        throw this.#located(run, report.error, report.line, report.capturable);
      }
      if (report.type === 'guessed' && report.skip !== run.overrun) return this.schedule.redo(slot);
      if (report.type === 'notice' && !this.#notices.has(report.message)) {
        if (this.#notices.add(report.message).size <= MAX_NOTICES) yield report;
      }
      if (report.type === 'rows') {
        const { length } = report.batch.bytes;
        output.bytesOut += length;
        output.rows += report.batch.rows;
        if (!this.plan.shared.aggregate) stats.rows += report.batch.rows;
        stats.bytesDone = doneBefore + Math.min(task.bytesRead, run.bytesOf(slot));
        this.schedule.pause();
        try {
          yield { type: 'rows', batch: report.batch, line: run.lines };
        } finally {
          engine.pool.arena.release(report.batch.bytes);
        }
        this.schedule.resume();
        task.grant(length);
      }
      if (report.type === 'read' && report.outcome.unsettled) {
        await this.#settle();
        slot.resume = report.outcome.records;
        return this.schedule.redo(slot);
      }
      if (report.type === 'read') {
        this.#accept(run, report.outcome);
        stats.bytesDone = Math.min(doneBefore + run.bytesOf(slot), stats.bytesTotal);
        return this.schedule.finishSlot(slot, { ...output, records: report.outcome.records });
      }
    }
  }

  async *events(): AsyncGenerator<ScanEvent> {
    const { runs, schedule } = this;
    for (;;) {
      if (!schedule.currentFile()) await runs.more();
      const run = schedule.currentFile();
      if (!run) break;
      const path = pathOf(run.file);
      this.context.stats.files++;
      yield { type: 'file', path, object: runs.isImmutable ? undefined : run.file };
      for (const field of (await run.absent) ?? []) yield { type: 'absent', field };
      for (;;) {
        this.context.signal.throwIfAborted();
        const slot = schedule.currentSlot();
        if (!slot) break;
        yield* this.#readSlot(slot);
      }
      if (run.needsRecheck) await recheck(this.fileSet.withOptions(this.plan.shared.options), run.file, this.context);
      this.#audit?.endOfFile({ path, size: run.file.size, whole: run.reachesEnd });
      const promised = run.file.records ?? run.records;
      if (run.whole && promised !== run.records) throw disagreement(path, 'records', run.records, promised);
      schedule.closeFile();
      runs.finish?.(run);
    }

    const { path } = this.fileSet;
    if (!runs.skipped) this.#audit?.endOfScan(path);
    if (this.#notices.size > MAX_NOTICES)
      yield { type: 'notice', message: `${path}: likewise in ${this.#notices.size - MAX_NOTICES} more files` };
    if (this.#emptyRows > 0)
      yield {
        type: 'notice',
        message: `${path}: skipped ${this.#emptyRows} ${this.#emptyRows === 1 ? 'row' : 'rows'} of bare delimiters`,
      };
  }
}

/** Scans an input that the caller has already opened. */
export async function* scanFileSet(
  request: ScanRequest,
  fileSet: FileSet,
  context: Context,
): AsyncGenerator<ScanEvent> {
  const input = await fileSet.input();
  const plan = planScan(request, fileSet, input);
  if (plan.expectsAll) await requireSameColumns(request, fileSet, context);
  yield { type: 'header', header: { ...plan.header, pin: await pinOf(input, context.signal) } };

  const runs = new Runs(fileSet, await fileSet.input(), plan, context);
  if (input.files.length > 1 && (await runs.more())) {
    const kept = runs.ready.map(({ file }) => file);
    const byKept = await withRecordPath(fileSet.withOptions(plan.shared.options), kept, context);
    // The files that the filter skips are looked at only if those that it keeps prove nothing.
    const byAll = runs.skipped
      ? await withRecordPath(byKept, dataFiles(input.files, fileSet.options), context)
      : byKept;
    plan.shared.options.recordPath = byAll.options.recordPath;
  }
  yield* scanRuns(request, fileSet, plan, runs, context);
}

/** The events that follow the header. */
export async function* scanRuns(
  demand: Demand,
  fileSet: FileSet,
  plan: ScanPlan,
  runs: RunQueue,
  context: Context,
): AsyncGenerator<ScanEvent> {
  const schedule = new Schedule(fileSet.formatName, plan.shared, runs, demand, context);
  runs.onReady = () => schedule.readAhead();
  const close = (): void => schedule.close();
  context.signal.addEventListener('abort', close);
  try {
    for await (const event of new Scan(fileSet, plan, runs, schedule, context).events()) {
      const enough = event.type === 'rows' && context.stats.rows >= (demand.limit ?? Number.POSITIVE_INFINITY);
      if (enough) close();
      yield event;
      if (enough) return;
    }
  } finally {
    context.signal.removeEventListener('abort', close);
    close();
  }
}
