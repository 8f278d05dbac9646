/** What every request about files begins with: a path, its options, and the credentials to read it with. */

import { z } from 'zod';
import { localiserFor } from '../copy/locale.js';
import { badArgument, quoted, S3FileError, SQLSTATE } from '../errors.js';
import type { Format } from '../formats/format.js';
import { formatByExtension, formatNamed } from '../formats/index.js';
import { ARGUMENTS, FORMATS, type FormatName, flag, type Options, parseOptions } from '../options.js';
import { storeSettings } from '../store/clients.js';
import { parsePath } from '../store/location.js';
import type { Signer } from '../store/range.js';
import { Store } from '../store/store.js';
import { fingerprintOf, type Input, type InputFile, type InputOptions, resolveInput } from './input.js';
import { parseAdditional, parseColumns } from './listed.js';
import { parseSettled, type Settled } from './settled.js';

/** What an earlier scan in the same statement saw, so that this one sees the same. */
const pin = z.object({
  fingerprint: z.string(),
  object: z
    .object({
      bucket: z.string(),
      key: z.string(),
      size: z.number(),
      etag: z.string(),
      versionId: z.string().optional(),
    })
    .optional(),
});
export type Pin = z.infer<typeof pin>;

export const sourceRequest = z.object({
  path: z.string(),
  /** Without it, the extension of the path or of its files decides. */
  format: z.string().optional(),
  options: z.record(z.string(), z.unknown()).default({}),
  store: storeSettings.default({}),
  pin: pin.optional(),
});
export type SourceRequest = z.infer<typeof sourceRequest>;

export interface Source {
  path: string;
  store: Store;
  formatName: FormatName;
  format: Format;
  options: Options;
  /** What a view, a table or a feed has stored. */
  settled: Settled;
  /** Asks the store, the first time. */
  input(): Promise<Input>;
}

/** A version that the caller named is the only one that will do. With a manifest, it is the manifest's. */
export function signerFor({ store, options }: Source, file: InputFile): Signer {
  return store.signer(file, options.version_id !== undefined && !options.manifest);
}

export function parseFormat(name: string): FormatName {
  const format = FORMATS.find((known) => known === name.toLowerCase()) ?? formatByExtension(`.${name}`);
  if (!format) throw badArgument(`format must be one of ${FORMATS.join(', ')}, not ${quoted(name)}`);
  return format;
}

/** Everything about the options that can be checked without the files. */
export function checkOptions(format: FormatName, { settled, ...given }: Record<string, unknown>): Options {
  const options = { ...parseOptions(format, given), recordPath: parseSettled(settled).recordPath };
  if (options.columns !== undefined) parseColumns(options.columns);
  parseAdditional(options.additional_columns);
  localiserFor('timestamp', options);
  return options;
}

/** The options that choose the files, which are needed before the format is known. */
export function inputOptionsOf({ version_id, allow_empty, manifest }: Record<string, unknown>): InputOptions {
  const isSet = (value: unknown): boolean => flag.safeParse(value).data ?? false;
  return {
    version_id: typeof version_id === 'string' ? version_id : undefined,
    allow_empty: isSet(allow_empty),
    manifest: isSet(manifest),
  };
}

export function formatOfFiles(files: InputFile[], path: string): FormatName {
  const found = new Set(files.map(({ key }) => formatByExtension(key)));
  const [only] = found;
  if (found.size === 1 && only) return only;
  throw badArgument(
    `cannot tell the format of ${path} from ${found.size > 1 ? 'its files, which are of several kinds' : 'an extension'}`,
    `Set format to one of ${FORMATS.join(', ')}.`,
  );
}

export function pinOf({ files, many, fingerprint }: Input): Pin {
  const [file] = files;
  if (many || !file) return { fingerprint };
  const { bucket, key, size, etag, versionId } = file;
  return { fingerprint, object: { bucket, key, size, etag, versionId } };
}

async function pinnedInput(store: Store, request: SourceRequest, signal: AbortSignal): Promise<Input> {
  const { path, options, pin: earlier } = request;
  const input: Input = earlier?.object
    ? { files: [earlier.object], many: false, fingerprint: fingerprintOf([earlier.object]) }
    : await resolveInput(store, path, inputOptionsOf(options), signal);
  for (const expected of [earlier?.fingerprint, options.fingerprint]) {
    if (typeof expected !== 'string' || expected === input.fingerprint || expected === input.manifestFingerprint)
      continue;
    const since = expected === earlier?.fingerprint ? 'this statement first read it' : 'its fingerprint was taken';
    throw new S3FileError(SQLSTATE.serializationFailure, `${path} has changed since ${since}`);
  }
  return input;
}

export async function openSource(request: SourceRequest, signal: AbortSignal): Promise<Source> {
  const { path } = request;
  parsePath(path);
  const store = Store.open(request.store);
  let resolved: Promise<Input> | undefined;
  const input = (): Promise<Input> => {
    resolved ??= pinnedInput(store, request, signal);
    return resolved;
  };
  const byName = inputOptionsOf(request.options).manifest ? undefined : formatByExtension(path);
  const byFiles = ({ files }: Input): FormatName => {
    // With no files to read, any format that takes the options will do.
    const takesOptions = (format: FormatName): boolean =>
      Object.keys(request.options).every(
        (option) => option === 'settled' || ARGUMENTS[format].some((own) => own === option),
      );
    return (files.length === 0 ? FORMATS.find(takesOptions) : undefined) ?? formatOfFiles(files, path);
  };
  const formatName = request.format ? parseFormat(request.format) : (byName ?? byFiles(await input()));
  return {
    path,
    store,
    formatName,
    options: checkOptions(formatName, request.options),
    settled: parseSettled(request.options.settled),
    format: await formatNamed(formatName),
    input,
  };
}
