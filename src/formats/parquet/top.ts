/** For a top-N: which row groups are the most promising, and which cannot take part, by their statistics alone. */
import type { Top } from '../../rows/query.js';
import { earliestKey, type Statistics } from '../../rows/statistics.js';
import type { Value } from '../../rows/values.js';
import type { GroupPlan } from './plan.js';

/** A value's place in the order of the first key. A NULL comes before or after all others. */
interface Rank {
  nulls: -1 | 0 | 1;
  value?: bigint | number | Buffer;
}

/** So many rows certainly sort no later than this. */
interface Guarantee {
  rank: Rank;
  rows: number;
}

export const statisticsIn = ({ rows, statistics }: GroupPlan): Statistics => ({
  rows,
  of: (column) => statistics?.[column] ?? {},
});

/** A column's numerics all have one scale, so their digits compare as they do. */
function rankOf(value: Value): Rank {
  if (typeof value === 'string') return { nulls: 0, value: Buffer.from(value) };
  if (typeof value === 'bigint' || typeof value === 'number') return { nulls: 0, value };
  if (value && 'digits' in value) return { nulls: 0, value: value.digits };
  throw new Error('statistics have a bound that cannot be compared');
}

export class Ranking {
  readonly #key: Top['keys'][number];
  readonly #null: Rank;

  constructor(private readonly top: Top) {
    this.#key = top.keys[0] ?? { column: -1, descending: false, nullsFirst: false };
    this.#null = { nulls: this.#key.nullsFirst ? -1 : 1 };
  }

  /** An unknown rank comes first. */
  #compare(a: Rank | undefined, b: Rank | undefined): number {
    if (!a || !b) return Number(!b) - Number(!a);
    if (a.value === undefined || b.value === undefined) return a.nulls - b.nulls;
    const order =
      a.value instanceof Buffer && b.value instanceof Buffer
        ? a.value.compare(b.value)
        : Number(a.value > b.value) - Number(a.value < b.value);
    return this.#key.descending ? -order : order;
  }

  /** The bounds of the values that are not NULL, the one that sorts first being first. */
  #boundsOf({ statistics }: GroupPlan): Rank[] {
    const bounds = statistics?.[this.#key.column]?.bounds;
    const ascending = bounds ? [rankOf(bounds.min), rankOf(bounds.max)] : [];
    return this.#key.descending ? ascending.reverse() : ascending;
  }

  /** No row of the group sorts before this. */
  #bestOf(group: GroupPlan): Rank | undefined {
    const key = earliestKey(this.top, statisticsIn(group));
    return key === undefined ? undefined : key === null ? this.#null : rankOf(key);
  }

  #guaranteesOf(group: GroupPlan): Guarantee[] {
    const { nulls, exact } = group.statistics?.[this.#key.column] ?? {};
    const [best, worst] = this.#boundsOf(group);
    const guarantees = [{ rank: this.#null, rows: nulls ?? 0 }];
    if (best && exact) guarantees.push({ rank: best, rows: 1 });
    if (worst && nulls !== undefined) guarantees.push({ rank: worst, rows: group.rows - nulls - (exact ? 1 : 0) });
    return guarantees;
  }

  /** The groups that may hold one of the first rows. Every row of every group must count: none is filtered or deleted. */
  contenders(groups: GroupPlan[]): GroupPlan[] {
    const guarantees = groups
      .flatMap((group) => this.#guaranteesOf(group))
      .sort((a, b) => this.#compare(a.rank, b.rank));
    let rows = 0;
    for (const { rank, rows: more } of guarantees) {
      rows += more;
      if (rows >= this.top.count) return groups.filter((group) => this.#compare(this.#bestOf(group), rank) <= 0);
    }
    return groups;
  }

  /** Whether all the values of the leaders sort before every row of at least half of the other groups. */
  leadsMost(leaders: GroupPlan[], others: GroupPlan[]): boolean {
    const worst = leaders.map((group) => this.#boundsOf(group)[1]);
    const isLed = (group: GroupPlan): boolean =>
      worst.every((rank) => rank && this.#compare(rank, this.#bestOf(group)) < 0);
    return others.length > 0 && 2 * others.filter(isLed).length >= others.length;
  }

  /** Sorts things that have row groups, so that those read first rule out the most of the others. */
  bestFirst<T>(items: T[], groupsOf: (item: T) => GroupPlan[]): T[] {
    const ranked = items.map((item) => {
      const ranks = groupsOf(item).map((group) => this.#bestOf(group));
      return { item, rank: ranks.reduce((best, rank) => (this.#compare(rank, best) < 0 ? rank : best)) };
    });
    return ranked.sort((a, b) => this.#compare(a.rank, b.rank)).map(({ item }) => item);
  }
}
