/**
 * Finds the field of a file that each column stands for: by name exactly, then ignoring case. A load into a table
 * then also ignores the separators between words.
 */

import { badArgument, quoted, S3FileError, SQLSTATE } from '../errors.js';
import type { Options } from '../options.js';
import type { Column } from '../rows/column.js';
import type { Target } from './format.js';
import { columnNames, cut } from './names.js';

export const MISSED_BY_SAMPLE =
  "Pass sample_size => 'all' to infer from all of the input, or list the columns in columns.";

export const NOT_IN_TABLE = 'Add the column to the table, or pass ignore_extra_columns => true.';

const loose = (name: string): string => name.trim().normalize().toLowerCase();

/**
 * Between digits a separator counts, since `q1_1` is not `q11`. So do signs such as % and #, and the first underscore of
 * a name such as `_id`, which marks a field that a database has added.
 */
const squashed = (name: string): string =>
  loose(name)
    .replace(/^_(?=.)|(?<=\d)[\s_./()-]+(?=\d)/g, '\0')
    .replace(/[\s_./()-]+/g, '');

/** Gives a function that finds the one column of a table that a name could mean, whatever their separators. */
function squashedFinder(tableColumns: string[]): (name: string) => string | undefined {
  const positions = positionsBy(tableColumns.map(squashed));
  positions.delete('');
  return (name) => {
    const [only = -1, another] = positions.get(squashed(name)) ?? [];
    return another === undefined ? tableColumns[only] : undefined;
  };
}

function positionsBy(names: string[]): Map<string, number[]> {
  const positions = new Map<string, number[]>();
  for (const [position, name] of names.entries()) {
    const same = positions.get(name);
    if (same) same.push(position);
    else positions.set(name, [position]);
  }
  return positions;
}

export function listOf(names: string[]): string {
  const shown = names.slice(0, 100).map((name) => quoted(name));
  return `${shown.join(', ')}${names.length > shown.length ? `, and ${names.length - shown.length} more` : ''}`;
}

/**
 * Each column's position in the header, or -1. `derived` has the header's names as columns would have them.
 * Columns that a file may lack choose last, so that adding one takes no field from another.
 */
export function matchNames(
  path: string,
  header: string[],
  derived: string[],
  {
    columns,
    options,
  }: {
    columns: Pick<Column, 'name' | 'whenMissing'>[];
    options?: Partial<Pick<Options, 'keep_case' | 'tableColumns'>>;
  },
): number[] {
  const matched = columns.map(() => -1);
  const claimed = new Set<number>();
  const pass = (optional: boolean, names: string[], spell: (name: string) => string): void => {
    const positions = positionsBy(names.map(spell));
    for (const [index, { name, whenMissing }] of columns.entries()) {
      if (matched[index] !== -1 || (whenMissing !== undefined) !== optional) continue;
      const free = positions.get(spell(name))?.filter((position) => !claimed.has(position)) ?? [];
      const spellings = [...new Set(free.map((position) => header[position]?.trim() ?? ''))];
      if (spellings.length > 1) {
        throw new S3FileError(SQLSTATE.undefinedColumn, `column ${quoted(name)} is ambiguous in ${path}`, {
          detail: `It could be any of ${listOf(spellings)}.`,
          hint: 'Spell it as the file does, in double quotes.',
        });
      }
      if (free[0] === undefined) continue;
      matched[index] = free[0];
      claimed.add(free[0]);
    }
  };
  const hasOptional = columns.some(({ whenMissing }) => whenMissing);
  for (const optional of hasOptional ? [false, true] : [false]) {
    pass(optional, header, (name) => name.trim());
    pass(optional, derived, (name) => name);
    pass(optional, header, loose);
    pass(optional, derived, loose);
  }
  if (!options?.tableColumns) return matched;

  const filled = new Set(columns.flatMap(({ name }, index) => (matched[index] === -1 ? [] : name)));
  const find = squashedFinder(options.tableColumns.filter((name) => !filled.has(name)));
  const meant = positionsBy(header.map((name, position) => (claimed.has(position) ? '' : (find(name) ?? ''))));
  return columns.map(({ name }, index) => {
    const [only, another] = meant.get(name) ?? [];
    return only === undefined || another !== undefined ? (matched[index] ?? -1) : only;
  });
}

function matchPositions(header: string[], { columns }: Target): number[] {
  const taken = new Map<number, string>();
  return columns.map(({ name, position: given }, index) => {
    const position = given ?? index;
    const other = taken.get(position);
    if (other !== undefined) {
      throw badArgument(
        `columns ${quoted(other)} and ${quoted(name)} both stand for field ${position + 1}`,
        'With no header, column_N is field N, and any other column is the field after that of the column before it.',
      );
    }
    taken.set(position, name);
    return position < header.length ? position : -1;
  });
}

/** In a folder, a file may lack a column, but not while it has another that no column stands for. */
function refuseRenamed(path: string, matched: number[], unknown: string, target: Target): void {
  const { columns, options, intoTable } = target;
  if (options.allow_missing_columns || options.listed !== false || !options.header || intoTable) return;
  const matchesNothing = matched.every((position) => position === -1);
  const missing = columns.find(
    ({ used, whenMissing }, index) => matched[index] === -1 && ((used && !whenMissing) || matchesNothing),
  );
  if (missing) throw renamedColumn(path, missing.name, unknown);
}

export function renamedColumn(path: string, column: string, field: string): S3FileError {
  return new S3FileError(
    SQLSTATE.undefinedColumn,
    `${path} lacks column ${quoted(column)} and has ${quoted(field)} instead`,
    {
      hint: 'If a column was renamed, read the files apart. If the file does not belong here, leave it out with a glob. To unite them all the same, pass allow_missing_columns => true.',
    },
  );
}

/** A column, and a later one that a file may lack, whose names differ only in case. */
export type Rivals = [earlier: string, later: string];

/** The pairs of rival columns that matter to the query. */
export function rivalsIn({ columns, options }: Target): Rivals[] {
  if (options.allow_missing_columns || !columns.some(({ whenMissing }) => whenMissing)) return [];
  const positions = positionsBy(columns.map(({ name }) => loose(name)));
  return columns.flatMap((later): Rivals[] => {
    const earlier = columns[positions.get(loose(later.name))?.[0] ?? -1];
    const isRival = earlier && later.whenMissing && earlier.name !== later.name && (earlier.used || later.used);
    return isRival ? [[earlier.name, later.name]] : [];
  });
}

/** If only the later of two rivals has a field, the earlier may have been reading that field until the later was added. */
export function contestedField(
  path: string,
  rivals: Rivals[],
  isMissing: (column: string) => boolean,
): S3FileError | undefined {
  const pair = rivals.find(([earlier, later]) => isMissing(earlier) && !isMissing(later));
  if (!pair) return undefined;
  const [earlier, later] = pair.map((name) => quoted(name));
  return new S3FileError(
    SQLSTATE.undefinedColumn,
    `${path} has one field that could be for column ${earlier} or ${later}`,
    {
      hint: `If it is for ${earlier}, give that column the file's spelling as its source_name. Otherwise pass allow_missing_columns => true.`,
    },
  );
}

/**
 * For a format with a header: each column's position in it, or -1. Fields from `required` on
 * may go without a column even when the target refuses unknown fields.
 */
export function matchHeader(path: string, header: string[], target: Target, required = header.length): number[] {
  const { columns, options } = target;
  const derived = columnNames(header, options.keep_case);
  const matched = options.header ? matchNames(path, header, derived, target) : matchPositions(header, target);

  const isMissing = (column: string): boolean => matched[columns.findIndex(({ name }) => name === column)] === -1;
  const contested = options.header && contestedField(path, rivalsIn(target), isMissing);
  if (contested) throw contested;
  const missing = columns.find(({ whenMissing }, index) => matched[index] === -1 && !whenMissing);
  if (missing && !target.allowMissing) {
    throw new S3FileError(SQLSTATE.undefinedColumn, `${path} has no column ${quoted(missing.name)}`, {
      detail: `Its columns are ${listOf(derived)}.`,
      hint: 'Correct the list of columns, or pass allow_missing_columns => true to read it as NULL.',
    });
  }
  const claimed = new Set(matched);
  const unknown = derived.find((_, position) => position < required && !claimed.has(position));
  if (unknown !== undefined) refuseRenamed(path, matched, unknown, target);
  if (unknown !== undefined && target.refuseUnknown) {
    throw new S3FileError(SQLSTATE.badFileFormat, `${path} has a column, ${quoted(unknown)}, that the sample missed`, {
      hint: MISSED_BY_SAMPLE,
    });
  }
  return matched;
}

export interface KeyMatch {
  column: number;
  exact: boolean;
  /** They differ in their separators. */
  bySquashing?: boolean;
}

/** For a format whose records name their own fields: the column, if any, for one name. See Options for `tableColumns`. */
export function keyMatcher(columns: string[], tableColumns?: string[]): (key: string) => KeyMatch | undefined {
  const exact = positionsBy(columns);
  const similar = positionsBy(columns.map(loose));
  const findSquashed = tableColumns && squashedFinder(tableColumns);
  return (key) => {
    const column = exact.get(key)?.[0];
    if (column !== undefined) return { column, exact: true };
    const [only, another] =
      similar.get(loose(key)) ??
      similar.get(loose(cut(key.trim()))) ??
      similar.get(columnNames([key], false)[0] ?? '') ??
      [];
    if (only !== undefined) return another === undefined ? { column: only, exact: false } : undefined;
    const meant = findSquashed?.(key);
    const [squashedTo] = meant === undefined ? [] : (exact.get(meant) ?? []);
    return squashedTo === undefined ? undefined : { column: squashedTo, exact: false, bySquashing: true };
  };
}
