/** The format of a COPY: the one that its option names, or else that of the extension, or else text, as in any COPY. */
import type { Context } from '../engine/events.js';
import { badArgument, quoted } from '../errors.js';
import { delimiterByExtension } from '../formats/csv/extensions.js';
import { formatByExtension } from '../formats/index.js';
import { chooseSource } from '../sources/choose.js';
import { isTableFormat } from '../sources/declaration.js';
import { type FilesRequest, openFileSet } from '../sources/files/file-set.js';
import { dataFiles } from '../sources/files/listing/non-data.js';
import { allFormatNames } from '../sources/index.js';
import { pathOf } from '../store/location.js';

export interface CopyFormat {
  name: string;
  /** What an extension such as .tsv implies. */
  delimiter?: string;
}

const POSTGRES_FORMATS = ['text', 'csv', 'binary'];

/** Whether PostgreSQL's own code reads and writes it, so that the sidecar only moves the bytes. */
export const isPostgresFormat = ({ name }: CopyFormat): boolean => POSTGRES_FORMATS.includes(name);

/** The loaders' arguments that choose and unpack files, whatever is in them. */
export const FILE_OPTIONS = ['compression', 'version_id', 'manifest', 'member', 'allow_empty'];

export const only = <T>(options: Record<string, T>, names: string[]): Record<string, T> =>
  Object.fromEntries(Object.entries(options).filter(([name]) => names.includes(name)));

/** To COPY, a .txt file is in its text format, and not one column of lines. */
export function formatOfKey(key: string): CopyFormat {
  const name = formatByExtension(key) ?? 'txt';
  if (name === 'csv') return { name, delimiter: delimiterByExtension(key) };
  return { name: name === 'txt' ? 'text' : name };
}

/** A format may also be named by one of its extensions, such as jsonl or tsv. */
export function formatOfOption(given: string): CopyFormat {
  const name = given.toLowerCase();
  const known = [...new Set([...POSTGRES_FORMATS, ...allFormatNames()])];
  if (known.includes(name)) return { name };
  if (/^\w+$/.test(name) && formatByExtension(`.${name}`)) return formatOfKey(`.${name}`);
  throw badArgument(`COPY format ${quoted(given)} not recognized`, `The formats are ${known.join(', ')}.`);
}

/** For a COPY FROM that names no format. It goes by names alone, and never by what a file holds. */
export async function formatOfPath(request: FilesRequest, context: Context): Promise<CopyFormat> {
  const { path, options } = request;
  const { declaration } = await chooseSource(request, context.signal);
  if (isTableFormat(declaration)) return { name: declaration.name };
  if (formatByExtension(path) && !('manifest' in options) && !('member' in options)) return formatOfKey(path);

  const fileSet = await openFileSet({ ...request, format: 'csv', options: only(options, FILE_OPTIONS) }, context);
  const examples = new Map<string, string>();
  for await (const page of (await fileSet.input()).pages()) {
    for (const file of dataFiles(page, fileSet.options)) {
      const key = file.onlyMember ?? file.key;
      examples.set(JSON.stringify(formatOfKey(key)), key === file.key ? pathOf(file) : `${pathOf(file)}/${key}`);
    }
    if (examples.size > 1) {
      throw badArgument(
        `cannot tell the format of ${path} from its files, which are of several kinds`,
        `There are ${[...examples.values()].join(' and ')}. Choose among them with a glob, or set FORMAT.`,
      );
    }
  }
  return formatOfKey([...examples.values()][0] ?? '');
}
