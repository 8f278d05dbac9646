import type { SetUp } from '../stream/exports.js';
import type { Derivation, Enclosure } from './abi.js';

interface LogSettings {
  /** A byte. */
  delimiter: number;
  /** How many fields and columns will be added. */
  fields: number;
  columns: number;
  /** The fewest fields that an entry has. */
  required: number;
  /** The line that names the fields, or ''. With one, an entry may have no more fields than it names. */
  header: string;
}

/** wasm/readers/log/setup.ts */
export interface LogExports {
  useLog: SetUp<LogSettings>;
  setLogField(field: number, enclosure: Enclosure): void;
  /** `timeField` is for Derivation.DateAndTime. */
  setLogColumn(position: number, field: number, derivation: Derivation, timeField: number): void;
}
