/** Reads some parts of one file, in order, through one set of operators. */
import { Operators } from '../../rows/operators.js';
import type { ObjectBytes } from '../bytes.js';
import type { Sink, Target } from '../format.js';
import { GroupDeletes } from './deletes.js';
import { explain } from './faults.js';
import { type GroupOutlet, GroupReader } from './group.js';
import { leavesIn } from './keys.js';
import type { FetchExtent } from './pages.js';
import type { GroupPlan, Layout, PartPlan } from './plan.js';
import { Prefetcher } from './prefetch.js';
import { leavesOf } from './schema.js';
import { statisticsIn } from './top.js';
import { Workspace } from './workspace.js';

export class PartReader {
  readonly #workspace: Workspace;
  readonly #outlet: GroupOutlet;
  // Neither is made until it is needed, since most opening reads only divide the file.
  #madeOperators?: Operators;
  #groupReader?: GroupReader;
  #deletes?: GroupDeletes;

  /** The caller must `close` it. */
  constructor(
    source: ObjectBytes,
    private readonly target: Target,
    private readonly layout: Layout,
    sink: Sink,
  ) {
    this.#workspace = new Workspace(source);
    this.#outlet = { rows: sink.rows, notice: sink.notice, hold: source.hold };
  }

  get #operators(): Operators {
    this.#madeOperators ??= new Operators(this.#workspace.kernels.exports, this.target, { typed: true });
    return this.#madeOperators;
  }

  /** Aggregates the row groups whose statistics are enough for that, and returns the others. */
  aggregateUnread(groups: GroupPlan[]): GroupPlan[] {
    if (!this.target.aggregate) return groups;
    return groups.filter(
      (group) => !group.statistics || group.hasDeletes || !this.#operators.aggregateUnread(statisticsIn(group)),
    );
  }

  /** False once the rows that have been read leave the group no place in a top-N. */
  mayTakePart = (group: GroupPlan): boolean => !group.statistics || !this.#operators.rulesOut(statisticsIn(group));

  /** Under a top-N, each part that is read may rule out all the rest, so fetching ahead starts slowly. */
  *#following(parts: PartPlan[], index: number): Generator<PartPlan> {
    const end = this.target.top ? 2 * index + 1 : parts.length;
    for (let next = index + 1; next < end; next++) {
      const part = parts[next];
      if (part?.groups.some(this.mayTakePart)) yield part;
    }
  }

  async #dropDeleted(group: GroupPlan, fetch: FetchExtent): Promise<void> {
    const { tableFile } = this.target;
    if (!tableFile || !(group.hasDeletes || this.#deletes)) return;
    try {
      this.#deletes ??= new GroupDeletes(this.#workspace, tableFile, this.layout.keyParts);
      await this.#deletes.apply(group, fetch, this.#operators);
    } catch (error) {
      throw explain(error, this.#workspace.source.path);
    }
  }

  async read(parts: PartPlan[]): Promise<void> {
    if (parts.length === 0) return;
    const { target } = this;
    const { nodes } = this.layout;
    this.#groupReader ??= new GroupReader(this.#workspace, this.#operators, target, nodes, this.#outlet);
    const firstNodes = (this.#operators.stages[0] ?? []).flatMap((column) => nodes[column] ?? []);
    const firstLeaves = [...firstNodes.flatMap(leavesOf), ...this.layout.keyParts.flatMap(leavesIn)].map(
      ({ index }) => index,
    );
    const prefetcher = new Prefetcher(this.#workspace, target, firstLeaves);
    for (const [index, part] of parts.entries()) {
      if (part.groups.some(this.mayTakePart)) {
        const fetch = prefetcher.open(part, this.#following(parts, index));
        for (const group of part.groups) {
          if (!this.mayTakePart(group)) continue;
          await this.#dropDeleted(group, fetch);
          await this.#groupReader.read(group, fetch);
        }
      }
      prefetcher.close(part);
    }
  }

  /** Sends what is left to send: the last rows, the partial rows of an aggregate, or the best rows of a top-N. */
  async finish(): Promise<void> {
    await this.#madeOperators?.finish(this.#outlet);
  }

  close(): void {
    this.#workspace.close();
  }
}
