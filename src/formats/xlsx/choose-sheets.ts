/** Finds the sheets that the `sheet` argument stands for. Excel allows neither `*` nor `?` in a sheet's name. */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { listOf } from '../match.js';
import type { Sheet, Workbook } from './workbook.js';

export const isPattern = (sheet: string | undefined): sheet is string => sheet !== undefined && /[*?]/.test(sheet);

/** Excel ignores the case of names too. */
const loose = (name: string): string => name.normalize().toLowerCase();

/** Excel allows 31 characters. */
const LONGEST_MATCHED = 255;

/** After a mismatch only the latest `*` takes one more character, so no pattern takes long. */
function matches(pattern: string[], name: string[]): boolean {
  let [at, star, starEnd] = [0, -1, 0];
  for (let index = 0; index < name.length; ) {
    if (pattern[at] === '*') [star, starEnd] = [at++, index];
    else if (pattern[at] === '?' || pattern[at] === name[index]) [at, index] = [at + 1, index + 1];
    else if (star >= 0) [at, index] = [star + 1, ++starEnd];
    else return false;
  }
  return pattern.slice(at).every((character) => character === '*');
}

export const namesOf = (sheets: Sheet[]): string[] => sheets.map(({ name }) => name);

export const sheetsText = ({ sheets }: Workbook): string => `Its sheets are ${listOf(namesOf(sheets))}.`;

/** `passedOver` are the hidden sheets that a pattern matches. Only its name reads such a sheet. */
export function chooseSheets(workbook: Workbook, wanted: string | undefined): { chosen: Sheet[]; passedOver: Sheet[] } {
  const { sheets, parts } = workbook;
  const lacks = (what: string, hint?: string): S3FileError =>
    new S3FileError(SQLSTATE.invalidParameter, `${parts.path} has no ${what}`, {
      detail: sheets.length > 0 ? sheetsText(workbook) : undefined,
      hint,
    });
  const only = (sheet: Sheet | undefined, what: string): { chosen: Sheet[]; passedOver: Sheet[] } => {
    if (!sheet) throw lacks(what, sheets.length > 0 ? 'Pass one of their names as sheet.' : undefined);
    return { chosen: [sheet], passedOver: [] };
  };
  if (wanted === undefined)
    return only(
      sheets.find(({ isHidden }) => !isHidden),
      'visible sheet of cells',
    );

  const exact = sheets.find(({ name }) => name === wanted);
  if (exact || !isPattern(wanted)) {
    const similar = sheets.find(({ name }) => loose(name).trim() === loose(wanted).trim());
    return only(exact ?? similar, `sheet ${quoted(wanted)}`);
  }
  const pattern = [...loose(wanted)];
  const matching = sheets.filter(({ name }) => name.length <= LONGEST_MATCHED && matches(pattern, [...loose(name)]));
  const chosen = matching.filter(({ isHidden }) => !isHidden);
  if (chosen.length === 0)
    throw lacks(`visible sheet that matches ${quoted(wanted)}`, 'In a pattern, * is any text and ? is one character.');
  return { chosen, passedOver: matching.filter(({ isHidden }) => isHidden) };
}
