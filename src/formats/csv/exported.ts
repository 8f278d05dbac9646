/** A file that `unload` wrote has no lines that are not rows, so nothing about it is detected. */
import type { Options } from '../../options.js';

/**
 * unload quotes every value that holds one of these marks, so any outside quotes is the delimiter. COPY quotes only for
 * its own, so if there are several kinds, the choice is left to detection.
 */
function delimiterOf(bytes: Buffer): string | undefined {
  const firstRecord =
    bytes
      .toString('latin1')
      .replace(/"[^"]*"?/g, '')
      .split('\n', 1)[0] ?? '';
  const [mark = ',', another] = new Set(firstRecord.match(/[,;|\t]/g));
  return another ? undefined : mark;
}

/** The arguments that read such a file as it was written, under those that the caller gave. */
export function asWritten(bytes: Buffer, header: boolean, options: Options): Options {
  const written: Partial<Options> = {
    delimiter: delimiterOf(bytes),
    header,
    quote: '"',
    skip_rows: 0,
    skip_after_header: 0,
    skip_footer: 0,
    skip_empty_rows: false,
    row_names: false,
  };
  const given = Object.fromEntries(options.given.map((name) => [name, options[name]]));
  return { ...options, ...written, ...given, given: [...options.given, 'header', 'quote'] };
}
