/** The entities that a file declares for itself. External ones are never fetched. */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { KB, LIMITS } from '../../limits.js';

/** A name's replacement text, or `null` for an external entity. */
export type Entities = Map<string, string | null>;

const PREDEFINED = new Map(Object.entries({ amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" }));
const MAX_NESTING = 16;
const MARKUP = /<!\[CDATA\[([\s\S]*?)\]\]>|<!--[\s\S]*?-->|<\?[\s\S]*?\?>|&(?:([^\s&;<]{1,200});)?/g;

/** A comment, an instruction, an entity's declaration, a quoted string, or the first element. */
const PROLOG =
  /<!--[\s\S]*?(?:-->|$)|<\?[\s\S]*?(?:\?>|$)|<!ENTITY\s+([^\s%]+)\s+(?:"([^"]*)"|'([^']*)')?|"[^"]*"?|'[^']*'?|(<[^!])/g;

/** `complete` is false if the text ends before the first element, so that more may be declared. */
export function declaredEntities(head: string): { entities: Entities; complete: boolean } {
  const entities: Entities = new Map();
  if (!head.trimStart().startsWith('<')) return { entities, complete: true };
  for (const [, name, double, single, element] of head.matchAll(PROLOG)) {
    if (element) return { entities, complete: true };
    if (name && !entities.has(name)) entities.set(name, double ?? single ?? null);
  }
  return { entities, complete: false };
}

const malformed = (message: string, hint?: string): S3FileError =>
  new S3FileError(SQLSTATE.badFileFormat, message, { hint });

function character(reference: string): string {
  const code = /^#x[\da-f]+$/i.test(reference)
    ? Number.parseInt(reference.slice(2), 16)
    : Number(/^#(\d+)$/.exec(reference)?.[1]);
  if (!(code > 0 && code <= 0x10ffff) || (code >= 0xd800 && code < 0xe000))
    throw malformed(`&${reference}; is not a character`);
  return String.fromCodePoint(code);
}

function tooMuch(): S3FileError {
  const limit = `${LIMITS.entityBytes / KB} KB in a value, or ${MAX_NESTING} levels`;
  return new S3FileError(SQLSTATE.limitExceeded, `entity expansion is past the limit of ${limit}`);
}

/** Each entity is expanded once, however often it is used. */
const expansions = new WeakMap<Entities, Map<string, string>>();

function expansionOf(name: string, entities: Entities, depth: number): string {
  const replacement = entities.get(name);
  const entity = `entity ${quoted(`&${name};`)}`;
  if (replacement === undefined) throw malformed(`${entity} is not declared`);
  if (replacement === null) throw malformed(`${entity} is external, and those are never fetched`);
  if (replacement.includes('<')) throw malformed(`${entity} holds markup`);
  if (depth >= MAX_NESTING) throw tooMuch();
  const known = expansions.get(entities) ?? new Map<string, string>();
  const text = known.get(name) ?? expand(replacement, entities, depth + 1);
  expansions.set(entities, known.set(name, text));
  return text;
}

function expand(text: string, entities: Entities, depth: number): string {
  let allowance = LIMITS.entityBytes + 10 * text.length;
  return text.replace(MARKUP, (markup, cdata: string | undefined, name: string | undefined) => {
    if (markup[0] === '<') return cdata ?? '';
    if (name === undefined) throw malformed('an & does not begin a reference', 'In XML it must be written &amp;.');
    const replacement =
      name[0] === '#' ? character(name) : (PREDEFINED.get(name) ?? expansionOf(name, entities, depth));
    allowance -= replacement.length;
    if (allowance < 0) throw tooMuch();
    return replacement;
  });
}

/** Decodes text that holds no elements: line ends, references, CDATA and comments. */
export function decodeText(source: string, entities: Entities, inAttribute: boolean): string {
  return expand(source.replace(inAttribute ? /\r\n|[\r\n\t]/g : /\r\n?/g, inAttribute ? ' ' : '\n'), entities, 0);
}
