/** The parallel way: Redshift writes Parquet under a fresh prefix, the file scan reads it, and it is deleted. */
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import type { Context, ScanEvent } from '../../engine/events.js';
import { messageOf, S3FileError, SQLSTATE } from '../../errors.js';
import { type Location, parsePath, pathOf, requireInScope } from '../../store/location.js';
import { Store } from '../../store/store.js';
import { deleteObject } from '../../store/write.js';
import { scanFiles } from '../files/index.js';
import type { InputFile } from '../files/listing/input.js';
import { readManifest } from '../files/listing/manifest.js';
import type { RemotePlan } from './plan.js';
import type { UnloadSettings } from './request.js';
import type { Session } from './session.js';
import { literal } from './sql.js';

const byNumber = new Intl.Collator('en', { numeric: true });

const wrong = (message: string): S3FileError => new S3FileError(SQLSTATE.badFileFormat, message);

export class Unload {
  readonly #store: Store;
  /** Nothing outside it is read or deleted. */
  readonly #prefix: Location;
  readonly #manifest: Location;
  /** What is known to have been written, for credentials that may not list. */
  #written: Location[] = [];
  #removed?: Promise<string | undefined>;

  constructor(
    readonly settings: UnloadSettings,
    readonly plan: RemotePlan,
  ) {
    this.#store = Store.open(settings.store);
    this.#prefix = parsePath(`${settings.location}s3file-${randomUUID()}/`);
    this.#manifest = { ...this.#prefix, key: `${this.#prefix.key}manifest` };
    // Redshift writes under a role of its own, which no scope holds back.
    requireInScope(this.#prefix, settings.store.scope);
  }

  #statement(): string {
    const { iam_role: role, region, megabytes } = this.settings;
    const text = (value: string): string => literal(value, 'redshift');
    return [
      `UNLOAD (${text(this.plan.unloadSql)}) TO ${text(pathOf(this.#prefix))}`,
      `IAM_ROLE ${role.toLowerCase() === 'default' ? 'default' : text(role)}`,
      `FORMAT PARQUET MANIFEST VERBOSE MAXFILESIZE ${megabytes} MB`,
      ...(this.plan.ordered ? ['PARALLEL OFF'] : []),
      ...(region ? [`REGION ${text(region)}`] : []),
    ].join(' ');
  }

  /** Returns the number of rows that Redshift says it wrote. The session is not needed after it. */
  async write(session: Session): Promise<number> {
    await session.query(this.#statement());
    const [[count] = []] = await session.query('SELECT pg_last_unload_count()');
    if (!/^\d+$/.test(count ?? '')) throw wrong(`${session.label} gave no count of the unloaded rows`);
    return Number(count);
  }

  async #files(count: number, signal: AbortSignal): Promise<InputFile[]> {
    const path = pathOf(this.#manifest);
    const manifest = await this.#store.find(this.#manifest, signal).catch((error: unknown) => {
      // Without the right to list, a missing object is refused.
      if (count > 0 || !(error instanceof S3FileError) || error.sqlstate !== SQLSTATE.insufficientPrivilege)
        throw error;
    });
    if (!manifest) {
      if (count > 0) throw wrong(`Redshift counted ${count} rows, but there is no ${path}`);
      return [];
    }
    this.#written = [manifest];
    const files = await readManifest(this.#store, manifest, signal, pathOf(this.#prefix));
    this.#written.push(...files);
    const listed = files.reduce((sum, { records }) => sum + (records ?? Number.NaN), 0);
    if (listed !== count) throw wrong(`Redshift counted ${count} rows, but ${path} lists ${listed}`);
    if (new Set(files.map(({ key }) => key)).size < files.length) throw wrong(`${path} lists a file twice`);
    return files.sort((a, b) => byNumber.compare(a.key, b.key));
  }

  /** The scan holds each file to its count in the manifest. Its header is left out. */
  async *read(count: number, context: Context): AsyncGenerator<ScanEvent> {
    const files = await this.#files(count, context.signal);
    const path = pathOf(this.#prefix);
    // UNLOAD writes a timestamptz without its zone.
    const columns = this.plan.fields.map(({ column, name }) => ({ ...column, name, storedInUtc: true }));
    const place = { store: this.settings.store, path, format: 'parquet' };
    for await (const event of scanFiles(place, files, { columns }, context)) if (event.type !== 'header') yield event;
  }

  async #remove(): Promise<void> {
    const keys = new Set(this.#written.map(({ key }) => key));
    try {
      for await (const { objects } of this.#store.list(this.#prefix))
        for (const { key } of objects) if (key.startsWith(this.#prefix.key)) keys.add(key);
    } finally {
      await pLimit(32).map(keys, (key) => deleteObject(this.#store, { ...this.#prefix, key }));
    }
  }

  /** Never throws, since the rows are right all the same: it resolves to a warning instead. */
  remove(): Promise<string | undefined> {
    this.#removed ??= this.#remove().then(
      () => undefined,
      (error: unknown) => `files may be left under ${pathOf(this.#prefix)}: ${messageOf(error)}`,
    );
    return this.#removed;
  }
}
