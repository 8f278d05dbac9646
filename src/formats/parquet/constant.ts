/**
 * A column that has one value in all of a file's rows, such as a partition's. It is made to look like a stored one, with
 * exact statistics and a dictionary of one entry, so it is converted, filtered and aggregated by the same code.
 */
import { arrayElement, type Column } from '../../rows/column.js';
import type { TableField, TableType, TableValue } from '../table.js';
import { SPAN_BYTES } from './abi.js';
import type { Chunk, Footer } from './footer.js';
import type { Page } from './pages.js';
import type { Scalar } from './scalars.js';
import type { Node } from './schema.js';
import { bytesFor, jsonFor, scalarFor } from './table-values.js';
import { textOf } from './text.js';
import { Room, type Workspace } from './workspace.js';

/** The header of one run of 2^28 - 1 codes, which need no bits since all are 0. */
const ONE_RUN = Uint8Array.of(0xfe, 0xff, 0xff, 0xff, 0x01);
const RUN_ROWS = 2 ** 28 - 1;

function elementText(value: TableValue, type: TableType): string {
  const scalar = scalarFor(type);
  if (value === null) return 'NULL';
  return arrayElement(scalar ? textOf(bytesFor(value, scalar), scalar) : jsonFor(value, type));
}

/** A nested value is stored as the text that its column takes. */
function storedAs(value: TableValue, type: TableType, column: Column): { scalar: Scalar; bytes: Buffer } {
  const scalar = scalarFor(type);
  if (scalar) return { scalar, bytes: bytesFor(value, scalar) };
  const binary = { physical: 'BYTE_ARRAY', width: 0 };
  if (column.container !== 'array' || type.kind !== 'list' || !Array.isArray(value))
    return { scalar: { kind: 'json', ...binary }, bytes: Buffer.from(jsonFor(value, type)) };
  const literal = `{${value.map((element) => elementText(element, type.element.type)).join(',')}}`;
  return { scalar: { kind: 'text', ...binary, standsFor: column.type }, bytes: Buffer.from(literal) };
}

/** Adds a leaf for the value, which is not NULL, to the footer. */
export function constantNode(footer: Footer, column: Column, { name, type }: TableField, value: TableValue): Node {
  const { scalar, bytes } = storedAs(value, type, column);
  const index = footer.groups[0]?.chunks.length ?? 0;
  const statistics = {
    min_value: bytes,
    max_value: bytes,
    is_min_value_exact: true,
    is_max_value_exact: true,
    nan_count: Number.isNaN(value) ? undefined : 0,
  };
  footer.orders[index] = { TYPE_ORDER: {} };
  for (const { chunks } of footer.groups) chunks.push({ meta_data: { statistics } });
  // A copy, since a small Buffer would take Node's whole pool with it to another thread.
  const leaf = { index, scalar, definition: 0, repetition: 0, constant: new Uint8Array(bytes) };
  return { name, definition: 0, shape: 'scalar', leaf };
}

export class ConstantPages {
  #rows = 0;
  #content?: Pick<Page, 'values' | 'codes'>;

  constructor(
    private readonly workspace: Workspace,
    private readonly value: Uint8Array,
    private readonly width: number,
  ) {}

  begin({ entries }: Chunk): void {
    this.#rows = entries;
  }

  async #write(): Promise<Pick<Page, 'values' | 'codes'>> {
    const { workspace, value, width } = this;
    const span = await new Room(workspace).reserve(SPAN_BYTES + ONE_RUN.length + value.length);
    const [codesAt, valueAt] = [span + SPAN_BYTES, span + SPAN_BYTES + ONE_RUN.length];
    const { bytes } = workspace.kernels.memory;
    bytes.writeUInt32LE(valueAt, span);
    bytes.writeUInt32LE(value.length, span + 4);
    bytes.set(ONE_RUN, codesAt);
    bytes.set(value, valueAt);
    return {
      values: { at: width > 0 ? valueAt : span, count: 1, width },
      codes: { at: codesAt, length: ONE_RUN.length, width: 0 },
    };
  }

  async pageWith(row: number): Promise<Page> {
    this.#content ??= await this.#write();
    const entries = Math.min(this.#rows - row, RUN_ROWS);
    const none = { at: 0, length: 0 };
    return { ...this.#content, first: row, entries, present: entries, repetitions: none, definitions: none };
  }
}
