/**
 * The sandbox's S3 server by itself, for docker/compose.yaml: `node standalone.js FOLDER HOST PORT`.
 * It serves FOLDER as `mybucket`, to the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
 */
import { Workspace } from '../workspace.js';
import { startS3 } from './server.js';

const [files, host, port] = process.argv.slice(2);
const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = process.env;
if (!port || !accessKeyId || !secretAccessKey) {
  console.error('usage: AWS_ACCESS_KEY_ID=... AWS_SECRET_ACCESS_KEY=... node standalone.js FOLDER HOST PORT');
  process.exit(1);
}

const workspace = await Workspace.create();
const credentials = { accessKeyId, secretAccessKey };
const server = await startS3({ files, overlay: workspace.folder('s3'), credentials, host, port: Number(port) });
workspace.defer(server.close);
await new Promise((resolve) => process.once('SIGTERM', resolve).once('SIGINT', resolve));
await workspace.close();
