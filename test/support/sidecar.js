import { once } from 'node:events';
import { connect } from 'node:net';
import { checkHealth, newSocketPath, socketFlags, spawnSidecar } from '../../dist/tools/sandbox/sidecar.js';
import { workspace } from './lifecycle.js';
import { localEnvironment } from './store.js';

async function checkPort(port) {
  const socket = connect(port, '127.0.0.1');
  await once(socket, 'connect');
  socket.destroy();
}

/**
 * Starts a sidecar that reads through the shared proxy, unless `env` says otherwise. It listens on a
 * socket of its own, or on TCP if `args` has `--port`. A session uses it after `SET s3file.sidecar_url`.
 */
export async function startSidecar({ env = {}, args = [] } = {}) {
  const space = await workspace();
  const port = args.includes('--port') ? Number(args[args.indexOf('--port') + 1]) : undefined;
  const socket = port ? undefined : newSocketPath(space);
  const flags = [...(socket ? socketFlags(space, socket) : []), ...args.map(String)];
  let daemon;
  let log = '';

  const sidecar = {
    socket,
    url: socket ? `unix:${socket}` : `${args.includes('--tls-cert') ? 'https' : 'http'}://127.0.0.1:${port}`,
    get pid() {
      return daemon.child.pid;
    },
    get running() {
      return daemon.running;
    },
    /** All that it has written to stderr, over every restart. */
    log: () => log,
    /** These two resolve to the exit code, or the signal's name. */
    kill: () => daemon.stop('SIGKILL'),
    stop: () => daemon.stop('SIGTERM'),
    async restart() {
      await daemon?.stop('SIGKILL');
      daemon = spawnSidecar(space, flags, { ...localEnvironment(), ...env }, 'pipe');
      daemon.child.stderr.setEncoding('utf8').on('data', (text) => {
        log += text;
      });
      await daemon.ready(() => (socket ? checkHealth(socket) : checkPort(port)), sidecar.log);
    },
  };
  await sidecar.restart();
  return sidecar;
}
