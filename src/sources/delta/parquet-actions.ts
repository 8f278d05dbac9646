/** Reads a Parquet checkpoint, or a sidecar. Each row has one action, in the column of that name. */
import { type Projection, projected, readRows } from '../../formats/parquet/records.js';
import type { Scalar } from '../../formats/parquet/scalars.js';
import type { Node } from '../../formats/parquet/schema.js';
import type { TableStore } from '../lake/store.js';
import { type Action, actionOf, isObject } from './actions.js';
import type { LogFile } from './listing.js';

const DAY_MS = 86_400_000;

/** Everything but the files. */
export const HEAD: Projection = {
  protocol: true,
  metaData: { id: true, format: { provider: true }, schemaString: true, partitionColumns: true, configuration: true },
};

/** The table's files, with the statistics of these columns. A checkpoint's `remove` actions only serve VACUUM. */
export function filesWith(columns: string[]): Projection {
  const each: Projection = Object.fromEntries(columns.map((name) => [name, true]));
  const bounds = columns.length > 0 && { minValues: each, maxValues: each, nullCount: each };
  return {
    add: {
      path: true,
      partitionValues: true,
      size: true,
      deletionVector: true,
      stats: true,
      stats_parsed: { numRecords: true, ...bounds },
    },
    sidecar: { path: true, sizeInBytes: true },
  };
}

function plainScalar(value: unknown, scalar: Scalar): unknown {
  if (typeof value !== 'number' && typeof value !== 'bigint') return value;
  if (scalar.kind === 'decimal') return Number(`${value}e-${scalar.scale}`);
  if (scalar.kind === 'date') return new Date(Number(value) * DAY_MS);
  if (scalar.kind === 'timestamp') return new Date(Number(BigInt(value) / 10n ** BigInt(scalar.digits - 3)));
  return Number(value);
}

/**
 * Restates `stats_parsed` as JSON would have it, but with Dates. It goes by the checkpoint's own types, which a column
 * may have outgrown since.
 */
function plainStatistics(value: unknown, node: Node): unknown {
  if (node.shape === 'scalar') return plainScalar(value, node.leaf.scalar);
  if (node.shape !== 'struct' || !isObject(value)) return undefined;
  return Object.fromEntries(node.fields.map((field) => [field.name, plainStatistics(value[field.name], field)]));
}

/** Some writers fill the columns of the other actions with structs of NULLs. */
const isAction = (value: unknown): value is Record<string, unknown> =>
  isObject(value) && Object.values(value).some((field) => field !== null);

const fieldOf = (nodes: Node[], name: string): Node | undefined => nodes.find((node) => node.name === name);

export function parquetActions(store: TableStore, file: LogFile, projection: Projection): AsyncGenerator<Action[]> {
  const place = (): string => file.path;
  return store.parquet(file, async function* (source, footer) {
    const nodes = projected(footer.fields, projection);
    const adds = fieldOf(nodes, 'add');
    const parsed = adds?.shape === 'struct' ? fieldOf(adds.fields, 'stats_parsed') : undefined;
    for await (const rows of readRows(source, footer, nodes)) {
      const actions: Action[] = [];
      for (const row of rows) {
        for (const { name } of nodes) {
          const fields = row[name];
          if (!isAction(fields)) continue;
          if (parsed && name === 'add') fields.stats ||= plainStatistics(fields.stats_parsed, parsed);
          actions.push(actionOf({ [name]: fields }, place));
        }
      }
      yield actions;
    }
  });
}
