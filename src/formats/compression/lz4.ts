/** LZ4's frame format, which the lz4 command writes: a descriptor, blocks that each follow their length, and a zero. */
import { createXXHash32, type IHasher } from 'hash-wasm';
import { KB } from '../../limits.js';
import type { ObjectBytes } from '../bytes.js';
import { damagedBlock, lz4Block } from './blocks.js';
import { BAD_CHECKSUM, DamagedArchive, TRAILING_BYTES, WRONG_SIZE } from './damage.js';
import { hadoopBlocks } from './hadoop.js';
import type { Intake } from './intake.js';

const MAGIC = 0x184d2204;
const SKIPPABLE = { magic: 0x184d2a50, mask: 0xfffffff0 };
const FLAG = { dictionary: 1, contentChecksum: 4, contentSize: 8, blockChecksum: 16, independent: 32 };
const VERSION = { mask: 0xc0, current: 0x40 };
/** By the code in the descriptor's second byte. */
const BLOCK_BYTES: Record<number, number> = { 4: 64 * KB, 5: 256 * KB, 6: 1024 * KB, 7: 4096 * KB };
/** Set in the length of a block that is stored as it is. */
const STORED = 2 ** 31;
/** How far back a block may refer. */
const HISTORY_BYTES = 64 * KB;
/** A block is held packed and unpacked, here and in the decoder's memory. */
const COPIES = 4;

const takeNumber = async (intake: Intake): Promise<number> => (await intake.take(4)).readUInt32LE();
const digestOf = (hasher: IHasher): number => Number.parseInt(hasher.digest(), 16);

let blockHasher: Promise<IHasher> | undefined;

async function hashOf(bytes: Buffer): Promise<number> {
  blockHasher ??= createXXHash32();
  return digestOf((await blockHasher).init().update(bytes));
}

async function takeDescriptor(intake: Intake): Promise<{ flags: number; blockBytes: number; size?: number }> {
  const [flags = 0, code = 0] = await intake.peek(2);
  const length = 2 + (flags & FLAG.contentSize ? 8 : 0) + (flags & FLAG.dictionary ? 4 : 0);
  const descriptor = await intake.take(length + 1);
  if ((((await hashOf(descriptor.subarray(0, length))) >> 8) & 0xff) !== descriptor[length])
    throw new DamagedArchive(BAD_CHECKSUM);
  const blockBytes = BLOCK_BYTES[code >> 4];
  if ((flags & VERSION.mask) !== VERSION.current || !blockBytes) throw damagedBlock();
  if (flags & FLAG.dictionary) throw new DamagedArchive('it needs a dictionary', 'Compress it without one.');
  return { flags, blockBytes, size: flags & FLAG.contentSize ? Number(descriptor.readBigUInt64LE(2)) : undefined };
}

async function* frame(intake: Intake, object: ObjectBytes): AsyncGenerator<Buffer> {
  const { flags, blockBytes, size } = await takeDescriptor(intake);
  await object.hold?.('lz4', COPIES * blockBytes);
  const content = flags & FLAG.contentChecksum ? await createXXHash32() : undefined;
  let history: Buffer = Buffer.alloc(0);
  let total = 0;
  for (let length = await takeNumber(intake); length !== 0; length = await takeNumber(intake)) {
    if (length % STORED > blockBytes) throw damagedBlock();
    const packed = await intake.take(length % STORED);
    if (flags & FLAG.blockChecksum && (await takeNumber(intake)) !== (await hashOf(packed)))
      throw new DamagedArchive(BAD_CHECKSUM);
    const block = length >= STORED ? packed : lz4Block(packed, blockBytes, history);
    if (!(flags & FLAG.independent))
      history = Buffer.concat([history, block.subarray(-HISTORY_BYTES)]).subarray(-HISTORY_BYTES);
    content?.update(block);
    total += block.length;
    yield block;
  }
  if (content && (await takeNumber(intake)) !== digestOf(content)) throw new DamagedArchive(BAD_CHECKSUM);
  if (size !== undefined && size !== total) throw new DamagedArchive(WRONG_SIZE);
}

/** Reads any number of frames, or else Hadoop's framing, whose files have the same extension. */
export async function* unlz4(intake: Intake, object: ObjectBytes): AsyncGenerator<Buffer> {
  const head = await intake.peek(4);
  if (head.length >= 4 && head.readUInt32LE() !== MAGIC) return yield* hadoopBlocks(intake, lz4Block, object);
  do {
    const magic = await takeNumber(intake);
    if (magic === MAGIC) yield* frame(intake, object);
    else if ((magic & SKIPPABLE.mask) !== SKIPPABLE.magic) throw new DamagedArchive(TRAILING_BYTES);
    else
      for (let left = await takeNumber(intake); left > 0; left -= HISTORY_BYTES)
        await intake.take(Math.min(left, HISTORY_BYTES));
  } while (!(await intake.isAtEnd()));
}
