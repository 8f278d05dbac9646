// The Parquet and Avro files of an Iceberg table, for the writer in iceberg.js.
import { parquetWriteBuffer } from 'hyparquet-writer';
import { avroFile } from './avro.js';
import { avroType, parquetType, rangeOf, serialised, stored } from './iceberg-values.js';

function elementsOf({ id, name, type, required }, withIds) {
  const element = { name, field_id: withIds ? id : undefined, repetition_type: required ? 'REQUIRED' : 'OPTIONAL' };
  if (typeof type === 'string') return [{ ...element, ...parquetType(type) }];
  const inner = (fields) => fields.flatMap((field) => elementsOf(field, withIds));
  if (type.type === 'struct') return [{ ...element, num_children: type.fields.length }, ...inner(type.fields)];
  const parts = type.type === 'list' ? ['element'] : ['key', 'value'];
  return [
    { ...element, converted_type: type.type.toUpperCase(), num_children: 1 },
    { name: type.type === 'list' ? 'list' : 'key_value', repetition_type: 'REPEATED', num_children: parts.length },
    ...inner(parts.map((part) => ({ id: type[`${part}-id`], name: part, type: type[part], required: part === 'key' }))),
  ];
}

/** `fields` are as a schema's JSON has them, and `rows` are objects by their names. */
export function parquetFile(fields, rows, { withIds = true, rowGroupSize } = {}) {
  const schema = [
    { name: 'table', num_children: fields.length },
    ...fields.flatMap((each) => elementsOf(each, withIds)),
  ];
  const columnData = fields.map(({ name, type }) => ({
    name,
    data: rows.map((row) => stored(row[name] ?? null, type)),
  }));
  return Buffer.from(parquetWriteBuffer({ schema, columnData, statistics: false, rowGroupSize }));
}

const required = (id, name, type) => ({ name, type, 'field-id': id });
const optional = (id, name, type) => ({ name, type: ['null', type], default: null, 'field-id': id });
const record = (name, fields) => ({ type: 'record', name, fields: fields.filter(Boolean) });
const array = (items) => ({ type: 'array', items });
const map = (id, name, keyId, type) =>
  optional(id, name, array(record(`k${keyId}`, [required(keyId, 'key', 'int'), required(keyId + 1, 'value', type)])));

/** `partitionFields` have `field-id` and `type`, which is that of their values. */
function manifestSchema(version, partitionFields) {
  const partition = partitionFields.map((field, at) => optional(field['field-id'], `p${at}`, avroType(field.type)));
  const dataFile = record('r2', [
    version > 1 && required(134, 'content', 'int'),
    required(100, 'file_path', 'string'),
    required(101, 'file_format', 'string'),
    required(102, 'partition', record('r102', partition)),
    required(103, 'record_count', 'long'),
    required(104, 'file_size_in_bytes', 'long'),
    map(108, 'column_sizes', 117, 'long'),
    map(109, 'value_counts', 119, 'long'),
    map(110, 'null_value_counts', 121, 'long'),
    map(137, 'nan_value_counts', 138, 'long'),
    map(125, 'lower_bounds', 126, 'bytes'),
    map(128, 'upper_bounds', 129, 'bytes'),
    optional(131, 'key_metadata', 'bytes'),
    version > 1 && optional(135, 'equality_ids', array('int')),
    version > 1 && optional(143, 'referenced_data_file', 'string'),
    version > 2 && optional(144, 'content_offset', 'long'),
    version > 2 && optional(145, 'content_size_in_bytes', 'long'),
  ]);
  return record('manifest_entry', [
    required(0, 'status', 'int'),
    optional(1, 'snapshot_id', 'long'),
    version > 1 && optional(3, 'sequence_number', 'long'),
    required(2, 'data_file', dataFile),
  ]);
}

/** A file's `statistics` are a list of {id, type, range, nulls, nans}. Its `entry` is laid over its record as it is. */
function entryOf(file, partitionFields) {
  const { status = 1, sequenceNumber = null, content = 0, path, format = 'PARQUET', rows, size } = file;
  const pairs = (pick) =>
    (file.statistics ?? [])
      .map((each) => ({ key: each.id, value: pick(each) }))
      .filter(({ value }) => value !== undefined);
  const partition = partitionFields.map(({ type }, at) => [`p${at}`, stored(file.partition[at], type)]);
  return {
    status,
    sequence_number: sequenceNumber,
    data_file: {
      content,
      file_path: path,
      file_format: format,
      partition: Object.fromEntries(partition),
      record_count: rows,
      file_size_in_bytes: size,
      column_sizes: pairs(() => size),
      value_counts: pairs(() => rows),
      null_value_counts: pairs(({ nulls }) => nulls),
      nan_value_counts: pairs(({ nans }) => nans),
      lower_bounds: pairs(({ range, type }) => range && serialised(range[0], type)),
      upper_bounds: pairs(({ range, type }) => range && serialised(range[1], type)),
      ...file.entry,
    },
  };
}

export function manifestFile(version, spec, partitionFields, files, options) {
  const metadata = { 'partition-spec': JSON.stringify(spec.fields), 'partition-spec-id': String(spec['spec-id']) };
  const entries = files.map((file) => entryOf(file, partitionFields));
  return avroFile(manifestSchema(version, partitionFields), entries, { metadata, blockRecords: 100, ...options });
}

/** What a manifest list says of the files in one manifest. */
export function manifestSummary(partitionFields, files) {
  const [existing, added] = [0, 1].map((wanted) => files.filter(({ status = 1 }) => status === wanted));
  const rowsOf = (some) => some.reduce((sum, { rows }) => sum + rows, 0);
  return {
    added_files_count: added.length,
    existing_files_count: existing.length,
    added_rows_count: rowsOf(added),
    existing_rows_count: rowsOf(existing),
    partitions: partitionFields.map(({ type }, at) => {
      const values = files.map(({ partition }) => partition[at]);
      const [lower_bound, upper_bound] = rangeOf(values)?.map((bound) => serialised(bound, type)) ?? [];
      return {
        contains_null: values.includes(null),
        contains_nan: values.includes(Number.NaN),
        lower_bound,
        upper_bound,
      };
    }),
  };
}

export function manifestList(version, manifests, options) {
  const range = record('r508', [
    required(509, 'contains_null', 'boolean'),
    optional(518, 'contains_nan', 'boolean'),
    optional(510, 'lower_bound', 'bytes'),
    optional(511, 'upper_bound', 'bytes'),
  ]);
  const schema = record('manifest_file', [
    required(500, 'manifest_path', 'string'),
    required(501, 'manifest_length', 'long'),
    required(502, 'partition_spec_id', 'int'),
    version > 1 && required(517, 'content', 'int'),
    version > 1 && required(515, 'sequence_number', 'long'),
    optional(504, 'added_files_count', 'int'),
    optional(505, 'existing_files_count', 'int'),
    optional(512, 'added_rows_count', 'long'),
    optional(513, 'existing_rows_count', 'long'),
    optional(507, 'partitions', array(range)),
  ]);
  return avroFile(schema, manifests, options);
}
