/** Instances of the WebAssembly readers (wasm/), pooled: making one costs more than a small file does. */
import { MB } from '../../limits.js';
import type { Doubt } from '../../rows/spelling/clues.js';
import { wasmLoader } from '../../wasm.js';
import type { Form, Place } from './abi.js';
import type { Cause } from './cause.js';
import type { Exports, SetUp } from './exports.js';

/** wasm/convert/host.ts */
export interface ConversionHost {
  rewrite(column: number, form: Form, at: number, length: number): number;
  isUnambiguous(column: number, at: number, length: number): boolean;
  allows(column: number, doubt: Doubt, at: number, length: number): boolean;
  parseDouble(at: number, length: number): number;
  isExactDouble(at: number, length: number): boolean;
}

/** wasm/readers/host.ts */
export interface ReaderHost {
  resolveName(place: Place, at: number, length: number, parentAt: number, parentLength: number): number;
  example(column: number, at: number, length: number): void;
  invalidRecord(
    cause: Cause,
    line: number,
    recordStart: number,
    recordEnd: number,
    faultAt: number,
    faultLength: number,
    faultColumn: number,
  ): void;
  brokenFile(cause: Cause, line: number, faultAt: number, faultLength: number): void;
  element(opens: number, closes: number, at: number, length: number, line: number): void;
  labelled(labelAt: number, labelLength: number, at: number, length: number, line: number, record: number): void;
}

/** The functions through which a set-up function gets its arguments. See wasm/convert/arguments.ts. */
interface ArgumentImports {
  argument(nameAt: number, nameLength: number): number;
  copyArgument(nameAt: number, nameLength: number, to: number): void;
}

type Argument = number | boolean | string | Uint8Array | undefined;

const POOL_SIZE = 16;
/** Memory never shrinks, so an instance that has met a huge record is not kept. */
const POOLED_BYTES = 4 * MB;

const instantiate = wasmLoader<Exports, { host: ConversionHost & ReaderHost & ArgumentImports }>(
  new URL('readers.wasm', import.meta.url),
);
/** The names of arguments are constants in the module, so each has the same address in all instances. */
const argumentNames = new Map<number, string>();
const idle: Wasm[] = [];

export class Wasm {
  readonly exports: Exports;
  /** Whoever uses the instance sets these before it can call them. */
  converter!: ConversionHost;
  reader!: ReaderHost;
  #memory = Buffer.alloc(0);
  #arguments: object = {};

  private constructor() {
    this.exports = instantiate({
      host: {
        argument: (nameAt, nameLength) => {
          const value = this.#argument(nameAt, nameLength);
          return typeof value === 'string' || typeof value === 'object'
            ? Buffer.byteLength(value)
            : Number(value ?? -1);
        },
        copyArgument: (nameAt, nameLength, to) => {
          const value = this.#argument(nameAt, nameLength);
          if (typeof value === 'string') this.memory.write(value, to);
          else if (typeof value === 'object') this.memory.set(value, to);
        },
        resolveName: (...args) => this.reader.resolveName(...args),
        rewrite: (...args) => this.converter.rewrite(...args),
        isUnambiguous: (...args) => this.converter.isUnambiguous(...args),
        allows: (...args) => this.converter.allows(...args),
        parseDouble: (...args) => this.converter.parseDouble(...args),
        isExactDouble: (...args) => this.converter.isExactDouble(...args),
        example: (...args) => this.reader.example(...args),
        invalidRecord: (...args) => this.reader.invalidRecord(...args),
        brokenFile: (...args) => this.reader.brokenFile(...args),
        element: (...args) => this.reader.element(...args),
        labelled: (...args) => this.reader.labelled(...args),
      },
    });
  }

  static acquire(): Wasm {
    return idle.pop() ?? new Wasm();
  }

  release(): void {
    if (idle.length < POOL_SIZE && this.memory.length <= POOLED_BYTES) idle.push(this);
  }

  call<Arguments extends object, Result>(setUp: SetUp<Arguments, Result>, named: NoInfer<Arguments>): Result {
    this.#arguments = named;
    return setUp.call(named);
  }

  #argument(nameAt: number, nameLength: number): Argument {
    let name = argumentNames.get(nameAt);
    if (name === undefined) {
      name = this.memory.toString('utf16le', nameAt, nameAt + 2 * nameLength);
      argumentNames.set(nameAt, name);
    }
    if (!(name in this.#arguments)) throw new Error(`the readers asked for an unknown argument, ${name}`);
    return (this.#arguments as Record<string, Argument>)[name];
  }

  /** Any call may grow the memory, which empties older views of it. */
  get memory(): Buffer<ArrayBuffer> {
    if (this.#memory.length === 0) this.#memory = Buffer.from(this.exports.memory.buffer);
    return this.#memory;
  }

  text(at: number, length: number): string {
    return this.memory.toString('utf8', at, at + length);
  }

  /** Copies bytes into the room that `allocate` makes for them. Returns their address and length. */
  put(content: string | Uint8Array, allocate: (length: number) => number = this.exports.keep): [number, number] {
    const bytes = typeof content === 'string' ? Buffer.from(content) : content;
    const at = allocate(bytes.length);
    this.memory.set(bytes, at);
    return [at, bytes.length];
  }
}
