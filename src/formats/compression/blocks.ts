/** Decodes single blocks of LZ4 and of Snappy, with the kernels that the Parquet reader has for its pages. */
import { Kernels } from '../parquet/kernels.js';
import { DamagedArchive } from './damage.js';

/** Gives a block's bytes, which are at most `room`. `history` is the output before it, to which it may refer. */
export type BlockDecoder = (packed: Buffer, room: number, history?: Buffer) => Buffer;

/** A varint of 32 bits takes at most this many bytes. */
const LONGEST_VARINT = 5;

export const damagedBlock = (): DamagedArchive => new DamagedArchive('it is damaged');

/** `run` is given addresses, and returns how many bytes it made, or -1. */
function decode(
  packed: Buffer,
  room: number,
  history: Buffer,
  run: (exports: Kernels['exports'], at: number, output: number) => number,
): Buffer {
  const kernels = Kernels.acquire();
  try {
    const at = kernels.exports.allocate(packed.length);
    const start = kernels.exports.allocate(history.length + room);
    kernels.memory.bytes.set(packed, at);
    kernels.memory.bytes.set(history, start);
    const length = run(kernels.exports, at, start + history.length);
    if (length < 0) throw damagedBlock();
    return Buffer.from(kernels.view({ at: start + history.length, length }));
  } finally {
    kernels.release();
  }
}

export const lz4Block: BlockDecoder = (packed, room, history = Buffer.alloc(0)) =>
  decode(packed, room, history, ({ unlz4 }, at, output) => unlz4(at, at + packed.length, output, room, history.length));

/** A Snappy block starts with the length that it gives. `bytes` is the length of that number. */
export function snappyLength(packed: Uint8Array): { length: number; bytes: number } | undefined {
  let length = 0;
  for (const [index, byte] of packed.subarray(0, LONGEST_VARINT).entries()) {
    length += (byte & 0x7f) * 2 ** (7 * index);
    if (byte < 0x80) return { length, bytes: index + 1 };
  }
  return undefined;
}

export const snappyBlock: BlockDecoder = (packed, room) => {
  const header = snappyLength(packed);
  if (!header || header.length > room) throw damagedBlock();
  const { length, bytes } = header;
  return decode(packed, length, Buffer.alloc(0), ({ unsnappy }, at, output) =>
    unsnappy(at + bytes, at + packed.length, output, length) ? length : -1,
  );
};
