/**
 * Makes a Format of a Grammar.
 *
 * A range holds the records that start after its first byte and not after its end. Where the
 * first of them starts is a guess, until the range before has ended at that very place.
 */
import { S3FileError, SQLSTATE } from '../../errors.js';
import { RowError } from '../../rows/target.js';
import type { ObjectBytes } from '../bytes.js';
import type { Format, Opening, Outcome, Sink, Target } from '../format.js';
import { Mode } from './abi.js';
import type { Charset } from './charset.js';
import {
  type Footer,
  type FooterSearch,
  fetchFooter,
  footerSearch,
  NO_FOOTER,
  storedLength,
  TAIL_BYTES,
  withoutFooter,
} from './ending.js';
import { decoded, Lookahead, type Piece, rangeText, storedBytes } from './feed.js';
import type { Layout } from './grammar.js';
import { guessStart, pump } from './pump.js';
import { type Job, Reader, Unsettled } from './reader.js';
import { remembering, rowVisitor } from './reread.js';
import { sampleFile } from './sample.js';
import { openStart, type Start, type StreamGrammar } from './start.js';

interface RangeDetail<L> {
  layout: L;
  charset: Charset;
  footer: Footer;
  /** The file's size without its footer. */
  size: number;
}

/** What one read is to parse. */
interface Stretch {
  object: ObjectBytes;
  text: Lookahead<Piece>;
  /** Where its first record starts, if that is known. */
  skip?: number;
  /** The file's footer, which the text lacks; or how to find it, if the text has it. */
  ending: { footer: Footer } | { search: FooterSearch };
}

const NOTHING: Outcome = { records: 0, lines: 0 };

/** For the read that has reached the file's last row. The footer begins on `line`. */
function reportFooter({ notice, doubt }: Footer, path: string, line: number, sink: Sink): void {
  if (doubt?.line !== undefined)
    throw new S3FileError(SQLSTATE.badFileFormat, `${path}, line ${doubt.line + 1}: ${doubt.message}`, doubt);
  if (doubt) throw new RowError(SQLSTATE.badFileFormat, doubt.message, line, doubt);
  if (notice) sink.notice(notice);
}

async function readText<L extends Layout>(job: Job<L>, stretch: Stretch, sink: Sink): Promise<Outcome> {
  const { object, text, skip: known, ending } = stretch;
  let footer = 'footer' in ending ? ending.footer : NO_FOOTER;
  const found = (last: Footer): void => {
    footer = last;
  };
  let reader: Reader<L> | undefined;
  try {
    // An instance is taken only once there is something to parse.
    await text.peek(0);
    reader = new Reader(job);
    const skip = known ?? (await guessStart(reader, text, true));
    if (known === undefined) sink.guessed(skip);
    if (skip < 0) return NOTHING;
    const rows =
      'search' in ending && ending.search !== 0 ? withoutFooter(object, text, skip, ending.search, found) : text;
    const overrun = await pump(reader, rows, { object, skip, send: (batch) => sink.rows(batch) });
    const { records, line, emptyRows } = reader.wasm.exports;
    if (overrun === undefined && job.mode === Mode.Emit) reportFooter(footer, object.path, line(), sink);
    const tracked = { findings: reader.tracker?.findings?.(), needsRecheck: reader.tracker?.needsRecheck?.() };
    return { records: records(), lines: line(), emptyRows: emptyRows(), overrun, ...tracked };
  } catch (error) {
    if (error instanceof Unsettled) return { records: error.records, lines: 0, unsettled: true };
    throw error;
  } finally {
    reader?.wasm.release();
    await text.close();
  }
}

/** Reads the first range of a file that has more, and meanwhile finds out where its rows end. */
async function readFirstRange<L extends Layout>(
  job: Job<L>,
  object: ObjectBytes,
  { layout, charset, text }: Start<L>,
  search: FooterSearch,
  end: number,
  sink: Sink,
): Promise<Outcome> {
  const divide = async (): Promise<RangeDetail<L>> => {
    const { bytes: aboveRows } = await text.peek(search === 0 ? 0 : layout.start);
    const last =
      search === 0
        ? { footer: NO_FOOTER, size: object.size }
        : await fetchFooter(object, charset, storedLength(aboveRows, charset), search);
    const detail = { layout, charset, ...last };
    sink.divide({ from: end, detail });
    return detail;
  };
  const read = (from: Lookahead<Piece>, footer: Footer): Promise<Outcome> =>
    readText(job, { object, text: from, skip: layout.start, ending: { footer } }, sink);

  const isFarFromFooter = typeof search === 'number' ? search === 0 : end + 3 * TAIL_BYTES < object.size;
  if (isFarFromFooter) {
    const divided = divide();
    // The rows of this range come before any error about the footer.
    divided.catch(() => undefined);
    const outcome = await read(text, NO_FOOTER);
    await divided;
    return outcome;
  }
  const { footer, size } = await divide();
  if (size > end && footer.lines === 0) return read(text, footer);
  await text.close();
  return read(new Lookahead(decoded(storedBytes({ ...object, size }, 0, end), charset, end)), footer);
}

async function open<L extends Layout>(
  remote: ObjectBytes,
  grammar: StreamGrammar<L>,
  target: Target,
  { end, skim }: Opening,
  sink: Sink,
): Promise<Outcome> {
  const object = grammar.footer ? remembering(remote) : remote;
  const { path } = object;
  const start = await openStart(object, grammar, target.options, end);
  const { layout, charset, splittable, text } = start;
  try {
    const mode = skim ? Mode.Skim : Mode.Emit;
    const job = { path, grammar, layout, encoding: charset.name, target, mode, atRecord: false };
    const visitRows = rowVisitor(object, grammar, target.options);
    const search = footerSearch(grammar.footer, layout, target.options, { path, visitRows });
    for (const notice of skim ? [] : (layout.notices ?? [])) sink.notice(notice);
    if (splittable && end < object.size) return await readFirstRange(job, object, start, search, end, sink);
    sink.divide({ parts: [] });
    return skim && !splittable
      ? NOTHING
      : await readText(job, { object, text, skip: layout.start, ending: { search } }, sink);
  } finally {
    await text.close();
  }
}

export function streamFormat<L extends Layout>(grammar: StreamGrammar<L>): Format {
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
    sample: (object, options, budget) => sampleFile(object, grammar, options, budget),
    open: (object, target, opening, sink) => open(object, grammar, target, opening, sink),

    read(object, target, part, sink) {
      const { layout, charset, footer, size } = part.detail as RangeDetail<L>;
      const text = new Lookahead(rangeText({ ...object, size }, charset, part.start, part.end));
      const mode = part.skim ? Mode.Skim : Mode.Emit;
      const job = { path: object.path, grammar, layout, encoding: charset.name, target, mode, atRecord: true };
      return readText(job, { object, text, skip: part.skip, ending: { footer } }, sink);
    },
  };
}
