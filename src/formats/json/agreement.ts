/** Checks that the files of one scan agree on where their records are, and on what a record is. */
import { S3FileError, SQLSTATE } from '../../errors.js';
import type { Options } from '../../options.js';
import type { Audit } from '../format.js';
import type { Tracker } from '../stream/grammar.js';
import { type JsonLayout, otherPath } from './layout.js';
import { PLAIN, pathOfKey } from './path.js';
import { Shape } from './shape.js';

interface Trail extends Pick<JsonLayout, 'recordPath' | 'shape' | 'unopenedKey'> {
  /** The keys that filled a column. */
  keys: Set<string>;
}

const SHAPE_NAMES = { [Shape.Object]: 'objects', [Shape.Array]: 'arrays', [Shape.Value]: 'bare values' };

export function agreementTracker(_: Options, { recordPath, shape, unopenedKey }: JsonLayout): Tracker {
  const trail: Trail = { recordPath, shape, unopenedKey, keys: new Set() };
  return {
    field(name, column) {
      if (column !== undefined) trail.keys.add(name);
    },
    trail: () => trail,
    whyEmpty: () => undefined,
  };
}

export function agreementAudit({ listed, allow_missing_columns }: Options): Audit {
  /** Of the file being read, if it has records. */
  let current: Trail | undefined;
  let recordPath: string | undefined;
  let shape: Shape | undefined;
  const plainKeys = new Set<string>();
  /** The first file that could be a wrapper, for each key. */
  const unopened = new Map<string, string>();
  return {
    part({ records, trail }) {
      if (records === 0 || !trail) return;
      current = trail as Trail;
      if (current.unopenedKey === undefined) for (const key of current.keys) plainKeys.add(key);
    },
    endOfFile({ path }) {
      const file = current;
      current = undefined;
      if (!file) return;
      recordPath ??= file.recordPath;
      if (recordPath && file.recordPath && file.recordPath !== recordPath)
        throw otherPath(path, file.recordPath, recordPath);
      if (file.unopenedKey !== undefined && !unopened.has(file.unopenedKey)) unopened.set(file.unopenedKey, path);
      shape ??= file.shape;
      if (file.shape === shape || allow_missing_columns) return;
      throw new S3FileError(
        SQLSTATE.badFileFormat,
        `the records of ${path} are ${SHAPE_NAMES[file.shape]}, but those of the files read before it are ${SHAPE_NAMES[shape]}`,
        { hint: 'Leave one kind out with a glob, or pass allow_missing_columns => true to unite them.' },
      );
    },
    // A file that could be a wrapper was one record after all only if plain records have its key too.
    endOfScan() {
      if (listed || plainKeys.size === 0) return;
      for (const [key, path] of unopened) if (!plainKeys.has(key)) throw otherPath(path, pathOfKey(key), PLAIN);
    },
  };
}
