import { Kind } from '../stream/abi.js';
import { settleFields } from '../stream/settle.js';
import { fitsOf, MOMENT_TYPES, narrowestType, type TypeTable, type Typing } from '../stream/types.js';

/** The types that JSON's own syntax shows. */
const OWN_TYPES: TypeTable = [
  ['boolean', 'bool', Kind.Bool],
  ['bigint', 'int8', Kind.Integer | Kind.WideInteger],
  ['double precision', 'float8', Kind.Integer | Kind.Double],
  ['numeric', 'numeric', Kind.Integer | Kind.WideInteger | Kind.Double | Kind.Decimal],
  ['jsonb', 'jsonb', Kind.Json],
];

export const jsonTyping: Typing = {
  values: 'json',
  fits: fitsOf([...OWN_TYPES, ...MOMENT_TYPES]),
  samplesValues: () => true,
  settle: settleFields,
  typeOf(kinds, options) {
    // An empty string is NULL only among dates, and "NA" is a string like any other among objects.
    const hasStrings = kinds.has('Blank') || (kinds.has('Missing') && (kinds.has('Json') || !options.infer_types));
    return narrowestType([...(hasStrings ? [] : OWN_TYPES), ...(options.infer_types ? MOMENT_TYPES : [])], kinds);
  },
};
