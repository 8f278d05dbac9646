// A stand-in for an Iceberg REST catalog, on loopback. It has the routes that reading needs, as the OpenAPI document
// describes them, and an OAuth token service.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

export const refusal = (code, type, message = type) => ({ status: code, json: { error: { code, type, message } } });

const PAGE_SIZE = 2;

class RestCatalog {
  /** Each is an IcebergWriter, under the JSON of its namespace's levels and its name. */
  #tables = new Map();
  #tokensIssued = 0;

  reset() {
    Object.assign(this, {
      /** Each is {method, url, path, query, headers, body}. */
      requests: [],
      /** Gives an answer in place of the usual one, or nothing. */
      rule: () => undefined,
      /** The bearer tokens that are accepted. If there are none, anyone is. */
      tokens: new Set(),
      client: { id: 'reader', secret: 'p&ss=w+rd', lifeSeconds: 3600 },
      config: { defaults: { prefix: 'overridden' }, overrides: { prefix: 'ware/arn%3Ahouse' } },
      /** Gives more members for the answer to loadTable. */
      withTable: () => ({}),
    });
  }

  register(namespace, name, table) {
    this.#tables.set(JSON.stringify([namespace, name]), table);
  }

  #issueToken({ body }) {
    const form = Object.fromEntries(new URLSearchParams(body));
    const { id, secret, lifeSeconds } = this.client;
    if (form.grant_type !== 'client_credentials' || form.client_id !== id || form.client_secret !== secret)
      return { status: 401, json: { error: 'invalid_client', error_description: body } };
    const token = `issued-${++this.#tokensIssued}`;
    this.tokens.add(token);
    return { json: { access_token: token, token_type: 'bearer', expires_in: lifeSeconds } };
  }

  #list(namespace, { pageToken }) {
    const all = [...this.#tables.keys()].map((key) => JSON.parse(key));
    const own = all.filter(([levels]) => JSON.stringify(levels) === JSON.stringify(namespace));
    if (own.length === 0) return refusal(404, 'NoSuchNamespaceException');
    const start = Number(pageToken?.replace('from+/ ', '') ?? 0);
    const end = pageToken === undefined ? own.length : start + PAGE_SIZE;
    const identifiers = own.slice(start, end).map(([, name]) => ({ namespace, name }));
    return { json: { identifiers, 'next-page-token': end < own.length ? `from+/ ${end}` : null } };
  }

  #load(namespace, name, { query, headers }) {
    const table = this.#tables.get(JSON.stringify([namespace, name]));
    if (!table) return refusal(404, 'NoSuchTableException');
    const { snapshots, 'current-snapshot-id': current } = table.metadata;
    table.metadata.snapshots = snapshots.filter(
      (each) => query.snapshots !== 'refs' || each['snapshot-id'] === current,
    );
    const metadata = table.metadataText();
    table.metadata.snapshots = snapshots;
    const isDelegated = headers['x-iceberg-access-delegation']?.includes('vended-credentials');
    const others = { 'metadata-location': table.metadataPath, ...(isDelegated && this.withTable(table)) };
    return { body: `{"metadata":${metadata},${JSON.stringify({ config: {}, ...others }).slice(1)}` };
  }

  #usualAnswer(request) {
    const { method, path, query, headers } = request;
    if (method === 'POST' && path.endsWith('/oauth/tokens')) return this.#issueToken(request);
    if (this.tokens.size > 0 && !this.tokens.has(headers.authorization?.replace(/^Bearer /, '')))
      return refusal(401, 'NotAuthorizedException', `No such token: ${headers.authorization}`);
    if (path === '/api/v1/config')
      return query.warehouse === 'missing' ? refusal(404, 'NoSuchWarehouseException') : { json: this.config };
    const { prefix, 'namespace-separator': separator = '%1F' } = { ...this.config.defaults, ...this.config.overrides };
    const route = new RegExp(`^/api/v1/${prefix ? `${prefix}/` : ''}namespaces/([^/]+)/tables(?:/([^/]+))?$`);
    const [, levels, name] = route.exec(path) ?? [];
    if (method !== 'GET' || !levels) return refusal(400, 'BadRequestException');
    const namespace = levels.split(separator).map(decodeURIComponent);
    return name ? this.#load(namespace, decodeURIComponent(name), request) : this.#list(namespace, query);
  }

  async answer(incoming, response) {
    const { method, url, headers } = incoming;
    const query = Object.fromEntries(new URL(url, this.url).searchParams);
    const request = { method, url, path: url.split('?')[0], query, headers, body: await text(incoming) };
    this.requests.push(request);
    const {
      status = 200,
      json,
      body = JSON.stringify(json),
      ...more
    } = (await this.rule(request)) || this.#usualAnswer(request);
    if (more.reset) response.destroy();
    else response.writeHead(status, { 'content-type': 'application/json', ...more.headers }).end(body);
  }
}

export async function startCatalog() {
  const catalog = new RestCatalog();
  const server = createServer((request, response) => catalog.answer(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  catalog.url = `http://127.0.0.1:${server.address().port}/api`;
  catalog.stop = () => server.close().closeAllConnections();
  catalog.reset();
  return catalog;
}
