/** Packs pieces into files of at most the plan's size, one file at a time, and sends them as they fill. */

import type { Stats } from '../engine/events.js';
import type { FileWriter, Piece } from '../formats/writing/writer.js';
import { pathOf } from '../store/location.js';
import { PART_BYTES, type Upload } from '../store/upload.js';
import { type Backlog, isMemoryShort } from './backlog.js';
import type { Destination, Written } from './destination.js';

/** A small file is copied out of its part, so that many can be under way without each holding a whole part. */
const COPIED_BODY_BYTES = PART_BYTES / 4;
/** A whole part is made only for more than this. With one for each, a few small exports set off the garbage collector. */
const FIRST_PART_BYTES = PART_BYTES / 64;

interface OpenFile extends Written {
  folder: string;
  upload: Upload;
  writer: FileWriter;
  /** The most that its footer will take. */
  footerBytes: number;
}

export class Files {
  readonly written: Written[] = [];
  #file?: OpenFile;
  /** The open file's next part, and how much of it has been filled. */
  #part: Buffer = Buffer.allocUnsafeSlow(FIRST_PART_BYTES);
  #filled = 0;
  /** A part that has been uploaded. Making a new buffer for each would set off the garbage collector each time. */
  #spare?: Buffer;

  constructor(
    readonly destination: Destination,
    readonly startFile: () => FileWriter,
    readonly requests: Backlog,
    readonly stats: Stats,
  ) {}

  async open(folder: string): Promise<OpenFile> {
    await this.close();
    const upload = this.destination.nextFile(folder, this.requests.signal);
    const path = pathOf(upload.location);
    const writer = this.startFile();
    const footerBytes = writer.emptyFooterBytes;
    this.#file = { path, folder, upload, writer, rows: 0, bytes: 0, footerBytes };
    await this.#append(this.#file, writer.header);
    return this.#file;
  }

  async add(folder: string, piece: Piece): Promise<void> {
    const footerBytes = piece.footer?.bytes ?? 0;
    let file = this.#file;
    const room = file?.folder === folder ? this.destination.plan.maxFileBytes - file.bytes - file.footerBytes : 0;
    if (!file || piece.bytes.length + footerBytes > room) file = await this.open(folder);
    file.rows += piece.rows;
    file.footerBytes += footerBytes;
    await this.#append(file, await file.writer.add(piece));
  }

  async #append(file: OpenFile, bytes: Uint8Array): Promise<void> {
    file.bytes += bytes.length;
    for (let rest = bytes; rest.length > 0; ) {
      if (this.#filled === PART_BYTES) await this.#send((body) => file.upload.addPart(body));
      const taken = rest.subarray(0, PART_BYTES - this.#filled);
      if (this.#filled + taken.length > this.#part.length) this.#growPart();
      this.#part.set(taken, this.#filled);
      this.#filled += taken.length;
      this.requests.gather(this.#filled);
      rest = rest.subarray(taken.length);
    }
  }

  #growPart(): void {
    const first = this.#part;
    this.#part = Buffer.allocUnsafeSlow(PART_BYTES);
    first.copy(this.#part, 0, 0, this.#filled);
  }

  /** Uploads what has been filled of the part, and starts the next. */
  async #send(request: (body: Buffer) => Promise<void>): Promise<void> {
    const part = this.#part;
    const filled = part.subarray(0, this.#filled);
    const isCopied = filled.length <= COPIED_BODY_BYTES;
    const body = isCopied ? Buffer.from(filled) : filled;
    this.#filled = 0;
    if (!isCopied) {
      this.#part = this.#spare ?? Buffer.allocUnsafeSlow(PART_BYTES);
      this.#spare = undefined;
    }
    await this.requests.start(isCopied ? body.length : PART_BYTES, async () => {
      await request(body);
      if (!isCopied && !isMemoryShort()) this.#spare = part;
      this.stats.bytes += body.length;
      this.stats.bytesDone = this.stats.bytes;
    });
  }

  async close(): Promise<void> {
    const file = this.#file;
    if (!file) return;
    const { destination } = this;
    await this.#append(file, await file.writer.end());
    const { upload, path, rows, bytes } = file;
    const inParts = upload.isMultipart || destination.holdsBack;
    await this.#send((body) => (inParts ? upload.addPart(body) : destination.store(upload, body)));
    this.written.push({ path, rows, bytes });
    this.stats.files++;
    this.#file = undefined;
  }
}
