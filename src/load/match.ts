/**
 * Works out which columns of a table each file fills. The others are left out of the INSERT or the
 * COPY, which is how they get their defaults.
 */
import pLimit from 'p-limit';
import { z } from 'zod';
import { badArgument, quoted, S3FileError, SQLSTATE } from '../errors.js';
import { keyMatcher, matchHeader, NOT_IN_TABLE } from '../formats/match.js';
import { blankTarget } from '../formats/stream/sample.js';
import { MB } from '../limits.js';
import { flag } from '../options.js';
import type { Context } from '../scan/events.js';
import { folderId, foldersOf } from '../scan/folders.js';
import type { InputFile } from '../scan/input.js';
import { parseNames } from '../scan/listed.js';
import { addedColumns } from '../scan/roles.js';
import type { Source } from '../scan/source.js';
import { sampleOne } from '../scan/survey.js';
import { pathOf } from '../store/location.js';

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
}

const FIRST_LOOK_BYTES = MB;
const FILES_AT_ONCE = 64;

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

class Matcher {
  /** Those that arguments fill, such as file_column. */
  readonly #added: number[] = [];
  /** Those that a field may fill. */
  readonly #open: number[];

  constructor(
    readonly source: Source,
    readonly table: TableColumn[],
    readonly rules: Rules,
    readonly context: Context,
  ) {
    const { options, format } = source;
    for (const { name, role } of addedColumns(options, format)) {
      const unasked = role.kind === 'invalid' && options.invalid_row_column === undefined;
      if (!unasked || table.some((column) => column.name === name)) this.#added.push(this.#find(name));
    }
    const open = rules.listed?.map((name) => this.#find(name)) ?? [...table.keys()];
    this.#open = open.filter((column) => !this.#added.includes(column));
  }

  #find(name: string): number {
    const column = this.table.findIndex((each) => each.name === name);
    if (column >= 0) return column;
    throw new S3FileError(
      SQLSTATE.undefinedColumn,
      `the table has no column ${quoted(name)} that can be given a value`,
    );
  }

  #nameOf = (column: number): string => this.table[column]?.name ?? '';

  async #fieldsOf(file: InputFile, budget: number): Promise<string[]> {
    const source = { ...this.source, options: { ...this.source.options, infer_types: false } };
    return (await sampleOne(source, file, budget, this.context)).fields.map((field) => field.source);
  }

  async #byHeader(file: InputFile, inFolders: Set<number>): Promise<number[]> {
    const { source, rules } = this;
    const path = pathOf(file);
    const header = await this.#fieldsOf(file, FIRST_LOOK_BYTES);
    const unfoldered = this.#open.filter((column) => rules.listed || !inFolders.has(column));
    const byPosition = !source.options.header || (source.formatName === 'txt' && unfoldered.length === 1);
    const candidates = byPosition ? unfoldered : this.#open;
    const text = { type: 'text', typmod: -1, binary: false, used: true, send: true, inferred: false };
    const positions = matchHeader(path, header, {
      ...blankTarget({ ...source.options, header: !byPosition }),
      columns: candidates.map((column) => ({ ...text, name: this.#nameOf(column) })),
    });

    const taken = new Set(positions);
    const extra = header.findIndex((_, position) => !taken.has(position));
    const filled = candidates.filter((_, index) => positions[index] !== -1);
    if (extra < 0 || (rules.ignoreExtra && filled.length > 0)) return filled;
    const field = header[extra] ? quoted(header[extra]) : extra + 1;
    throw new S3FileError(SQLSTATE.undefinedColumn, `${path}: the table has no column for field ${field}`, {
      detail: `The columns that a field can fill are ${candidates.map((column) => quoted(this.#nameOf(column))).join(', ')}.`,
      hint: filled.length > 0 ? NOT_IN_TABLE : "None of the file's fields matches. Check header and delimiter.",
    });
  }

  /** Records name their own fields, so only all of them show that a file lacks one. The scan finds unknown ones. */
  async #byRecords(file: InputFile, inFolders: Set<number>): Promise<number[]> {
    const find = keyMatcher(this.#open.map(this.#nameOf));
    const isOptional = (column: number): boolean => this.table[column]?.optional ?? false;
    const unseen = new Set(this.#open.filter((column) => inFolders.has(column) || isOptional(column)));
    const look = async (budget: number): Promise<void> => {
      for (const field of await this.#fieldsOf(file, budget))
        unseen.delete(this.#open[find(field)?.column ?? -1] ?? -1);
    };
    if (unseen.size > 0) await look(FIRST_LOOK_BYTES);
    if (file.size > FIRST_LOOK_BYTES && [...unseen].some((column) => !inFolders.has(column)))
      await look(Number.MAX_SAFE_INTEGER);
    return this.#open.filter((column) => !unseen.has(column));
  }

  /** A field wins over a folder of its name, since it may say more. */
  async fillsOf(file: InputFile): Promise<Fill[]> {
    const keys = new Set([...foldersOf(file.key).keys()].map(folderId));
    const inFolders = new Set(
      [...this.table.keys()].filter(
        (column) => keys.has(folderId(this.#nameOf(column))) && !this.#added.includes(column),
      ),
    );
    const fields = await (this.source.format.hasHeader
      ? this.#byHeader(file, inFolders)
      : this.#byRecords(file, inFolders));
    for (const column of fields) inFolders.delete(column);
    return [
      ...[...fields, ...this.#added].map((column) => ({ column, fromFolder: false })),
      ...[...inFolders].map((column) => ({ column, fromFolder: true })),
    ];
  }
}

/** For each file, what it fills. */
export function matchFiles(
  source: Source,
  files: InputFile[],
  table: TableColumn[],
  rules: Rules,
  context: Context,
): Promise<Fill[][]> {
  const matcher = new Matcher(source, table, rules, context);
  const limit = pLimit(FILES_AT_ONCE);
  return limit.map(files, (file) => matcher.fillsOf(file)).finally(() => limit.clearQueue());
}
