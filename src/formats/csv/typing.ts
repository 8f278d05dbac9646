import { settleFields } from '../stream/settle.js';
import { fitsOf, narrowestType, SPELLED_TYPES, type Typing } from '../stream/types.js';

export const csvTyping: Typing = {
  values: 'csv',
  fits: fitsOf(SPELLED_TYPES),
  samplesValues: (options) => options.infer_types,
  fileClues: ({ detected }) => [String(detected.delimiter).includes(';') ? 'Semicolons' : 'NoSemicolons'],
  settle: settleFields,
  typeOf: (kinds, options) => (options.infer_types ? narrowestType(SPELLED_TYPES, kinds) : 'text'),
};
