/** Turns a table's schema, which is Spark's JSON, into neutral fields. */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { PARQUET_LIMITS } from '../../formats/parquet/faults.js';
import type { Matching } from '../../formats/table.js';
import type { TableField, TableType } from '../lake/table.js';
import { isObject } from './actions.js';
import { damaged, pastLimit, unsupported } from './faults.js';
import { parseJson } from './json-actions.js';
import { propertyOf, supportsColumnMapping } from './protocol.js';
import type { Head } from './replay.js';

export interface Schema {
  fields: TableField[];
  /** Some of `fields`. */
  partitionFields: TableField[];
  matching: Matching;
}

const LOCAL_TIMESTAMP: TableType = { kind: 'timestamp', zone: 'local', digits: 6 };
const PRIMITIVES = new Map<string, TableType>([
  ['boolean', { kind: 'boolean' }],
  ['byte', { kind: 'integer', bits: 8 }],
  ['short', { kind: 'integer', bits: 16 }],
  ['integer', { kind: 'integer', bits: 32 }],
  ['long', { kind: 'integer', bits: 64 }],
  ['float', { kind: 'float', bits: 32 }],
  ['double', { kind: 'float', bits: 64 }],
  ['decimal', { kind: 'decimal', precision: 10, scale: 0 }],
  ['string', { kind: 'text' }],
  ['binary', { kind: 'bytes' }],
  ['date', { kind: 'date' }],
  ['timestamp', { kind: 'timestamp', zone: 'utc', digits: 6 }],
  ['timestamp_ntz', LOCAL_TIMESTAMP],
  ['timestampNtz', LOCAL_TIMESTAMP],
  ['void', { kind: 'null' }],
]);
const DECIMAL = /^decimal\(\s*(\d+)\s*,\s*(\d+)\s*\)$/;
const SIZED_TEXT = /^(var)?char\(\d+\)$/;
const MAX_PRECISION = 38;
const MAX_PARTITION_COLUMNS = 100;

function primitiveOf(name: string): TableType {
  const [, precision = 0, scale = 0] = DECIMAL.exec(name)?.map(Number) ?? [];
  if (precision >= 1 && precision <= MAX_PRECISION && scale <= precision) return { kind: 'decimal', precision, scale };
  if (SIZED_TEXT.test(name)) return { kind: 'text' };
  return PRIMITIVES.get(name) ?? { kind: 'unsupported', name: name.slice(0, 80) };
}

/** Whether every value of one type is a value of the other too. */
function widens(from: TableType, to: TableType): boolean {
  if (from.kind === 'date') return to.kind === 'timestamp' && to.zone === 'local';
  if (from.kind === 'text') return to.kind === 'text';
  if (to.kind === 'decimal') {
    const places = to.precision - to.scale;
    if (from.kind === 'integer') return places >= String(2n ** BigInt(from.bits - 1)).length;
    return from.kind === 'decimal' && to.scale >= from.scale && places >= from.precision - from.scale;
  }
  if (from.kind === 'integer' && to.kind === 'float') return from.bits < 64 && to.bits === 64;
  return from.kind === to.kind && 'bits' in from && 'bits' in to && from.bits <= to.bits;
}

class SchemaReader {
  readonly #ids = new Set<unknown>();

  /** `mapping` is `ignored` if the table asks for column mapping, and its protocol does not allow that. */
  constructor(
    private readonly root: string,
    private readonly mapping: 'on' | 'off' | 'ignored',
  ) {}

  #invalid = (cause: string): Error => damaged(this.root, `its schema ${cause}`);

  #requireWidened(name: string, changes: unknown): void {
    for (const change of Array.isArray(changes) ? changes : []) {
      const [from = '', to = ''] = [change?.fromType, change?.toType].filter((type) => typeof type === 'string');
      if (!widens(primitiveOf(from), primitiveOf(to)))
        throw unsupported(this.root, `a change of column ${quoted(name)} from type ${quoted(from)} to ${quoted(to)}`);
    }
  }

  #field(given: unknown, depth: number): TableField {
    if (!isObject(given) || typeof given.name !== 'string') throw this.#invalid('has a field with no name');
    const { name } = given;
    const metadata = isObject(given.metadata) ? given.metadata : {};
    const { 'delta.columnMapping.id': id, 'delta.columnMapping.physicalName': physicalName } = metadata;
    this.#requireWidened(name, metadata['delta.typeChanges']);
    const type = this.type(given.type, depth);
    // Engines disagree on which of the two names the files have.
    if (this.mapping === 'ignored' && (physicalName ?? name) !== name)
      throw this.#invalid('maps its columns, which its protocol does not allow');
    if (this.mapping !== 'on') return { name, type };
    if (typeof id !== 'number' || typeof physicalName !== 'string' || this.#ids.has(id))
      throw this.#invalid(`gives ${quoted(name)} no id and physical name of its own`);
    this.#ids.add(id);
    return { id, name, storedNames: [physicalName], type };
  }

  type(given: unknown, depth: number): TableType {
    if (typeof given === 'string') return primitiveOf(given);
    if (!isObject(given) || typeof given.type !== 'string') throw this.#invalid('has a field with no type');
    if (depth > PARQUET_LIMITS.depth)
      throw pastLimit(`the nesting of the schema of ${this.root}`, `${PARQUET_LIMITS.depth} levels`);
    const part = (name: string): TableField => ({ name, type: this.type(given[`${name}Type`], depth + 1) });
    if (given.type === 'array') return { kind: 'list', element: part('element') };
    if (given.type === 'map') return { kind: 'map', key: part('key'), value: part('value') };
    // A type that a Spark program defined, such as a vector of MLlib, is stored as an ordinary one.
    if (given.type === 'udt') return part('sql').type;
    if (given.type !== 'struct') return primitiveOf(given.type);
    if (!Array.isArray(given.fields)) throw this.#invalid('has a struct with no list of fields');
    const fields = given.fields.map((field) => this.#field(field, depth + 1));
    if (new Set(fields.map(storedName)).size < fields.length) throw this.#invalid('has two fields of one name');
    return { kind: 'struct', fields };
  }
}

/** What data files, partition values and statistics call a field. */
export const storedName = ({ name, storedNames }: TableField): string => storedNames?.[0] ?? name;

export function schemaOf(root: string, { protocol, metadata }: Head): Schema {
  const mode = propertyOf(metadata, 'delta.columnMapping.mode') ?? 'none';
  const mapping = mode === 'none' ? 'off' : supportsColumnMapping(protocol) ? 'on' : 'ignored';
  if (mapping === 'on' && mode !== 'name' && mode !== 'id')
    throw unsupported(root, `the column mapping mode ${quoted(mode)}`);

  if (!metadata.schemaString) {
    const message = `the Delta table ${root} has no schema at this version`;
    throw new S3FileError(SQLSTATE.objectNotReady, message, { hint: 'Read it once rows have been written to it.' });
  }
  const json = parseJson(metadata.schemaString, () => `the schema of ${root}`);
  const type = isObject(json) ? new SchemaReader(root, mapping).type(json, 0) : undefined;
  if (type?.kind !== 'struct') throw damaged(root, 'its schema is not a struct in JSON');

  // REPLACE TABLE keeps the table's id and may use the columns' ids again, so a view remembers the physical names.
  const fields = type.fields.map((field) => ({ ...field, identity: storedName(field) }));
  const byLowerCase = new Map(fields.map((field) => [field.name.toLowerCase(), field]));
  const byName = new Map(fields.map((field) => [field.name, field]));
  const partitionFields = [...new Set(metadata.partitionColumns)].map((name) => {
    const field = byName.get(name) ?? byLowerCase.get(name.toLowerCase());
    if (!field) throw damaged(root, `its schema lacks the partition column ${quoted(name)}`);
    return field;
  });
  if (partitionFields.length > MAX_PARTITION_COLUMNS)
    throw pastLimit(`the number of partition columns of ${root}`, String(MAX_PARTITION_COLUMNS));
  return { fields, partitionFields, matching: mapping === 'on' && mode === 'id' ? 'id' : 'name' };
}
