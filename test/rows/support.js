// Puts rows through the operators in this process, and reads what they send.
import { instantiateOperators } from '../../dist/rows/builder.js';
import { AS_TEXT, NO_CONSTANTS } from '../../dist/rows/copy.js';
import { ModuleMemory } from '../../dist/rows/module.js';
import { Operators } from '../../dist/rows/operators.js';

const exports = instantiateOperators();

export const column = (type, index) => ({ type, op: 'column', column: index });
export const constant = (type, value) => ({ type, op: 'constant', value: String(value) });
export const call = (name, argument, filter) => ({ function: name, argument, filter });
export const aggregateOf = (groups, aggregates, where) => ({ aggregate: { groups, aggregates, where, notNull: [] } });

export function decimal(text) {
  const [whole, fraction = ''] = text.split('.');
  return { digits: BigInt(whole + fraction), scale: fraction.length };
}

export function decimalText({ digits, scale }) {
  const text = String(digits < 0n ? -digits : digits).padStart(scale + 1, '0');
  return `${digits < 0n ? '-' : ''}${text.slice(0, text.length - scale)}${scale ? '.' : ''}${text.slice(text.length - scale)}`;
}

function numericText(bytes) {
  const [count, weight, sign, scale] = [0, 2, 4, 6].map((at) => bytes.readInt16BE(at));
  let digits = 0n;
  for (let index = 0; index < count; index++) digits = digits * 10_000n + BigInt(bytes.readInt16BE(8 + 2 * index));
  const zeros = scale + 4 * (weight + 1 - count);
  digits = zeros >= 0 ? digits * 10n ** BigInt(zeros) : digits / 10n ** BigInt(-zeros);
  return decimalText({ digits: sign ? -digits : digits, scale });
}

const READERS = {
  text: String,
  bool: (bytes) => BigInt(bytes[0]),
  numeric: numericText,
  float8: (bytes) => bytes.readDoubleBE(),
  sum: (bytes) =>
    decimalText({ digits: (bytes.readBigInt64BE() << 64n) + bytes.readBigUInt64BE(8), scale: bytes.readInt16BE(16) }),
};
const readInteger = (bytes) => (bytes.length === 8 ? bytes.readBigInt64BE() : BigInt(bytes.readIntBE(0, bytes.length)));

/** Each row's values, without its origin. A numeric comes as its text. */
function decode({ bytes, rows }, types) {
  const buffer = Buffer.from(bytes);
  let at = 0;
  const field = (type) => {
    const length = buffer.readInt32BE(at);
    at += 4 + (Math.max(length, 0) % AS_TEXT);
    if (length < 0) return null;
    const content = buffer.subarray(at - (length % AS_TEXT), at);
    return length >= AS_TEXT ? { asText: String(content) } : (READERS[type] ?? readInteger)(content);
  };
  return Array.from({ length: rows }, () => {
    const count = buffer.readInt16BE(at);
    at += 2;
    return Array.from({ length: count }, (_, index) => field(types[index] ?? 'text')).slice(0, types.length);
  });
}

function stateType({ function: name, argument }) {
  if (name === 'count') return 'int8';
  return name === 'sum' && !argument.type.startsWith('float') ? 'sum' : argument.type;
}

/** One read. `ordinary` and `partial` collect the rows that it sends, and `held` is the most memory that it asked for. */
export function start(types, more = {}, producer = {}) {
  const columns = types.map((type) => ({ name: type, type, typmod: -1, binary: true, used: true, send: true }));
  exports.resetHeap();
  const target = { columns, constants: NO_CONSTANTS, capture: false, checkAll: false, ...more };
  const operators = new Operators(exports, target, producer);
  if (more.deleted) operators.setDeleted(new ModuleMemory(exports).put(more.deleted, exports.lastingBytes), 0);
  const { groups = [], aggregates = [] } = more.aggregate ?? {};
  const partialTypes = [...groups.map(({ type }) => type), ...aggregates.map(stateType)];
  let position = 0;
  const read = { operators, ordinary: [], partial: [], held: 0 };
  const outlet = {
    async rows(rows) {
      for (const row of decode(rows, rows.partial ? partialTypes : types))
        read[rows.partial ? 'partial' : 'ordinary'].push(row);
    },
    hold(_, bytes) {
      read.held = Math.max(read.held, bytes);
    },
  };
  read.add = async (rows, batchRows = operators.capacity) => {
    for (let first = 0; first < rows.length; first += batchRows) {
      const batch = rows.slice(first, first + batchRows);
      for (const index of types.keys()) {
        operators.clearVector(index);
        for (const [row, values] of batch.entries()) operators.setValue(index, row, values[index]);
      }
      operators.open(batch.length, position);
      position += batch.length;
      if (operators.consume()) await operators.drain(outlet);
    }
  };
  read.finish = () => operators.finish(outlet).then(() => read);
  return read;
}

export async function run(types, rows, more, batchRows) {
  const read = start(types, more);
  await read.add(rows, batchRows);
  return read.finish();
}
