// Stands between PostgreSQL and the shared sidecar, and lets a test rewrite the replies.
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { PROTOCOL } from '../../dist/version.js';
import { sharedSidecar, tempFolder } from './index.js';

export function int(bits, value) {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64BE(BigInt.asUintN(64, BigInt(value)));
  return bytes.subarray(8 - bits / 8);
}

export const bytesOf = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
export const sized = (...parts) => bytesOf(int(32, bytesOf(...parts).length), ...parts);
export const frame = (type, ...parts) => bytesOf(type, sized(...parts));

/** `[type, payload]` for each frame of a well-formed reply. */
export function framesOf(reply) {
  const frames = [];
  for (let at = 0; at < reply.length; at += 5 + frames.at(-1)[1].length)
    frames.push([reply.toString('latin1', at, at + 1), reply.subarray(at + 5, at + 5 + reply.readUInt32BE(at + 1))]);
  return frames;
}

/**
 * `on(route, rewrite)` passes that route's real replies, and the response, to `rewrite`, which returns the bytes to
 * send, or nothing if it has answered by itself. A real reply is fetched once for each distinct request.
 */
export async function startFakeSidecar() {
  const { socket: socketPath } = await sharedSidecar();
  const headers = { 's3file-protocol': String(PROTOCOL) };
  const recorded = new Map();
  let rule = {};

  async function realReply(path, body) {
    const key = path + JSON.stringify({ ...JSON.parse(body), caller: undefined });
    if (!recorded.has(key)) {
      const [response] = await once(request({ socketPath, path, method: 'POST', headers }).end(body), 'response');
      recorded.set(key, await buffer(response));
    }
    return recorded.get(key);
  }

  const server = createServer(async (incoming, response) => {
    const real = await realReply(incoming.url, await buffer(incoming));
    const reply = incoming.url === `/v1/${rule.route}` ? rule.rewrite(real, response) : real;
    if (reply) response.writeHead(200, headers).end(reply);
  });
  const socket = join(await tempFolder(), 'fake.sock');
  await once(server.listen(socket), 'listening');
  chmodSync(socket, 0o666);
  return {
    url: `unix:${socket}`,
    on(route, rewrite) {
      rule = { route, rewrite };
    },
    stop: () => server.close().closeAllConnections(),
  };
}
