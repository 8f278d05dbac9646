/** wasm/readers/xml/setup.ts */
export interface XmlExports {
  useXml(row: number, length: number, guessed: boolean, wrappers: number, atRecord: boolean): void;
  setXmlFields(
    includeText: boolean,
    textColumn: number,
    emptyAsNull: boolean,
    nestedAsJson: boolean,
    namedFields: boolean,
    foreignPrefixes: number,
    length: number,
  ): void;
}
