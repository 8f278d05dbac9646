/**
 * The reference zstd decoder, as WebAssembly from the zstddec package. Its functions are called
 * directly, because the package's own wrapper ignores their error codes.
 */
import { ZSTDDecoder } from 'zstddec/stream';
import { KB, MB } from '../../limits.js';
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

// Node's type declarations leave WebAssembly to the browser's.
declare const WebAssembly: { Instance: new (module: unknown, imports: object) => { exports: Libzstd } };

const STEP = 256 * KB;
/** Input that a step leaves is copied again for the next, so it is given less than it could take. */
const INPUT_STEP = 64 * KB;
const SHARED_BYTES = 24 * MB;
/** The two structs of pointer, size and position that describe the input and the output. */
const STRUCTS = 24;
const MAX_WINDOW = 128 * MB;
const SINGLE_SEGMENT = 0x20;

let compiled: unknown;

class Loader extends ZSTDDecoder {
  // The package calls this unbound.
  override _init({ module }: { module: unknown }): void {
    compiled = module;
  }
}

const loader = new Loader();
/**
 * WebAssembly memory never shrinks, and is freed only with its instance. So an instance is shared by decoders that
 * need little between them, and is left to the collector once it has been outgrown.
 */
let shared: { zstd: Libzstd; inUse: number } | undefined;

/** An instance with room for so many bytes, until `release` is called. */
async function library(bytes: number): Promise<{ zstd: Libzstd; release(): void }> {
  await loader.init();
  if (!shared || (shared.inUse > 0 && shared.inUse + bytes > SHARED_BYTES)) {
    const { exports } = new WebAssembly.Instance(compiled, { env: { emscripten_notify_memory_growth() {} } });
    shared = { zstd: exports, inUse: 0 };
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
  if (result === -10) throw new DamagedArchive('it holds bytes that are not a zstd frame');
  if (result === -22) throw new DamagedArchive(BAD_CHECKSUM);
  if (result === -32) throw new DamagedArchive('it needs a dictionary', 'Compress it without one.');
  if (result === -16) {
    throw new DamagedArchive('its window is larger than the limit of 128 MB', 'Compress it with --long=27 or less.');
  }
  throw new DamagedArchive(`it is damaged (zstd error ${-result})`);
}

function allocated(pointer: number): number {
  if (pointer === 0) throw new Error('the zstd decoder is out of memory');
  return pointer;
}

/** The window that a frame's header asks for (RFC 8878, section 3.1.1.1), or the largest if the header is cut short. */
function windowOf(frame: Uint8Array): number {
  const [, , , , flags = 0, descriptor] = frame;
  if (descriptor === undefined) return MAX_WINDOW;
  // A frame to be skipped has another magic number, and no window.
  if (frame[0] !== 0x28) return 0;
  if (!(flags & SINGLE_SEGMENT))
    return Math.min(2 ** (10 + (descriptor >> 3)) * (1 + (descriptor & 7) / 8), MAX_WINDOW);
  // The window is the whole content, whose size follows the dictionary's id. A size of two bytes is stored less 256.
  const start = 5 + ((1 << (flags & 3)) >> 1);
  const end = start + (1 << (flags >> 6));
  const size = frame.subarray(start, end).reduceRight((sum, byte) => sum * 256 + byte, 0) + 256;
  return end > frame.length ? MAX_WINDOW : Math.min(size, MAX_WINDOW);
}

interface Decoder {
  /** The largest that it has room for. */
  window: number;
  /** Takes some of the input. `output` is a copy, and `ended` says that a frame ended with it. */
  step(input: Uint8Array): { consumed: number; output: Uint8Array; ended: boolean };
  close(): void;
}

async function decoderFor(window: number): Promise<Decoder> {
  const { zstd, release } = await library(window + 2 * STEP);
  const context = allocated(zstd.ZSTD_createDCtx());
  const structs = allocated(zstd.malloc(STRUCTS + 2 * STEP));
  const input = structs + STRUCTS;
  const output = input + STEP;
  // Views are made afresh, since growing the memory detaches them.
  const fields = (): Uint32Array => new Uint32Array(zstd.memory.buffer, structs, 6);
  return {
    window,
    step(piece) {
      new Uint8Array(zstd.memory.buffer).set(piece, input);
      fields().set([input, piece.length, 0, output, STEP, 0]);
      const ended = checked(zstd.ZSTD_decompressStream(context, structs + 12, structs)) === 0;
      const [, , consumed = 0, , , produced = 0] = fields();
      return { consumed, output: new Uint8Array(zstd.memory.buffer, output, produced).slice(), ended };
    },
    close() {
      zstd.ZSTD_freeDCtx(context);
      zstd.free(structs);
      release();
    },
  };
}

export async function* unzstd(chunks: AsyncIterable<Uint8Array>, source: ObjectBytes): AsyncGenerator<Uint8Array> {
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
        await source.hold?.('zstd', Math.min(decoder.window, 2 ** Math.ceil(Math.log2(given + STEP))));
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

/** Frames that are all in memory, and that expand to `size` bytes at most. */
export async function unzstdBlock(packed: Uint8Array, size: number): Promise<Uint8Array> {
  const { zstd, release } = await library(packed.length + size);
  const input = allocated(zstd.malloc(packed.length + size + 1));
  try {
    new Uint8Array(zstd.memory.buffer).set(packed, input);
    const produced = checked(zstd.ZSTD_decompress(input + packed.length, size, input, packed.length));
    return new Uint8Array(zstd.memory.buffer, input + packed.length, produced).slice();
  } finally {
    zstd.free(input);
    release();
  }
}
