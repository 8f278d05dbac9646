import type { Shape } from './shape.js';

/** wasm/readers/json/setup.ts */
export interface JsonExports {
  setJsonPath(path: number, pathKeys: number, keyed: boolean, oneDocument: boolean, soleKey: boolean): void;
  setJsonHeader(names: number, length: number): void;
  useJson(wrapped: boolean, shape: Shape, extraColumn: number, atRecord: boolean): void;
}
