/** A field's `default`, which the schema gives as JSON, in Avro's binary encoding. It is then spelled like a stored value. */
import { type AvroField, type AvroType, isObject } from './schema.js';

/** A record's default takes those of its own fields, so a short schema could describe a value without end. */
const MOST = { valuesInSchema: 100_000, depth: 50 };
const BITS = { int: 32, long: 64 };

/** Undefined if the JSON is no value of the type. */
type Encoded = Buffer | undefined;

function varint(value: number | bigint): Buffer {
  const bytes: number[] = [];
  let left = (BigInt(value) << 1n) ^ (BigInt(value) >> 63n);
  for (; left >= 0x80n; left >>= 7n) bytes.push(Number(left & 0x7fn) | 0x80);
  return Buffer.of(...bytes, Number(left));
}

const sized = (bytes: Buffer): Buffer => Buffer.concat([varint(bytes.length), bytes]);
const joined = (parts: Encoded[]): Encoded =>
  parts.every((part) => part !== undefined) ? Buffer.concat(parts) : undefined;
const run = (items: Encoded[]): Encoded =>
  items.length > 0 ? joined([varint(items.length), ...items, varint(0)]) : varint(0);

/** JSON.parse has rounded any integer past 2^53. Only a long's two extremes, which stand for "none", can be told. */
function integer(json: unknown, bits: number): Encoded {
  if (typeof json !== 'number') return undefined;
  if (bits === 64 && Math.abs(json) === 2 ** 63) return varint(BigInt(json) - BigInt(json > 0));
  return Number.isSafeInteger(json) && BigInt.asIntN(bits, BigInt(json)) === BigInt(json) ? varint(json) : undefined;
}

function scalar(json: unknown, type: AvroType): Encoded {
  const { kind } = type;
  if (kind === 'null') return json === null ? Buffer.alloc(0) : undefined;
  if (kind === 'boolean') return typeof json === 'boolean' ? Buffer.of(Number(json)) : undefined;
  if (kind === 'int' || kind === 'long') return integer(json, BITS[kind]);
  if (kind === 'float' || kind === 'double') {
    if (typeof json !== 'number' && !['NaN', 'Infinity', '-Infinity'].includes(json as string)) return undefined;
    return Buffer.from((kind === 'float' ? Float32Array : Float64Array).of(Number(json)).buffer);
  }
  if (typeof json !== 'string') return undefined;
  if (kind === 'enum') return type.symbols.includes(json) ? varint(type.symbols.indexOf(json)) : undefined;
  if (kind === 'fixed') return json.length === type.size ? Buffer.from(json, 'latin1') : undefined;
  return sized(Buffer.from(json, kind === 'string' ? 'utf8' : 'latin1'));
}

/** Makes a function for the fields of one schema. It gives nothing for a default that is absent, null or invalid. */
export function defaultEncoder(): (field: AvroField) => Encoded {
  let valuesLeft = MOST.valuesInSchema;

  function encode(json: unknown, type: AvroType, depth: number): Encoded {
    if (--valuesLeft < 0 || depth > MOST.depth) return undefined;
    const inner = (part: unknown, partType: AvroType): Encoded => encode(part, partType, depth + 1);
    switch (type.kind) {
      case 'union':
        // Many schemas have "null" in quotes for a union that starts with null.
        if (json === 'null' && type.branches[0]?.kind === 'null') return varint(0);
        for (const [index, branch] of type.branches.entries()) {
          const value = inner(json, branch);
          if (value || valuesLeft < 0) return joined([varint(index), value]);
        }
        return undefined;
      case 'array':
        return Array.isArray(json) ? run(json.map((item) => inner(item, type.item))) : undefined;
      case 'map':
      case 'record': {
        if (!isObject(json) || Array.isArray(json)) return undefined;
        const given = new Map(Object.entries(json));
        if (type.kind !== 'record')
          return run([...given].map(([key, item]) => joined([sized(Buffer.from(key)), inner(item, type.item)])));
        const parts: Buffer[] = [];
        for (const field of type.fields) {
          const part = inner(given.has(field.name) ? given.get(field.name) : field.attributes.default, field.type);
          if (!part) return undefined;
          parts.push(part);
        }
        return Buffer.concat(parts);
      }
      default:
        return scalar(json, type);
    }
  }

  return ({ type, attributes }) =>
    (attributes.default ?? null) === null ? undefined : encode(attributes.default, type, 0);
}
