/** Files that often lie beside the data in a folder, and whose names say that they are not data. */
import { S3FileError, SQLSTATE } from '../../../errors.js';
import type { Options } from '../../../options.js';
import { type Location, pathOf } from '../../../store/location.js';
import type { Input } from './input.js';

const STRANGERS = [
  /(^|\/)((read_?me|licen[cs]e|changelog)(\.txt)?|manifest(\.json|\.checksum)?|thumbs\.db|desktop\.ini)$/,
  /\.(md|rst|html?|pdf|docx?|png|jpe?g|gif|md5|sha1|sha256|crc)$/,
  // Redshift and Athena write these beside their results.
  /[._-]manifest$|[.-]manifest\.json$|[\da-f]{12}-manifest\.csv$|\.metadata$/,
];
const STRANGER = new RegExp(STRANGERS.map(({ source }) => source).join('|'), 'i');

const isStranger = ({ key }: Location): boolean => STRANGER.test(key);

type Choice = Pick<Options, 'allow_missing_columns' | 'manifest'>;

/** A manifest's files were all asked for. */
const takesAll = (options?: Choice): boolean => Boolean(options?.allow_missing_columns || options?.manifest);

/** The files that count as data. Such files do too, if there are no others. */
export function withoutStrangers<T extends Location>(files: T[], options?: Choice): T[] {
  return takesAll(options) || files.every(isStranger) ? files : files.filter((file) => !isStranger(file));
}

/** Throws if one of `files` is such a file, unless the input is made of them. */
export function refuseStrangers(files: Location[], input: Input, options: Options): void {
  const stranger = files.find(isStranger);
  if (!stranger || takesAll(options) || input.files.every(isStranger)) return;
  const data = input.files.find((file) => !isStranger(file))?.key ?? '';
  const extension = /\.[^/]*$/.exec(data.slice(data.lastIndexOf('/') + 1))?.[0];
  const glob = extension ? `, such as '**/*${extension.replace(/^.*(?=\.\w+\.\w+$)/, '')}' after the folder` : '';
  throw new S3FileError(
    SQLSTATE.badFileFormat,
    `${pathOf(stranger)} lies among the files, but does not seem to be data`,
    {
      hint: `Leave it out with a glob${glob}. To read it all the same, pass allow_missing_columns => true.`,
    },
  );
}
