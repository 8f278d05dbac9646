/** Follows the elements around the rows, to tell a whole file from one that is cut off. */
import { type ErrorReport, quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { LIMITS } from '../../limits.js';
import type { Options } from '../../options.js';
import { RowError } from '../../rows/target.js';
import type { Audit } from '../format.js';
import type { Tracker } from '../stream/grammar.js';
import { DEFAULT_ROW, otherRows, type XmlLayout } from './layout.js';

/** What one range does to the stack of open elements. */
interface Findings extends Pick<XmlLayout, 'row' | 'guessed' | 'undecided'> {
  /** End tags of elements that earlier ranges opened. */
  closed: { name: string; line: number }[];
  opened: string[];
  counts: Map<string, number>;
}

const MAX_NAMES = 1000;
const RULE =
  'Another element is taken for the row only if it is the one outermost element that repeats, and no data lies beside it.';

function mismatch(name: string, expected: string | undefined, line: number): RowError {
  const cause = expected ? `does not match the start tag ${quoted(expected)}` : 'has no start tag';
  return new RowError(SQLSTATE.badFileFormat, `the end tag ${quoted(name)} ${cause}`, line);
}

function tooDeep(line: number): RowError {
  return new RowError(SQLSTATE.limitExceeded, `nesting is deeper than the limit of ${LIMITS.depth} levels`, line);
}

function noRows(
  path: string,
  { row, undecided }: Pick<Findings, 'row' | 'undecided'>,
  counts: Map<string, number>,
): ErrorReport {
  const repeating = [...counts].filter(([, count]) => count > 1);
  const shown = (repeating.length > 0 ? repeating : [...counts])
    .slice(0, 20)
    .map(([name, count]) => `${name} (${count})`);
  const listed = `${repeating.length > 0 ? 'The elements that repeat are' : 'No element repeats. There are'} ${shown.join(', ')}.`;
  return {
    sqlstate: SQLSTATE.badFileFormat,
    message: `${path} has no element named ${quoted(row)}`,
    detail: undecided && shown.length > 0 ? RULE : undefined,
    hint:
      shown.length > 0
        ? `${listed} Name the one that is a row in row_element.`
        : 'It holds no XML elements at all, whatever row_element is.',
  };
}

function count(counts: Map<string, number>, name: string, times: number): void {
  if (counts.size < MAX_NAMES || counts.has(name)) counts.set(name, (counts.get(name) ?? 0) + times);
}

export function outlineTracker(_: Options, { row, guessed, undecided }: XmlLayout): Tracker {
  const findings: Findings = { row, guessed, undecided, closed: [], opened: [], counts: new Map() };
  return {
    element(opens, closes, name, line) {
      if (opens) count(findings.counts, name, 1);
      if (opens && closes) return;
      if (opens) findings.opened.push(name);
      else if (findings.opened.length === 0) findings.closed.push({ name, line });
      else if (findings.opened.at(-1) === name) findings.opened.pop();
      else throw mismatch(name, findings.opened.at(-1), line);
      if (Math.max(findings.opened.length, findings.closed.length) > LIMITS.depth) throw tooDeep(line);
    },
    findings: () => findings,
    whyEmpty: (path) => noRows(path, findings, findings.counts),
  };
}

export function outlineAudit({ row_element, given, tableColumns }: Options): Audit {
  // A load records each file as done, so the rows of the others must not hide that none was found in it.
  const judgesEachFile = tableColumns !== undefined && !given.includes('row_element');
  const open: string[] = [];
  const counts = new Map<string, number>();
  let records = 0;
  let elementsInFile = 0;
  let hasContent = false;
  /** The latest findings in the file that is being read. */
  let current: Findings | undefined;
  let recordsBefore = 0;
  /** The row of the first file that had any, and the first file with data in which no row could be told. */
  let row: string | undefined;
  let undecided: string | undefined;

  const requireSameRow = (path: string): void => {
    if (current?.undecided && records === recordsBefore) undecided ??= path;
    else if (current && records > recordsBefore) {
      row ??= current.row;
      if (current.row !== row) throw otherRows(path, `${quoted(current.row)} elements`, row);
    }
    if (undecided && row !== undefined && row !== DEFAULT_ROW)
      throw otherRows(undecided, 'data that does not repeat', row);
    recordsBefore = records;
  };
  /** An empty root element is a file with no rows. Anything more suggests the wrong row_element. */
  const requireRows = (path: string, found: number): void => {
    // The reader has checked that a file with a settled row element holds no other data.
    if (found > 0 || !hasContent || current?.guessed) return;
    throw S3FileError.from(noRows(path, current ?? { row: row_element }, counts));
  };
  return {
    part(outcome) {
      const findings = outcome.findings as Findings | undefined;
      records += outcome.records;
      current = findings ?? current;
      for (const { name, line } of findings?.closed ?? []) {
        const expected = open.pop();
        if (expected !== name) throw mismatch(name, expected, line);
      }
      open.push(...(findings?.opened ?? []));
      if (open.length > LIMITS.depth) throw tooDeep(0);
      for (const [name, times] of findings?.counts ?? []) {
        count(counts, name, times);
        elementsInFile += times;
      }
    },
    endOfFile({ path, size, whole }) {
      const found = records - recordsBefore;
      requireSameRow(path);
      const [unclosed] = open.splice(0).reverse();
      hasContent ||= elementsInFile > 1 || (elementsInFile === 0 && size > 0);
      elementsInFile = 0;
      if (unclosed !== undefined && whole)
        throw new S3FileError(SQLSTATE.badFileFormat, `${path} ends before element ${quoted(unclosed)} is closed`, {
          hint: 'The file may have been cut off.',
        });
      if (!judgesEachFile) return;
      requireRows(path, found);
      hasContent = false;
      counts.clear();
    },
    endOfScan: (path) => requireRows(path, records),
  };
}
