// An S3 that takes uploads and keeps only their size, so that neither side of a race pays for a disk.
import { once } from 'node:events';
import { createServer } from 'node:http';

export async function startSink() {
  const sink = { received: 0 };
  const server = createServer(async (request, response) => {
    const { method, url } = request;
    for await (const chunk of request)
      if (method === 'PUT' && !url.includes('_manifest')) sink.received += chunk.length;
    const answers = { GET: 'ListBucketResult', POST: 'UploadResult' };
    response.writeHead(method === 'HEAD' ? 404 : 200, { etag: '"0"' });
    response.end(answers[method] && `<${answers[method]}><UploadId>0</UploadId></${answers[method]}>`);
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return Object.assign(sink, { endpoint: `http://127.0.0.1:${server.address().port}` });
}
