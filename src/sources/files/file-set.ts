/** What every request about files begins with: a path, its options, and the credentials to read it with. */

import { z } from 'zod';
import type { Context } from '../../engine/events.js';
import { S3FileError, SQLSTATE } from '../../errors.js';
import { parseOptions } from '../../formats/arguments.js';
import type { Format } from '../../formats/format.js';
import { formatNamed } from '../../formats/index.js';
import { type FormatName, flag, type Options, text } from '../../options.js';
import { localiserFor } from '../../rows/locale.js';
import { storeSettings } from '../../store/clients.js';
import { parsePath } from '../../store/location.js';
import type { Signer } from '../../store/range.js';
import { Store } from '../../store/store.js';
import { withMembers } from './bundles/input.js';
import { findFormat, formatWithoutFiles, mustListAgain, namedFormat } from './choose-format.js';
import { parseAdditional, parseColumns } from './inference/listed.js';
import { parseSettled, type Settled } from './inference/settled.js';
import { type Input, type InputFile, type InputOptions, inputOf, listedUpTo, resolveInput } from './listing/input.js';
import { namedFolders } from './listing/named.js';
import { pin, unchanged } from './listing/pin.js';
import { type Dropped, parseDropped } from './positions.js';

export const filesRequest = z.object({
  path: z.string(),
  /** See FormatRequest. */
  format: z.string().optional(),
  options: z.record(z.string(), z.unknown()).default({}),
  store: storeSettings.default({}),
  pin: pin.optional(),
});
export type FilesRequest = z.infer<typeof filesRequest>;

/** Asks the store the first time, and again if fewer than `files` are known and there are more. */
type ListFiles = (files?: number) => Promise<Input>;

/** How the files are to be read. */
interface Reading {
  options: Options;
  /** What a view, a table or a feed has stored. */
  settled: Settled;
  dropped: Dropped;
}

interface Parts extends Reading {
  path: string;
  store: Store;
  formatName: FormatName;
  format: Format;
  input: ListFiles;
  holder?: string;
}

/** The files that a path stands for, with their format and options. It never changes: `with…` gives a variant of it. */
export class FileSet {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get path(): string {
    return this.#parts.path;
  }

  get store(): Store {
    return this.#parts.store;
  }

  get formatName(): FormatName {
    return this.#parts.formatName;
  }

  get format(): Format {
    return this.#parts.format;
  }

  get options(): Options {
    return this.#parts.options;
  }

  get settled(): Settled {
    return this.#parts.settled;
  }

  get dropped(): Dropped {
    return this.#parts.dropped;
  }

  /** Names the load for which small files are fetched only once. See prefetched.ts. */
  get holder(): string | undefined {
    return this.#parts.holder;
  }

  input(files?: number): Promise<Input> {
    return this.#parts.input(files);
  }

  /** A version that the caller named is the only one that will do. With a manifest, it is the manifest's version. */
  signer(file: InputFile): Signer {
    return this.store.signer(file, this.options.version_id !== undefined && !this.options.manifest);
  }

  withOptions(changes: Partial<Options>): FileSet {
    return new FileSet({ ...this.#parts, options: { ...this.options, ...changes } });
  }

  withSettled(settled: Settled): FileSet {
    return new FileSet({ ...this.#parts, settled }).withOptions({ recordPath: settled.recordPath });
  }

  withHolder(holder: string): FileSet {
    return new FileSet({ ...this.#parts, holder });
  }

  /** Just these files, read in the same way. */
  withFiles(files: InputFile[]): FileSet {
    const input = inputOf(files, true);
    return new FileSet({ ...this.#parts, input: async () => input });
  }
}

/** Checks everything about the options that can be checked without the files. */
export function checkOptions(
  format: FormatName,
  { settled: stored, dropped_columns, ...given }: Record<string, unknown>,
): Reading {
  const parsed = parseOptions(format, given);
  const settled = parseSettled(stored);
  const dropped = parseDropped(dropped_columns);
  const options = { ...parsed, recordPath: settled.recordPath };
  if (options.columns !== undefined) parseColumns(options.columns);
  parseAdditional(options.additional_columns);
  namedFolders(options);
  localiserFor('timestamp', options);
  return { options, settled, dropped };
}

/** The options that choose the files, which are needed before the format is known. */
export function inputOptionsOf(given: Record<string, unknown>): InputOptions {
  const { version_id, allow_empty, manifest, member, compression, folders } = given;
  const isSet = (value: unknown): boolean => flag.safeParse(value).data ?? false;
  return {
    version_id: typeof version_id === 'string' ? version_id : undefined,
    allow_empty: isSet(allow_empty),
    manifest: isSet(manifest),
    folders: typeof folders === 'string' ? folders : undefined,
    member: text.safeParse(member).data,
    compression: text.safeParse(compression).data,
  };
}

type OpenRequest = FilesRequest & Pick<InputOptions, 'namesOnly'>;

async function pinnedInput(store: Store, request: OpenRequest, context: Context): Promise<Input> {
  const { signal } = context;
  const { path, options, namesOnly, pin: earlier } = request;
  let input = earlier?.object
    ? inputOf([earlier.object], false)
    : await resolveInput(store, path, { ...inputOptionsOf(options), format: request.format, namesOnly }, signal);
  for (const [fingerprint, since] of [
    // To compare named folders with an earlier listing, all of them would have to be listed.
    [input.samples ? undefined : earlier?.fingerprint, 'this statement first read it'],
    [options.fingerprint, 'its fingerprint was taken'],
  ] as const) {
    if (typeof fingerprint === 'string') input = await unchanged(input, path, { fingerprint, since }, signal);
  }
  return withMembers(store, path, input, inputOptionsOf(options), context);
}

/** With `found`, the set is just those files, wherever its path would lead now. */
export async function openFileSet(request: OpenRequest, context: Context, found?: Input): Promise<FileSet> {
  const { path } = request;
  parsePath(path);
  const store = Store.open(request.store);
  let resolved = found && Promise.resolve(found);
  const input = (files = 0): Promise<Input> => {
    resolved = (resolved ?? pinnedInput(store, request, context)).then((known) => listedUpTo(known, files));
    return resolved;
  };
  const formatName = await findFormat(request, store, input, context).catch(async (error: unknown) => {
    // The pin may be of the listing that a recognised format made, which has fewer files.
    if (!(error instanceof S3FileError) || error.sqlstate !== SQLSTATE.serializationFailure) throw error;
    const format = await formatOfFiles({ ...request, pin: undefined }, context);
    if (!mustListAgain(request, format)) throw error;
    return format;
  });
  if (!found && mustListAgain(request, formatName)) return openFileSet({ ...request, format: formatName }, context);
  const reading = checkOptions(formatName, request.options);
  return new FileSet({ path, store, formatName, format: await formatNamed(formatName), input, ...reading });
}

/** With `columns` and a format, nothing is asked of the store, so any path will do. */
export function openWithoutPath(request: Omit<FilesRequest, 'path'>, context: Context): Promise<FileSet> {
  return openFileSet({ ...request, path: 's3://bucket/key', format: formatWithoutFiles(request) }, context);
}

/** The format that openFileSet would find, without checking the options against it. */
export async function formatOfFiles(request: FilesRequest, context: Context): Promise<FormatName> {
  const store = Store.open(request.store);
  const list = (namesOnly = true): Promise<Input> => pinnedInput(store, { ...request, namesOnly }, context);
  try {
    return await findFormat(request, store, list, context);
  } catch (error) {
    // A folder may hold several formats because it is a lake table. A full listing says so, which is the better error.
    if (!namedFormat(request)) await list(false);
    throw error;
  }
}
