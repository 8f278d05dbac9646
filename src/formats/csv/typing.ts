import { Kind } from '../stream/abi.js';
import { fitsOf, narrowestType, type TypeTable, type Typing } from '../stream/types.js';

const INTEGERS = Kind.Integer | Kind.WideInteger;

const TYPES: TypeTable = [
  ['boolean', 'bool', Kind.Bool],
  ['bigint', 'int8', INTEGERS],
  ['numeric', 'numeric', INTEGERS | Kind.Decimal],
  ['date', 'date', Kind.Date],
  ['timestamp', 'timestamp', Kind.Date | Kind.Timestamp],
  ['timestamptz', 'timestamptz', Kind.TimestampTz],
];

export const csvTyping: Typing = {
  emptyIsNull: true,
  fits: fitsOf(TYPES),
  samplesValues: (options) => options.infer_types,
  typeOf: (kinds, options) => (options.infer_types ? narrowestType(TYPES, kinds) : 'text'),
};
