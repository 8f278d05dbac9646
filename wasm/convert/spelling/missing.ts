/** The words that stand for NULL among numbers, dates and booleans. */
import { equal, spells } from '../../bytes';
import { given } from '../conventions';

export function isNullString(p: usize, length: usize): bool {
  return i32(length) === given.nullLength && equal(p, given.nullText, length);
}

export function isMissing(p: usize, length: usize): bool {
  if (given.nullLength >= 0) return isNullString(p, length);
  if (length === 2) return spells(p, 'NA') || spells(p, '\\N');
  return length === 3 ? spells(p, 'N/A') : length === 4 && (spells(p, 'NULL') || spells(p, 'null'));
}
