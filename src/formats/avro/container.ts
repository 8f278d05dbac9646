/**
 * Avro's object container file: a header, and then blocks. A block is a count of records, a size, that many
 * compressed bytes, and the sync marker, which is 16 random bytes that the header also ends with.
 */
import { SQLSTATE } from '../../errors.js';
import { MB } from '../../limits.js';
import { Cursor, LONGEST_LONG } from './cursor.js';
import { AVRO_LIMITS, damaged, pastLimit, requireBlockSize, Unreadable } from './faults.js';
import type { Window } from './window.js';

const MAGIC = Buffer.from('Obj\x01');
export const SYNC_BYTES = 16;

export interface Header {
  metadata: Map<string, Buffer>;
  /** The text of the writer's schema. */
  schema: string;
  codec: string;
  sync: Uint8Array;
}

export interface BlockHead {
  records: number;
  /** Of its stored bytes. */
  size: number;
}

const truncated = (): Error => damaged('it is truncated');

async function take(window: Window, length: number): Promise<Buffer> {
  await window.fill(length);
  if (window.bytes.length < length) throw truncated();
  const bytes = window.bytes.subarray(0, length);
  window.drop(length);
  return bytes;
}

async function takeLong(window: Window): Promise<number> {
  await window.fill(LONGEST_LONG);
  // The sync marker follows every integer, at the latest.
  if (window.bytes.length < LONGEST_LONG) throw truncated();
  const cursor = new Cursor(window.bytes);
  const value = Number(cursor.long());
  window.drop(cursor.offset);
  return value;
}

async function takeSize(window: Window): Promise<number> {
  const size = await takeLong(window);
  if (size < 0) throw damaged('a length is impossible');
  return size;
}

async function takeMetadata(window: Window): Promise<Map<string, Buffer>> {
  async function takeBytes(): Promise<Buffer> {
    const size = await takeSize(window);
    if (window.start + size > AVRO_LIMITS.headerBytes)
      throw pastLimit('its header', `${AVRO_LIMITS.headerBytes / MB} MB`);
    return Buffer.from(await take(window, size));
  }
  const metadata = new Map<string, Buffer>();
  let entries = 0;
  for (let count = await takeLong(window); count !== 0; count = await takeLong(window)) {
    if (count < 0) await takeSize(window);
    entries += Math.abs(count);
    if (entries > AVRO_LIMITS.headerEntries) throw pastLimit('its header', `${AVRO_LIMITS.headerEntries} entries`);
    for (let left = Math.abs(count); left > 0; left--) metadata.set((await takeBytes()).toString(), await takeBytes());
  }
  return metadata;
}

/** The window is at the start of the file, and is left at the first block. */
export async function takeHeader(window: Window): Promise<Header> {
  await window.fill(MAGIC.length);
  if (window.remaining === 0) throw damaged('it is empty');
  if (!MAGIC.equals(window.bytes.subarray(0, MAGIC.length))) {
    throw new Unreadable(SQLSTATE.badFileFormat, 'it does not start as an Avro container file does', {
      hint: 'A file that is compressed as a whole must be unpacked first. Bare Avro messages carry no schema, and cannot be read.',
    });
  }
  window.drop(MAGIC.length);
  const metadata = await takeMetadata(window);
  const schema = metadata.get('avro.schema')?.toString();
  if (schema === undefined) throw damaged('its header has no schema');
  const sync = new Uint8Array(await take(window, SYNC_BYTES));
  return { metadata, schema, codec: metadata.get('avro.codec')?.toString() || 'null', sync };
}

/** The window is at the start of a block. `takeBody` must follow. */
export async function takeHead(window: Window): Promise<BlockHead> {
  const records = await takeSize(window);
  const size = await takeSize(window);
  if (size > window.remaining) throw truncated();
  requireBlockSize(size);
  return { records, size };
}

/** Gives the block's stored bytes, which last until the window is next filled, and leaves the window at the next block. */
export async function takeBody(window: Window, { size }: BlockHead, sync: Uint8Array): Promise<Buffer> {
  const bytes = await take(window, size + SYNC_BYTES);
  if (!bytes.subarray(size).equals(sync)) throw damaged('a block does not end with the sync marker');
  return bytes.subarray(0, size);
}

/** Moves the window past the next sync marker, if that ends before `end`. A value could hold the same bytes. */
export async function passMarker(window: Window, sync: Uint8Array, end: number): Promise<boolean> {
  while (window.start + SYNC_BYTES < end) {
    await window.fill(SYNC_BYTES);
    const at = window.bytes.indexOf(sync);
    if (at >= 0) {
      window.drop(at + SYNC_BYTES);
      return window.start < end;
    }
    if (window.bytes.length < SYNC_BYTES) throw truncated();
    window.drop(window.bytes.length - SYNC_BYTES + 1);
  }
  return false;
}
