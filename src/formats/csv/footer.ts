/**
 * Finds the lines below the last row: notes, a balance, an end marker, totals. They are left out where that is sure.
 * A line that is doubtful stops the query, unless it has the wrong width, which the reader reports anyway.
 */
import { quoted } from '../../errors.js';
import type { Options } from '../../options.js';
import { type Footer, NO_FOOTER, type Tail } from '../stream/ending.js';
import { filledCells, isNumber, isText, isValue } from './cells.js';
import { hasValues } from './dialect.js';
import type { CsvLayout } from './layout.js';
import { type HeadRecord, hasGapAbove, isBlank, listLines, splitRecords } from './records.js';
import { type Claim, claimOf, Tally } from './totals.js';
import { beginsNote, isBalanceWord, isEndMarker, isSubtotalWord, isSummaryWord } from './words.js';

const LINES_JUDGED = 100;
const MAX_SUMMARY_LINES = 6;

/** The last records of a file that are not empty. Their lines are counted from the first that is judged. */
interface End {
  tail: Tail;
  rows: HeadRecord[];
  lines: number;
  layout: CsvLayout;
  options: Options;
}

const firstCell = (row: HeadRecord): string => filledCells(row)[0] ?? '';
const countWords = (text: string): number => text.match(/\p{L}{2,}/gu)?.length ?? 0;

/** The line has text in a column of numbers or dates. */
const hasMisplacedText = ({ fields }: HeadRecord, { layout }: End): boolean =>
  fields.some((cell, position) => layout.valueColumns[position] && isText(cell));

/** As a row, the line would be an error. */
const hasWrongWidth = ({ fields }: HeadRecord, { layout, options }: End): boolean =>
  fields.length < layout.required ? !options.pad_short_rows : !fields.slice(layout.names.length).every(isBlank);

const cannotBeRow = (row: HeadRecord, end: End): boolean => hasWrongWidth(row, end) || hasMisplacedText(row, end);
const isLoneText = (row: HeadRecord): boolean => filledCells(row).length === 1 && !isValue(firstCell(row));

/** `END` alone could be a value, and so could `Note: late` in a column for remarks. */
function isMarker(row: HeadRecord, end: End): boolean {
  const [cell = ''] = row.fields;
  if (!isLoneText(row)) return beginsNote(cell) && !row.fields.some(isNumber) && cannotBeRow(row, end);
  return beginsNote(cell) || (isEndMarker(cell) && (cannotBeRow(row, end) || /end of/i.test(cell)));
}

/** A sentence, a footnote or `Printed: today`. Commas in it may have split it into fields. */
function isProse(row: HeadRecord, end: End): boolean {
  const cell = firstCell(row);
  const isLabelled = /:(\s|$)|^\s*([*†]+|\[\w\]|\(\w\))\s*\p{L}/u.test(cell);
  if (isLoneText(row)) return isLabelled || countWords(cell) > 4 || (cannotBeRow(row, end) && countWords(cell) > 1);
  const isDetail = isLabelled || /^\s*(generated|exported|printed|created|downloaded|last updated)\b/i.test(cell);
  const isOneText = row.fields.slice(1).every((field) => /^( |$)/.test(field));
  const isSentence = countWords(row.text) > 3 && (isOneText || (hasWrongWidth(row, end) && !row.fields.some(isValue)));
  return isText(cell) && cannotBeRow(row, end) && (isDetail || isSentence);
}

const isBalance = (row: HeadRecord): boolean => isBalanceWord(row.fields.find(isText) ?? '');

/** Where the notes start: sure lines at the very end, and blocks after a gap that hold nothing like a row. */
function startOfNotes(end: End): number {
  const { rows } = end;
  const isNote = (row: HeadRecord): boolean => isMarker(row, end) || isProse(row, end) || isBalance(row);
  let start = rows.length;
  for (let index = rows.length - 1; index >= (end.tail.whole ? 0 : 1); index--) {
    const row = rows[index] as HeadRecord;
    if (row.malformed || !(isNote(row) || (isLoneText(row) && !claimOf(row, rows)))) break;
    const block = rows.slice(index, start);
    const isSetApart = followsGap(end, index) && block.some(isNote);
    if (isSetApart || (isMarker(row, end) && (block.length === 1 || beginsNote(firstCell(row))))) start = index;
  }
  return start;
}

/** A gap says nothing where rows are set apart by gaps too. */
const followsGap = ({ rows }: End, index: number): boolean =>
  hasGapAbove(rows, index) ||
  ((rows[index]?.line ?? 0) > (rows[index - 1]?.nextLine ?? Number.POSITIVE_INFINITY) && hasGapAbove(rows, index - 1));

function leftOut({ rows, lines, tail }: End, start: number): Footer {
  const first = rows[start];
  if (!first) return NO_FOOTER;
  const texts = rows.slice(start).map(({ text }) => text);
  return {
    lines: lines - first.line,
    notice: `${tail.path}: skipped the lines below the last row: ${listLines(texts)}`,
  };
}

/** `notes` is where the lines start that are surely not rows. */
function doubtful(end: End, start: number, notes: number, message: string, more = ''): Footer {
  const { lines } = leftOut(end, start);
  return {
    lines,
    doubt: {
      message,
      detail: `The line is ${quoted(end.rows[start]?.text ?? '')}.${more}`,
      hint: `Pass skip_footer => ${lines} to leave it out, or skip_footer => ${leftOut(end, notes).lines} if it is a row.`,
    },
  };
}

/** The footer, if the row at `index` is or may be a total. */
async function judgeTotal(end: End, index: number, notes: number, claim: Claim): Promise<Footer | undefined> {
  const { tail, rows } = end;
  const isSubtotal = isSubtotalWord(claim.label);
  const near = Tally.of(claim, rows.slice(0, index));
  const isWord = claim.strength === 'word';
  if (!isSubtotal && (!isWord || near.labelRecurs) && !near.mayAddUp) return undefined;
  // A sample is only after types, and whatever is decided, a total has no say in those.
  if (!tail.visitRows) return isWord && !near.labelRecurs ? leftOut(end, index) : undefined;

  const tally = new Tally(claim);
  await tail.visitRows(leftOut(end, index).lines, claim.positions, (cells) => tally.add(cells));
  if (!isSubtotal && (!isWord || tally.labelRecurs)) {
    const message = 'cannot tell whether this line is a row or a total: its numbers are the sums of the rows above';
    return tally.mostlyAddsUp ? doubtful(end, index, notes, message) : undefined;
  }
  if (tally.addsUp && !tally.hasSubtotals && index === notes - 1) return leftOut(end, index);

  const { difference } = tally;
  const why = difference
    ? `it has ${difference.total} where the rows above add up to ${difference.sum}`
    : 'its label says total, but that cannot be checked';
  const subtotals = tally.hasSubtotals ? ' Rows above it look like totals too; leave those out with WHERE.' : '';
  return doubtful(end, index, notes, `cannot tell whether this line is a row or a total: ${why}`, subtotals);
}

/** An average, a count or a balance with no gap above it. */
const isSummary = (row: HeadRecord): boolean =>
  isSummaryWord(row.fields[0] ?? '') || isBalanceWord(row.fields[0] ?? '');

/** Where the last lines start that have the table's width, but are not like its rows. */
function startOfMisfits(end: End, notes: number): number {
  const { rows, layout } = end;
  const isMisfit = (row: HeadRecord): boolean =>
    !hasWrongWidth(row, end) &&
    ((layout.valueColumns[0] === true && (isSummary(row) || (isLoneText(row) && isProse(row, end)))) ||
      (isBalanceWord(row.fields[0] ?? '') &&
        /^\s*(clos|end|final|schluss)/i.test(row.text) &&
        rows.filter(isBalance).length === 1));
  const lastGap = rows.findLastIndex((_, index) => index < notes && followsGap(end, index));
  const afterGap = rows[lastGap];
  const isLabelled = afterGap && layout.valueColumns[0] && isText(afterGap.fields[0] ?? '');
  const isNames = afterGap && hasMisplacedText(afterGap, end) && !afterGap.fields.some(isValue);
  if (afterGap && (isLabelled || isNames) && !hasWrongWidth(afterGap, end)) return lastGap;
  return rows.findLastIndex((row, index) => index < notes && !isMisfit(row)) + 1;
}

async function judgeEnd(end: End): Promise<Footer> {
  const { rows } = end;
  const notes = startOfNotes(end);
  const last = rows.findLastIndex(
    (row, index) => index < notes && !(isSummary(row) && notes - index < MAX_SUMMARY_LINES),
  );
  const row = rows[last];
  const claim = row && !row.malformed ? claimOf(row, rows.slice(0, last)) : undefined;
  const total = claim && (await judgeTotal(end, last, notes, claim));
  if (total) return total;
  const misfits = startOfMisfits(end, notes);
  if (misfits < notes)
    return doubtful(end, misfits, notes, 'cannot tell whether this line is a row or begins a footer');
  return leftOut(end, notes);
}

export async function findFooter(tail: Tail, layout: CsvLayout, options: Options): Promise<Footer> {
  const all = tail.text.split('\n');
  const lines = all.slice(-LINES_JUDGED);
  const isRepeatedHeader = ({ text }: HeadRecord): boolean => layout.repeated.includes(text);
  const rows = splitRecords(lines.join('\n'), 0, layout, options).filter(
    (row) => hasValues(row) && !isRepeatedHeader(row),
  );
  const whole = tail.whole && all.length === lines.length;
  // The lines judged may begin inside a quoted value, and then its closing quote has no partner.
  const isInsideQuotes = !whole && layout.quote !== '' && lines.join('').split(layout.quote).length === 2;
  if (isInsideQuotes && rows.at(-1)?.text.includes(layout.quote)) return NO_FOOTER;
  return judgeEnd({ tail: { ...tail, whole }, rows, lines: lines.length, layout, options });
}
