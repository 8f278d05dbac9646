// A Delta table with one damaged file gives rows or an error that names the table, and never an internal error.
import * as assert from 'uvu/assert';
import { createDelta } from '../support/delta.js';
import { array, struct } from '../support/delta-types.js';
import { get, keys, put, rows } from '../support/index.js';
import { mutate, runs, seeded } from '../support/mutate.js';
import { test } from '../support/test.js';

const TOKENS = [...'{}[]:,"\\-09%\n', 'null', '1e999', '-1', '"a":', '{}', '\\u0000', '\\ud800', '../', [0], [255]];
/** A damaged file, a missing one, something unsupported, a limit, no schema, or a path or a text that cannot be one. */
const REFUSALS = ['22P04', '58P01', '0A000', '54000', '55000', '22023', '22021', '42703'];

test('damage to a commit, a checkpoint or a vector is refused clearly, and in a vector it is always noticed', async () => {
  const columns = { id: 'long', day: 'date', price: 'decimal(9,2)', s: struct({ l: array('string') }) };
  const table = await createDelta(put, 'delta-fuzz', columns, { partitionBy: ['day'], mapping: 'name' });
  const write = (day) => table.write([0, 1, 2].map((id) => ({ id, day, price: 5n, s: { l: ['x'] } })));
  await table.commit((await table.deleteRows(await write(1), [0]))[1]);
  await table.checkpoint({ uuid: 'json', sidecars: 1, statsAsStruct: true });
  await table.commit(table.metaData(), (await table.deleteRows(await write(2), [1, 2], 'i'))[1]);
  const read = () =>
    rows(`SELECT * FROM s3file.delta_load('${table.path}'::text) AS t(id bigint, day date, price numeric, s jsonb)
      WHERE price > 0 AND day > '1970-01-01' ORDER BY day, id`);
  const whole = await read();
  assert.is(whole.length, 3);

  const unread = [table.logKey(0), table.logKey(1)];
  const targets = keys('delta-fuzz/').filter((key) => !key.includes('/part-') && !unread.includes(key));
  const outcomes = { refused: 0, read: 0 };
  for (let seed = 0; seed < runs(60); seed++) {
    const random = seeded(seed);
    const key = random.pick(targets);
    const original = await get(key);
    await put(key, mutate(original, random, TOKENS, { keepLength: random(2) === 0 }));
    const found = await read().catch((error) => error);
    await put(key, original);
    const context = `seed ${seed}, ${key}: ${found.code} ${found.message}`;
    outcomes[found instanceof Error ? 'refused' : 'read']++;
    if (found instanceof Error) assert.ok(REFUSALS.includes(found.code), context);
    else if (/\.bin$|_last_checkpoint$/.test(key)) assert.equal(found, whole, context);
  }
  assert.ok(outcomes.refused > 0 && outcomes.read > 0, JSON.stringify(outcomes));
  assert.equal(await read(), whole);
});

test.run();
