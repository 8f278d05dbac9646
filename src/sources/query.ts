/** What PostgreSQL asks of a scan, whatever its source. fdw/scan.c writes it. */
import { z } from 'zod';
import { LIMITS } from '../limits.js';
import { column } from '../rows/column.js';
import { filter } from '../rows/filter.js';
import { aggregate, top } from '../rows/query.js';

/** A list of columns may also hold those that arguments add, such as file_column. */
const ADDED_COLUMNS = 64;

export const scanQuery = z.object({
  columns: z.array(column).max(LIMITS.columns + ADDED_COLUMNS),
  /**
   * Whether the columns were inferred: for this very statement, or for a view or a table, which
   * keeps them whatever the file gains.
   */
  inferred: z.enum(['no', 'stored', 'fresh']).default('no'),
  /** The session's time zone is UTC. */
  utc: z.boolean().default(false),
  filter: filter.optional(),
  /** No more rows than this are needed. */
  limit: z.number().optional(),
  /** A LIMIT follows the filter, so the scan may be stopped after any number of rows. */
  stops_early: z.boolean().default(false),
  aggregate: aggregate.optional(),
  top: top.optional(),
});
export type ScanQuery = z.infer<typeof scanQuery>;

/** The parts of a query that a source may take on. PostgreSQL's answer is the same if it takes none. */
export const QUERY_PARTS = ['filter', 'limit', 'aggregate', 'top'] as const;
export type QueryPart = (typeof QUERY_PARTS)[number];
