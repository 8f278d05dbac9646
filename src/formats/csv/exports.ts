/** wasm/readers/csv/setup.ts */
export interface CsvExports {
  useCsv(
    delimiter: number,
    length: number,
    spaceAfter: boolean,
    quote: number,
    escaper: number,
    width: number,
    aligned: boolean,
  ): void;
  skipCsvLine(at: number, length: number): void;
  setCsvLabels(wordsAt: number, wordsLength: number, emptyFirst: boolean, detail: number, otherDetail: number): void;
  watchCsvField(position: number): void;
  setCsvRules(
    nullAt: number,
    nullLength: number,
    commentAt: number,
    commentLength: number,
    skipEmpty: boolean,
    pad: boolean,
    trim: boolean,
  ): void;
}
