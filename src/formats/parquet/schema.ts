/**
 * The footer's flat list of schema elements, as a tree of structs, lists and maps.
 *
 * Only leaves are stored. Each stored entry has a definition level, which says how far down its
 * path things exist, and a repetition level, which says which list on that path it continues.
 */
import { damaged, PARQUET_LIMITS, pastLimit } from './faults.js';
import { CONVERTED_TYPES, REPETITIONS, type SchemaElement } from './metadata.js';
import { type Scalar, scalarOf } from './scalars.js';

/** The highest levels at some point of a path. */
interface Levels {
  definition: number;
  repetition: number;
}

export interface Leaf extends Levels {
  /** Its position among the chunks of a row group. */
  index: number;
  scalar: Scalar;
  /** For a leaf that the file does not store: the value of every row. See constant.ts. */
  constant?: Uint8Array;
}

export type Node = {
  name: string;
  /** A table's id for the field. */
  id?: number;
  /** Below this definition level it is NULL. */
  definition: number;
} & (
  | { shape: 'scalar'; leaf: Leaf }
  /** With `shown`, its JSON has these fields: some of the stored ones, and others that have one value throughout. */
  | { shape: 'struct' | 'variant'; fields: Node[]; shown?: (Node | { name: string; json: string })[] }
  /** `item` is one node for a list, and a key and a value for a map. */
  | { shape: 'list' | 'map'; item: Node[]; repeated: Levels }
);

interface Element {
  name: string;
  id?: number;
  repetition: string | undefined;
  annotation: string | undefined;
  children: Element[];
  leaf?: { index: number; scalar: Scalar };
}

const GROUP_ANNOTATIONS = ['LIST', 'MAP', 'VARIANT'] as const;

function treeOf(elements: SchemaElement[]): { root: Element; leaves: number } {
  let next = 0;
  let leaves = 0;
  function read(depth: number): Element {
    if (depth > PARQUET_LIMITS.depth) throw pastLimit('the nesting of its schema', `${PARQUET_LIMITS.depth} levels`);
    const element = elements[next++];
    const name = element?.name?.toString();
    if (!element || name === undefined) throw damaged('its schema is incomplete');
    const children: Element[] = [];
    for (let left = element.num_children ?? 0; left > 0; left--) children.push(read(depth + 1));
    return {
      name,
      id: element.field_id,
      repetition: REPETITIONS[element.repetition_type ?? -1],
      annotation:
        GROUP_ANNOTATIONS.find((each) => element.logicalType?.[each]) ?? CONVERTED_TYPES[element.converted_type ?? -1],
      children,
      leaf: children.length === 0 && depth > 0 ? { index: leaves++, scalar: scalarOf(element) } : undefined,
    };
  }
  const root = read(0);
  if (next < elements.length) throw damaged('its schema has parts left over');
  return { root, leaves };
}

const repeatedIn = ({ definition, repetition }: Levels): Levels => ({
  definition: definition + 1,
  repetition: repetition + 1,
});

/** Older writers leave out the middle level of a list, so that the repeated element is the item itself. */
function wrapsItem(list: Element, { name, children }: Element): boolean {
  const [only, another] = children;
  return !!only && !another && only.repetition !== 'REPEATED' && name !== 'array' && name !== `${list.name}_tuple`;
}

/** What an element holds, once its own repetition is counted in `levels`. */
function contentOf(element: Element, levels: Levels): Node {
  const { name, annotation, children, leaf } = element;
  const { definition, repetition } = levels;
  if (leaf)
    return {
      name,
      definition,
      shape: 'scalar',
      leaf: { index: leaf.index, scalar: leaf.scalar, definition, repetition },
    };

  const [inner] = children;
  if (inner?.repetition === 'REPEATED' && children.length === 1) {
    const repeated = repeatedIn(levels);
    const parts = (): Node[] => inner.children.map((child) => nodeOf(child, repeated));
    const isMap = annotation === 'MAP' || annotation === 'MAP_KEY_VALUE';
    if (isMap && inner.children.length === 2) return { name, definition, shape: 'map', item: parts(), repeated };
    if (isMap || annotation === 'LIST') {
      const item = wrapsItem(element, inner) ? parts() : [contentOf(inner, repeated)];
      return { name, definition, shape: 'list', item, repeated };
    }
  }
  const fields = children.map((child) => nodeOf(child, levels));
  return { name, definition, shape: annotation === 'VARIANT' ? 'variant' : 'struct', fields };
}

function nodeOf(element: Element, above: Levels): Node {
  const { id } = element;
  if (element.repetition === 'REQUIRED') return { ...contentOf(element, above), id };
  if (element.repetition === 'OPTIONAL')
    return { ...contentOf(element, { ...above, definition: above.definition + 1 }), id };
  if (element.repetition !== 'REPEATED') throw damaged('a column is neither required, optional nor repeated');
  const repeated = repeatedIn(above);
  const item = [contentOf(element, repeated)];
  return { name: element.name, id, definition: above.definition, shape: 'list', item, repeated };
}

export function readSchema(elements: SchemaElement[]): { fields: Node[]; leaves: number } {
  const { root, leaves } = treeOf(elements);
  return { fields: root.children.map((child) => nodeOf(child, { definition: 0, repetition: 0 })), leaves };
}

export function leavesOf(node: Node): Leaf[] {
  if (node.shape === 'scalar') return [node.leaf];
  return ('fields' in node ? node.fields : node.item).flatMap(leavesOf);
}
