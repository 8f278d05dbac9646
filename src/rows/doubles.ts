/** A decimal's significant digits and the place of the first. */
function significant(number: string): string {
  const [, whole = '', fraction = '', exponent = '0'] = /^-?(\d+)(?:\.(\d*))?(?:e(.+))?$/i.exec(number) ?? [];
  const digits = whole + fraction;
  const first = digits.search(/[1-9]/);
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return first < 0 ? '0' : `${digits.slice(first, end)}e${whole.length - first + Number(exponent)}`;
}

/** Whether the nearest double prints as the same number. */
export function isExactDouble(number: string): boolean {
  const value = Number(number);
  const printed = String(value);
  return Number.isFinite(value) && (printed === number || significant(printed) === significant(number));
}
