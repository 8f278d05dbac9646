/** s3file.list and s3file.fingerprint, which name files without reading them. */

import { streamedTable, table } from '../engine/events.js';
import { badArgument } from '../errors.js';
import { flag } from '../options.js';
import { type FilesRequest, filesRequest, inputOptionsOf } from '../sources/files/file-set.js';
import { isGlob, parseGlob } from '../sources/files/listing/glob.js';
import { fingerprintOf, type Input, listedWhole, resolveInput } from '../sources/files/listing/input.js';
import { type Entry, levelOf } from '../sources/files/listing/level.js';
import { folderOf, isFolderKey } from '../store/keys.js';
import { bareEtag, parsePath, pathOf } from '../store/location.js';
import { Store } from '../store/store.js';
import type { Route } from './routes.js';

const OPTIONS = ['manifest', 'version_id', 'allow_empty'];

function listInput({ store, path, options }: FilesRequest, allowEmpty: boolean, signal: AbortSignal): Promise<Input> {
  const unknown = Object.keys(options).find((option) => !OPTIONS.includes(option));
  if (unknown) throw badArgument(`"${unknown}" is not an option here`, `The options are ${OPTIONS.join(', ')}.`);
  const choice = { ...inputOptionsOf({ allow_empty: allowEmpty, ...options }), namesOnly: true };
  return resolveInput(Store.open(store), path, choice, signal);
}

/** A folder's entries; or, for a glob or a name, those of its folder that it matches. */
async function* oneLevel({ store, path, options }: FilesRequest, signal: AbortSignal): AsyncGenerator<Entry[]> {
  if (Object.keys(options).some((option) => option !== 'allow_empty'))
    throw badArgument('recursive => false takes no other option');
  const { bucket, key } = parsePath(path);
  if (isFolderKey(key)) return yield* levelOf(Store.open(store), { bucket, key }, signal);
  const folder = folderOf(key);
  const name = key.slice(folder.length);
  if (/[*?]/.test(folder) || name.includes('**'))
    throw badArgument('recursive => false lists one folder, so only the last name in the path may be a glob');
  const globs = parseGlob(name);
  const matches = (entry: Entry): boolean => {
    const own = entry.key.slice(folder.length).replace(/\/$/, '');
    return own === name || globs.some((glob) => glob.matches(own));
  };
  // A glob matches a hidden name only if it spells it.
  const prefix = { bucket, key: isGlob(name) ? folder : key };
  for await (const entries of levelOf(Store.open(store), prefix, signal, true)) yield entries.filter(matches);
}

async function* rowsOf(pages: AsyncIterable<Entry[]>): AsyncGenerator<(string | null)[][]> {
  for await (const entries of pages) {
    yield entries.map(({ size, lastModified, etag, ...location }) => [
      pathOf(location),
      size === undefined ? null : String(size),
      lastModified?.toISOString() ?? null,
      etag === undefined ? null : bareEtag(etag),
    ]);
  }
}

export const LIST_ROUTES: Record<string, Route> = {
  async *list(body, { signal }) {
    const { options: given, ...rest } = filesRequest.parse(body);
    const { recursive, ...options } = given;
    const request = { ...rest, options };
    const isRecursive = flag.safeParse(recursive ?? true).data;
    if (isRecursive === undefined) throw badArgument('recursive must be true or false');
    const pages = isRecursive ? (await listInput(request, true, signal)).pages() : oneLevel(request, signal);
    yield* streamedTable(4, rowsOf(pages));
  },

  async *fingerprint(body, { signal }) {
    const request = filesRequest.parse(body);
    const { files } = await listedWhole(await listInput(request, false, signal), request.path);
    yield* table(1, [[await fingerprintOf(files, signal)]]);
  },
};
