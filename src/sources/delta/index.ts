/**
 * Delta Lake tables, as a source. listing.ts finds the log's files for a version, replay.ts works out the table's state
 * from them, and files.ts chooses the data files for a filter. src/sources/lake/ scans those.
 */
import { lakeSource } from '../lake/index.js';
import type { Source } from '../source.js';
import { DeltaTable } from './table.js';

export const deltaSource: Source = lakeSource({
  name: 'delta',
  idArgument: 'version',
  open: async ({ path }, store) => new DeltaTable(store, path),
});
