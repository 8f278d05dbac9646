import type { Column } from '../copy/column.js';
import type { Context, ScanEvent } from '../scan/events.js';
import { fingerprintOf, type InputFile } from '../scan/input.js';
import { scanRequest } from '../scan/plan.js';
import { scanSource } from '../scan/scan.js';
import type { Source } from '../scan/source.js';
import type { Rules } from './match.js';

/** Reads exactly these versions of files that fill the same columns. A folder's column has FOLDER_MARK after its name. */
export function scanForTable(
  source: Source,
  files: InputFile[],
  wanted: { columns: Column[]; utc: boolean },
  rules: Rules,
  context: Context,
): AsyncGenerator<ScanEvent> {
  const request = scanRequest.parse({
    path: source.path,
    columns: wanted.columns,
    utc: wanted.utc,
    intoTable: { refuseUnknown: !rules.ignoreExtra },
  });
  const input = { files, many: true, fingerprint: fingerprintOf(files) };
  return scanSource(request, { ...source, input: async () => input }, context);
}
