import type { SetUp } from '../stream/exports.js';

interface XmlSettings {
  /** The name of the row element. */
  row: string;
  /** The rows were chosen because they repeat, so data outside them is an error. */
  guessed: boolean;
  /** How many elements with the rows' name only wrap the rows. */
  wrappers: number;
  /** The input begins at a row in mid-file. */
  atRecord: boolean;
  includeText: boolean;
  /** The column for a row's own text, or -1. */
  textColumn: number;
  emptyAsNull: boolean;
  nestedAsJson: boolean;
  /** `<field name="id">` is the child `id`. */
  namedFields: boolean;
  /** The prefixes whose `nil` attribute is not XML Schema's, each ended by a NUL. */
  foreignPrefixes: string;
}

/** wasm/readers/xml/setup.ts */
export interface XmlExports {
  useXml: SetUp<XmlSettings>;
}
