/**
 * Matches keys against the tokens of one glob.
 *
 * All possibilities are followed at once, so no pattern can make it backtrack, as one could a regular
 * expression. They are kept as bits, 32 to a word (the "shift-and" method): bit `n` is set while the
 * characters read so far can be matched by the first `n` tokens.
 */

/** How many characters' masks are remembered. */
const MAX_MASKS = 256;

const isClass = (token: string): boolean => token[0] === '[' && token.length > 1;
const isStar = (token: string): boolean => token[0] === '*';
export const isWild = (token: string): boolean => token === '?' || isStar(token) || isClass(token);

/** Whether a hidden name starts here: one with a leading `_` or `.` that is not a `key=value` folder. */
export function hidesAt(key: string, at: number): boolean {
  if ((key[at] !== '_' && key[at] !== '.') || (at > 0 && key[at - 1] !== '/')) return false;
  const slash = key.indexOf('/', at);
  return slash < 0 || !key.slice(at, slash).includes('=');
}

/** Whether a token matches the character. With `spelled`, a wildcard does not count: the token must name it. */
type Test = (code: number, spelled: boolean) => boolean;

const codeOf = (character: string): number => character.codePointAt(0) ?? 0;
const SLASH = codeOf('/');

function testOf(token: string): Test {
  if (isStar(token)) return () => false;
  if (token === '?') return (code, spelled) => !spelled && code !== SLASH;
  if (!isClass(token)) return (code) => code === codeOf(token);
  const negated = token.length > 3 && (token[1] === '!' || token[1] === '^');
  const parts = token.slice(negated ? 2 : 1, -1).matchAll(/(.)(?:-(.))?/gsu);
  const ranges = Array.from(parts, ([, low = '', high = low]) => ({ low: codeOf(low), high: codeOf(high) }));
  return (code, spelled) => {
    if (spelled) return !negated && ranges.some(({ low, high }) => low === code && high === code);
    return code !== SLASH && ranges.some(({ low, high }) => code >= low && code <= high) !== negated;
  };
}

export class Matcher {
  readonly #prefix: string;
  readonly #tokens: string[];
  readonly #tests: Test[];
  readonly #states: Int32Array;
  readonly #none: Int32Array;
  readonly #stars: Int32Array;
  /** The stars that cross folders. */
  readonly #deep: Int32Array;
  /** The stars that stand for whole folders, and so may end only at a slash. */
  readonly #folders: Int32Array;
  readonly #takers = new Map<number, Int32Array>();

  /** The tokens are what follows the literal prefix. */
  constructor(prefix: string, tokens: string[]) {
    this.#prefix = prefix;
    this.#tokens = tokens;
    this.#tests = tokens.map(testOf);
    this.#states = this.#mask(() => false);
    this.#none = this.#mask(() => false);
    this.#stars = this.#mask(isStar);
    this.#deep = this.#mask((token) => token.startsWith('**'));
    this.#folders = this.#mask((token) => token === '**/');
  }

  matches(key: string): boolean {
    return this.#read(key) && this.#has(this.#tokens.length);
  }

  /** Whether a longer key that starts with this one could match. */
  mayContinue(key: string): boolean {
    return this.#read(key) && this.#tokens.some((_, state) => this.#has(state));
  }

  #has(state: number): boolean {
    return (((this.#states[state >> 5] ?? 0) >>> (state & 31)) & 1) === 1;
  }

  #mask(isSet: (token: string, index: number) => boolean): Int32Array {
    const mask = new Int32Array((this.#tokens.length >> 5) + 1);
    for (const [index, token] of this.#tokens.entries()) {
      if (isSet(token, index)) mask[index >> 5] = (mask[index >> 5] ?? 0) | (1 << (index & 31));
    }
    return mask;
  }

  /**
   * The tokens that match the character. A hidden name's first character matches only where a name in the pattern
   * starts.
   */
  #takersOf(code: number, hides: boolean): Int32Array {
    const id = hides ? -code : code;
    const known = this.#takers.get(id);
    if (known) return known;
    const startsName = (index: number): boolean => this.#tokens[index - 1]?.endsWith('/') ?? true;
    const mask = this.#mask((_, index) => (!hides || startsName(index)) && this.#tests[index]?.(code, hides) === true);
    if (this.#takers.size >= MAX_MASKS) this.#takers.clear();
    this.#takers.set(id, mask);
    return mask;
  }

  /** Runs the key through the tokens and keeps the states that it ends in. Returns false if none is left. */
  #read(key: string): boolean {
    if (!key.startsWith(this.#prefix)) return false;
    const none = this.#none;
    this.#states.fill(0);
    let alive = this.#step(none, none, none, 1);
    for (let at = this.#prefix.length; at < key.length && alive; at++) {
      const code = key.codePointAt(at) ?? 0;
      if (hidesAt(key, at)) alive = this.#step(this.#takersOf(code, true), none, none, 0);
      else if (code === SLASH) alive = this.#step(this.#takersOf(code, false), this.#deep, none, 0);
      else alive = this.#step(this.#takersOf(code, false), this.#stars, this.#folders, 0);
      if (code > 0xffff) at++;
    }
    return alive;
  }

  /** States at `takers` move on. Those at `stay` remain, and may also move on unless they are at `unfinished`. */
  #step(takers: Int32Array, stay: Int32Array, unfinished: Int32Array, first: number): boolean {
    const states = this.#states;
    let carry = first;
    let alive = 0;
    for (let word = 0; word < states.length; word++) {
      const before = states[word] ?? 0;
      const stars = this.#stars[word] ?? 0;
      const moved = before & (takers[word] ?? 0);
      const held = before & (unfinished[word] ?? 0);
      let after = carry | (moved << 1) | (before & (stay[word] ?? 0) & ~held);
      // A star may match nothing, and at most two are adjacent.
      after |= (after & stars) << 1;
      after |= (after & stars) << 1;
      carry = (moved | (after & stars)) >>> 31;
      states[word] = after | held;
      alive |= after | held;
    }
    return alive !== 0;
  }
}
