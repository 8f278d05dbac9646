// A database of a test file's own, so that its servers do not change which one other tests' calls choose.
import * as assert from 'uvu/assert';
import { connect, createDatabase, proxy } from './index.js';

/** Resolves to a superuser's session in a new database, with its `database`, `login(role)` and `close()`. */
export async function ownDatabase(options) {
  const database = await createDatabase(options);
  const admin = await connect({ database });
  const sessions = [admin];
  return Object.assign(admin, {
    /** Makes a role that may create objects in the schema public, and gives its session. */
    async login(user) {
      await admin.query(`CREATE ROLE ${user} LOGIN; GRANT CREATE ON SCHEMA public TO ${user}`);
      sessions.push(await connect({ database, user }));
      return sessions.at(-1);
    },
    close: () => Promise.all(sessions.map((session) => session.end())),
  });
}

/** Asserts 42501, and that the store heard nothing first. */
export async function refused(session, sql, ...words) {
  proxy.reset();
  await session.fails(sql, '42501', ...words);
  assert.equal(
    proxy.requests.map(({ method, key, query }) => [method, key, query.prefix]),
    [],
    `Requests were made for: ${sql}`,
  );
}

/** The plan's s3file scans, as EXPLAIN gives them in JSON. */
export async function scansOf(session, sql, options = '') {
  const [{ Plan }] = JSON.parse(await session.value(`EXPLAIN (FORMAT JSON${options && `, ${options}`}) ${sql}`));
  const find = (node) => [...('Path' in node ? [node] : []), ...(node.Plans ?? []).flatMap(find)];
  return find(Plan);
}
