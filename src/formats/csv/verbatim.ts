/** Reads a file for PostgreSQL's own COPY to parse: it is only unpacked, and cut into rows of one bytea. */
import { KB, MB } from '../../limits.js';
import { copies, type ObjectBytes } from '../bytes.js';
import { sniffCompression, unpack } from '../compression/unpack.js';
import type { Format, Outcome, Part, Sink } from '../format.js';
import { Lookahead, storedBytes } from '../stream/feed.js';
import { refuseUnreadable } from '../stream/unreadable.js';

declare module '../../options.js' {
  interface Options {
    /** The scan wants the files' bytes, and not their records. */
    verbatim?: boolean;
  }
}

/** A task that is run again must give the same rows, so their size does not depend on how the bytes arrive. */
const ROW_BYTES = 128 * KB;
/** A count of fields and the field's length. */
const HEAD_BYTES = 6;
const PART_BYTES = 4 * MB;

async function send(chunks: AsyncIterable<Uint8Array>, sink: Sink, most = Number.POSITIVE_INFINITY): Promise<Outcome> {
  const row = Buffer.allocUnsafe(HEAD_BYTES + ROW_BYTES);
  let filled = 0;
  let left = most;
  const flush = (): Promise<void> => {
    row.writeInt16BE(1);
    row.writeInt32BE(filled, 2);
    const bytes = row.subarray(0, HEAD_BYTES + filled);
    filled = 0;
    return sink.rows({ bytes, rows: 1 });
  };
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length && left > 0; ) {
      const taken = chunk.subarray(at, at + Math.min(ROW_BYTES - filled, left));
      row.set(taken, HEAD_BYTES + filled);
      at += taken.length;
      filled += taken.length;
      left -= taken.length;
      if (filled === ROW_BYTES) await flush();
    }
    if (left === 0) break;
  }
  if (filled > 0) await flush();
  return { records: 0, lines: 0 };
}

function partsFrom(offset: number, { size }: ObjectBytes): Part[] {
  return Array.from({ length: Math.ceil((size - offset) / PART_BYTES) }, (_, index) => {
    const start = offset + index * PART_BYTES;
    return { start, end: Math.min(start + PART_BYTES, size), detail: undefined };
  });
}

export const verbatim: Pick<Format, 'open' | 'read'> = {
  async open(object, { options }, { end }, sink) {
    const stored = new Lookahead(storedBytes(object, 0, end));
    let plain = stored;
    try {
      const { bytes: magic } = await stored.peek(32);
      const named = options.compression === 'none' || object.size === 0 ? undefined : options.compression;
      const compression = named === 'auto' ? sniffCompression(magic, object.path) : named;
      if (compression) plain = new Lookahead(unpack(compression, copies(stored), object));
      if (named) refuseUnreadable((await plain.peek(KB)).bytes, object.path);
      const isDivided = !compression && end < object.size && !object.sequential();
      sink.divide({ parts: isDivided ? partsFrom(end, object) : [] });
      return await send(plain, sink, isDivided ? end : undefined);
    } finally {
      await plain.close();
      await stored.close();
    }
  },

  read: (object, _, { start, end }, sink) => send(object.stream(start, end), sink),
};
