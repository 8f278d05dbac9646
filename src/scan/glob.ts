/**
 * Globs over keys: `*` and `?` within a folder, `**` across folders, `[a-z]`, `[!a]` and `{a,b}`.
 * Matching follows all possibilities at once, so no pattern can make it slow, as one could a
 * regular expression.
 */
import { S3FileError, SQLSTATE } from '../errors.js';

const MAX_ALTERNATIVES = 1000;
const TOKEN = /(?<=^|\/)\*\*+\/|\*+|\?|\[[!^]?.[^\]]*\]|./gsu;

export interface Glob {
  /** Every match begins with this. */
  prefix: string;
  /** No match lies in a folder below the prefix. */
  shallow: boolean;
  matches(key: string): boolean;
}

/** Only the first bracket and the first brace are tried, which keeps this linear. */
export const isGlob = (key: string): boolean => /[*?]|^[^[]*\[.+\]|^[^{]*\{[^,]*,.*\}/s.test(key);

function expandBraces(pattern: string): string[] {
  const done: string[] = [];
  const todo = [pattern];
  for (let next = todo.pop(); next !== undefined; next = todo.pop()) {
    const braces = /\{([^{},]*(?:,[^{},]*)+)\}/.exec(next);
    if (!braces) done.push(next);
    else {
      const [before, after] = [next.slice(0, braces.index), next.slice(braces.index + braces[0].length)];
      todo.push(...(braces[1] ?? '').split(',').map((choice) => before + choice + after));
    }
    if (done.length + todo.length > MAX_ALTERNATIVES) {
      throw new S3FileError(
        SQLSTATE.limitExceeded,
        `the braces in the path give more patterns than the limit of ${MAX_ALTERNATIVES}`,
      );
    }
  }
  return [...new Set(done)];
}

const isWild = (token: string): boolean => token === '?' || token[0] === '*' || (token[0] === '[' && token.length > 1);

function inClass(token: string, character: string): boolean {
  const negated = token.length > 3 && (token[1] === '!' || token[1] === '^');
  const members = [...token.slice(negated ? 2 : 1, -1).matchAll(/(.)(?:-(.))?/gsu)];
  return members.some(([, low = '', high = low]) => character >= low && character <= high) !== negated;
}

function matcher(tokens: string[]): (text: string) => boolean {
  /** A star may match nothing. */
  const enter = (states: Set<number>, state: number): void => {
    states.add(state);
    if (tokens[state]?.[0] === '*' && !states.has(state + 1)) enter(states, state + 1);
  };
  return (text) => {
    let states = new Set<number>();
    enter(states, 0);
    for (const character of text) {
      const next = new Set<number>();
      for (const state of states) {
        const token = tokens[state] ?? '';
        // `**/` may end only at a slash.
        if (token[0] === '*' && token.endsWith('/') && character !== '/') next.add(state);
        else if (token[0] === '*' && (token !== '*' || character !== '/')) enter(next, state);
        else if (
          isWild(token) ? character !== '/' && (token === '?' || inClass(token, character)) : token === character
        )
          enter(next, state + 1);
      }
      if (next.size === 0) return false;
      states = next;
    }
    return states.has(tokens.length);
  };
}

/** A key matches the pattern if it matches any of these. */
export function parseGlob(pattern: string): Glob[] {
  return expandBraces(pattern).map((alternative) => {
    const tokens = alternative.match(TOKEN) ?? [];
    const firstWild = tokens.some(isWild) ? tokens.findIndex(isWild) : tokens.length;
    const prefix = tokens.slice(0, firstWild).join('');
    const rest = tokens.slice(firstWild);
    const matchesRest = matcher(rest);
    return {
      prefix,
      shallow: !alternative.endsWith('/') && !rest.some((token) => token === '/' || token.startsWith('**')),
      matches: (key) => key.startsWith(prefix) && matchesRest(key.slice(prefix.length)),
    };
  });
}
