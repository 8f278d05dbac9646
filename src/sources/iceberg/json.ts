import { S3FileError, SQLSTATE } from '../../errors.js';
import { LIMITS } from '../../limits.js';

/** A string, a number or a bracket. A string that never closes matches too, so that no text is scanned twice. */
const TOKEN = /"[^"\\]*(?:\\.?[^"\\]*)*"?|-?\d[\d.eE+-]*|[{}[\]]/gs;
const LONG_INTEGER = /^-?[1-9]\d{15,}$/;
/** Real metadata has fewer than this at the limit of its size. Two bytes of JSON can take some sixty in memory. */
const MOST_VALUES = 10_000_000;

/**
 * Like JSON.parse, but an integer that a double might not hold, as most snapshot ids are, becomes a string of its
 * digits. A byte-order mark is passed over. `name` is for an error.
 */
export function parseJson(text: string, name = "the table's metadata"): unknown {
  const pastLimit = (limit: string): S3FileError =>
    new S3FileError(SQLSTATE.limitExceeded, `${name} is past the limit of ${limit}`);
  const pieces: string[] = [];
  let copied = 0;
  let values = 0;
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token === '}' || token === ']') depth--;
    else if (++values > MOST_VALUES) throw pastLimit(`${MOST_VALUES} JSON values`);
    else if ((token === '{' || token === '[') && ++depth > LIMITS.depth)
      throw pastLimit(`${LIMITS.depth} levels of nesting`);
    if (!LONG_INTEGER.test(token)) continue;
    pieces.push(text.slice(copied, index), `"${token}"`);
    copied = index + token.length;
  }
  return JSON.parse((pieces.join('') + text.slice(copied)).trimStart());
}
