/** Files that often lie beside the data in a folder, and whose names say that they are not data. */
import { S3FileError, SQLSTATE } from '../../../errors.js';
import type { Options } from '../../../options.js';
import { type Location, pathOf, type StoredObject } from '../../../store/location.js';
import type { Input } from './input.js';

const NON_DATA_NAMES = [
  /(^|\/)((read_?me|licen[cs]e|changelog)(\.txt)?|manifest(\.json|\.checksum|\.mf)?|thumbs\.db|desktop\.ini)$/,
  /\.(md|rst|html?|pdf|docx?|png|jpe?g|gif|md5|sha1|sha256|crc)$/,
  // Redshift and Athena write these beside their results.
  /[._-]manifest$|[.-]manifest\.json$|[\da-f]{12}-manifest\.csv$|\.metadata$/,
];
const NON_DATA = new RegExp(NON_DATA_NAMES.map(({ source }) => source).join('|'), 'i');

const isNonData = ({ key }: Location): boolean => NON_DATA.test(key);

type Choice = Pick<Options, 'allow_missing_columns' | 'manifest'>;

/** Every file that a manifest names was asked for, whatever it is called. */
const takesAll = (options?: Choice): boolean => Boolean(options?.allow_missing_columns || options?.manifest);

/** The files that count as data. If every file has such a name, they all count. */
export function dataFiles<T extends Location>(files: T[], options?: Choice): T[] {
  return takesAll(options) || files.every(isNonData) ? files : files.filter((file) => !isNonData(file));
}

/** Throws if one of `files` does not seem to be data, unless no file of the input does. */
export function refuseNonData(files: StoredObject[], input: Input, options: Options): void {
  const misplaced = files.find(isNonData);
  if (!misplaced || takesAll(options) || input.files.every(isNonData)) return;
  const data = input.files.find((file) => !isNonData(file))?.key ?? '';
  const extension = /\.[^/]*$/.exec(data.slice(data.lastIndexOf('/') + 1))?.[0];
  const glob = `'**/*${extension?.replace(/^.*(?=\.\w+\.\w+$)/, '')}'`;
  const [means, example] = misplaced.bundle ? ['member', `member => ${glob}`] : ['a glob', `${glob} after the folder`];
  throw new S3FileError(
    SQLSTATE.badFileFormat,
    `${pathOf(misplaced)} lies among the files, but does not seem to be data`,
    {
      hint: `Leave it out with ${means}${extension ? `, such as ${example}` : ''}. To read it all the same, pass allow_missing_columns => true.`,
    },
  );
}
