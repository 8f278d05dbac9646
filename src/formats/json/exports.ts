import type { Export } from '../dynamodb/abi.js';
import type { SetUp } from '../stream/exports.js';
import type { Shape } from './shape.js';

interface JsonSettings {
  /** The keys that lead to the records, each ended by a NUL, and how many they are. */
  pathKeys: string;
  pathLength: number;
  /** The records are the values of an object, not the elements of an array. */
  keyed: boolean;
  /** The document may have no key beside the path's. */
  soleKey: boolean;
  /** A second document is an error. */
  oneDocument: boolean;
  /** The documents are the elements of an array. */
  wrapped: boolean;
  shape: Shape;
  /** For records that are arrays: the names of their elements, each ended by a NUL. */
  header: string;
  /** The column for the keys that have none, or -1. */
  extraColumn: number;
  /** The input begins at a record in mid-file. */
  atRecord: boolean;
  dynamodb: Export;
}

/** wasm/readers/json/setup.ts */
export interface JsonExports {
  useJson: SetUp<JsonSettings>;
}
