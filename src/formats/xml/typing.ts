import type { Typing } from '../stream/types.js';

export const xmlTyping: Typing = {
  fits: {},
  samplesValues: () => true,
  typeOf: (kinds) => (kinds.has('Json') ? 'jsonb' : 'text'),
};
