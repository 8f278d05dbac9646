/** COPY FROM in one of PostgreSQL's own formats: the files' bytes, unpacked, as rows of one bytea. */
import { z } from 'zod';
import type { Context, ScanEvent } from '../engine/events.js';
import { filesRequest, openFileSet } from '../sources/files/file-set.js';
import { scanRequest } from '../sources/files/plan.js';
import { scanFileSet } from '../sources/files/scan.js';
import { dialect, encodingOf, requireFitsExports } from './exported.js';

const COLUMNS = [{ name: 'bytes', type: 'bytea', binary: true }];

/** The columns are those that the statement fills. */
export const bytesRequest = filesRequest.extend({ columns: z.array(z.object({ name: z.string() })) });

/** The header says whether there may be several files, and their encoding if the statement is to be given one. */
export async function* copyBytes(request: z.infer<typeof bytesRequest>, context: Context): AsyncGenerator<ScanEvent> {
  const { dialect: stated, ...options } = request.options;
  const csv = dialect.optional().parse(stated);
  const opened = await openFileSet({ ...request, options }, context);
  const { files, complete } = await opened.input();
  const names = request.columns.map(({ name }) => name);
  if (csv) await requireFitsExports(opened.store, files, csv, names, context.signal);
  const encoding = csv && encodingOf(files, csv);
  // The sidecar sees no records here, so it cannot hold them to what a manifest says.
  const fileSet = opened.options.manifest
    ? opened.withFiles(files.map((file) => ({ ...file, records: undefined, schema: undefined })))
    : opened;
  const scan = scanRequest.parse({ path: request.path, columns: COLUMNS, intoTable: { refuseUnknown: false } });
  const several = !complete || files.length !== 1;
  for await (const event of scanFileSet(scan, fileSet.withOptions({ verbatim: true }), context))
    yield event.type === 'header' ? { ...event, header: Object.assign({ several, encoding }, event.header) } : event;
}
