import { FILE_ARGUMENTS, type FormatDeclaration, TEXT_ARGUMENTS } from '../declaration.js';
import { COLUMNS } from './columns.js';

const LOG = /\d{12}_CloudTrail(-[A-Za-z]+)?_[^/]*$/;
const DIGEST = /\d{12}_CloudTrail-Digest_[^/]*$/;

/** CloudTrail's logs are JSON documents, with a list of records whose fields vary from one event to the next. */
export const cloudtrail: FormatDeclaration = {
  name: 'cloudtrail',
  label: 'a CloudTrail log',
  extensions: [],
  arguments: { '0.2.0': ['additional_columns', 'extra_column', ...TEXT_ARGUMENTS, ...FILE_ARGUMENTS] },
  presets: { records: 'Records', columns: COLUMNS, allow_missing_columns: true },
  recognises: (text, key) => DIGEST.test(key) || (LOG.test(key) && /^\{\s*"Records"\s*:/.test(text)),
  awsService: 'CloudTrail',
  isCompanion: (key) => DIGEST.test(key),
  load: async () => (await import('./index.js')).cloudtrailFormat(),
};
