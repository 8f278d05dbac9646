import { readFileSync } from 'node:fs';

/** The root of the package, whether it is a checkout or installed. */
export const PACKAGE_ROOT = new URL('../', import.meta.url);

export const VERSION: string = JSON.parse(readFileSync(new URL('package.json', PACKAGE_ROOT), 'utf8')).version;

/** Raised whenever requests or frames change. Must equal S3FILE_PROTOCOL in fdw/s3file.h. */
export const PROTOCOL = 2;
