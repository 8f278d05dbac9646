/** What the records of a JSON file are. The reader in wasm/readers/json/ compiles this file too. */
export enum Export {
  /** Plain JSON. */
  None,
  /** `{"Item": …}` */
  Full,
  /** `{"Metadata": …, "Keys": …, "NewImage": …, "OldImage": …}` */
  Incremental,
}
