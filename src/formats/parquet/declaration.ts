import { FILE_ARGUMENTS, type FormatDeclaration } from '../declaration.js';

export const parquet: FormatDeclaration = {
  name: 'parquet',
  label: 'a Parquet file',
  extensions: ['parquet', 'parq', 'pq'],
  // The magic number is followed by the first Thrift field of a page's header or of the footer.
  hasSignature: (bytes) => bytes.toString('latin1', 0, 5) === 'PAR1\x15',
  arguments: { '0.1.0': FILE_ARGUMENTS, '0.2.0': ['infer_types'] },
  load: async () => (await import('./index.js')).parquet,
  writing: { extension: 'parquet', load: () => import('./write/index.js') },
};
