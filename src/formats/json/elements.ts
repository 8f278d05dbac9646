/** Tells from a file's first records whether they are objects, arrays or bare values. */
import { Cursor, type ValueKind } from './cursor.js';
import type { RecordPath } from './path.js';
import { Shape } from './shape.js';

/** Moves the cursor to each record of the next document in turn. */
function* recordsOf(cursor: Cursor, { keys: [first, ...rest], keyed }: RecordPath): Generator<string> {
  if (cursor.kind() !== (first !== undefined || keyed ? 'object' : 'array')) return cursor.skipValue();
  if (first === undefined) return yield* cursor.entries();
  for (const key of cursor.entries()) if (key === first) yield* recordsOf(cursor, { keys: rest, keyed });
}

/** Moves the cursor to each record in the head in turn. */
function* recordsIn(cursor: Cursor, path: RecordPath): Generator<string> {
  const hasPath = path.keys.length > 0 || path.keyed;
  while (!cursor.lost && cursor.kind() !== undefined) {
    if (hasPath && cursor.kind() === 'array') for (const _ of cursor.entries()) yield* recordsOf(cursor, path);
    else yield* recordsOf(cursor, path);
  }
}

const RECORDS_JUDGED = 1000;

/** One object among the first records makes them objects. Otherwise the first that is not null decides. */
export function shapeOf(bytes: Buffer, path: RecordPath): Shape | undefined {
  const cursor = new Cursor(bytes);
  let first: ValueKind | undefined;
  let count = 0;
  for (const _ of recordsIn(cursor, path)) {
    const kind = cursor.kind();
    if (kind === 'object') return Shape.Object;
    if (first === undefined || first === 'null') first = kind;
    if (++count === RECORDS_JUDGED) break;
  }
  if (first === undefined) return cursor.lost ? Shape.Object : undefined;
  return first === 'array' && !path.keyed ? Shape.Array : Shape.Value;
}

/** Whether the file is JSON Lines whose records are arrays, rather than one array of records. */
export function isRunOfArrays(bytes: Buffer): boolean {
  const cursor = new Cursor(bytes);
  const holdsValues = (): boolean => {
    if (cursor.kind() !== 'array') return false;
    const inside = new Cursor(bytes, cursor.at);
    return !inside.entries().next().done && (inside.kind() === 'scalar' || inside.kind() === 'null');
  };
  if (!holdsValues()) return false;
  cursor.skipValue();
  return holdsValues();
}

type Cell = ReturnType<Cursor['scalar']>;

export interface FirstArrays {
  /** The cells of the first arrays. Those that are not scalars are `undefined`. */
  rows: Cell[][];
  /** Where the first array ends. */
  end: number;
}

const ARRAYS_COMPARED = 20;

/** `path` is `undefined` if the documents are themselves the arrays. */
export function firstArrays(bytes: Buffer, path: RecordPath | undefined): FirstArrays {
  const cursor = new Cursor(bytes);
  function* documents(): Generator<string> {
    while (!cursor.lost && cursor.kind() === 'array') yield '';
  }
  const found: FirstArrays = { rows: [], end: 0 };
  for (const _ of path ? recordsIn(cursor, path) : documents()) {
    if (cursor.kind() !== 'array' || found.rows.length === ARRAYS_COMPARED) break;
    found.rows.push(Array.from(cursor.entries(), () => cursor.scalar()));
    if (found.rows.length === 1) found.end = cursor.at;
  }
  return found;
}

const isNumeric = (cell: Cell): boolean =>
  typeof cell === 'string' ? /^-?\d+(\.\d+)?$/.test(cell) : cell !== undefined;

/** Whether the first array is distinct words, and one of them stands over nothing but numbers or booleans. */
export function looksLikeHeader([first = [], ...rest]: Cell[][]): boolean {
  const isWord = (cell: Cell): boolean => typeof cell === 'string' && /\p{L}/u.test(cell);
  if (first.length < 2 || new Set(first).size < first.length) return false;
  if (!first.every((cell) => typeof cell === 'string')) return false;
  return first.some((name, index) => {
    const below = rest.map((row) => row[index]).filter((cell) => cell !== undefined);
    return isWord(name) && !/^(NA|N\/A|null|\\N)$/i.test(name) && below.length > 0 && below.every(isNumeric);
  });
}
