/**
 * Iceberg tables, as a source. find.ts finds the metadata file, table.ts chooses a snapshot in it, and snapshot.ts reads
 * that snapshot's manifests. src/sources/lake/ scans the data files that they name.
 */
import { lakeSource } from '../lake/index.js';
import type { LakeFormat } from '../lake/table.js';
import type { Source } from '../source.js';
import { openTable } from './open.js';

export const icebergFormat: LakeFormat = {
  name: 'iceberg',
  idArgument: 'snapshot_id',
  open: (request, store) => openTable(request.path, store),
};

export const icebergSource: Source = lakeSource(icebergFormat);
