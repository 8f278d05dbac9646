import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';

/**
 * Runs a program and resolves to `{status, signal, stdout, stderr}`, whatever its status.
 * The promise's `child` is the process, and its `output` is what it has written so far.
 */
export function runProgram([program, ...args], { input = '', ...options } = {}) {
  const child = spawn(program, args, options);
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  child.stdin.on('error', () => {}).end(input);
  const result = once(child, 'close').then(([status, signal]) => ({ status, signal, ...output }));
  return Object.assign(result, { child, output });
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}
