import { FILE_ARGUMENTS, type FormatDeclaration } from '../declaration.js';

export const avro: FormatDeclaration = {
  name: 'avro',
  label: 'an Avro file',
  extensions: ['avro'],
  hasSignature: (bytes) => bytes.toString('latin1', 0, 4) === 'Obj\x01',
  arguments: { '0.2.0': [...FILE_ARGUMENTS, 'infer_types'] },
  load: async () => (await import('./index.js')).avro,
};
