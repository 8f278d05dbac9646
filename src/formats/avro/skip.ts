import type { Cursor } from './cursor.js';
import type { AvroType } from './schema.js';

/** Passes over a value that is not wanted. */
export function skip(cursor: Cursor, type: AvroType): void {
  switch (type.kind) {
    case 'int':
    case 'long':
    case 'enum':
      cursor.passLong();
      return;
    case 'string':
    case 'bytes':
      cursor.pass(cursor.size());
      return;
    case 'union':
      skip(cursor, cursor.choose(type.branches));
      return;
    case 'null':
      return;
    case 'double':
      cursor.pass(8);
      return;
    case 'float':
      cursor.pass(4);
      return;
    case 'boolean':
      cursor.pass(1);
      return;
    case 'fixed':
      cursor.pass(type.size);
      return;
    case 'record':
      cursor.enter();
      cursor.count(type.fields.length);
      for (const field of type.fields) skip(cursor, field.type);
      cursor.leave();
      return;
    default:
      cursor.enter();
      for (let left = cursor.run(); left > 0; left = left - 1 || cursor.run()) {
        if (type.kind === 'map') cursor.pass(cursor.size());
        skip(cursor, type.item);
      }
      cursor.leave();
  }
}
