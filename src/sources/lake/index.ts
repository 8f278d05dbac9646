/**
 * What Iceberg and Delta Lake share. Each gives a `Table` (table.ts). columns.ts matches a query's columns with its
 * fields, plan.ts chooses the data files, and runs.ts hands them to the scan for files, each with its deletes.
 */
import type { Source } from '../source.js';
import { LakeDataset } from './dataset.js';
import { parseRequest } from './request.js';
import { TableStore } from './store.js';
import type { LakeFormat } from './table.js';

export function lakeSource(format: LakeFormat): Source {
  return {
    open: (request, context) => new LakeDataset(format, parseRequest(format, request), context),

    validate(request) {
      parseRequest(format, request);
    },

    async snapshots(request, context) {
      const { sent } = parseRequest(format, request);
      const table = await format.open(sent, new TableStore(sent.store, context), context);
      return (await table.history()).map(({ id, parentId, time, ...rest }) => ({
        ...rest,
        id: String(id),
        parentId: parentId?.toString(),
        committedAt: time,
      }));
    },
  };
}
