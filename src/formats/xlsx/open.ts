/** What a sample and a scan both do before they get to a sheet's rows. */
import type { Options } from '../../options.js';
import type { ObjectBytes } from '../bytes.js';
import { TOTAL_WORDS } from '../csv/suspects.js';
import type { Target } from '../format.js';
import type { Mode } from '../stream/abi.js';
import type { Grammar, Layout } from '../stream/grammar.js';
import { Reader } from '../stream/reader.js';
import { chooseSheets } from './choose-sheets.js';
import { sheetExports } from './exports.js';
import { SheetCells } from './pass.js';
import { parseRange, type Range } from './range.js';
import { typeOf } from './types.js';
import { loadFormatsAndStrings, openWorkbook, partsOf, type Sheet, type Workbook } from './workbook.js';

const LAYOUT: Layout = { start: 0, line: 0, detected: {} };

/** The readers of text convert the cells. A text in a column that is listed as another type is read as it is in CSV. */
const GRAMMAR: Grammar<Layout> = {
  name: 'xlsx',
  hasHeader: true,
  values: 'csv',
  fits: {},
  samplesValues: () => true,
  typeOf,
  layout: () => LAYOUT,
  use(wasm) {
    sheetExports(wasm).useWorkbook();
    wasm.call(sheetExports(wasm).setTotalWords, { words: TOTAL_WORDS });
  },
};

export interface Opened {
  reader: Reader<Layout>;
  workbook: Workbook;
  sheets: SheetCells[];
  /** For the rules that find a sheet's table. */
  options: Options;
  /** The hidden sheets that the pattern matches. */
  passedOver: Sheet[];
}

function rangeOf({ range: text, skip_rows }: Options, object: ObjectBytes): Range {
  // An export starts in column A, even if all of that is NULL.
  const range: Range = (text !== undefined && parseRange(text)) || (object.exported?.() ? { left: 0 } : {});
  return skip_rows === undefined ? range : { ...range, top: Math.max(range.top ?? 1, skip_rows + 1) };
}

function forTables(options: Options, object: ObjectBytes): Options {
  // The column for the sheet's name is not one of its fields.
  const wanted = options.wanted?.filter((name) => name !== options.sheet_column || name === '');
  const exported = object.exported?.();
  if (!exported) return { ...options, wanted };
  // What `unload` wrote has nothing but a header and rows, so nothing about it is detected.
  const { skip_rows = 0, skip_after_header = 0, skip_footer = 0, given } = options;
  const header = given.includes('header') ? options.header : (exported.header ?? true);
  return { ...options, wanted, header, skip_rows, skip_after_header, skip_footer, given: [...given, 'header'] };
}

export async function withSheets<T>(
  object: ObjectBytes,
  target: Target,
  mode: Mode,
  use: (opened: Opened) => Promise<T>,
): Promise<T> {
  const job = { path: object.path, grammar: GRAMMAR, layout: LAYOUT, encoding: 'UTF-8', mode, atRecord: false };
  const reader = new Reader({ ...job, target });
  try {
    const workbook = await openWorkbook(object, reader.wasm);
    const options = forTables(target.options, object);
    const { chosen, passedOver } = chooseSheets(workbook, options.sheet);
    const sheets = partsOf(workbook, chosen).map(
      (entry, index) => new SheetCells(workbook.parts, chosen[index]?.name ?? '', entry, rangeOf(options, object)),
    );
    await loadFormatsAndStrings(workbook);
    return await use({ reader, workbook, sheets, options, passedOver });
  } finally {
    reader.wasm.release();
  }
}
