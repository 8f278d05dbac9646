/** The unread bytes of a range of a column chunk, whether they have all been fetched or come a window at a time. */
import type { Span } from '../../rows/module.js';
import type { Kernels } from './kernels.js';
import type { Room, Workspace } from './workspace.js';

export interface ChunkBytes {
  readonly left: number;
  /** Waits until `view` has at least the next `length` bytes, or all that are left. */
  prepare(length: number): Promise<void> | undefined;
  /** It must not be kept over an `await`. */
  view(): Buffer;
  skip(length: number): void;
  /** Passes the next bytes, and says where they are in the kernels' memory: in `room`, unless they were there already. */
  take(length: number, room: Room): Promise<Span> | Span;
}

export class FetchedBytes implements ChunkBytes {
  constructor(
    private readonly kernels: Kernels,
    private at: number,
    public left: number,
  ) {}

  prepare(): undefined {}

  view(): Buffer {
    return this.kernels.view({ at: this.at, length: this.left });
  }

  skip(length: number): void {
    this.at += length;
    this.left -= length;
  }

  take(length: number): Span {
    this.skip(length);
    return { at: this.at - length, length };
  }
}

interface Ahead {
  bytes: Promise<Buffer>;
  start: number;
  end: number;
}

/** It holds one window, and fetches the next meanwhile. */
export class WindowedBytes implements ChunkBytes {
  #held: Buffer = Buffer.alloc(0);
  #ahead?: Ahead;

  constructor(
    private readonly workspace: Workspace,
    /** Where the held bytes end. */
    private position: number,
    private readonly end: number,
    private readonly window: number,
  ) {}

  get left(): number {
    return this.#held.length + this.end - this.position;
  }

  #fetchAhead(): Ahead {
    if (!this.#ahead) {
      const [start, end] = [this.position, Math.min(this.position + this.window, this.end)];
      this.#ahead = { bytes: this.workspace.source.slice(start, end), start, end };
      // A failure matters only if the read gets that far.
      this.#ahead.bytes.catch(() => {});
    }
    return this.#ahead;
  }

  async #nextWindow(): Promise<Buffer> {
    const { bytes, start, end } = this.#fetchAhead();
    const unskipped = (await bytes).subarray(this.position - start);
    this.position = end;
    this.#ahead = undefined;
    return unskipped;
  }

  async prepare(length: number): Promise<void> {
    while (this.#held.length < length && this.position < this.end) {
      const more = await this.#nextWindow();
      this.#held = this.#held.length > 0 ? Buffer.concat([this.#held, more]) : more;
    }
  }

  view(): Buffer {
    return this.#held;
  }

  skip(length: number): void {
    this.position += Math.max(length - this.#held.length, 0);
    this.#held = this.#held.subarray(length);
    if (this.#ahead && this.position >= this.#ahead.end) this.#ahead = undefined;
  }

  async take(length: number, room: Room): Promise<Span> {
    const at = await room.reserve(length);
    for (let done = 0; done < length; ) {
      const wanted = length - done;
      if (this.#held.length > 0) {
        const piece = this.#held.subarray(0, wanted);
        this.workspace.kernels.memory.bytes.set(piece, at + done);
        this.skip(piece.length);
        done += piece.length;
      } else if (this.#ahead || wanted < this.window) {
        this.#held = await this.#nextWindow();
      } else {
        await this.workspace.download(this.position, this.position + wanted, at + done);
        this.skip(wanted);
        done = length;
      }
    }
    if (this.position < this.end) this.#fetchAhead();
    return { at, length };
  }
}
