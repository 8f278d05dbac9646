/** Reads a file a second time, to check a line that may be a total. Few files need it. */

import { MB } from '../../limits.js';
import type { Options } from '../../options.js';
import { AS_TEXT, type EncodedRows } from '../../rows/copy.js';
import { inMemory, type ObjectBytes } from '../bytes.js';
import { blankTarget } from '../format.js';
import { Mode } from './abi.js';
import { type FooterSearch, type RowVisitor, withoutFooter } from './ending.js';
import type { Layout, Tracker } from './grammar.js';
import { pump } from './pump.js';
import { Reader } from './reader.js';
import { openStart, type StreamGrammar } from './start.js';

const REMEMBERED_BYTES = MB;

/** Wraps a small object so that, once it has been read from start to end, reading it again needs no request. */
export function remembering(object: ObjectBytes): ObjectBytes {
  if (object.size > REMEMBERED_BYTES) return object;
  const chunks: Buffer[] = [];
  let length = 0;
  async function* stream(start: number, end: number, orMore?: boolean): AsyncGenerator<Buffer> {
    if (length === object.size) return yield* inMemory(object, Buffer.concat(chunks)).stream(start, end);
    for await (const chunk of object.stream(start, end, orMore)) {
      if (start === length) {
        chunks.push(Buffer.from(chunk));
        length += chunk.length;
      }
      start += chunk.length;
      yield chunk;
    }
  }
  return { ...object, stream };
}

/** Rows of text columns, encoded as src/rows/copy.ts describes. An invalid row has only NULLs, which become ''. */
function visitBatch(batch: EncodedRows, visit: (cells: string[]) => void): void {
  const bytes = Buffer.from(batch.bytes.buffer, batch.bytes.byteOffset, batch.bytes.length);
  for (let at = 0; at < bytes.length; ) {
    const cells: string[] = [];
    let count = bytes.readInt16BE(at);
    for (at += 2; count > 0; count--) {
      const length = Math.max(bytes.readInt32BE(at), 0) & ~AS_TEXT;
      cells.push(bytes.toString('utf8', at + 4, at + 4 + length));
      at += 4 + length;
    }
    visit(cells);
  }
}

export interface Rereading {
  /** The lines below the last row. */
  footer: FooterSearch;
  positions: number[];
  /** Takes the cells at `positions` of each record in turn. */
  visit(cells: string[]): void;
  tracker?: Tracker;
}

export async function reread<L extends Layout>(
  object: ObjectBytes,
  grammar: StreamGrammar<L>,
  options: Options,
  choose: (layout: L) => Rereading,
): Promise<void> {
  const { layout, charset, text } = await openStart(object, grammar, options, object.size);
  const { footer, positions, visit, tracker = {} } = choose(layout);
  const column = { name: '', type: 'text', typmod: -1, binary: true, used: true, send: true, inferred: false };
  const reader = new Reader({
    path: object.path,
    grammar: { ...grammar, positions: () => positions, tracker: () => tracker },
    layout,
    encoding: charset.name,
    target: { ...blankTarget(options), columns: positions.map(() => column), capture: true },
    mode: Mode.Emit,
    atRecord: false,
  });
  try {
    const send = async (batch: EncodedRows): Promise<void> => visitBatch(batch, visit);
    await pump(reader, withoutFooter(object, text, layout.start, footer), { object, skip: layout.start, send });
  } finally {
    reader.wasm.release();
    await text.close();
  }
}

export function rowVisitor<L extends Layout>(
  object: ObjectBytes,
  grammar: StreamGrammar<L>,
  options: Options,
): RowVisitor {
  return (footer, positions, visit) => reread(object, grammar, options, () => ({ footer, positions, visit }));
}
