// What src/store/get.ts would be on undici, through its cheapest interface: no streams, and no copies of ours.
import { Agent } from 'undici';

const agent = new Agent();
/** As much as get.ts reads ahead. */
const AHEAD_BYTES = 512 << 10;

export function get({ protocol, hostname, port, path, headers }) {
  const queue = [];
  let [queued, ended, controller, failure, wake] = [0, false];

  async function read() {
    while (queue.length === 0 && !ended) {
      await new Promise((resolve) => {
        wake = resolve;
        controller.resume();
      });
    }
    if (failure) throw failure;
    queued -= queue[0]?.length ?? 0;
    return queue.shift();
  }

  async function close() {
    if (!ended) controller.abort(new Error('closed'));
  }

  return new Promise((resolve, reject) => {
    function end(error) {
      [ended, failure] = [true, error];
      reject(error);
      wake?.();
    }
    agent.dispatch(
      { origin: `${protocol}//${hostname}:${port}`, method: 'GET', path, headers },
      {
        onRequestStart(started) {
          controller = started;
        },
        onResponseStart: (_, status, received) =>
          resolve({ status, headers: new Map(Object.entries(received)), read, close }),
        onResponseData(_, chunk) {
          queue.push(chunk);
          queued += chunk.length;
          if (queued >= AHEAD_BYTES) controller.pause();
          wake?.();
        },
        onResponseEnd: () => end(),
        onResponseError: (_, error) => end(error),
      },
    );
  });
}
