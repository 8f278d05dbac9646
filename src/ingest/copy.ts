/** Streams one scan into a table with one COPY, and traces PostgreSQL's errors back to the object and line. */
import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import type { Header, ScanEvent } from '../engine/events.js';
import { S3FileError, SQLSTATE } from '../errors.js';
import { canMisfit, type Misfits } from './misfits.js';
import type { LoadColumn } from './table.js';
import { TextRows } from './text.js';

export interface Copier {
  client: pg.Client;
  /** As SQL. */
  table: string;
  misfits: Misfits;
  onNotice(message: string): void;
}

/** An error arrives some time after its row was sent. This is far more rows than can be sent in that time. */
const REMEMBERED_ROWS = 4_000_000;

/** The file and line that each of the latest rows came from. */
class RowOrigins {
  readonly #batches: { first: number; lines: Uint32Array; place: (line: number) => string }[] = [];
  #rows = 0;

  add(lines: Uint32Array, place: (line: number) => string): void {
    this.#batches.push({ first: this.#rows, lines, place });
    this.#rows += lines.length;
    while (this.#rows - (this.#batches[1]?.first ?? this.#rows) > REMEMBERED_ROWS) this.#batches.shift();
  }

  placeOf(row: number): string | undefined {
    const batch = this.#batches.findLast(({ first }) => first <= row);
    return batch?.place(batch.lines[row - batch.first] ?? 0);
  }
}

async function markMisfits(rows: TextRows, header: Header, columns: LoadColumn[], misfits: Misfits): Promise<void> {
  for (const [field, index] of header.fields.slice(0, header.dataFields).entries()) {
    const column = columns[index];
    if (!column || !canMisfit(column)) continue;
    const values = Array.from({ length: rows.count }, (_, row) => rows.value(row, field));
    const causes = await misfits.among(column, new Set(values.filter((value) => value !== null)));
    for (const [row, value] of causes.size > 0 ? values.entries() : []) {
      const cause = value === null ? undefined : causes.get(value);
      if (cause !== undefined && !rows.causes.has(row)) rows.causes.set(row, cause);
    }
  }
}

/** Finds the row's number in the error's context by its position, since the words depend on the server's language. */
function located(error: pg.DatabaseError, origins: RowOrigins, header: Header, names: string[]): Error {
  const [, line, rest = ''] = /^COPY .+?, \D*(\d+)(.*)/m.exec(error.where ?? '') ?? [];
  const place = line && origins.placeOf(Number(line) - 1);
  if (!place) return error;
  const field = names.findIndex((name) => rest.startsWith(', ') && rest.includes(` ${name}:`));
  const column = field < 0 ? '' : `column "${names[field]}": `;
  return new S3FileError(error.code ?? SQLSTATE.internal, `${place}: ${column}${error.message}`, {
    detail: error.detail,
    hint: header.hints?.[field] || error.hint,
  });
}

/** `columns` are those that the scan was asked for. */
export async function copyScan(copier: Copier, events: AsyncIterable<ScanEvent>, columns: LoadColumn[]): Promise<void> {
  const iterator = events[Symbol.asyncIterator]();
  const scan = { [Symbol.asyncIterator]: () => iterator };
  const { value: first } = await iterator.next();
  const header: Header = first.header;
  const origins = new RowOrigins();
  const names = [...header.fields, header.invalidColumn, header.reasonColumn].flatMap(
    (index) => columns[index ?? -1]?.name ?? [],
  );

  async function* batches(): AsyncGenerator<{ rows: TextRows; place: (line: number) => string }> {
    let path = '';
    for await (const event of scan) {
      if (event.type === 'file') path = event.path;
      if (event.type === 'notice') copier.onNotice(event.message);
      if (event.type !== 'rows') continue;
      const [object, start] = [path, event.line];
      yield {
        rows: new TextRows(event.batch, header),
        place: (line) => `${object}, ${header.unit} ${start + line + 1}`,
      };
    }
  }

  async function* text(): AsyncGenerator<Buffer> {
    for await (const { rows, place } of batches()) {
      if (header.capture) await markMisfits(rows, header, columns, copier.misfits);
      origins.add(rows.lines, place);
      yield rows.toCopyText(place);
    }
  }

  const { client, table } = copier;
  if (names.length === 0) {
    // COPY has no way to say that a row is all defaults.
    for await (const { rows } of batches())
      await client.query(`INSERT INTO ${table} SELECT FROM pg_catalog.generate_series(1, $1::int)`, [rows.count]);
    return;
  }
  const copy = client.query(copyFrom(`COPY ${table} (${names.map(pg.escapeIdentifier).join(', ')}) FROM STDIN`));
  await pipeline(text, copy).catch((error: unknown) => {
    throw error instanceof pg.DatabaseError ? located(error, origins, header, names) : error;
  });
}
