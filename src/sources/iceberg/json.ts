/** A string, or a number. A string that never closes matches too, so that no part of the text is scanned twice. */
const TOKEN = /"[^"\\]*(?:\\.?[^"\\]*)*"?|-?\d[\d.eE+-]*/gs;
const LONG_INTEGER = /^-?[1-9]\d{15,}$/;

/**
 * Like JSON.parse, but an integer that a double might not hold, as most snapshot ids are, becomes a string of its
 * digits. A byte-order mark is passed over.
 */
export function parseJson(text: string): unknown {
  return JSON.parse(text.trimStart().replace(TOKEN, (token) => (LONG_INTEGER.test(token) ? `"${token}"` : token)));
}
