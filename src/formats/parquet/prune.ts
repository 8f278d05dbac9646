/** Decides from its statistics whether a row group can hold a row that passes a filter. In doubt, it can. */
import type { Column } from '../../rows/column.js';
import type { Comparison, Filter } from '../../rows/filter.js';
import { boundsOf, type Possible } from './bounds.js';
import type { Footer, RowGroup } from './footer.js';
import type { Node } from './schema.js';

/** About a second's work, for one list over one file. */
const MOST_COMPARISONS = 1_000_000;

const SATISFIED_BY: Record<Comparison, (keyof Possible)[]> = {
  '=': ['equal'],
  '<>': ['below', 'above'],
  '<': ['below'],
  '<=': ['below', 'equal'],
  '>': ['above'],
  '>=': ['above', 'equal'],
};

/** `nodes` has the field for each of `columns`, if the file has one. */
export function mayMatch(
  filter: Filter,
  columns: Column[],
  nodes: (Node | undefined)[],
  footer: Footer,
  group: RowGroup,
): boolean {
  if ('args' in filter) {
    const passes = (arg: Filter): boolean => mayMatch(arg, columns, nodes, footer, group);
    return filter.op === 'and' ? filter.args.every(passes) : filter.args.some(passes);
  }
  const column = columns[filter.column];
  const node = nodes[filter.column];
  if (!column) return true;
  if (!node) return filter.op === 'null';
  if (node.shape !== 'scalar') return true;

  const statistics = group.chunks[node.leaf.index]?.meta_data?.statistics;
  const nulls = node.definition === 0 ? 0 : statistics?.null_count;
  // A composite value IS NULL when its fields are.
  if (filter.op === 'null') return nulls !== 0 || column.type === 'other';
  if (nulls === group.rows) return false;
  const bounds = statistics && boundsOf(statistics, node.leaf, column, footer);
  if (!bounds) return true;
  if ('values' in filter) {
    const tooCostly = filter.values.length * footer.groups.length > MOST_COMPARISONS;
    return tooCostly || filter.values.some((value) => bounds.compare(value)?.equal ?? true);
  }
  if (!('value' in filter)) return true;
  if (filter.op === 'prefix') return bounds.mayStartWith?.(filter.value) ?? true;
  const possible = bounds.compare(filter.value);
  return !possible || SATISFIED_BY[filter.op].some((relation) => possible[relation]);
}
