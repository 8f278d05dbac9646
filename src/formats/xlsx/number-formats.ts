/** Tells from a cell's number format whether its number is a date, a time or a length of time. */
import type { ZipEntry } from '../compression/zip.js';
import { Shown } from './abi.js';
import type { Parts, Tag } from './parts.js';

/** The formats that a workbook uses by number alone. Those from 27 on, except 45 to 47, are East Asian and Thai. */
const BUILT_IN: [first: number, last: number, Shown][] = [
  [14, 17, Shown.Date],
  [18, 21, Shown.Time],
  [22, 22, Shown.DateAndTime],
  [27, 31, Shown.Date],
  [32, 33, Shown.Time],
  [34, 36, Shown.Date],
  [45, 45, Shown.Time],
  [46, 46, Shown.Elapsed],
  [47, 47, Shown.Time],
  [50, 58, Shown.Date],
  [71, 74, Shown.Date],
  [75, 76, Shown.Time],
  [77, 77, Shown.DateAndTime],
  [78, 78, Shown.Time],
  [79, 79, Shown.Elapsed],
  [80, 80, Shown.Time],
  [81, 81, Shown.Date],
];

/** Excel allows 255 characters. */
const LONGEST_CODE = 1000;
/** Quoted text, an escaped character, padding, and a colour, a condition or a locale in brackets. */
const LITERALS = /"[^"]*"?|[\\_*].|\[(?!(?:h+|m+|s+)\])[^\]]*\]?/gis;
/** The letters of a date's parts in any calendar, and ISO's T and Z. A word with others, such as Standard, is a name. */
const CODES = /^[ymdhsabegtz]+$/;

export function shownBy(code: string): Shown {
  const sections = code.slice(0, LONGEST_CODE).replace(LITERALS, '').toLowerCase().split(';');
  // A unit such as m that was left unquoted stands beside the digits of a number.
  const hasDigits = (section: string): boolean => /[0#?]|general/.test(section.replace(/(s\]?)[.,]0+/, '$1'));
  const moments = sections.filter((section) => section.includes('yy') || !hasDigits(section)).join();
  if (moments.includes('[')) return Shown.Elapsed;
  const letters = moments.replace(/am\/pm|a\/p/g, 'h').replace(/[a-z]+/g, (word) => (CODES.test(word) ? word : ''));
  const hasTime = /[hs]/.test(letters);
  // An m is a minute only beside hours or seconds.
  if (/[dy]|mmm|aaa/.test(letters) || (!hasTime && letters.includes('m')))
    return hasTime ? Shown.DateAndTime : Shown.Date;
  return hasTime ? Shown.Time : Shown.Number;
}

/** A Shown for each of the workbook's cell formats, which a cell names by its place among them. */
export async function readCellFormats(parts: Parts, entry: ZipEntry): Promise<Uint8Array> {
  const defined = new Map<number, Shown>();
  const used: number[] = [];
  let list: 'numFmts' | 'cellXfs' | undefined;
  let choiceDepth = Number.POSITIVE_INFINITY;
  const numberOf = ({ attribute }: Tag): number => Number(attribute('numFmtId') ?? 0);
  const enter = (name: typeof list) => (): void => {
    list = name;
  };
  await parts.visit(entry, {
    numFmts: enter('numFmts'),
    cellXfs: enter('cellXfs'),
    // Named styles and conditional formats have elements of the same names.
    cellStyleXfs: enter(undefined),
    dxfs: enter(undefined),
    extLst(tag) {
      if (tag.depth === 1) list = undefined;
    },
    // Some programs give a format twice: as a Choice for themselves, and as a Fallback for all others.
    Choice({ depth }) {
      choiceDepth = depth;
    },
    Fallback() {
      choiceDepth = Number.POSITIVE_INFINITY;
    },
    numFmt(tag) {
      if (list === 'numFmts') defined.set(numberOf(tag), shownBy(tag.attribute('formatCode') ?? ''));
    },
    xf(tag) {
      if (list === 'cellXfs' && tag.depth <= choiceDepth) used.push(numberOf(tag));
    },
  });
  const builtIn = (id: number): Shown =>
    BUILT_IN.find(([first, last]) => id >= first && id <= last)?.[2] ?? Shown.Number;
  return Uint8Array.from(used, (id) => defined.get(id) ?? builtIn(id));
}
