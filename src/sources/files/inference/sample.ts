/** Has a worker look at one file. */
import { deadline } from '../../../engine/deadline.js';
import type { Context } from '../../../engine/events.js';
import type { Assignment, Report } from '../../../engine/messages.js';
import { S3FileError } from '../../../errors.js';
import type { Sample } from '../../../formats/format.js';
import { pathOf } from '../../../store/location.js';
import type { Signer } from '../../../store/range.js';
import type { FileSet } from '../file-set.js';
import type { InputFile } from '../listing/input.js';
import { heldBytes, isWorthHolding, isWorthKeeping, keepPrefetched } from '../prefetched.js';

/** Sampling starts with a few files at once, and takes on more for each one that is done, up to a limit. */
const FIRST_FILES_AT_ONCE = 16;
const MORE_PER_FILE_DONE = 4;
const MOST_FILES_AT_ONCE = 128;

/** Runs a task that sends no rows. It is expected to read `bytes`. */
async function runAlone(
  assignment: Assignment,
  bytes: number,
  sign: Signer,
  { engine, signal }: Context,
): Promise<Report> {
  signal.throwIfAborted();
  const task = engine.pool.start(assignment, bytes, { owner: signal, sign });
  const cancel = (): void => task.cancel();
  signal.addEventListener('abort', cancel);
  const report = await task.next();
  signal.removeEventListener('abort', cancel);
  signal.throwIfAborted();
  if (report.type !== 'failed') return report;
  const place = report.line === undefined ? '' : `${pathOf(assignment.object)}, line ${report.line + 1}: `;
  throw S3FileError.from({ ...report.error, message: place + report.error.message });
}

export async function runSample(
  assignment: Assignment & { work: { kind: 'sample' } },
  sign: Signer,
  context: Context,
): Promise<{ sample: Sample; content?: Uint8Array }> {
  const report = await runAlone(assignment, Math.min(assignment.object.size, assignment.work.budget), sign, context);
  if (report.type !== 'sampled') throw new Error(`a sample reported ${report.type}`);
  return report;
}

/** Throws if the file fails its format's `recheck`. */
export async function recheck(fileSet: FileSet, file: InputFile, context: Context): Promise<void> {
  const work = { kind: 'recheck', options: fileSet.options } as const;
  const content = heldBytes(fileSet, file);
  await runAlone({ format: fileSet.formatName, object: file, work, content }, file.size, fileSet.signer(file), context);
}

/** With `keep`, the file is fetched whole and kept for the scan that follows. */
export async function sampleOne(
  fileSet: FileSet,
  file: InputFile,
  budget: number,
  context: Context,
  keep = false,
): Promise<Sample> {
  const { formatName: format, options } = fileSet;
  const held = heldBytes(fileSet, file);
  const work = { kind: 'sample', options, budget, keep: !held && (keep || isWorthHolding(fileSet, file)) } as const;
  const assignment = { format, object: file, work, content: held };
  const { sample, content } = await runSample(assignment, fileSet.signer(file), context);
  if (content) keepPrefetched(fileSet, file, content);
  return sample;
}

/**
 * Yields in the files' order. Only a few are under way at first, since those may already decide that the rest are not
 * needed.
 */
export async function* samplesOf(
  fileSet: FileSet,
  files: InputFile[],
  budget: number,
  context: Context,
): AsyncGenerator<[InputFile, Sample]> {
  const { signal, stop } = deadline(context.signal);
  const running: Promise<Sample>[] = [];
  let started = 0;
  try {
    for (const [index, file] of files.entries()) {
      for (const next of files.slice(
        started,
        index + Math.min(FIRST_FILES_AT_ONCE + MORE_PER_FILE_DONE * index, MOST_FILES_AT_ONCE),
      )) {
        const sample = sampleOne(fileSet, next, budget, { ...context, signal }, isWorthKeeping(next, files.length));
        // This only marks a failure as handled. It is thrown below, when its file's turn comes.
        sample.catch(() => {});
        running.push(sample);
        started++;
      }
      yield [file, await (running.shift() as Promise<Sample>)];
    }
  } finally {
    stop();
  }
}
