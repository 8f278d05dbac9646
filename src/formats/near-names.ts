/** Tells a name that is another's misspelling from one that is its sibling, as `address2` is of `address1`. */

/** In lower case and without an XML prefix. Punctuation, capitals and digits divide them. */
function wordsOf(name: string): string[] {
  const local = name.slice(name.lastIndexOf(':') + 1);
  return (local.match(/\p{Lu}?[\p{Ll}\p{Lo}\p{M}]+|\p{Lu}+(?!\p{Ll})|\p{N}+/gu) ?? []).map((word) =>
    word.toLowerCase(),
  );
}

/**
 * One slip of the hand: two letters swapped, one left out, or a wrong one. The shorter a word, the
 * likelier that the result is another word, and the same goes for a wrong first or last letter.
 */
function isSlip(a: string, b: string): boolean {
  const [short, long] = a.length <= b.length ? [a, b] : [b, a];
  if (long.length - short.length > 1 || /\d/.test(long)) return false;
  let at = 0;
  while (at < short.length && short[at] === long[at]) at++;
  if (short.length < long.length) return long.length >= 5 && short.slice(at) === long.slice(at + 1);
  if (short.slice(at + 1) === long.slice(at + 1)) return long.length >= 6 && at > 0 && at < long.length - 1;
  const swapped = short[at] === long[at + 1] && short[at + 1] === long[at];
  return swapped && long.length >= 4 && short.slice(at + 2) === long.slice(at + 2);
}

/** What the words are, with `?` in place of one of them. */
const patternOf = (words: string[], index: number): string => words.with(index, '?').join(' ');

const LONGEST_NAME = 100;

/** Finds, for a name, one of `names` that differs from it only in case, punctuation or prefix, or by one slip. */
export function nearNameFinder(names: Iterable<string>): (name: string) => string | undefined {
  const byLetters = new Map<string, string>();
  const byPattern = new Map<string, [word: string, name: string][]>();
  const add = (pattern: string, word: string, name: string): void => {
    if (!byPattern.get(pattern)?.push([word, name])) byPattern.set(pattern, [[word, name]]);
  };
  for (const name of names) {
    const words = name.length > LONGEST_NAME ? [] : wordsOf(name);
    if (words.length > 0) byLetters.set(words.join(''), name);
    for (const [index, word] of words.entries()) add(patternOf(words, index), word, name);
  }
  return (name) => {
    const words = wordsOf(name);
    const slips = words.map(
      (word, index) => byPattern.get(patternOf(words, index))?.find(([other]) => isSlip(word, other))?.[1],
    );
    return byLetters.get(words.join('')) ?? slips.find((slip) => slip !== undefined);
  };
}
