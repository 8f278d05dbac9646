/**
 * Decompresses zstd with the reference decoder, as WebAssembly from the zstddec package. compress.ts uses another
 * package, since none for Node 20 both compresses and decompresses a stream in bounded memory.
 *
 * zstddec's own wrapper ignores the decoder's error codes. So this file takes the compiled module from a private method
 * of the wrapper and calls it directly, and package.json pins the package's exact version.
 */
import { ZSTDDecoder } from 'zstddec/stream';
import { S3FileError, SQLSTATE } from '../../errors.js';
import { KB, MB } from '../../limits.js';
import { instantiate } from '../../wasm.js';
import type { ObjectBytes } from '../bytes.js';
import { BAD_CHECKSUM, CUT_SHORT, DamagedArchive } from './damage.js';

interface Libzstd {
  memory: { buffer: ArrayBuffer };
  malloc(size: number): number;
  free(pointer: number): void;
  ZSTD_createDCtx(): number;
  ZSTD_freeDCtx(context: number): void;
  ZSTD_decompress(output: number, capacity: number, input: number, size: number): number;
  ZSTD_decompressStream(context: number, output: number, input: number): number;
}

/** The most that one step of a stream gives. */
const STEP = 256 * KB;
/** The input for one step. Whatever a step does not consume must be copied in again, so this is kept small. */
const INPUT_STEP = 64 * KB;
const SHARED_BYTES = 24 * MB;
/** ZSTD_inBuffer and ZSTD_outBuffer are each three 32-bit words: a pointer, a size and a position. */
const BUFFER_STRUCT = { words: 3, bytes: 12, position: 2 };
const MAX_WINDOW = 128 * MB;
const FRAME_MAGIC_FIRST_BYTE = 0x28;
const SINGLE_SEGMENT = 0x20;
/** From zstd_errors.h. A function that fails returns the negated code. */
const ERROR = { prefixUnknown: 10, windowTooLarge: 16, checksumWrong: 22, dictionaryWrong: 32 };

let compiled: object;

class Loader extends ZSTDDecoder {
  // The package calls this unbound.
  override _init({ module }: { module: object }): void {
    compiled = module;
  }
}

const loader = new Loader();
/**
 * WebAssembly memory never shrinks, and is freed only with its instance. So decoders share an instance for as long as
 * they need little memory in all, and an instance that has grown large is left to the garbage collector.
 */
let shared: { zstd: Libzstd; inUse: number } | undefined;

/** An instance with room for so many bytes, until `release` is called. */
async function library(bytes: number): Promise<{ zstd: Libzstd; release(): void }> {
  await loader.init();
  if (!shared || (shared.inUse > 0 && shared.inUse + bytes > SHARED_BYTES)) {
    const zstd = instantiate<Libzstd>(compiled, { env: { emscripten_notify_memory_growth() {} } });
    shared = { zstd, inUse: 0 };
  }
  const own = shared;
  own.inUse += bytes;
  return {
    zstd: own.zstd,
    release() {
      own.inUse -= bytes;
      if (own === shared && own.zstd.memory.buffer.byteLength > 2 * SHARED_BYTES) shared = undefined;
    },
  };
}

function checked(result: number): number {
  if (result >= 0) return result;
  if (result === -ERROR.prefixUnknown) throw new DamagedArchive('it holds bytes that are not a zstd frame');
  if (result === -ERROR.checksumWrong) throw new DamagedArchive(BAD_CHECKSUM);
  if (result === -ERROR.dictionaryWrong) throw new DamagedArchive('it needs a dictionary', 'Compress it without one.');
  if (result === -ERROR.windowTooLarge) {
    throw new DamagedArchive('its window is larger than the limit of 128 MB', 'Compress it with --long=27 or less.');
  }
  throw new DamagedArchive(`it is damaged (zstd error ${-result})`);
}

function allocated(pointer: number): number {
  if (pointer === 0) throw new S3FileError(SQLSTATE.outOfMemory, 'the s3file sidecar is out of memory');
  return pointer;
}

/** The window that a frame's header asks for (RFC 8878, section 3.1.1.1), or the largest if the header is cut short. */
function windowOf(frame: Uint8Array): number {
  const [, , , , flags = 0, descriptor] = frame;
  if (descriptor === undefined) return MAX_WINDOW;
  // A frame to be skipped has another magic number, and no window.
  if (frame[0] !== FRAME_MAGIC_FIRST_BYTE) return 0;
  if (!(flags & SINGLE_SEGMENT))
    return Math.min(2 ** (10 + (descriptor >> 3)) * (1 + (descriptor & 7) / 8), MAX_WINDOW);
  // The window is the whole content, whose size follows the dictionary's id. A two-byte size is stored minus 256, and
  // adding that to any size does no harm.
  const start = 5 + ((1 << (flags & 3)) >> 1);
  const end = start + (1 << (flags >> 6));
  const size = frame.subarray(start, end).reduceRight((sum, byte) => sum * 256 + byte, 0) + 256;
  return end > frame.length ? MAX_WINDOW : Math.min(size, MAX_WINDOW);
}

interface Decoder {
  /** The largest window that it has room for. */
  window: number;
  /** Takes some of the input. `output` is a copy, and `ended` says that a frame ended with it. */
  step(input: Uint8Array): { consumed: number; output: Uint8Array; ended: boolean };
  close(): void;
}

async function decoderFor(window: number): Promise<Decoder> {
  const { zstd, release } = await library(window + 2 * STEP);
  const context = allocated(zstd.ZSTD_createDCtx());
  const inStruct = allocated(zstd.malloc(2 * (BUFFER_STRUCT.bytes + STEP)));
  const outStruct = inStruct + BUFFER_STRUCT.bytes;
  const input = outStruct + BUFFER_STRUCT.bytes;
  const output = input + STEP;
  // Views are made afresh, since growing the memory detaches them.
  const wordsOf = (struct: number): Uint32Array => new Uint32Array(zstd.memory.buffer, struct, BUFFER_STRUCT.words);
  return {
    window,
    step(piece) {
      new Uint8Array(zstd.memory.buffer).set(piece, input);
      wordsOf(inStruct).set([input, piece.length, 0]);
      wordsOf(outStruct).set([output, STEP, 0]);
      const ended = checked(zstd.ZSTD_decompressStream(context, outStruct, inStruct)) === 0;
      const consumed = wordsOf(inStruct)[BUFFER_STRUCT.position] ?? 0;
      const produced = wordsOf(outStruct)[BUFFER_STRUCT.position] ?? 0;
      return { consumed, output: new Uint8Array(zstd.memory.buffer, output, produced).slice(), ended };
    },
    close() {
      zstd.ZSTD_freeDCtx(context);
      zstd.free(inStruct);
      release();
    },
  };
}

export async function* unzstd(chunks: AsyncIterable<Uint8Array>, object: ObjectBytes): AsyncGenerator<Uint8Array> {
  let decoder: Decoder | undefined;
  let atFrameStart = true;
  let given = 0;
  try {
    for await (const chunk of chunks) {
      for (let at = 0, more = chunk.length > 0; more; ) {
        const piece = chunk.subarray(at, at + INPUT_STEP);
        if (decoder && atFrameStart && windowOf(piece) > decoder.window) {
          decoder.close();
          decoder = undefined;
        }
        decoder ??= await decoderFor(windowOf(piece));
        // The window's pages take memory only as they are filled.
        await object.hold?.('zstd', Math.min(decoder.window, 2 ** Math.ceil(Math.log2(given + STEP))));
        const { consumed, output, ended } = decoder.step(piece);
        at += consumed;
        given += output.length;
        atFrameStart = ended;
        more = at < chunk.length || (!ended && output.length === STEP);
        if (output.length > 0) yield output;
      }
    }
    if (!decoder || !atFrameStart) throw new DamagedArchive(CUT_SHORT);
  } finally {
    decoder?.close();
  }
}

/**
 * Decompresses frames that are all in memory into `page`, and returns how many bytes they gave. Both are given as
 * functions, because they may be views of WebAssembly memory that grows, and so detaches them, while this one waits.
 */
export async function unzstdBlock(compressed: () => Uint8Array, page: () => Uint8Array): Promise<number> {
  const [inputBytes, capacity] = [compressed().length, page().length];
  const { zstd, release } = await library(inputBytes + capacity);
  let input = 0;
  try {
    input = allocated(zstd.malloc(inputBytes + capacity + 1));
    const output = input + inputBytes;
    new Uint8Array(zstd.memory.buffer).set(compressed(), input);
    const produced = checked(zstd.ZSTD_decompress(output, capacity, input, inputBytes));
    page().set(new Uint8Array(zstd.memory.buffer, output, produced));
    return produced;
  } finally {
    zstd.free(input);
    release();
  }
}
