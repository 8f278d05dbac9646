/** Files that often lie beside the data in a folder, and whose names say that they are not data. */
import { S3FileError, SQLSTATE } from '../errors.js';
import type { Options } from '../options.js';
import { type Location, pathOf } from '../store/location.js';
import type { Input } from './input.js';

const STRANGER =
  /(^|\/)((read_?me|licen[cs]e|changelog)(\.txt)?|manifest(\.json|\.checksum)?|thumbs\.db|desktop\.ini)$|[.-]manifest(\.json)?$|\.(md|rst|html?|pdf|docx?|png|jpe?g|gif|md5|sha1|sha256|crc)$/i;

export const isStranger = ({ key }: Location): boolean => STRANGER.test(key);

/** Throws if one of `files` is such a file, unless the input is made of them. A manifest's files were all asked for. */
export function refuseStrangers(files: Location[], input: Input, options: Options): void {
  const stranger = files.find(isStranger);
  if (!stranger || options.allow_missing_columns || options.manifest || input.files.every(isStranger)) return;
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
