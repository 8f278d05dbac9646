/** The JSON reader. Most events lack some fields, so a missing one is NULL, and a misspelled column is caught by name. */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import type { Format, Target } from '../format.js';
import { json } from '../json/declaration.js';
import { nearNameFinder } from '../near-names.js';
import { FIELDS } from './columns.js';

const known = new Set(FIELDS.map((field) => field.toLowerCase()));
const nearTo = nearNameFinder([...known, ...FIELDS]);

function refuseMisspelled({ columns }: Target): void {
  for (const { name } of columns) {
    const meant = known.has(name.toLowerCase()) ? undefined : nearTo(name);
    if (meant === undefined) continue;
    throw new S3FileError(SQLSTATE.undefinedColumn, `CloudTrail's records have no field ${quoted(name)}`, {
      hint: `Perhaps you meant ${quoted(meant)}.`,
    });
  }
}

export async function cloudtrailFormat(): Promise<Format> {
  const format = await json.load();
  return {
    ...format,
    async open(source, target, opening, sink) {
      refuseMisspelled(target);
      return format.open(source, target, opening, sink);
    },
  };
}
