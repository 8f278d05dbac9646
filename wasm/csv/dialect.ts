import { byteAt, equal } from '../bytes';

/** A byte that no input byte equals. */
export const NONE: u32 = 0x100;

export namespace dialect {
  export const delimiter: usize = 0;
  export const delimiterLength: usize = 0;
  export const spaceAfterDelimiter = false;
  export const quote: u32 = NONE;
  export const escaper: u32 = NONE;
  export const nullText: usize = 0;
  export const nullLength: usize = 0;
  export const comment: usize = 0;
  export const commentLength: usize = 0;
  export const width = 0;
  export const skipEmptyRows = false;
  export const padShortRows = false;
  export const trimSpaces = false;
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
