/**
 * Hadoop's framing of Snappy and LZ4, as in Spark's part-0.csv.snappy. A block is its unpacked length, and then one or
 * more compressed pieces, each after its own length. There is no magic number, no checksum and no mark at the end.
 */
import { LIMITS, MB } from '../../limits.js';
import type { ObjectBytes } from '../bytes.js';
import { type BlockDecoder, damagedBlock, snappyBlock } from './blocks.js';
import { DamagedArchive } from './damage.js';
import type { Intake } from './intake.js';

const LENGTH_BYTES = 4;
/** A piece and what it gives are each held once as they are, and once in the decoder's memory. */
const COPIES = 2;

async function takeLength(intake: Intake): Promise<number> {
  const length = (await intake.take(LENGTH_BYTES)).readUInt32BE();
  if (length <= LIMITS.recordBytes) return length;
  throw new DamagedArchive(`it is damaged, or has a block larger than the limit of ${LIMITS.recordBytes / MB} MB`);
}

export async function* hadoopBlocks(intake: Intake, decode: BlockDecoder, object: ObjectBytes): AsyncGenerator<Buffer> {
  do {
    for (let left = await takeLength(intake); left > 0; ) {
      const length = await takeLength(intake);
      await object.hold?.(hadoopBlocks, COPIES * (length + left));
      const piece = decode(await intake.take(length), left);
      if (piece.length === 0) throw damagedBlock();
      left -= piece.length;
      yield piece;
    }
  } while (!(await intake.isAtEnd()));
}

export const unsnappy = (intake: Intake, object: ObjectBytes): AsyncGenerator<Buffer> =>
  hadoopBlocks(intake, snappyBlock, object);
