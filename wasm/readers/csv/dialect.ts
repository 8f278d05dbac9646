import { byteAt, equal } from '../../bytes';

/** A byte that no input byte equals. */
export const NONE: u32 = 0x100;

export namespace dialect {
  export let delimiter: usize = 0;
  export let delimiterLength: usize = 0;
  export let spaceAfterDelimiter = false;
  /** Fields are set apart by runs of spaces, and `delimiter` is one byte that never occurs. */
  export let aligned = false;
  export let quote: u32 = NONE;
  export let escaper: u32 = NONE;
  export let nullText: usize = 0;
  export let nullLength: usize = 0;
  export let comment: usize = 0;
  export let commentLength: usize = 0;
  export let width = 0;
  export let skipEmptyRows = false;
  export let padShortRows = false;
  export let trimSpaces = false;
}

/** With an escape and no quote, the file is a text dump of COPY or MySQL. */
export function isDump(): bool {
  return dialect.quote === NONE && dialect.escaper !== NONE;
}

export function isDelimiter(p: usize): bool {
  return equal(p, dialect.delimiter, dialect.delimiterLength);
}

/** A space or a tab that is not the delimiter. */
export function isPadding(p: usize): bool {
  const c = byteAt(p);
  return (c === 0x20 || c === 0x09) && !isDelimiter(p);
}

export function isComment(start: usize): bool {
  return dialect.commentLength > 0 && equal(start, dialect.comment, dialect.commentLength);
}

/** Whether only delimiters and spaces, and with `orQuoted` empty quotes, lie between the two. */
export function isBare(p: usize, end: usize, orQuoted: bool): bool {
  while (p < end) {
    if (isDelimiter(p)) p += dialect.delimiterLength;
    else if (isPadding(p)) p++;
    else if (
      orQuoted &&
      byteAt(p) === dialect.quote &&
      byteAt(p + 1) === dialect.quote &&
      byteAt(p + 2) !== dialect.quote
    )
      p += 2;
    else return false;
  }
  return true;
}
