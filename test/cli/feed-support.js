// `s3file load` in this process, since each start of the command costs a second.
import * as assert from 'uvu/assert';
import { asFlags } from '../../dist/cli/load.js';
import { Engine } from '../../dist/engine/engine.js';
import { newStats } from '../../dist/engine/events.js';
import { load } from '../../dist/load/load.js';
import { put, s3 } from '../support/index.js';
import { test } from '../support/test.js';
import { connectAs } from './support.js';

const FEED = ['on_change', 'on_conflict', 'key', 'on_error', 'max_errors', 'add_columns', 'max_files'];
export const B = 's3://mybucket/cli-feeds';

let engine;
/** A file of tests calls this once. */
export function shareEngine() {
  test.before(() => {
    engine = new Engine();
  });
  test.after(() => engine.pool.close());
}

/** `given` is the content, or the day on which it was modified and the content. */
export async function deliver(key, given) {
  const [day, content] = Array.isArray(given) ? given : [undefined, given];
  await put(`cli-feeds/${key}`, content);
  if (day) s3.bucket.find(`cli-feeds/${key}`).modified = new Date(Date.UTC(2024, 0, day));
}

/** Loads with --once, unless that is false. `result` has each file's name, rows and rejects, joined by `|`. */
export async function feed(table, folder, args = {}) {
  const { once = true, create = false, history, format, user = 'app', database, beforeCommit, ...rest } = args;
  const named = (isFeed) => Object.fromEntries(Object.entries(rest).filter(([name]) => FEED.includes(name) === isFeed));
  const [clients, notices, stop] = [[], [], new AbortController()];
  const path = `${B}/${folder}`;
  const connect = async () => clients[clients.push(await connectAs(user, database)) - 1];
  const hooks = { connect, onNotice: (message) => notices.push(message), onSize() {}, asFlags };
  try {
    const { client, totals } = await load(
      { path, table, format, create, once, history, options: named(false), feed: named(true), ...hooks },
      { engine, signal: stop.signal, stats: newStats() },
    );
    await beforeCommit?.();
    await client.query('COMMIT');
    const result = totals.outcomes?.map(
      ({ file, rows, rejected }) => `${file.path.replace(path, '')}|${rows}|${rejected}`,
    );
    return { result, notices: notices.join('\n') };
  } finally {
    stop.abort();
    await Promise.all(clients.map((client) => client.end()));
  }
}

/** The words may name arguments as the function does. Returns the error. */
export async function feedFails(loading, sqlstate, ...words) {
  const error = await loading.then(
    () => assert.unreachable(`Expected ${sqlstate}`),
    (thrown) => thrown,
  );
  const said = [error.message, error.detail, error.hint].filter(Boolean).join('\n');
  assert.is(error.sqlstate ?? error.code, sqlstate, `${said}\n${error.stack}`);
  for (const word of words) assertSays(said, word);
  return error;
}

export const assertSays = (text, word) =>
  assert.ok(text.includes(word) || text.includes(asFlags(word)), `Expected ${word} in: ${text}`);
