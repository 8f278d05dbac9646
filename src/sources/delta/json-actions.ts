/** Reads a commit, a compaction or a JSON checkpoint. Each has one action on a line. */
import { pacer } from '../../engine/pace.js';
import { exceeds } from '../../formats/json/untrusted.js';
import { KB, LIMITS, MB } from '../../limits.js';
import type { TableStore } from '../lake/store.js';
import { type Action, actionOf, isObject } from './actions.js';
import { damaged, pastLimit } from './faults.js';
import type { LogFile } from './listing.js';

const RANGE_BYTES = 4 * MB;
const PAGE_ACTIONS = 2000;
const LINE_FEED = 0x0a;
const FILE_ACTION = /^\{"(add|remove|cdc)":\s*\{/;
/** JSON that is no longer than this is quick to parse, whatever it holds. */
const HARMLESS_LENGTH = 256 * KB;
const MOST = { containers: LIMITS.requestContainers, keys: LIMITS.fields };

/** `undefined` if the text is not JSON. */
export function parseJson(text: string, place: () => string): unknown {
  if (text.length > HARMLESS_LENGTH && exceeds(Buffer.from(text), MOST))
    throw pastLimit(`the JSON at ${place()}`, `${MOST.containers} objects and arrays, or ${MOST.keys} keys in one`);
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Yields whole lines, a few megabytes at a time. No request stays open while the caller is busy. */
async function* linesOf(store: TableStore, file: LogFile): AsyncGenerator<Buffer> {
  let rest: Buffer = Buffer.alloc(0);
  for (let start = 0; start < file.size; start += RANGE_BYTES) {
    const end = Math.min(start + RANGE_BYTES, file.size);
    const range = await store.readRange(file, start, end);
    const firstBreak = range.indexOf(LINE_FEED);
    if (rest.length + (firstBreak < 0 ? range.length : firstBreak) > LIMITS.recordBytes)
      throw pastLimit(`a line of ${file.path}`, `${LIMITS.recordBytes / MB} MB`);
    const bytes = rest.length > 0 ? Buffer.concat([rest, range]) : range;
    const whole = end === file.size ? bytes.length : bytes.lastIndexOf(LINE_FEED) + 1;
    rest = bytes.subarray(whole);
    yield bytes.subarray(0, whole);
  }
}

/** Without `withFiles`, the lines that add or remove files may be passed over. */
export async function* jsonActions(store: TableStore, file: LogFile, withFiles: boolean): AsyncGenerator<Action[]> {
  const pace = pacer(store.context.signal);
  let line = 0;
  const place = (): string => `line ${line} of ${file.path}`;
  let page: Action[] = [];
  for await (const bytes of linesOf(store, file)) {
    for (let start = 0; start < bytes.length; ) {
      const end = (bytes.indexOf(LINE_FEED, start) + 1 || bytes.length + 1) - 1;
      const text = bytes.toString('utf8', start, end).trim();
      start = end + 1;
      if (++line % 64 === 0) await pace();
      if (text === '' || (!withFiles && FILE_ACTION.test(text))) continue;
      const value = parseJson(text, place);
      if (value === undefined) throw damaged(place(), 'it is not JSON');
      const action = actionOf(value, place);
      if (isObject(value) && isObject(value.commitInfo)) action.infoLine = text;
      if (page.push(action) < PAGE_ACTIONS) continue;
      yield page;
      page = [];
    }
    if (page.length > 0) yield page;
    page = [];
  }
}
