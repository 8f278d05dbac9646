/** How the host sets the XML reader up. src/formats/xml/exports.ts declares these. */
import { Syntax } from '../../src/formats/stream/abi';
import { settings } from '../record';
import { xml } from './row';

export function useXml(
  row: usize,
  rowLength: usize,
  includeText: bool,
  textColumn: i32,
  emptyAsNull: bool,
  nestedAsJson: bool,
): void {
  settings.syntax = Syntax.Xml;
  xml.row = row;
  xml.rowLength = rowLength;
  xml.includeText = includeText;
  xml.textColumn = textColumn;
  xml.emptyAsNull = emptyAsNull;
  xml.nestedAsJson = nestedAsJson;
}
