/** Decides which of a snapshot's delete files apply to each data file. */
import { S3FileError, SQLSTATE } from '../../errors.js';
import { compareKeys } from '../../store/location.js';
import { readFramedVector } from '../lake/deletion-vector.js';
import type { Summary } from '../lake/filter.js';
import type { NamedFile, TableStore } from '../lake/store.js';
import type { Deletes, EqualityDeletes, TableField, TableType } from '../lake/table.js';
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

interface DeleteFile extends Pick<Entry, 'format' | 'isEncrypted' | 'sequenceNumber'> {
  file: NamedFile;
}

interface Vector extends DeleteFile {
  offset: number;
  size: number;
  cardinality: number;
}

interface PositionFile extends DeleteFile {
  /** The range of the paths in it. The upper bound may have been cut short. */
  lower?: string;
  upper?: string;
}

interface EqualityFile extends DeleteFile {
  deletes: EqualityDeletes;
  /** What it holds of each key that the snapshot's schema has. */
  ranges: { id: number; type: TableType; summary: Summary }[];
}

function addTo<Item>(lists: Map<string, Item[]>, key: string, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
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
  readonly #positionsOfFile = new Map<string, PositionFile[]>();
  readonly #positions = new Map<string, PositionFile[]>();
  readonly #equalities = new Map<string, EqualityFile[]>();

  constructor(
    readonly schemas: Schemas,
    readonly rebase: Rebase,
    readonly store: TableStore,
  ) {}

  add(entry: Entry): void {
    const { path, size, format, isEncrypted, sequenceNumber } = entry;
    const common = { file: { path: this.rebase(path), size }, format, isEncrypted, sequenceNumber };
    if (entry.content === 'equality') this.#addEquality(entry, common);
    else if (format === 'PUFFIN') this.#addVector(entry, common);
    else this.#addPositions(entry, common);
  }

  #addVector({ dataPath, vectorOffset: offset, vectorSize: size, rows: cardinality }: Entry, common: DeleteFile): void {
    if (dataPath === undefined || offset === undefined || size === undefined || cardinality === undefined)
      throw new Damage('a deletion vector lacks its data file, its offset, its size or its count');
    addTo(this.#vectors, dataPath, { ...common, offset, size, cardinality });
  }

  #addPositions({ statistics, dataPath, partition }: Entry, common: DeleteFile): void {
    const { lower, upper } = rangeOf(statistics.get(FILE_PATH_ID) ?? {}, TEXT) as Pick<PositionFile, 'lower' | 'upper'>;
    // Equal bounds name one data file, unless a writer has merely cut two paths to the same start.
    const only = dataPath ?? (lower === upper && lower?.endsWith('.parquet') ? lower : undefined);
    if (only === undefined) addTo(this.#positions, partition.key, { ...common, lower, upper });
    else addTo(this.#positionsOfFile, only, common);
  }

  #addEquality({ equalityIds = [], statistics, rows, spec, partition }: Entry, common: DeleteFile): void {
    if (equalityIds.length === 0) throw new Damage('an equality delete file has no equality_ids');
    const keys: TableField[][] = [];
    const ranges: EqualityFile['ranges'] = [];
    for (const id of new Set(equalityIds)) {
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
    const deletes = { kind: 'equality', file: common.file, keys } as const;
    addTo(this.#equalities, spec.isUnpartitioned ? EVERYWHERE : partition.key, { ...common, deletes, ranges });
  }

  #vectorOf(data: Entry): Deletes | undefined {
    const [vector, another] =
      this.#vectors.get(data.path)?.filter(({ sequenceNumber }) => sequenceNumber >= data.sequenceNumber) ?? [];
    if (!vector) return undefined;
    const { file, offset, size, cardinality } = vector;
    const dataPath = this.rebase(data.path);
    if (another) {
      throw new S3FileError(SQLSTATE.badFileFormat, `${dataPath} has more than one deletion vector`, {
        detail: `They are in ${file.path} and ${another.file.path}.`,
      });
    }
    requireReadable(file.path, vector, 'PUFFIN');
    const { store } = this;
    store.locate(file.path);
    const about = {
      name: `the deletion vector of ${dataPath} in ${file.path}`,
      cardinality,
      signal: store.context.signal,
    };
    return {
      kind: 'loaded',
      count: cardinality,
      load: async (into) => readFramedVector(await store.readRange(file, offset, offset + size), about, into),
    };
  }

  /** A position delete may be of its own commit's rows. It names the data file as the table first did, unrebased. */
  #positionsOf({ path, partition, sequenceNumber }: Entry): Deletes[] {
    return [...(this.#positionsOfFile.get(path) ?? []), ...(this.#positions.get(partition.key) ?? [])]
      .filter((each) => each.sequenceNumber >= sequenceNumber && mayName(each, path))
      .map((each) => {
        requireReadable(each.file.path, each);
        return { kind: 'positions', file: each.file, dataPath: path };
      });
  }

  /** An equality delete spares the rows of its own commit, which is how an upsert replaces a row. */
  #equalitiesOf({ partition, sequenceNumber, statistics, rows }: Entry): Deletes[] {
    const summaries = new Map<number, Summary>();
    const mayShare = ({ id, type, summary }: EqualityFile['ranges'][number]): boolean => {
      const own = summaries.get(id) ?? summarise(statistics.get(id) ?? {}, type, rows);
      summaries.set(id, own);
      return mayOverlap(own, summary);
    };
    return [...(this.#equalities.get(EVERYWHERE) ?? []), ...(this.#equalities.get(partition.key) ?? [])]
      .filter((each) => each.sequenceNumber > sequenceNumber && each.ranges.every(mayShare))
      .map((each) => {
        requireReadable(each.file.path, each);
        return each.deletes;
      });
  }

  /** A deletion vector includes all the position deletes that its data file had before. */
  of(data: Entry): Deletes[] {
    const vector = this.#vectorOf(data);
    return [...(vector ? [vector] : this.#positionsOf(data)), ...this.#equalitiesOf(data)];
  }
}
