import type { Context, ScanEvent } from '../engine/events.js';
import type { Column } from '../rows/column.js';
import type { FileSet } from '../sources/files/file-set.js';
import { scanRequest } from '../sources/files/plan.js';
import { scanFileSet } from '../sources/files/scan.js';
import type { Rules } from './match.js';

/** Reads a source whose files all fill the same columns. A folder's column has FOLDER_MARK after its name. */
export function scanForTable(
  fileSet: FileSet,
  wanted: { columns: Column[]; utc: boolean },
  rules: Rules,
  context: Context,
): AsyncGenerator<ScanEvent> {
  const request = scanRequest.parse({
    path: fileSet.path,
    columns: wanted.columns,
    utc: wanted.utc,
    intoTable: { refuseUnknown: !rules.ignoreExtra },
  });
  return scanFileSet(request, fileSet, context);
}
