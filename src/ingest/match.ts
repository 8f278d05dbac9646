/**
 * Works out which columns of a table each file fills. The others are left out of the INSERT or the
 * COPY, which is how they get their defaults.
 */

import pLimit from 'p-limit';
import { z } from 'zod';
import type { Context } from '../engine/events.js';
import { badArgument, quoted, S3FileError, SQLSTATE } from '../errors.js';
import { blankTarget, type Field, type Sample } from '../formats/format.js';
import { keyMatcher, matchHeader, NOT_IN_TABLE } from '../formats/match.js';
import { LIMITS, MB } from '../limits.js';
import { flag } from '../options.js';
import type { FileSet } from '../sources/files/file-set.js';
import { parseNames } from '../sources/files/inference/listed.js';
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

/**
 * Files that fill different columns are scanned apart, so no scan might see that two of them prove opposite
 * spellings. That is therefore handed to every scan, as if it were settled.
 */
function withContradictions(field: Field): Field {
  const contradictions = Object.entries(field.doubts ?? {}).filter(([, doubt]) => doubt === 'both');
  return { ...field, spelling: { ...field.spelling, ...Object.fromEntries(contradictions) } };
}

class Matcher {
  /** Those that arguments fill, such as file_column. */
  readonly #added: number[] = [];
  /** Those that a field may fill. */
  readonly #fillable: number[];
  readonly #union: Union;
  readonly #namedFolders: FolderField[];
  #recordPath?: string;

  constructor(
    readonly fileSet: FileSet,
    readonly table: TableColumn[],
    readonly rules: Rules,
    readonly context: Context,
    /** How many files will be matched. */
    readonly files: number,
  ) {
    const { options, format } = fileSet;
    this.#union = new Union(fileSet);
    this.#namedFolders = namedFolders(options);
    for (const { name, role } of addedColumns(options, format)) {
      const unasked = role.kind === 'invalid' && options.invalid_row_column === undefined;
      if (!unasked || table.some((column) => column.name === name)) this.#added.push(this.#find(name));
    }
    const fillable = rules.listed?.map((name) => this.#find(name)) ?? [...table.keys()];
    this.#fillable = fillable.filter((column) => !this.#added.includes(column));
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

  async #sample(file: InputFile, budget: number): Promise<Sample> {
    const sample = await sampleOne(this.fileSet, file, budget, this.context, isWorthKeeping(file, this.files));
    this.#recordPath ??= sample.recordPath;
    return sample;
  }

  /** What the files that were matched prove, with what was stored before. */
  settled(): Settled {
    const { fileSet } = this;
    const fields = fileSet.format.settle?.(this.#union.fields(), fileSet.options) ?? [];
    return settledBy(
      this.#fillable.map((column) => ({ name: this.#nameOf(column) })),
      { fields: fields.map(withContradictions), detected: {}, recordPath: this.#recordPath },
      // The fields have been given their columns' names.
      fileSet.withOptions({ header: true }),
    );
  }

  async #byHeader(file: InputFile, inFolders: Set<number>): Promise<number[]> {
    const { fileSet, rules } = this;
    const path = pathOf(file);
    const { fields, detected } = await this.#sample(file, FIRST_LOOK_BYTES);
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
      ...blankTarget({ ...fileSet.options, header: !byPosition }),
      columns: candidates.map((column) => ({ ...text, name: this.#nameOf(column) })),
    });
    const taken = new Map(candidates.map((column, index) => [positions[index], this.#nameOf(column)]));
    this.#union.add(
      path,
      fields.map((field, position) => ({ ...field, source: taken.get(position) ?? field.source })),
    );

    const extra = header.findIndex((_, position) => !taken.has(position));
    const filled = candidates.filter((_, index) => positions[index] !== -1);
    if (extra < 0 || (rules.ignoreExtra && filled.length > 0)) return filled;
    const field = header[extra] ? quoted(header[extra]) : extra + 1;
    throw new S3FileError(SQLSTATE.undefinedColumn, `${path}: the table has no column for field ${field}`, {
      detail: `The columns that a field can fill are ${candidates.map((column) => quoted(this.#nameOf(column))).join(', ')}.`,
      hint: filled.length > 0 ? NOT_IN_TABLE : "None of the file's fields matches. Check header and delimiter.",
    });
  }

  /**
   * Each record names its own fields, so it can take the whole file to show that one is missing. The scan finds unknown
   * fields.
   */
  async #byRecords(file: InputFile, inFolders: Set<number>): Promise<number[]> {
    const find = keyMatcher(this.#fillable.map(this.#nameOf));
    const isOptional = (column: number): boolean => this.table[column]?.optional ?? false;
    const unseen = new Set(this.#fillable.filter((column) => inFolders.has(column) || isOptional(column)));
    const look = async (budget: number): Promise<void> => {
      const { fields } = await this.#sample(file, budget);
      if (this.#union.size < LIMITS.fields) this.#union.add(pathOf(file), fields);
      for (const field of fields) unseen.delete(this.#fillable[find(field.source)?.column ?? -1] ?? -1);
    };
    await look(FIRST_LOOK_BYTES);
    if (file.size > FIRST_LOOK_BYTES && [...unseen].some((column) => !inFolders.has(column)))
      await look(Number.MAX_SAFE_INTEGER);
    return this.#fillable.filter((column) => !unseen.has(column));
  }

  /** A field wins over a folder of its name, since it may say more. */
  async fillsOf(file: InputFile): Promise<Fill[]> {
    const keys = new Set(folderIdsOf(file.key, this.#namedFolders));
    const inFolders = new Set(
      [...this.table.keys()].filter(
        (column) => keys.has(folderId(this.#nameOf(column))) && !this.#added.includes(column),
      ),
    );
    const fields = await (this.fileSet.format.hasHeader
      ? this.#byHeader(file, inFolders)
      : this.#byRecords(file, inFolders));
    for (const column of fields) inFolders.delete(column);
    return [
      ...[...fields, ...this.#added].map((column) => ({ column, fromFolder: false })),
      ...[...inFolders].map((column) => ({ column, fromFolder: true })),
    ];
  }
}

/** For each file of the source, what it fills; and what they prove about how they are to be read. */
export async function matchFiles(
  fileSet: FileSet,
  table: TableColumn[],
  rules: Rules,
  context: Context,
): Promise<{ matches: Fill[][]; settled: Settled }> {
  const input = await fileSet.input();
  const wanted = rules.listed ?? table.map(({ name }) => name);
  const listed = fileSet.withOptions({ infer_types: true, wanted, listed: true });
  const sampled = input.files.length > 1 ? await withRecordPath(listed, input.files, context) : listed;
  const matcher = new Matcher(sampled, table, rules, context, input.files.length);
  const limit = pLimit(FILES_AT_ONCE);
  const matches = await limit.map(input.files, (file) => matcher.fillsOf(file)).finally(() => limit.clearQueue());
  return { matches, settled: matcher.settled() };
}
