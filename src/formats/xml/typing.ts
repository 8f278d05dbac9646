import { settleFields } from '../stream/settle.js';
import { fitsOf, narrowestType, SPELLED_TYPES, type Typing } from '../stream/types.js';

export const xmlTyping: Typing = {
  values: 'xml',
  fits: fitsOf(SPELLED_TYPES),
  samplesValues: () => true,
  settle: settleFields,
  typeOf(kinds, options) {
    if (kinds.has('Json')) return 'jsonb';
    return options.infer_types ? narrowestType(SPELLED_TYPES, kinds) : 'text';
  },
};
