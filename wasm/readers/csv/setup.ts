/** How the host sets the CSV reader up. src/formats/csv/exports.ts declares these. */
import { Syntax } from '../../../src/formats/stream/abi';
import { lines } from '../lines';
import { settings } from '../record';
import { dialect, isDump } from './dialect';
import { planDirectRows } from './direct';
import { allocateFields } from './fields';
import { forgetLabels } from './labels';
import { forgetRepeats } from './repeats';

export { setCsvLabels, watchCsvField } from './labels';
export { skipCsvLine } from './repeats';

export function useCsv(
  delimiter: usize,
  delimiterLength: usize,
  spaceAfter: bool,
  quote: u32,
  escaper: u32,
  width: i32,
  aligned: bool,
): void {
  settings.syntax = Syntax.Csv;
  dialect.delimiter = delimiter;
  dialect.delimiterLength = delimiterLength;
  dialect.spaceAfterDelimiter = spaceAfter;
  dialect.quote = quote;
  dialect.escaper = escaper;
  dialect.width = width;
  dialect.aligned = aligned;
  forgetRepeats();
  forgetLabels();
  lines.loneCrBreaks = !isDump();
  allocateFields();
}

export function setCsvRules(
  nullText: usize,
  nullLength: usize,
  comment: usize,
  commentLength: usize,
  skipEmpty: bool,
  pad: bool,
  trim: bool,
): void {
  dialect.nullText = nullText;
  dialect.nullLength = nullLength;
  dialect.comment = comment;
  dialect.commentLength = commentLength;
  dialect.skipEmptyRows = skipEmpty;
  dialect.padShortRows = pad;
  dialect.trimSpaces = trim;
  planDirectRows();
}
