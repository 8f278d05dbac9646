/** The syntax of `records`: keys with dots between them, and perhaps a last `*`. A key may be a JSON string. */
export interface RecordPath {
  keys: string[];
  /** The keys lead to an object whose values are the records. */
  keyed: boolean;
}

/** The path of records that lie under no key. */
export const PLAIN = '.';

const STEP = /\.("(?:[^"\\]|\\.)*"(?=\.|$)|[^.]*)/g;

function keyOf(step: string): string {
  try {
    return step.startsWith('"') ? JSON.parse(step) : step;
  } catch {
    return step;
  }
}

export function parsePath(path: string): RecordPath {
  if (path === '' || path === PLAIN) return { keys: [], keyed: false };
  const steps = Array.from(`.${path}`.matchAll(STEP), ([, step = '']) => step);
  const keyed = steps.at(-1) === '*';
  return { keys: (keyed ? steps.slice(0, -1) : steps).map(keyOf), keyed };
}

/** The path of the array that one key holds. */
export function pathOfKey(key: string): string {
  return /^\*?$|^"|[.\p{Cc}]/u.test(key) ? JSON.stringify(key) : key;
}
