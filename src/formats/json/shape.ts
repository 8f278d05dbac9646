/** What each record of a JSON file is. The WebAssembly reader compiles this file too. */
export enum Shape {
  Object,
  /** Its elements are the fields `column_1`, `column_2` and so on. */
  Array,
  /** All of it is the field `value`. */
  Value,
}
