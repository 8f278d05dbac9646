/** Row counts for the planner, from the input's size and a small sample. They may be a minute old. */
import { LRUCache } from 'lru-cache';
import type { Context } from '../../engine/events.js';
import { KB } from '../../limits.js';
import type { FileSet } from './file-set.js';
import { sampleOne } from './inference/sample.js';
import type { Input } from './listing/input.js';
import { planScan, type ScanRequest } from './plan.js';

const ASSUMED_ROW_BYTES = 100;
const SAMPLE_BYTES = 192 * KB;

const estimates = new LRUCache<string, number>({ max: 10_000, ttl: 60_000 });

const keyOf = ({ store, formatName, path, options }: FileSet): string =>
  JSON.stringify([
    store.id,
    formatName,
    path,
    options.records,
    options.row_element,
    options.line_break,
    options.version_id,
    options.manifest,
    options.member,
  ]);

type Known = Pick<Input, 'files' | 'complete'>;

/** A plan waits for no more of a listing than this, and for only its first page if a filter will skip folders. */
const LISTED_FILES = 2000;
/** How much larger than its known part an input is taken to be. */
const UNLISTED_FACTOR = 10;

const rowsIn = ({ files, complete }: Known, rowsPerByte: number): number =>
  files.reduce((sum, file) => sum + (file.records ?? file.size * rowsPerByte), 0) * (complete ? 1 : UNLISTED_FACTOR);

/** Inference calls this with what its sample showed, so that the estimate needs no sample of its own. */
export function noteSize(fileSet: FileSet, known: Known, rowsPerByte: number): void {
  estimates.set(keyOf(fileSet), rowsIn(known, rowsPerByte));
}

/**
 * Samples only a file that the filter keeps. If the filter is not known yet, any of several files might be skipped, so
 * none is sampled.
 */
async function estimateAll(
  request: ScanRequest,
  filterIsKnown: boolean,
  fileSet: FileSet,
  context: Context,
): Promise<number> {
  const plan = planScan(request, fileSet, await fileSet.input());
  const input = await fileSet.input(plan.skipsFiles || request.limit !== undefined ? 0 : LISTED_FILES + 1);
  const file =
    !filterIsKnown && input.many
      ? undefined
      : input.files.slice(0, LISTED_FILES).find((candidate) => candidate.size > 0 && plan.constantsFor(candidate));
  if (!file) return rowsIn(input, 1 / ASSUMED_ROW_BYTES);
  const { rows } = await sampleOne(fileSet, file, SAMPLE_BYTES, context);
  noteSize(fileSet, input, rows / file.size);
  return rowsIn(input, rows / file.size);
}

export async function estimate(
  request: ScanRequest,
  filterIsKnown: boolean,
  fileSet: FileSet,
  context: Context,
): Promise<number> {
  const rows = estimates.get(keyOf(fileSet)) ?? (await estimateAll(request, filterIsKnown, fileSet, context));
  return Math.round(rows / fileSet.options.shard.of);
}
