/** How the host sets the JSON reader up. src/formats/json/exports.ts describes the arguments. */
import { Syntax } from '../../../src/formats/stream/abi';
import { boolArgument, intArgument, lengthOfArgument, textArgument } from '../../convert/arguments';
import { settings } from '../record';
import { dynamodb } from './dynamodb';
import { extra } from './object';
import { path } from './path';
import { json, startAfterRecord, startJson } from './reader';
import { header } from './shapes';

export function useJson(): void {
  settings.syntax = Syntax.Json;
  path.keys = textArgument('pathKeys');
  path.count = intArgument('pathLength');
  path.keyed = boolArgument('keyed');
  path.soleKey = boolArgument('soleKey');
  header.start = textArgument('header');
  header.end = header.start + lengthOfArgument('header');
  json.oneDocument = boolArgument('oneDocument');
  json.wrapped = boolArgument('wrapped');
  json.shape = intArgument('shape');
  json.recordLevel = i32(json.wrapped) + i32(path.count > 0 || path.keyed);
  dynamodb.kind = intArgument('dynamodb');
  extra.column = intArgument('extraColumn');
  const atRecord = boolArgument('atRecord');
  startJson(atRecord);
  if (!atRecord && header.end > header.start) startAfterRecord();
}
