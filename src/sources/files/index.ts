/** Files in a store, as a source. */
import type { Context, ScanEvent } from '../../engine/events.js';
import { QUERY_PARTS, type ScanQuery, scanQuery } from '../query.js';
import type { Columns, Dataset, Estimate, Source, SourceColumn, SourcePlan } from '../source.js';
import { againIfChanged } from './again.js';
import { estimate } from './estimate.js';
import {
  type FileSet,
  type FilesRequest,
  filesRequest,
  formatOfFiles,
  openFileSet,
  openWithoutPath,
} from './file-set.js';
import { columnsAndSettled, describe, describeInFull } from './inference/describe.js';
import { settledBy } from './inference/settle.js';
import { settledText } from './inference/settled.js';
import { survey } from './inference/survey.js';
import { type InputFile, inputOf } from './listing/input.js';
import { planScan } from './plan.js';
import { scanFileSet } from './scan.js';
import { checkTable, importFolder } from './tables.js';

class Files implements Dataset {
  constructor(
    readonly request: FilesRequest,
    readonly context: Context,
  ) {}

  /** Nothing has been sent until the whole answer is known, so it can be worked out afresh if a file is replaced. */
  #answer<T>(question: (fileSet: FileSet, context: Context) => Promise<T>): Promise<T> {
    return againIfChanged(async () => question(await openFileSet(this.request, this.context), this.context));
  }

  columns(): Promise<Columns> {
    return this.#answer(columnsAndSettled);
  }

  describe(): Promise<SourceColumn[]> {
    return this.#answer(describeInFull);
  }

  format(): Promise<string> {
    return formatOfFiles(this.request, this.context);
  }

  async estimate(query: ScanQuery, filterIsKnown: boolean): Promise<Estimate> {
    const { request, context } = this;
    const fileSet = await openFileSet({ ...request, namesOnly: true }, context);
    return {
      rows: await estimate({ ...request, ...query }, filterIsKnown, fileSet, context),
      format: fileSet.formatName,
    };
  }

  async settle(query: ScanQuery): Promise<string | undefined> {
    const { request, context } = this;
    const fileSet = await openFileSet(request, context);
    const { columns, options } = planScan({ ...request, ...query }, fileSet, await fileSet.input()).shared;
    const typed = fileSet.withOptions({ ...options, infer_types: true });
    return settledText(settledBy(columns, await survey(typed, context, columns), typed));
  }

  /**
   * The files are cut into splits as the scan reaches them, so that a long listing is read no further than it must be.
   */
  async plan(query: ScanQuery): Promise<SourcePlan> {
    const { request, context } = this;
    const fileSet = await openFileSet(request, context);
    return {
      handled: QUERY_PARTS.filter((part) => query[part] !== undefined),
      explain: [],
      scan: () => scanFileSet({ ...request, ...query }, fileSet, context),
    };
  }
}

/** For another source that has found its own files, and has them read as they are. */
export async function* scanFiles(
  place: Pick<FilesRequest, 'store' | 'path' | 'format'>,
  files: InputFile[],
  query: Pick<ScanQuery, 'columns'> & Partial<ScanQuery>,
  context: Context,
): AsyncGenerator<ScanEvent> {
  const request = { ...place, options: {}, ...scanQuery.parse(query) };
  // If they were taken for a folder's files, a key=value folder in the path could become a column.
  yield* scanFileSet(request, await openFileSet(request, context, inputOf(files, false)), context);
}

/** The columns of a call whose path is computed, which its arguments alone decide. */
export async function listedColumns(request: unknown, context: Context): Promise<SourceColumn[]> {
  return describe(await openWithoutPath(filesRequest.omit({ path: true }).parse(request), context), context);
}

export const fileSource: Source = {
  open: (request, context) => new Files(filesRequest.parse(request), context),
  tables: (request, wanted, context) => importFolder(filesRequest.parse(request), wanted, context),
  validate: (request) => checkTable(filesRequest.parse(request)),
};
