/** Decides which of a snapshot's delete files apply to each data file. */
import { S3FileError, SQLSTATE } from '../../errors.js';
import { compareKeys } from '../../store/location.js';
import { readFramedVector } from '../lake/deletion-vector.js';
import type { Summary } from '../lake/filter.js';
import type { TableStore } from '../lake/store.js';
import type { Deletes, TableField, TableType } from '../lake/table.js';
import { DeleteList, type ListedFile } from './delete-list.js';
import { Damage, requireReadable } from './faults.js';
import type { Entry } from './manifest.js';
import type { Rebase } from './rebase.js';
import type { Schemas } from './schema.js';
import { mayOverlap, rangeOf, summarise } from './statistics.js';

/** The reserved id of the column file_path in a position delete file. */
const FILE_PATH_ID = 2147483546;
const TEXT: TableType = { kind: 'text' };
/** Stands for the partition of deletes that apply to every partition. */
const EVERYWHERE = '';

interface Vector extends ListedFile {
  offset: number;
  length: number;
  cardinality: number;
}

interface PositionFile extends ListedFile {
  /** The range of the paths in it. The upper bound may have been cut short. */
  lower?: string;
  upper?: string;
}

interface EqualityFile extends ListedFile {
  /** What it holds of each key that the snapshot's schema has. */
  ranges: { id: number; type: TableType; summary: Summary }[];
}

/** The equality delete files of one partition that have the same key. */
interface Equalities {
  keys: TableField[][];
  list: DeleteList<EqualityFile>;
}

function entryFor<Value>(map: Map<string, Value>, key: string, make: () => Value): Value {
  const value = map.get(key) ?? make();
  map.set(key, value);
  return value;
}

function mayName({ lower, upper }: PositionFile, path: string): boolean {
  if (lower !== undefined && compareKeys(path, lower) < 0) return false;
  return upper === undefined || compareKeys(path, upper) <= 0 || path.startsWith(upper);
}

export class DeleteIndex {
  /** The ids of the fields whose statistics can show that an equality delete does not touch a data file. */
  readonly keyIds = new Set<number>();
  /** These two are by the data file's path, and the others by partition. */
  readonly #vectors = new Map<string, Vector[]>();
  readonly #positionsOfFile = new Map<string, DeleteList<PositionFile>>();
  readonly #positions = new Map<string, DeleteList<PositionFile>>();
  readonly #equalities = new Map<string, Map<string, Equalities>>();

  constructor(
    readonly schemas: Schemas,
    readonly rebase: Rebase,
    readonly store: TableStore,
  ) {}

  add(entry: Entry): void {
    const { path, size, format, isEncrypted, sequenceNumber } = entry;
    const common = { path: this.rebase(path), size, format, isEncrypted, sequenceNumber, isNeeded: false };
    if (entry.content === 'equality') this.#addEquality(entry, common);
    else if (format === 'PUFFIN') this.#addVector(entry, common);
    else this.#addPositions(entry, common);
  }

  #addVector(
    { dataPath, vectorOffset: offset, vectorSize: length, rows: cardinality }: Entry,
    common: ListedFile,
  ): void {
    if (dataPath === undefined || offset === undefined || length === undefined || cardinality === undefined)
      throw new Damage('a deletion vector lacks its data file, its offset, its size or its count');
    entryFor(this.#vectors, dataPath, () => []).push({ ...common, offset, length, cardinality });
  }

  #addPositions({ statistics, dataPath, partition }: Entry, common: ListedFile): void {
    const { lower, upper } = rangeOf(statistics.get(FILE_PATH_ID) ?? {}, TEXT) as Pick<PositionFile, 'lower' | 'upper'>;
    // Equal bounds name one data file, unless a writer has merely cut two paths to the same start.
    const only = dataPath ?? (lower === upper && lower?.endsWith('.parquet') ? lower : undefined);
    const make = (): DeleteList<PositionFile> => new DeleteList(this.store);
    if (only === undefined) entryFor(this.#positions, partition.key, make).add({ ...common, lower, upper });
    else entryFor(this.#positionsOfFile, only, make).add(common);
  }

  #addEquality({ equalityIds = [], statistics, rows, spec, partition }: Entry, common: ListedFile): void {
    if (equalityIds.length === 0) throw new Damage('an equality delete file has no equality_ids');
    const keys: TableField[][] = [];
    const ranges: EqualityFile['ranges'] = [];
    const ids = [...new Set(equalityIds)].sort((a, b) => a - b);
    for (const id of ids) {
      const path = this.schemas.pathTo(id);
      if (!path) throw new Damage(`an equality delete file names the field id ${id}, which no schema has`);
      keys.push(path);
      const field = this.schemas.field(id);
      const known = statistics.get(id);
      // The counts of a nested field's NULLs differ from writer to writer.
      if (!field || !known || path.length > 1 || this.schemas.isUnmapped(field)) continue;
      ranges.push({ id, type: field.type, summary: summarise(known, field.type, rows) });
      this.keyIds.add(id);
    }
    const byKey = entryFor(this.#equalities, spec.isUnpartitioned ? EVERYWHERE : partition.key, () => new Map());
    const { list } = entryFor<Equalities>(byKey, ids.join(), () => ({ keys, list: new DeleteList(this.store) }));
    list.add({ ...common, ranges });
  }

  #vectorOf(data: Entry): Deletes | undefined {
    const [vector, another] =
      this.#vectors.get(data.path)?.filter(({ sequenceNumber }) => sequenceNumber >= data.sequenceNumber) ?? [];
    if (!vector) return undefined;
    const { path, offset, length, cardinality } = vector;
    const dataPath = this.rebase(data.path);
    if (another) {
      throw new S3FileError(SQLSTATE.badFileFormat, `${dataPath} has more than one deletion vector`, {
        detail: `They are in ${path} and ${another.path}.`,
      });
    }
    requireReadable(path, vector, 'PUFFIN');
    const { store } = this;
    store.locate(path);
    const about = {
      name: `the deletion vector of ${dataPath} in ${path}`,
      cardinality,
      signal: store.context.signal,
    };
    return {
      kind: 'loaded',
      count: cardinality,
      load: async (into) => readFramedVector(await store.readRange(vector, offset, offset + length), about, into),
    };
  }

  /** A position delete may be of its own commit's rows. It names the data file as the table first did, unrebased. */
  #positionsOf({ path, partition, sequenceNumber }: Entry): Deletes[] {
    return [this.#positionsOfFile.get(path), this.#positions.get(partition.key)].flatMap((list) => {
      const chosen = list?.choose(sequenceNumber, (file) => mayName(file, path));
      return chosen ? { kind: 'positions', ...chosen, dataPath: path } : [];
    });
  }

  /** An equality delete spares the rows of its own commit, which is how an upsert replaces a row. */
  #equalitiesOf({ partition, sequenceNumber, statistics, rows }: Entry): Deletes[] {
    const summaries = new Map<number, Summary>();
    const mayShare = ({ id, type, summary }: EqualityFile['ranges'][number]): boolean => {
      if (!summaries.has(id)) summaries.set(id, summarise(statistics.get(id) ?? {}, type, rows));
      return mayOverlap(summaries.get(id) as Summary, summary);
    };
    return [EVERYWHERE, partition.key]
      .flatMap((key) => [...(this.#equalities.get(key)?.values() ?? [])])
      .flatMap(({ keys, list }) => {
        const chosen = list.choose(sequenceNumber + 1n, ({ ranges }) => ranges.every(mayShare));
        return chosen ? { kind: 'equality', ...chosen, keys } : [];
      });
  }

  /** A deletion vector includes all the position deletes that its data file had before. */
  of(data: Entry): Deletes[] {
    const vector = this.#vectorOf(data);
    return [...(vector ? [vector] : this.#positionsOf(data)), ...this.#equalitiesOf(data)];
  }
}
