/** The hints of the functions name arguments as in `overwrite => true`. COPY writes that as `OVERWRITE true`. */
import type { ScanEvent } from '../engine/events.js';
import { reportOf, S3FileError } from '../errors.js';

/** A hint that shows a whole call is left as it is. */
const asOptions = (hint: string): string =>
  /_load\(|s3file\.\w+\(/.test(hint) ? hint : hint.replace(/(\w+) => /g, (_, name: string) => `${name.toUpperCase()} `);

export async function* withCopyHints(
  events: AsyncIterable<ScanEvent> | Iterable<ScanEvent>,
): AsyncGenerator<ScanEvent> {
  try {
    for await (const event of events) {
      if (event.type !== 'header') yield event;
      else yield { ...event, header: { ...event.header, hints: event.header.hints?.map(asOptions) } };
    }
  } catch (error) {
    if (!(error instanceof S3FileError) || !error.hint) throw error;
    throw S3FileError.from({ ...reportOf(error), hint: asOptions(error.hint) });
  }
}
