// The first query on a server that has no sidecar running. 6-latency.js has the sandbox's start.
import assert from 'node:assert/strict';
import { startWithBuiltin } from '../../support/builtin.js';
import { put } from '../../support/index.js';
import { timed } from '../bench.js';

const SERVERS = 5;

export default async function (bench) {
  const query = `SELECT sum(n) FROM s3file.read('${await put('bench-cold/numbers.csv', 'n\n1\n2\n3\n')}')`;
  const [cold, warm, stop] = [[], [], []];
  for (let turn = 0; turn < SERVERS; turn++) {
    const server = await startWithBuiltin();
    const session = await server.connect();
    const { seconds, result } = await timed(() => session.value(query));
    assert.deepEqual([result, server.sidecars().length], ['6', 1]);
    cold.push(1000 * seconds);
    for (let again = 0; again < 50; again++) await session.value(query);
    warm.push(1000 * (await bench.medianSeconds(() => session.value(query))));
    stop.push(1000 * (await timed(server.stop)).seconds);
  }
  bench.note('the first query on a cold server, which starts the built-in sidecar, at worst', Math.max(...cold), 'ms', {
    most: 1000,
  });
  bench.note('the same query, warm, at worst', Math.max(...warm), 'ms');
  bench.note('a fast shutdown of that server, at worst', Math.max(...stop), 'ms');
}
