/** The opening read of a file: it does the work that is not worth a task, and divides the rest. */
import type { ObjectBytes } from '../bytes.js';
import type { Opening, Sink, Target } from '../format.js';
import { sizeOf } from './fetch.js';
import type { Footer } from './footer.js';
import { divide, type PlannedPart, partFor } from './parts.js';
import { type GroupPlan, planFile, rangesOf, rowsIn } from './plan.js';
import { PartReader } from './read.js';
import { Ranking } from './top.js';

/** So many rows are read sooner than other tasks could be started for them. */
const FEW_ROWS = 131_072;
/** If so many parts have not filled a top-N, its rows are rare, and the rest are better read in parallel. */
const MOST_LEADING_PARTS = 3;

const groupsOf = (parts: PlannedPart[]): GroupPlan[] => parts.flatMap(({ plan }) => plan.groups);

/**
 * In a file that is sorted by a top-N's key, the best part usually rules out all the others, but only for the task that
 * has read it. So it is read here, before any other task starts. Returns the parts that may still take part.
 */
async function readLeadingParts(parts: PlannedPart[], ranking: Ranking, reader: PartReader): Promise<PlannedPart[]> {
  for (let read = 0; read < MOST_LEADING_PARTS; read++) {
    const [first, ...others] = parts;
    if (!first || !ranking.leadsMost(first.plan.groups, groupsOf(others))) break;
    await reader.read([first.plan]);
    parts = others.filter(({ plan }) => plan.groups.some(reader.mayTakePart));
  }
  return parts;
}

/** Returns how many of the file's rows it has left to other tasks. */
export async function openFile(
  source: ObjectBytes,
  footer: Footer,
  target: Target,
  opening: Opening,
  sink: Sink,
): Promise<number> {
  const file = await planFile(source, footer, target);
  // A shard's parts are chosen by the scan, so its opening read must leave all the rows to them.
  const isWhole = target.options.shard.of === 1;
  const reader = new PartReader(source, target, file, sink);
  try {
    const unanswered = new Set(isWhole ? reader.aggregateUnread([...file.groups.values()]) : file.groups.values());
    for (const [group, plan] of file.groups) if (!unanswered.has(plan)) file.groups.delete(group);
    let parts = divide(footer, file, source.sequential());
    if (target.top) {
      const ranking = new Ranking(target.top);
      parts = ranking.bestFirst(parts, ({ plan }) => plan.groups);
      if (isWhole) parts = await readLeadingParts(parts, ranking, reader);
    }
    const groups = groupsOf(parts);
    const isLittle = isWhole && rowsIn(groups) <= FEW_ROWS && sizeOf(rangesOf(groups)) <= opening.end;
    sink.divide({ parts: isLittle ? [] : parts.map((part) => partFor(part, file)), joinable: true });
    if (isLittle) await reader.read(parts.map(({ plan }) => plan));
    await reader.finish();
    return isLittle ? 0 : rowsIn(groups);
  } finally {
    reader.close();
  }
}
