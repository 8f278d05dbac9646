/** `xsi:nil="true"` marks an element as NULL. Files use any prefix for it, and may declare that on the element itself. */
const SCHEMA_INSTANCE = /\/XMLSchema-instance\/?$/;
const DECLARATION = /xmlns:([^\s=<>]{1,100})\s*=\s*["']([^"'<]*)/g;
/** The list is kept short, since the reader goes through it at each `nil` attribute. */
const MAX_PREFIXES = 100;

/** The prefixes that the head declares, but never for XML Schema. Their `nil` is an ordinary attribute. */
export function foreignPrefixes(head: string): string[] {
  const isForeign = new Map<string, boolean>();
  for (const [, prefix = '', namespace = ''] of head.matchAll(DECLARATION))
    isForeign.set(prefix, isForeign.get(prefix) !== false && !SCHEMA_INSTANCE.test(namespace));
  return [...isForeign.keys()].filter((prefix) => isForeign.get(prefix)).slice(0, MAX_PREFIXES);
}

export function isNilAttribute(name: string, foreign: string[]): boolean {
  return name.endsWith(':nil') && !foreign.includes(name.slice(0, -':nil'.length));
}
