/** Reads a file's rows as JavaScript values. That is slow, and is meant for a table's metadata, not for its data. */
import pLimit from 'p-limit';
import type { ObjectBytes } from '../bytes.js';
import { Entries } from './entries.js';
import { damaged } from './faults.js';
import { bytesOf, Download, planFetch, REQUESTS_AT_ONCE } from './fetch.js';
import { type Chunk, chunkOf, type Footer, type RowGroup } from './footer.js';
import type { FetchExtent } from './pages.js';
import { RUN, Runs } from './runs.js';
import { isBinary, type Scalar } from './scalars.js';
import { type Leaf, leavesOf, type Node } from './schema.js';
import { floatOf, integerOf } from './text.js';
import { Workspace } from './workspace.js';

/** A struct. A list is an array, a map is a Map, and NULL is null. */
export type Row = Record<string, unknown>;

/** The fields to read, and of a struct perhaps only some of its own. */
export interface Projection {
  [field: string]: true | Projection;
}

export function projected(nodes: Node[], projection: Projection): Node[] {
  return nodes.flatMap((node): Node[] => {
    const wanted = Object.hasOwn(projection, node.name) ? projection[node.name] : undefined;
    if (!wanted) return [];
    if (wanted === true || node.shape !== 'struct') return [node];
    const fields = projected(node.fields, wanted);
    // Only a leaf can tell whether the struct is NULL.
    return [{ ...node, fields: fields.length > 0 ? fields : node.fields.slice(0, 1) }];
  });
}

function decoded(bytes: Buffer, scalar: Scalar): unknown {
  const { kind, width } = scalar;
  if (kind === 'boolean') return bytes[0] !== 0;
  if (kind === 'float') return floatOf(bytes);
  if (kind === 'text' || kind === 'json') return bytes.toString();
  if (kind === 'decimal') return integerOf(bytes, scalar);
  if (isBinary(scalar)) return Buffer.from(bytes);
  return width === 4 ? Number(integerOf(bytes, scalar)) : integerOf(bytes, scalar);
}

/** Gives a function that reads the node's next value. */
function readerOf(node: Node, leaves: Map<number, Entries>): () => unknown {
  const all = leavesOf(node).flatMap(({ index }) => leaves.get(index) ?? []);
  const [first] = all;
  if (!first) throw new Error('a node has no leaves');
  if (node.shape === 'scalar') {
    return () => {
      const bytes = first.take();
      return bytes ? decoded(bytes, node.leaf.scalar) : null;
    };
  }
  const pass = <T>(value: T): T => {
    for (const entries of all) entries.take();
    return value;
  };
  if ('fields' in node) {
    const fields = node.fields.map((field) => ({ name: field.name, read: readerOf(field, leaves) }));
    return () => (first.definition < node.definition ? pass(null) : rowOf(fields));
  }
  const [item = () => null, value] = node.item.map((part) => readerOf(part, leaves));
  const items = (): unknown[] => {
    if (first.definition < node.repeated.definition) return pass([]);
    const found: unknown[] = [];
    do found.push(value ? [item(), value()] : item());
    while (first.repetition === node.repeated.repetition);
    return found;
  };
  if (node.shape === 'list') return () => (first.definition < node.definition ? pass(null) : items());
  return () => (first.definition < node.definition ? pass(null) : new Map(items() as [unknown, unknown][]));
}

function rowOf(fields: { name: string; read(): unknown }[]): Row {
  const row: Row = {};
  for (const { name, read } of fields) row[name] = read();
  return row;
}

interface FetchedGroup {
  chunks: Map<number, Chunk>;
  fetch: FetchExtent;
  free(): void;
}

/** Starts to fetch some leaves of a row group. */
export function fetchGroup(workspace: Workspace, footer: Footer, group: RowGroup, leaves: Leaf[]): FetchedGroup {
  const chunks = new Map(leaves.map(({ index }) => [index, chunkOf(footer, group, index)]));
  const plan = planFetch(
    [...chunks.values()].flatMap(({ extents }) => extents),
    workspace.source.sequential(),
  );
  const limit = pLimit(REQUESTS_AT_ONCE);
  const downloads = plan.requests.map(
    (range) => new Download(workspace, range, range.start >= footer.tail.start ? footer.tail : undefined, limit),
  );
  for (const download of downloads) download.start();
  return {
    chunks,
    fetch: (extent) => bytesOf(extent, downloads, plan, workspace),
    free() {
      for (const download of downloads) download.drop();
    },
  };
}

/** Yields the rows of some of the footer's fields, a few thousand at a time. */
export async function* readRows(source: ObjectBytes, footer: Footer, nodes: Node[]): AsyncGenerator<Row[]> {
  if (nodes.length === 0) return;
  const workspace = new Workspace(source);
  try {
    const leaves = new Map(nodes.flatMap(leavesOf).map((leaf) => [leaf.index, new Entries(new Runs(workspace, leaf))]));
    const all = [...leaves.values()];
    const fields = nodes.map((node) => ({ name: node.name, read: readerOf(node, leaves) }));
    for (const group of footer.groups) {
      const { chunks, fetch, free } = fetchGroup(workspace, footer, group, nodes.flatMap(leavesOf));
      for (const entries of all) entries.begin(chunks, fetch);
      for (let left = group.rows; left > 0; ) {
        const backlog = { entries: 0, bytes: 0 };
        for (const entries of all) await entries.fill(backlog);
        const count = all.reduce((least, { wholeRows }) => Math.min(least, wholeRows), Math.min(left, RUN));
        left -= count;
        yield Array.from({ length: count }, () => {
          for (const entries of all) entries.beginRow();
          const row = rowOf(fields);
          for (const entries of all) entries.endRow();
          return row;
        });
      }
      if (!all.every(({ exhausted }) => exhausted))
        throw damaged('a column has more values than its row group has rows');
      free();
    }
  } finally {
    workspace.close();
  }
}
