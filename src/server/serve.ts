/** Listens on a Unix socket or on TCP, and stops without cutting queries short. */
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, chownSync, lstatSync, mkdirSync, readFileSync, unlinkSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { getRequestListener } from '@hono/node-server';
import { destination, type Logger, pino } from 'pino';
import { Engine, type EngineSettings } from '../engine/engine.js';
import { badArgument, S3FileError, SQLSTATE } from '../errors.js';
import { VERSION } from '../version.js';
import type { Activity } from './activity.js';

export interface ServeSettings extends EngineSettings {
  socket: string;
  socketGroup?: string;
  /** With a port, the socket is not used. */
  port?: number;
  host: string;
  tokenFile?: string;
  tlsCert?: string;
  tlsKey?: string;
  drainSeconds: number;
}

export interface Sidecar {
  engine: Engine;
  log: Logger;
  /** Takes no new requests, and lets the running ones finish if they do so in time. */
  drain(): Promise<void>;
}

function readToken({ tokenFile, port }: ServeSettings): string | undefined {
  const token = tokenFile === undefined ? undefined : readFileSync(tokenFile, 'utf8').trim();
  if (token === '' || (token === undefined && port !== undefined)) {
    throw badArgument(
      'the sidecar will not listen on TCP without a token',
      'Write one with `openssl rand -hex 32 > FILE`, and pass --token-file FILE.',
    );
  }
  if (token !== undefined && !/^[ -~]+$/.test(token)) throw badArgument(`${tokenFile} must hold one line of ASCII`);
  return token;
}

/** A socket that nobody answers on was left by a sidecar that was killed. */
async function removeStaleSocket(path: string): Promise<void> {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSocket()) return;
  const probe = connect(path);
  const answered = await once(probe, 'connect').then(
    () => true,
    () => false,
  );
  probe.destroy();
  if (answered) throw badArgument(`another sidecar is listening on ${path}`);
  unlinkSync(path);
}

function groupId(group: string): number {
  return Number(
    /^\d+$/.test(group) ? group : execFileSync('getent', ['group', group], { encoding: 'utf8' }).split(':')[2],
  );
}

async function listenOnSocket(server: http.Server, { socket, socketGroup }: ServeSettings): Promise<void> {
  mkdirSync(dirname(socket), { recursive: true });
  await removeStaleSocket(socket);
  // Whoever can connect can use the sidecar's credentials, so the socket is never open to all, even briefly.
  const mask = process.umask(0o177);
  server.listen(socket);
  process.umask(mask);
  await once(server, 'listening');
  if (socketGroup !== undefined) chownSync(socket, -1, groupId(socketGroup));
  chmodSync(socket, 0o660);
}

export async function serve(settings: ServeSettings): Promise<Sidecar> {
  const { port, host, tlsCert, tlsKey } = settings;
  if ((tlsCert === undefined) !== (tlsKey === undefined)) throw badArgument('--tls-cert and --tls-key go together');
  if (tlsCert !== undefined && port === undefined) throw badArgument('--tls-cert needs --port');
  const token = readToken(settings);
  const log = pino(
    { level: process.env.S3FILE_LOG_LEVEL ?? 'info', formatters: { level: (level) => ({ level }) } },
    destination(2),
  );
  const engine = new Engine(settings);
  const activity: Activity = new Set();
  engine.pool.on('replaced', () => log.warn('replaced a worker thread that did not yield'));
  engine.pool.warm(2);
  // The threads start while this loads, which shortens the first query on a cold server.
  const { createApp } = await import('./app.js');

  const listener = getRequestListener(createApp({ engine, activity, log, token }).fetch, {
    overrideGlobalObjects: false,
  });
  // A request's body lasts as long as the export that it carries.
  const options = { requestTimeout: 0, keepAlive: true, keepAliveInitialDelay: 30_000 };
  const server =
    tlsCert !== undefined && tlsKey !== undefined
      ? https.createServer({ ...options, cert: readFileSync(tlsCert), key: readFileSync(tlsKey) }, listener)
      : http.createServer(options, listener);
  if (port === undefined) await listenOnSocket(server, settings);
  else await once(server.listen(port, host), 'listening');
  log.info(
    { version: VERSION, address: port === undefined ? settings.socket : `${host}:${port}`, threads: engine.pool.size },
    'listening',
  );

  async function drain(): Promise<void> {
    log.info({ running: activity.size }, 'draining');
    const closed = new Promise((resolve) => server.close(resolve));
    const sweep = setInterval(() => server.closeIdleConnections(), 50);
    await Promise.race([closed, sleep(settings.drainSeconds * 1000, undefined, { ref: false })]);
    for (const { abort } of activity)
      abort.abort(new S3FileError(SQLSTATE.connectionFailure, 'the s3file sidecar was stopped during the query'));
    // Time for exports to remove what they wrote, and for the error to be sent.
    const deadline = Date.now() + 5000;
    await Promise.race([closed, sleep(5000, undefined, { ref: false })]);
    // A request whose client has left holds no connection open, and may be cleaning up too.
    while (activity.size > 0 && Date.now() < deadline) await sleep(20);
    clearInterval(sweep);
    server.closeAllConnections();
    await engine.pool.close();
    log.info('stopped');
  }
  return { engine, log, drain };
}
