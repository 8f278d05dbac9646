/** Packs pieces into files of at most the plan's size, one file at a time, and sends them as they fill. */

import type { Stats } from '../engine/events.js';
import type { FileWriter, Piece } from '../formats/writing/writer.js';
import { pathOf } from '../store/location.js';
import { PART_BYTES, type Upload } from '../store/upload.js';
import type { Backlog } from './backlog.js';
import type { Destination, Written } from './destination.js';

interface OpenFile extends Written {
  folder: string;
  upload: Upload;
  /** What has not been sent. */
  held: Uint8Array[];
  heldBytes: number;
  writer: FileWriter;
  /** The most that its footer will take. */
  footerBytes: number;
}

export class Files {
  readonly written: Written[] = [];
  #file?: OpenFile;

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
    this.#file = { path, folder, upload, writer, rows: 0, bytes: 0, held: [], heldBytes: 0, footerBytes };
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
      if (file.heldBytes === PART_BYTES) await this.#send(file, (body) => file.upload.addPart(body));
      const taken = rest.subarray(0, PART_BYTES - file.heldBytes);
      file.held.push(taken);
      file.heldBytes += taken.length;
      this.requests.gather(file.heldBytes);
      rest = rest.subarray(taken.length);
    }
  }

  async #send(file: OpenFile, request: (body: Buffer) => Promise<void>): Promise<void> {
    const body = Buffer.concat(file.held.splice(0));
    file.heldBytes = 0;
    await this.requests.start(body.length, async () => {
      await request(body);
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
    await this.#send(file, (body) => (inParts ? upload.addPart(body) : destination.store(upload, body)));
    this.written.push({ path, rows, bytes });
    this.stats.files++;
    this.#file = undefined;
  }
}
