/** Reads the files that a table's metadata names. Every such path goes through `locate`. */
import { memory } from '../../engine/budget.js';
import type { Context } from '../../engine/events.js';
import { pacer } from '../../engine/pace.js';
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { parseOptions } from '../../formats/arguments.js';
import type { ObjectBytes } from '../../formats/bytes.js';
import { explain } from '../../formats/parquet/faults.js';
import { type Footer, readFooter } from '../../formats/parquet/footer.js';
import type { StoreSettings } from '../../store/clients.js';
import { type Location, parsePath, pathOf, requireInScope, type StoredObject } from '../../store/location.js';
import { readBytes, readRange } from '../../store/range.js';
import { Store } from '../../store/store.js';

export interface NamedFile {
  path: string;
  /** As the metadata records it, which may be wrong. */
  size?: number;
}

/** A table never overwrites a file, so whatever version of it there is will do. */
export const ANY_VERSION = '*';

/** The store's answer to a read of an object that is missing, or has another size than it was taken to have. */
export const isContradiction = (error: unknown): boolean =>
  error instanceof Object && 'sqlstate' in error && error.sqlstate === SQLSTATE.serializationFailure;

export class TableStore {
  readonly store: Store;
  readonly #scope?: string;
  /** Once one recorded size has proved wrong, the others are not tried. */
  #trustsSizes = true;

  constructor(
    settings: StoreSettings,
    readonly context: Context,
  ) {
    this.store = Store.open(settings);
    this.#scope = settings.scope;
  }

  /** Throws unless the path is in S3 and within the scope. Hadoop's schemes are other names for S3. */
  locate(path: string): Location {
    if (!/^s3[an]?:\/\//.test(path)) {
      throw new S3FileError(SQLSTATE.featureNotSupported, `the table names ${quoted(path, 400)}, which is not in S3`);
    }
    const location = parsePath(path.replace(/^s3[an]/, 's3'));
    requireInScope(location, this.#scope);
    return location;
  }

  /** Asks the store for the object's size and version. */
  async pin(path: string): Promise<StoredObject> {
    try {
      return await this.store.pin(this.locate(path), undefined, this.context.signal);
    } catch (error) {
      if (!(error instanceof S3FileError) || error.sqlstate !== SQLSTATE.undefinedFile) throw error;
      throw new S3FileError(error.sqlstate, error.message, {
        detail: "The table's metadata names it.",
        hint: 'If old files were cleaned up, read a newer snapshot. If the table was copied, copy all of its files.',
      });
    }
  }

  /** The object as the metadata describes it, if that can be tried without asking the store. */
  assume({ path, size }: NamedFile): StoredObject | undefined {
    const location = this.locate(path);
    return this.#trustsSizes && size && size > 0 ? { ...location, size, etag: ANY_VERSION } : undefined;
  }

  /** The true object, after a read has contradicted the assumed one. */
  correct(assumed: StoredObject): Promise<StoredObject> {
    this.#trustsSizes = false;
    return this.pin(pathOf(assumed));
  }

  /** Runs `read` on the object as it is recorded, and again on the true one if the store contradicts that. */
  async withObject<T>(file: NamedFile, read: (object: StoredObject) => Promise<T>): Promise<T> {
    const assumed = this.assume(file);
    if (!assumed) return read(await this.pin(file.path));
    return read(assumed).catch(async (error) => {
      if (!isContradiction(error)) throw error;
      return read(await this.correct(assumed));
    });
  }

  read(file: NamedFile): Promise<Buffer> {
    return this.withObject(file, (object) => this.store.read(object, this.context.signal));
  }

  readRange(file: NamedFile, start: number, end: number): Promise<Buffer> {
    const fits = (size: number): boolean => start >= 0 && start <= end && end <= size;
    return this.withObject(fits(file.size ?? 0) ? file : { path: file.path }, async (object) => {
      if (fits(object.size)) return readBytes(this.store.access(object, this.context.signal), start, end);
      const message = `${file.path} has ${object.size} bytes, but the table's metadata names bytes ${start} to ${end} of it`;
      throw new S3FileError(SQLSTATE.badFileFormat, message);
    });
  }

  /** Runs a reader of Parquet on this thread. It gives way to other requests at each thing that the reader yields. */
  async *parquet<T>(
    file: NamedFile,
    read: (source: ObjectBytes, footer: Footer) => AsyncIterable<T>,
  ): AsyncGenerator<T> {
    const { signal } = this.context;
    const held = new Map<unknown, number>();
    const hold = (purpose: unknown, bytes: number): undefined => {
      memory.charge(Math.max(bytes, 0) - (held.get(purpose) ?? 0));
      held.set(purpose, Math.max(bytes, 0));
    };
    const pace = pacer(signal);
    try {
      const { source, footer } = await this.withObject(file, async (object) => {
        const access = this.store.access(object, signal);
        const source: ObjectBytes = {
          path: file.path,
          size: object.size,
          slice: (start, end) => readBytes(access, start, end),
          stream: (start, end) => readRange(access, start, end),
          sequential: () => access.traffic.ignoresRange ?? false,
          hold,
        };
        return { source, footer: await readFooter(source, parseOptions('parquet', {})) };
      });
      for await (const value of read(source, footer)) {
        yield value;
        await pace();
      }
    } catch (error) {
      throw explain(error, file.path);
    } finally {
      for (const purpose of held.keys()) hold(purpose, 0);
    }
  }
}
