/** What fdw/ingest.c asks: which files there are, which columns the new ones fill, and then their rows. */

import { z } from 'zod';
import { type Context, streamedTable, table } from '../engine/events.js';
import { badArgument, S3FileError, SQLSTATE } from '../errors.js';
import { memberPlace } from '../formats/bundle/member.js';
import { parseLarge } from '../formats/json/untrusted.js';
import { matchFiles, type Rules, splitOptions, tableColumn } from '../ingest/match.js';
import { scanForTable } from '../ingest/scan.js';
import { chooseSource } from '../sources/choose.js';
import { isTableFormat } from '../sources/declaration.js';
import { withMembers } from '../sources/files/bundles/input.js';
import { mustListAgain, namedFormat } from '../sources/files/choose-format.js';
import {
  type FileSet,
  type FilesRequest,
  filesRequest,
  inputOptionsOf,
  openFileSet,
} from '../sources/files/file-set.js';
import { settledText } from '../sources/files/inference/settled.js';
import { FOLDER_MARK } from '../sources/files/listing/folders.js';
import { isGlob } from '../sources/files/listing/glob.js';
import { type Input, type InputFile, inputOf, resolveInput } from '../sources/files/listing/input.js';
import { loaderCall } from '../sources/files/listing/lake-tables.js';
import { refuseNonData } from '../sources/files/listing/non-data.js';
import { scanRequest } from '../sources/files/plan.js';
import { isFolderKey } from '../store/keys.js';
import { bareEtag, parsePath, pathOf } from '../store/location.js';
import { Store } from '../store/store.js';
import type { Route } from './routes.js';

const stored = z.object({
  bucket: z.string(),
  key: z.string(),
  size: z.number(),
  etag: z.string(),
  versionId: z.string().optional(),
});

/** The extension hands these back as it got them, so that the version it records is the one that is read. */
const files = z.array(
  stored.extend({
    records: z.number().optional(),
    schema: z.string().optional(),
    bundle: stored.optional(),
    place: memberPlace.optional(),
    failure: z
      .object({ sqlstate: z.string(), message: z.string(), detail: z.string().optional(), hint: z.string().optional() })
      .optional(),
  }),
);

async function open(
  request: FilesRequest,
  found: InputFile[],
  context: Context,
): Promise<{ fileSet: FileSet; rules: Rules }> {
  const { rules, options } = splitOptions(request.options);
  const unfit = ['shard', 'fingerprint'].find((option) => option in options);
  if (unfit) throw badArgument(`${unfit} is not an option of ingest, which loads whole files as they are now`);
  return { fileSet: await openFileSet({ ...request, options }, context, inputOf(found, true)), rules };
}

async function refuseTable(request: FilesRequest, { signal }: Context): Promise<void> {
  const { declaration } = await chooseSource(request, signal);
  if (!isTableFormat(declaration)) return;
  const { path } = request;
  throw new S3FileError(SQLSTATE.featureNotSupported, `ingest cannot load ${path}, which is ${declaration.label}`, {
    detail:
      'It adds the rows of each new file, but such a table also deletes rows, and writes old ones into new files.',
    hint: `Use INSERT or MERGE with ${loaderCall(declaration.name, path)}, or a materialized view.`,
  });
}

/**
 * A zip of one file may have been loaded under its own path or under the member's, and either counts for both. An object
 * that may not have been opened gives its path as a folder. If the history has anything in that, the extension asks
 * again, with `opensAll`.
 */
function otherPathOf(file: InputFile, opensAll: boolean): string {
  if (file.bundle) return pathOf(file.bundle);
  if (file.onlyMember !== undefined) return `${pathOf(file)}/${file.onlyMember}`;
  return opensAll || file.size === 0 ? pathOf(file) : `${pathOf(file)}/`;
}

/** Gives each file once, although a manifest may name one twice. */
async function* rowsOf(input: Input, opensAll: boolean, fileSet?: FileSet): AsyncGenerator<string[][]> {
  const distinct = input.manifest
    ? inputOf([...new Map(input.files.map((file) => [pathOf(file), file])).values()], true)
    : input;
  for await (const page of distinct.pages()) {
    // This is checked against the whole folder, since a README may be the only file that has not been loaded yet.
    if (fileSet) refuseNonData(page, input, fileSet.options);
    yield page.map(({ lastModified: _, knownAs, ...file }) => [
      knownAs?.path ?? pathOf(file),
      knownAs?.version ?? bareEtag(file.etag),
      JSON.stringify(file),
      knownAs?.path ?? otherPathOf(file, opensAll),
    ]);
  }
}

/** Each file's path and version, the file as JSON, and its other path. */
async function* list(body: unknown, context: Context): ReturnType<Route> {
  const request = filesRequest.extend({ opensAll: z.boolean().default(false) }).parse(body);
  const { opensAll } = request;
  await refuseTable(request, context);
  const { key } = parsePath(request.path);
  const choice = inputOptionsOf({ allow_empty: isFolderKey(key) || isGlob(key), ...request.options });
  const store = Store.open(request.store);
  const objects = await resolveInput(store, request.path, { ...choice, format: request.format }, context.signal);
  const input = await withMembers(store, request.path, objects, { ...choice, opensAll }, context);
  // A mistake in the options should not wait for the first file.
  const opened = input.files.length > 0 || namedFormat(request) ? await open(request, input.files, context) : undefined;
  const format = opened?.fileSet.formatName;
  if (format && mustListAgain(request, format)) return yield* list({ ...request, format }, context);
  yield* streamedTable(4, rowsOf(input, opensAll, opened?.fileSet));
}

export const INGEST_ROUTES: Record<string, Route> = {
  'ingest/list': list,

  /** For each file, the positions of the columns that it fills, as in "0 2 3=", with a mark on a folder's. */
  async *'ingest/match'(body, context) {
    const request = parseLarge(filesRequest.extend({ files, table: z.array(tableColumn) }), body);
    const { fileSet, rules } = await open(request, request.files, context);
    const { matches, settled } = await matchFiles(fileSet, request.table, rules, context);
    yield* table(
      1,
      matches.map((fills) => [
        fills.map(({ column, fromFolder }) => `${column}${fromFolder ? FOLDER_MARK : ''}`).join(' '),
      ]),
      settledText(settled),
    );
  },

  async *'ingest/scan'(body, context) {
    const request = parseLarge(scanRequest.extend({ files }), body);
    const { fileSet, rules } = await open(request, request.files, context);
    yield* scanForTable(fileSet, request, rules, context);
  },
};
