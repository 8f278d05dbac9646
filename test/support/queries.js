import pg from 'pg';
import * as assert from 'uvu/assert';

const AS_TEXT = { getTypeParser: () => (text) => text };

/** The query helpers, over whichever client `getClient` gives. Values are PostgreSQL's text output, or null. */
export function queriesOn(getClient) {
  async function run(text, values) {
    const result = await (await getClient()).query({ text, values, rowMode: 'array', types: AS_TEXT });
    return Array.isArray(result) ? result.at(-1) : result;
  }

  /** Of several statements, the last one's rows. */
  const rows = async (sql, params) => (await run(sql, params)).rows;

  async function table(sql, params) {
    const { fields, rows: found } = await run(sql, params);
    const types = await rows('SELECT format_type(id, mod) FROM unnest($1::oid[], $2::int[]) AS t(id, mod)', [
      fields.map((field) => field.dataTypeID),
      fields.map((field) => field.dataTypeModifier),
    ]);
    return { columns: fields.map((field) => field.name), types: types.flat(), rows: found };
  }

  async function value(sql, params) {
    const found = await rows(sql, params);
    assert.equal([found.length, found[0]?.length], [1, 1], `Expected one row of one column from: ${sql}`);
    return found[0][0];
  }

  /** Asserts the SQLSTATE, and that the message, detail, hint or context holds each word or matches each pattern. */
  async function fails(sql, sqlstate, ...words) {
    const error = await run(sql).then(
      () => assert.unreachable(`Expected ${sqlstate}, but this succeeded: ${sql}`),
      (thrown) => thrown,
    );
    const said = [error.message, error.detail, error.hint, error.where].filter(Boolean).join('\n');
    assert.is(error.code, sqlstate, `Expected ${sqlstate}, got ${error.code}: ${said}`);
    for (const word of words) assert.match(said, word, `Expected ${word} in: ${said}`);
    return error;
  }

  return { rows, table, value, fails };
}

/** A pg Client, with the query helpers, the `notices` that it has received, and `closed`. */
export async function openClient(connection) {
  const client = new pg.Client({ options: '-c client_min_messages=notice', ...connection });
  Object.assign(
    client,
    queriesOn(() => client),
    { notices: [], closed: false },
  );
  client.on('notice', (notice) => client.notices.push(notice));
  for (const event of ['error', 'end']) {
    client.on(event, () => {
      client.closed = true;
    });
  }
  await client.connect();
  return client;
}
