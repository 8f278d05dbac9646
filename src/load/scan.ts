import type { Column } from '../copy/column.js';
import type { Context, ScanEvent } from '../scan/events.js';
import { scanRequest } from '../scan/plan.js';
import { scanSource } from '../scan/scan.js';
import type { Source } from '../scan/source.js';
import type { Rules } from './match.js';

/** Reads a source whose files all fill the same columns. A folder's column has FOLDER_MARK after its name. */
export function scanForTable(
  source: Source,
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
  return scanSource(request, source, context);
}
