/** The memory that a task is expected to need, which it claims before it starts. */
import type { Part } from '../formats/format.js';
import { type Assignment, isJob, type Job, TASK_BYTES } from './messages.js';

/** A copy of a value takes about this many times the length of its JSON. */
const COPY_FACTOR = 4;

const lengths = new WeakMap<object, number>();

/** A task holds the query's options and filter, or what it makes of them, and they can be megabytes long. */
export function copyBytesOf(assignment: Assignment | Job): number {
  if (isJob(assignment)) return 0;
  const { work, sharedTarget } = assignment;
  const copied = 'options' in work ? [work.options] : [sharedTarget?.options, sharedTarget?.filter];
  return copied.reduce((sum, value) => {
    if (value && !lengths.has(value)) lengths.set(value, JSON.stringify(value).length);
    return sum + COPY_FACTOR * ((value && lengths.get(value)) ?? 0);
  }, 0);
}

/** A read of joined parts fetches the next while it decodes one. */
function memoryOf({ memory: first = 0, joined }: Part): number {
  return joined ? 2 * joined.reduce((most, part) => Math.max(most, part.memory ?? 0), first) : first;
}

/** What the task itself may use at first. Its copies are claimed beside this. */
export function workingBytesOf(assignment: Assignment | Job): number {
  return TASK_BYTES + (!isJob(assignment) && assignment.work.kind === 'read' ? memoryOf(assignment.work.part) : 0);
}
