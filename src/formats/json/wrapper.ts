/** Tells a file that is one wrapper around its records from a file whose documents are the records. */
import { keyMatcher } from '../match.js';
import { Cursor } from './cursor.js';

export interface Wrapper {
  /** The key that holds the records. */
  key: string;
  geoJson: boolean;
  empty: boolean;
  /** The wrapper's own keys, and those of its first records. */
  outerKeys: string[];
  innerKeys: Set<string>;
}

interface Records {
  key: string;
  count: number;
  keys: Set<string>;
  firstType?: unknown;
}

const RECORDS_LOOKED_INTO = 50;

/** Passes over an array. `undefined` if it holds anything but objects. */
function recordsAt(cursor: Cursor, key: string): Records | undefined {
  const records: Records = { key, count: 0, keys: new Set() };
  let onlyObjects = true;
  for (const _ of cursor.entries()) {
    onlyObjects &&= cursor.kind() === 'object';
    if (!onlyObjects || ++records.count > RECORDS_LOOKED_INTO) continue;
    const record = new Cursor(cursor.bytes, cursor.at);
    for (const member of record.entries()) {
      records.keys.add(member);
      if (member === 'type') records.firstType ??= record.scalar();
    }
  }
  return onlyObjects ? records : undefined;
}

/** The first document, if it is an object whose only key holds an array of objects, or is GeoJSON, and no other follows. */
export function findWrapper(bytes: Buffer, whole: boolean): Wrapper | undefined {
  const cursor = new Cursor(bytes);
  if (cursor.kind() !== 'object') return undefined;
  const outerKeys: string[] = [];
  let records: Records | undefined;
  let type: unknown;
  for (const key of cursor.entries()) {
    outerKeys.push(key);
    if (cursor.kind() === 'array' && (outerKeys.length === 1 || key === 'features')) records = recordsAt(cursor, key);
    else if (key === 'type') type = cursor.scalar();
  }
  if (!records || cursor.lost || cursor.kind() !== undefined) return undefined;

  // A writer that sorts keys puts the collection's type after its features, perhaps beyond the head.
  const isCollection = type === undefined ? !whole && records.firstType === 'Feature' : type === 'FeatureCollection';
  const geoJson = records.key === 'features' && isCollection;
  if (outerKeys.length > 1 && !geoJson) return undefined;
  return { key: records.key, geoJson, empty: whole && records.count === 0, outerKeys, innerKeys: records.keys };
}

/** Whether these columns ask for the wrapper itself rather than for its records. */
export function wantsWrapper(wanted: string[], { key, outerKeys, innerKeys }: Wrapper): boolean {
  const find = keyMatcher(wanted);
  const filledBy = (keys: Iterable<string>): Set<number> =>
    new Set([...keys].flatMap((each) => find(each)?.column ?? []));
  const [outer, inner] = [filledBy(outerKeys), filledBy(innerKeys)];
  const onlyInner = [...inner].some((column) => !outer.has(column));
  const own = find(key);
  if (own) return !(inner.has(own.column) && onlyInner);
  return !onlyInner && [...outer].some((column) => !inner.has(column));
}

/** Whether the file is `{}`, `[]` or blank, or has only `key`, with null. */
export function holdsNothing(bytes: Buffer, key: string | undefined): boolean {
  const cursor = new Cursor(bytes);
  if (cursor.kind() === 'object' || cursor.kind() === 'array') {
    const isObject = cursor.kind() === 'object';
    for (const each of cursor.entries()) if (!isObject || each !== key || cursor.kind() !== 'null') return false;
    // The cursor also stops at the end of a file that is cut off.
    if (bytes[cursor.at - 1] !== (isObject ? 0x7d : 0x5d)) return false;
  }
  return !cursor.lost && cursor.kind() === undefined;
}

/** Whether the file begins with `key` and its array. */
export function beginsWith(bytes: Buffer, key: string): boolean {
  const cursor = new Cursor(bytes);
  return cursor.kind() === 'object' && cursor.entries().next().value === key && cursor.kind() === 'array';
}
