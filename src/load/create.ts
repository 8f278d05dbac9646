/** --create for a feed, whose later runs pass the same flags and find the table there. */
import pg from 'pg';
import type { Context } from '../engine/events.js';
import { badArgument, S3FileError } from '../errors.js';
import type { Feed } from '../ingest/arguments.js';
import { isFaultOfFile } from '../ingest/faults.js';
import { listFeed } from '../ingest/listing.js';
import { type FilesRequest, openFileSet } from '../sources/files/file-set.js';
import { describe } from '../sources/files/inference/describe.js';
import { type Listed, parseColumns } from '../sources/files/inference/listed.js';
import { type InputFile, inputOf } from '../sources/files/listing/input.js';
import { pathOf } from '../store/location.js';

/** The request for filling the table once it exists, when the types are its own. */
export function withoutTypes(request: FilesRequest): FilesRequest {
  const { columns, additional_columns: _, ...options } = request.options;
  if (columns === undefined) return { ...request, options };
  const names = parseColumns(String(columns)).map(({ name }) => pg.escapeIdentifier(name));
  return { ...request, options: { ...options, columns: names.join(', ') } };
}

export function requireKeyToCreate(feed: Feed): void {
  if (feed.on_conflict !== 'error' && !feed.key)
    throw badArgument(
      '--on-conflict with --create needs --key',
      "Name the columns of the new table's primary key, as in --key 'id'.",
    );
}

/** `undefined` if there is no file yet. With --on-error, a file that cannot be read has no say. */
export async function columnsToCreate(
  request: FilesRequest,
  feed: Feed,
  context: Context,
): Promise<Listed[] | undefined> {
  const { pages, fileSet } = await listFeed(withoutTypes(request), feed, false, context);
  const listed: InputFile[] = [];
  for await (const page of pages) listed.push(...page.map(({ file }) => file));
  const failure = listed.find((file) => file.failure)?.failure;
  let fault = failure && S3FileError.from(failure);
  let files = listed.filter((file) => !file.failure);
  while (files.length > 0) {
    try {
      const sound = await openFileSet({ ...request, format: fileSet.formatName }, context, inputOf(files, true));
      return await describe(sound, context);
    } catch (error) {
      if (feed.on_error === 'error' || !isFaultOfFile(error)) throw error;
      const culprit = files
        .filter((file) => error.message.includes(pathOf(file)))
        .sort((a, b) => pathOf(a).length - pathOf(b).length)
        .at(-1);
      if (!culprit) throw error;
      files = files.filter((file) => file !== culprit);
      fault = error;
    }
  }
  if (fault) throw fault;
  return undefined;
}
