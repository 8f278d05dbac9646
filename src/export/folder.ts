/**
 * The folder of an export: what may be there already, and the switch of its manifest.
 *
 * Each write gives its files new names, and the manifest says which files count. It is written last, on condition that
 * it is still the one that it was made from, and the files that it no longer lists are deleted only after that.
 * src/sources/files/listing/exports.ts is the readers' side. If another writer has switched the manifest meanwhile:
 *
 * - `create` and `overwrite` fail, since they would drop that writer's rows.
 * - `append` makes its manifest again from the new one. So does `overwrite_partitions`, unless the other writer has
 *   added to one of its partitions.
 * - Both of those fail if the other writer began the export afresh. `overwrite` deletes all the files that it found
 *   when it started, which may include theirs. The head's `origin` changes when that happens.
 */
import { pacer } from '../engine/pace.js';
import { messageOf, quoted, S3FileError, SQLSTATE } from '../errors.js';
import { exportIdOf, isExported, isUnfinishedMark, MANIFEST, unfinishedMark } from '../formats/exported.js';
import { type ExportHead, listedIn, readHead } from '../sources/files/listing/export-head.js';
import { headFinder, rootsOf } from '../sources/files/listing/exports.js';
import { isHidden } from '../sources/files/listing/glob.js';
import { parseManifest } from '../sources/files/listing/manifest.js';
import { backOff } from '../store/failures.js';
import { folderOf, isFolderMarker } from '../store/keys.js';
import { type Location, parsePath, pathOf, type StoredObject } from '../store/location.js';
import type { Store } from '../store/store.js';
import { Upload } from '../store/upload.js';
import { deleteObject, putObject } from '../store/write.js';
import { forEach } from './for-each.js';
import { layoutOf, requireLayout } from './layout.js';
import { type Entry, manifestOf } from './manifest.js';
import { FILE_NUMBERS } from './names.js';
import { partitionOf } from './partitions.js';
import type { ExportPlan } from './plan.js';

/** An attempt fails only if another writer has succeeded. */
const SWITCH_ATTEMPTS = 64;
const LONGEST_BACK_OFF = 3;

export const occupied = (message: string, hint: string): S3FileError =>
  new S3FileError(SQLSTATE.duplicateFile, message, { hint });

/** Reads the manifest, and does so again for as long as other writers switch it in the middle of that. */
async function undisturbed<T>(read: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await read();
    } catch (error) {
      const changed = error instanceof S3FileError && error.sqlstate === SQLSTATE.serializationFailure;
      if (!changed || attempt === SWITCH_ATTEMPTS) throw error;
    }
  }
}

/** One version of the folder's manifest. */
interface Version {
  object: StoredObject;
  head: ExportHead;
}

/** A manifest of version 1 has one write, and only a new export has written one. */
const originOf = (head?: ExportHead): string | null =>
  head?.record ? head.record.origin : head ? ([...head.writes.keys()][0] ?? '') : null;

export class Folder {
  readonly #store: Store;
  readonly #location: Location;
  /** The manifest that was there at the start. `overwrite` does not read it, so that it can replace a damaged one. */
  #found?: StoredObject;
  #start?: Version;
  #sent?: Upload;
  #mark?: Promise<unknown>;
  /** The markers to delete at the end: this write's, and any others that were found. */
  readonly #marks: Location[] = [];
  /** The files to delete once the manifest has been switched. */
  #old: Location[] = [];
  /** The number of this write's first file. */
  firstNumber = 0;

  constructor(
    store: Store,
    readonly plan: ExportPlan,
    readonly id: string,
  ) {
    this.#store = store;
    this.#location = parsePath(plan.path);
  }

  /** Whether the write builds on the export that is there, rather than beginning one. */
  get #adds(): boolean {
    return this.plan.mode === 'append' || this.plan.mode === 'overwrite_partitions';
  }

  get continuesExport(): boolean {
    return this.#start !== undefined;
  }

  get holdsData(): boolean {
    return this.continuesExport || this.#old.length > 0;
  }

  /** The folder's path, with the slash that the path of a bucket may lack. */
  get #path(): string {
    return pathOf(this.#location);
  }

  locationOf(name: string): Location {
    return { bucket: this.#location.bucket, key: this.#location.key + name };
  }

  /** The names of what an export has put under a folder of this one. It throws if a reader would find anything else. */
  async *#namesUnder(folder: string, signal: AbortSignal): AsyncGenerator<string> {
    for await (const { objects } of this.#store.list(this.locationOf(folder), { signal })) {
      for (const { key } of objects) {
        const name = key.slice(this.#location.key.length);
        if (name === MANIFEST || isExported(name) || isUnfinishedMark(name)) yield name;
        else if (!isFolderMarker(key) && (!isHidden(name) || name.endsWith(`/${MANIFEST}`))) throw this.#foreign(name);
      }
    }
  }

  #foreign(name: string): S3FileError {
    return occupied(
      `${this.plan.path} already holds ${quoted(name, 200)}, which is no part of an export to it`,
      'Choose an empty folder, or move that file. An export is only added to or replaced if s3file wrote its files.',
    );
  }

  /** Writes nothing. It fails if the export may not go there. */
  async inspect(signal: AbortSignal): Promise<void> {
    const { path, mode } = this.plan;
    if (this.#adds && (await this.#continue(signal))) return;
    // The manifest is looked up before the listing. If another export ends in between, its manifest then fails ours.
    if (mode === 'overwrite') this.#found = await this.#store.find(this.locationOf(MANIFEST), signal);
    const files: string[] = [];
    let hasManifest = false;
    for await (const name of this.#namesUnder('', signal)) {
      if (isUnfinishedMark(name)) this.#marks.push(this.locationOf(name));
      else if (name === MANIFEST) hasManifest = true;
      else files.push(name);
      if (mode === 'create' && (hasManifest || files.length > 0)) break;
    }
    if (this.#adds || files.length > 0) await this.#refuseInsideExport(files, hasManifest, signal);
    if (mode === 'overwrite') this.#old = files.map((name) => this.locationOf(name));
    else if (this.#adds) await this.#requireNoCopies(files, signal);
    else if (hasManifest || files.length > 0) {
      throw occupied(
        `${path} already holds an export`,
        'To add to it, pass append => true. To replace only the partitions that the query produces, pass overwrite_partitions => true. To delete all of it and start again, pass overwrite => true.',
      );
    }
  }

  /** The files of a partition are listed in the manifest above it, which a write to the partition would leave wrong. */
  async #refuseInsideExport(files: string[], hasManifest: boolean, signal: AbortSignal): Promise<void> {
    const findHead = headFinder(this.#store, signal);
    for (const key of rootsOf(this.#location.key).slice(0, -1)) {
      const outer = { ...this.#location, key };
      const head = await findHead(outer);
      if (!head || (hasManifest && !files.some(listedIn(head.writes)))) continue;
      throw occupied(
        `${this.plan.path} is a partition of the export in ${pathOf(outer)}`,
        'Write to that folder with partition_by, and pass append => true or overwrite_partitions => true.',
      );
    }
  }

  /** Files without a manifest are read unless they are marked as unfinished, and a new manifest would hide them. */
  async #requireNoCopies(files: string[], signal: AbortSignal): Promise<void> {
    const marks = new Set(this.#marks.map(({ key }) => key.slice(this.#location.key.length)));
    const copy = files.find((name) => !marks.has(unfinishedMark(exportIdOf(name) ?? '')));
    // Another writer may have finished during the listing.
    if ((await this.#continue(signal)) || copy === undefined) return;
    throw occupied(
      `${this.plan.path} holds ${quoted(copy, 200)}, but not the ${MANIFEST} of its export`,
      'Restore the manifest, or choose an empty folder. To delete those files, pass overwrite => true.',
    );
  }

  async #current(signal: AbortSignal): Promise<Version | undefined> {
    const object = await this.#store.find(this.locationOf(MANIFEST), signal);
    if (!object) return undefined;
    const head = await readHead(this.#store, object, signal);
    if (!head) throw this.#foreign(MANIFEST);
    return { object, head };
  }

  /** Takes up the export that is there, if the rows fit it. False if there is none. */
  #continue(signal: AbortSignal): Promise<boolean> {
    return undisturbed(async () => {
      const version = await this.#current(signal);
      if (!version) return false;
      const { record } = version.head;
      if (record) this.#requireFit(record);
      const entries = record ? [] : await this.#entriesOf(version, signal);
      if (!record) {
        const { requireFitsFiles } = await import('./unrecorded-layout.js');
        await requireFitsFiles(this.#store, this.plan, entries.map(this.#nameOf), signal);
      }
      this.firstNumber = record?.next_file ?? entries.length;
      this.#start = version;
      this.#found = version.object;
      return true;
    });
  }

  #requireFit({ path, layout }: NonNullable<ExportHead['record']>): void {
    if (path !== this.#path) throw this.#copied(path);
    requireLayout(this.plan.path, layout, layoutOf(this.plan));
  }

  #copied(elsewhere: string): S3FileError {
    return occupied(
      `${this.plan.path} is a copy of an export: its manifest names ${quoted(elsewhere, 200)}`,
      `Replace the old folder's path with this one throughout ${MANIFEST}, or export the rows to a new folder.`,
    );
  }

  readonly #nameOf = ({ url }: Entry): string => url.slice(this.#path.length);

  /** Some of these may be deleted, so each must be an exported file in this folder. */
  async #entriesOf({ object }: Version, signal: AbortSignal): Promise<Entry[]> {
    const { entries } = await parseManifest(this.#store, object, signal);
    const stray = entries.find((entry) => !entry.url.startsWith(this.#path) || !isExported(this.#nameOf(entry)));
    if (stray) throw this.#copied(stray.url);
    return entries;
  }

  /** The first write to a folder has no manifest to hide behind, so a marker tells readers to ignore its files for now. */
  async beforeFile(): Promise<void> {
    if (!this.#found && !this.#mark) {
      const mark = this.locationOf(unfinishedMark(this.id));
      this.#marks.push(mark);
      this.#mark = putObject(this.#store, mark, new Uint8Array());
    }
    await this.#mark;
  }

  #overtaken(what = `another export was written to ${this.plan.path}`): S3FileError {
    return occupied(`${what} meanwhile`, 'This one has been taken back.');
  }

  /** The entries that stay when the partitions of `added` are replaced. It notes the files that are to be deleted. */
  async #replacePartitions(entries: Entry[], added: Entry[], signal: AbortSignal): Promise<Entry[]> {
    const pace = pacer(signal);
    const columns = this.plan.folders.map(({ column }) => column);
    const produced = new Set(added.map((entry) => partitionOf(this.#nameOf(entry), columns)));
    const earlier = this.#start?.head.writes ?? new Map<string, string>();
    const wasListed = listedIn(earlier);
    const kept: Entry[] = [];
    const old = new Set<string>();
    for (const entry of entries) {
      const name = this.#nameOf(entry);
      if (!produced.has(partitionOf(name, columns))) kept.push(entry);
      else if (wasListed(name)) old.add(name);
      else throw this.#overtaken(`another export added rows to ${folderOf(entry.url)}`);
      await pace();
    }
    // An earlier write may have failed to delete what it replaced. Files of any other id may be a running write's.
    await forEach([...new Set([...old, ...added.map(this.#nameOf)].map(folderOf))], async (folder) => {
      for await (const name of this.#namesUnder(folder, signal))
        if (earlier.has(exportIdOf(name) ?? '') && !wasListed(name)) old.add(name);
    });
    this.#old = [...old].map((name) => this.locationOf(name));
    return kept;
  }

  /** The entries of the current manifest that are to stay. */
  async #entriesToKeep(current: Version | undefined, added: Entry[], signal: AbortSignal): Promise<Entry[]> {
    if (originOf(current?.head) !== originOf(this.#start?.head) || (this.#start && !current)) throw this.#overtaken();
    if (current?.head.record) this.#requireFit(current.head.record);
    const entries = current ? await this.#entriesOf(current, signal) : [];
    return this.plan.mode === 'append' ? entries : this.#replacePartitions(entries, added, signal);
  }

  /** Puts a new manifest in place of `object`, and builds on `head` if that is given. False if another one is there. */
  async #send(
    { object, head }: Partial<Version>,
    kept: Entry[],
    added: Entry[],
    signal: AbortSignal,
  ): Promise<boolean> {
    const etag = object?.etag;
    const about = {
      path: this.#path,
      origin: this.#adds ? originOf(head) : this.id,
      next_file: (this.firstNumber + added.length) % FILE_NUMBERS,
      layout: layoutOf(this.plan),
    };
    const ids = [...(head?.writes.keys() ?? []), this.id];
    const text = await manifestOf(about, { ids, entries: kept.concat(added), hasGrown: kept.length > 0 }, signal);
    this.#sent = new Upload(this.#store, this.locationOf(MANIFEST), {
      contentType: 'application/json',
      precondition: etag ? { etag } : { absent: true },
      writer: this.id,
      signal,
    });
    // A store may ignore the condition. Looking first shortens the race with another writer to a moment.
    if (this.plan.mode !== 'create' && (await this.#store.find(this.#sent.location, signal))?.etag !== etag)
      return false;
    return (await this.#sent.commit(text)) || (await this.#writesSinceOurs()) !== undefined;
  }

  /**
   * How many writes have built on this one, or `undefined` if the manifest does not have it. The store's answer to the
   * switch may have been lost, and another writer may have switched the manifest again since.
   */
  async #writesSinceOurs(): Promise<number | undefined> {
    const head = await undisturbed(() => headFinder(this.#store, new AbortController().signal)(this.#location));
    const at = [...(head?.writes.keys() ?? [])].indexOf(this.id);
    return head && at >= 0 ? head.writes.size - 1 - at : undefined;
  }

  /** Makes the files count. They must all have been stored. */
  async switchTo(added: Entry[], signal: AbortSignal): Promise<void> {
    if (!this.#adds) {
      if (await this.#send({ object: this.#found }, [], added, signal)) return;
      throw this.#overtaken();
    }
    if (added.length === 0 && this.continuesExport) return;
    for (let attempt = 1; attempt <= SWITCH_ATTEMPTS; attempt++) {
      const { current, kept } = await undisturbed(async () => {
        const current = await this.#current(signal);
        return { current, kept: await this.#entriesToKeep(current, added, signal) };
      });
      if (await this.#send({ ...current }, kept, added, signal)) return;
      await backOff(Math.min(attempt, LONGEST_BACK_OFF), signal);
    }
    throw this.#overtaken(`${SWITCH_ATTEMPTS} other exports were written to ${this.plan.path}`);
  }

  async removeOld(): Promise<void> {
    await forEach(this.#old, (file) => deleteObject(this.#store, file)).catch((error: unknown) => {
      throw new S3FileError(SQLSTATE.ioError, `${this.plan.path} was written, but files of the earlier export remain`, {
        detail: messageOf(error),
        hint: `Read it through ${MANIFEST}, or export again once the store allows them to be deleted.`,
      });
    });
    // Readers ignore markers once there is a manifest, so one that cannot be deleted does no harm.
    await forEach(this.#marks, (mark) => deleteObject(this.#store, mark)).catch(() => {});
  }

  /** A write stays if its manifest has replaced another, or if others may be building on it. */
  async undo(removeFiles: () => Promise<void>): Promise<void> {
    const since = this.#sent && (await this.#writesSinceOurs());
    const isStored = since !== undefined || (await this.#sent?.isStored());
    if (isStored && (this.#found || this.#adds || since)) return this.removeOld();
    await this.#sent?.undo();
    await removeFiles();
    if (this.#mark) await deleteObject(this.#store, this.locationOf(unfinishedMark(this.id)));
  }
}
