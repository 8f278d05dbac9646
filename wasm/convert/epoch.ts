/** Spells a count of seconds since 1970 as ISO 8601. */
import { byteAt, COLON, DOT, MINUS, SPACE, ZERO } from '../bytes';
import { civil, takeApart } from '../rows/expression/calendar';
import { skipDigits } from './numbers';
import { allocateScratch } from './scratch';
import { moment, putPair } from './spelling/moment';

const DAYS_FROM_1970_TO_2000 = 10_957;
const SECONDS_PER_DAY: u64 = 86_400;
/** Enough for any second before the year 5000. */
const MOST_DIGITS: usize = 11;
const LETTER_Z: u32 = 0x5a;

/** Leaves the text in `moment`, or returns false. The count's last `places` digits are a fraction of a second. */
export function writeEpoch(p: usize, length: usize, places: usize): bool {
  const end = p + length;
  const point = skipDigits(p, end);
  const hasPoint = point < end && places === 0 && byteAt(point) === DOT && skipDigits(point + 1, end) === end;
  if ((point < end && !hasPoint) || point <= p + places || point - p - places > MOST_DIGITS) return false;
  let seconds: u64 = 0;
  for (; p < point - places; p++) seconds = seconds * 10 + (byteAt(p) - ZERO);
  if (hasPoint) p++;

  takeApart(i32(seconds / SECONDS_PER_DAY) - DAYS_FROM_1970_TO_2000);
  const inDay = u32(seconds % SECONDS_PER_DAY);
  const start = allocateScratch(32 + end - p);
  store<u8>(start, ZERO + civil.year / 1000);
  let to = putPair(start + 1, ZERO + ((civil.year / 100) % 10), civil.year % 100);
  to = putPair(putPair(to, MINUS, civil.month), MINUS, civil.day);
  to = putPair(putPair(putPair(to, SPACE, inDay / 3600), COLON, (inDay / 60) % 60), COLON, inDay % 60);
  if (p < end) store<u8>(to++, DOT);
  for (; p < end; p++) store<u8>(to++, byteAt(p));
  store<u8>(to, LETTER_Z);
  moment.at = start;
  moment.length = to + 1 - start;
  return true;
}
