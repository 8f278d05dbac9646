/** Decides whether a file has a header, from what the caller asked for and from its first line. */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import type { Options } from '../../options.js';
import { keyMatcher } from '../match.js';
import { columnNames } from '../names.js';
import { mostly } from './cells.js';
import { isClearHeader, judgeLine } from './header.js';
import type { HeadRecord } from './records.js';

const isNumbered = (name: string): boolean => /^column_\d+$/.test(name);

/** Whether the columns that a scan wants are those that this line would give as a header. */
function namesWanted({ fields }: HeadRecord, wanted: string[], { tableColumns }: Options): boolean {
  const find = keyMatcher(wanted, tableColumns);
  const found = new Set([...fields, ...columnNames(fields, false)].map((name) => find(name)?.column));
  const isFound = (name: string): boolean => found.has(wanted.indexOf(name));
  const named = wanted.filter((name) => !isNumbered(name));
  return named.length > 0 ? mostly(named, isFound) : wanted.every(isFound);
}

function headerError(path: string, first: HeadRecord, cause: string): S3FileError {
  return new S3FileError(SQLSTATE.badFileFormat, `${path}, line ${first.line + 1}: ${cause}`, {
    detail: `The line is ${quoted(first.text)}.`,
    hint: 'Pass header => true if it names the columns, or header => false if it is a row.',
  });
}

export function hasHeader(first: HeadRecord, below: HeadRecord[], path: string, options: Options): boolean {
  const { wanted = [], listed } = options;
  if (options.given.includes('header')) return options.header;
  if (wanted.length > 0 && namesWanted(first, wanted, options)) return true;

  // Such columns come from files with no header, and in a file of text alone nothing else would show that.
  if (wanted.length > 0 && wanted.every((name, index) => name === `column_${index + 1}`)) {
    if (!first.fields.some((cell) => /\p{L}/u.test(cell)) || !isClearHeader(first, below)) return false;
    throw headerError(path, first, 'this line looks like a header, but the columns are those of a file with none');
  }

  const verdict = judgeLine(first, below);
  if (verdict === 'unsure') throw headerError(path, first, 'cannot tell whether this line is a header or a row');
  if (verdict === 'row' && wanted.length > 0 && !listed)
    throw headerError(path, first, 'this line looks like a row, but the columns are those of a file with a header');
  return verdict === 'names';
}
