import { readdirSync } from 'node:fs';
import { get } from 'node:http';
import { text } from 'node:stream/consumers';

/** The body of a GET to a sidecar's socket. */
export const fetchFrom = (sidecar, path) =>
  new Promise((resolve, reject) =>
    get({ socketPath: sidecar.socket, path, agent: false }, (response) => resolve(text(response))).on('error', reject),
  );

/** A function from the name of a metric, with any labels, to its value now. */
export async function metricsOf(sidecar) {
  const samples = (await fetchFrom(sidecar, '/metrics')).split('\n').map((line) => line.split(/ (?=\S+$)/));
  return (name) => Number(samples.find(([key]) => key === name)?.[1]);
}

/** Whether the sidecar holds nothing for any query. */
export async function isIdle(sidecar) {
  const metric = await metricsOf(sidecar);
  return ['requests_running', 'tasks_running', 'read_ahead_bytes', 'batches_held', 'memory_bytes'].every(
    (name) => metric(`s3file_${name}`) === 0,
  );
}

export const descriptorsOf = (pid) => readdirSync(`/proc/${pid}/fd`).length;
