/** What a value could be read as with nothing lost. Inference and the check of later values both ask here. */
import { Form, Kind } from '../../src/formats/stream/abi';
import { byteAt, DOT, isDigit, MINUS } from '../bytes';
import { isExactDouble } from './host';
import { parsed, parseInteger, skipDigits } from './numbers';
import { atEnd, begin, take, takeWord } from './spelling/cursor';
import { written } from './spelling/number';

const LARGEST_EXACT_INTEGER: i64 = 1 << 53;
const LONGEST_NUMBER: usize = 1000;

export function kindOfInteger(p: usize, length: usize): Kind {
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

/** For the number last read by `readDigits`. One with a zero in front is a code. */
export function kindOfWritten(): Kind {
  if (written.leadingZero || written.exponentDigits > 3 || written.length > LONGEST_NUMBER) return Kind.Text;
  return written.decimals < 0 && written.exponentDigits < 0 ? kindOfInteger(written.at, written.length) : Kind.Decimal;
}

/** For `NaN`, `Inf` and `Infinity`. Any other value is Kind.Text. */
export function kindOfNonFinite(p: usize, length: usize): Kind {
  begin(p, length);
  const word = take(MINUS) ? takeWord('infinity inf ') : takeWord('infinity inf nan ');
  return word === 0 || !atEnd() ? Kind.Text : word === 1 ? Kind.Infinite : Kind.Decimal;
}

/** For a cell that is not plain text. */
export function kindOfForm(form: Form, p: usize, length: usize): Kind {
  if (form === Form.JsonNumber) return kindOfJsonNumber(p, length);
  if (form === Form.JsonBool) return Kind.Bool;
  if (form === Form.Base64) return Kind.Bytes;
  return form === Form.JsonValue || form === Form.JsonWithNaN || form === Form.XmlFragment ? Kind.Json : Kind.Text;
}
