/** Settles whether a column's dates have the day or the month first. Other columns are no evidence. */
import type { Doubted, Evidence, Verdict } from './evidence.js';

function provedOrder(column: Evidence): Doubted['proved_date_order'] {
  // Month-first dates with slashes say nothing about dates with points.
  const dotsDisagree = column.has('EitherDotted') && !column.has('DottedMonthFirst');
  if (column.has('MonthFirst')) return column.has('DayFirst') || dotsDisagree ? 'both' : 'MDY';
  return column.has('DayFirst') ? 'DMY' : undefined;
}

/** Those who write dates with points put the day first. */
const isDotted = (column: Evidence): boolean => column.has('EitherDotted') && !column.has('EitherOrder');

export function settleDates(column: Evidence): Verdict {
  const proved = provedOrder(column);
  const order = proved ?? (isDotted(column) ? 'DMY' : undefined);
  return { spelling: { date_order: order === 'both' ? undefined : order }, doubts: { proved_date_order: proved } };
}
