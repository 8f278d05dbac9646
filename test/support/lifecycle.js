// What the runner and the helpers share. Importing this starts nothing.
import { setTimeout as sleep } from 'node:timers/promises';
import { Workspace } from '../../dist/tools/sandbox/workspace.js';

/** Stretches every time limit, for runs under valgrind. */
const SLOWDOWN = Number(process.env.S3FILE_TEST_SLOWDOWN ?? 1);

const problems = [];
const watchers = [];
const resets = [];
let shared;

/** The run's temporary folder. Whatever is started in it stops when the run ends. */
export function workspace() {
  shared ??= Workspace.create();
  return shared;
}

export async function closeStack() {
  await (await shared)?.close();
}

/** Fails the run, whichever test is under way. */
export function reportProblem(text) {
  problems.push(text);
}

/** `check` runs after each file, and may call reportProblem. */
export function watch(check) {
  watchers.push(check);
}

export function takeProblems() {
  for (const check of watchers) check();
  return problems.splice(0);
}

export function onTestEnd(reset) {
  resets.push(reset);
}

export async function afterEachTest() {
  for (const reset of resets) await reset();
}

export function withTimeLimit(body, seconds = 120) {
  return async (...args) => {
    let timer;
    const limit = new Promise((_, reject) => {
      timer = setTimeout(() => reject(new Error(`Not done after ${seconds * SLOWDOWN} s`)), seconds * SLOWDOWN * 1000);
    });
    try {
      return await Promise.race([body(...args), limit]);
    } finally {
      clearTimeout(timer);
    }
  };
}

/** Polls until `condition` gives something truthy, and returns that. */
export async function until(condition, seconds = 20) {
  for (const deadline = Date.now() + seconds * SLOWDOWN * 1000; Date.now() < deadline; await sleep(20)) {
    const result = await condition();
    if (result) return result;
  }
  throw new Error(`Still not true after ${seconds * SLOWDOWN} s: ${condition}`);
}

/** Holds up whatever awaits `resumed`, until `resume` is called. */
export function gate() {
  let resume;
  const resumed = new Promise((resolve) => {
    resume = resolve;
  });
  return { resume, resumed };
}

/**
 * Counts how many callers of `before` wait at once. Each is held for a while, so that more can join it on a slow
 * machine, until there have been `wanted` of them.
 */
export function crowd(wanted) {
  const { resume, resumed } = gate();
  let waiting = 0;
  const seen = {
    most: 0,
    async before() {
      seen.most = Math.max(seen.most, ++waiting);
      if (seen.most >= wanted) resume();
      await Promise.race([resumed, sleep(250 * SLOWDOWN)]);
      waiting--;
    },
  };
  return seen;
}
