/** Whether the path can be listed and read, and read by version id. Its files are found as s3file.read finds them. */
import type { Context } from '../engine/events.js';
import { S3FileError, SQLSTATE } from '../errors.js';
import { chooseSource, loadSource } from '../sources/choose.js';
import { type FilesRequest, filesRequest, inputOptionsOf, openFileSet } from '../sources/files/file-set.js';
import { folderGlob, isGlob, parseGlob } from '../sources/files/listing/glob.js';
import { resolveInput } from '../sources/files/listing/input.js';
import { rangesOf } from '../sources/files/listing/walk.js';
import { isDeniedByStore, StoreError, TIMEOUT_MS } from '../store/failures.js';
import { isFolderKey } from '../store/keys.js';
import { type Location, OutOfScope, pathOf, type StoredObject } from '../store/location.js';
import { readBytes } from '../store/range.js';
import { Store } from '../store/store.js';
import { type CheckRequest, type Finding, failed, OutOfTime, ok, SKIPPED, skipped, within } from './finding.js';

/** Long enough for a request to be tried again after its connection has gone silent. */
const STEP_MS = TIMEOUT_MS * 2;
/** Opening a large tar reads all of it, which says nothing more about access. */
const OPENING_MS = TIMEOUT_MS / 3;
/** A glob's braces may stand for many more. */
const PREFIXES_LISTED = 8;
const REMEDY = 'Check the path, and that the store is working.';

const isPattern = (key: string): boolean => isFolderKey(key) || isGlob(key);

/** Nothing of the listing is shown. For a scope of one key, it may have keys from outside. */
async function checkList(store: Store, { bucket, key }: Location, outer: AbortSignal): Promise<Finding> {
  try {
    const ranges = rangesOf(isGlob(key) ? parseGlob(key) : [folderGlob(key)]).slice(0, PREFIXES_LISTED);
    await within(STEP_MS, outer, (signal) =>
      Promise.all(
        ranges.map(({ prefix, shallow }) =>
          store.list({ bucket, key: prefix }, { shallow, maxKeys: 1, signal }).next(),
        ),
      ),
    );
    return ok('The store allows listing.');
  } catch (error) {
    const finding = failed(error, REMEDY);
    if (!isDeniedByStore(error)) return finding;
    const hint = 'Folders and globs need s3:ListBucket on the bucket. Without it, a missing key is reported as denied.';
    return { ...finding, status: isPattern(key) ? 'failed' : 'warning', hint };
  }
}

interface Found {
  /** A table that has no rows has none. */
  object?: StoredObject;
  /** What it is the first of, if the path stands for more than one object. */
  among?: string;
  /** Why s3file.read would refuse the path, for what its files are. */
  objection?: Finding;
}

function requireLoader({ deniedFormats }: CheckRequest, format: string | undefined): void {
  if (!format || !deniedFormats.includes(format)) return;
  throw new S3FileError(SQLSTATE.insufficientPrivilege, `permission denied for function ${format}_load`, {
    hint: 'A superuser can grant EXECUTE on it.',
  });
}

/** A bucket that holds several formats, or a lake table among its files, is within reach although `read` refuses it. */
async function openAsRead(read: FilesRequest, context: Context): Promise<{ format?: string; objection?: Finding }> {
  try {
    return await within(OPENING_MS, context.signal, async (signal) => {
      const fileSet = await openFileSet(read, { ...context, signal });
      await fileSet.input();
      return { format: fileSet.formatName };
    });
  } catch (error) {
    if (error instanceof StoreError || error instanceof OutOfScope) throw error;
    return error instanceof OutOfTime ? {} : { objection: failed(error, 'Give a narrower path, or name the format.') };
  }
}

async function findObject(request: CheckRequest, context: Context): Promise<Found> {
  const read = filesRequest.parse({ path: request.path, store: request.store });
  const { declaration, request: chosen } = await chooseSource(read, context.signal);
  const dataset = (await loadSource(declaration)).open(chosen, context);
  if (dataset.firstObject) {
    requireLoader(request, chosen.format);
    return { object: await dataset.firstObject(), among: declaration.label };
  }
  const options = { ...inputOptionsOf({}), namesOnly: true };
  const { files, many } = await resolveInput(Store.open(read.store), read.path, options, context.signal);
  const kind = isGlob(read.path) ? 'the glob' : 'the folder';
  const found = { object: files.find(({ size }) => size > 0) ?? files[0], among: many ? kind : undefined };
  const { format, objection } = await openAsRead(read, context);
  requireLoader(request, format);
  return { ...found, objection };
}

function searchFailure(error: unknown): Finding {
  // Its message has the key, which is not for this role to see.
  if (error instanceof OutOfScope) {
    const hint = "Every file of a table or an export must lie within the server's scope.";
    return { status: 'failed', detail: "The path leads to a file outside the server's scope.", hint };
  }
  return failed(
    error,
    error instanceof OutOfTime ? 'If the path covers very many keys, check a narrower one.' : REMEDY,
  );
}

/** Gives the object with its version id, which a listing leaves out. */
async function readFirstByte(store: Store, object: StoredObject, signal: AbortSignal): Promise<StoredObject> {
  const access = store.access(object, signal);
  if (object.size === 0) return store.pin(object, undefined, signal);
  await readBytes(access, 0, 1);
  return { ...object, versionId: object.versionId ?? access.traffic.versionId };
}

async function checkVersion(store: Store, object: StoredObject, outer: AbortSignal): Promise<Finding> {
  if (!object.versionId) return skipped('The object has no version id, so its ETag pins it.');
  try {
    await within<unknown>(STEP_MS, outer, (signal) =>
      object.size > 0
        ? readBytes(store.access(object, signal, true), 0, 1)
        : store.pin(object, object.versionId, signal),
    );
    return ok('The object can be read by its version id.');
  } catch (error) {
    const hint =
      'Grant s3:GetObjectVersion. Without it, version_id is refused, and a query fails if its file is replaced meanwhile.';
    return { ...failed(error, REMEDY), status: 'warning', ...(isDeniedByStore(error) && { hint }) };
  }
}

async function checkRead(request: CheckRequest, context: Context): Promise<Record<'read' | 'version_id', Finding>> {
  const store = Store.open(request.store);
  try {
    const { object, among, objection } = await within(STEP_MS, context.signal, (signal) =>
      findObject(request, { ...context, signal }),
    );
    if (!object) return { read: ok(`Read the metadata of ${among}, which has no data files.`), version_id: SKIPPED };
    const read = await within(STEP_MS, context.signal, (signal) => readFirstByte(store, object, signal));
    const subject = among ? `${pathOf(object)}, a file of ${among},` : pathOf(object);
    const outcome = `${subject} ${object.size > 0 ? 'can be read' : 'is empty'}.`;
    return {
      read: objection
        ? {
            ...objection,
            status: 'warning',
            detail: `${outcome} But s3file.read refuses the path as it stands. ${objection.detail}`,
          }
        : ok(outcome),
      version_id: await checkVersion(store, read, context.signal),
    };
  } catch (error) {
    return { read: searchFailure(error), version_id: SKIPPED };
  }
}

export async function checkObjects(
  request: CheckRequest,
  location: Location,
  context: Context,
): Promise<Record<'list' | 'read' | 'version_id', Finding>> {
  const [list, rest] = await Promise.all([
    checkList(Store.open(request.store), location, context.signal),
    checkRead(request, context),
  ]);
  return { list, ...rest };
}
