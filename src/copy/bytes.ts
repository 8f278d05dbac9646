/** COPY FROM in one of PostgreSQL's own formats: the files' bytes, unpacked, as rows of one bytea. */
import type { Context, ScanEvent } from '../engine/events.js';
import { type FilesRequest, openFileSet } from '../sources/files/file-set.js';
import { scanRequest } from '../sources/files/plan.js';
import { scanFileSet } from '../sources/files/scan.js';

const COLUMNS = [{ name: 'bytes', type: 'bytea', binary: true }];

/** The header says whether there may be several files. */
export async function* copyBytes(request: FilesRequest, context: Context): AsyncGenerator<ScanEvent> {
  const opened = await openFileSet(request, context);
  const { files, complete } = await opened.input();
  // The sidecar sees no records here, so it cannot hold them to what a manifest says.
  const fileSet = opened.options.manifest
    ? opened.withFiles(files.map((file) => ({ ...file, records: undefined, schema: undefined })))
    : opened;
  const scan = scanRequest.parse({ path: request.path, columns: COLUMNS, intoTable: { refuseUnknown: false } });
  const several = !complete || files.length !== 1;
  for await (const event of scanFileSet(scan, fileSet.withOptions({ verbatim: true }), context))
    yield event.type === 'header' ? { ...event, header: Object.assign({ several }, event.header) } : event;
}
