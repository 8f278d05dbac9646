/** The entries of a manifest, each of which is a data file or a delete file. */
import type { AvroField } from '../../formats/avro/schema.js';
import type { AvroFile, AvroRecord, Wanted } from '../../formats/avro/values.js';
import { Damage } from './faults.js';
import type { Manifest } from './manifest-list.js';
import type { Partition, Spec } from './partitions.js';
import { asRecord, fieldsOf, getter } from './records.js';
import { type ColumnIds, type ColumnStatistics, mapReader } from './statistics.js';

const STATUSES = ['existing', 'added', 'deleted'] as const;
const CONTENTS = ['data', 'positions', 'equality'] as const;

export interface Entry {
  content: (typeof CONTENTS)[number];
  /** As the metadata has it, before any rebasing. */
  path: string;
  /** In upper case. */
  format: string;
  isEncrypted: boolean;
  size?: number;
  rows?: number;
  /** Orders the file's rows and the table's deletes. */
  sequenceNumber: bigint;
  spec: Spec;
  partition: Partition;
  /** By field id. */
  statistics: Map<number, ColumnStatistics>;
  equalityIds?: number[];
  /** The only data file whose rows it deletes. */
  dataPath?: string;
  /** Where a deletion vector lies in its Puffin file. */
  vectorOffset?: number;
  vectorSize?: number;
}

const known = (count = -1): number | undefined => (count >= 0 ? count : undefined);

function gettersFor(file: AvroFile) {
  const outer = fieldsOf(file.schema);
  const dataFile = getter(outer, 2, 'data_file', 'record');
  const fields = fieldsOf(dataFile.field?.type);
  return {
    dataFile,
    status: getter(outer, 0, 'status', 'number'),
    sequenceNumber: getter(outer, 3, 'sequence_number', 'long'),
    content: getter(fields, 134, 'content', 'number'),
    path: getter(fields, 100, 'file_path', 'text'),
    format: getter(fields, 101, 'file_format', 'text'),
    partition: getter(fields, 102, 'partition', 'record'),
    rows: getter(fields, 103, 'record_count', 'number'),
    size: getter(fields, 104, 'file_size_in_bytes', 'number'),
    key: getter(fields, 131, 'key_metadata', 'bytes'),
    equalityIds: getter(fields, 135, 'equality_ids', 'numbers'),
    dataPath: getter(fields, 143, 'referenced_data_file', 'text'),
    vectorOffset: getter(fields, 144, 'content_offset', 'number'),
    vectorSize: getter(fields, 145, 'content_size_in_bytes', 'number'),
    nulls: getter(fields, 110, 'null_value_counts', 'records'),
    nans: getter(fields, 137, 'nan_value_counts', 'records'),
    lower: getter(fields, 125, 'lower_bounds', 'records'),
    upper: getter(fields, 128, 'upper_bounds', 'records'),
  };
}

type Getters = ReturnType<typeof gettersFor>;

function statisticsIn(file: AvroRecord, get: Getters): Map<number, ColumnStatistics> {
  const statistics = new Map<number, ColumnStatistics>();
  for (const name of ['nulls', 'nans', 'lower', 'upper'] as const) {
    for (const { key, value } of get[name].optional(file) ?? []) {
      if (typeof key !== 'number') continue;
      const column = statistics.get(key) ?? {};
      statistics.set(key, column);
      if (name === 'nulls' || name === 'nans') column[name] = typeof value === 'number' ? value : undefined;
      else column[name] = Buffer.isBuffer(value) ? value : undefined;
    }
  }
  return statistics;
}

/** Most of a manifest is statistics. Those of other columns than `columns` are passed over without being decoded. */
function wantedFields({ nulls, nans, lower, upper, ...others }: Getters, columns: ColumnIds): Wanted {
  const wanted = new Map<AvroField | undefined, ReturnType<Wanted>>();
  for (const field of fieldsOf(others.dataFile.field?.type)) {
    const isUsed = [nulls, nans, lower, upper].some((each) => each.field === field);
    const isMap = fieldsOf(field.type).length === 2;
    wanted.set(field, mapReader(field.type, isUsed ? columns : new Set()) ?? (isUsed && isMap));
    if (isUsed) for (const part of fieldsOf(field.type)) wanted.set(part, true);
  }
  for (const { field } of Object.values(others)) wanted.set(field, true);
  for (const field of fieldsOf(others.partition.field?.type)) wanted.set(field, true);
  return (field) => wanted.get(field) ?? false;
}

/** The files that are part of the snapshot, some at a time, with the statistics of the field ids in `columns`. */
export async function* entriesIn(
  file: AvroFile,
  manifest: Manifest,
  spec: Spec,
  columns: ColumnIds,
): AsyncGenerator<Entry[]> {
  const get = gettersFor(file);
  if (!get.dataFile.field) throw new Damage('it is not a manifest');
  const partitionOf = spec.reader(fieldsOf(get.partition.field?.type));

  function entryOf(record: AvroRecord): Entry | undefined {
    const status = STATUSES[get.status.required(record)];
    if (!status) throw new Damage('an entry has an unknown status');
    if (status === 'deleted') return undefined;
    const data = get.dataFile.required(record);
    const content = CONTENTS[get.content.optional(data) ?? 0];
    if (!content || (content !== 'data') !== manifest.holdsDeletes)
      throw new Damage(`it is listed as holding ${manifest.holdsDeletes ? 'delete' : 'data'} files, but has others`);

    // A file is written before its commit has a number. A manifest that carries it over later must state that number.
    const inherits = status === 'added' || manifest.sequenceNumber === 0n;
    const unstated = inherits ? manifest.sequenceNumber : get.sequenceNumber.field ? undefined : 0n;
    const sequenceNumber = get.sequenceNumber.optional(record) ?? unstated;
    if (sequenceNumber === undefined) throw new Damage('an entry from an earlier snapshot has no sequence number');
    return {
      content,
      path: get.path.required(data),
      format: get.format.required(data).toUpperCase(),
      isEncrypted: Boolean(get.key.optional(data)?.length),
      size: known(get.size.optional(data)),
      rows: known(get.rows.optional(data)),
      sequenceNumber,
      spec,
      partition: partitionOf(get.partition.optional(data)),
      statistics: statisticsIn(data, get),
      equalityIds: get.equalityIds.optional(data),
      dataPath: get.dataPath.optional(data),
      vectorOffset: known(get.vectorOffset.optional(data)),
      vectorSize: known(get.vectorSize.optional(data)),
    };
  }

  for await (const records of file.records(wantedFields(get, columns))) {
    yield records.map((record) => entryOf(asRecord(record))).filter((entry) => entry !== undefined);
  }
}
