/** What a sample says of a file's fields. */
import { KB } from '../../limits.js';
import type { Field } from '../format.js';
import { Cursor } from './cursor.js';
import { defaultEncoder } from './defaults.js';
import type { AvroField, AvroType } from './schema.js';
import { skip } from './skip.js';
import { isProblem, type Speller, spellerFor } from './spell.js';
import { kindsOf } from './types.js';

/** Of all the examples together. */
const EXAMPLES_LENGTH = 64 * KB;

const TEXT = { name: '', type: 'text', typmod: -1, binary: true, used: true, send: true, inferred: false };

function textAt(cursor: Cursor, type: AvroType, spell: Speller): string | undefined {
  try {
    return spell(cursor, type);
  } catch (error) {
    if (isProblem(error)) return undefined;
    throw error;
  }
}

function examplesIn(block: Buffer, fields: AvroField[]): (string | undefined)[] {
  const spell = spellerFor(TEXT, () => {});
  const [ahead, cursor] = [new Cursor(block), new Cursor(block)];
  let length = 0;
  return fields.map(({ type }) => {
    cursor.revisit(ahead.offset);
    skip(ahead, type);
    const text = length < EXAMPLES_LENGTH ? textAt(cursor, type, spell) : undefined;
    length += text?.length ?? 0;
    return text?.slice(0, KB);
  });
}

/** As the input function of the field's own SQL type takes it. */
function defaultText(encoded: Buffer, type: AvroType, [kind = '']: string[]): string | undefined {
  const container = kind.endsWith('[]') ? ('array' as const) : undefined;
  const column = { ...TEXT, type: kind.startsWith('bytea') ? 'bytea' : 'text', container };
  return textAt(
    new Cursor(encoded),
    type,
    spellerFor(column, () => {}),
  );
}

/**
 * The examples are the first record of `block`. A default goes in `doubts`, and so to the reads of the files that lack
 * the field. It would be wrong for a file that has the field under an alias.
 */
export function sampledFields(fields: AvroField[], block?: Buffer): Field[] {
  const examples = block ? examplesIn(block, fields) : [];
  const encodeDefault = defaultEncoder();
  return fields.map((field, at) => {
    const { aliases } = field.attributes;
    const kinds = kindsOf(field.type);
    const encoded = Array.isArray(aliases) && aliases.length > 0 ? undefined : encodeDefault(field);
    const text = encoded && defaultText(encoded, field.type, kinds);
    return { source: field.name, kinds, example: examples[at], doubts: text === undefined ? text : { default: text } };
  });
}
