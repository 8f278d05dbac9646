/** Parses a large metadata file in a worker thread. */
import type { JobFunction } from '../../engine/messages.js';
import { parseMetadata, type TableMetadata } from './metadata.js';

const parse: JobFunction<{ bytes: Uint8Array; path: string }, TableMetadata> = async ({ bytes, path }) => ({
  value: parseMetadata(new TextDecoder().decode(bytes), path),
});

export default parse;
