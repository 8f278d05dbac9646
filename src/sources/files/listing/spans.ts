/**
 * Chooses what to list, by following a pattern down from the path. Where the filter gives a folder's name, it is
 * written with no request. Where it does not, the names at that level are listed and tested. Once the filter has
 * nothing more to say, all that lies below is listed in one go.
 */
import { pacer } from '../../../engine/pace.js';
import { compareKeys } from '../../../store/location.js';
import type { Anchor } from './aws-logs.js';
import type { Bounds, Periods } from './bounds.js';
import type { Calendar } from './calendar.js';
import type { FolderTest, Span } from './cursor.js';
import { matchStep, type Step } from './pattern.js';
import { StraySearch } from './strays.js';
import type { Walk } from './walk.js';

/** More names than this are looked for in a listing of their level, which shows which of them exist. */
const MOST_GUESSED_TEXTS = 8;
/** No more requests than this are spent on the dates in one folder. Beyond it, the shortest gaps are listed too. */
const MOST_DATES = 64;
/** A text that is certain to be harmless in a request's prefix. */
const PLAIN_NAME = /^\w[\w.=@ +-]{0,200}$/;

function commonPrefix(a: string, b: string): string {
  const [one, other] = [[...a], [...b]];
  const length = one.findIndex((character, at) => character !== other[at]);
  return length < 0 ? a : one.slice(0, length).join('');
}

/** All that lies in two folders, and between them. */
const spanOver = (first: string, last: string): Span =>
  first === last ? { prefix: first } : { prefix: commonPrefix(first, last), first, last };

function withFewGaps(ranges: Periods[]): Periods[] {
  const gapBefore = (index: number): number => (ranges[index]?.[0] ?? 0) - (ranges[index - 1]?.[1] ?? -Infinity);
  const starts = [...ranges.keys()]
    .sort((a, b) => gapBefore(b) - gapBefore(a))
    .slice(0, MOST_DATES)
    .sort((a, b) => a - b);
  return starts.map((start, at) => [ranges[start]?.[0] ?? 0, ranges[(starts[at + 1] ?? ranges.length) - 1]?.[1] ?? 0]);
}

class Descent {
  constructor(
    readonly walk: Walk,
    /** Nothing outside it may be listed. */
    readonly prefix: string,
    readonly steps: Step[],
    readonly bounds: Bounds,
    readonly wanted: FolderTest,
    readonly strays?: StraySearch,
  ) {}

  #isTestedFrom(index: number): boolean {
    return this.steps.slice(index).some(({ fields }) => fields.some(({ name }) => this.bounds.has(name)));
  }

  /** The part of a span that is within the prefix. */
  *#clipped(span: Span): Generator<Span> {
    if (span.prefix.startsWith(this.prefix)) yield span;
    else if (this.prefix.startsWith(span.prefix)) yield { ...span, prefix: this.prefix };
  }

  async *#into(folders: string[], index: number): AsyncGenerator<Span> {
    for (const folder of folders.sort(compareKeys)) {
      const isWithin = folder.startsWith(this.prefix) || this.prefix.startsWith(folder);
      if (isWithin && this.wanted(folder)) yield* this.below(folder, index + 1);
    }
  }

  async *#byDate(folder: string, step: Step, index: number, calendar: Calendar, all: Periods[]): AsyncGenerator<Span> {
    const keyOf = (period: number): string => folder + step.texts.join(calendar.nameOf(period));
    const count = all.reduce((sum, [first, last]) => sum + last - first + 1, 0);
    if (count <= MOST_DATES && (!calendar.isOrdered || this.#isTestedFrom(index + 1))) {
      const each = all.flatMap(([first, last]) => Array.from({ length: last - first + 1 }, (_, n) => first + n));
      const runs = each.map((period): Periods => [period, period]);
      this.strays?.start(folder, step, calendar, runs);
      yield* this.#into(each.map(keyOf), index);
    } else if (calendar.isOrdered) {
      const runs = withFewGaps(all);
      this.strays?.start(folder, step, calendar, runs);
      for (const [first, last] of runs) yield* this.#clipped(spanOver(keyOf(first), keyOf(last)));
    } else yield* this.#clipped({ prefix: folder });
  }

  async *#byListing(folder: string, step: Step, index: number): AsyncGenerator<Span> {
    const { store, bucket, signal } = this.walk;
    const pace = pacer(signal);
    const goesDeeper = this.#isTestedFrom(index + 1);
    const key = this.prefix.length > folder.length ? this.prefix : folder;
    for await (const { objects, folders } of store.list({ bucket, key }, { shallow: true, signal })) {
      // This finds the files that lie too high to fit the pattern.
      this.walk.check?.(objects);
      let run: Pick<Required<Span>, 'first' | 'last'> | undefined;
      for (const child of folders) {
        await pace();
        const isWanted = this.wanted(child);
        // A folder that does not fit is listed too, so that its first file raises the error.
        if (isWanted && !(goesDeeper && matchStep(step, child.slice(folder.length)))) {
          run = { first: run?.first ?? child, last: child };
          continue;
        }
        if (run) yield spanOver(run.first, run.last);
        run = undefined;
        if (isWanted) yield* this.below(child, index + 1);
      }
      if (run) yield spanOver(run.first, run.last);
    }
  }

  /** `index` is that of the step which names the folders in this one. */
  async *below(folder: string, index: number): AsyncGenerator<Span> {
    const step = this.steps[index];
    if (!step || !this.#isTestedFrom(index)) return yield* this.#clipped({ prefix: folder });

    const given = this.prefix.slice(folder.length);
    if (given.split('/').length > step.depth) {
      const match = matchStep(step, given);
      if (!match) return yield { prefix: this.prefix };
      return yield* this.#into([folder + given.slice(0, match.length)], index);
    }
    const [field, another] = step.fields;
    if (!field) return yield* this.#into([folder + step.texts.join('')], index);

    const { texts, periods } = (!another && this.bounds.get(field.name)) || {};
    if (periods && field.calendar) return yield* this.#byDate(folder, step, index, field.calendar, periods);
    if (texts && texts.length <= MOST_GUESSED_TEXTS && texts.every((text) => PLAIN_NAME.test(text))) {
      const folders = texts.map((text) => folder + step.texts.join(text));
      return yield* this.#into(folders, index);
    }
    // Dates are many, so a request for each would cost more than a listing of them all.
    const isAnyDate = step.fields.some(({ calendar, name }) => calendar && !this.bounds.has(name));
    if (step.depth > 1 || isAnyDate) yield* this.#clipped({ prefix: folder });
    else yield* this.#byListing(folder, step, index);
  }
}

/**
 * Spans that do not overlap, in order. They hold every file with this prefix that the filter may keep. With `mayStray`,
 * a date that is spelled in another way is looked for too, and is an error.
 */
export async function* spansIn(
  walk: Walk,
  prefix: string,
  { base, pattern }: Anchor,
  { bounds, wanted, mayStray }: { bounds: Bounds; wanted: FolderTest; mayStray: boolean },
): AsyncGenerator<Span> {
  const strays = mayStray ? new StraySearch(walk, prefix, wanted) : undefined;
  yield* new Descent(walk, prefix, pattern.steps, bounds, wanted, strays).below(base, 0);
  await strays?.finish();
}
