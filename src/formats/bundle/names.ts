/** What a key's extension says about bundles. */
import { takesArgument } from '../arguments.js';
import { formatByExtension } from '../index.js';

export const BUNDLE_EXTENSION = /\.(zip|tar(\.(gz|gzip|zst|zstd|bz2|xz|lz4))?|tgz|tzst|tbz2?|txz)$/i;

export const isBundleName = (key: string): boolean => BUNDLE_EXTENSION.test(key);

/** Whether a file of this name can be read as a stream while its zip is unpacked. A name that says nothing may be. */
export function isTextName(name: string): boolean {
  const format = formatByExtension(name);
  return format === undefined || takesArgument(format, 'compression');
}
