/** Reads a struct, list or map column, putting each row together from its leaves as JSON or an array's literal. */

import { S3FileError } from '../../errors.js';
import { KB, LIMITS } from '../../limits.js';
import { arrayElement } from '../../rows/column.js';
import type { TargetColumn } from '../format.js';
import { type ColumnContext, type ColumnReader, takesText, textSetter } from './column.js';
import { converterFor, misfit, type OnNanoseconds } from './convert.js';
import { Entries, rowTooLarge } from './entries.js';
import { damaged, unsupported } from './faults.js';
import type { Chunk } from './footer.js';
import type { FetchExtent } from './pages.js';
import { RUN, Runs } from './runs.js';
import type { Scalar } from './scalars.js';
import { leavesOf, type Node } from './schema.js';
import { evidenceOf, jsonKey, jsonOf } from './text.js';

/** Reads the next value of one node, as text; undefined is NULL. */
type Step = () => string | undefined;
type Spelling = (value: Buffer, scalar: Scalar) => string;

const ENOUGH = 256 * KB;
const takesJson = ({ type }: TargetColumn): boolean => type === 'jsonb' || type === 'text';

interface Row {
  text: string | undefined;
  problem: S3FileError | undefined;
  /** Only when invalid rows are kept. */
  json?: string;
}

export class NestedReader implements ColumnReader {
  loadedUntil = 0;
  hasText = false;
  hasProblems = false;

  private readonly column: TargetColumn;
  private readonly leaves: Map<number, Entries>;
  private readonly value: Step;
  private readonly evidence: Step | undefined;
  private readonly setText: ReturnType<typeof textSetter>;
  private groupRows = 0;
  /** The rows just before `loadedUntil`, and which of them the open batch starts with. */
  private loaded: Row[] = [];
  private batchStart = 0;
  /** Of the row being read. */
  private size = 0;
  private problem: S3FileError | undefined;

  constructor(
    private readonly context: ColumnContext,
    node: Node,
    capture: boolean,
  ) {
    const { workspace, column, onNanoseconds } = context;
    this.column = column;
    this.setText = textSetter(context);
    this.leaves = new Map(leavesOf(node).map((leaf) => [leaf.index, new Entries(new Runs(workspace, leaf))]));
    const asArray = column.container === 'array' && node.shape === 'list';
    this.value = asArray ? this.arrayStep(node, onNanoseconds) : this.fitting(this.jsonStep(node, jsonOf), column);
    this.evidence = capture ? this.jsonStep(node, evidenceOf) : undefined;
  }

  private entriesOf(node: Node): [Entries, ...Entries[]] {
    const [first, ...others] = leavesOf(node).flatMap(({ index }) => this.leaves.get(index) ?? []);
    if (!first) throw new Error('a node has no leaves');
    return [first, ...others];
  }

  private spend(characters: number): void {
    this.size += characters + 1;
    if (this.size > LIMITS.recordBytes) throw rowTooLarge();
  }

  /** JSON is a value only of some inferred types. */
  private fitting(step: Step, column: TargetColumn): Step {
    if (!column.inferred || (takesJson(column) && !column.container)) return step;
    return () => {
      const text = step();
      if (text !== undefined) this.problem ??= misfit(text, column);
      return text;
    };
  }

  private scalarStep(node: Node, spell: (value: Buffer) => string): Step {
    const [entries] = this.entriesOf(node);
    return () => {
      const value = entries.take();
      try {
        const text = value && spell(value);
        this.size += text?.length ?? 4;
        return text;
      } catch (error) {
        if (!(error instanceof S3FileError)) throw error;
        // The rest of the row must still be passed.
        this.problem ??= error;
        return undefined;
      }
    };
  }

  /** `read`, unless the node is NULL, in which case each leaf under it has one entry to pass. */
  private unlessNull(node: Node, read: () => string): Step {
    const all = this.entriesOf(node);
    return () => {
      if (all[0].definition >= node.definition) return read();
      for (const entries of all) entries.take();
      return undefined;
    };
  }

  private repeatedStep(node: Node & { shape: 'list' | 'map' }, [open, close]: string, item: () => string): Step {
    const all = this.entriesOf(node);
    return this.unlessNull(node, () => {
      const items: string[] = [];
      if (all[0].definition < node.repeated.definition) for (const entries of all) entries.take();
      else {
        do {
          items.push(item());
          this.spend(0);
        } while (all[0].repetition === node.repeated.repetition);
      }
      return `${open}${items.join(',')}${close}`;
    });
  }

  private jsonStep(node: Node, spell: Spelling): Step {
    const child = (inner: Node | undefined): (() => string) => {
      const step = inner && this.jsonStep(inner, spell);
      return () => step?.() ?? 'null';
    };
    switch (node.shape) {
      case 'scalar':
        return this.scalarStep(node, (value) => spell(value, node.leaf.scalar));
      case 'list':
        return this.repeatedStep(node, '[]', child(node.item[0]));
      case 'map': {
        const [key, value] = [child(node.item[0]), child(node.item[1])];
        return this.repeatedStep(node, '{}', () => `${jsonKey(key())}:${value()}`);
      }
      case 'struct': {
        const shown = node.shown ?? node.fields;
        const fields = shown.map((field) => {
          const key = `${JSON.stringify(field.name)}:`;
          return 'json' in field ? { key: key + field.json, read: () => '' } : { key, read: child(field) };
        });
        const hidden = shown.some((field) => 'shape' in field)
          ? []
          : node.fields.map((field) => this.jsonStep(field, () => ''));
        const keys = fields.reduce((sum, { key }) => sum + key.length, 0);
        return this.unlessNull(node, () => {
          for (const pass of hidden) pass();
          this.spend(keys);
          return `{${fields.map(({ key, read }) => key + read()).join(',')}}`;
        });
      }
      case 'variant':
        throw unsupported('the VARIANT type', 'Write the column as JSON, or leave it out of the query.');
    }
  }

  private arrayStep(node: Node & { shape: 'list' | 'map' }, onNanoseconds: OnNanoseconds): Step {
    const element = { ...this.column, container: undefined };
    const [step] = node.item.map((item) =>
      item.shape === 'scalar'
        ? this.scalarStep(item, converterFor(item.leaf.scalar, element, onNanoseconds))
        : this.fitting(this.jsonStep(item, jsonOf), element),
    );
    return this.repeatedStep(node, '{}', () => {
      const text = step?.();
      return text === undefined ? 'NULL' : arrayElement(text);
    });
  }

  private readRow(all: Entries[]): Row {
    this.size = 0;
    this.problem = undefined;
    for (const entries of all) entries.beginRow();
    const row: Row = { text: this.value(), problem: this.problem };
    for (const entries of all) entries.endRow();
    if (!this.evidence) return row;
    for (const entries of all) entries.repeatRow();
    this.size = 0;
    return { ...row, json: this.evidence() ?? 'null' };
  }

  begin(rows: number, chunks: Map<number, Chunk>, fetch: FetchExtent): void {
    for (const entries of this.leaves.values()) entries.begin(chunks, fetch);
    this.groupRows = rows;
    this.loadedUntil = 0;
  }

  async load(row: number): Promise<void> {
    const all = [...this.leaves.values()];
    this.loaded = [];
    while (this.loaded.length === 0) {
      const backlog = { entries: 0, bytes: 0 };
      for (const entries of all) await entries.fill(backlog);
      const whole = all.reduce((least, { wholeRows }) => Math.min(least, wholeRows), RUN);
      const end = Math.min(this.loadedUntil + whole, this.groupRows);
      for (; this.loadedUntil < Math.min(row, end); this.loadedUntil++) for (const entries of all) entries.skipRow();
      for (let held = 0; this.loadedUntil < end && held < ENOUGH; held += this.size, this.loadedUntil++)
        this.loaded.push(this.readRow(all));
    }
    if (this.loadedUntil === this.groupRows && !all.every((entries) => entries.exhausted))
      throw damaged('a column has more values than its row group has rows');
    this.hasProblems = this.loaded.some(({ problem }) => problem);
  }

  fill(row: number, selected: number): void {
    const { operators, vector } = this.context;
    this.batchStart = row - (this.loadedUntil - this.loaded.length);
    this.hasText = !takesText(this.column);
    operators.clearVector(vector);
    for (const at of operators.selection(selected).slice()) {
      const { text, problem } = this.loaded[this.batchStart + at] ?? {};
      if (text === undefined && !problem) operators.setValue(vector, at, null);
      else this.setText(at, problem ? undefined : text);
    }
  }

  problemAt(rowInBatch: number): S3FileError | undefined {
    return this.loaded[this.batchStart + rowInBatch]?.problem;
  }

  jsonAt(rowInBatch: number): string {
    return this.loaded[this.batchStart + rowInBatch]?.json ?? 'null';
  }
}
