/** Puts what the readers found wrong into words, with the argument that would mend it. */
import { isUtf8 } from 'node:buffer';
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { LIMITS, MB } from '../../limits.js';
import { MISSED_BY_SAMPLE, NOT_IN_TABLE } from '../match.js';
import { Cause } from './cause.js';

export const NAME_THE_ENCODING = "Name the file's encoding, as in encoding => 'windows-1252' or encoding => 'UTF-16'.";

export const NAME_THE_RECORDS =
  "Pass the key that holds the records in records, or records => '.' to read each document as one row.";
export const NAME_THE_ROWS = 'Name the element that is a row in row_element.';

export interface Finding {
  cause: Cause;
  /** The bytes that the cause is about, and a few after them. */
  near: Buffer;
  /** How many of those bytes it is about; for a CSV row, how many fields that has. */
  length: number;
  column?: string;
  width?: number;
  encoding: string;
  intoTable?: boolean;
}

export function recordTooLarge(): S3FileError {
  return new S3FileError(SQLSTATE.limitExceeded, `a record is larger than the limit of ${LIMITS.recordBytes / MB} MB`, {
    hint: 'Check the format and line_break. If one JSON document holds all the rows, give their path in records.',
  });
}

/** Text that PostgreSQL can hold, with every byte that it cannot written as `\xNN`. */
export function printable(bytes: Buffer): string {
  if (isUtf8(bytes) && !bytes.includes(0)) return bytes.toString();
  const hex = (run: string): string => Buffer.from(run, 'latin1').toString('hex').replace(/../g, '\\x$&');
  return bytes
    .toString('latin1')
    .replace(
      /\0|[\xc2-\xdf][\x80-\xbf]?|[\xe0-\xef][\x80-\xbf]{0,2}|[\xf0-\xf4][\x80-\xbf]{0,3}|[\x80-\xff]/g,
      (run) => {
        const character = Buffer.from(run, 'latin1');
        return run !== '\0' && isUtf8(character) ? character.toString() : hex(run);
      },
    );
}

export function explain({ cause, near, length, column = '', width, encoding, intoTable }: Finding): S3FileError {
  const subject = quoted(printable(near.subarray(0, length)));
  const context = quoted(near.toString().split(/[\0\r\n]/, 1)[0] || near.toString('utf8', 0, 1), 24);
  const opening = quoted(near.toString('utf8', 0, length), 24);
  const fields = `the row has ${length} ${length === 1 ? 'field' : 'fields'}, not ${width}`;
  const malformed = (message: string, hint?: string): S3FileError =>
    new S3FileError(SQLSTATE.badFileFormat, message, { hint });
  const badText = (message: string, hint?: string): S3FileError =>
    new S3FileError(SQLSTATE.badEncoding, message, { hint });
  const quoting =
    "If quotes are ordinary characters here, pass quote => ''; if a backslash escapes them, escape => '\\'.";
  const nesting = "Pass nested => 'json' to read nested and repeated children as jsonb.";

  if (near[0] === 0x23 && (cause === Cause.ShortRow || cause === Cause.LongRow)) {
    return malformed(fields, "It begins with #. If that marks comments, pass comment => '#'.");
  }
  switch (cause) {
    case Cause.Encoding:
      return badText(`byte 0x${near.toString('hex', 0, 1)} is not valid in encoding ${encoding}`, NAME_THE_ENCODING);
    case Cause.Nul:
      return badText(
        `there is a NUL, which text cannot hold, or a byte that is not valid in encoding ${encoding}`,
        NAME_THE_ENCODING,
      );
    case Cause.Surrogate:
      return badText(
        `the escape ${near.toString('utf8', 0, 6)} in ${quoted(column)} is not a character that text can hold`,
      );
    case Cause.Misfit:
      return new S3FileError(
        SQLSTATE.invalidText,
        `${subject} does not fit the type inferred for column ${quoted(column)}`,
        { hint: MISSED_BY_SAMPLE },
      );
    case Cause.UnknownField:
      if (intoTable)
        return new S3FileError(SQLSTATE.undefinedColumn, `the table has no column for field ${subject}`, {
          hint: NOT_IN_TABLE,
        });
      return malformed(`field ${subject} has no column, because the sample missed it`, MISSED_BY_SAMPLE);
    case Cause.RepeatedField:
      return malformed(`${subject} gives column ${quoted(column)} a second value`);
    case Cause.ShortRow:
      return malformed(
        fields,
        'The file may have been cut off. If this line begins a footer, pass skip_footer. To fill missing last fields with NULL, pass pad_short_rows => true.',
      );
    case Cause.LongRow:
      return malformed(
        fields,
        'Look for a delimiter in a value without quotes. If the header is not the first line, pass skip_rows; if this line begins a footer, skip_footer; if the fields are split wrongly, delimiter.',
      );
    case Cause.UnclosedQuote:
      return malformed(`the quote that opens ${context} is not closed`, quoting);
    case Cause.TextAfterQuote:
      return malformed(`the quote that opens ${context} is not closed at the end of its field`, quoting);
    case Cause.JsonSyntax:
      return malformed(`invalid JSON at ${context}`);
    case Cause.JsonCutOff:
      return malformed('the JSON ends in the middle of a value', 'The file may have been cut off.');
    case Cause.NotAnObject:
      return malformed(
        `the record that begins ${context} is not a JSON object`,
        'To read each line as it is, use txt_load.',
      );
    case Cause.NoRecords:
      return malformed(
        'the document has no array at the path given in records',
        "For an object whose values are the records, end the path with *, as in records => 'data.*'.",
      );
    case Cause.NotAnArray:
      return malformed(`the record that begins ${context} is not an array, as the first ones are`);
    case Cause.LongerThanHeader:
      return malformed('the array has more elements than the header has names');
    case Cause.Comment:
      return malformed(`invalid JSON at ${context}: JSON has no comments`);
    case Cause.StrayComma:
      return malformed('invalid JSON: a comma has no value after it, or none before it');
    case Cause.BesideRecords:
      return malformed(`the file began as a wrapper around its records, but ${context} follows them`, NAME_THE_RECORDS);
    case Cause.SecondDocument:
      return malformed(
        `the file began as one document that holds all the records, but ${context} follows it`,
        NAME_THE_RECORDS,
      );
    case Cause.XmlSyntax:
      return malformed(`invalid XML at ${context}`);
    case Cause.XmlCutOff:
      return malformed('the XML ends in the middle of an element', 'The file may have been cut off.');
    case Cause.XmlMismatch:
      return malformed(`the end tag ${subject} does not match its start tag`);
    case Cause.NestedChild:
      return malformed(`child ${subject} has elements nested in it`, nesting);
    case Cause.RepeatedChild:
      return malformed(`child ${subject} is repeated`, nesting);
    case Cause.OwnText:
      return malformed('the row has text of its own', `Pass include_text => true to read it. ${nesting}`);
    case Cause.BesideRows:
      return malformed(`${context} lies outside the elements that were taken for the rows`, NAME_THE_ROWS);
    case Cause.NotAnEntry:
      return malformed(
        `the line that begins ${opening} does not have the fields of this log`,
        'The file may have been cut off. If it is another kind of file, leave it out with a glob.',
      );
    case Cause.NotAnItem:
      return malformed(`the record that begins ${opening} is not like the first of this DynamoDB export`);
    case Cause.NotAnAttribute:
      return malformed(`the value that begins ${opening} is not one of DynamoDB's, such as {"S": "text"}`);
    case Cause.TooDeep:
      return new S3FileError(SQLSTATE.limitExceeded, `nesting is deeper than the limit of ${LIMITS.depth} levels`);
    default:
      return new S3FileError(SQLSTATE.internal, `unknown cause ${cause}`);
  }
}
