/**
 * Avro. A large file is cut into ranges, each of which has the blocks that start in it. A range guesses its first block
 * by looking for the sync marker, and the scan proves the guess as it does for text.
 *
 * container.ts finds the blocks, codecs.ts decompresses them, and rows.ts fills column batches from their records.
 */
import { KB } from '../../limits.js';
import type { Options } from '../../options.js';
import type { ObjectBytes } from '../bytes.js';
import type { Format, Outcome, Sink, Target } from '../format.js';
import { typeOf } from '../parquet/types.js';
import { requireFormat } from '../sniff.js';
import { codecNamed } from './codecs.js';
import { type Header, passMarker, SYNC_BYTES, takeBody, takeHead, takeHeader } from './container.js';
import { explain, Unreadable } from './faults.js';
import { sampledFields } from './fields.js';
import { RowReader } from './rows.js';
import { parseSchema } from './schema.js';
import { fieldsOf } from './types.js';
import { Window } from './window.js';

/** What a range needs of the header. */
type Layout = Omit<Header, 'metadata'>;

const SAMPLED_BYTES = 64 * KB;
const NOTHING: Outcome = { records: 0, lines: 0 };

async function withWindow<Result>(
  source: ObjectBytes,
  start: number,
  end: number,
  use: (window: Window) => Promise<Result>,
): Promise<Result> {
  const window = new Window(source, start, end);
  try {
    return await use(window);
  } catch (error) {
    throw explain(error, source.path);
  } finally {
    await window.close();
  }
}

async function layoutOf(window: Window, path: string, options: Options): Promise<Layout> {
  await window.fill(KB);
  requireFormat('avro', path, window.bytes, window.bytes.length === window.remaining, options);
  const { schema, codec, sync } = await takeHeader(window);
  return { schema, codec, sync };
}

/** Reads the blocks that start before `end`. With no target, it only counts their records. */
async function readBlocks(
  source: ObjectBytes,
  window: Window,
  layout: Layout,
  end: number,
  target: Target | undefined,
  sink: Sink,
): Promise<Outcome> {
  const decompress = codecNamed(layout.codec);
  const reader = target && new RowReader(source, target, fieldsOf(parseSchema(layout.schema)), sink);
  let records = 0;
  let blockStart = window.start;
  try {
    if (reader && !(await reader.prepare())) return { ...NOTHING, unsettled: true };
    for (; blockStart < end; blockStart = window.start) {
      const head = await takeHead(window);
      const stored = await takeBody(window, head, layout.sync);
      await reader?.read(await decompress(stored, source), head.records, records);
      records += head.records;
      source.checkpoint?.();
    }
    await reader?.finish();
  } catch (error) {
    if (error instanceof Unreadable) await reader?.abandon();
    throw explain(error, source.path, blockStart);
  } finally {
    reader?.close();
  }
  return { records, lines: records, overrun: window.remaining > 0 ? window.start - end : undefined };
}

export const avro: Format = {
  unit: 'row',
  hasHeader: true,
  samplesValues: () => false,
  typeOf,

  sample: (source, options) =>
    withWindow(source, 0, SAMPLED_BYTES, async (window) => {
      const { schema, codec, sync } = await layoutOf(window, source.path, options);
      const fields = fieldsOf(parseSchema(schema));
      const decompress = codecNamed(codec);
      const { remaining } = window;
      const head = remaining > 0 ? await takeHead(window) : { records: 0, size: 0 };
      const firstBlockBytes = remaining - window.remaining + head.size + SYNC_BYTES;
      const isCheap = head.records > 0 && head.size <= SAMPLED_BYTES;
      const block = isCheap ? await decompress(await takeBody(window, head, sync), source) : undefined;
      return {
        fields: sampledFields(fields, block),
        detected: { codec },
        rows: Math.round((head.records * remaining) / firstBlockBytes),
      };
    }),

  open: (source, target, { end, skim }, sink) =>
    withWindow(source, 0, end, async (window) => {
      const layout = await layoutOf(window, source.path, target.options);
      const isDivided = end < source.size && !source.sequential();
      sink.divide(isDivided ? { from: end, detail: layout } : { parts: [] });
      if (skim && !isDivided) return NOTHING;
      return readBlocks(source, window, layout, isDivided ? end : source.size, skim ? undefined : target, sink);
    }),

  read(source, target, { start, end, skip: known, skim, detail }, sink) {
    const layout = detail as Layout;
    // The marker before the range's first block may begin before the range.
    const from = known === undefined ? Math.max(start - SYNC_BYTES, 0) : start + known;
    return withWindow(source, from, end, async (window) => {
      if (known === undefined) {
        const found = await passMarker(window, layout.sync, end);
        sink.guessed(found ? window.start - start : -1);
        if (!found) return NOTHING;
      }
      return readBlocks(source, window, layout, end, skim ? undefined : target, sink);
    });
  },
};
