/** Finds which rows of a row group a table has deleted, by their positions and by their keys. */
import { setImmediate } from 'node:timers/promises';
import type { Operators } from '../../rows/operators.js';
import type { KeyDeletes, TableFile } from '../table.js';
import { deletedAmong } from './key-set.js';
import { KeyReader } from './keys.js';
import type { FetchExtent } from './pages.js';
import type { GroupPlan } from './plan.js';
import type { KeyPart } from './table.js';
import { Room, type Workspace } from './workspace.js';

/** Looking up keys pauses after so many runs, for the reason that group.ts gives. */
const RUNS_BETWEEN_PAUSES = 64;

type Rows = Pick<GroupPlan, 'firstRow' | 'rows'>;

/** The bytes of a file's bitmap that have the group's rows, as far as the bitmap goes. */
const bitsOf = (positions: Uint8Array, { firstRow, rows }: Rows): Uint8Array =>
  positions.subarray(Math.floor(firstRow / 8), Math.ceil((firstRow + rows) / 8));

/** False only if all of the group's rows certainly remain. */
export function mayHaveDeletes({ positions, keys }: TableFile, group: Rows): boolean {
  return keys.length > 0 || (positions !== undefined && bitsOf(positions, group).some((byte) => byte !== 0));
}

export class GroupDeletes {
  readonly #room: Room;
  readonly #lookups: (KeyDeletes & { reader: KeyReader })[];

  /** `keyParts` says where this file has the key of each of its equality deletes. */
  constructor(
    private readonly workspace: Workspace,
    private readonly file: TableFile,
    keyParts: KeyPart[][],
  ) {
    this.#room = new Room(workspace);
    this.#lookups = file.keys.map((each, at) => ({ ...each, reader: new KeyReader(workspace, keyParts[at] ?? []) }));
  }

  /** Has the operators leave the group's deleted rows out of every batch. */
  async apply(group: GroupPlan, fetch: FetchExtent, operators: Operators): Promise<void> {
    const { source, kernels } = this.workspace;
    const firstBit = group.firstRow % 8;
    const length = group.hasDeletes ? Math.ceil((firstBit + group.rows) / 8) : 0;
    const at = await this.#room.reserve(length);
    operators.setDeleted({ at, length }, group.firstRow - firstBit);
    if (!group.hasDeletes) return;
    kernels
      .view({ at, length })
      .fill(0)
      .set(this.file.positions ? bitsOf(this.file.positions, group) : []);

    const end = group.wanted.at(-1)?.[1] ?? 0;
    for (const { set, files, reader } of this.#lookups) {
      reader.begin(group.chunks, fetch);
      for (let first = 0, runs = 1; first < end; runs++) {
        const count = await reader.read(end - first);
        const bits = kernels.view({ at, length });
        for (const row of deletedAmong(reader, count, set, files)) {
          const bit = firstBit + first + row;
          bits[bit >>> 3] = (bits[bit >>> 3] as number) | (1 << (bit & 7));
        }
        first += count;
        if (runs % RUNS_BETWEEN_PAUSES > 0) continue;
        await setImmediate();
        source.checkpoint?.();
      }
    }
  }
}
