/** Types that Parquet lacks are exported as strings, with a note in the footer that brings them back. */
import type { KeyValue } from './metadata.js';
import { leavesOf, type Node } from './schema.js';

/** A note's key is this and the column's name; its value is the type. */
export const NOTE_PREFIX = 's3file.type.';

/** Anyone can write a footer, so it cannot choose any other input function. */
export const NOTED_TYPES = ['numeric', 'interval', 'timetz', 'inet', 'cidr', 'macaddr'];

export function applyNotedTypes(keyValues: KeyValue[], fields: Node[]): void {
  const notes = new Map(keyValues.map(({ key, value }) => [key?.toString(), value]));
  for (const field of fields) {
    const type = notes.get(NOTE_PREFIX + field.name)?.toString() ?? '';
    const scalar = NOTED_TYPES.includes(type) ? leavesOf(field)[0]?.scalar : undefined;
    if (scalar?.kind === 'text') scalar.standsFor = type;
  }
}
