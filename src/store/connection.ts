/**
 * A keep-alive connection to a store. It receives into a few buffers, which it reuses.
 *
 * Node's own streams allocate for every 64 KB. At a gigabyte a second, collecting that garbage
 * cost more than parsing the bytes did.
 */
import net from 'node:net';
import tls from 'node:tls';
import { KB } from '../limits.js';
import { TIMEOUT_MS } from './failures.js';

export interface Address {
  protocol: string;
  hostname: string;
  port?: number;
}

const SLAB_BYTES = 256 * KB;
/** Room for a whole TLS record. */
const MIN_ROOM_BYTES = 32 * KB;
/** Stores close a connection that has been idle for about five seconds or more. */
const IDLE_MS = 4000;
const MAX_IDLE = 64;
const MAX_SPARE_SLABS = 16;

/** Slabs whose bytes have all been taken. A slow reader of many connections would otherwise need new ones all the time. */
const spareSlabs: ArrayBufferLike[] = [];
const takeSlab = (): Buffer => Buffer.from(spareSlabs.pop() ?? Buffer.allocUnsafeSlow(SLAB_BYTES).buffer);

const idle = new Map<string, Set<Connection>>();

export class Connection {
  readonly #idleSet: Set<Connection>;
  readonly #socket: net.Socket;
  readonly #timer: NodeJS.Timeout;
  /** Received and not yet taken. */
  readonly #queue: Buffer[] = [];
  #slab = takeSlab();
  #filled = 0;
  /** What `take` last returned. */
  #lent?: Buffer;
  #paused = false;
  #ended?: Error;
  #wake?: () => void;

  private constructor({ protocol, hostname: host, port }: Address, idleSet: Set<Connection>) {
    const onread = { buffer: () => this.#room(), callback: (length: number) => this.#receive(length) };
    const options = { host, port: port ?? (protocol === 'https:' ? 443 : 80), onread };
    this.#idleSet = idleSet;
    this.#socket =
      protocol === 'https:'
        ? tls.connect({ ...options, servername: net.isIP(host) ? undefined : host })
        : net.connect(options);
    this.#socket.setNoDelay();
    this.#socket.on('error', (error) => this.close(error));
    this.#socket.on('end', () => this.close(new Error('the store closed the connection')));
    this.#socket.on('timeout', () => this.close());
    // The time limit applies only while we wait for the store, not while the consumer is too busy to take its bytes.
    this.#timer = setTimeout(() => this.#wake && this.close(new Error('timed out')), TIMEOUT_MS).unref();
  }

  static to(address: Address): Connection {
    const key = `${address.protocol}${address.hostname}:${address.port}`;
    const idleSet = idle.get(key) ?? new Set();
    idle.set(key, idleSet);
    const [kept] = idleSet;
    if (!kept) return new Connection(address, idleSet);
    idleSet.delete(kept);
    kept.#socket.setTimeout(0).ref();
    return kept;
  }

  /** Gives a slab back, unless something in it is still to be read. */
  #recycle(slab: ArrayBufferLike): void {
    const isInUse = [this.#slab, this.#lent, ...this.#queue].some((bytes) => bytes?.buffer === slab);
    if (!isInUse && spareSlabs.length < MAX_SPARE_SLABS) spareSlabs.push(slab);
  }

  #room(): Buffer {
    if (SLAB_BYTES - this.#filled < MIN_ROOM_BYTES) {
      const full = this.#slab.buffer;
      this.#slab = takeSlab();
      this.#recycle(full);
      this.#filled = 0;
    }
    return this.#slab.subarray(this.#filled);
  }

  /** Returns whether to go on reading. TLS may deliver a little more all the same. */
  #receive(length: number): boolean {
    const last = this.#queue.at(-1);
    const adjoins = last?.buffer === this.#slab.buffer;
    const start = adjoins ? (this.#queue.pop()?.byteOffset ?? 0) : this.#filled;
    this.#filled += length;
    this.#queue.push(this.#slab.subarray(start, this.#filled));
    // Bytes that arrive on an idle connection answer no request.
    if (this.#idleSet.has(this)) this.close();
    this.#paused = !this.#wake && this.#queue.length > 1;
    this.#wake?.();
    return !this.#paused;
  }

  write(text: string): void {
    this.#socket.write(text, 'latin1');
  }

  /** At most `maxBytes` bytes, which are overwritten after the next call. Throws once the connection has ended. */
  async take(maxBytes: number): Promise<Buffer> {
    const used = this.#lent?.buffer;
    this.#lent = undefined;
    if (used) this.#recycle(used);
    for (;;) {
      const next = this.#queue.shift();
      if (next) {
        if (next.length > maxBytes) this.#queue.unshift(next.subarray(maxBytes));
        this.#lent = next.subarray(0, maxBytes);
        return this.#lent;
      }
      if (this.#ended) throw this.#ended;
      await this.#more();
    }
  }

  async #more(): Promise<void> {
    if (this.#paused) this.#socket.resume();
    this.#paused = false;
    this.#timer.refresh();
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
    });
    this.#wake = undefined;
  }

  /** Puts back the end of what `take` last gave. */
  putBack(rest: Buffer): void {
    if (rest.length > 0) this.#queue.unshift(rest);
  }

  /** Keeps the connection for another request. */
  release(): void {
    if (this.#ended || this.#paused || this.#queue.length > 0 || this.#idleSet.size >= MAX_IDLE) this.close();
    else {
      this.#idleSet.add(this);
      this.#socket.setTimeout(IDLE_MS).unref();
    }
  }

  close(why = new Error('closed')): void {
    this.#ended ??= why;
    this.#idleSet.delete(this);
    clearTimeout(this.#timer);
    this.#socket.destroy();
    this.#wake?.();
  }
}
