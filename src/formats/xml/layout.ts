/** Settles which elements of an XML file are its rows, from the arguments, the other files and its own head. */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import type { Options } from '../../options.js';
import { NAME_THE_ROWS } from '../stream/causes.js';
import { type Head, isTooShortToJudge, type Layout, maySearchOn } from '../stream/grammar.js';
import { declaredEntities, type Entities } from './entities.js';
import { foreignPrefixes } from './nil.js';
import { dataBeforeRows, FIELD, firstRows, hasNamedFields, repeatingRow } from './rows.js';
import { type Element, pathTo, treeOf } from './tree.js';

export interface XmlLayout extends Layout {
  entities: Entities;
  row: string;
  /** The row was chosen because it repeats, which holds only if no data follows the rows. */
  guessed: boolean;
  /** The head has data, but nothing in it could be taken for the row. */
  undecided?: boolean;
  /** How many of the first elements with the rows' name only wrap the rows. */
  wrappers: number;
  namedFields: boolean;
  /** See `foreignPrefixes`. */
  foreignPrefixes: string[];
}

export const DEFAULT_ROW = 'row';

/** A settled value is the rows' name, or `name/name` for rows in a wrapper of their own name. */
export const rowIn = (recordPath: string): string => recordPath.split('/', 1)[0] ?? '';

export function otherRows(file: string, found: string, settled: string): S3FileError {
  return new S3FileError(
    SQLSTATE.badFileFormat,
    `the rows of the other files are ${quoted(settled)} elements, but ${file} has ${found}`,
    { hint: `Read the files apart. ${NAME_THE_ROWS}` },
  );
}

/** An ordinary first row says all that there is to know, so the walk can end there. */
function treeToFirstRow(text: string, row: string): Element {
  let isFirst = true;
  return treeOf(text, (element, around) => {
    if (element.name !== row || !isFirst) return false;
    isFirst = false;
    const hasFieldChild = element.children.some(({ name }) => name === FIELD);
    return element.hasData && !hasFieldChild && !around.some(({ name }) => name === row);
  });
}

interface Choice {
  row: string;
  document: Element;
  guessed: boolean;
}

/** Returns `undefined` if more of the file must be read first. */
function rowByHead(text: string, head: Head): Choice | undefined {
  if (isTooShortToJudge(head) && !text.includes(`<${DEFAULT_ROW}`)) return undefined;
  const document = treeToFirstRow(text, DEFAULT_ROW);
  if (pathTo(DEFAULT_ROW, document).length > 0) return { row: DEFAULT_ROW, document, guessed: false };
  if (isTooShortToJudge(head)) return undefined;
  const row = repeatingRow(document);
  return { row: row ?? DEFAULT_ROW, document, guessed: row !== undefined };
}

function rowAsSettled(text: string, head: Head, row: string): Choice | undefined {
  const { path, whole } = head;
  const document = treeToFirstRow(text, row);
  const hasRows = pathTo(row, document).length > 0;
  if (row === DEFAULT_ROW) {
    const other = whole && !hasRows ? repeatingRow(document) : undefined;
    if (other !== undefined) throw otherRows(path, `${quoted(other)} elements`, row);
    return { row, document, guessed: false };
  }
  const beside = dataBeforeRows(document, row);
  if (beside) throw otherRows(path, `data outside them, in ${beside}`, row);
  return hasRows || !maySearchOn(head) ? { row, document, guessed: true } : undefined;
}

function choose(text: string, head: Head, { given, row_element, recordPath }: Options): Choice | undefined {
  if (given.includes('row_element'))
    return { row: row_element, document: treeToFirstRow(text, row_element), guessed: false };
  return recordPath === undefined ? rowByHead(text, head) : rowAsSettled(text, head, rowIn(recordPath));
}

export function xmlLayout(head: Head, options: Options): XmlLayout | undefined {
  const text = head.bytes.toString();
  const { entities, complete } = declaredEntities(text);
  if (!complete && !head.whole) return undefined;
  const choice = choose(text, head, options);
  if (!choice) return undefined;

  const { row, document, guessed } = choice;
  const { rows, wrappers } = firstRows(document, row, options.wanted ?? []);
  const [first] = rows;
  // How the rows are wrapped and their fields named shows only once the first row, or its wrapper, has ended.
  if ((!first?.closed || wrappers > 0) && isTooShortToJudge(head)) return undefined;
  const isEmptyWrapper =
    options.recordPath?.includes('/') &&
    wrappers === 0 &&
    rows.length === 1 &&
    !first?.hasData &&
    first?.children.length === 0;
  const proves = first !== undefined && !options.given.includes('row_element');
  return {
    start: 0,
    line: 0,
    entities,
    row,
    guessed,
    undecided: !first && document.hasData && !options.given.includes('row_element') && options.recordPath === undefined,
    wrappers: isEmptyWrapper ? 1 : wrappers,
    namedFields: hasNamedFields(rows, options.wanted),
    foreignPrefixes: foreignPrefixes(text),
    recordPath: proves ? (wrappers > 0 ? `${row}/${row}` : row) : undefined,
    detected: { row_element: row },
  };
}
