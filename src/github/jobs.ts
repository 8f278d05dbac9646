import { z } from 'zod';
import { unlessGone } from './api.js';
import type { Context } from './context.js';
import type { KnownRun } from './state.js';

const jobShape = z.looseObject({
  id: z.number(),
  run_attempt: z.number().default(1),
  status: z.string().default('completed'),
  steps: z.array(z.looseObject({ number: z.number() })).default([]),
});
const jobsShape = z.object({ jobs: z.array(jobShape) }).transform(({ jobs }) => jobs);

const checkShape = z.object({
  id: z.number(),
  name: z.string(),
  status: z.string().default('completed'),
  completed_at: z.string().nullish(),
  output: z.object({ annotations_count: z.number() }),
});
const checksShape = z.object({ check_runs: z.array(checkShape) }).transform(({ check_runs }) => check_runs);
const annotationsShape = z.array(z.looseObject({}));

/** Stores the jobs and steps of the run's unsettled attempts, and returns those jobs. */
export async function fetchJobs(
  { api, archive }: Context,
  runId: number,
  run: KnownRun,
): Promise<z.infer<typeof jobsShape>> {
  const all = await unlessGone(api.all(api.listUrl(`/actions/runs/${runId}/jobs`, { filter: 'all' }), jobsShape));
  // An attempt that began after the run was listed is left to the next pass.
  const jobs = (all ?? []).filter((job) => job.run_attempt > run.settled && job.run_attempt <= run.attempt);
  for (const job of jobs) {
    archive.add('jobs', { ...job, run_id: runId }, run.jobs);
    for (const step of job.steps) archive.add('steps', { ...step, job_id: job.id, run_id: runId }, run.jobs);
  }
  return jobs;
}

/** The run's check suite says which jobs have annotations, which saves asking for each job's. */
export async function fetchAnnotations({ api, archive }: Context, runId: number, run: KnownRun): Promise<void> {
  if (run.suite === undefined) return;
  const url = api.listUrl(`/check-suites/${run.suite}/check-runs`, { filter: 'all' });
  for (const { id, name, status, completed_at, output } of (await unlessGone(api.all(url, checksShape))) ?? []) {
    if (status !== 'completed' || output.annotations_count === 0 || run.annotated.includes(id)) continue;
    const annotations = await unlessGone(api.all(api.listUrl(`/check-runs/${id}/annotations`), annotationsShape));
    const check = { check_run_id: id, check_name: name, run_id: runId, completed_at };
    // An annotation has no id, so its place in the list stands in for one.
    for (const [index, annotation] of (annotations ?? []).entries()) {
      archive.add('annotations', { ...annotation, ...check, number: index + 1 }, run.jobs);
    }
    run.annotated.push(id);
  }
}
