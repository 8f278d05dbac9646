/** The rules that turn the names in a file into column names. */

const NAME_BYTES = 63;
const SYSTEM_COLUMNS = ['tableoid', 'xmin', 'cmin', 'xmax', 'cmax', 'ctid'];

/** Only ASCII letters, as PostgreSQL folds an unquoted name. */
export function fold(name: string): string {
  return name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/** The first `bytes` bytes at most, ending at a character. */
export function cut(name: string, bytes = NAME_BYTES): string {
  if (name.length * 3 <= bytes) return name;
  return name.slice(0, new TextEncoder().encodeInto(name, new Uint8Array(bytes)).read);
}

/** The folded forms of the names that differ from another only in case. */
export function caseClashes(sources: string[]): Set<string> {
  const first = new Map<string, string>();
  const clashes = new Set<string>();
  for (const source of sources) {
    const name = source.trim();
    const folded = fold(name);
    if (!first.has(folded)) first.set(folded, name);
    else if (first.get(folded) !== name) clashes.add(folded);
  }
  return clashes;
}

/** Distinct column names for `sources`, none of them among `reserved`. */
export function columnNames(sources: string[], keepCase: boolean, reserved: string[] = []): string[] {
  const clashes = caseClashes(sources);
  const wanted = sources.map((source) => {
    const name = source.replaceAll('\0', '').trim();
    return cut(keepCase || clashes.has(fold(name)) ? name : fold(name));
  });

  const taken = new Set([...SYSTEM_COLUMNS, ...reserved]);
  const spokenFor = new Set(wanted);
  const lastSuffix = new Map<string, number>();
  return wanted.map((own, index) => {
    const name = own || `column_${index + 1}`;
    let free = name;
    while (taken.has(free) || (free !== own && spokenFor.has(free))) {
      const number = (lastSuffix.get(name) ?? 1) + 1;
      lastSuffix.set(name, number);
      free = `${cut(name, NAME_BYTES - `_${number}`.length)}_${number}`;
    }
    taken.add(free);
    return free;
  });
}
