/** Rewrites JSON that the reader has checked. It works on the text, so that numbers stay exact. */

import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { arrayElement } from '../../rows/column.js';

/** Strings, signs, other values and blanks. A pattern for a whole string would run out of stack on a long one. */
function* tokensOf(json: string): Generator<string> {
  const start = /["[\]{},:]|\s+|[^\s"[\]{},:]+/g;
  for (let found = start.exec(json); found; found = start.exec(json)) {
    if (found[0] === '"') {
      let at = start.lastIndex;
      while (at < json.length && json[at] !== '"') at += json[at] === '\\' ? 2 : 1;
      start.lastIndex = at + 1;
    }
    yield json.slice(found.index, start.lastIndex);
  }
}

/** jsonb has no NaN or Infinity. They become strings, as to_jsonb makes them. */
export function quoteNonFinite(json: string): string {
  return Array.from(tokensOf(json), (token) => (/^(NaN|-?Infinity)$/.test(token) ? `"${token}"` : token)).join('');
}

/** A JSON array as the literal of a PostgreSQL array. With `ofJson`, each element stays JSON. */
export function arrayLiteral(json: string, ofJson: boolean): string {
  let literal = '';
  /** An element that is itself an object or, for `ofJson`, an array: its text so far, and its depth. */
  let inner = '';
  let depth = 0;
  for (const token of tokensOf(json)) {
    if (token.trim() === '') continue;
    if (depth > 0 || token === '{' || (token === '[' && ofJson && literal !== '')) {
      inner += token;
      depth += Number('[{'.includes(token)) - Number(']}'.includes(token));
      if (depth > 0) continue;
      literal += arrayElement(inner);
      inner = '';
    } else if (token === '[' || token === ']' || token === ',') literal += { '[': '{', ']': '}', ',': ',' }[token];
    else if (token === 'null') literal += 'NULL';
    else literal += arrayElement(token[0] === '"' && !ofJson ? textOf(token) : token);
  }
  return literal;
}

function textOf(string: string): string {
  const text: string = JSON.parse(string);
  if (/\0|\p{Surrogate}/u.test(text))
    throw new S3FileError(SQLSTATE.badEncoding, `${quoted(text)} is not text that PostgreSQL can hold`);
  return text;
}
