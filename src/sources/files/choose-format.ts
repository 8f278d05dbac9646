/**
 * The one place that decides which format files are read as. In order, it goes by the format that the caller names,
 * the files' extensions, an argument that only one format takes, and the first bytes of a file.
 */
import type { Context } from '../../engine/events.js';
import { badArgument, quoted } from '../../errors.js';
import { parseOptions, takesArgument } from '../../formats/arguments.js';
import { declarationOf, formatByExtension, formatNames } from '../../formats/index.js';
import { posesAsWorkbook, type Sniffed, wrongFormat } from '../../formats/sniff.js';
import { type FormatName, flag } from '../../options.js';
import { pathOf } from '../../store/location.js';
import type { Store } from '../../store/store.js';
import { allFormatNames } from '../index.js';
import { runSample } from './inference/sample.js';
import type { Input, InputFile } from './listing/input.js';
import { dataFiles } from './listing/non-data.js';
import { refuseReportManifests } from './listing/report-folders.js';

export interface FormatRequest {
  path: string;
  /**
   * A format's name, or 'auto'. With 'auto' the first bytes overrule the extension. With neither, they count only if it
   * is unknown.
   */
  format?: string;
  options: Record<string, unknown>;
}

const isAuto = ({ format }: FormatRequest): boolean => format?.toLowerCase() === 'auto';

/** What s3file itself writes into the options of views and tables. */
const STORED_OPTIONS = ['settled', 'dropped_columns'];

export const takesOption = (format: FormatName, option: string): boolean =>
  STORED_OPTIONS.includes(option) || takesArgument(format, option);

/** The format, if it can be told without asking the store. */
export function namedFormat(request: FormatRequest): FormatName | undefined {
  const { path, format: name, options } = request;
  if (isAuto(request)) return undefined;
  if (name === undefined && typeof options.member === 'string') return formatByExtension(options.member);
  if (name === undefined) return flag.safeParse(options.manifest).data ? undefined : formatByExtension(path);
  const format = formatNames().find((known) => known === name.toLowerCase()) ?? formatByExtension(`.${name}`);
  if (format) return format;
  throw badArgument(`format must be one of ${allFormatNames().join(', ')}, not ${quoted(name)}`);
}

/**
 * For a call whose path is not known yet. Until the files tell, the format that takes most of the arguments judges
 * them.
 */
export function formatWithoutFiles(request: Omit<FormatRequest, 'path'>): FormatName {
  const given = Object.keys(request.options);
  const taken = (format: FormatName): number => given.filter((option) => takesOption(format, option)).length;
  return (
    namedFormat({ ...request, path: '' }) ??
    formatNames().reduce((best, format) => (taken(format) > taken(best) ? format : best))
  );
}

function formatOfNames(files: InputFile[], path: string): FormatName | undefined {
  const examples = new Map(files.toReversed().map((file) => [formatByExtension(file.key), pathOf(file)]));
  examples.delete(undefined);
  if (examples.size <= 1) return [...examples.keys()][0];
  throw badArgument(
    `cannot tell the format of ${path} from its files, which are of several kinds`,
    `There are ${[...examples.values()].reverse().join(' and ')}. Choose among them with ${files[0]?.bundle ? 'member' : 'a glob'}, or set format to one of ${formatNames().join(', ')}.`,
  );
}

interface Signs {
  format: Sniffed;
  /** A format that is more particular, such as one of AWS's logs. */
  recognised?: FormatName;
}

async function sniff(file: InputFile, { options }: FormatRequest, store: Store, context: Context): Promise<Signs> {
  const decoding = parseOptions('txt', { encoding: options.encoding, compression: options.compression });
  const work = { kind: 'sample', sniff: true, options: decoding, budget: 0, keep: false } as const;
  const { sample } = await runSample({ format: 'txt', object: file, work }, store.signer(file), context);
  return {
    format: sample.detected.format as Sniffed,
    recognised: sample.detected.recognised as FormatName | undefined,
  };
}

/** A recognised format passes over other kinds of log, so the folder is not certainly of it if it has any. */
async function requireOneKind(
  format: FormatName,
  files: InputFile[],
  path: string,
  signsOf: (file: InputFile) => Promise<Signs>,
): Promise<void> {
  const { awsService, isCompanion } = declarationOf(format);
  if (!awsService) return;
  const filled = files.filter(({ size }) => size > 0);
  for (const file of new Set([filled.findLast(({ key }) => isCompanion?.(key)), filled.at(-1)])) {
    const other = file && (await signsOf(file)).recognised;
    if (!other || other === format) continue;
    throw badArgument(
      `cannot tell the format of ${path} from its files, which are of several kinds`,
      `Set format to ${format}, to ${other}, or to whichever other kind of log you want.`,
    );
  }
}

/** CloudTrail's digests and DynamoDB's manifests are named .json like the data, and only their own format tells them apart. */
function refuseCompanions(files: InputFile[], formats: FormatName[], path: string): void {
  for (const { name, label, isCompanion, recognises } of formats.map(declarationOf)) {
    const companions = files.filter(({ key }) => isCompanion?.(key));
    // With no text to go by, only AWS's own names are recognised.
    const isOwn = ({ key }: InputFile): boolean => recognises?.('', key) ?? false;
    if (companions.length > 0 && companions.length < files.length && files.some(isOwn))
      throw badArgument(`${path} holds ${label}, and other JSON files beside it`, `Set format to ${name}.`);
  }
}

/** Whether the files were listed before their format was recognised, and so without its rules for listing. */
export const mustListAgain = (request: FormatRequest, format: FormatName): boolean =>
  declarationOf(format).recognises !== undefined && namedFormat(request) === undefined;

export async function findFormat(
  request: FormatRequest,
  store: Store,
  input: () => Promise<Input>,
  context: Context,
): Promise<FormatName> {
  const named = namedFormat(request);
  if (named) return named;
  const { files: all } = await input();
  if (!flag.safeParse(request.options.manifest).data) refuseReportManifests(all, request.path);
  const files = dataFiles(all);
  const byName = formatOfNames(files, request.path) ?? formatByExtension(request.path);
  const given = Object.entries(request.options).flatMap(([option, value]) => (value === null ? [] : [option]));
  const fitting = formatNames().filter((format) => given.every((option) => takesOption(format, option)));
  if (byName && !isAuto(request)) {
    if (byName === 'json' && !given.includes('allow_missing_columns')) refuseCompanions(files, fitting, request.path);
    return byName;
  }

  const first = files.find(({ size }) => size > 0);
  // With nothing to read, any format that takes the arguments will do.
  if (!first) return byName ?? fitting[0] ?? 'csv';

  // An argument that only one format takes, such as delimiter or line_break, says which is meant.
  const [meant, another] = fitting;
  if (meant && !another && (byName === undefined || byName === 'txt' || byName === meant)) return meant;

  let file = first;
  const signsOf = (each: InputFile): Promise<Signs> => sniff(each, request, store, context);
  let signs = await signsOf(file);
  // A part with one row, or a compressed one with none, looks like any text.
  const largest = files.reduce((most, each) => (each.size > most.size ? each : most));
  if (signs.format === 'txt' && !signs.recognised && largest !== first && (byName ?? 'txt') === 'txt') {
    file = largest;
    signs = await signsOf(file);
  }
  const { format: found, recognised } = signs;
  if (recognised && fitting.includes(recognised)) {
    await requireOneKind(recognised, files, request.path, signsOf);
    return recognised;
  }
  if (found === 'html' || posesAsWorkbook(file.key, found)) throw wrongFormat(pathOf(file), found);
  // The extension wins over plain text. A binary format's extension also wins over lines that happen to split evenly.
  return byName && byName !== 'txt' && (found === 'txt' || (found === 'csv' && declarationOf(byName).hasSignature))
    ? byName
    : found;
}
