/** Types that Parquet lacks are exported as strings, with a note in the footer that brings them back. */
import { leavesOf, type Node } from './schema.js';
import type { Struct } from './thrift.js';

/** A note's key is this and the column's name; its value is the type. */
export const NOTE_PREFIX = 's3file.type.';

/** Anyone can write a footer, so it cannot choose any other input function. */
export const NOTED_TYPES = ['numeric', 'interval', 'timetz', 'inet', 'cidr', 'macaddr'];

export function applyNotedTypes(keyValues: Struct[], fields: Node[]): void {
  const notes = new Map(keyValues.map((pair) => [pair.bytes(1)?.toString(), pair]));
  for (const field of fields) {
    const type =
      notes
        .get(NOTE_PREFIX + field.name)
        ?.bytes(2)
        ?.toString() ?? '';
    const scalar = NOTED_TYPES.includes(type) ? leavesOf(field)[0]?.scalar : undefined;
    if (scalar?.kind === 'text') scalar.standsFor = type;
  }
}
