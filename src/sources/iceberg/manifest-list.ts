/** The manifests of a snapshot. */
import { pacer } from '../../engine/pace.js';
import type { AvroFile, AvroRecord } from '../../formats/avro/values.js';
import { Damage, encrypted } from './faults.js';
import { ENTRY_BYTES, type Held } from './held.js';
import { asRecord, fieldsOf, getter } from './records.js';
import { bytesOf } from './statistics.js';

const DATA = 0;
const DELETES = 1;

/** The values of one partition field in all the files of a manifest. */
export interface PartitionRange {
  hasNulls?: boolean;
  hasNaN?: boolean;
  lower?: Buffer;
  upper?: Buffer;
}

export interface Manifest {
  path: string;
  holdsDeletes: boolean;
  /** What the entries that it added inherit. */
  sequenceNumber: bigint;
  /** The rest is absent if the snapshot has no manifest list, or an early writer left it out. */
  size?: number;
  specId?: number;
  liveFiles?: number;
  liveRows?: number;
  ranges?: PartitionRange[];
}

/** A manifest that a version 1 snapshot names itself. */
export const inlineManifest = (path: string): Manifest => ({ path, holdsDeletes: false, sequenceNumber: 0n });

const sum = (a = -1, b = -1): number | undefined => (a >= 0 && b >= 0 ? a + b : undefined);

function manifestReader(file: AvroFile): (record: AvroRecord) => Manifest {
  const fields = fieldsOf(file.schema);
  const path = getter(fields, 500, 'manifest_path', 'text');
  const size = getter(fields, 501, 'manifest_length', 'number');
  const specId = getter(fields, 502, 'partition_spec_id', 'number');
  const content = getter(fields, 517, 'content', 'number');
  const sequenceNumber = getter(fields, 515, 'sequence_number', 'long');
  const addedFiles = getter(fields, 504, 'added_files_count', 'number');
  const existingFiles = getter(fields, 505, 'existing_files_count', 'number');
  const addedRows = getter(fields, 512, 'added_rows_count', 'number');
  const existingRows = getter(fields, 513, 'existing_rows_count', 'number');
  const key = getter(fields, 519, 'key_metadata', 'bytes');
  const partitions = getter(fields, 507, 'partitions', 'records');
  const rangeFields = fieldsOf(partitions.field?.type);
  const hasNulls = getter(rangeFields, 509, 'contains_null', 'boolean');
  const hasNaN = getter(rangeFields, 518, 'contains_nan', 'boolean');
  const lower = getter(rangeFields, 510, 'lower_bound', 'bytes');
  const upper = getter(rangeFields, 511, 'upper_bound', 'bytes');
  if (!path.field) throw new Damage('it is not a manifest list');

  return (record) => {
    const holds = content.optional(record) ?? DATA;
    if (holds !== DATA && holds !== DELETES) throw new Damage(`a manifest has the unknown content ${holds}`);
    if (key.optional(record)?.length) throw encrypted(path.required(record));
    return {
      path: path.required(record),
      holdsDeletes: holds === DELETES,
      sequenceNumber: sequenceNumber.optional(record) ?? 0n,
      size: size.optional(record),
      specId: specId.optional(record),
      liveFiles: sum(addedFiles.optional(record), existingFiles.optional(record)),
      liveRows: sum(addedRows.optional(record), existingRows.optional(record)),
      ranges: partitions.optional(record)?.map((range) => ({
        hasNulls: hasNulls.optional(range),
        hasNaN: hasNaN.optional(range),
        lower: lower.optional(range),
        upper: upper.optional(range),
      })),
    };
  };
}

export async function manifestsIn(file: AvroFile, held: Held, signal: AbortSignal): Promise<Manifest[]> {
  const read = manifestReader(file);
  const pace = pacer(signal);
  const manifests: Manifest[] = [];
  for await (const records of file.records()) {
    for (const record of records) {
      const manifest = read(asRecord(record));
      held.add(ENTRY_BYTES + manifest.path.length + bytesOf(manifest.ranges ?? []));
      manifests.push(manifest);
    }
    await pace();
  }
  return manifests;
}
