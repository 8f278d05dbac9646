import type { FormatName } from '../options.js';
import type { Writer } from './writing/writer.js';

/** The formats that can be written: the extension of their files, and their writers, which are loaded on first use. */
export const WRITERS: Partial<Record<FormatName, { extension: string; load(): Promise<{ writer: Writer }> }>> = {
  csv: { extension: 'csv', load: () => import('./csv/write.js') },
  json: { extension: 'jsonl', load: () => import('./json/write.js') },
  parquet: { extension: 'parquet', load: () => import('./parquet/write/index.js') },
};
