import { setTimeout as sleep } from 'node:timers/promises';
import { memoryOf, timed } from './bench.js';

/** The store must hold this, as a group of made-up-store.js. */
export const ONE_ROW_FILE = { keys: ['one.csv'], content: Buffer.from('id\n1\n') };
const ONE_ROW = "SELECT * FROM s3file.csv_load('s3://mybucket/one.csv')";

/** Runs `work` on a sidecar of its own, and notes the slowest one-row query beside it and the sidecar's peak. */
export async function beside(bench, store, what, work, mostMegabytes = 1024) {
  const sidecar = await bench.sidecarOn(store.endpoint);
  const neighbour = await bench.sessionOn(sidecar);
  await neighbour.rows(ONE_ROW);
  let running = true;
  const working = work(sidecar).finally(() => {
    running = false;
  });
  let slowest = 0;
  async function askAgain() {
    for (; running; await sleep(20)) slowest = Math.max(slowest, (await timed(() => neighbour.rows(ONE_ROW))).seconds);
  }
  await Promise.all([working, askAgain()]);
  bench.note(`${what}: the slowest one-row query beside it`, 1000 * slowest, 'ms', { most: 1000 });
  bench.note(`${what}: the sidecar's peak memory`, memoryOf(sidecar.pid, 'VmHWM'), 'MB', { most: mostMegabytes });
  await neighbour.end();
  await sidecar.stop();
}
