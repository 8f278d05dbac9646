/**
 * Works out which columns of a table each file fills. The others are left out of the INSERT or the
 * COPY, which is how they get their defaults.
 */

import pLimit from 'p-limit';
import { z } from 'zod';
import type { Context } from '../engine/events.js';
import { pacer } from '../engine/pace.js';
import { badArgument, quoted, S3FileError, SQLSTATE } from '../errors.js';
import { blankTarget, type Field, type Sample } from '../formats/format.js';
import { keyMatcher, listOf, matchHeader, NOT_IN_TABLE } from '../formats/match.js';
import { LIMITS, MB } from '../limits.js';
import { flag, type Options } from '../options.js';
import type { FileSet } from '../sources/files/file-set.js';
import { type Listed, parseNames } from '../sources/files/inference/listed.js';
import { sampleOne } from '../sources/files/inference/sample.js';
import { settledBy, withRecordPath } from '../sources/files/inference/settle.js';
import type { Settled } from '../sources/files/inference/settled.js';
import { Union } from '../sources/files/inference/unite.js';
import { folderId } from '../sources/files/listing/folders.js';
import type { InputFile } from '../sources/files/listing/input.js';
import { folderIdsOf, namedFolders } from '../sources/files/listing/named.js';
import type { FolderField } from '../sources/files/listing/pattern.js';
import { isWorthKeeping } from '../sources/files/prefetched.js';
import { addedColumns } from '../sources/files/roles.js';
import { pathOf } from '../store/location.js';
import { isFaultOfFile } from './faults.js';
import { namesOfNewColumns, refuseRename } from './new-columns.js';

/** Any column but a generated one. */
export const tableColumn = z.object({
  name: z.string(),
  /** Leaving it out is not the same as giving it NULL: it has a default, or the role may not set it. */
  optional: z.boolean(),
});
export type TableColumn = z.infer<typeof tableColumn>;

export interface Fill {
  /** Its position among the table's columns. */
  column: number;
  fromFolder: boolean;
}

export interface Rules {
  ignoreExtra: boolean;
  /** The only columns that fields may fill, in the file's order if it has no header. */
  listed?: string[];
  /** The columns of an upsert's key, which every file must fill. */
  key?: string[];
  /** A field with no column gets one, unless it is named like one of `generated`. */
  addColumns?: boolean;
  generated?: string[];
  /** A file with a fault ends the matches, and is an error only if it is the first. */
  stopsAtFault?: boolean;
}

export interface Matches {
  /** What ended the matches early. */
  fault?: S3FileError;
  /** For each file, unless the rules stop at a fault. If they did, the caller is to match fewer files, and use none of this. */
  matches: Fill[][];
  settled: Settled;
  /** The columns to be added. Their positions follow the table's. */
  added: Listed[];
}

const FIRST_LOOK_BYTES = MB;
const FILES_AT_ONCE = 64;
const NO_NAME_FOR_COLUMN =
  'Without a header it has no name, so add its column yourself. To pass it over, use ignore_extra_columns => true and not add_columns.';

export const namesOf = (table: { name: string }[]): string[] => table.map(({ name }) => name);

/** Takes out the options that are about the table. The rest are the loader's. */
export function splitOptions(given: Record<string, unknown>): { rules: Rules; options: Record<string, unknown> } {
  const { ignore_extra_columns: ignore, columns, ...options } = given;
  const ignoreExtra = flag.safeParse(ignore ?? false).data;
  if (ignoreExtra === undefined) throw badArgument('ignore_extra_columns must be true or false');
  if ('additional_columns' in options)
    throw badArgument("additional_columns does not apply, since the columns and their types are the table's");
  const listed = columns === undefined || columns === null ? undefined : parseNames(String(columns), 'columns');
  return { rules: { ignoreExtra: ignoreExtra || listed !== undefined, listed }, options };
}

/**
 * Files that fill different columns are scanned apart, so no scan might see that two of them prove opposite
 * spellings. That is therefore handed to every scan, as if it were settled.
 */
function withContradictions(field: Field): Field {
  const contradictions = Object.entries(field.doubts ?? {}).filter(([, doubt]) => doubt === 'both');
  return { ...field, spelling: { ...field.spelling, ...Object.fromEntries(contradictions) } };
}

/** The table's columns that a file's fields fill, and the positions of the fields that fill none. */
interface Pairing {
  /** For each field that fills one, by its position. */
  columns: Map<number, number>;
  extras: number[];
  candidates: number[];
  byPosition: boolean;
}

function positionOf(table: TableColumn[], name: string): number {
  const column = table.findIndex((each) => each.name === name);
  if (column >= 0) return column;
  throw new S3FileError(SQLSTATE.undefinedColumn, `the table has no column ${quoted(name)} that can be given a value`);
}

/** The columns that arguments fill, such as file_column, and those that a field may fill. Throws if one is missing. */
export function columnsByRole(
  { options, format }: FileSet,
  table: TableColumn[],
  rules: Rules,
): { byArguments: number[]; fillable: number[] } {
  const byArguments = addedColumns(options, format).flatMap(({ name, role }) => {
    const unasked = role.kind === 'invalid' && options.invalid_row_column === undefined;
    return !unasked || table.some((column) => column.name === name) ? positionOf(table, name) : [];
  });
  const fillable = rules.listed?.map((name) => positionOf(table, name)) ?? [...table.keys()];
  return { byArguments, fillable: fillable.filter((column) => !byArguments.includes(column)) };
}

class Matcher {
  /** It grows with add_columns. */
  readonly #table: TableColumn[];
  readonly #byArguments: number[];
  readonly #fillable: number[];
  readonly #added: string[] = [];
  readonly #union: Union;
  readonly #namedFolders: FolderField[];
  #recordPath?: string;

  constructor(
    readonly fileSet: FileSet,
    table: TableColumn[],
    readonly rules: Rules,
    readonly context: Context,
    /** How many files will be matched. */
    readonly files: number,
  ) {
    this.#table = [...table];
    this.#union = new Union(fileSet);
    this.#namedFolders = namedFolders(fileSet.options);
    ({ byArguments: this.#byArguments, fillable: this.#fillable } = columnsByRole(fileSet, table, rules));
  }

  #nameOf = (column: number): string => this.#table[column]?.name ?? '';

  #inFolders(file: InputFile): Set<number> {
    const keys = new Set(folderIdsOf(file.key, this.#namedFolders));
    return new Set(
      [...this.#table.keys()].filter(
        (column) => keys.has(folderId(this.#nameOf(column))) && !this.#byArguments.includes(column),
      ),
    );
  }

  /** Whether a file of records must show that it has this column's field. Any other column is simply NULL without it. */
  #mustBeSeen(column: number): boolean {
    return Boolean(this.#table[column]?.optional || this.rules.key?.includes(this.#nameOf(column)));
  }

  #byHeader(file: InputFile, { fields, detected }: Sample, inFolders: Set<number>): Pairing {
    const { fileSet, rules } = this;
    const path = pathOf(file);
    const header = fields.map((field) => field.source);
    const unfoldered = this.#fillable.filter((column) => rules.listed || !inFolders.has(column));
    const byPosition =
      !fileSet.options.header || detected.header === false || (fileSet.formatName === 'txt' && unfoldered.length === 1);
    if (detected.header === false && fileSet.options.header && header.length !== unfoldered.length) {
      throw new S3FileError(
        SQLSTATE.undefinedColumn,
        `${path} has no header, and ${header.length} fields for the table's ${unfoldered.length} columns`,
        {
          hint: 'Check header and delimiter. To fill the columns in order, pass header => false, or name them in columns.',
        },
      );
    }
    const candidates = byPosition ? unfoldered : this.#fillable;
    const text = { type: 'text', typmod: -1, binary: false, used: true, send: true, inferred: false };
    const positions = matchHeader(path, header, {
      ...blankTarget({ ...fileSet.options, header: !byPosition, tableColumns: namesOf(this.#table) }),
      columns: candidates.map((column) => ({ ...text, name: this.#nameOf(column) })),
    });
    const columns = new Map(candidates.map((column, index) => [positions[index] ?? -1, column]));
    columns.delete(-1);
    return { columns, extras: [...header.keys()].filter((position) => !columns.has(position)), candidates, byPosition };
  }

  #byRecords({ fields }: Sample): Pairing {
    const candidates = this.#fillable;
    const find = keyMatcher(candidates.map(this.#nameOf), namesOf(this.#table));
    const columns = new Map<number, number>();
    for (const [position, { source }] of fields.entries()) {
      const column = candidates[find(source)?.column ?? -1];
      if (column !== undefined) columns.set(position, column);
    }
    return {
      columns,
      extras: [...fields.keys()].filter((position) => !columns.has(position)),
      candidates,
      byPosition: false,
    };
  }

  #pair(file: InputFile, sample: Sample): Pairing {
    return this.fileSet.format.hasHeader
      ? this.#byHeader(file, sample, this.#inFolders(file))
      : this.#byRecords(sample);
  }

  /** The columns that neither a field nor a folder fills. */
  #lacked(file: InputFile, { columns, candidates }: Pick<Pairing, 'columns' | 'candidates'>): number[] {
    const filled = new Set([...columns.values(), ...this.#inFolders(file)]);
    return candidates.filter((column) => !filled.has(column));
  }

  /** Records name their own fields, so it can take the whole file to show that one is missing, or that one is new. */
  async sample(file: InputFile): Promise<Sample> {
    const { fileSet, rules } = this;
    const look = (budget: number): Promise<Sample> =>
      sampleOne(fileSet, file, budget, this.context, isWorthKeeping(file, this.files));
    const first = await look(FIRST_LOOK_BYTES);
    if (file.size <= FIRST_LOOK_BYTES) return first;
    const { columns, extras, byPosition, candidates } = this.#pair(file, first);
    // A type that only a sample fits would have sound rows set aside, or turn a later 007 into 7.
    const typesNewColumn = (): boolean =>
      extras.length > 0 || [...columns.values()].some((column) => this.#added.includes(this.#nameOf(column)));
    const isUnsure = fileSet.format.hasHeader
      ? rules.addColumns && !byPosition && typesNewColumn()
      : rules.addColumns ||
        (rules.stopsAtFault && columns.size === 0) ||
        this.#lacked(file, { columns, candidates }).some((column) => this.#mustBeSeen(column));
    return isUnsure ? look(Number.MAX_SAFE_INTEGER) : first;
  }

  /** Returns whether it added any. */
  #addColumns(file: InputFile, { fields }: Sample, pairing: Pairing): boolean {
    const { extras, columns, byPosition } = pairing;
    if (extras.length === 0 || byPosition) return false;
    const sources = fields.map(({ label, source }) => label ?? source);
    const names = namesOfNewColumns(sources, extras, this.fileSet.options.keep_case);
    const taken = [...namesOf(this.#table), ...(this.rules.generated ?? [])];
    const lacked = this.#lacked(file, pairing).flatMap((column) => this.#table[column] ?? []);
    if (names.some((name) => taken.includes(name)) || (columns.size === 0 && lacked.some(({ optional }) => !optional)))
      return false;
    refuseRename(pathOf(file), names, lacked);
    if (taken.length + names.length > LIMITS.columns)
      throw new S3FileError(
        SQLSTATE.tooManyColumns,
        `the new fields of ${pathOf(file)} would take the table past the limit of ${LIMITS.columns} columns`,
      );
    for (const name of names) this.#fillable.push(this.#table.push({ name, optional: false }) - 1);
    this.#added.push(...names);
    return true;
  }

  /** In a file of records, it is the scan that finds such a field, and tells its line. */
  #refuseExtra(file: InputFile, { fields }: Sample, pairing: Pairing): void {
    const { columns, extras, candidates, byPosition } = pairing;
    const [extra] = extras;
    if (extra === undefined || !this.fileSet.format.hasHeader || (this.rules.ignoreExtra && columns.size > 0)) return;
    const source = fields[extra]?.source;
    const field = source ? quoted(source) : extra + 1;
    const toCheck = this.fileSet.formatName === 'xlsx' ? 'header and sheet' : 'header and delimiter';
    const remedy = byPosition ? NO_NAME_FOR_COLUMN : NOT_IN_TABLE;
    throw new S3FileError(SQLSTATE.undefinedColumn, `${pathOf(file)}: the table has no column for field ${field}`, {
      detail: `The columns that a field can fill are ${candidates.map((column) => quoted(this.#nameOf(column))).join(', ')}.`,
      hint: columns.size > 0 ? remedy : `None of the file's fields matches. Check ${toCheck}.`,
    });
  }

  /** Such as a service's error message. With on_error nobody is watching, so it must not pass for rows of NULLs. */
  #refuseUnrelated(file: InputFile, { fields }: Sample, pairing: Pairing): void {
    const { format, options } = this.fileSet;
    if (!this.rules.stopsAtFault || fields.length === 0 || options.extra_column) return;
    const unrelated = (why: string, hint: string): S3FileError =>
      new S3FileError(SQLSTATE.undefinedColumn, `${pathOf(file)} ${why}`, { hint });
    if (pairing.columns.size === 0) {
      const where = format.recordOption ? ` If its records lie elsewhere, pass ${format.recordOption}.` : '';
      throw unrelated(
        `has no field that matches a column, only ${listOf(fields.map(({ source }) => source))}`,
        `It may be an error message that was saved in place of the data.${where}`,
      );
    }
    if (
      pairing.byPosition &&
      fields.length === 1 &&
      this.#lacked(file, pairing).some((at) => !this.#table[at]?.optional)
    )
      throw unrelated('has only one field in a row', 'Check delimiter. To fill only one column, name it in columns.');
  }

  #requireKey(file: InputFile, fills: Fill[]): void {
    const missing = this.rules.key?.find((name) => !fills.some(({ column }) => this.#nameOf(column) === name));
    if (missing === undefined) return;
    throw new S3FileError(
      SQLSTATE.undefinedColumn,
      `${pathOf(file)} has no field for ${quoted(missing)}, a column of the key`,
      {
        hint: 'To match rows by other columns, name those of another unique index in key.',
      },
    );
  }

  /** The files must come in order. A field wins over a folder of its name, since it may say more. */
  fillsOf(file: InputFile, sample: Sample): Fill[] {
    let pairing = this.#pair(file, sample);
    if (this.rules.addColumns && this.#addColumns(file, sample, pairing)) pairing = this.#pair(file, sample);
    this.#refuseExtra(file, sample, pairing);
    this.#refuseUnrelated(file, sample, pairing);
    const { hasHeader } = this.fileSet.format;
    this.#recordPath ??= sample.recordPath;
    if (hasHeader || this.#union.size < LIMITS.fields) {
      const { columns } = pairing;
      const named = sample.fields.map((field, at) => ({
        ...field,
        source: this.#nameOf(columns.get(at) ?? -1) || field.source,
      }));
      this.#union.add(pathOf(file), named);
    }

    const inFolders = this.#inFolders(file);
    const seen = new Set(pairing.columns.values());
    const byFields = pairing.candidates.filter(
      (column) => seen.has(column) || !(hasHeader || inFolders.has(column) || this.#mustBeSeen(column)),
    );
    const fills = [
      ...[...byFields, ...this.#byArguments].map((column) => ({ column, fromFolder: false })),
      ...[...inFolders].filter((column) => !seen.has(column)).map((column) => ({ column, fromFolder: true })),
    ];
    if (sample.fields.length > 0) this.#requireKey(file, fills);
    return fills;
  }

  /** What the files that were matched prove, with what was stored before, and the columns that they need. */
  findings(asGiven: Options): Omit<Matches, 'matches'> {
    const { format, options } = this.fileSet;
    const fields = format.settle?.(this.#union.fields(), options) ?? this.#union.fields();
    const settled = settledBy(
      this.#fillable.map((column) => ({ name: this.#nameOf(column) })),
      { fields: format.settle ? fields.map(withContradictions) : [], detected: {}, recordPath: this.#recordPath },
      // The fields have been given their columns' names.
      this.fileSet.withOptions({ header: true }),
    );
    const kindsOf = (name: string): string[] => fields.flatMap(({ source, kinds }) => (source === name ? kinds : []));
    const added = this.#added.map((name) => ({ name, type: format.typeOf(new Set(kindsOf(name)), asGiven) }));
    return { settled, added };
  }
}

/** For each file of the source, what it fills; and what they prove about how they are to be read. */
export async function matchFiles(
  fileSet: FileSet,
  table: TableColumn[],
  rules: Rules,
  context: Context,
): Promise<Matches> {
  const { files } = await fileSet.input();
  const tableColumns = namesOf(table);
  const listed = fileSet.withOptions({
    infer_types: true,
    wanted: rules.listed ?? tableColumns,
    listed: true,
    tableColumns,
  });
  const sampled = files.length > 1 ? await withRecordPath(listed, files, context) : listed;
  const matcher = new Matcher(sampled, table, rules, context, files.length);
  const limit = pLimit(FILES_AT_ONCE);
  const samples = files.map((file) => limit(() => matcher.sample(file)));
  // This only marks a failure as handled. It is thrown below, when its file's turn comes.
  for (const sample of samples) sample.catch(() => {});
  const matches: Fill[][] = [];
  const pace = pacer(context.signal);
  try {
    for (const [index, file] of files.entries()) {
      matches.push(matcher.fillsOf(file, await (samples[index] as Promise<Sample>)));
      await pace();
    }
  } catch (error) {
    if (!rules.stopsAtFault || matches.length === 0 || !isFaultOfFile(error)) throw error;
    return { matches, fault: error, ...matcher.findings(fileSet.options) };
  } finally {
    limit.clearQueue();
  }
  return { matches, ...matcher.findings(fileSet.options) };
}
