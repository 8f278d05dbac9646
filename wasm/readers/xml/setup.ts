/** How the host sets the XML reader up. src/formats/xml/exports.ts describes the arguments. */
import { Syntax } from '../../../src/formats/stream/abi';
import { boolArgument, intArgument, lengthOfArgument, textArgument } from '../../convert/arguments';
import { settings } from '../record';
import { foreign } from './attributes';
import { outside } from './reader';
import { xml } from './row';

export function useXml(): void {
  settings.syntax = Syntax.Xml;
  xml.row = textArgument('row');
  xml.rowLength = lengthOfArgument('row');
  xml.includeText = boolArgument('includeText');
  xml.textColumn = intArgument('textColumn');
  xml.emptyAsNull = boolArgument('emptyAsNull');
  xml.nestedAsJson = boolArgument('nestedAsJson');
  xml.namedFields = boolArgument('namedFields');
  foreign.start = textArgument('foreignPrefixes');
  foreign.end = foreign.start + lengthOfArgument('foreignPrefixes');

  const wrappers = intArgument('wrappers');
  outside.guessed = boolArgument('guessed');
  outside.wrappers = boolArgument('atRecord') ? 0 : wrappers;
  outside.confined = outside.guessed || wrappers > 0;
  outside.afterRow = false;
  outside.depth = 0;
}
