import { unescape as percentDecode } from 'node:querystring';

const SCHEME = /^[a-z][a-z\d+.-]*:\//i;
const BUCKET = /^s3:\/\/[^/]*/;

/**
 * The path that a URI in the log stands for. It is decoded once, and `+` stays. Every spelling of one file gives the
 * same path, because one action may name a file relative to the table and a later one absolutely.
 */
export function resolvePath(folder: string, uri: string): string {
  const path = uri.includes('%') ? percentDecode(uri) : uri;
  if (SCHEME.test(uri)) return path.replace(/^s3[an]?:/i, 's3:');
  if (uri.startsWith('/')) return `${BUCKET.exec(folder)?.[0]}${path}`;
  return folder + (path.startsWith('./') ? path.slice(2) : path);
}
