/** Reads a whole file again, to tell whether a suspect row is the sum of the group above or below it. */
import { SQLSTATE } from '../../errors.js';
import type { Options } from '../../options.js';
import { RowError } from '../../rows/target.js';
import type { ObjectBytes } from '../bytes.js';
import { footerSearch } from '../stream/ending.js';
import { reread } from '../stream/reread.js';
import type { StreamGrammar } from '../stream/start.js';
import { lacksText, subtotalDoubt } from './inner-totals.js';
import type { CsvLayout } from './layout.js';
import type { Row } from './records.js';
import { type FirstRows, mayEndGroup, type Suspect, suspectIn } from './suspects.js';
import { newSums, type Sum, Tally } from './totals.js';
import { isSubtotalWord } from './words.js';

/** This many of a group's first rows are kept, to know its labels. */
const ROWS_KEPT = 200;
/**
 * A row that adds up is still only a category if its group's labels recur later. At most this many rows can
 * await that verdict.
 */
const MAX_WAITING = 100;

/** Long text is kept only as a mark that there was some. */
const shortened = (cell: string): string => (cell.length > 100 ? 'long text' : cell);

class Group {
  readonly rows: Row[] = [];
  readonly #sums: (Sum[] | undefined)[];

  constructor({ floors }: FirstRows) {
    this.#sums = floors.map((floor) => (floor === undefined ? undefined : newSums()));
  }

  add(fields: string[]): void {
    if (this.rows.length < ROWS_KEPT) this.rows.push({ fields: fields.map(shortened) });
    for (const [position, sums] of this.#sums.entries()) for (const sum of sums ?? []) sum.add(fields[position] ?? '');
  }

  /** Whether the suspect's numbers are the group's sums. Rounding is allowed only if the suspect has a label. */
  isSummedBy({ claim }: Suspect): boolean {
    const tally = new Tally(claim, this.#sums);
    return claim.label === '' ? tally.mostlyAddsUp : tally.nearlyAddsUp;
  }
}

interface Waiting {
  suspect: Suspect;
  /** The labels in the suspect's group. The suspect is a category if a later row has one of them. */
  labels: Set<string>;
  /** A suspect in the file's last row is left to footer.ts. */
  hasRowsBelow: boolean;
}

const labelOf = (fields: string[], { claim }: Suspect): string => shortened(fields[claim.positions[0] ?? 0] ?? '');

function refusalOf({ row }: Suspect): RowError {
  const doubt = subtotalDoubt(row);
  return new RowError(SQLSTATE.badFileFormat, doubt.message, row.line, doubt);
}

export class SubtotalSearch {
  /** Suspects, by the number of records before them. The reader reports each before it sends its row. */
  readonly suspects = new Map<number, Suspect>();
  #records = 0;
  #waiting: Waiting[] = [];
  /** A label like a total's may end a group, or may be only a name, so the rows are added up both ways. */
  readonly #fromStart: Group;
  #sinceLabel: Group;
  /** The latest suspect, which may sum the group below it, and some of the rows above it. */
  #heading?: { suspect: Suspect; group: Group; above: Row[] };

  constructor(readonly first: FirstRows) {
    this.#fromStart = new Group(first);
    this.#sinceLabel = new Group(first);
  }

  add(fields: string[]): void {
    const suspect = this.suspects.get(this.#records);
    this.suspects.delete(this.#records++);
    const endsGroup = mayEndGroup(fields, this.first);
    if (endsGroup) this.#judgeHeading();
    this.#waiting = this.#waiting.filter((waiting) => {
      if (waiting.labels.size === 0) throw refusalOf(waiting.suspect);
      waiting.hasRowsBelow = true;
      return !waiting.labels.has(labelOf(fields, waiting.suspect));
    });
    if (suspect) this.#wait(this.#judge(suspect, [this.#sinceLabel, this.#fromStart]));

    if (suspect) this.#heading = { suspect, group: new Group(this.first), above: [...this.#fromStart.rows] };
    else this.#heading?.group.add(fields);
    if (endsGroup) this.#sinceLabel = new Group(this.first);
    else this.#sinceLabel.add(fields);
    this.#fromStart.add(fields);
  }

  #judgeHeading(): void {
    const heading = this.#heading;
    const waiting = heading && this.#judge(heading.suspect, [heading.group]);
    if (!waiting) return;
    const isCategory = heading.above.some(({ fields }) => waiting.labels.has(labelOf(fields, heading.suspect)));
    if (!isCategory) this.#wait({ ...waiting, hasRowsBelow: true });
  }

  #judge(suspect: Suspect, groups: Group[]): Waiting | undefined {
    const group = groups.find((each) => each.isSummedBy(suspect));
    if (!group) return undefined;
    const { label } = suspect.claim;
    const mayBeCategory = label !== '' && !isSubtotalWord(label) && !lacksText(suspect.row, group.rows);
    const labels = mayBeCategory ? group.rows.map(({ fields }) => labelOf(fields, suspect)) : [];
    return { suspect, labels: new Set(labels), hasRowsBelow: false };
  }

  #wait(waiting: Waiting | undefined): void {
    if (waiting && this.#waiting.length < MAX_WAITING) this.#waiting.push(waiting);
  }

  end(): void {
    this.#judgeHeading();
    const subtotal = this.#waiting.find(({ hasRowsBelow }) => hasRowsBelow);
    if (subtotal) throw refusalOf(subtotal.suspect);
  }
}

export async function refuseSubtotals(
  object: ObjectBytes,
  grammar: StreamGrammar<CsvLayout>,
  options: Options,
): Promise<void> {
  let search: SubtotalSearch | undefined;
  await reread(object, grammar, options, (layout) => {
    const { firstRows } = layout;
    if (!firstRows) throw new Error('a file whose labels are not watched was rechecked');
    const started = new SubtotalSearch(firstRows);
    search = started;
    return {
      footer: footerSearch(grammar.footer, layout, options, { path: object.path }),
      positions: [...firstRows.filled.keys()],
      visit: (cells) => started.add(cells),
      tracker: {
        labelled(found) {
          const suspect = suspectIn(found, layout, firstRows, options);
          if (suspect) started.suspects.set(found.record, suspect);
        },
      },
    };
  });
  search?.end();
}
