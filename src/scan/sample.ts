/** Has a worker look at one file. */
import { S3FileError } from '../errors.js';
import type { Sample } from '../formats/format.js';
import { pathOf } from '../store/location.js';
import type { Signer } from '../store/range.js';
import type { Context } from './events.js';
import type { InputFile } from './input.js';
import { keepLeftover } from './leftovers.js';
import type { Assignment } from './messages.js';
import type { Source } from './source.js';

export async function runSample(
  assignment: Assignment & { work: { kind: 'sample' } },
  sign: Signer,
  { engine, signal }: Context,
): Promise<{ sample: Sample; content?: Uint8Array }> {
  signal.throwIfAborted();
  const { object, work } = assignment;
  const task = engine.pool.start(assignment, Math.min(object.size, work.budget), { owner: signal, sign });
  const cancel = (): void => task.cancel();
  signal.addEventListener('abort', cancel);
  const report = await task.next();
  signal.removeEventListener('abort', cancel);
  signal.throwIfAborted();
  if (report.type === 'sampled') return report;
  if (report.type !== 'failed') throw new Error(`a sample reported ${report.type}`);
  const place = report.line === undefined ? '' : `${pathOf(object)}, line ${report.line + 1}: `;
  throw S3FileError.from({ ...report.error, message: place + report.error.message });
}

/** With `keep`, the file is fetched whole and kept for the scan that follows. */
export async function sampleOne(
  source: Source,
  file: InputFile,
  budget: number,
  context: Context,
  keep = false,
): Promise<Sample> {
  const { formatName: format, options, store } = source;
  const work = { kind: 'sample', options, budget, keep } as const;
  const { sample, content } = await runSample({ format, object: file, work }, source.signer(file), context);
  if (content) keepLeftover(store, file, content);
  return sample;
}
