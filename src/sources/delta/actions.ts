/** The actions that a reader needs, from a line of JSON or from a row of a checkpoint. All else in them is ignored. */
import { z } from 'zod';
import { parseLarge } from '../../formats/json/untrusted.js';
import { damaged } from './faults.js';

/** A checkpoint gives a long as a bigint, and a map as a Map. */
const count = z.preprocess((value) => (typeof value === 'bigint' ? Number(value) : value), z.int().min(0));
const mapOf = <Value extends z.ZodType>(value: Value) =>
  z.preprocess(
    (given) => (given instanceof Map ? Object.fromEntries(given) : (given ?? {})),
    z.record(z.string(), value),
  );
const names = z.array(z.string()).nullish();

const vector = z.object({
  storageType: z.string(),
  pathOrInlineDv: z.string(),
  offset: count.nullish(),
  sizeInBytes: count,
  cardinality: count,
});

const file = z.object({
  path: z.string().min(1),
  // Some checkpoints give a file that has no vector a struct of NULLs or of empty strings.
  deletionVector: z.preprocess(
    (given) => (isObject(given) && !given.storageType && !given.pathOrInlineDv && !given.cardinality ? null : given),
    vector.nullish(),
  ),
});

const add = file.extend({
  partitionValues: mapOf(z.string().nullable()),
  size: count.optional().catch(undefined),
  /** JSON, or else in a checkpoint what `stats_parsed` has, in the same shape. */
  stats: z.unknown().optional(),
});

const metaData = z.object({
  id: z.string().nullish(),
  format: z.object({ provider: z.string().nullish() }).nullish(),
  /** A table that a stream fills may have none until its first rows arrive. */
  schemaString: z.string().nullish(),
  partitionColumns: names,
  configuration: mapOf(z.unknown()),
});

const protocol = z.object({ minReaderVersion: count, readerFeatures: names, writerFeatures: names });

const action = z.object({
  add: add.nullish(),
  remove: file.nullish(),
  metaData: metaData.nullish(),
  protocol: protocol.nullish(),
  sidecar: z.object({ path: z.string(), sizeInBytes: count }).nullish(),
});

export type Action = z.output<typeof action> & {
  /** A line that has `commitInfo`. That may be any JSON, and is seldom needed. */
  infoLine?: string;
};
export type Add = z.output<typeof add>;
export type FileAction = z.output<typeof file>;
export type VectorDescriptor = z.output<typeof vector>;
export type Metadata = z.output<typeof metaData>;
export type Protocol = z.output<typeof protocol>;

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** `place` names the line or the file, for an error. */
export function actionOf(value: unknown, place: () => string): Action {
  try {
    return parseLarge(action, value);
  } catch (error) {
    if (!(error instanceof z.core.$ZodError)) throw error;
    const field = error.issues[0]?.path.slice(0, 3).join('.');
    throw damaged(place(), field ? `${field.slice(0, 200)} is missing or invalid` : 'it is not an action');
  }
}
