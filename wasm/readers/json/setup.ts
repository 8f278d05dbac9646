/** How the host sets the JSON reader up. src/formats/json/exports.ts declares these. */
import { Shape } from '../../../src/formats/json/shape';
import { Syntax } from '../../../src/formats/stream/abi';
import { settings } from '../record';
import { extra } from './object';
import { path } from './path';
import { json, startAfterRecord, startJson } from './reader';
import { header } from './shapes';

export function setJsonPath(keys: usize, count: i32, keyed: bool, oneDocument: bool, soleKey: bool): void {
  path.keys = keys;
  path.count = count;
  path.keyed = keyed;
  path.soleKey = soleKey;
  json.oneDocument = oneDocument;
}

export function setJsonHeader(names: usize, length: usize): void {
  header.start = names;
  header.end = names + length;
}

/** Comes after the other two. */
export function useJson(wrapped: bool, shape: Shape, extraColumn: i32, atRecord: bool): void {
  settings.syntax = Syntax.Json;
  json.wrapped = wrapped;
  json.shape = shape;
  json.recordLevel = i32(wrapped) + i32(path.count > 0 || path.keyed);
  extra.column = extraColumn;
  startJson(atRecord);
  if (!atRecord && header.end > header.start) startAfterRecord();
}
