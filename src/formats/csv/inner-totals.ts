/**
 * Totals that are not on a file's last row: subtotals, and a total on the first row that could not be left out.
 * They would double a sum, so they stop the query. `Total` as one category among others, as in statistics, is a row.
 */
import { quoted } from '../../errors.js';
import { LONG_GROUP } from '../stream/abi.js';
import type { FooterDoubt, RowVisitor } from '../stream/ending.js';
import { isMissing, isNumber } from './cells.js';
import { type HeadRecord, isBlank, type Row } from './records.js';
import { type Claim, claimOf, Tally } from './totals.js';
import { isSubtotalWord, mentionsTotal, suggestsTotal } from './words.js';

const LABELS_KEPT = 1000;

/** A row that may be a total, and where it stands. */
interface Candidate {
  row: HeadRecord;
  index: number;
  claim: Claim;
}

function candidatesIn(rows: HeadRecord[]): Candidate[] {
  return rows.flatMap((row, index) => {
    const isWorthJudging = !row.malformed && (isBlank(row.fields[0] ?? '') || mentionsTotal(row.text));
    const claim = isWorthJudging ? claimOf(row, rows) : undefined;
    return claim ? [{ row, index, claim }] : [];
  });
}

/** Whether the row is blank where all of the group have text. */
export function lacksText({ fields }: Row, group: Row[]): boolean {
  const holdsText = (position: number): boolean =>
    group.every((other) => !isMissing(other.fields[position] ?? '') && !isNumber(other.fields[position] ?? ''));
  return fields.some((cell, position) => isBlank(cell) && holdsText(position));
}

/**
 * Whether the row is one category among others: the labels of the rows that it sums recur in other groups, and
 * it has text wherever they do.
 */
function isCategory({ row, claim }: Candidate, group: HeadRecord[], others: HeadRecord[]): boolean {
  const labelOf = ({ fields }: HeadRecord): string => fields[claim.positions[0] ?? 0] ?? '';
  const labels = new Set(group.map(labelOf));
  return others.some((other) => labels.has(labelOf(other))) && !lacksText(row, group);
}

/** Gives each candidate its group: the rows between the previous candidate and itself. */
function withGroups(candidates: Candidate[], rows: HeadRecord[]): (Candidate & { start: number; tally: Tally })[] {
  return candidates.map((candidate, at) => {
    const start = (candidates[at - 1]?.index ?? -1) + 1;
    return { ...candidate, start, tally: Tally.of(candidate.claim, rows.slice(start, candidate.index)) };
  });
}

/** The first of the candidates that is the sum of the group before it. */
function firstSumIn(
  rows: HeadRecord[],
  candidates: Candidate[],
  mayBeRounded: (candidate: Candidate) => boolean,
): HeadRecord | undefined {
  const labelled = withGroups(
    candidates.filter(({ claim }) => claim.label !== ''),
    rows,
  ).find((candidate) => {
    const { claim, tally, start, index } = candidate;
    if (isSubtotalWord(claim.label)) return tally.addsUp || tally.nearlyAddsUp;
    const others = [...rows.slice(0, start), ...rows.slice(index + 1)];
    return (
      others.length > 0 &&
      tally.nearlyAddsUp &&
      (tally.addsUp || mayBeRounded(candidate)) &&
      !isCategory(candidate, rows.slice(start, index), others)
    );
  });
  if (labelled) return labelled.row;

  // A single unlabelled row can add up by chance. So all of them must add up, and at least two must be sums of several
  // rows.
  const unlabelled = withGroups(
    candidates.filter(({ claim }) => claim.label === ''),
    rows,
  );
  const sums = unlabelled.filter(({ tally }) => tally.addsUp && tally.mostlyAddsUp);
  return sums.length > 1 && unlabelled.slice(1).every(({ tally }) => tally.addsUp) ? sums[0]?.row : undefined;
}

/** One of these rows that is the sum of the group above it, or else of the group below it. */
export function findSubtotal(rows: HeadRecord[]): HeadRecord | undefined {
  const candidates = candidatesIn(rows);
  const fromBelow = candidates.map((each) => ({ ...each, index: rows.length - 1 - each.index })).reverse();
  // Subtotals above their groups are rare, so a full row named like `All Saints` is more likely to come close by chance.
  const standsOut = ({ row, claim }: Candidate): boolean => claim.strength === 'word' || row.fields.some(isBlank);
  return firstSumIn(rows, candidates, () => true) ?? firstSumIn(rows.toReversed(), fromBelow, standsOut);
}

/** Follows all of a file's rows, to tell whether the last is the subtotal of a group too long for `findSubtotal`. */
export class LastGroup {
  #tally: Tally;
  #isFirst = true;
  #sharesLabels = false;
  readonly #firstLabels = new Set<string>();

  constructor(readonly claim: Claim) {
    this.#tally = new Tally(claim);
  }

  /** Takes a row's cells at the claim's positions. */
  add(cells: string[]): void {
    const label = cells[0] ?? '';
    if (suggestsTotal(label)) {
      this.#tally = new Tally(this.claim);
      this.#isFirst = this.#sharesLabels = false;
      return;
    }
    this.#tally.add(cells);
    if (!this.#isFirst) this.#sharesLabels ||= this.#firstLabels.has(label);
    else if (this.#firstLabels.size < LABELS_KEPT) this.#firstLabels.add(label);
  }

  get isSummed(): boolean {
    const isLong = this.#tally.rows > LONG_GROUP;
    return isLong && !this.#isFirst && this.#firstLabels.size > 0 && !this.#sharesLabels && this.#tally.addsUp;
  }
}

export const subtotalDoubt = ({ text }: HeadRecord): FooterDoubt => ({
  message: 'cannot tell whether this line is a row or a subtotal: its numbers are the sums of the rows next to it',
  detail: `The line is ${quoted(text)}.`,
  hint: 'Pass skip_footer => 0 to read every line as a row, and leave out the totals with WHERE.',
});

/** A first row that is labelled as a total. It must survive structured cloning. */
export interface FirstTotal {
  claim: Claim;
  doubt: FooterDoubt;
}

/** Returns the first row if it may be the total of the others. `rows` are the first rows below `header`. */
export function firstTotalIn(rows: HeadRecord[], header: HeadRecord): FirstTotal | undefined {
  const [first, ...others] = rows;
  const claim = first && claimOf(first, others);
  if (!first || claim?.strength !== 'word') return undefined;
  const near = Tally.of(claim, others);
  if (near.labelRecurs || !(near.mayAddUp || near.isAtLeastSum)) return undefined;
  const doubt = {
    line: first.line,
    message: 'cannot tell whether this line is a row or a total: it is as large as all the rows below together',
    detail: `The line is ${quoted(first.text)}.`,
    hint: `Pass skip_after_header => ${first.nextLine - header.nextLine} to leave it out, or skip_after_header => ${first.line - header.nextLine} if it is a row.`,
  };
  return { claim, doubt };
}

/**
 * Reads the file again, to tell whether its first row is as large as all the others together. `footer` is the
 * number of lines to leave out.
 */
export async function isFirstTotal({ claim }: FirstTotal, visitRows: RowVisitor, footer: number): Promise<boolean> {
  const tally = new Tally(claim);
  let index = 0;
  await visitRows(footer, claim.positions, (cells) => {
    if (index++ > 0) tally.add(cells);
  });
  return !tally.labelRecurs && tally.isAtLeastSum;
}
