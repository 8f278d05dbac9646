/** The schema in a file's header, as a graph of types. A record that refers to itself makes a circle in it. */
import { quoted } from '../../errors.js';
import { AVRO_LIMITS, damaged, pastLimit } from './faults.js';

const PRIMITIVES = ['null', 'boolean', 'int', 'long', 'float', 'double', 'bytes', 'string'] as const;

/** The JSON object that declared a type or a field, with such keys as `logicalType`, `scale` and `field-id`. */
export type Attributes = Record<string, unknown>;

export interface AvroField {
  name: string;
  type: AvroType;
  attributes: Attributes;
}

export type AvroType = { attributes: Attributes } & (
  | { kind: (typeof PRIMITIVES)[number] }
  | { kind: 'fixed'; size: number }
  | { kind: 'enum'; symbols: string[] }
  | { kind: 'record'; name: string; fields: AvroField[] }
  | { kind: 'array' | 'map'; item: AvroType }
  | { kind: 'union'; branches: AvroType[] }
);

export const isObject = (json: unknown): json is Attributes => typeof json === 'object' && json !== null;
const isText = (json: unknown): json is string => typeof json === 'string';
const invalid = (what: string): Error => damaged(`its schema has ${what}`);

const fullName = (name: string, namespace: string): string =>
  name.includes('.') || namespace === '' ? name.replace(/^\./, '') : `${namespace}.${name}`;

class Parser {
  readonly #named = new Map<string, AvroType>();

  parse(json: unknown, namespace: string, depth: number): AvroType {
    if (depth > AVRO_LIMITS.schemaDepth)
      throw pastLimit('the nesting of its schema', `${AVRO_LIMITS.schemaDepth} levels`);
    if (isText(json)) return this.#lookUp(json, namespace, {});
    const inner = (part: unknown): AvroType => this.parse(part, namespace, depth + 1);
    if (Array.isArray(json)) {
      const branches = json.map(inner);
      if (branches.some(({ kind }) => kind === 'union')) throw invalid('a union directly inside a union');
      return { kind: 'union', branches, attributes: {} };
    }
    if (!isObject(json)) throw invalid('a part with no type');
    const { type } = json;
    if (type === 'array') return { kind: type, item: inner(json.items), attributes: json };
    if (type === 'map') return { kind: type, item: inner(json.values), attributes: json };
    if (type === 'record' || type === 'error' || type === 'enum' || type === 'fixed')
      return this.#define(json, namespace, depth);
    return isText(type) ? this.#lookUp(type, namespace, json) : inner(type);
  }

  #lookUp(name: string, namespace: string, attributes: Attributes): AvroType {
    const kind = PRIMITIVES.find((primitive) => primitive === name);
    if (kind) return { kind, attributes };
    const type = this.#named.get(fullName(name, namespace)) ?? this.#named.get(name);
    if (!type) throw invalid(`the unknown type ${quoted(name)}`);
    return type;
  }

  #define(attributes: Attributes, enclosing: string, depth: number): AvroType {
    const { type, name, namespace, size, symbols, fields } = attributes;
    const full = fullName(isText(name) ? name : '', isText(namespace) ? namespace : enclosing);
    const register = (defined: AvroType): AvroType => {
      this.#named.set(full, defined);
      return defined;
    };
    if (type === 'fixed') {
      if (typeof size !== 'number' || !Number.isSafeInteger(size) || size < 0) throw invalid('a fixed with no size');
      return register({ kind: type, size, attributes });
    }
    if (type === 'enum') {
      if (!Array.isArray(symbols) || !symbols.every(isText)) throw invalid('an enum with no symbols');
      return register({ kind: type, symbols, attributes });
    }
    if (!Array.isArray(fields)) throw invalid('a record with no fields');
    const parsed: AvroField[] = [];
    const record = register({ kind: 'record', name: full, fields: parsed, attributes });
    const own = full.slice(0, Math.max(full.lastIndexOf('.'), 0));
    const names = new Set<string>();
    for (const field of fields) {
      if (!isObject(field) || !isText(field.name)) throw invalid('a field with no name');
      if (names.has(field.name)) throw invalid(`two fields named ${quoted(field.name)}`);
      names.add(field.name);
      parsed.push({ name: field.name, type: this.parse(field.type, own, depth + 1), attributes: field });
    }
    return record;
  }
}

export function parseSchema(text: string): AvroType {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw damaged('its schema is not JSON');
  }
  return new Parser().parse(json, '', 0);
}

/** The one type that a union of it and null stands for. Any other type is itself. */
export function withoutNull(type: AvroType): AvroType {
  if (type.kind !== 'union') return type;
  const [only, another] = type.branches.filter(({ kind }) => kind !== 'null');
  return another ? type : (only ?? { kind: 'null', attributes: {} });
}
