/** A request about a table, with its options checked. */
import { z } from 'zod';
import { badArgument, quoted } from '../../errors.js';
import { nearestSpelling, type Options } from '../../options.js';
import { parsePath } from '../../store/location.js';
import { checkOptions, type FilesRequest, filesRequest } from '../files/file-set.js';
import { instant } from '../instant.js';
import { lakeArguments } from './arguments.js';
import type { LakeFormat, SnapshotChoice } from './table.js';

/** A view or a foreign table may store these. They are about the files of other formats. */
const IGNORED = ['settled', 'dropped_columns'];

/** A JSON number past 2^53 has lost digits already, so it is refused. */
const snapshotId = z
  .union(
    [
      z
        .string()
        .trim()
        .regex(/^-?\d{1,19}$/),
      z.int(),
    ],
    'must be a whole number, written as text if it is long',
  )
  .transform(BigInt);

export interface LakeRequest {
  /** As the extension sent it. */
  sent: FilesRequest;
  choice: SnapshotChoice;
  /** The options that say how the data files are read, as they were given and as they are parsed. */
  given: Record<string, unknown>;
  options: Options;
}

function parsed<T>(option: string, schema: z.ZodType<T>, value: unknown): T | undefined {
  if (value === undefined) return undefined;
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const rule = error.issues[0]?.code === 'invalid_format' ? 'must be a whole number' : error.issues[0]?.message;
  throw badArgument(`${option} ${rule}, not ${quoted(String(value))}`);
}

export function parseRequest({ name, idArgument }: LakeFormat, request: unknown): LakeRequest {
  const sent = filesRequest.loose().parse(request);
  parsePath(sent.path);
  const known = Object.keys(lakeArguments(idArgument));
  const present = Object.entries(sent.options).filter(([option, value]) => value !== null && !IGNORED.includes(option));
  const [unknown] = present.find(([option]) => !known.includes(option)) ?? [];
  if (unknown !== undefined) {
    const nearest = nearestSpelling(unknown, known);
    throw badArgument(
      `${quoted(unknown)} is not an option for ${name} tables`,
      nearest ? `Perhaps you meant "${nearest}".` : `The options are ${known.join(', ')}.`,
    );
  }
  const { [idArgument]: id, as_of: asOf, ...given } = Object.fromEntries(present);
  if (id !== undefined && asOf !== undefined) throw badArgument(`give either ${idArgument} or as_of, not both`);
  const time = parsed('as_of', instant, asOf);
  return {
    sent,
    choice: { id: parsed(idArgument, snapshotId, id), asOf: time === undefined ? undefined : new Date(time) },
    given,
    options: checkOptions('parquet', given).options,
  };
}
