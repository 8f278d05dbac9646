/** What wasm/readers/xlsx/ adds to the readers' exports. A row or a cell is known by its offset on the tape. */
import type { SetUp } from '../stream/exports.js';
import type { Wasm } from '../stream/wasm.js';
import type { Content, Stop } from './abi.js';

export interface SheetExports {
  useWorkbook(): void;
  heapBytes(): number;

  /** `wanted` has the names of the tags to stop at, each followed by a space. */
  beginPart: SetUp<{ content: Content; wanted: string }>;
  parsePart(atEof: boolean): Stop;
  foundName(): number;
  depthOfFound(): number;
  findAttribute(nameAt: number, nameLength: number): number;
  endOfAttribute(): number;
  sharedStringBytes(): number;

  /** `styles` has a Shown for each cell format. */
  describeWorkbook: SetUp<{
    startsIn1904: boolean;
    awaitsComputing: boolean;
    mostRowBytes: number;
    styles: Uint8Array;
  }>;
  beginSheet: SetUp<{ top: number; bottom: number; left: number; right: number; mergesAt: number; merges: number }>;
  currentRow(): number;
  hiddenRow(): number;
  hiddenColumn(): number;
  tapeStart(): number;
  tapeLength(): number;
  cutTape(from: number, to: number): void;

  setTotalWords: SetUp<{ words: Uint8Array }>;
  beginWatching: SetUp<{ labels: boolean; sums: boolean; labelColumn: number }>;
  watchForRepeat(row: number): void;
  nextNotable(from: number, to: number): number;

  beginObserving(): void;
  observeRows(from: number, to: number): number;
  observedWidth(): number;
  observedCellKinds(column: number): number;
  observedTextKinds(column: number): number;
  observedClues(column: number): number;
  observedCurrency(column: number): number;

  columnTable(): number;
  acceptKinds(column: number, kinds: number): void;
  beginEmitting: SetUp<{
    firstColumn: number;
    lastColumn: number;
    nameColumn: number;
    name: string;
    hasSpelling: boolean;
  }>;
  emitRows(from: number, to: number): number;
  refusedCell(): number;
  addInvalidRow(row: number, causeAt: number, causeLength: number): void;
}

export const sheetExports = ({ exports }: Wasm): SheetExports => exports as Wasm['exports'] & SheetExports;
