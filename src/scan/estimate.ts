/** Row counts for the planner, from the input's size and a small sample. They may be a minute old. */
import { LRUCache } from 'lru-cache';
import { KB } from '../limits.js';
import type { Context } from './events.js';
import type { InputFile } from './input.js';
import { planScan, type ScanRequest } from './plan.js';
import type { Source } from './source.js';
import { sampleOne } from './survey.js';

const ASSUMED_ROW_BYTES = 100;

const estimates = new LRUCache<string, number>({ max: 10_000, ttl: 60_000 });

const keyOf = ({ store, formatName, path, options }: Source): string =>
  JSON.stringify([
    store.id,
    formatName,
    path,
    options.records,
    options.row_element,
    options.line_break,
    options.version_id,
    options.manifest,
  ]);

const rowsIn = (files: InputFile[], rowsPerByte: number): number =>
  files.reduce((sum, file) => sum + (file.records ?? file.size * rowsPerByte), 0);

/** Inference has already paid for an estimate. */
export function noteSize(source: Source, files: InputFile[], rowsPerByte: number): void {
  estimates.set(keyOf(source), rowsIn(files, rowsPerByte));
}

/** Samples only a file that the filter keeps. If that depends on parameters (`blind`), it samples none of many. */
async function estimateAll(request: ScanRequest, blind: boolean, source: Source, context: Context): Promise<number> {
  const input = await source.input();
  const plan = planScan(request, source, input);
  const file =
    blind && input.many
      ? undefined
      : input.files.slice(0, 10_000).find((candidate) => candidate.size > 0 && plan.targetFor(candidate));
  if (!file) return rowsIn(input.files, 1 / ASSUMED_ROW_BYTES);
  const { rows } = await sampleOne(source, file, 192 * KB, context);
  noteSize(source, input.files, rows / file.size);
  return rowsIn(input.files, rows / file.size);
}

export async function estimate(
  request: ScanRequest,
  blind: boolean,
  source: Source,
  context: Context,
): Promise<number> {
  const rows = estimates.get(keyOf(source)) ?? (await estimateAll(request, blind, source, context));
  return Math.round(rows / source.options.shard.of);
}
