/** Records may leave out any key, so a key that goes and one that comes suggest a rename only if they are alike. */

const squeezed = (name: string): string => name.replace(/[^\p{L}\p{N}]/gu, '').toLowerCase();

/** A shorter name, such as `id`, is part of too many others. */
const LEAST_LETTERS = 4;

const isPartOf = (part: string, whole: string): boolean =>
  part.length >= LEAST_LETTERS && (whole.startsWith(part) || whole.endsWith(part));

/** Gives a function that finds the names that are like another, as `amount_eur` and `Amount` are like `amount`. */
export function alikeFinder(names: Iterable<string>): (name: string) => string[] {
  const known = Array.from(names, (name) => ({ name, letters: squeezed(name) }));
  return (name) => {
    const own = squeezed(name);
    return known
      .filter(({ letters }) => letters === own || isPartOf(letters, own) || isPartOf(own, letters))
      .map((each) => each.name);
  };
}
