import { IS_ONE_LINE, IS_PATH, IS_REGION, IS_URL, needs, type StoreSource, WITHOUT_DOTS } from '../declaration.js';

/** Its functions are those of the formats, and a table also takes their arguments as options. */
export const files: StoreSource = {
  name: 'files',
  label: 'files in S3',
  since: '0.1.0',
  reads: 'store',
  options: {
    server: [
      { name: 'scope', required: true, checks: [IS_PATH, WITHOUT_DOTS] },
      { name: 'endpoint', checks: [IS_URL] },
      { name: 'region', checks: [IS_REGION] },
      { name: 'path_style', type: 'boolean' },
      { name: 'anonymous', type: 'boolean' },
      { name: 'writable', type: 'boolean' },
      { name: 'requester_pays', type: 'boolean' },
    ],
    mapping: [
      { name: 'access_key_id', checks: [IS_ONE_LINE, needs('secret_access_key')] },
      { name: 'secret_access_key', checks: [IS_ONE_LINE, needs('access_key_id')] },
      { name: 'session_token', checks: [IS_ONE_LINE, needs('access_key_id', 'secret_access_key')] },
      { name: 'role_arn', checks: [IS_ONE_LINE] },
    ],
    table: [
      { name: 'path', required: true, checks: [IS_PATH] },
      { name: 'format' },
      { name: 'settled' },
      { name: 'dropped_columns' },
    ],
  },
  load: async () => (await import('./index.js')).fileSource,
};
