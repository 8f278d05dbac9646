/** Reads a struct, list or map column, putting each row together from its leaves as JSON or an array's literal. */

import { S3FileError } from '../../errors.js';
import { KB, LIMITS } from '../../limits.js';
import { arrayElement, takesAnyText } from '../../rows/column.js';
import type { TargetColumn } from '../format.js';
import { converterFor, misfit, type OnNanoseconds } from './convert.js';
import { Entries, rowTooLarge } from './entries.js';
import { unsupported } from './faults.js';
import { type Cells, type ColumnReader, Fields } from './fields.js';
import { type Pages, RUN } from './pages.js';
import type { Scalar } from './scalars.js';
import { type Leaf, leavesOf, type Node } from './schema.js';
import { evidenceOf, jsonOf } from './text.js';

/** Reads the next value of one node, as text; undefined is NULL. */
type Step = () => string | undefined;
type Spelling = (value: Buffer, scalar: Scalar) => string;

const ENOUGH = 256 * KB;
const takesJson = ({ type }: TargetColumn): boolean => type === 'jsonb' || type === 'text';

export class NestedReader implements ColumnReader {
  private readonly leaves: Map<number, Entries>;
  private readonly value: Step;
  private readonly evidence: Step | undefined;
  private readonly fields = new Fields();
  /** Of the row being read. */
  private size = 0;
  private problem: S3FileError | undefined;

  constructor(
    node: Node,
    pagesOf: (leaf: Leaf) => Pages,
    private readonly column: TargetColumn,
    capture: boolean,
    onNanoseconds: OnNanoseconds,
  ) {
    this.leaves = new Map(leavesOf(node).map((leaf) => [leaf.index, new Entries(pagesOf(leaf))]));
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
        const quote = (json: string): string => (json.startsWith('"') ? json : JSON.stringify(json));
        return this.repeatedStep(node, '{}', () => `${quote(key())}:${value()}`);
      }
      case 'struct': {
        const members = node.fields.map((field) => ({ key: `${JSON.stringify(field.name)}:`, read: child(field) }));
        const keys = members.reduce((sum, { key }) => sum + key.length, 0);
        return this.unlessNull(node, () => {
          this.spend(keys);
          return `{${members.map(({ key, read }) => key + read()).join(',')}}`;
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

  /** Adds the row to `fields` and returns its slot. */
  private readRow(): number {
    const { fields } = this;
    this.size = 0;
    this.problem = undefined;
    const text = this.value();
    if (this.problem) fields.addProblem(this.problem);
    else if (text === undefined) return -1;
    else fields.addText(text, takesAnyText(this.column));
    return fields.count - 1;
  }

  async next(): Promise<Cells> {
    const all = [...this.leaves.values()];
    const backlog = { entries: 0, bytes: 0 };
    for (const entries of all) await entries.fill(backlog);
    const slots = new Int32Array(all.reduce((least, { wholeRows }) => Math.min(least, wholeRows), RUN));
    const evidence: string[] = [];
    this.fields.reset(slots.length);
    let count = 0;
    for (let held = 0; count < slots.length && held < ENOUGH; held += this.size) {
      for (const entries of all) entries.beginRow();
      slots[count++] = this.readRow();
      for (const entries of all) entries.endRow();
      if (!this.evidence) continue;
      for (const entries of all) entries.repeatRow();
      this.size = 0;
      evidence.push(this.evidence() ?? 'null');
    }
    return { count, fields: this.fields, slots, hasNulls: true, json: (row) => evidence[row] ?? 'null' };
  }

  exhausted(): boolean {
    return [...this.leaves.values()].every((entries) => entries.exhausted);
  }
}
