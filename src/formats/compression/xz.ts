/** Decompresses xz, of one stream or several in a row, with XZ Embedded as WebAssembly from the xz-decompress package. */
import { createRequire } from 'node:module';
import type { XzReadableStream } from 'xz-decompress';
import { MB } from '../../limits.js';
import type { ObjectBytes } from '../bytes.js';
import { CUT_SHORT, DAMAGED_OR_BAD_CHECKSUM, DamagedArchive, TRAILING_BYTES } from './damage.js';
import type { Intake } from './intake.js';

const HEADER = { bytes: 12, checkAt: 7, sha256: 0x0a };
/** That of `xz -9`, and the most that the decoder takes. Only as much of it is touched as has been unpacked. */
const LARGEST_DICTIONARY = 64 * MB;

const REPACK = 'If the file is whole, compress it again with no option of xz but -0 to -9.';

/**
 * A copy of the package decodes one file at a time, and makes the others wait. A scan that is held up would then hold
 * up every other, so each file gets its own copy. Its memory also goes when the file has been read.
 */
function loadDecoder(): typeof XzReadableStream {
  const require = createRequire(import.meta.url);
  const { XzReadableStream: Decoder } = require('xz-decompress');
  delete require.cache[require.resolve('xz-decompress')];
  return Decoder;
}

/** A copy that has read only a small file is kept for the next. Each block of an Avro file is one. */
let idle: typeof XzReadableStream | undefined;

export async function* unxz(intake: Intake, object: ObjectBytes): AsyncGenerator<Uint8Array> {
  const header = await intake.peek(HEADER.bytes);
  if (header.length < HEADER.bytes) throw new DamagedArchive(CUT_SHORT);
  if (header[HEADER.checkAt] === HEADER.sha256) throw new DamagedArchive('its checksum is SHA-256', REPACK);

  // The package's errors have no codes, so the cause is told by how far the input has got.
  let failure: unknown = new DamagedArchive(`${DAMAGED_OR_BAD_CHECKSUM}, or it uses a rare option`, REPACK);
  async function pull(controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    const { length } = await intake.peek(1).catch((error: unknown) => {
      failure = error;
      throw error;
    });
    if (length > 0) return controller.enqueue(await intake.take(length));
    failure = new DamagedArchive(`${CUT_SHORT}, or ${TRAILING_BYTES}`);
    controller.close();
  }
  const Decoder = idle ?? loadDecoder();
  idle = undefined;
  const reader = new Decoder(new ReadableStream({ pull }, { highWaterMark: 0 })).getReader();
  for (let unpacked = 0; ; ) {
    const { done, value } = await reader.read().catch(() => Promise.reject(failure));
    if (done && unpacked <= MB) idle = Decoder;
    if (done) return;
    unpacked += value.length;
    await object.hold?.('xz', Math.min(MB * Math.floor(unpacked / MB), LARGEST_DICTIONARY));
    if (value.length > 0) yield value;
  }
}
