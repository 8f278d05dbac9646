/** A request's JSON, and the limits that keep reading it from blocking the main thread. */
import type { IncomingMessage } from 'node:http';
import { z } from 'zod';
import { badArgument, type ErrorReport, quoted, SQLSTATE } from '../errors.js';
import { exceeds } from '../formats/json/untrusted.js';
import { LIMITS, MB } from '../limits.js';

/**
 * `undefined` as soon as the body is known to be too large, and empty if it is cut short. Hono could read it too, but
 * would first build a web Request with a stream, which costs as much as all the rest of a small request.
 */
export function readBody(request: IncomingMessage): Promise<Uint8Array | undefined> {
  return new Promise((resolve) => {
    if (Number(request.headers['content-length']) > LIMITS.requestBytes) return resolve(undefined);
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > LIMITS.requestBytes) resolve(undefined);
      else chunks.push(chunk);
    });
    request.on('end', () => resolve(Buffer.concat(chunks)));
    request.on('close', () => resolve(new Uint8Array()));
  });
}

/** A parser's message could quote the credentials in the body, so what is not JSON is left for the route to refuse. */
export function parseBody(text: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(text));
  } catch {
    return undefined;
  }
}

export const TOO_LARGE = {
  sqlstate: SQLSTATE.limitExceeded,
  message: `the request is larger than the limit of ${LIMITS.requestBytes / MB} MB`,
};
const TOO_INTRICATE = {
  sqlstate: SQLSTATE.limitExceeded,
  message: `the request is past the limit of ${LIMITS.requestContainers} objects and arrays, or of ${LIMITS.requestKeys} keys in one`,
};

export function sizeFault(text: Uint8Array): ErrorReport | undefined {
  if (text.length > LIMITS.requestBytes) return TOO_LARGE;
  const most = { containers: LIMITS.requestContainers, keys: LIMITS.requestKeys };
  return exceeds(text, most) ? TOO_INTRICATE : undefined;
}

const withArguments = z.object({
  format: z.unknown().optional(),
  options: z.record(z.string(), z.unknown()).optional(),
});

/** With this, no option's own parser has to be proof against megabytes of text. */
export function requireShortArguments(body: unknown): void {
  const { format, options } = withArguments.safeParse(body).data ?? {};
  for (const [name, value] of Object.entries({ format, ...options })) {
    const text = typeof value === 'string' ? value : JSON.stringify(value ?? null);
    if (name.length + text.length > LIMITS.argumentBytes)
      throw badArgument(`${quoted(name)} is longer than the limit of ${LIMITS.argumentBytes / MB} MB for an argument`);
  }
}
