/** How the host sets the reader of logs up. src/formats/aws-logs/exports.ts describes the arguments. */
import { Derivation, Enclosure } from '../../../src/formats/aws-logs/abi';
import { Syntax } from '../../../src/formats/stream/abi';
import { intArgument, lengthOfArgument, textArgument } from '../../convert/arguments';
import { settings } from '../record';
import { Origin, originAt, origins } from './cells';
import { header } from './reader';
import { entry, shape } from './split';

export function useLog(): void {
  settings.syntax = Syntax.Log;
  header.at = textArgument('header');
  header.length = lengthOfArgument('header');
  shape.delimiter = intArgument('delimiter');
  shape.fields = intArgument('fields');
  shape.required = intArgument('required');
  shape.mayGrow = header.length === 0;
  shape.hasQuotes = false;
  shape.enclosures = heap.alloc(shape.fields);
  entry.bounds = heap.alloc(usize(shape.fields) << 3);
  origins.all = heap.alloc(usize(intArgument('columns')) * offsetof<Origin>());
}

export function setLogField(field: i32, enclosure: Enclosure): void {
  store<u8>(shape.enclosures + field, enclosure);
  if (enclosure === Enclosure.FreeText) shape.hasQuotes = true;
}

export function setLogColumn(position: i32, field: i32, derivation: Derivation, timeField: i32): void {
  const origin = originAt(position);
  origin.field = field;
  origin.derivation = derivation;
  origin.timeField = timeField;
}
