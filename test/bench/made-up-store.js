// A store that makes up its objects, so that a million of them cost no disk. It has a thread of its own.
import { once } from 'node:events';
import http from 'node:http';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';

const PAGE_KEYS = 1000;
const MODIFIED = new Date('2024-01-01');
export const ETAG = 'made-up';

/**
 * Each group is `{keys, content}`, or `{keys, contents}` with one for each key. Keys are ASCII, and need no escaping.
 * Resolves to `{endpoint, stop}`.
 */
export async function startMadeUpStore(groups) {
  const worker = new Worker(new URL(import.meta.url), { workerData: groups });
  const [port] = await once(worker, 'message');
  return { endpoint: `http://127.0.0.1:${port}`, stop: () => worker.terminate() };
}

function serve(groups) {
  const objects = new Map();
  for (const { keys, content, contents } of groups)
    keys.forEach((key, at) => void objects.set(key, content ?? contents[at]));
  const keys = [...objects.keys()].sort();

  function firstFrom(key) {
    let [low, high] = [0, keys.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (keys[middle] < key) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  function list(query) {
    const prefix = query.get('prefix') ?? '';
    const after = query.has('start-after') ? firstFrom(`${query.get('start-after')}\0`) : 0;
    let at = Math.max(firstFrom(prefix), Number(query.get('continuation-token') ?? after));
    let entries = '';
    for (let left = Number(query.get('max-keys') ?? PAGE_KEYS); left > 0 && keys[at]?.startsWith(prefix); left--) {
      const key = keys[at];
      const folder = query.has('delimiter') ? key.slice(0, key.indexOf('/', prefix.length) + 1) : '';
      entries += folder
        ? `<CommonPrefixes><Prefix>${folder}</Prefix></CommonPrefixes>`
        : `<Contents><Key>${key}</Key><LastModified>${MODIFIED.toISOString()}</LastModified><ETag>"${ETAG}"</ETag><Size>${objects.get(key).length}</Size></Contents>`;
      at = folder ? firstFrom(`${folder}\x7f`) : at + 1;
    }
    const more = keys[at]?.startsWith(prefix) ?? false;
    const token = more ? `<NextContinuationToken>${at}</NextContinuationToken>` : '';
    return `<ListBucketResult><IsTruncated>${more}</IsTruncated>${token}${entries}</ListBucketResult>`;
  }

  const server = http.createServer({ maxHeaderSize: 65536 }, ({ url, headers }, response) => {
    const { pathname, searchParams } = new URL(url, 'http://127.0.0.1');
    if (searchParams.has('list-type')) return response.end(list(searchParams));
    const content = objects.get(decodeURIComponent(pathname).replace(/^\/[^/]*\//, ''));
    if (!content) return response.writeHead(404).end('<Error><Code>NoSuchKey</Code></Error>');
    const [start, last] = headers.range?.match(/\d+/g).map(Number) ?? [0, content.length - 1];
    const body = content.subarray(start, last + 1);
    response.writeHead(headers.range ? 206 : 200, {
      etag: `"${ETAG}"`,
      'last-modified': MODIFIED.toUTCString(),
      'content-length': body.length,
      'content-range': `bytes ${start}-${start + body.length - 1}/${content.length}`,
    });
    response.end(body);
  });
  server.listen(0, '127.0.0.1', () => parentPort.postMessage(server.address().port));
}

if (!isMainThread) serve(workerData);
