/** What a value could be read as with nothing lost. Inference and the check of later values both ask here. */
import { Form, Kind } from '../src/formats/stream/abi';
import { byteAt, DOT, isDigit, MINUS, PLUS, ZERO } from './bytes';
import { parseInstant } from './dates';
import { isExactDouble } from './host';
import { parseBoolWord, parsed, parseInteger, skipDigits } from './numbers';

const LARGEST_EXACT_INTEGER: i64 = 1 << 53;

function kindOfInteger(p: usize, length: usize): Kind {
  if (length <= 15) return Kind.Integer;
  if (!parseInteger(p, length, i64.MAX_VALUE)) return Kind.Decimal;
  return parsed.bits <= LARGEST_EXACT_INTEGER && parsed.bits >= -LARGEST_EXACT_INTEGER
    ? Kind.Integer
    : Kind.WideInteger;
}

function kindOfJsonNumber(p: usize, length: usize): Kind {
  const end = p + length;
  const digits = p + usize(byteAt(p) === MINUS);
  if (!isDigit(byteAt(digits))) return Kind.Double;
  const point = inline.always(skipDigits(digits, end));
  if (point === end) return kindOfInteger(p, length);
  // Any 15 digits survive a double.
  if (end - digits <= 16 && byteAt(point) === DOT && skipDigits(point + 1, end) === end) return Kind.Double;
  return isExactDouble(p, length) ? Kind.Double : Kind.Decimal;
}

/** `1E5` could be a code, so an exponent counts only after a point or with a sign. */
function isExponent(p: usize, end: usize, afterPoint: bool): bool {
  const signed = byteAt(p + 1) === PLUS || byteAt(p + 1) === MINUS;
  const digits = p + 1 + usize(signed);
  return (
    (byteAt(p) | 0x20) === 0x65 &&
    (signed || afterPoint) &&
    digits < end &&
    end - digits <= 3 &&
    skipDigits(digits, end) === end
  );
}

/** For CSV, where only its spelling tells a number from text. */
export function kindOfText(p: usize, length: usize): Kind {
  const end = p + length;
  const digits = p + usize(byteAt(p) === MINUS);
  let stop = skipDigits(digits, end);
  const whole = stop - digits;
  const padded = whole > 1 && byteAt(digits) === ZERO;
  if (stop === end) {
    const negativeZero = digits > p && byteAt(digits) === ZERO;
    return whole === 0 || padded || negativeZero || length > 1000 ? Kind.Text : kindOfInteger(p, length);
  }
  const pointed = byteAt(stop) === DOT && stop + 1 < end && isDigit(byteAt(stop + 1));
  if (pointed) stop = skipDigits(stop + 1, end);
  if ((pointed || whole > 0) && !padded && length <= 1000 && (stop === end || isExponent(stop, end, pointed)))
    return Kind.Decimal;
  return parseBoolWord(p, length) ? Kind.Bool : parseInstant(p, length, 6);
}

export function kindOfForm(form: Form, p: usize, length: usize): Kind {
  if (form === Form.JsonNumber) return kindOfJsonNumber(p, length);
  if (form === Form.JsonBool) return Kind.Bool;
  return form === Form.JsonValue || form === Form.JsonWithNaN || form === Form.XmlFragment ? Kind.Json : Kind.Text;
}
