/** Bit-packing, for booleans, levels and a dictionary's indices. */
import type { Output } from '../../writing/output.js';
import { putVarint } from './thrift.js';

/** Packs the values, lowest bit first, and pads them to whole groups of eight. `bitWidth` is 16 at most. */
export function putBits(output: Output, values: Uint8Array | Uint16Array, bitWidth: number): void {
  let at = output.claim(Math.ceil(values.length / 8) * bitWidth);
  const { bytes } = output;
  let pending = 0;
  let bits = 0;
  for (let index = 0; index < values.length; index++) {
    pending |= (values[index] as number) << bits;
    for (bits += bitWidth; bits >= 8; bits -= 8, pending >>>= 8) bytes[at++] = pending;
  }
  for (; at < output.length; pending = 0) bytes[at++] = pending;
}

/** Parquet's hybrid encoding, as one run: a repeated value if all are equal, and otherwise bit-packed. */
export function putRun(output: Output, values: Uint8Array | Uint16Array, bitWidth: number): void {
  const first = values[0] ?? 0;
  let same = 0;
  while (same < values.length && values[same] === first) same++;
  // A run starts with its length, and with a lowest bit that says whether it is bit-packed.
  if (same === values.length) {
    putVarint(output, same * 2);
    for (let shift = 0; shift < bitWidth; shift += 8) output.byte(first >>> shift);
  } else {
    putVarint(output, Math.ceil(values.length / 8) * 2 + 1);
    putBits(output, values, bitWidth);
  }
}
