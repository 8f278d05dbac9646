/**
 * Excel workbooks (Office Open XML). A workbook is a zip archive, and a sheet is one compressed stream in it, so each
 * workbook is read by one task. Rows are numbered as in their sheet.
 *
 * workbook.ts finds the sheets, parts.ts feeds their XML to wasm/readers/xlsx/, and pass.ts follows the rows that this
 * leaves on a tape. table.ts and body.ts apply the rules for CSV to those, and sample.ts and scan.ts use the rest.
 */
import { KB } from '../../limits.js';
import type { ObjectBytes } from '../bytes.js';
import type { Format } from '../format.js';
import { sampleWorkbook } from './sample.js';
import { scanWorkbook } from './scan.js';
import { settle, typeOf } from './types.js';

/** Excel keeps such a file beside a workbook that is open, and a folder is often uploaded with it. */
const isLockFile = ({ path, size }: ObjectBytes): boolean => size < KB && /\/~\$[^/]*$/.test(path);

export const xlsx: Format = {
  unit: 'row',
  hasHeader: true,
  // Even without types, only the rows show how many columns there are.
  samplesValues: () => true,
  settle,
  typeOf,
  sample: async (source, options, budget) =>
    isLockFile(source) ? { fields: [], rows: 0, detected: {} } : sampleWorkbook(source, options, budget),

  async open(source, target, { skim }, sink) {
    sink.divide({ parts: [] });
    return skim || isLockFile(source) ? { records: 0, lines: 0 } : scanWorkbook(source, target, sink);
  },

  read: () => Promise.reject(new Error('a workbook is never divided')),
};
