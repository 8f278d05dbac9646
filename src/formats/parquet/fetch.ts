/** Gets the bytes of column chunks: small ones together with their neighbours, large ones a window at a time. */
import { KB, MB } from '../../limits.js';
import type { ObjectBytes } from '../bytes.js';
import { bufferOf } from './cursor.js';
import type { Chunk, Footer } from './footer.js';

/** What one part aims to hold of the file at once. */
const BUDGET = 32 * MB;
const SMALLEST_WINDOW = 64 * KB;
const LARGEST_WINDOW = 4 * MB;
/** Unwanted bytes that are cheaper to fetch than another request. */
const GAP = 64 * KB;
const LONGEST_SPAN = 8 * MB;
const AT_ONCE = 8;

interface Span {
  start: number;
  end: number;
  /** Present if they came with the footer. */
  bytes?: Uint8Array;
}

export interface FetchPlan {
  /** Fetched whole before any row is read. */
  spans: Span[];
  /** The step in which a chunk outside the spans is read. */
  window: number;
  /** Bytes held at once. */
  memory: number;
}

const sizeOf = (spans: Span[]): number => spans.reduce((sum, { start, end }) => sum + end - start, 0);

/** With `sequential`, every request costs the whole file, so no gap is too wide. */
export function planFetch(chunks: Chunk[], tail: Footer['tail'], sequential: boolean): FetchPlan {
  const share = Math.max(Math.floor(BUDGET / chunks.length), SMALLEST_WINDOW);
  const whole = sizeOf(chunks) <= BUDGET ? chunks : chunks.filter(({ start, end }) => end - start <= share);
  const [gap, longest] = sequential ? [BUDGET, BUDGET] : [GAP, LONGEST_SPAN];
  const spans: Span[] = [];
  for (const { start, end } of whole.toSorted((a, b) => a.start - b.start)) {
    const last = spans.at(-1);
    if (last && start - last.end <= gap && end - last.start <= longest) last.end = Math.max(last.end, end);
    else spans.push({ start, end });
  }
  for (const span of spans.filter(({ start }) => start >= tail.start)) {
    // A copy, since cloning a view would clone all that lies under it.
    span.bytes = new Uint8Array(tail.bytes.subarray(span.start - tail.start, span.end - tail.start));
  }
  const window = Math.min(Math.ceil(share / 2), LARGEST_WINDOW);
  return { spans, window, memory: sizeOf(spans) + (chunks.length - whole.length) * 2 * window };
}

/** The unread bytes of one chunk. */
export class ChunkBytes {
  private ahead: Promise<Buffer> | undefined;

  constructor(
    private readonly source: ObjectBytes,
    private held: Buffer,
    /** Where `held` ends. */
    private fetched: number,
    private readonly end: number,
    private readonly window: number,
  ) {}

  get left(): number {
    return this.held.length + this.end - this.fetched;
  }

  /** Waits until there is memory for one of the column's pages, or for its dictionary. */
  hold(purpose: string, bytes: number): Promise<void> | undefined {
    return this.source.hold?.(purpose, bytes);
  }

  private fetchNext(least = 0): Promise<Buffer> {
    return this.source.slice(this.fetched, Math.min(this.fetched + Math.max(this.window, least), this.end));
  }

  /** At least the next `length` bytes, or all that are left. */
  async peek(length: number): Promise<Buffer> {
    while (this.held.length < length && this.fetched < this.end) {
      const more = await (this.ahead ?? this.fetchNext(length - this.held.length));
      this.ahead = undefined;
      this.held = this.held.length > 0 ? Buffer.concat([this.held, more]) : more;
      this.fetched += more.length;
    }
    if (!this.ahead && this.fetched < this.end && this.held.length - length < this.window) {
      this.ahead = this.fetchNext();
      // A failure matters only if the read gets that far.
      this.ahead.catch(() => {});
    }
    return this.held;
  }

  skip(length: number): void {
    this.held = this.held.subarray(length);
  }
}

export async function fetchChunks(source: ObjectBytes, plan: FetchPlan): Promise<(chunk: Chunk) => ChunkBytes> {
  await source.hold?.('chunks', plan.memory);
  const fetched = new Map<Span, Buffer>();
  const queue = plan.spans.values();
  async function work(): Promise<void> {
    for (const span of queue) {
      fetched.set(span, span.bytes ? bufferOf(span.bytes) : await source.slice(span.start, span.end));
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return ({ start, end }) => {
    const span = plan.spans.find((each) => each.start <= start && end <= each.end);
    const held = span && fetched.get(span)?.subarray(start - span.start, end - span.start);
    return new ChunkBytes(source, held ?? Buffer.alloc(0), held ? end : start, end, plan.window);
  };
}
