export const KB = 1024;
export const MB = 1024 * KB;

/** What input may not exceed. docs/operation.md states each; keep the two alike. */
export const LIMITS = {
  recordBytes: 64 * MB,
  /** Nesting of JSON values and of XML elements. */
  depth: 1000,
  /** What the entities of one XML value may expand to. */
  entityBytes: MB,
  /** PostgreSQL's own limit for a table. */
  columns: 1600,
  /** Fields in one CSV header, read or not. */
  fields: 100_000,
  files: 1_000_000,
  requestBytes: 16 * MB,
} as const;
