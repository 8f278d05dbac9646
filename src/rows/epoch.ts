/** Reads timestamps that are counts from 1970. */

/** How many of a unit's decimals make a microsecond. */
const DECIMALS: Record<string, number> = { epoch_s: 6, epoch_ms: 3, epoch_us: 0 };

const SECONDS_OF_YEAR_1 = -62_135_596_800;
const SECONDS_OF_YEAR_10000 = 253_402_300_800;

export const isEpoch = (format: string | undefined): boolean => Object.hasOwn(DECIMALS, format?.toLowerCase() ?? '');

/** A function from a count to its ISO spelling in UTC, without a zone; or to `undefined` if it is no such count. */
export function epochReader(format: string): (value: string) => string | undefined {
  const decimals = DECIMALS[format.toLowerCase()] ?? 0;
  return (value) => {
    const [, minus, whole, fraction = ''] = /^(-?)(\d{1,18})(?:\.(\d{1,9}))?$/.exec(value.trim()) ?? [];
    if (whole === undefined) return undefined;
    const nanoseconds = BigInt(minus + whole + fraction.padEnd(decimals + 3, '0').slice(0, decimals + 3));
    const part = ((nanoseconds % 1_000_000_000n) + 1_000_000_000n) % 1_000_000_000n;
    const seconds = Number((nanoseconds - part) / 1_000_000_000n);
    if (seconds < SECONDS_OF_YEAR_1 || seconds >= SECONDS_OF_YEAR_10000) return undefined;
    return `${new Date(seconds * 1000).toISOString().slice(0, 19)}.${String(part).padStart(9, '0')}`;
  };
}
