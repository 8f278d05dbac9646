/** Gets the bytes of a part's column chunks: small ones together with their neighbours, large ones a window at a time. */
import { KB, MB } from '../../limits.js';
import { type ChunkBytes, FetchedBytes, WindowedBytes } from './chunk-bytes.js';
import type { Tail } from './footer.js';
import { Room, type Workspace } from './workspace.js';

/** What one part aims to hold of the file at once. */
const BUDGET = 32 * MB;
const SMALLEST_WINDOW = 64 * KB;
const LARGEST_WINDOW = 4 * MB;
/** Unwanted bytes that are cheaper to fetch than another request. */
const GAP = 128 * KB;
const LONGEST_REQUEST = 8 * MB;
/** One read has at most so many requests under way. */
export const REQUESTS_AT_ONCE = 16;

/** Some bytes of the file. */
export interface Range {
  start: number;
  end: number;
}

export const sizeOf = (ranges: Range[]): number => ranges.reduce((sum, { start, end }) => sum + end - start, 0);
export const covers = (outer: Range, inner: Range): boolean => outer.start <= inner.start && inner.end <= outer.end;

/** Joins neighbours into requests. With `sequential`, every request costs the whole file, so no gap is too wide. */
export function requestsFor(ranges: Range[], sequential: boolean): Range[] {
  const [gap, longest] = sequential ? [BUDGET, BUDGET] : [GAP, LONGEST_REQUEST];
  const requests: Range[] = [];
  for (const { start, end } of ranges.toSorted((a, b) => a.start - b.start)) {
    const last = requests.at(-1);
    if (last && start - last.end <= gap && end - last.start <= longest) last.end = Math.max(last.end, end);
    else requests.push({ start, end });
  }
  return requests;
}

export interface FetchPlan {
  /** Each is fetched whole. */
  requests: Range[];
  /** The step in which a range outside those is read. */
  window: number;
  /** Bytes held at once in windows. */
  windowBytes: number;
}

export function planFetch(ranges: Range[], sequential: boolean): FetchPlan {
  const share = Math.max(Math.floor(BUDGET / ranges.length), SMALLEST_WINDOW);
  const whole = sizeOf(ranges) <= BUDGET ? ranges : ranges.filter(({ start, end }) => end - start <= share);
  const window = Math.min(Math.ceil(share / 2), LARGEST_WINDOW);
  return { requests: requestsFor(whole, sequential), window, windowBytes: (ranges.length - whole.length) * 2 * window };
}

/** One request, which is made when it is first asked for. */
export class Download {
  readonly #room: Room;
  #address?: Promise<number>;
  #dropped = false;
  /** Some column has read from it. */
  used = false;

  constructor(
    private readonly workspace: Workspace,
    readonly range: Range,
    private readonly tail: Tail | undefined,
    private readonly limit: <T>(work: () => Promise<T>) => Promise<T>,
  ) {
    this.#room = new Room(workspace);
  }

  /** Resolves to where the bytes are in the kernels' memory. */
  start(): Promise<number> {
    if (this.#address) return this.#address;
    this.#address = this.#fetch();
    // A failure matters only if the read gets that far.
    this.#address.catch(() => {});
    return this.#address;
  }

  async #fetch(): Promise<number> {
    const { workspace, tail } = this;
    const { start, end } = this.range;
    const at = await this.#room.reserve(end - start);
    const isWanted = (): boolean => !this.#dropped && !workspace.closed;
    if (!isWanted()) this.#room.vacate();
    else if (tail) {
      workspace.kernels.memory.bytes.set(tail.bytes.subarray(start - tail.start, end - tail.start), at);
    } else await this.limit(async () => isWanted() && workspace.download(start, end, at, isWanted));
    return at;
  }

  drop(): void {
    this.#dropped = true;
    this.#room.vacate();
  }
}

/** The bytes of one of the ranges that a plan was made for. */
export async function bytesOf(
  range: Range,
  downloads: Download[],
  plan: FetchPlan,
  workspace: Workspace,
): Promise<ChunkBytes> {
  const download = downloads.find((each) => covers(each.range, range));
  if (!download) {
    await workspace.source.hold?.('windows', plan.windowBytes);
    return new WindowedBytes(workspace, range.start, range.end, plan.window);
  }
  download.used = true;
  const at = (await download.start()) + range.start - download.range.start;
  return new FetchedBytes(workspace.kernels, at, range.end - range.start);
}
