/** Unites the fields of an input's files by name, and checks that the files are of one kind. */
import { quoted, S3FileError, SQLSTATE } from '../../../errors.js';
import type { Field } from '../../../formats/format.js';
import { declarationOf } from '../../../formats/index.js';
import { caseClashes, fold } from '../../../formats/names.js';
import { alikeFinder } from '../../../formats/renames.js';
import type { FileSet } from '../file-set.js';

/** A set of field names, with the first file that has exactly those. A blank name stands as `column_N`. */
interface Shape {
  path: string;
  names: Set<string>;
}

/** Files of records come in any number of shapes, so only this many are kept. */
const MAX_SHAPES = 200;

const lackedBy = (shape: Shape, { names }: Shape): string[] => [...names].filter((name) => !shape.names.has(name));

function merge(into: Field | undefined, field: Field): Field {
  if (!into) return field;
  const kinds = field.kinds.filter((kind) => !into.kinds.includes(kind));
  return {
    ...into,
    kinds: [...into.kinds, ...kinds],
    example: into.example ?? field.example,
    doubts: field.doubts ?? into.doubts,
  };
}

export class Union {
  /** By exact name, and by how many fields of that name come before it in its file. */
  readonly #fields = new Map<string, { field: Field; repeat: number }>();
  readonly #clashes = new Set<string>();
  readonly #shapes = new Map<string, Shape>();
  readonly #names = new Set<string>();

  constructor(readonly fileSet: FileSet) {}

  /** A lower bound for the number of columns. */
  get size(): number {
    return this.#names.size;
  }

  add(path: string, fields: Field[]): void {
    for (const clash of caseClashes(fields.map((field) => field.source))) this.#clashes.add(clash);
    const repeats = new Map<string, number>();
    const names = new Set<string>();
    for (const [position, field] of fields.entries()) {
      const name = field.source.trim();
      const repeat = name === '' ? position : (repeats.get(name) ?? 0);
      repeats.set(name, repeat + 1);
      const key = `${repeat} ${name}`;
      this.#fields.set(key, { field: merge(this.#fields.get(key)?.field, field), repeat });
      names.add(name === '' ? `column_${position + 1}` : this.#spelling(name));
    }
    for (const name of names) this.#names.add(name);
    const key = JSON.stringify([...names].sort());
    if (names.size > 0 && this.#shapes.size < MAX_SHAPES && !this.#shapes.has(key))
      this.#shapes.set(key, { path, names });
  }

  #spelling(name: string): string {
    return this.fileSet.options.keep_case ? name : fold(name);
  }

  /** Names that differ only in case are one field, unless some file has both. */
  fields(): Field[] {
    const united = new Map<string, Field>();
    for (const { field, repeat } of this.#fields.values()) {
      const name = field.source.trim();
      const key = `${repeat} ${this.#clashes.has(fold(name)) ? name : this.#spelling(name)}`;
      united.set(key, merge(united.get(key), field));
    }
    return [...united.values()];
  }

  /** One file may have more columns than another. Throws if each of two files has a column that the other lacks. */
  requireOneKind(): void {
    const shapes = [...this.#shapes.values()];
    if (this.fileSet.format.hasHeader) this.#requireNested(shapes);
    else this.#requireNoRename(shapes);
  }

  /** In order of size, each shape must hold the one before it. */
  #requireNested(shapes: Shape[]): void {
    const bySize = shapes.toSorted((a, b) => a.names.size - b.names.size);
    for (const [index, larger] of bySize.entries()) {
      const smaller = bySize[index - 1];
      if (!smaller || lackedBy(larger, smaller).length === 0) continue;
      const [earlier, later] = shapes.indexOf(smaller) < shapes.indexOf(larger) ? [smaller, larger] : [larger, smaller];
      const [gone, added] = [lackedBy(later, earlier), lackedBy(earlier, later)];
      if (added.length === later.names.size) throw this.#unrelated(earlier, later);
      throw differentColumns(earlier.path, later.path, gone[0] ?? '', added[0] ?? '');
    }
  }

  /**
   * Records may leave keys out, so files of records may differ. Only two things are refused: a file that shares no key
   * with any other, and two keys that look like a rename, because they are alike and no file has both.
   */
  #requireNoRename(shapes: Shape[]): void {
    const holders = new Map<string, Shape[]>();
    for (const shape of shapes)
      for (const name of shape.names) holders.get(name)?.push(shape) ?? holders.set(name, [shape]);

    const alone = shapes.findLastIndex(({ names }) => [...names].every((name) => holders.get(name)?.length === 1));
    const [earlier, later] = shapes.slice(Math.max(alone - 1, 0));
    if (alone >= 0 && earlier && later) throw this.#unrelated(earlier, later);

    const alikeTo = alikeFinder(holders.keys());
    for (const [gone, having] of holders) {
      const added = alikeTo(gone).find((name) => !having.some(({ names }) => names.has(name)));
      if (added !== undefined)
        throw differentColumns(having[0]?.path ?? '', holders.get(added)?.[0]?.path ?? '', gone, added);
    }
  }

  #unrelated(earlier: Shape, later: Shape): S3FileError {
    const some = ({ names }: Shape): string =>
      [...names]
        .slice(0, 5)
        .map((name) => quoted(name))
        .join(', ');
    const advice = declarationOf(this.fileSet.formatName).hints?.noCommonColumn;
    return new S3FileError(SQLSTATE.undefinedColumn, `${later.path} has no column in common with ${earlier.path}`, {
      detail: `The one has ${some(later)}, and the other ${some(earlier)}.`,
      hint: ['If one does not belong here, leave it out with a glob.', advice, UNITE_ANYWAY].filter(Boolean).join(' '),
    });
  }
}

const UNITE_ANYWAY = 'To unite them all the same, with NULL for what a file lacks, pass allow_missing_columns => true.';

function differentColumns(earlier: string, later: string, gone: string, added: string): S3FileError {
  return new S3FileError(SQLSTATE.undefinedColumn, `${later} has column ${quoted(added)} and lacks ${quoted(gone)}`, {
    detail: `${earlier} has ${quoted(gone)} and lacks ${quoted(added)}.`,
    hint: `If a column was renamed, read the files apart. ${UNITE_ANYWAY}`,
  });
}
