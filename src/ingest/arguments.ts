/** The arguments that say how a table is fed, as opposed to how the files are read. */
import { z } from 'zod';
import { badArgument, quoted } from '../errors.js';
import { choice, flag, text } from '../options.js';
import { parseNames } from '../sources/files/inference/listed.js';

const wholeNumber = (least: number): z.ZodType<number> =>
  text
    .refine((value) => /^\d+$/.test(value) && Number(value) >= least, `must be a whole number, ${least} or more`)
    .transform(Number);

const feed = z.object({
  on_change: choice('error', 'append', 'skip', 'replace').default('error'),
  on_conflict: choice('error', 'update', 'skip').default('error'),
  key: text.transform((list) => parseNames(list, 'key')).optional(),
  on_error: choice('error', 'skip_file', 'skip_rows').default('error'),
  max_errors: wholeNumber(0).optional(),
  add_columns: flag.default(false),
  max_files: wholeNumber(1).optional(),
});
export type Feed = z.infer<typeof feed>;

/** The loader's arguments that already say what becomes of a field with no column. */
const FOR_EXTRA_FIELDS = ['ignore_extra_columns', 'columns', 'extra_column'];

function requireConsistent(given: Feed, options: Record<string, unknown>): void {
  const has = (option: string): boolean =>
    (options[option] ?? '') !== '' &&
    (option !== 'ignore_extra_columns' || flag.safeParse(options[option]).data !== false);
  if (given.on_change === 'replace' && given.on_conflict !== 'error')
    throw badArgument(
      "on_change => 'replace' cannot go with on_conflict",
      "To upsert a changed file's rows, pass on_change => 'append'.",
    );
  if (given.on_change === 'replace' && !has('file_column'))
    throw badArgument(
      "on_change => 'replace' needs file_column, to find the rows of a file's old version",
      'Give the table a text column for the path, and name it in file_column from the first load on.',
    );
  if (given.key && given.on_conflict === 'error')
    throw badArgument('key needs on_conflict', "Pass on_conflict => 'update' or on_conflict => 'skip'.");
  if (given.max_errors !== undefined && given.on_error !== 'skip_rows')
    throw badArgument("max_errors needs on_error => 'skip_rows'");
  const keeper = ['invalid_row_column', 'invalid_reason_column'].find(has);
  if (keeper && given.on_error === 'skip_rows')
    throw badArgument(`${keeper} cannot go with on_error => 'skip_rows', which keeps invalid rows out of the table`);
  const rival = FOR_EXTRA_FIELDS.find(has);
  if (rival && given.add_columns) throw badArgument(`add_columns cannot go with ${rival}`);
}

/** `given` may hold the values as text. `options` has the loader's arguments, and ignore_extra_columns. */
export function parseFeed(given: Record<string, unknown>, options: Record<string, unknown>): Feed {
  const { data, error } = feed.safeParse(given);
  if (error) {
    const name = String(error.issues[0]?.path[0]);
    throw badArgument(`${name} ${error.issues[0]?.message}, not ${quoted(String(given[name]))}`);
  }
  requireConsistent(data, options);
  return data;
}
