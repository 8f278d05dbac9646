/** Files of another format than a feed's. With on_error they are set aside, since they must not stop the feed. */
import { type ErrorReport, SQLSTATE } from '../errors.js';
import { formatByExtension } from '../formats/index.js';
import type { FormatName } from '../options.js';
import type { InputFile } from '../sources/files/listing/input.js';
import { dataFiles } from '../sources/files/listing/non-data.js';
import { pathOf } from '../store/location.js';

/** The format that both the most files and the oldest have, by their names. If those differ, it is anyone's guess. */
export function prevailingFormat(files: InputFile[]): FormatName | undefined {
  const kinds = new Map<FormatName, { count: number; oldest: number }>();
  for (const { key, lastModified, bundle } of dataFiles(files)) {
    const format = formatByExtension(key);
    if (!format) continue;
    const time = (lastModified ?? bundle?.lastModified)?.getTime() ?? 0;
    const { count = 0, oldest = time } = kinds.get(format) ?? {};
    kinds.set(format, { count: count + 1, oldest: Math.min(oldest, time) });
  }
  const [first, ...others] = [...kinds].sort(([, a], [, b]) => b.count - a.count || a.oldest - b.oldest);
  if (!first) return undefined;
  const [format, { count, oldest }] = first;
  const prevails = others.every(
    ([, other]) => other.oldest > oldest || (other.oldest === oldest && other.count < count),
  );
  return prevails ? format : undefined;
}

export function strayFailure(file: InputFile, prevailing: FormatName | undefined): ErrorReport | undefined {
  const format = formatByExtension(file.key);
  if (!prevailing || !format || format === prevailing) return undefined;
  return {
    sqlstate: SQLSTATE.badFileFormat,
    message: `${pathOf(file)} is named as ${format}, but lies among ${prevailing} files`,
    hint: `Leave it out with a glob. To read it as the others are, pass format => '${prevailing}'.`,
  };
}
