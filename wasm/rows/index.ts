/** The operators by themselves, for the batches that TypeScript fills. src/rows/builder.ts is the caller. */
export * from './exports';

export function resetHeap(): void {
  heap.reset();
}
