// For tests of parallel plans.
import * as assert from 'uvu/assert';

/** Makes the planner choose workers wherever it may, and leaves aggregates to them. */
export const CHEAP_WORKERS = `SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
  SET s3file.enable_pushdown = off; SET jit = off`;

/** Every node of the query's plan. Those below a Gather have `gather`. */
export async function nodesOf(session, sql, options = 'COSTS OFF') {
  const [{ Plan }] = JSON.parse(await session.value(`EXPLAIN (FORMAT JSON, ${options}) ${sql}`));
  const walk = (node, gather) => [
    { ...node, gather },
    ...(node.Plans ?? []).flatMap((child) => walk(child, node['Node Type'].startsWith('Gather') ? node : gather)),
  ];
  return walk(Plan);
}

/** For each s3file scan in the plan: `partial` or `copied` if it is below a Gather, and otherwise `serial`. */
export async function scanKinds(session, sql) {
  const scans = (await nodesOf(session, sql)).filter((node) => 'Columns' in node);
  return scans.map((scan) => (scan['Parallel Aware'] ? 'partial' : scan.gather ? 'copied' : 'serial'));
}

export const assertScans = async (session, sql, ...kinds) => assert.equal(await scanKinds(session, sql), kinds, sql);
