/**
 * Fetches ahead of the part that is being decoded, when one read has several.
 *
 * A filter that looks for a few values often finds none in a row group. Only its own columns are then fetched ahead,
 * and the others when a row needs them. That costs a round trip, so it stops while rows keep needing them.
 */
import pLimit from 'p-limit';
import { KB, MB } from '../../limits.js';
import type { Filter } from '../../rows/filter.js';
import type { Target } from '../format.js';
import {
  bytesOf,
  covers,
  Download,
  type FetchPlan,
  planFetch,
  type Range,
  REQUESTS_AT_ONCE,
  requestsFor,
  sizeOf,
} from './fetch.js';
import type { FetchExtent } from './pages.js';
import { type PartPlan, rangesOf } from './plan.js';
import type { Workspace } from './workspace.js';

/** About what one thread decodes while a request to S3 waits for its first byte. */
const AHEAD_BYTES = 12 * MB;
/** Fewer bytes than this are cheaper to fetch in vain than in a request of their own. */
const WORTH_DEFERRING = 128 * KB;
/** After so many parts in a row have needed their other columns, those are fetched ahead too. */
const PATIENCE = 3;

/** For each scan, how many of the last parts that this thread read needed their other columns. */
const streaks = new WeakMap<object, number>();

function looksForFew(filter: Filter): boolean {
  if ('args' in filter) return filter.op === 'and' ? filter.args.some(looksForFew) : filter.args.every(looksForFew);
  return ['=', 'in', 'like', 'prefix', 'null'].includes(filter.op);
}

interface PartFetch {
  plan: FetchPlan;
  first: Download[];
  deferred: Download[];
}

export class Prefetcher {
  readonly #fetches = new Map<PartPlan, PartFetch>();
  readonly #limit = pLimit(REQUESTS_AT_ONCE);
  /** The leaves that the filter starts with, if the others may be deferred. */
  readonly #firstLeaves?: number[];

  constructor(
    private readonly workspace: Workspace,
    private readonly target: Target,
    firstLeaves: number[],
  ) {
    if (target.filter && looksForFew(target.filter) && firstLeaves.length > 0) this.#firstLeaves = firstLeaves;
  }

  #start(part: PartPlan): PartFetch {
    const { workspace } = this;
    const sequential = workspace.source.sequential();
    const plan = planFetch(rangesOf(part.groups), sequential);
    const downloadOf = (range: Range): Download => new Download(workspace, range, part.tail, this.#limit);
    const isRequested = (range: Range, requests: Range[]): boolean => requests.some((each) => covers(each, range));
    let [first, deferred]: [Range[], Range[]] = [plan.requests, []];
    if (this.#firstLeaves && !sequential && !part.tail) {
      const whole = (ranges: Range[]): Range[] => ranges.filter((range) => isRequested(range, plan.requests));
      const needed = requestsFor(whole(rangesOf(part.groups, this.#firstLeaves)), false);
      const others = whole(rangesOf(part.groups)).filter((range) => !isRequested(range, needed));
      if (sizeOf(others) >= WORTH_DEFERRING) [first, deferred] = [needed, requestsFor(others, false)];
    }
    const fetch = { plan, first: first.map(downloadOf), deferred: deferred.map(downloadOf) };
    const isEager = (streaks.get(this.target.columns) ?? 0) >= PATIENCE;
    for (const download of isEager ? [...fetch.first, ...fetch.deferred] : fetch.first) download.start();
    this.#fetches.set(part, fetch);
    return fetch;
  }

  /** Starts to fetch a part, and as many of those that follow as there is room for. */
  open(part: PartPlan, following: Iterable<PartPlan>): FetchExtent {
    const { plan, first, deferred } = this.#fetches.get(part) ?? this.#start(part);
    let ahead = 0;
    for (const next of following) {
      const fetch = this.#fetches.get(next) ?? this.#start(next);
      ahead += sizeOf(fetch.plan.requests) + fetch.plan.windowBytes;
      if (ahead >= AHEAD_BYTES) break;
    }
    const downloads = [...first, ...deferred];
    return (extent) => bytesOf(extent, downloads, plan, this.workspace);
  }

  /** Frees what a part held, whether or not it was read. */
  close(part: PartPlan): void {
    const { first = [], deferred = [] } = this.#fetches.get(part) ?? {};
    this.#fetches.delete(part);
    for (const download of [...first, ...deferred]) download.drop();
    if (deferred.length === 0) return;
    const scan = this.target.columns;
    streaks.set(scan, deferred.some(({ used }) => used) ? (streaks.get(scan) ?? 0) + 1 : 0);
  }
}
