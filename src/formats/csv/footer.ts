/**
 * Finds the lines below the last row: notes, a balance, an end marker, totals. They are left out where that is sure.
 * A line that is doubtful stops the query, unless it has the wrong width, which the reader reports anyway.
 */
import { quoted } from '../../errors.js';
import type { Options } from '../../options.js';
import { type Footer, NO_FOOTER, type Tail } from '../stream/ending.js';
import { hasValues } from './dialect.js';
import { findSubtotal, isFirstTotal, LastGroup, subtotalDoubt } from './inner-totals.js';
import type { CsvLayout } from './layout.js';
import { isNote, type LastRows, mayFollowTotal, startOfMisfits, startOfNotes } from './notes.js';
import { type HeadRecord, listLines, splitRecords } from './records.js';
import { type Claim, claimOf, Tally } from './totals.js';
import { isRuledLine } from './under-header.js';
import { isSubtotalWord, isTotalWord } from './words.js';

export const LINES_JUDGED = 100;

/** The end of a CSV file or of a sheet. */
export interface End extends LastRows {
  tail: Pick<Tail, 'path' | 'visitRows'>;
  /** The number of the line after the last, counted as the rows' lines are. */
  lines: number;
  /** The same number counted from the file's start, or Infinity if that is unknown since the file is long. */
  linesInFile: number;
}

function leftOut({ rows, lines, tail }: End, start: number): Footer {
  const first = rows[start];
  if (!first) return NO_FOOTER;
  const texts = rows.slice(start).map(({ text }) => text);
  return {
    lines: lines - first.line,
    notice: `${tail.path}: skipped the lines below the last row: ${listLines(texts)}`,
  };
}

/** A footer that stops the query at row `start`. `notes` is the first of the lines that are surely not rows. */
function doubtful(end: End, start: number, notes: number, message: string, hasSubtotals = false): Footer {
  const { lines } = leftOut(end, start);
  const more =
    hasSubtotals || findSubtotal(end.rows.slice(0, start))
      ? ' Rows above it look like totals too; leave those out with WHERE.'
      : '';
  return {
    lines,
    doubt: {
      message,
      detail: `The line is ${quoted(end.rows[start]?.text ?? '')}.${more}`,
      hint: `Pass skip_footer => ${lines} to leave out the lines from this one on, or skip_footer => ${leftOut(end, notes).lines} if it is a row.`,
    },
  };
}

function stopAtSubtotal(end: End, index: number): Footer {
  const row = end.rows[index];
  return { lines: leftOut(end, index).lines, doubt: row && subtotalDoubt(row) };
}

/** Returns the footer if the row at `index` is or may be a total, and otherwise `undefined`. */
async function judgeTotal(end: End, index: number, notes: number, claim: Claim): Promise<Footer | undefined> {
  const { tail, rows } = end;
  const near = Tally.of(claim, rows.slice(0, index));
  const isWord = claim.strength === 'word';
  const isSubtotal = isWord && isSubtotalWord(claim.label);
  if (!isSubtotal && (!isWord || near.labelRecurs) && !near.mayAddUp) return undefined;
  const above = rows[index - 1];
  const start = above && isRuledLine(above) ? index - 1 : index;
  // A sample only infers types. A possible total should not count towards those, so it is left out unchecked.
  if (!tail.visitRows) return isWord && !near.labelRecurs ? leftOut(end, start) : undefined;

  const tally = new Tally(claim);
  const group = new LastGroup(claim);
  await tail.visitRows(leftOut(end, index).lines, claim.positions, (cells) => {
    tally.add(cells);
    group.add(cells);
  });
  if (!isSubtotal && (!isWord || tally.labelRecurs)) {
    const message = 'cannot tell whether this line is a row or a total: its numbers are the sums of the rows above';
    if (tally.mostlyAddsUp) return doubtful(end, index, notes, message);
    if (group.isSummed) return stopAtSubtotal(end, index);
    // The word is not the row's first text, so it could be a name. Its numbers must then be large enough for a total.
    if (!isTotalWord(claim.label) || tally.labelRecurs || !tally.isAtLeastSum) return undefined;
  }
  if (tally.addsUp && !tally.hasSubtotals) {
    const isSure = rows.slice(index + 1, notes).every((row) => isNote(row, end));
    return isSure
      ? leftOut(end, start)
      : doubtful(end, index, notes, 'this line is a total, but other lines follow it');
  }

  const { difference } = tally;
  const why = difference
    ? `it has ${difference.total} where the rows above add up to ${difference.sum}`
    : 'its label says total, but that cannot be checked';
  return doubtful(end, index, notes, `cannot tell whether this line is a row or a total: ${why}`, tally.hasSubtotals);
}

async function judgeEnd(end: End): Promise<Footer> {
  const { rows } = end;
  const notes = startOfNotes(end);
  const last = rows.findLastIndex((row, index) => index < notes && !mayFollowTotal(row, end));
  const row = rows[last];
  const claim = row && !row.malformed ? claimOf(row, rows.slice(0, last)) : undefined;
  const total = claim && (await judgeTotal(end, last, notes, claim));
  if (total) return total;
  const misfits = startOfMisfits(end, notes);
  if (misfits < notes)
    return doubtful(end, misfits, notes, 'cannot tell whether this line is a row or begins a footer');
  return leftOut(end, notes);
}

/** Returns the footer as it is, or with a reason to stop if there are totals among the rows above it. */
async function withInnerTotals(end: End, footer: Footer): Promise<Footer> {
  const { tail, rows, lines, layout } = end;
  if (footer.doubt) return footer;
  // In a short file, the first rows run on into the footer.
  const footerLine = end.linesInFile - footer.lines;
  if (layout.subtotal && (layout.subtotal.line ?? 0) < footerLine) return { ...footer, doubt: layout.subtotal };
  const subtotal = findSubtotal(rows.filter(({ line }) => line < lines - footer.lines));
  if (subtotal) return stopAtSubtotal(end, rows.indexOf(subtotal));
  const { firstTotal } = layout;
  const isDoubtful = firstTotal && tail.visitRows && (await isFirstTotal(firstTotal, tail.visitRows, footer.lines));
  return isDoubtful ? { ...footer, doubt: firstTotal.doubt } : footer;
}

export const footerOf = async (end: End): Promise<Footer> => withInnerTotals(end, await judgeEnd(end));

export function findFooter(tail: Tail, layout: CsvLayout, options: Options): Promise<Footer> {
  const all = tail.text.split('\n');
  const lines = all.slice(-LINES_JUDGED);
  const isRepeatedHeader = ({ text }: HeadRecord): boolean => layout.repeated.includes(text);
  const rows = splitRecords(lines.join('\n'), 0, layout, options).filter(
    (row) => hasValues(row) && !isRepeatedHeader(row),
  );
  const whole = tail.whole && all.length === lines.length;
  // The lines judged may begin inside a quoted value, and then its closing quote has no partner.
  const isInsideQuotes = !whole && layout.quote !== '' && lines.join('').split(layout.quote).length === 2;
  const isUnreadable = isInsideQuotes && rows.at(-1)?.text.includes(layout.quote);
  const linesInFile = tail.whole ? layout.line + all.length : Number.POSITIVE_INFINITY;
  return footerOf({ tail, rows: isUnreadable ? [] : rows, lines: lines.length, linesInFile, layout, options });
}
