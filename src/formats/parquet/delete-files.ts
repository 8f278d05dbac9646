/** Reads Iceberg's delete files. Each reader yields between steps, so that its caller can give way to other work. */
import { SQLSTATE } from '../../errors.js';
import type { DeletedRows } from '../../rows/deleted.js';
import type { ObjectBytes } from '../bytes.js';
import type { TableField, TableRules } from '../table.js';
import { damaged, Unreadable } from './faults.js';
import type { Footer } from './footer.js';
import type { KeySetBuilder } from './key-set.js';
import { KeyReader, LeafCursor, leavesIn } from './keys.js';
import { fetchGroup } from './records.js';
import type { Run } from './runs.js';
import type { Leaf } from './schema.js';
import { TableView } from './table.js';
import { Workspace } from './workspace.js';

function leafNamed({ fields }: Footer, name: string, physical: string): Leaf {
  const node = fields.find((field) => field.name === name);
  if (node?.shape === 'scalar' && node.leaf.scalar.physical === physical) return node.leaf;
  throw new Unreadable(
    SQLSTATE.badFileFormat,
    `it should list deleted rows, but has no column ${name} of type ${physical}`,
  );
}

function indexIn({ slots, first }: Run, entry: number): number {
  const slot = slots[entry] as number;
  if (slot < 0) throw damaged('a deleted row has no path or no position');
  return first + slot;
}

/** `targetsOf` gives what is to be told of the deleted rows of the data file with this path. */
export async function* readPositions(
  source: ObjectBytes,
  footer: Footer,
  targetsOf: (path: string) => DeletedRows[],
): AsyncGenerator<void> {
  const leaves = [leafNamed(footer, 'file_path', 'BYTE_ARRAY'), leafNamed(footer, 'pos', 'INT64')] as const;
  const workspace = new Workspace(source);
  try {
    const [paths, positions] = [new LeafCursor(workspace, leaves[0]), new LeafCursor(workspace, leaves[1])];
    // The rows are sorted by path, so one path is compared with the last, and seldom made into a string.
    let path: Buffer = Buffer.alloc(0);
    let targets = targetsOf('');
    for (const group of footer.groups) {
      const { chunks, fetch, free } = fetchGroup(workspace, footer, group, [...leaves]);
      for (const cursor of [paths, positions]) cursor.begin(chunks, fetch);
      for (let left = group.rows; left > 0; yield) {
        const [pathRun, positionRun] = [await paths.run(), await positions.run()];
        const count = Math.min(left, pathRun.count - paths.at, positionRun.count - positions.at);
        const [names, numbers] = [pathRun.values, positionRun.values.bytes];
        for (let row = 0, last = -1; row < count; row++) {
          const index = indexIn(pathRun, paths.at++);
          if (index !== last && path.compare(names.bytes, names.start(index), names.end(index)) !== 0) {
            path = Buffer.from(names.at(index));
            targets = targetsOf(path.toString());
          }
          last = index;
          const at = 8 * indexIn(positionRun, positions.at++);
          const position = numbers.readUInt32LE(at) + 2 ** 32 * numbers.readInt32LE(at + 4);
          for (const target of targets) target.add(position);
        }
        left -= count;
      }
      free();
    }
  } finally {
    workspace.close();
  }
}

/** Adds the keys of an equality delete file to a set, under the file's number. */
export async function* readKeys(
  source: ObjectBytes,
  footer: Footer,
  keys: TableField[][],
  rules: TableRules,
  set: KeySetBuilder,
  number: number,
): AsyncGenerator<void> {
  const view = new TableView(footer, rules, { values: new Map() });
  const parts = keys.map((path) => view.keyPart(path, true));
  const workspace = new Workspace(source);
  try {
    const reader = new KeyReader(workspace, parts);
    for (const group of footer.groups) {
      const { chunks, fetch, free } = fetchGroup(workspace, footer, group, leavesIn(parts));
      reader.begin(chunks, fetch);
      for (let left = group.rows; left > 0; yield) {
        const count = await reader.read(left);
        set.add(reader, count, number);
        left -= count;
      }
      free();
    }
  } finally {
    workspace.close();
  }
}
