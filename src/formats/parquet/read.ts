/** Reads some parts of one file, in order, through one set of operators. */
import { Operators, type Statistics } from '../../rows/operators.js';
import type { ObjectBytes } from '../bytes.js';
import type { Sink, Target } from '../format.js';
import { GroupReader } from './group.js';
import type { GroupPlan, PartPlan } from './plan.js';
import { Prefetcher } from './prefetch.js';
import { leavesOf, type Node } from './schema.js';
import { Workspace } from './workspace.js';

const statisticsOf = ({ rows, statistics }: GroupPlan): Statistics => ({
  rows,
  of: (column) => statistics?.[column] ?? {},
});

async function readWith(
  workspace: Workspace,
  target: Target,
  nodes: (Node | undefined)[],
  all: PartPlan[],
  sink: Sink,
): Promise<void> {
  const operators = new Operators(workspace.kernels.exports, target, { typed: true });
  const outlet = { rows: sink.rows, notice: sink.notice, hold: workspace.source.hold };
  const isAggregated = (group: GroupPlan): boolean =>
    !!group.statistics && operators.aggregateUnread(statisticsOf(group));
  const isRuledOut = (group: GroupPlan): boolean => !!group.statistics && operators.rulesOut(statisticsOf(group));
  const parts = all
    .map((part) => ({ ...part, groups: part.groups.filter((group) => !isAggregated(group)) }))
    .filter(({ groups }) => groups.length > 0);

  /** Under a top-N, each part that is read may rule out all the rest, so fetching ahead starts slowly. */
  function* following(index: number): Generator<PartPlan> {
    const end = target.top ? 2 * index + 1 : parts.length;
    for (let next = index + 1; next < end; next++) {
      const part = parts[next];
      if (part && !part.groups.every(isRuledOut)) yield part;
    }
  }

  const reader = new GroupReader(workspace, operators, target, nodes, outlet);
  const firstNodes = (operators.stages[0] ?? []).flatMap((column) => nodes[column] ?? []);
  const prefetcher = new Prefetcher(
    workspace,
    target,
    firstNodes.flatMap(leavesOf).map(({ index }) => index),
  );
  for (const [index, part] of parts.entries()) {
    if (!part.groups.every(isRuledOut)) {
      const fetch = prefetcher.open(part, following(index));
      for (const group of part.groups) if (!isRuledOut(group)) await reader.read(group, fetch);
    }
    prefetcher.close(part);
  }
  await operators.finish(outlet);
}

/** `nodes` has the field for each of the target's columns, if that is to be read. */
export async function readParts(
  source: ObjectBytes,
  target: Target,
  nodes: (Node | undefined)[],
  parts: PartPlan[],
  sink: Sink,
): Promise<void> {
  const workspace = new Workspace(source);
  try {
    await readWith(workspace, target, nodes, parts, sink);
  } finally {
    workspace.close();
  }
}
