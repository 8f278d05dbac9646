// uvu, with what it lacks: a time limit for each test, and a report when a hook fails.
import * as uvu from 'uvu';
import { afterEachTest, reportProblem, withTimeLimit } from './lifecycle.js';

export function suite(name, state) {
  const inner = uvu.suite(name, state);
  const add = (register) => (title, body, options) =>
    register(title, (context) =>
      withTimeLimit(body, options?.seconds)(context).catch(rethrowAsError).finally(afterEachTest),
    );
  const hook = (register) => (body) =>
    register((context) =>
      withTimeLimit(body)(context).catch((error) => {
        reportProblem(`a hook failed\n${error?.stack ?? error}\n${error?.detail ?? ''}`);
        throw error;
      }),
    );
  return Object.assign(add(inner), {
    only: add(inner.only),
    skip: inner.skip,
    run: inner.run,
    before: Object.assign(hook(inner.before), { each: hook(inner.before.each) }),
    after: Object.assign(hook(inner.after), { each: hook(inner.after.each) }),
  });
}

/** uvu's report shows only the message, and breaks on anything but an Error. */
function rethrowAsError(thrown) {
  if (!(thrown instanceof Error)) throw new Error(`The test threw ${JSON.stringify(thrown)}`);
  const more = [thrown.detail, thrown.hint, thrown.where].filter(Boolean);
  if (more.length > 0) thrown.message = [thrown.message, ...more].join('\n    ');
  throw thrown;
}

export const test = suite();
