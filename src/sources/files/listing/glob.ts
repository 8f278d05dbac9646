/**
 * Globs over keys: `*` and `?` within a folder, `**` across folders, `[a-z]`, `[!a]` and `{a,b}`.
 * A hidden name matches only where the pattern's own name starts with the same `_` or `.`.
 */
import { S3FileError, SQLSTATE } from '../../../errors.js';
import { hidesAt, isWild, Matcher } from './matcher.js';

const MAX_ALTERNATIVES = 1000;
const MAX_CHARACTERS = 500_000;
const TOKEN = /(?<=^|\/)(?:\*\*+\/)+|\*+|\?|\[[!^]?.[^\]]*\]|./gsu;

export interface Glob {
  /** Every match begins with this. */
  prefix: string;
  /** No match lies in a folder below the prefix. */
  shallow: boolean;
  matches(key: string): boolean;
  /** Whether the file is wanted: it matches, or the pattern ends with a slash and the file lies unhidden in a match. */
  selects(key: string): boolean;
  /** False if no file at any depth in the folder can be wanted. The folder's key ends with a slash, or is empty. */
  mayMatchBelow(folderKey: string): boolean;
}

/** Such as `_SUCCESS`, `.crc` files and all that lies in `_temporary/`. */
export function isHidden(relativeKey: string): boolean {
  for (let at = 0; at < relativeKey.length; at++) if (hidesAt(relativeKey, at)) return true;
  return false;
}

/** Only the first bracket and the first brace are tried, so that a long key takes linear time. */
export const isGlob = (key: string): boolean => /[*?]|^[^[]*\[.+\]|^[^{]*\{[^,]*,.*\}/s.test(key);

function expandBraces(pattern: string): string[] {
  const done: string[] = [];
  const todo = [pattern];
  let length = 0;
  for (let next = todo.pop(); next !== undefined; next = todo.pop()) {
    const braces = /\{([^{},]*(?:,[^{},]*)+)\}/.exec(next);
    if (!braces) {
      done.push(next);
      length += next.length;
    } else {
      const [before, after] = [next.slice(0, braces.index), next.slice(braces.index + braces[0].length)];
      todo.push(...(braces[1] ?? '').split(',').map((choice) => before + choice + after));
    }
    if (done.length + todo.length > MAX_ALTERNATIVES) {
      throw new S3FileError(
        SQLSTATE.limitExceeded,
        `the braces in the path give more patterns than the limit of ${MAX_ALTERNATIVES}`,
      );
    }
    if (length > MAX_CHARACTERS) {
      throw new S3FileError(
        SQLSTATE.limitExceeded,
        `the braces in the path give patterns that together pass the limit of ${MAX_CHARACTERS} characters`,
      );
    }
  }
  return [...new Set(done)];
}

/** Splits into single characters, classes, `?`, `*`, `**` and `**` with its slash. */
function tokensOf(pattern: string): string[] {
  // No class starts after the last `]`. Masking those brackets spares a search to the end from each of them.
  const end = pattern.lastIndexOf(']') + 1;
  const masked = pattern.slice(0, end) + pattern.slice(end).replaceAll('[', ']');
  return Array.from(masked.matchAll(TOKEN), ({ 0: token, index }) => {
    if (token.startsWith('**')) return token.endsWith('/') ? '**/' : '**';
    return pattern.slice(index, index + token.length);
  });
}

function globOf(prefix: string, rest: string[]): Glob {
  const isFolder = (rest.at(-1) ?? (prefix || '/')).endsWith('/');
  const exact = new Matcher(prefix, rest);
  const files = isFolder ? new Matcher(prefix, [...rest, '**']) : exact;
  return {
    prefix,
    shallow: !isFolder && !rest.some((token) => token === '/' || token.startsWith('**')),
    matches: (key) => exact.matches(key),
    selects: (key) => files.matches(key),
    mayMatchBelow: (folderKey) => prefix.startsWith(folderKey) || files.mayContinue(folderKey),
  };
}

/** A folder, in whose key no character is special. */
export const folderGlob = (folderKey: string): Glob => globOf(folderKey, []);

/** The same glob, without the files that fail a test. */
export const onlyWhere = (glob: Glob, passes: (key: string) => boolean): Glob => ({
  ...glob,
  selects: (key) => glob.selects(key) && passes(key),
});

/** A key matches the pattern if it matches any of these. */
export function parseGlob(pattern: string): Glob[] {
  return expandBraces(pattern).map((alternative) => {
    const tokens = tokensOf(alternative);
    const firstWild = tokens.some(isWild) ? tokens.findIndex(isWild) : tokens.length;
    return globOf(tokens.slice(0, firstWild).join(''), tokens.slice(firstWild));
  });
}
