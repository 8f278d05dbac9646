/** Reads the row groups of one part: every needed column in step, a few thousand rows at a time. */
import { quoted, type S3FileError } from '../../errors.js';
import type { ObjectBytes } from '../bytes.js';
import { RowError, type Sink, type Target, type TargetColumn } from '../format.js';
import { Batches, type Strip } from './batches.js';
import { damaged, explain } from './faults.js';
import { type ChunkBytes, fetchChunks } from './fetch.js';
import { type Cells, type ColumnReader, Fields } from './fields.js';
import { FlatReader } from './flat.js';
import type { Chunk } from './footer.js';
import { NestedReader } from './nested.js';
import { Pages, RUN } from './pages.js';
import type { GroupPlan, PartPlan } from './plan.js';
import type { Leaf, Node } from './schema.js';

const NULLS: Cells = {
  count: RUN,
  fields: new Fields(),
  slots: new Int32Array(RUN).fill(-1),
  hasNulls: true,
  json: () => 'null',
};
const ABSENT: ColumnReader = { next: async () => NULLS, exhausted: () => true };

/** A column as it is being read. */
class Lane implements Strip {
  cells = NULLS;
  at = RUN;
  /** Rows of `cells` that are invalid, last first. */
  private invalid: number[] = [];
  private reader: ColumnReader | undefined;

  constructor(
    readonly column: TargetColumn,
    readonly node: Node | undefined,
    private readonly open: (node: Node) => ColumnReader,
  ) {}

  async refill(path: string): Promise<void> {
    try {
      this.reader ??= this.node ? this.open(this.node) : ABSENT;
      this.cells = await this.reader.next();
    } catch (error) {
      throw explain(error, path, this.node?.name);
    }
    const { count, slots, fields } = this.cells;
    this.at = 0;
    this.invalid = [];
    if (fields.problems.size === 0) return;
    for (let row = count - 1; row >= 0; row--) if (fields.problems.has(slots[row] ?? -1)) this.invalid.push(row);
  }

  /** Valid rows before the next invalid one, or the end of the cells. */
  get valid(): number {
    return (this.invalid.at(-1) ?? this.cells.count) - this.at;
  }

  get problem(): S3FileError | undefined {
    return this.cells.fields.problems.get(this.cells.slots[this.at] ?? -1);
  }

  get finished(): boolean {
    return !this.node || (this.at === this.cells.count && this.reader?.exhausted() === true);
  }

  advance(rows: number): void {
    if (this.invalid.at(-1) === this.at) this.invalid.pop();
    this.at += rows;
  }
}

function lanesOf(
  target: Target,
  plan: PartPlan,
  pagesOf: (leaf: Leaf) => Pages,
  notice: (name: string) => void,
): Lane[] {
  return target.columns.flatMap((column, index) => {
    const node = plan.nodes[index];
    if (!node && !column.send) return [];
    let told = false;
    const onNanoseconds = (): void => {
      if (!told) notice(column.name);
      told = true;
    };
    return new Lane(column, node, (field) =>
      field.shape === 'scalar'
        ? new FlatReader(pagesOf(field.leaf), field.leaf.scalar, column, onNanoseconds)
        : new NestedReader(field, pagesOf, column, target.capture, onNanoseconds),
    );
  });
}

async function readGroup(
  path: string,
  group: GroupPlan,
  lanes: Lane[],
  target: Target,
  batches: Batches,
): Promise<void> {
  const sent = lanes.filter(({ column }) => column.send);
  const stored = lanes.flatMap((lane) => (lane.node ? { lane, key: JSON.stringify(lane.node.name) } : []));
  const rawOf = (row: number): string =>
    `{${stored.map(({ lane, key }) => `${key}:${lane.cells.json(lane.at + row)}`).join(',')}}`;

  for (let done = 0; done < group.rows; ) {
    await Promise.all(lanes.filter(({ at, cells }) => at === cells.count).map((lane) => lane.refill(path)));
    const row = group.firstRow + done;
    const valid = lanes.reduce((least, lane) => Math.min(least, lane.valid), Math.min(group.rows - done, RUN));
    const culprit = valid === 0 ? lanes.find((lane) => lane.problem) : undefined;
    if (culprit?.problem) {
      const cause = `column ${quoted(culprit.column.name)}: ${culprit.problem.message}`;
      if (!target.capture) {
        await batches.flush();
        throw new RowError(culprit.problem.sqlstate, cause, row, culprit.problem).invalidRow();
      }
      await batches.addInvalid(sent.length, { line: row, cause, raw: rawOf(0) });
    } else {
      await batches.add(sent, valid, row, rawOf);
    }
    const passed = Math.max(valid, 1);
    for (const lane of lanes) lane.advance(passed);
    done += passed;
  }
  const longer = lanes.find((lane) => !lane.finished);
  if (longer) throw explain(damaged('a column has more values than its row group has rows'), path, longer.node?.name);
}

export async function readPart(source: ObjectBytes, target: Target, plan: PartPlan, sink: Sink): Promise<void> {
  const bytesOf: (chunk: Chunk) => ChunkBytes = await fetchChunks(source, plan.fetch);
  const batches = new Batches(source, target, sink);
  const noticed = new Set<string>();
  const notice = (name: string): void => {
    if (noticed.has(name)) return;
    noticed.add(name);
    sink.notice(
      `${source.path}: column ${quoted(name)} has nanoseconds, which were cut off; list it as text to keep them`,
    );
  };
  for (const group of plan.groups) {
    const pagesOf = (leaf: Leaf): Pages => {
      const chunk = group.chunks.get(leaf.index);
      if (!chunk) throw new Error('a column was left out of the plan');
      return new Pages(leaf, chunk, bytesOf(chunk));
    };
    await readGroup(source.path, group, lanesOf(target, plan, pagesOf, notice), target, batches);
  }
  await batches.flush();
}
