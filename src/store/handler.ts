import { NodeHttpHandler } from '@smithy/node-http-handler';
import { TIMEOUT_MS } from './failures.js';
import { percentEncode } from './location.js';
import { proxyFor } from './proxy.js';

type Handle = NodeHttpHandler['handle'];

/** The SDK's transport, which by itself has no time limits and ignores the environment's proxy. */
export class RequestHandler extends NodeHttpHandler {
  constructor() {
    super({ connectionTimeout: TIMEOUT_MS, socketTimeout: TIMEOUT_MS });
  }

  override async handle(...[request, options]: Parameters<Handle>): ReturnType<Handle> {
    const proxy = proxyFor(request);
    if (!proxy) return super.handle(request, options);
    const { sendThrough } = await import('./proxied.js');
    const query = Object.entries(request.query).flatMap(([name, values]) =>
      [values].flat().map((value) => `${percentEncode(name)}=${percentEncode(value ?? '')}`),
    );
    const path = query.length > 0 ? `${request.path}?${query.join('&')}` : request.path;
    return { response: await sendThrough(proxy, { ...request, path }, options?.abortSignal as AbortSignal) };
  }
}
