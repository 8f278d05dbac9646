/** The entities that a file declares for itself. External ones are never fetched. */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { LIMITS, MB } from '../../limits.js';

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

/** Decodes text that holds no elements: line ends, references, CDATA and comments. */
export function decodeText(source: string, entities: Entities, inAttribute: boolean): string {
  let allowance: number = LIMITS.entityBytes;
  const expand = (text: string, depth: number): string =>
    text.replace(MARKUP, (markup, cdata: string | undefined, name: string | undefined) => {
      if (markup[0] === '<') return cdata ?? '';
      if (name === undefined) throw malformed('an & does not begin a reference', 'In XML it must be written &amp;.');
      const known = name[0] === '#' ? character(name) : PREDEFINED.get(name);
      if (known !== undefined) return known;

      const replacement = entities.get(name);
      if (replacement === undefined) throw malformed(`entity ${quoted(`&${name};`)} is not declared`);
      if (replacement === null)
        throw malformed(`entity ${quoted(`&${name};`)} is external, and those are never fetched`);
      if (replacement.includes('<')) throw malformed(`entity ${quoted(`&${name};`)} holds markup`);
      allowance -= replacement.length + name.length;
      if (allowance < 0 || depth >= MAX_NESTING) {
        const limit = `${LIMITS.entityBytes / MB} MB or ${MAX_NESTING} levels`;
        throw new S3FileError(SQLSTATE.limitExceeded, `entity expansion is past the limit of ${limit}`);
      }
      return expand(replacement, depth + 1);
    });
  return expand(source.replace(inAttribute ? /\r\n|[\r\n\t]/g : /\r\n?/g, inAttribute ? ' ' : '\n'), 0);
}
