/** Loads WebAssembly modules. */
import { readFileSync } from 'node:fs';

// Node has WebAssembly, but its types come only with the DOM's.
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports?: object) => { exports: unknown };
};

/** A new instance of a compiled module. */
export function instantiate<Exports>(module: object, imports?: object): Exports {
  return new WebAssembly.Instance(module, imports).exports as Exports;
}

/** Gives a function that makes instances of the module in this file, which is compiled when the first is made. */
export function wasmLoader<Exports, Imports extends object = never>(file: URL): (imports?: Imports) => Exports {
  let compiled: object | undefined;
  return (imports) => {
    compiled ??= new WebAssembly.Module(readFileSync(file));
    return instantiate(compiled, imports);
  };
}
