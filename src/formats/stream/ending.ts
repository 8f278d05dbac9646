/**
 * Keeps a file's footer from its reader, for a format that has footers.
 *
 * A file that is read in one go has its last bytes held back until it ends. A file that is read in ranges has them
 * fetched beside its first range, and every range then takes the file to end where the footer starts.
 */
import { S3FileError, SQLSTATE } from '../../errors.js';
import { KB, LIMITS, MB } from '../../limits.js';
import type { Options } from '../../options.js';
import type { ObjectBytes } from '../bytes.js';
import { type Charset, decoderFor } from './charset.js';
import { BOUNDARY, type Piece } from './feed.js';
import type { Layout } from './grammar.js';

/** A footer is looked for in this much text at the file's end. */
export const TAIL_BYTES = 32 * KB;

const [LF, CR, SPACE] = [0x0a, 0x0d, 0x20];

export interface FooterDoubt {
  message: string;
  detail: string;
  hint: string;
  /** The line that is meant, counted from the file's start, if it is not the footer's first. */
  line?: number;
}

/** The lines below a file's last row. It must survive structured cloning. */
export interface Footer {
  /** How many of the last lines are left out. Blank lines at the very end do not count. */
  lines: number;
  notice?: string;
  /** A line may or may not be a row, so a scan that gets to the footer stops with these words. */
  doubt?: FooterDoubt;
}

export const NO_FOOTER: Footer = { lines: 0 };

/** Reads the file again, and shows `visit` the cells at `positions` of each row above its last `lines` lines. */
export type RowVisitor = (lines: number, positions: number[], visit: (cells: string[]) => void) => Promise<void>;

export interface Tail {
  path: string;
  /** The file's last lines, with LF between them and no blank ones at the end. */
  text: string;
  /** `text` is all the lines below the header. */
  whole: boolean;
  visitRows?: RowVisitor;
}

/** What a grammar with footers adds. */
export interface FooterRules<L extends Layout> {
  /** The number of the footer's lines, if that is known without looking. */
  knownLines(layout: L): number | undefined;
  find(tail: Tail, layout: L, options: Options): Promise<Footer>;
}

/** How to find one file's footer: by its number of lines, or by looking at its tail. */
export type FooterSearch = number | ((tail: Pick<Tail, 'text' | 'whole'>) => Promise<Footer>);

/** Gives 0 if the file can have no footer. Without `visitRows`, totals go unchecked. */
export function footerSearch<L extends Layout>(
  rules: FooterRules<L> | undefined,
  layout: L,
  options: Options,
  file: Pick<Tail, 'path' | 'visitRows'>,
): FooterSearch {
  if (!rules) return 0;
  return rules.knownLines(layout) ?? ((tail) => rules.find({ ...tail, ...file }, layout, options));
}

function endOfText(bytes: Buffer): number {
  return bytes.findLastIndex((byte) => byte !== LF && byte !== CR && byte !== SPACE) + 1;
}

/** Where the last `count` lines start, or `undefined` if no line break stands before them. */
function startOfLastLines(bytes: Buffer, count: number): number | undefined {
  if (count === 0) return bytes.length;
  for (let at = endOfText(bytes) - 1, found = 0; at >= 0; at--) {
    const isBreak = bytes[at] === LF || (bytes[at] === CR && bytes[at + 1] !== LF);
    if (isBreak && ++found === count) return at + 1;
  }
  return undefined;
}

/** How much of these last bytes the search needs, or `undefined` if it needs more. */
function reachOf(bytes: Buffer, search: FooterSearch): number | undefined {
  if (typeof search !== 'number') return bytes.length > TAIL_BYTES ? TAIL_BYTES + 1 : undefined;
  const start = startOfLastLines(bytes, search);
  if (start !== undefined) return bytes.length - start + 1;
  if (bytes.length <= LIMITS.recordBytes) return undefined;
  throw new S3FileError(
    SQLSTATE.limitExceeded,
    `skip_footer covers more than the limit of ${LIMITS.recordBytes / MB} MB`,
  );
}

/** `bytes` end the file, and are either all that is below its header, or as much as `reachOf` asks for. */
async function footerIn(bytes: Buffer, search: FooterSearch): Promise<{ footer: Footer; start: number }> {
  let footer: Footer;
  if (typeof search === 'number') footer = { lines: search };
  else {
    const whole = bytes.length <= TAIL_BYTES;
    const last = bytes.subarray(-TAIL_BYTES);
    const text = last.toString('utf8', 0, endOfText(last)).replace(/\r\n?/g, '\n');
    footer = await search({ text: whole ? text : text.replace(/^[^\n]*\n?/, ''), whole });
  }
  return { footer, start: startOfLastLines(bytes, footer.lines) ?? 0 };
}

/** Text that runs to the file's end, less the footer. Its first `skip` bytes are above the rows. */
export async function* withoutFooter(
  object: ObjectBytes,
  text: AsyncIterable<Piece>,
  skip: number,
  search: FooterSearch,
  found?: (footer: Footer) => void,
): AsyncGenerator<Piece> {
  let held = Buffer.alloc(0);
  let length = 0;
  let releaseAt = TAIL_BYTES;
  for await (const piece of text) {
    if (piece === BOUNDARY) continue;
    const above = Math.min(skip, piece.length);
    skip -= above;
    if (above > 0) yield piece.subarray(0, above);
    const needed = length + piece.length - above;
    if (length > 2 * TAIL_BYTES) await object.hold?.('footer', 3 * needed);
    if (needed > held.length) held = Buffer.concat([held.subarray(0, length)], needed + Math.max(length, needed >> 2));
    held.set(piece.subarray(above), length);
    length = needed;
    if (length < releaseAt) continue;

    const kept = reachOf(held.subarray(0, length), search) ?? length;
    yield held.subarray(0, length - kept);
    held.copyWithin(0, length - kept, length);
    length = kept;
    releaseAt = kept * 1.5;
  }
  const { footer, start } = await footerIn(held.subarray(0, length), search);
  found?.(footer);
  yield held.subarray(0, start);
}

/** How many stored bytes this UTF-8 came from, in a file that can be split. */
export function storedLength(text: Buffer, { family }: Charset): number {
  return family === 'utf8' ? text.length : text.toString().length * (family === 'single-byte' ? 1 : 2);
}

/** The footer of a file that can be split, and the file's size without it. Its rows start at the stored byte `from`. */
export async function fetchFooter(
  object: ObjectBytes,
  charset: Charset,
  from: number,
  search: FooterSearch,
): Promise<{ footer: Footer; size: number }> {
  const unit = charset.family.startsWith('utf16') ? 2 : 1;
  const size = object.size - (object.size % unit);
  for (let length = (TAIL_BYTES + 4) * unit; ; length *= 4) {
    const first = Math.max(size - length, from);
    if (size - first > 4 * TAIL_BYTES) await object.hold?.('footer', 3 * (size - first));
    const decode = decoderFor(charset);
    const stored = first < size ? await object.slice(first, size) : Buffer.alloc(0);
    const bytes = Buffer.concat([decode(stored), decode(undefined)]);
    if (first > from && reachOf(bytes, search) === undefined) continue;
    const { footer, start } = await footerIn(bytes, search);
    return { footer, size: footer.lines === 0 ? object.size : size - storedLength(bytes.subarray(start), charset) };
  }
}
