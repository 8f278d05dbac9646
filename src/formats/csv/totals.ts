/** Rows of totals. One is sure only if its label is a word for total and it adds up. */
import { columnOf, isNumber, isText, kindOf, numberOf } from './cells.js';
import { type HeadRecord, isBlank, type Row } from './records.js';
import { isSubtotalWord, isTotalWord, suggestsTotal } from './words.js';

const POINTS = ['.', ','] as const;
/** The share by which a total of rounded figures may miss their sum. */
const ROUNDING = 0.005;

/** A row that may be a total. */
export interface Claim {
  /** `word` is a word for total and no more, or a formula; `hint` is a longer label, or none at all. */
  strength: 'word' | 'hint';
  label: string;
  /** The label's position, and then those of the numbers. */
  positions: number[];
  /** The row's cells at those positions. */
  cells: string[];
}

/** Returns what makes the row a possible total, if anything does. `others` are some of the file's other rows. */
export function claimOf({ fields, isSum }: Row, others: Row[]): Claim | undefined {
  const numbers = [...fields.keys()].filter((position) => isNumber(fields[position] ?? ''));
  const claim = (strength: Claim['strength'], labelAt: number, sums: number[]): Claim => {
    const positions = [labelAt, ...sums];
    const cells = positions.map((position) => fields[position] ?? '');
    return { strength, label: cells[0]?.trim() ?? '', positions, cells };
  };

  // A number before the label, such as a year, is part of the label.
  const firstText = fields.findIndex(isText);
  const label = fields[firstText] ?? '';
  const after = numbers.filter((position) => position > firstText);
  if (isSum) return claim('word', Math.max(firstText, 0), after);
  if (isTotalWord(label) || isSubtotalWord(label)) {
    const isBesideNumbers = others.some((row) => row.fields.slice(firstText + 1).some(isNumber));
    if (after.length > 0 || isBesideNumbers) return claim('word', firstText, after);
  }

  // SAP and others repeat the currency or the unit after a sum.
  const isLabel = (cell: string, position: number): boolean =>
    isText(cell) && !(/^[A-Z]{1,3}$/.test(cell) && numbers.includes(position - 1));
  const lacksLabel = !fields.some(isLabel) && isBlank(fields[0] ?? '') && columnOf(others, 0).length > 0;
  const hintAt = lacksLabel ? 0 : fields.findIndex(suggestsTotal);
  const isDated = lacksLabel && fields.some((cell) => kindOf(cell) === 'date');
  return hintAt < 0 || numbers.length === 0 || isDated
    ? undefined
    : claim('hint', hintAt, after.length > 0 && !lacksLabel ? after : numbers);
}

/** The sum of one column, for one reading of the decimal separator. */
export class Sum {
  value = 0;
  /** The sum of the absolute values, which bounds the rounding error of the additions. */
  size = 0;
  /** How many of the numbers were not zero. */
  terms = 0;

  constructor(readonly point: '.' | ',') {}

  add(cell: string): void {
    const number = this.point === '.' && /^-?\d+(\.\d+)?$/.test(cell) ? Number(cell) : numberOf(cell, this.point);
    if (!number) return;
    this.value += number;
    this.size += Math.abs(number);
    this.terms++;
  }

  /** Whether `total` is this sum, to the last digit that it shows. */
  matches(total: string): boolean {
    const places = /^\d*/.exec(total.split(this.point)[1] ?? '')?.[0].length ?? 0;
    return Math.abs(numberOf(total, this.point) - this.value) <= 0.5 * 10 ** -places + this.size * 1e-13;
  }

  /** `total` divided by this sum. */
  ratioOf(total: string): number {
    return numberOf(total, this.point) / this.value;
  }

  get hasOneSign(): boolean {
    return this.terms > 0 && Math.abs(this.value) === this.size;
  }

  /** Whether more rows like these could bring it to `total`. With one sign, a sum only grows. */
  canReach(total: string): boolean {
    return !this.hasOneSign || this.matches(total) || this.ratioOf(total) > 1;
  }
}

/** The sums of one column, for both readings of the decimal separator. */
export const newSums = (): Sum[] => POINTS.map((point) => new Sum(point));

/** Adds up the other rows, to check a claim. */
export class Tally {
  /** Another row has the claim's label, or lacks one as the claim does. The claim is then more likely a category. */
  labelRecurs = false;
  hasSubtotals = false;
  rows = 0;
  readonly #columns: { total: string; sums: Sum[] }[];

  /** `sums` has, by position, what has been added up already. */
  constructor(
    readonly claim: Claim,
    sums: (Sum[] | undefined)[] = [],
  ) {
    this.#columns = claim.positions
      .slice(1)
      .map((position, index) => ({ total: claim.cells[index + 1] ?? '', sums: sums[position] ?? newSums() }));
  }

  static of(claim: Claim, rows: HeadRecord[]): Tally {
    const tally = new Tally(claim);
    for (const { fields } of rows) tally.add(claim.positions.map((position) => fields[position] ?? ''));
    return tally;
  }

  /** Takes a row's cells at the claim's positions. */
  add(cells: string[]): void {
    const label = cells[0]?.trim() ?? '';
    this.rows++;
    this.labelRecurs ||= label === this.claim.label;
    this.hasSubtotals ||= isSubtotalWord(label) || isTotalWord(label);
    for (const [index, { sums }] of this.#columns.entries()) for (const sum of sums) sum.add(cells[index + 1] ?? '');
  }

  #count(test: (sum: Sum, total: string) => boolean): number {
    return this.#columns.filter(({ total, sums }) => sums.some((sum) => test(sum, total))).length;
  }

  /** Whether every number of the claim is its column's sum, and at least one column had something to add. */
  get addsUp(): boolean {
    return (
      this.#count((sum, total) => sum.matches(total)) === this.#columns.length &&
      this.#count((sum) => sum.terms > 0) > 0
    );
  }

  /** Whether the test holds for half or more of the columns that have several terms. Others may be averages or shares. */
  #holdsForHalf(test: (sum: Sum, total: string) => boolean): boolean {
    const summed = this.#count((sum) => sum.terms > 1);
    return summed > 0 && this.#count((sum, total) => sum.terms > 1 && test(sum, total)) * 2 >= summed;
  }

  get mostlyAddsUp(): boolean {
    return this.#holdsForHalf((sum, total) => sum.matches(total));
  }

  /** As `mostlyAddsUp`, but allowing for figures that were rounded. */
  get nearlyAddsUp(): boolean {
    return this.#holdsForHalf((sum, total) => sum.matches(total) || Math.abs(sum.ratioOf(total) - 1) <= ROUNDING);
  }

  /**
   * Whether the claim is at least as large as the sums, as a total is even if the list is incomplete. Both
   * readings of the decimal separator must agree.
   */
  get isAtLeastSum(): boolean {
    const summed = this.#columns.filter(({ sums }) => sums.some((sum) => sum.terms > 1));
    const larger = summed.filter(({ total, sums }) => sums.every((sum) => !(sum.ratioOf(total) < 1)));
    return this.nearlyAddsUp || larger.length * 2 > summed.length;
  }

  /** For a tally of only some rows: whether it is worth reading the rest. */
  get mayAddUp(): boolean {
    return this.#columns.some(
      ({ total, sums }) => sums.every((sum) => sum.canReach(total)) || sums.some((sum) => sum.matches(total)),
    );
  }

  /** The first number that is not its column's sum, and that sum. */
  get difference(): { total: string; sum: number } | undefined {
    const column = this.#columns.find(({ total, sums }) => !sums.some((sum) => sum.matches(total)));
    const sum = column?.sums[/,(\d\d?|\d{4,})\D*$/.test(column.total) ? 1 : 0];
    return column && sum && { total: column.total.trim(), sum: Number(sum.value.toPrecision(14)) };
  }
}

/** Whether the first of a file's rows is surely the total of all the others. */
export function isLeadingTotal(first: HeadRecord, others: HeadRecord[]): boolean {
  const claim = claimOf(first, others);
  if (claim?.strength !== 'word') return false;
  const tally = Tally.of(claim, others);
  return tally.addsUp && tally.mostlyAddsUp && !tally.labelRecurs;
}
