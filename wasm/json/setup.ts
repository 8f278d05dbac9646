/** How the host sets the JSON reader up. src/formats/json/exports.ts declares these. */
import { Syntax } from '../../src/formats/stream/abi';
import { settings } from '../record';
import { extra } from './object';
import { json, startJson } from './reader';

export function useJson(wrapped: bool, path: usize, pathKeys: i32, extraColumn: i32, atRecord: bool): void {
  settings.syntax = Syntax.Json;
  json.wrapped = wrapped;
  json.path = path;
  json.pathKeys = pathKeys;
  extra.column = extraColumn;
  startJson(atRecord);
}
