// Runs a format's reader in this process, over bytes in memory.
import { isUtf8 } from 'node:buffer';
import * as assert from 'uvu/assert';
import { S3FileError } from '../../dist/errors.js';
import { blankTarget } from '../../dist/formats/format.js';
import { AS_TEXT } from '../../dist/rows/copy.js';

const WIDTHS = { bool: 1, int2: 2, int4: 4, int8: 8, float4: 4, float8: 8, date: 4, timestamp: 8, timestamptz: 8 };
const BINARY = [...Object.keys(WIDTHS), 'text', 'varchar', 'numeric', 'time', 'uuid', 'bytea'];

export function sourceOf(bytes, chunkSize = () => 64 * 1024) {
  return {
    path: 's3://mybucket/memory',
    size: bytes.length,
    sequential: () => false,
    slice: async (start, end) => Buffer.from(bytes.subarray(start, end)),
    async *stream(start, end) {
      for (let at = start; at < end; ) {
        const chunk = Buffer.from(bytes.subarray(at, Math.min(at + chunkSize(), end)));
        at += chunk.length;
        yield chunk;
      }
    },
  };
}

export function columnOf(name, { type, typmod = -1, container }, more) {
  const binary = !container && BINARY.includes(type);
  return { name, type, typmod, container, binary, used: true, send: true, inferred: false, ...more };
}

export const targetOf = (options, columns, more) => ({ ...blankTarget(options), columns, ...more });

function textOf(bytes) {
  assert.ok(isUtf8(bytes) && !bytes.includes(0), `not text that PostgreSQL can hold: ${bytes.toString('hex')}`);
  return bytes.toString();
}

function binaryValue(bytes, { type, typmod, binary }) {
  assert.ok(binary, `${type} has no binary form`);
  if (type === 'text' || type === 'varchar') {
    assert.ok(typmod < 0 || [...textOf(bytes)].length <= typmod - 4, 'text is too long for its column');
    return textOf(bytes);
  }
  assert.is(bytes.length, type === 'numeric' ? 8 + 2 * bytes.readUInt16BE() : (WIDTHS[type] ?? bytes.length));
  if (type === 'numeric') for (let at = 8; at < bytes.length; at += 2) assert.ok(bytes.readUInt16BE(at) < 10000);
  return bytes.toString('hex');
}

/** Asserts that a batch is as src/rows/copy.ts describes, and gives `{values, line, cause, raw}` or `{partial}` for each row. */
function decode(batch, { columns, capture }, firstLine) {
  let rest = Buffer.from(batch.bytes);
  const take = (length) => {
    assert.ok(length >= 0 && length <= rest.length, 'a row overruns its batch');
    const taken = rest.subarray(0, length);
    rest = rest.subarray(length);
    return taken;
  };
  const partialField = () => {
    const length = take(4).readInt32BE();
    return length === -1 ? null : take(length).toString('hex');
  };
  const sent = columns.filter((column) => column.send);
  const rows = Array.from({ length: batch.rows }, () => {
    if (batch.partial) return { partial: Array.from({ length: take(2).readInt16BE() }, partialField) };
    const extra = take(2).readInt16BE() - sent.length;
    assert.ok(extra === 0 || extra === 1, 'a row has the wrong number of fields');
    const values = sent.map((column) => {
      const length = take(4).readInt32BE();
      if (length === -1) return null;
      if (length < AS_TEXT) return binaryValue(take(length), column);
      assert.ok(extra, 'a row with a text field has no origin');
      return textOf(take(length - AS_TEXT));
    });
    if (!extra) return { values };
    const origin = take(take(4).readInt32BE());
    const end = 8 + origin.readUInt32BE(4);
    assert.ok(end <= origin.length && (capture || end === 8), 'an origin is malformed');
    const [cause, raw] = [textOf(origin.subarray(8, end)), textOf(origin.subarray(end))];
    return { values, line: firstLine + origin.readUInt32BE(), cause, raw };
  });
  assert.is(rest.length, 0, 'a batch has more bytes than its rows');
  return rows;
}

export function refusal(error) {
  if (!(error instanceof S3FileError)) throw error;
  return { sqlstate: error.sqlstate, message: error.message };
}

/** Reads in ranges of `split` bytes, one after another. With `guess`, each is first read from a guessed start. */
export async function readAll(format, source, target, { split = source.size + 2, guess = false } = {}) {
  const rows = [];
  let lines = 0;
  let division;
  const sink = {
    divide: (given) => (division = given),
    rows: async (batch) => decode(batch, target, lines).map((row) => rows.push(row)),
    notice() {},
    guessed() {},
  };
  const doubtful = { ...sink, rows: async (batch) => decode(batch, target, 0) };
  const audit = format.audit?.(target.options);
  try {
    let outcome = await format.open(source, target, { end: Math.min(split, source.size), skim: false }, sink);
    for (let start = division.from; ; start += split) {
      if (outcome.unsettled) return { rows, unsettledAt: outcome.records };
      audit?.part(outcome);
      lines += outcome.lines;
      if (start === undefined || start >= source.size || outcome.overrun === undefined) break;
      const part = { start, end: Math.min(start + split, source.size), detail: division.detail };
      if (guess) await format.read(source, target, part, doubtful).catch(refusal);
      outcome = await format.read(source, target, { ...part, skip: outcome.overrun }, sink);
    }
    audit?.endOfFile({ path: source.path, size: source.size, whole: true });
    return { rows };
  } catch (error) {
    return { rows, error: { ...refusal(error), line: error.line === undefined ? undefined : lines + error.line } };
  }
}
