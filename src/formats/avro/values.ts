/** A whole Avro file's records as JavaScript values, for metadata such as a lake table's manifests. */
import type { ObjectBytes } from '../bytes.js';
import { codecNamed } from './codecs.js';
import { takeBody, takeHead, takeHeader } from './container.js';
import { Cursor } from './cursor.js';
import { explain } from './faults.js';
import { type AvroField, type AvroType, parseSchema } from './schema.js';
import { skip } from './skip.js';
import { Window } from './window.js';

/**
 * A long is a number if that is exact, and otherwise a bigint. Bytes and fixed are Buffers of their own, an enum is its
 * symbol, and a union is the value of its branch. Logical types are not applied.
 */
export type AvroValue = null | boolean | number | bigint | string | Buffer | AvroValue[] | AvroRecord;

/** A record or a map. It inherits no keys. */
export interface AvroRecord {
  [name: string]: AvroValue;
}

/** Whether to read a field, or else a function that reads it in a way of its own. */
export type Wanted = (field: AvroField) => boolean | ((cursor: Cursor) => AvroValue);

export interface AvroFile {
  metadata: Map<string, Buffer>;
  schema: AvroType;
  /** The records, a few at a time. A field, at any depth, is left out unless it is `wanted`. It can be run once. */
  records(wanted?: Wanted): AsyncGenerator<AvroValue[]>;
}

const RECORDS_AT_ONCE = 256;
const VALUES_AT_ONCE = 100_000;
/** V8 keeps an object with no prototype at all as a slow dictionary. */
const NO_KEYS: object = Object.create(null);

function valueReader(cursor: Cursor, wanted: Wanted): (type: AvroType) => AvroValue {
  function container(type: Extract<AvroType, { kind: 'record' | 'array' | 'map' }>): AvroValue {
    if (type.kind === 'array') {
      const items: AvroValue[] = [];
      for (let left = cursor.run(); left > 0; left = left - 1 || cursor.run()) items.push(read(type.item));
      return items;
    }
    const record: AvroRecord = Object.create(NO_KEYS);
    if (type.kind === 'record') {
      cursor.count(type.fields.length);
      for (const field of type.fields) {
        const how = wanted(field);
        if (how) record[field.name] = how === true ? read(field.type) : how(cursor);
        else skip(cursor, field.type);
      }
    } else
      for (let left = cursor.run(); left > 0; left = left - 1 || cursor.run())
        record[cursor.string()] = read(type.item);
    return record;
  }

  function read(type: AvroType): AvroValue {
    switch (type.kind) {
      case 'int':
        return cursor.int();
      case 'long':
        return cursor.long();
      case 'union':
        return read(cursor.choose(type.branches));
      case 'null':
        return null;
      case 'bytes':
        return Buffer.from(cursor.take(cursor.size()));
      case 'string':
        return cursor.string();
      case 'boolean':
        return cursor.boolean();
      case 'float':
        return cursor.float();
      case 'double':
        return cursor.double();
      case 'fixed':
        return Buffer.from(cursor.take(type.size));
      case 'enum':
        return cursor.choose(type.symbols);
      default: {
        cursor.enter();
        const value = container(type);
        cursor.leave();
        return value;
      }
    }
  }
  return read;
}

/** Opens the file with one request, which ends when `use` does. */
export async function readAvro<Result>(source: ObjectBytes, use: (file: AvroFile) => Promise<Result>): Promise<Result> {
  const window = new Window(source, 0, source.size);
  let blockStart: number | undefined;
  try {
    const { metadata, schema: text, codec, sync } = await takeHeader(window);
    const schema = parseSchema(text);
    const decompress = codecNamed(codec);
    async function* records(wanted: Wanted = () => true): AsyncGenerator<AvroValue[]> {
      while (window.remaining > 0) {
        blockStart = window.start;
        const block = await takeHead(window);
        const cursor = new Cursor(await decompress(await takeBody(window, block, sync), source));
        const read = valueReader(cursor, wanted);
        for (let left = block.records; left > 0; ) {
          const some: AvroValue[] = [];
          for (let values = 0; left > 0 && some.length < RECORDS_AT_ONCE && values < VALUES_AT_ONCE; left--) {
            cursor.startRow();
            some.push(read(schema));
            values += cursor.rowValues;
          }
          source.checkpoint?.();
          yield some;
        }
        cursor.requireEnd();
      }
    }
    return await use({ metadata, schema, records });
  } catch (error) {
    throw explain(error, source.path, blockStart);
  } finally {
    await window.close();
  }
}
