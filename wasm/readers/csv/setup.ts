/** How the host sets the CSV reader up. src/formats/csv/exports.ts describes the arguments. */
import { Syntax } from '../../../src/formats/stream/abi';
import { boolArgument, intArgument, lengthOfArgument, textArgument } from '../../convert/arguments';
import { lines } from '../lines';
import { settings } from '../record';
import { dialect, isDump, NONE } from './dialect';
import { planDirectRows } from './direct';
import { allocateFields } from './fields';
import { planIndexedRecords } from './indexed';
import { forgetLabels } from './labels';
import { forgetRepeats } from './repeats';

export { setCsvLabels, watchCsvField } from './labels';
export { skipCsvLine } from './repeats';

function byteArgument(name: string): u32 {
  return lengthOfArgument(name) > 0 ? load<u8>(textArgument(name)) : NONE;
}

export function useCsv(): void {
  settings.syntax = Syntax.Csv;
  dialect.delimiter = textArgument('delimiter');
  dialect.delimiterLength = lengthOfArgument('delimiter');
  dialect.spaceAfterDelimiter = boolArgument('spaceAfterDelimiter');
  dialect.aligned = boolArgument('aligned');
  dialect.quote = byteArgument('quote');
  dialect.escaper = byteArgument('escape');
  dialect.nullText = textArgument('nullString');
  dialect.nullLength = lengthOfArgument('nullString');
  dialect.comment = textArgument('comment');
  dialect.commentLength = lengthOfArgument('comment');
  dialect.width = intArgument('width');
  dialect.skipEmptyRows = boolArgument('skipEmptyRows');
  dialect.padShortRows = boolArgument('padShortRows');
  dialect.trimSpaces = boolArgument('trimSpaces');
  lines.loneCrBreaks = !isDump();
  forgetRepeats();
  forgetLabels();
  allocateFields();
  planDirectRows(boolArgument('computes'));
  planIndexedRecords(boolArgument('hasBitmask'));
}
