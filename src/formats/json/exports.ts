/** wasm/json/setup.ts */
export interface JsonExports {
  useJson(wrapped: boolean, path: number, pathKeys: number, extraColumn: number, atRecord: boolean): void;
}
