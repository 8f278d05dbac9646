/** A table's metadata JSON, checked, and with the differences between format versions 1, 2 and 3 evened out. */
import { z } from 'zod';
import { quoted, S3FileError } from '../../errors.js';
import { Damage, naming, unsupported } from './faults.js';
import { parseJson } from './json.js';

const NEWEST_VERSION = 3;
/** Version 1 may leave out the ids of partition fields, which then count up from this one. */
const FIRST_PARTITION_FIELD_ID = 1000;
const NO_SNAPSHOT = -1n;
const LATEST_TIME_MS = 8.64e15;

const long = z.union([z.int(), z.string().regex(/^-?\d{1,19}$/)], 'expected a whole number').transform(BigInt);
const time = z.int().min(-LATEST_TIME_MS).max(LATEST_TIME_MS);
/** Writers differ in whether they leave out what they do not have, or write null. */
const maybe = <Schema extends z.ZodType>(schema: Schema) => schema.nullish().transform((value) => value ?? undefined);

/** Like z.array, but it stops at the first item that is wrong, and so makes no millions of issues. */
export const listOf = <Item extends z.ZodType>(item: Item) =>
  z.array(z.unknown()).transform((items, { issues }) => {
    const parsed: z.output<Item>[] = [];
    for (const input of items) {
      const { success, data, error } = item.safeParse(input);
      if (!success) {
        const [{ path = [], message = '' } = {}] = error.issues;
        issues.push({ code: 'custom', input, message, path: [parsed.length, ...path] });
        break;
      }
      parsed.push(data);
    }
    return parsed;
  });

/** schema.ts checks the fields, once a schema is used. */
const schema = z.object({ 'schema-id': maybe(z.int()), fields: z.array(z.unknown()) });

const partitionFields = listOf(
  z.object({
    'source-id': maybe(z.int()),
    'source-ids': maybe(listOf(z.int())),
    'field-id': maybe(z.int()),
    transform: z.string(),
  }),
).transform((fields) =>
  fields.map(({ 'source-id': sourceId, 'source-ids': sourceIds, 'field-id': id, transform }, index) => ({
    id: id ?? FIRST_PARTITION_FIELD_ID + index,
    /** Absent for a transform of several columns. */
    sourceId: sourceIds ? (sourceIds.length === 1 ? sourceIds[0] : undefined) : sourceId,
    transform: transform.toLowerCase(),
  })),
);

const snapshot = z
  .object({
    'snapshot-id': long,
    'parent-snapshot-id': maybe(long),
    'timestamp-ms': time,
    'schema-id': maybe(z.int()),
    'manifest-list': maybe(z.string()),
    manifests: maybe(listOf(z.string())),
    summary: maybe(z.record(z.string(), z.coerce.string())),
    'key-id': maybe(z.string()),
  })
  .transform((json) => ({
    id: json['snapshot-id'],
    parentId: json['parent-snapshot-id'] === NO_SNAPSHOT ? undefined : json['parent-snapshot-id'],
    timeMs: json['timestamp-ms'],
    schemaId: json['schema-id'],
    manifestList: json['manifest-list'],
    /** Version 1 may have these in place of a manifest list. */
    manifests: json.manifests,
    summary: json.summary ?? {},
    isEncrypted: json['key-id'] !== undefined,
  }));

const versioned = z.object({ 'format-version': z.int().positive() });

const table = z.object({
  'table-uuid': maybe(z.string()),
  location: maybe(z.string()),
  'last-updated-ms': maybe(time),
  schema: maybe(schema),
  schemas: maybe(listOf(schema)),
  'current-schema-id': maybe(z.int()),
  'partition-spec': maybe(partitionFields),
  'partition-specs': maybe(listOf(z.object({ 'spec-id': z.int(), fields: partitionFields }))),
  properties: maybe(
    z.object({ 'schema.name-mapping.default': maybe(z.string()), 'write.metadata.path': maybe(z.string()) }),
  ),
  'current-snapshot-id': maybe(long),
  refs: maybe(z.object({ main: maybe(z.object({ 'snapshot-id': long })) })),
  snapshots: maybe(listOf(snapshot)),
  'snapshot-log': maybe(listOf(z.object({ 'snapshot-id': long, 'timestamp-ms': time }))),
});

export type PartitionField = z.output<typeof partitionFields>[number];
export type SnapshotEntry = z.output<typeof snapshot>;

/** It is plain data, so that a worker can return it. */
export interface TableMetadata {
  uuid?: string;
  /** The table's folder when the metadata was written. */
  location: string;
  metadataFolder: string;
  updatedMs?: number;
  /** The JSON of each schema's fields, by the schema's id. */
  schemas: Map<number, unknown[]>;
  currentSchemaId: number;
  specs: Map<number, PartitionField[]>;
  /** As JSON text. */
  nameMapping?: string;
  snapshots: SnapshotEntry[];
  currentSnapshotId?: bigint;
  /** When each snapshot became the current one, oldest first. A snapshot that was rolled back to appears again. */
  log: { id: bigint; timeMs: number }[];
}

/** `what` is the part of the metadata that `json` is, if it is not the whole. */
export function checked<Schema extends z.ZodType>(shape: Schema, json: unknown, what?: string): z.output<Schema> {
  const { success, data, error } = shape.safeParse(json);
  if (success) return data;
  const [{ path = [], message = '' } = {}] = error.issues;
  const place = [path.length > 0 && quoted(path.join('.')), what].filter(Boolean).join(' of ') || 'its content';
  throw new Damage(`${place} is missing or wrong (${message.replace(/^Invalid input: /, '')})`);
}

export function jsonIn(text: string, what: string, path?: string): unknown {
  try {
    return parseJson(text, path);
  } catch (error) {
    if (error instanceof S3FileError) throw error;
    throw new Damage(`${what} is not JSON, or is cut short`);
  }
}

/** Where the specification has a list of fields, some writers put an object that holds the list. */
export const fieldsIn = (json: unknown): unknown => (json instanceof Object && 'fields' in json ? json.fields : json);

/** For the JSON text in a manifest's header. */
export function parseSpec(text: string): PartitionField[] {
  return checked(partitionFields, fieldsIn(jsonIn(text, 'its partition spec')), 'its partition spec');
}

function evenOut(json: z.output<typeof table>): TableMetadata {
  const listed = json.schemas?.length ? json.schemas : json.schema ? [json.schema] : [];
  const schemas = new Map(listed.map((each) => [each['schema-id'] ?? 0, each.fields]));
  const currentSchemaId = json['current-schema-id'] ?? json.schema?.['schema-id'] ?? 0;
  if (!schemas.has(currentSchemaId)) throw new Damage(`it lacks its current schema, ${currentSchemaId}`);
  const specs = json['partition-specs'] ?? [{ 'spec-id': 0, fields: json['partition-spec'] ?? [] }];
  const current = json['current-snapshot-id'];
  const location = json.location ?? '';
  return {
    uuid: json['table-uuid'],
    location,
    metadataFolder: json.properties?.['write.metadata.path'] ?? `${location}/metadata`,
    updatedMs: json['last-updated-ms'],
    schemas,
    currentSchemaId,
    specs: new Map(specs.map((spec) => [spec['spec-id'], spec.fields])),
    nameMapping: json.properties?.['schema.name-mapping.default'],
    snapshots: json.snapshots ?? [],
    currentSnapshotId: current === undefined || current === NO_SNAPSHOT ? json.refs?.main?.['snapshot-id'] : current,
    log: (json['snapshot-log'] ?? []).map((entry) => ({ id: entry['snapshot-id'], timeMs: entry['timestamp-ms'] })),
  };
}

/** `path` is the file that the text is from. */
export function parseMetadata(text: string, path: string): TableMetadata {
  try {
    const json = jsonIn(text, 'it', path);
    if (json instanceof Object && 'view-uuid' in json)
      throw unsupported(`${path} is an Iceberg view, and only tables can be read`);
    const version = checked(versioned, json)['format-version'];
    if (version > NEWEST_VERSION) {
      const hint = `Versions 1 to ${NEWEST_VERSION} can be read.`;
      throw unsupported(`${path} has Iceberg format version ${version}, which is not supported`, hint);
    }
    return evenOut(checked(table, json));
  } catch (error) {
    throw naming(path, error);
  }
}
