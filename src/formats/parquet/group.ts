/** Reads row groups into batches. The filter's columns come first, and the others only for rows that pass. */
import { setImmediate } from 'node:timers/promises';
import { quoted } from '../../errors.js';
import type { Operators, Outlet } from '../../rows/operators.js';
import { RowError } from '../../rows/target.js';
import type { Sink, Target, TargetColumn } from '../format.js';
import type { ColumnReader } from './column.js';
import { nanosecondNotice } from './convert.js';
import { explain } from './faults.js';
import { FlatReader } from './flat.js';
import { NestedReader } from './nested.js';
import type { FetchExtent } from './pages.js';
import type { GroupPlan } from './plan.js';
import type { Node } from './schema.js';
import type { Workspace } from './workspace.js';

/**
 * With its bytes at hand and no rows to send, a read would never wait for anything. It pauses after so many batches,
 * so that the thread serves its sockets and its other tasks, and hears if the read is cancelled.
 */
const BATCHES_BETWEEN_PAUSES = 128;

export type GroupOutlet = Outlet & Pick<Sink, 'notice'>;

/** A column that is read from the file. */
interface StoredColumn {
  column: TargetColumn;
  node: Node;
  reader: ColumnReader;
}

export class GroupReader {
  readonly #stored: StoredColumn[];
  /** The columns to fill before each stage of the filter, and lastly all the others. */
  readonly #steps: StoredColumn[][];
  /** PostgreSQL may find any row invalid, whatever its values are. */
  readonly #alwaysChecked: boolean;
  /** The only column of the filter's first stage, whose dictionary may show that no row of a page passes. */
  readonly #leading?: StoredColumn;
  #batches = 0;

  /** `nodes` has the field for each of the target's columns, if that is to be read. */
  constructor(
    private readonly workspace: Workspace,
    private readonly operators: Operators,
    private readonly target: Target,
    nodes: (Node | undefined)[],
    private readonly outlet: GroupOutlet,
  ) {
    const byVector = target.columns.map((column, vector) => {
      const node = nodes[vector];
      if (!node && column.send) workspace.kernels.exports.fillWithNull(vector);
      return node && { column, node, reader: this.#readerOf(column, node, vector) };
    });
    this.#stored = byVector.filter((each) => each !== undefined);
    const stages = operators.stages.map((vectors) => vectors.flatMap((vector) => byVector[vector] ?? []));
    this.#steps = [...stages, this.#stored.filter((each) => !stages.some((stage) => stage.includes(each)))];
    if (operators.stages[0]?.length === 1) this.#leading = stages[0]?.[0];
    this.#alwaysChecked = target.constants.needOrigin || this.#stored.some(({ column }) => !column.binary);
  }

  #readerOf(column: TargetColumn, node: Node, vector: number): ColumnReader {
    const { workspace, operators, outlet } = this;
    const onNanoseconds = nanosecondNotice(workspace.source.path, column, outlet);
    const context = { workspace, operators, column, vector, onNanoseconds };
    try {
      return node.shape === 'scalar'
        ? new FlatReader(context, node.leaf)
        : new NestedReader(context, node, this.target.capture);
    } catch (error) {
      throw this.#explain(error, node);
    }
  }

  #explain(error: unknown, node: Node): unknown {
    return explain(error, this.workspace.source.path, node.name);
  }

  /** Of several errors, that of the first column is thrown, whichever came first. */
  async #load(columns: StoredColumn[], row: number): Promise<void> {
    const behind = columns.filter(({ reader }) => reader.loadedUntil <= row);
    const loads = behind.map(({ reader, node }) =>
      reader.load(row).catch((error) => Promise.reject(this.#explain(error, node))),
    );
    for (const load of await Promise.allSettled(loads)) if (load.status === 'rejected') throw load.reason;
  }

  #fill(columns: StoredColumn[], row: number, selected: number): void {
    for (const { reader, node } of columns) {
      try {
        reader.fill(row, selected);
      } catch (error) {
        throw this.#explain(error, node);
      }
    }
  }

  /** Marks a filled batch's invalid rows, if they are kept. If not, it ends the batch at the first, and returns its error. */
  #check(firstRow: number, selected: number): RowError | undefined {
    const { operators, target } = this;
    const stored = this.#stored;
    const suspects = stored.filter(({ reader }) => reader.hasProblems);
    const needsSources = target.capture && (this.#alwaysChecked || stored.some(({ reader }) => reader.hasText));
    if (suspects.length === 0 && !needsSources) return undefined;
    const keys = stored.map(({ node }) => JSON.stringify(node.name));
    const sourceOf = (row: number): string =>
      `{${stored.map(({ reader }, at) => `${keys[at]}:${reader.jsonAt(row)}`).join(',')}}`;
    for (const row of operators.selection(selected).slice()) {
      const culprit = suspects.find(({ reader }) => reader.problemAt(row));
      const problem = culprit?.reader.problemAt(row);
      if (!culprit || !problem) {
        if (needsSources) operators.setSource(row, sourceOf(row));
        continue;
      }
      const cause = `column ${quoted(culprit.column.name)}: ${problem.message}`;
      if (target.capture) operators.markInvalid(row, cause, sourceOf(row));
      else {
        operators.shorten(row);
        return new RowError(problem.sqlstate, cause, firstRow + row, problem).invalidRow();
      }
    }
    return undefined;
  }

  /** A batch lies within one page of each column that it uses. */
  #batchEnd(columns: StoredColumn[], row: number, end: number): number {
    for (const { reader } of columns)
      if (reader.loadedUntil > row && reader.loadedUntil < end) end = reader.loadedUntil;
    return end;
  }

  async #readRows(group: GroupPlan, from: number, to: number): Promise<void> {
    const { operators, outlet } = this;
    const [steps, leading] = [this.#steps, this.#leading];
    for (let row = from, end = from; row < to; row = end) {
      if (leading && leading.reader.loadedUntil <= row) {
        await this.#load([leading], row);
        end = leading.reader.loadedUntil;
        if (leading.reader.dictionaryFails?.()) continue;
      }
      end = this.#batchEnd(this.#stored, row, Math.min(to, row + operators.capacity));
      let selected = operators.open(end - row, group.firstRow + row);
      for (let step = 0; step < steps.length && selected > 0; step++) {
        const columns = steps[step] ?? [];
        if (columns.some(({ reader }) => reader.loadedUntil <= row)) {
          await this.#load(columns, row);
          end = this.#batchEnd(columns, row, end);
          selected = operators.shorten(end - row);
        }
        this.#fill(columns, row, selected);
        if (step < steps.length - 1) selected = operators.runStage();
      }
      const invalid = selected > 0 ? this.#check(group.firstRow + row, selected) : undefined;
      if (operators.consume() || invalid) await operators.drain(outlet);
      if (invalid) throw invalid;
      if (++this.#batches % BATCHES_BETWEEN_PAUSES === 0) {
        await setImmediate();
        this.workspace.source.checkpoint?.();
      }
    }
  }

  async read(group: GroupPlan, fetch: FetchExtent): Promise<void> {
    for (const { reader, node } of this.#stored) {
      try {
        reader.begin(group.rows, group.chunks, fetch);
      } catch (error) {
        throw this.#explain(error, node);
      }
    }
    for (const [from, to] of group.wanted) await this.#readRows(group, from, to);
  }
}
