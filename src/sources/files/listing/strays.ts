/**
 * A filter's dates are looked for as the pattern spells them, which would pass over `2024/6/1/` or `2024-06-01/` among
 * folders like `2024/06/01/`. What lies between the ends of a run of dates is listed anyway. So it is enough to check
 * the names beside those ends, at each level of the date.
 */
import pLimit from 'p-limit';
import { foldersAbove } from '../../../store/keys.js';
import type { Periods } from './bounds.js';
import type { Calendar } from './calendar.js';
import type { FolderTest } from './cursor.js';
import { matchStep, type Step } from './pattern.js';
import type { Walk } from './walk.js';

const LEVELS_AT_ONCE = 8;
/** Ten years of days fit in these. In a longer level, only names that lack a leading zero are looked for. */
const MOST_PAGES = 4;
/** The first parts of any date make a date with the last parts of this one. */
const FILLER = Date.UTC(2000, 0, 1);

/** The first and the last key of a run of dates. */
type Run = [first: string, last: string];

/** How the run's keys would begin if they lacked a zero, where they begin like `end` up to that zero. */
function withoutZeros(end: string, from: number, [first, last]: Run): string[] {
  const numbers = [...end.matchAll(/(?<!\d)\d\d(?!\d)/g)].filter(({ index }) => index >= from);
  return numbers.flatMap(({ index }) =>
    [...'0123456789'].flatMap((digit) => {
      const start = end.slice(0, index);
      const padded = `${start}0${digit}`;
      return padded >= first.slice(0, index + 2) && padded <= last ? start + digit + end.charAt(index + 2) : [];
    }),
  );
}

/** Its requests run beside those of the listing, and `finish` throws if one has found a file that does not fit. */
export class StraySearch {
  readonly #limit = pLimit(LEVELS_AT_ONCE);
  readonly #searches: Promise<void>[] = [];

  constructor(
    readonly walk: Walk,
    /** Nothing outside it may be listed. */
    readonly prefix: string,
    readonly wanted: FolderTest,
  ) {}

  async *#list(start: string, shallow: boolean): AsyncGenerator<string[]> {
    const { store, bucket, signal } = this.walk;
    const key = start.length > this.prefix.length ? start : this.prefix;
    if (!key.startsWith(start) || !key.startsWith(this.prefix)) return;
    for await (const { objects, folders } of store.list({ bucket, key }, { shallow, signal })) {
      this.walk.check?.(objects);
      yield folders;
    }
  }

  async #checkFiles(start: string): Promise<void> {
    for await (const _ of this.#list(start, false));
  }

  async #checkLevel(level: string, fits: FolderTest, likelyStrays: Set<string>): Promise<void> {
    let pages = 0;
    for await (const folders of this.#list(level, true)) {
      for (const folder of folders) if (!fits(folder) && this.wanted(folder)) await this.#checkFiles(folder);
      if (++pages === MOST_PAGES) break;
    }
    if (pages === MOST_PAGES) for (const start of likelyStrays) await this.#checkFiles(start);
  }

  /** `runs` are the dates that are listed in the folder, whose sub-folders `step` names. */
  start(folder: string, step: Step, calendar: Calendar, runs: Periods[]): void {
    const nameOf = (period: number): string => step.texts.join(calendar.nameOf(period));
    const filler = nameOf(calendar.periodAt(FILLER));
    const fits = (key: string): boolean => {
      const name = key.slice(folder.length);
      return matchStep(step, name + filler.slice(name.length)) !== undefined;
    };
    const openEnds = calendar.extent;
    const levels = new Map<string, Set<string>>();
    for (const [first, last] of runs) {
      const run: Run = [folder + nameOf(first), folder + nameOf(last)];
      for (const period of [first, last].filter((each) => !openEnds.includes(each))) {
        const end = folder + nameOf(period);
        for (const level of foldersAbove(end).slice(-1 - step.depth, -1)) {
          const likely = levels.get(level) ?? new Set();
          for (const start of withoutZeros(end, level.length, run)) likely.add(start);
          levels.set(level, likely);
        }
      }
    }
    for (const [level, likely] of levels) {
      const search = this.#limit(() => this.#checkLevel(level, fits, likely));
      // This only marks a failure as handled.
      search.catch(() => {});
      this.#searches.push(search);
    }
  }

  async finish(): Promise<void> {
    for (const search of this.#searches) await search;
  }
}
