/**
 * S3 orders keys by their UTF-8 bytes, and JavaScript orders strings by UTF-16 units. A "sort key"
 * holds one character for each byte, so that `<` and `sort()` give S3's order.
 */
export const toSortKey = (key: string): string => (isAscii(key) ? key : Buffer.from(key).toString('latin1'));
export const fromSortKey = (sortKey: string): string =>
  isAscii(sortKey) ? sortKey : Buffer.from(sortKey, 'latin1').toString();

const isAscii = (text: string): boolean => !/[\u0080-\uffff]/.test(text);

/** The least sort key after `sortKey`. */
export const justAfter = (sortKey: string): string => `${sortKey}\0`;

/** A sort key after all that start with `prefix`: UTF-8 has no byte 0xFF. */
export const pastPrefix = (prefix: string): string => `${prefix}\xff`;

/** The index of the first entry that is not below `bound`. */
export function lowerBound(sorted: string[], bound: string): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] as string) < bound) low = middle + 1;
    else high = middle;
  }
  return low;
}
