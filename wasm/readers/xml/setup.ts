/** How the host sets the XML reader up. src/formats/xml/exports.ts declares these. */
import { Syntax } from '../../../src/formats/stream/abi';
import { settings } from '../record';
import { foreign } from './attributes';
import { outside } from './reader';
import { xml } from './row';

export function useXml(row: usize, rowLength: usize, guessed: bool, wrappers: i32, atRecord: bool): void {
  settings.syntax = Syntax.Xml;
  xml.row = row;
  xml.rowLength = rowLength;
  outside.guessed = guessed;
  outside.wrappers = atRecord ? 0 : wrappers;
  outside.confined = guessed || wrappers > 0;
  outside.afterRow = false;
  outside.depth = 0;
}

export function setXmlFields(
  includeText: bool,
  textColumn: i32,
  emptyAsNull: bool,
  nestedAsJson: bool,
  namedFields: bool,
  foreignPrefixes: usize,
  length: usize,
): void {
  xml.includeText = includeText;
  xml.textColumn = textColumn;
  xml.emptyAsNull = emptyAsNull;
  xml.nestedAsJson = nestedAsJson;
  xml.namedFields = namedFields;
  foreign.start = foreignPrefixes;
  foreign.end = foreignPrefixes + length;
}
