import { IS_PATH, IS_REGION, type OptionRule, type ServerSource } from '../declaration.js';

const text = (name: string, more: Partial<OptionRule> = {}): OptionRule => ({
  name,
  ...more,
  checks: [{ matches: /./, rule: 'must not be empty' }, ...(more.checks ?? [])],
});

const HOW_TO_READ: OptionRule[] = [
  { name: 'keep_case', type: 'boolean' },
  { name: 'unload', type: 'boolean' },
];

export const redshift: ServerSource = {
  name: 'redshift',
  label: 'a query or a table in Redshift',
  since: '0.1.0',
  reads: 'server',
  credential: 'password',
  loaderArgument: 'query',
  options: {
    server: [
      // On a Unix socket, the server would see the sidecar's account.
      text('host', {
        required: true,
        checks: [{ matches: /^[\w.:-]+$/, rule: 'must be a host name or an IP address' }],
      }),
      { name: 'port', type: 'integer', checks: [{ min: 1, max: 65535, rule: 'must be from 1 to 65535' }] },
      text('dbname', { required: true }),
      {
        name: 'sslmode',
        checks: [
          {
            matches: /^(verify-full|verify-ca|require|disable)$/,
            rule: 'must be verify-full, verify-ca, require or disable',
          },
        ],
      },
      // The sidecar deletes what it has read there, so the role must be one that may write.
      { name: 'unload_location', store: 'write', checks: [IS_PATH] },
      {
        name: 'iam_role',
        checks: [{ matches: /^(arn:|[Dd][Ee][Ff][Aa][Uu][Ll][Tt]$)/, rule: 'must be an ARN, or default' }],
      },
      {
        name: 'max_file_size',
        type: 'megabytes',
        checks: [{ min: 5, max: 6200, rule: 'must be a size from 5MB to 6200MB' }],
      },
      text('region', { checks: [IS_REGION] }),
    ],
    mapping: [text('user', { required: true }), text('password')],
    table: [
      text('schema_name'),
      text('table_name'),
      text('query', {
        checks: [{ excludes: ['schema_name', 'table_name'], rule: 'excludes schema_name and table_name' }],
      }),
      ...HOW_TO_READ,
    ],
    import: HOW_TO_READ,
  },
  load: async () => (await import('./index.js')).redshiftSource,
};
