/**
 * The reference zstd decoder, as WebAssembly from the zstddec package. Its functions are called
 * directly, because the package's own wrapper ignores their error codes.
 */
import { ZSTDDecoder } from 'zstddec/stream';
import { KB, MB } from '../../limits.js';
import type { ByteSource } from '../source.js';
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
let shared: Libzstd | undefined;

async function library(): Promise<Libzstd> {
  await loader.init();
  shared ??= new WebAssembly.Instance(compiled, { env: { emscripten_notify_memory_growth() {} } }).exports;
  return shared;
}

/** WebAssembly memory never shrinks, so an instance that a large window has swollen is left to the collector. */
function release(zstd: Libzstd): void {
  if (zstd === shared && zstd.memory.buffer.byteLength > 48 * MB) shared = undefined;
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

/** The window that a frame's header asks for. A frame of one segment names none, and keeps all that it gives. */
function windowOf([, , , , flags, descriptor]: Uint8Array): number {
  if (flags === undefined || descriptor === undefined || flags & SINGLE_SEGMENT) return MAX_WINDOW;
  return Math.min(2 ** (10 + (descriptor >> 3)) * (1 + (descriptor & 7) / 8), MAX_WINDOW);
}

export async function* unzstd(chunks: AsyncIterable<Uint8Array>, source?: ByteSource): AsyncGenerator<Uint8Array> {
  const zstd = await library();
  const context = allocated(zstd.ZSTD_createDCtx());
  const structs = allocated(zstd.malloc(STRUCTS + 2 * STEP));
  const input = structs + STRUCTS;
  const output = input + STEP;
  // Views are made afresh, since growing the memory detaches them.
  const fields = (): Uint32Array => new Uint32Array(zstd.memory.buffer, structs, 6);
  let midFrame = true;
  let frame: { window: number; given: number } | undefined;
  try {
    for await (const chunk of chunks) {
      for (let at = 0; at < chunk.length; at += STEP) {
        const piece = chunk.subarray(at, at + STEP);
        new Uint8Array(zstd.memory.buffer).set(piece, input);
        fields().set([input, piece.length, 0]);
        for (let more = true; more; ) {
          frame ??= { window: windowOf(piece.subarray(fields()[2])), given: 0 };
          // The window's pages take memory only as they are filled.
          await source?.hold?.('zstd', Math.min(frame.window, 2 ** Math.ceil(Math.log2(frame.given + STEP))));
          fields().set([output, STEP, 0], 3);
          midFrame = checked(zstd.ZSTD_decompressStream(context, structs + 12, structs)) > 0;
          const [, , consumed = 0, , , produced = 0] = fields();
          frame.given += produced;
          if (!midFrame) frame = undefined;
          more = consumed < piece.length || (midFrame && produced === STEP);
          if (produced > 0) yield new Uint8Array(zstd.memory.buffer, output, produced).slice();
        }
      }
    }
    if (midFrame) throw new DamagedArchive(CUT_SHORT);
  } finally {
    zstd.ZSTD_freeDCtx(context);
    zstd.free(structs);
    release(zstd);
  }
}

/** Frames that are all in memory, and that expand to `size` bytes at most. */
export async function unzstdBlock(packed: Uint8Array, size: number): Promise<Uint8Array> {
  const zstd = await library();
  const input = allocated(zstd.malloc(packed.length + size + 1));
  try {
    new Uint8Array(zstd.memory.buffer).set(packed, input);
    const produced = checked(zstd.ZSTD_decompress(input + packed.length, size, input, packed.length));
    return new Uint8Array(zstd.memory.buffer, input + packed.length, produced).slice();
  } finally {
    zstd.free(input);
    release(zstd);
  }
}
