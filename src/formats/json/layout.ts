/** Settles where a JSON file's records are and what they are, from the arguments, the other files and its own head. */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import type { Options } from '../../options.js';
import type { Export } from '../dynamodb/abi.js';
import { keyMatcher } from '../match.js';
import { columnNames } from '../names.js';
import { NAME_THE_RECORDS } from '../stream/causes.js';
import { type Head, isTooShortToJudge, type Layout, maySearchOn } from '../stream/grammar.js';
import { Cursor } from './cursor.js';
import { firstArrays, isRunOfArrays, looksLikeHeader, shapeOf } from './elements.js';
import { PLAIN, parsePath, pathOfKey, type RecordPath } from './path.js';
import { Shape } from './shape.js';
import { beginsWith, findWrapper, holdsNothing, type Wrapper, wantsWrapper } from './wrapper.js';

export interface JsonLayout extends Layout {
  /** The file is an array of documents, not a run of them. */
  wrapped: boolean;
  path: RecordPath;
  shape: Shape;
  /**
   * The layout is right only if no second document follows (`oneDocument`), or if the first has no second key
   * (`soleKey`).
   */
  oneDocument?: boolean;
  soleKey?: boolean;
  /** The names of the arrays' elements. `start` is just past the array that holds them. */
  header?: string[];
  /** For a DynamoDB export, whose values are to be unwrapped. */
  dynamodb?: Export;
}

/** Where the records are. */
interface Place extends Pick<JsonLayout, 'recordPath' | 'oneDocument' | 'soleKey'> {
  records: string;
  /** The file has no records, so it is not read. */
  empty?: boolean;
}

export function otherPath(file: string, own: string, settled: string): S3FileError {
  const where = (path: string): string => (path === PLAIN ? 'are not in a wrapper' : `are under ${quoted(path)}`);
  return new S3FileError(
    SQLSTATE.badFileFormat,
    `the records of ${file} ${where(own)}, but those of the files read before it ${where(settled)}`,
    { hint: `Read the files apart. ${NAME_THE_RECORDS}` },
  );
}

function wantedFields({ wanted, extra_column }: Options): string[] | undefined {
  return wanted?.filter((name) => name !== extra_column);
}

function inWrapper({ key, geoJson, empty }: Pick<Wrapper, 'key' | 'geoJson' | 'empty'>): Place {
  const records = pathOfKey(key);
  return { records, recordPath: empty ? undefined : records, oneDocument: true, soleKey: !geoJson };
}

function placeByHead(head: Head, options: Options): Place | undefined {
  const { bytes, whole } = head;
  const wrapper = findWrapper(bytes, whole);
  if (!wrapper) return { records: PLAIN, recordPath: whole && holdsNothing(bytes, undefined) ? undefined : PLAIN };
  if (isTooShortToJudge(head)) return undefined;
  return wantsWrapper(wantedFields(options) ?? [], wrapper)
    ? { records: PLAIN, recordPath: PLAIN }
    : inWrapper(wrapper);
}

/** Among files of plain records, one that looks like a wrapper may be a single record. The columns tell which. */
function placeAmongPlain(head: Head, options: Options): Place | undefined {
  const { path, bytes, whole } = head;
  const wrapper = findWrapper(bytes, whole);
  if (!wrapper) return { records: PLAIN, recordPath: PLAIN };
  if (isTooShortToJudge(head)) return undefined;
  const wanted = wantedFields(options);
  const isWanted = wanted !== undefined && wantsWrapper(wanted, wrapper);
  if (wrapper.empty) return { records: PLAIN, empty: !isWanted };
  if (wanted && !isWanted) throw otherPath(path, pathOfKey(wrapper.key), PLAIN);
  return { records: PLAIN };
}

function placeAmongWrappers({ path, bytes, whole }: Head, settled: string): Place {
  const [key = ''] = parsePath(settled).keys;
  // The reader checks the rest. Only GeoJSON needs more of a look, since it may have other keys.
  if (key !== 'features' && beginsWith(bytes, key)) return inWrapper({ key, geoJson: false, empty: false });
  const wrapper = findWrapper(bytes, whole);
  if (wrapper?.key === key) return inWrapper(wrapper);
  if (wrapper?.empty || (whole && holdsNothing(bytes, key))) return { records: settled, empty: true };
  throw otherPath(path, wrapper ? pathOfKey(wrapper.key) : PLAIN, settled);
}

function placeOf(head: Head, options: Options): Place | undefined {
  const { given, records, recordPath } = options;
  if (given.includes('records')) return { records: records || PLAIN };
  if (recordPath === undefined) return placeByHead(head, options);
  return recordPath === PLAIN ? placeAmongPlain(head, options) : placeAmongWrappers(head, recordPath);
}

/** If the columns were made for objects, a record of another shape is invalid rather than all NULL. */
function expectsObjects(shape: Shape, options: Options): boolean {
  const wanted = wantedFields(options);
  if (!wanted || options.given.includes('header')) return false;
  if (options.listed && options.invalid_row_column === undefined) return false;
  return !wanted.some((name) => (shape === Shape.Array ? /^column_\d+$/i : /^(key|value)$/i).test(name));
}

/** A first array of names is a header only if the caller says so, and a row only if it does not look like one. */
function withHeader(layout: JsonLayout, head: Head, options: Options): JsonLayout | undefined {
  const { path, bytes } = head;
  const asked = options.given.includes('header');
  if (asked && !options.header) return layout;
  const inArray = layout.wrapped || layout.path.keys.length > 0;
  const { rows, end } = firstArrays(bytes, inArray ? layout.path : undefined);
  if (rows.length < 2 && maySearchOn(head)) return undefined;
  if (!asked && !looksLikeHeader(rows)) return layout;
  if (!asked)
    throw new S3FileError(SQLSTATE.badFileFormat, `the first array of ${path} may hold the names of the columns`, {
      detail: `It begins with ${quoted(String(rows[0]?.[0]))}, and has text where the next arrays have numbers.`,
      hint: 'Pass header => true if it does, or header => false to read it as a row.',
    });
  const header = columnNames(rows[0]?.map((name) => String(name ?? '')) ?? [], true);
  const line = bytes.toString('latin1', 0, end).split('\n').length - 1;
  return header.length === 0 ? layout : { ...layout, header, start: end, line, oneDocument: inArray };
}

/** Adapts a layout to records that are arrays or bare values. */
function withShape(layout: JsonLayout, head: Head, options: Options): JsonLayout | undefined {
  const { bytes } = head;
  const shape = shapeOf(bytes, layout.path);
  if (shape === undefined) return maySearchOn(head) ? undefined : layout;
  if (shape === Shape.Object) return layout;

  const isOwnArray = layout.path.keys.length === 0 && !layout.path.keyed && shape === Shape.Value;
  const wantsRow = options.given.includes('header') || keyMatcher(options.wanted ?? [])('column_1') !== undefined;
  const shaped =
    isOwnArray && (isRunOfArrays(bytes) || wantsRow)
      ? { ...layout, shape: Shape.Array, wrapped: false }
      : { ...layout, shape, oneDocument: layout.oneDocument || isOwnArray };
  if (expectsObjects(shaped.shape, options)) return layout;
  return shaped.shape === Shape.Array ? withHeader(shaped, head, options) : shaped;
}

export function jsonLayout(head: Head, options: Options): JsonLayout | undefined {
  const first = new Cursor(head.bytes).kind();
  if (first === undefined && !head.whole) return undefined;
  const place = placeOf(head, options);
  if (!place) return undefined;

  const { records, empty, ...rules } = place;
  const wrapped = first === 'array';
  const holdsRecords = wrapped || records !== PLAIN;
  const layout: JsonLayout = {
    ...rules,
    start: empty ? head.bytes.length : 0,
    line: 0,
    wrapped,
    path: parsePath(records),
    shape: Shape.Object,
    recordsCanNest: holdsRecords,
    detected: { layout: wrapped ? 'array' : 'objects', records: records === PLAIN ? undefined : records },
  };
  return holdsRecords && !empty && !rules.oneDocument ? withShape(layout, head, options) : layout;
}
