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

/** These lie below the ports that the system hands out, so no connection takes one before its server has started. */
const FIRST_PORT = 10_000;
const PORTS = 20_000;
/** Each process begins at a place of its own, and goes on from there. */
let nextPort = process.pid * 101;

export async function freePort() {
  for (;;) {
    const port = FIRST_PORT + (nextPort++ % PORTS);
    const server = createServer().listen(port, '127.0.0.1');
    try {
      await once(server, 'listening');
      await once(server.close(), 'close');
      return port;
    } catch (error) {
      if (error.code !== 'EADDRINUSE') throw error;
    }
  }
}
