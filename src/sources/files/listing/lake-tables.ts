/**
 * Recognises Delta Lake, Iceberg and Hudi tables. Their folders keep files that the table has deleted or
 * rewritten, so reading them as plain files would give rows that the table does not have.
 */
import { S3FileError, SQLSTATE } from '../../../errors.js';
import { folderOf, foldersAbove, isFolderKey, isPartitionFolder } from '../../../store/keys.js';
import type { Listing } from '../../../store/list.js';
import { type Location, pathOf, type StoredObject } from '../../../store/location.js';
import type { Store } from '../../../store/store.js';
import type { TableFormat, TableMarker } from '../../declaration.js';
import { tableFormats } from '../../index.js';
import { isFull } from './cursor.js';
import { ifVisible } from './visible.js';

/** A format with no name is one that has no loader. */
type KnownFormat = Pick<TableFormat, 'label' | 'marker'> & { name?: string };

const HUDI: KnownFormat = { label: 'a Hudi table', marker: { folder: '.hoodie/', proof: /^./ } };

const knownFormats = (): KnownFormat[] => [...tableFormats(), HUDI];

/** Lake tables keep their rows in Parquet, ORC or Avro, so a file with such a name is no table's. */
const TEXT_FILE = /\.(csv|tsv|json|jsonl|ndjson|xml|txt|log)(\.\w+)?$|(?<!\.parquet)\.gz$/i;

export const mayBeOfTable = ({ key }: Location): boolean => !TEXT_FILE.test(key);

/** AWS's logs lie some eight folders deep, and it would take three requests to rule out each. */
const isAwsLog = (file: Location): boolean => /(^|\/)AWSLogs\//.test(file.key) && !mayBeOfTable(file);

/** The first few keys of a log nearly always prove what it is. If they do not, a whole page is looked at. */
const PROBED_KEYS = [20, 1000];

/** `name` is a key without the log's folder. Hadoop's checksum of a file proves as much as the file. */
const proves = ({ proof }: TableMarker, name: string): boolean => proof.test(name.replace(/^\.(.+)\.crc$/, '$1'));

async function listLog(store: Store, log: Location, marker: TableMarker, signal: AbortSignal): Promise<boolean> {
  for (const maxKeys of PROBED_KEYS) {
    const first = await ifVisible(store.list(log, { maxKeys, signal }).next());
    const objects = first?.done === false ? first.value.objects : [];
    if (objects.some(({ key }) => proves(marker, key.slice(log.key.length)))) return true;
    if (objects.length < maxKeys) break;
  }
  return false;
}

/** What each request has found, by its signal. Telling whether a folder is a table then costs its files nothing more. */
const probes = new WeakMap<AbortSignal, Map<string, Promise<boolean>>>();

/** Those of the formats whose logs lie right in the folder. */
async function withLogsIn<Format extends KnownFormat>(
  formats: Format[],
  store: Store,
  { bucket, key }: Location,
  signal: AbortSignal,
): Promise<Format[]> {
  const known = probes.get(signal) ?? new Map<string, Promise<boolean>>();
  probes.set(signal, known);
  const hasLog = ({ marker }: Format): Promise<boolean> => {
    const log = { bucket, key: key + marker.folder };
    const name = `${store.id} ${pathOf(log)}`;
    const answer = known.get(name) ?? listLog(store, log, marker, signal);
    known.set(name, answer);
    return answer;
  };
  const found = await Promise.all(formats.map(hasLog));
  return formats.filter((_, index) => found[index]);
}

/** The listing of the files will meet a missing bucket or bad credentials too, and will name the user's own path. */
function noneIfUnreadable(error: unknown): TableFormat[] {
  const codes: string[] = [SQLSTATE.undefinedFile, SQLSTATE.invalidAuthorization];
  if (error instanceof S3FileError && codes.includes(error.sqlstate)) return [];
  throw error;
}

/**
 * A name with no extension may be a folder's without its slash, unless a file has it. Some tools keep an empty object
 * there to stand for the folder.
 */
async function folderAt(store: Store, location: Location, signal: AbortSignal): Promise<Location | undefined> {
  const { bucket, key } = location;
  if (/[*?]/.test(key)) return undefined;
  if (isFolderKey(key)) return location;
  if (key.includes('.', folderOf(key).length)) return undefined;
  const file = await ifVisible(store.find(location, signal));
  return file?.size ? undefined : { bucket, key: `${key}/` };
}

/** The formats that can be read, and of which this path is a table's folder. */
export const tableFormatsAt = (store: Store, location: Location, signal: AbortSignal): Promise<TableFormat[]> =>
  folderAt(store, location, signal)
    .then((folder) => (folder ? withLogsIn(tableFormats(), store, folder, signal) : []))
    .catch(noneIfUnreadable);

export class LakeTables {
  readonly #formats = knownFormats();
  readonly #roots = new Map<string, Set<KnownFormat>>();

  constructor(
    readonly store: Store,
    readonly bucket: string,
    readonly signal: AbortSignal,
  ) {}

  #note(root: string, format: KnownFormat): void {
    this.#roots.set(root, (this.#roots.get(root) ?? new Set()).add(format));
  }

  #notice(key: string): void {
    for (const format of this.#formats) {
      const { folder } = format.marker;
      const at = `/${key}`.lastIndexOf(`/${folder}`);
      if (at >= 0 && proves(format.marker, key.slice(at + folder.length))) this.#note(key.slice(0, at), format);
    }
  }

  async #probe(folders: string[]): Promise<void> {
    const { store, bucket, signal } = this;
    const probe = async (key: string): Promise<void> => {
      for (const format of await withLogsIn(this.#formats, store, { bucket, key }, signal)) this.#note(key, format);
    };
    await Promise.all(folders.map(probe));
  }

  /**
   * Throws if one of these files, which are from this page of the listing, belongs to a table. If a folder lies wholly
   * in the page, the page shows its log. The folders around the prefix and the page's end each need a request.
   */
  async refuse(files: StoredObject[], page: Listing, prefix: string, earlier?: StoredObject): Promise<void> {
    for (const { key } of page.objects) this.#notice(key);
    const isAwsLogs = files.length > 0 && files.every(isAwsLog);
    const unfinished = isFull(page) && !isAwsLogs ? foldersAbove(page.objects.at(-1)?.key ?? '') : [];
    await this.#probe([
      ...(files.length > 0 ? foldersAbove(prefix) : []),
      ...unfinished.filter((folder) => !isPartitionFolder(folder)),
    ]);
    this.#refuseKnown(earlier ? [earlier, ...files] : files);
  }

  /** The same for a bundle's members, with no request, since `keys` are all that it holds. */
  refuseAmong(files: StoredObject[], keys: string[]): void {
    for (const key of keys) this.#notice(key);
    this.#refuseKnown(
      files,
      'Unpack it into a folder of the bucket, where an Iceberg or Delta Lake table can be read.',
    );
  }

  #refuseKnown(files: StoredObject[], remedy?: string): void {
    if (this.#roots.size === 0) return;
    for (const { key } of files) {
      for (const root of foldersAbove(key)) {
        const found = this.#roots.get(root);
        if (!found) continue;
        const formats = this.#formats.filter((format) => found.has(format));
        // The files in the log's own folder may be read as plain files.
        if (formats[0] && !formats.some(({ marker }) => key.startsWith(root + marker.folder)))
          throw this.#refusal(root, formats[0], remedy);
      }
    }
  }

  #refusal(root: string, { name, label }: KnownFormat, remedy?: string): S3FileError {
    const path = pathOf({ bucket: this.bucket, key: root });
    return new S3FileError(SQLSTATE.featureNotSupported, `${path} is ${label}, which cannot be read as plain files`, {
      detail: 'Its files may hold rows that the table has deleted or replaced.',
      hint:
        remedy ??
        (name
          ? `Read it with ${loaderCall(name, path)}.`
          : "Export the table's current rows with an engine that reads it, or list its current files in a manifest."),
    });
  }
}

/** For a hint: the SQL that reads a table. */
export const loaderCall = (format: string, path: string): string =>
  `s3file.${format}_load('${path.replaceAll("'", "''")}')`;
