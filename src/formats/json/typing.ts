import { Kind } from '../stream/abi.js';
import { fitsOf, narrowestType, type TypeTable, type Typing } from '../stream/types.js';

const TYPES: TypeTable = [
  ['boolean', 'bool', Kind.Bool],
  ['bigint', 'int8', Kind.Integer | Kind.WideInteger],
  ['double precision', 'float8', Kind.Integer | Kind.Double],
  ['numeric', 'numeric', Kind.Integer | Kind.WideInteger | Kind.Double | Kind.Decimal],
  ['jsonb', 'jsonb', Kind.Json],
];

export const jsonTyping: Typing = {
  fits: fitsOf(TYPES),
  samplesValues: () => true,
  typeOf: (kinds) => narrowestType(TYPES, kinds),
};
