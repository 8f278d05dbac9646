/** A partition spec, joined with the schema that a snapshot is read with. */
import { quoted } from '../../errors.js';
import { type AvroField, withoutNull } from '../../formats/avro/schema.js';
import type { AvroRecord, AvroValue } from '../../formats/avro/values.js';
import { type Summary, summaryOf } from '../lake/filter.js';
import type { TableField, TableValue } from '../lake/table.js';
import { Damage } from './faults.js';
import type { PartitionRange } from './manifest-list.js';
import type { PartitionField } from './metadata.js';
import type { Schemas } from './schema.js';
import { rangeOf } from './statistics.js';
import { type Transform, transformOf } from './transforms.js';
import { fromAvro } from './values.js';

/** A partition field whose values say something of a column. */
interface Known {
  /** Its place in the spec. */
  index: number;
  source: TableField;
  transform: Transform;
  isIdentity: boolean;
}

/** The values that all the rows of a file share. */
export interface Partition {
  /** The same for two files just if they have the same spec and the same values. */
  key: string;
  /** The columns that are partition fields themselves. */
  values: Map<TableField, TableValue>;
  summaries: Map<TableField, Summary[]>;
}

function spelled(value: TableValue | AvroValue): string | null {
  if (value instanceof Uint8Array) return Buffer.from(value).toString('hex');
  if (typeof value === 'object' && value !== null) throw new Damage('a partition value is not a single value');
  return value === null ? null : Object.is(value, -0) ? '-0' : String(value);
}

function addTo(summaries: Map<TableField, Summary[]>, field: TableField, summary: Summary): void {
  summaries.set(field, [...(summaries.get(field) ?? []), summary]);
}

export class Spec {
  readonly #known: Known[] = [];
  /** Version 1 keeps a partition field that was dropped, with the transform `void`. */
  readonly isUnpartitioned: boolean;

  constructor(
    readonly id: number,
    readonly fields: PartitionField[],
    schemas: Schemas,
  ) {
    this.isUnpartitioned = fields.every(({ transform }) => transform === 'void');
    for (const [index, { sourceId, transform: name }] of fields.entries()) {
      // A column that has been dropped may still be the key of an equality delete.
      const source = sourceId === undefined ? undefined : schemas.pathTo(sourceId)?.at(-1);
      const transform = source && source.type.kind !== 'unsupported' && transformOf(name, source.type);
      if (transform) this.#known.push({ index, source, transform, isIdentity: name === 'identity' });
    }
  }

  /** What a manifest's ranges say of the columns. */
  summariesOf(ranges: PartitionRange[] = []): Map<TableField, Summary[]> {
    const summaries = new Map<TableField, Summary[]>();
    if (ranges.length !== this.fields.length) return summaries;
    for (const { index, source, transform } of this.#known) {
      const { hasNulls, hasNaN, ...bounds } = ranges[index] ?? {};
      const { lower, upper } = rangeOf(bounds, transform.result);
      const inverted = lower === undefined || upper === undefined ? {} : transform.invert(lower, upper);
      addTo(summaries, source, { ...inverted, hasNulls, hasNaN });
    }
    return summaries;
  }

  /** Writers change the names of partition fields to suit Avro, so a field is found by its id, or else by its place. */
  #storedFields(stored: AvroField[]): (AvroField | undefined)[] {
    const byId = this.fields.map(({ id }) => stored.find(({ attributes }) => attributes['field-id'] === id));
    if (byId.every((field, index) => field || this.fields[index]?.transform === 'void')) return byId;
    if (stored.length === this.fields.length) return stored;
    throw new Damage(`its partitions do not have the fields of partition spec ${this.id}`);
  }

  /** Reads the partitions of one manifest, whose schema gives them the fields `stored`. */
  reader(stored: AvroField[]): (record: AvroRecord | undefined) => Partition {
    const fields = this.#storedFields(stored);
    const logicalTypes = fields.map((field) => field && withoutNull(field.type).attributes.logicalType);
    const decode = (tuple: AvroValue[]): Partition => {
      // The key has the decoded values where it can, since a decimal's bytes change when its precision is raised.
      const key = tuple.map(spelled);
      const values = new Map<TableField, TableValue>();
      const summaries = new Map<TableField, Summary[]>();
      for (const { index, source, transform, isIdentity } of this.#known) {
        const value = fromAvro(tuple[index] ?? null, transform.result, logicalTypes[index]);
        if (value === undefined) {
          if (isIdentity) throw new Damage(`a partition value of ${quoted(source.name)} is not of that column's type`);
          continue;
        }
        key[index] = spelled(value);
        if (isIdentity) values.set(source, value);
        const isConstant = isIdentity || value === null;
        addTo(
          summaries,
          source,
          isConstant ? summaryOf(value) : { ...transform.invert(value, value), hasNulls: false },
        );
      }
      return { key: JSON.stringify([this.id, ...key]), values, summaries };
    };
    // The files of one partition usually follow each other.
    let last: { tuple: AvroValue[]; partition: Partition } | undefined;
    return (record) => {
      if (!record && !this.isUnpartitioned) throw new Damage('an entry has no partition');
      const tuple = fields.map((field) => (field && record?.[field.name]) ?? null);
      if (!last?.tuple.every((value, index) => Object.is(value, tuple[index])))
        last = { tuple, partition: decode(tuple) };
      return last.partition;
    };
  }
}
