/** Looks at a file's records: all of them, or windows at its start, at its end and evenly between. */

import pLimit from 'p-limit';
import { KB, MB } from '../../limits.js';
import type { Options } from '../../options.js';
import { RowError } from '../../rows/target.js';
import type { ObjectBytes } from '../bytes.js';
import { blankTarget, type Field, type Sample } from '../format.js';
import { Mode } from './abi.js';
import { type FooterSearch, footerSearch, withoutFooter } from './ending.js';
import { Lookahead, type Piece, rangeText } from './feed.js';
import type { Layout } from './grammar.js';
import { guessStart, pump } from './pump.js';
import { Reader } from './reader.js';
import { remembering, rowVisitor } from './reread.js';
import { HEAD_BYTES, openStart, type Start, type StreamGrammar } from './start.js';

const MAX_WINDOWS = 16;
/** Unless `sample_size` is given, this is all that is read of a larger file whose header names the fields. */
const SPREAD_BYTES = 6 * MB;
let samplesUnderWay = 0;
/** A decompressor takes bytes well ahead of its output, so a sample below this size cannot measure its ratio. */
const RATIO_SAMPLE_BYTES = 4 * MB;
const TYPICAL_RATIO = 5;

interface Seen {
  fields: Field[];
  records: number;
  /** The length of the text that held the records, if the sample stopped before the file's end. */
  bytes?: number;
  /** The file ended. */
  ended: boolean;
  /** The reader lost its way, which in mid-file means that its start was guessed wrongly. */
  broke: boolean;
  whyEmpty?: Sample['whyEmpty'];
}

class Sampler<L extends Layout> {
  constructor(
    readonly object: ObjectBytes,
    readonly grammar: StreamGrammar<L>,
    readonly options: Options,
    readonly start: Start<L>,
    readonly footer: FooterSearch,
  ) {}

  /** With `toEnd`, the text runs to the file's end. */
  async look(text: Lookahead<Piece>, atRecord: boolean, enough: number, toEnd: boolean): Promise<Seen> {
    const { object, grammar, options, start } = this;
    const { layout, charset } = start;
    const { path } = object;
    const reader = new Reader({
      path,
      grammar,
      layout,
      encoding: charset.name,
      target: blankTarget(options),
      mode: Mode.Observe,
      atRecord,
    });
    let ended = false;
    let broken: RowError | undefined;
    let bytes: number | undefined;
    const stopped = (read: number): void => {
      bytes = read;
    };
    try {
      const skip = atRecord ? await guessStart(reader, text, false) : layout.start;
      const rows = toEnd && this.footer !== 0 ? withoutFooter(object, text, skip, this.footer) : text;
      if (skip >= 0) ended = (await pump(reader, rows, { object, skip, enough, stopped })) === undefined;
    } catch (error) {
      if (!(error instanceof RowError)) throw error;
      broken = error;
    } finally {
      await text.close();
    }
    const error = reader.firstError ?? broken;
    const records = reader.wasm.exports.records();
    const seen: Seen = {
      fields: reader.fields(),
      records,
      bytes,
      ended,
      broke: broken !== undefined,
      whyEmpty: error
        ? { sqlstate: error.sqlstate, message: `${path}, line ${error.line + 1}: ${error.message}`, hint: error.hint }
        : records === 0
          ? reader.tracker?.whyEmpty?.(path)
          : undefined,
    };
    reader.wasm.release();
    return seen;
  }

  /** A sample on its own fetches all its windows at once. Many samples share about that many connections. */
  async lookAtAll(offsets: number[], length: number): Promise<Seen[]> {
    if (offsets.length === 0) return [];
    const limit = pLimit(Math.ceil(MAX_WINDOWS / ++samplesUnderWay));
    try {
      return await limit.map(offsets, (offset) => this.#lookAt(offset, length));
    } finally {
      limit.clearQueue();
      samplesUnderWay--;
    }
  }

  #lookAt(offset: number, length: number): Promise<Seen> {
    const start = Math.max(offset - (offset % 2), 2);
    const text = new Lookahead(rangeText(this.object, this.start.charset, start, start + length + 2));
    return this.look(text, true, 2 * length + MB, start + length + 2 >= this.object.size);
  }
}

/** Fields of a header go by position, since it may repeat a name. */
function merge(into: Field[], more: Field[], byPosition: boolean): void {
  const known = new Map(into.map((field) => [field.source, field]));
  for (const [position, field] of more.entries()) {
    const same = byPosition ? into[position] : known.get(field.source);
    if (!same) into.push(field);
    else
      Object.assign(same, {
        kinds: [...new Set([...same.kinds, ...field.kinds])],
        example: same.example ?? field.example,
      });
  }
}

export async function sampleFile<L extends Layout>(
  remote: ObjectBytes,
  grammar: StreamGrammar<L>,
  options: Options,
  budget: number,
): Promise<Sample> {
  const object = grammar.footer ? remembering(remote) : remote;
  const { size, path } = object;
  const values = grammar.samplesValues(options);
  const whole = values && size <= budget;
  const count = Math.min(Math.max(Math.floor(budget / (64 * KB)), 3), MAX_WINDOWS);
  const spread = grammar.hasHeader && !options.given.includes('sample_size') ? Math.min(budget, SPREAD_BYTES) : budget;
  const length = whole ? size : values ? 2 * Math.ceil(spread / count / 2) : HEAD_BYTES;

  const start = await openStart(object, grammar, options, length);
  const visitRows = whole ? rowVisitor(object, grammar, options) : undefined;
  const footer = footerSearch(grammar.footer, start.layout, options, { path, visitRows });
  const sampler = new Sampler(object, grammar, options, start, footer);
  const windows = values && !whole && start.splittable ? count - 1 : 0;
  const enough = whole
    ? Number.POSITIVE_INFINITY
    : start.splittable
      ? 2 * length + MB
      : Math.max(values ? budget : 0, HEAD_BYTES);
  const offsets = Array.from({ length: windows }, (_, index) => Math.floor(((size - length) * (index + 1)) / windows));
  const [first, later] = await Promise.all([
    sampler.look(start.text, false, enough, !start.splittable || size <= length),
    sampler.lookAtAll(offsets, length),
  ]);

  const { fields } = first;
  const known = new Set(fields.map((field) => field.source));
  for (const seen of later) {
    // A window that shares no field with the start has then most likely landed inside a record.
    const astray =
      start.layout.recordsCanNest && known.size > 0 && !seen.fields.some(({ source }) => known.has(source));
    if (!seen.broke && !astray) merge(fields, seen.fields, grammar.hasHeader);
  }
  const unmeasured = start.compression && first.bytes && first.bytes < RATIO_SAMPLE_BYTES ? first.bytes : undefined;
  const taken = unmeasured ? Math.min(unmeasured / TYPICAL_RATIO, start.taken()) : start.taken();
  const share = first.ended ? 1 : Math.min((start.splittable ? length : taken) / size, 1);
  return {
    fields,
    rows: Math.round(first.records / share),
    detected: { encoding: start.charset.name, compression: start.compression ?? 'none', ...start.layout.detected },
    recordPath: start.layout.recordPath,
    whyEmpty: first.whyEmpty,
  };
}
