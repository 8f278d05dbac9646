/** wasm/xml/setup.ts */
export interface XmlExports {
  useXml(
    row: number,
    length: number,
    includeText: boolean,
    textColumn: number,
    emptyAsNull: boolean,
    nestedAsJson: boolean,
  ): void;
}
