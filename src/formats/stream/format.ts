/**
 * Makes a Format of a Grammar.
 *
 * A range holds the records that start after its first byte and not after its end. Where the
 * first of them starts is a guess, until the range before has ended at that very place.
 */
import type { Format, Outcome, Sink } from '../format.js';
import { Mode } from './abi.js';
import type { Charset } from './charset.js';
import { Lookahead, type Piece, rangeText } from './feed.js';
import type { Grammar, Layout } from './grammar.js';
import { guessStart, pump } from './pump.js';
import { type Job, Reader, Unsettled } from './reader.js';
import { sampleFile } from './sample.js';
import { openStart } from './start.js';

interface RangeDetail<L> {
  layout: L;
  charset: Charset;
}

const NOTHING: Outcome = { records: 0, lines: 0 };

async function readText<L extends Layout>(
  job: Job<L>,
  text: Lookahead<Piece>,
  known: number | undefined,
  sink: Sink,
): Promise<Outcome> {
  let reader: Reader<L> | undefined;
  try {
    // An instance is taken only once there is something to parse.
    await text.peek(0);
    reader = new Reader(job);
    const skip = known ?? (await guessStart(reader, text, true));
    if (known === undefined) sink.guessed(skip);
    if (skip < 0) return NOTHING;
    const overrun = await pump(reader, text, { skip, send: (batch) => sink.rows(batch) });
    const notice =
      overrun === undefined &&
      job.mode === Mode.Emit &&
      job.grammar.closingNotice?.(job.path, reader.tail(), job.layout);
    if (notice) sink.notice(notice);
    const { records, line, emptyRows } = reader.wasm.exports;
    return { records: records(), lines: line(), emptyRows: emptyRows(), overrun, trail: reader.tracker?.trail() };
  } catch (error) {
    if (error instanceof Unsettled) return { records: error.records, lines: 0, unsettled: true };
    throw error;
  } finally {
    reader?.wasm.release();
    await text.close();
  }
}

export function streamFormat<L extends Layout>(grammar: Grammar<L>): Format {
  const { hasHeader, errors, samplesValues, typeOf, settle, arrange, audit, recordOption } = grammar;
  return {
    unit: 'line',
    hasHeader,
    errors,
    samplesValues,
    typeOf,
    settle,
    arrange,
    recordOption,
    audit,
    sample: (source, options, budget) => sampleFile(source, grammar, options, budget),

    async open(source, target, { end, skim }, sink) {
      const { layout, charset, splittable, text } = await openStart(source, grammar, target.options, end);
      const detail: RangeDetail<L> = { layout, charset };
      sink.divide(splittable && end < source.size ? { from: end, detail } : { parts: [] });
      if (skim && !splittable) return text.close().then(() => NOTHING);
      for (const notice of skim ? [] : (layout.notices ?? [])) sink.notice(notice);
      const mode = skim ? Mode.Skim : Mode.Emit;
      return readText(
        { path: source.path, grammar, layout, encoding: charset.name, target, mode, atRecord: false },
        text,
        layout.start,
        sink,
      );
    },

    read(source, target, part, sink) {
      const { layout, charset } = part.detail as RangeDetail<L>;
      const text = new Lookahead(rangeText(source, charset, part.start, part.end));
      const mode = part.skim ? Mode.Skim : Mode.Emit;
      return readText(
        { path: source.path, grammar, layout, encoding: charset.name, target, mode, atRecord: true },
        text,
        part.skip,
        sink,
      );
    },
  };
}
