/**
 * Where an export goes: what may be there already, and how its files appear or are taken back.
 *
 * In a folder, each export gives its files new names, and the manifest says which files count. It is written last, on
 * condition that nobody else has written it meanwhile. An export that replaces another keeps all its files as
 * unfinished uploads until it is whole, and deletes the old files only after that. The first export to a folder has no
 * manifest to hide behind, so it writes a marker object that tells readers to ignore its files for now.
 * src/sources/files/listing/exports.ts is the readers' side.
 */
import { randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import { messageOf, quoted, S3FileError, SQLSTATE } from '../errors.js';
import { isExported, isUnfinishedMark, MANIFEST, unfinishedMark } from '../formats/exported.js';
import { LIMITS } from '../limits.js';
import { isHidden } from '../sources/files/listing/glob.js';
import { isDeniedByStore } from '../store/failures.js';
import { isFolderMarker } from '../store/keys.js';
import { type Location, parsePath, pathOf, type StoredObject } from '../store/location.js';
import type { Store } from '../store/store.js';
import { Upload } from '../store/upload.js';
import { deleteObject, type Precondition, putObject } from '../store/write.js';
import { VERSION } from '../version.js';
import { fileName } from './names.js';
import type { ExportPlan } from './plan.js';

export interface Written {
  path: string;
  rows: number;
  bytes: number;
}

const REQUESTS_AT_ONCE = 16;
const MAX_KEY_BYTES = 1024;

const occupied = (message: string, hint: string): S3FileError =>
  new S3FileError(SQLSTATE.duplicateFile, message, { hint });
const exists = (path: string): S3FileError =>
  occupied(`${path} already exists`, 'To replace it, pass overwrite => true.');

/** Lets every request end before it reports the first failure, so that none is under way during the clean-up. */
async function forEach<T>(items: T[], act: (item: T) => Promise<unknown>): Promise<void> {
  const failures: unknown[] = [];
  await pLimit(REQUESTS_AT_ONCE).map(items, async (item) => {
    if (failures.length < REQUESTS_AT_ONCE) await act(item).catch((error: unknown) => failures.push(error));
  });
  if (failures.length > 0) throw failures[0];
}

function manifestOf(files: Written[]): Buffer {
  const meta = (some: Written[]): object => ({
    content_length: some.reduce((sum, { bytes }) => sum + bytes, 0),
    record_count: some.reduce((sum, { rows }) => sum + rows, 0),
  });
  const entries = files.map((file) => ({ url: file.path, mandatory: true, meta: meta([file]) }));
  return Buffer.from(
    `${JSON.stringify({ entries, meta: meta(files), author: { name: 's3file', version: VERSION } })}\n`,
  );
}

export class Destination {
  readonly #store: Store;
  readonly #location: Location;
  readonly #id = randomBytes(6).toString('hex');
  readonly #uploads: Upload[] = [];
  #manifest?: Upload;
  #oldManifest?: StoredObject;
  readonly #oldFiles: Location[] = [];
  /** The markers to delete at the end: this export's, and any that were left by exports that never ended. */
  readonly #marks: Location[] = [];
  #marked?: Promise<unknown>;

  private constructor(
    store: Store,
    readonly plan: ExportPlan,
  ) {
    this.#store = store;
    this.#location = parsePath(plan.path);
  }

  /** Writes nothing yet. It fails if the export may not go there. */
  static async open(store: Store, plan: ExportPlan, signal: AbortSignal): Promise<Destination> {
    const destination = new Destination(store, plan);
    await (plan.isFolder ? destination.#inspectFolder(signal) : destination.#inspectObject(signal));
    return destination;
  }

  async #inspectObject(signal: AbortSignal): Promise<void> {
    // Credentials may allow writing but not looking. The condition on the write then protects the object.
    const found = await this.#store.find(this.#location, signal).catch((error: unknown) => {
      if (!isDeniedByStore(error)) throw error;
    });
    if (found && !this.plan.overwrite) throw exists(this.plan.path);
  }

  async #inspectFolder(signal: AbortSignal): Promise<void> {
    const { path, overwrite } = this.plan;
    // The manifest is looked up before the listing. If another export ends in between, its manifest then fails ours.
    if (overwrite) this.#oldManifest = await this.#store.find(this.#inFolder(MANIFEST), signal);
    for await (const { objects } of this.#store.list(this.#location, { signal })) {
      for (const { bucket, key } of objects) {
        const name = key.slice(this.#location.key.length);
        if (isUnfinishedMark(name)) this.#marks.push({ bucket, key });
        const ours = name === MANIFEST || isExported(name);
        if (!ours && (isFolderMarker(key) || (isHidden(name) && !name.endsWith(`/${MANIFEST}`)))) continue;
        if (!ours) {
          const hint = 'Choose an empty folder. Even overwrite => true replaces only an earlier export.';
          throw occupied(`${path} already holds ${quoted(name, 200)}, which is no part of an export to it`, hint);
        }
        if (!overwrite) throw occupied(`${path} already holds an export`, 'To replace it, pass overwrite => true.');
        if (name !== MANIFEST) this.#oldFiles.push({ bucket, key });
      }
    }
  }

  #inFolder(name: string): Location {
    return { bucket: this.#location.bucket, key: this.#location.key + name };
  }

  /** Whether even a small file must wait as an unfinished upload, rather than be stored as soon as it is whole. */
  get holdsBack(): boolean {
    return this.#oldFiles.length > 0;
  }

  #upload(location: Location, contentType: string, signal: AbortSignal, precondition?: Precondition): Upload {
    if (Buffer.byteLength(location.key) > MAX_KEY_BYTES) {
      const message = `the key ${quoted(location.key)} is longer than S3's limit of ${MAX_KEY_BYTES} bytes`;
      throw new S3FileError(SQLSTATE.limitExceeded, message, {
        hint: 'Shorten the path, or the values in partition_by.',
      });
    }
    return new Upload(this.#store, location, { contentType, precondition, writer: this.#id, signal });
  }

  nextFile(folder: string, signal: AbortSignal): Upload {
    const { plan } = this;
    if (this.#uploads.length === LIMITS.files) {
      throw new S3FileError(
        SQLSTATE.limitExceeded,
        `${plan.path} would have more files than the limit of ${LIMITS.files}`,
        {
          hint: 'Raise max_file_size, or choose a partition_by with fewer values.',
        },
      );
    }
    const location = plan.isFolder
      ? this.#inFolder(folder + fileName(plan, this.#uploads.length, this.#id))
      : this.#location;
    const precondition = plan.isFolder || plan.overwrite ? undefined : ({ absent: true } as const);
    const upload = this.#upload(location, plan.contentType, signal, precondition);
    this.#uploads.push(upload);
    return upload;
  }

  #mark(): Promise<unknown> {
    const mark = this.#inFolder(unfinishedMark(this.#id));
    this.#marks.push(mark);
    return putObject(this.#store, mark, new Uint8Array());
  }

  async store(upload: Upload, body?: Uint8Array): Promise<void> {
    if (this.plan.isFolder && !this.#oldManifest) this.#marked ??= this.#mark();
    await this.#marked;
    if (!(await upload.commit(body))) throw exists(pathOf(upload.location));
  }

  /** Makes the export whole. Its parts and small files must all have been sent. */
  async commit(files: Written[], signal: AbortSignal): Promise<void> {
    await forEach(
      this.#uploads.filter(({ isMultipart }) => isMultipart),
      (upload) => this.store(upload),
    );
    if (this.plan.isFolder) {
      const precondition: Precondition = this.#oldManifest ? { etag: this.#oldManifest.etag } : { absent: true };
      this.#manifest = this.#upload(this.#inFolder(MANIFEST), 'application/json', signal, precondition);
      if (!(await this.#manifest.commit(manifestOf(files))))
        throw occupied(`another export was written to ${this.plan.path} meanwhile`, 'This one has been taken back.');
    }
    signal.throwIfAborted();
  }

  async removeOld(): Promise<void> {
    await forEach(this.#oldFiles, (file) => deleteObject(this.#store, file)).catch((error: unknown) => {
      throw new S3FileError(SQLSTATE.ioError, `${this.plan.path} was written, but files of the earlier export remain`, {
        detail: messageOf(error),
        hint: `Read it through ${MANIFEST}, or export again once the store allows them to be deleted.`,
      });
    });
    // Readers ignore markers once there is a manifest, so one that cannot be deleted does no harm.
    await forEach(this.#marks, (mark) => deleteObject(this.#store, mark)).catch(() => {});
  }

  /** Removes what was written. If it has already replaced the earlier data it is kept, since nothing else is left. */
  async undo(): Promise<void> {
    const { isFolder, overwrite } = this.plan;
    if (!isFolder && overwrite) return forEach(this.#uploads, (upload) => upload.abort());
    if (this.#oldManifest && (await this.#manifest?.isStored())) return this.removeOld();
    await this.#manifest?.undo();
    await forEach(this.#uploads, (upload) => upload.undo());
    if (this.#marked) await deleteObject(this.#store, this.#inFolder(unfinishedMark(this.#id)));
  }
}
