/** Turns a table's schemas, with its name mapping and its defaults, into the fields that src/sources/lake/ reads. */
import { z } from 'zod';
import { quoted } from '../../errors.js';
import type { TableField, TableType } from '../lake/table.js';
import { Damage, naming } from './faults.js';
import { checked, fieldsIn, jsonIn, listOf, type TableMetadata } from './metadata.js';
import { fromJson } from './values.js';

const MAX_DEPTH = 100;
const MAX_PRECISION = 38;

const PRIMITIVES = new Map<string, TableType>([
  ['unknown', { kind: 'null' }],
  ['boolean', { kind: 'boolean' }],
  ['int', { kind: 'integer', bits: 32 }],
  ['long', { kind: 'integer', bits: 64 }],
  ['float', { kind: 'float', bits: 32 }],
  ['double', { kind: 'float', bits: 64 }],
  ['date', { kind: 'date' }],
  ['time', { kind: 'time' }],
  ['timestamp', { kind: 'timestamp', zone: 'local', digits: 6 }],
  ['timestamptz', { kind: 'timestamp', zone: 'utc', digits: 6 }],
  ['timestamp_ns', { kind: 'timestamp', zone: 'local', digits: 9 }],
  ['timestamptz_ns', { kind: 'timestamp', zone: 'utc', digits: 9 }],
  ['string', { kind: 'text' }],
  ['uuid', { kind: 'uuid' }],
  ['binary', { kind: 'bytes' }],
]);

const anyType = z.union([z.string(), z.looseObject({})], 'expected a type');
const fieldJson = z.object({ id: z.int(), name: z.string(), type: anyType, 'initial-default': z.unknown().optional() });
const nestedJson = z.discriminatedUnion('type', [
  z.object({ type: z.literal('struct'), fields: z.array(z.unknown()) }),
  z.object({ type: z.literal('list'), 'element-id': z.int(), element: anyType }),
  z.object({ type: z.literal('map'), 'key-id': z.int(), key: anyType, 'value-id': z.int(), value: anyType }),
]);
const mappingJson = listOf(
  z.object({ 'field-id': z.int().nullish(), names: listOf(z.string()).nullish(), fields: z.unknown().optional() }),
);

function primitive(written: string): TableType {
  const name = written.toLowerCase().replaceAll(' ', '');
  const [, precision, scale = 0] = /^decimal\((\d+),(\d+)\)$/.exec(name)?.map(Number) ?? [];
  if (precision && precision <= MAX_PRECISION && scale <= precision) return { kind: 'decimal', precision, scale };
  // A geometry or a geography is stored as well-known binary, which PostGIS takes as a bytea.
  if (/^(fixed\[\d+\]|(geometry|geography)(\(.*\))?)$/.test(name)) return { kind: 'bytes' };
  return PRIMITIVES.get(name) ?? { kind: 'unsupported', name: written.slice(0, 80) };
}

function requireDepth(depth: number): void {
  if (depth > MAX_DEPTH) throw new Damage(`its fields are nested more than ${MAX_DEPTH} deep`);
}

/** The names that each field id has in files that were written without ids. */
function namesById(json: unknown, names = new Map<number, string[]>(), depth = 0): Map<number, string[]> {
  requireDepth(depth);
  for (const field of checked(mappingJson, fieldsIn(json), 'its name mapping')) {
    if (typeof field['field-id'] === 'number') names.set(field['field-id'], field.names ?? []);
    if (field.fields) namesById(field.fields, names, depth + 1);
  }
  return names;
}

/** One version of the schema. */
class Schema {
  readonly fields: TableField[];
  /** For each field that is in no list or map: the structs that lead to it, and then the field. */
  readonly paths = new Map<number, TableField[]>();
  readonly #ids = new Set<number>();

  constructor(
    json: unknown[],
    readonly storedNames: (id: number) => string[] | undefined,
  ) {
    this.fields = json.map((field) => this.#field(field, 0));
    this.#notePaths(this.fields, []);
  }

  #notePaths(fields: TableField[], above: TableField[]): void {
    for (const field of fields) {
      const path = [...above, field];
      this.paths.set(field.id ?? -1, path);
      if (field.type.kind === 'struct') this.#notePaths(field.type.fields, path);
    }
  }

  #field(json: unknown, depth: number): TableField {
    const { id, name, type: typeJson, 'initial-default': given } = checked(fieldJson, json, 'a field in its schema');
    if (this.#ids.has(id)) throw new Damage(`two fields of a schema have the id ${id}`);
    this.#ids.add(id);
    const type = this.#type(typeJson, depth);
    const initialDefault = given === undefined || type.kind === 'unsupported' ? null : fromJson(given, type);
    if (initialDefault === undefined) throw new Damage(`the initial default of ${quoted(name)} is not of its type`);
    return { id, name, type, storedNames: this.storedNames(id), initialDefault: initialDefault ?? undefined };
  }

  #type(json: z.infer<typeof anyType>, depth: number): TableType {
    if (typeof json === 'string') return primitive(json);
    requireDepth(depth);
    const nested = checked(nestedJson, json, 'a type in its schema');
    const inner = (field: unknown): TableField => this.#field(field, depth + 1);
    if (nested.type === 'struct') return { kind: 'struct', fields: nested.fields.map(inner) };
    if (nested.type === 'list')
      return { kind: 'list', element: inner({ id: nested['element-id'], name: 'element', type: nested.element }) };
    return {
      kind: 'map',
      key: inner({ id: nested['key-id'], name: 'key', type: nested.key }),
      value: inner({ id: nested['value-id'], name: 'value', type: nested.value }),
    };
  }
}

/** The schema that a snapshot is read with. Behind it are the table's others, for the fields that it has dropped. */
export class Schemas {
  readonly fields: TableField[];
  readonly #metadata: TableMetadata;
  readonly #metadataPath: string;
  readonly #mapping?: Map<number, string[]>;
  readonly #own: Schema;
  readonly #found = new Map<number, TableField[] | undefined>();
  readonly #parsed = new Map<number, Schema>();

  constructor(metadata: TableMetadata, id: number, metadataPath: string) {
    this.#metadata = metadata;
    this.#metadataPath = metadataPath;
    try {
      if (metadata.nameMapping) this.#mapping = namesById(jsonIn(metadata.nameMapping, 'its name mapping'));
    } catch (error) {
      throw naming(metadataPath, error);
    }
    this.#own = this.#schema(id);
    this.fields = this.#own.fields;
  }

  /** Without a mapping, a file that has no ids is read by name only if no column can have been renamed or replaced. */
  #storedNames = (id: number): string[] | undefined => {
    const { schemas } = this.#metadata;
    if (this.#mapping) return this.#mapping.get(id) ?? [];
    return schemas.size === 1 && schemas.has(0) ? undefined : [];
  };

  #schema(id: number): Schema {
    try {
      const json = this.#metadata.schemas.get(id);
      if (!json) throw new Damage(`it lacks the snapshot's schema, ${id}`);
      const schema = this.#parsed.get(id) ?? new Schema(json, this.#storedNames);
      this.#parsed.set(id, schema);
      return schema;
    } catch (error) {
      throw naming(this.#metadataPath, error);
    }
  }

  /** The field of the snapshot's own schema that has this id. */
  field(id: number): TableField | undefined {
    return this.#own.paths.get(id)?.at(-1);
  }

  /** Whether the field is NULL in a file that has no ids, whatever the file's statistics say of it. */
  isUnmapped({ storedNames }: TableField): boolean {
    return this.#mapping !== undefined && storedNames?.length === 0;
  }

  /** The structs that lead to a field, and then the field, from the newest schema that has it if ours does not. */
  pathTo(id: number): TableField[] | undefined {
    if (this.#found.has(id)) return this.#found.get(id);
    let path = this.#own.paths.get(id);
    for (const other of [...this.#metadata.schemas.keys()].sort((a, b) => b - a))
      path ??= this.#schema(other).paths.get(id);
    this.#found.set(id, path);
    return path;
  }
}
