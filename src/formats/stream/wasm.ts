/** Instances of the WebAssembly readers (wasm/), pooled: making one costs more than a small file does. */
import { readFileSync } from 'node:fs';
import { MB } from '../../limits.js';
import type { Doubt, Reading } from '../../rows/spelling/clues.js';
import type { CsvExports } from '../csv/exports.js';
import type { JsonExports } from '../json/exports.js';
import type { XmlExports } from '../xml/exports.js';
import type { Form, Mode, Op, Place, Status, Type } from './abi.js';
import type { Cause } from './cause.js';

// Node has WebAssembly, but its types come only with the DOM's.
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: { host: Host }) => { exports: Exports };
};

/** wasm/readers/host.ts */
export interface Host {
  resolveName(place: Place, at: number, length: number, parentAt: number, parentLength: number): number;
  rewrite(column: number, form: Form, at: number, length: number): number;
  vet(column: number, at: number, length: number): boolean;
  allows(column: number, doubt: Doubt, at: number, length: number): boolean;
  parseDouble(at: number, length: number): number;
  isExactDouble(at: number, length: number): boolean;
  example(column: number, at: number, length: number): void;
  invalid(cause: Cause, line: number, start: number, end: number, at: number, length: number, column: number): void;
  broken(cause: Cause, line: number, at: number, length: number): void;
  element(opens: number, closes: number, at: number, length: number, line: number): void;
  labelled(labelAt: number, labelLength: number, at: number, length: number, line: number, record: number): void;
}

/** wasm/readers/index.ts */
interface Exports extends CsvExports, JsonExports, XmlExports {
  memory: { buffer: ArrayBuffer };
  reset(
    mode: Mode,
    capture: boolean,
    checkAll: boolean,
    refuseUnknown: boolean,
    utc: boolean,
    maxDepth: number,
    firstLine: number,
  ): void;
  keep(length: number): number;
  allocate(length: number): number;
  addColumn(
    type: Type,
    flags: number,
    allowedKinds: number,
    precision: number,
    scale: number,
    position: number,
  ): number;
  addCondition(parent: number, op: Op, column: number, bits: bigint, at: number, length: number): number;
  setConstants(at: number, length: number, fields: number, asText: boolean): void;
  resumeAt(records: number): void;
  setGiven(
    kindsFromText: boolean,
    decimal: number,
    thousands: number,
    nullText: number,
    nullLength: number,
    dateFormat: boolean,
    timestampFormat: boolean,
  ): void;
  setReadingRules(column: number, accepted: Reading, assumed: Reading, signs: number, currency: number): void;
  useText(lineBreak: number, length: number, dropsCr: boolean): void;
  extendInput(length: number): number;
  parse(pastLimit: number, atEof: boolean, overflowed: boolean): Status;
  guess(atEof: boolean, anyway: boolean): number;
  pending(): number;
  line(): number;
  records(): number;
  emptyRows(): number;
  seenKinds(column: number): number;
  seenClues(column: number): number;
  seenCurrency(column: number): number;
  outputStart(): number;
  outputLength(): number;
  takeOutput(): number;
  appendRow(length: number): number;
  beginCells(): void;
  setCell(column: number, at: number, length: number): void;
  endCells(): void;
}

const POOL_SIZE = 16;
/** Memory never shrinks, so an instance that has met a huge record is not kept. */
const POOLED_BYTES = 4 * MB;

let compiled: object | undefined;
const idle: Wasm[] = [];

export class Wasm {
  readonly exports: Exports;
  #host: Host;
  #memory = Buffer.alloc(0);

  private constructor(host: Host) {
    this.#host = host;
    compiled ??= new WebAssembly.Module(readFileSync(new URL('readers.wasm', import.meta.url)));
    this.exports = new WebAssembly.Instance(compiled, {
      host: {
        resolveName: (...args) => this.#host.resolveName(...args),
        rewrite: (...args) => this.#host.rewrite(...args),
        vet: (...args) => this.#host.vet(...args),
        allows: (...args) => this.#host.allows(...args),
        parseDouble: (...args) => this.#host.parseDouble(...args),
        isExactDouble: (...args) => this.#host.isExactDouble(...args),
        example: (...args) => this.#host.example(...args),
        invalid: (...args) => this.#host.invalid(...args),
        broken: (...args) => this.#host.broken(...args),
        element: (...args) => this.#host.element(...args),
        labelled: (...args) => this.#host.labelled(...args),
      },
    }).exports;
  }

  static acquire(host: Host): Wasm {
    const wasm = idle.pop() ?? new Wasm(host);
    wasm.#host = host;
    return wasm;
  }

  release(): void {
    if (idle.length < POOL_SIZE && this.memory.length <= POOLED_BYTES) idle.push(this);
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
