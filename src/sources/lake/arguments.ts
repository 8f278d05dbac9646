/** The arguments of the table formats' loaders. */
import type { Setting } from '../../options.js';
import { sharedArguments } from '../declaration.js';

/** `idArgument` is what the format calls the number of a snapshot. */
export const lakeArguments = (idArgument: string): Record<string, Setting['sqlType']> => ({
  [idArgument]: 'bigint',
  as_of: 'timestamptz',
  ...sharedArguments(
    'columns',
    'keep_case',
    'invalid_row_column',
    'invalid_reason_column',
    'file_column',
    'allow_missing_columns',
    'shard',
  ),
});
