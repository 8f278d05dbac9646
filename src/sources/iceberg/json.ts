import { S3FileError, SQLSTATE } from '../../errors.js';

/**
 * A string, a number, or the start of an object or an array. A string that never closes matches too, so that no part of
 * the text is scanned twice.
 */
const TOKEN = /"[^"\\]*(?:\\.?[^"\\]*)*"?|-?\d[\d.eE+-]*|[{[]/gs;
const LONG_INTEGER = /^-?[1-9]\d{15,}$/;
/** Real metadata has fewer than this at the limit of its size. Two bytes of JSON can take some sixty in memory. */
const MOST_TOKENS = 10_000_000;

/**
 * Like JSON.parse, but an integer that a double might not hold, as most snapshot ids are, becomes a string of its
 * digits. A byte-order mark is passed over.
 */
export function parseJson(text: string): unknown {
  const pieces: string[] = [];
  let copied = 0;
  let tokens = 0;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (++tokens > MOST_TOKENS)
      throw new S3FileError(
        SQLSTATE.limitExceeded,
        `the table's metadata is past the limit of ${MOST_TOKENS} JSON values`,
      );
    if (!LONG_INTEGER.test(token)) continue;
    pieces.push(text.slice(copied, index), `"${token}"`);
    copied = index + token.length;
  }
  return JSON.parse((pieces.join('') + text.slice(copied)).trimStart());
}
