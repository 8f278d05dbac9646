/** A Delta Lake table, which is a folder with a `_delta_log`. */
import { badArgument } from '../../errors.js';
import type { TableStore } from '../lake/store.js';
import type { Commit, Snapshot, SnapshotChoice, Table } from '../lake/table.js';
import { pinned } from '../pins.js';
import { DataFiles } from './files.js';
import { History } from './history.js';
import { type Log, listLog, listLogFor, requireTable, segmentOf } from './listing.js';
import { firstTimedVersion } from './protocol.js';
import { readHead } from './replay.js';
import { schemaOf } from './schema.js';

/** A version, with the listing that found it if that was done for this request. */
interface Found {
  version: number;
  log?: Log;
}

export class DeltaTable implements Table {
  readonly #store: TableStore;
  /** Ends in a slash. */
  readonly #root: string;

  /** The path may be that of the table or of its log. */
  constructor(store: TableStore, path: string) {
    this.#store = store;
    this.#root = path.replace(/(?<!\/)\/?$/, '/').replace(/\/_delta_log\/$/, '/');
  }

  /** What `find` gave when the statement first asked for `name`. */
  async #pinned(name: string, find: () => Promise<Found>): Promise<Found> {
    let found: Found | undefined;
    const version = await pinned(this.#store.context, `delta ${name}`, async () => {
      found = await find();
      return String(found.version);
    });
    return found ?? { version: Number(version) };
  }

  #current(list: () => Promise<Log>): Promise<Found> {
    return this.#pinned(this.#root, async () => {
      const log = await list();
      requireTable(log, this.#root);
      return { version: log.latest, log };
    });
  }

  /** The whole log, as far as the current version. */
  async #history(): Promise<{ log: Log; history: History }> {
    const [store, root] = [this.#store, this.#root];
    const current = await this.#current(() => listLog(store, root));
    const { version, log = await listLog(store, root, 0, version) } = current;
    const { protocol, metadata } = await readHead(store, root, segmentOf(log, root, version));
    return { log, history: new History(store, root, log, version, firstTimedVersion(protocol, metadata)) };
  }

  async #choose({ id, asOf }: SnapshotChoice): Promise<Found> {
    if (id !== undefined && id < 0) throw badArgument(`version must be 0 or more, not ${id}`);
    if (id !== undefined) return { version: Number(id) };
    if (!asOf) return this.#current(() => listLogFor(this.#store, this.#root));
    return this.#pinned(`as of ${asOf.getTime()} ${this.#root}`, async () => {
      const { log, history } = await this.#history();
      return { version: await history.versionAt(asOf), log };
    });
  }

  async snapshot(choice: SnapshotChoice): Promise<Snapshot> {
    const [store, root] = [this.#store, this.#root];
    const { version, log = await listLogFor(store, root, version) } = await this.#choose(choice);
    const segment = segmentOf(log, root, version);
    const head = await readHead(store, root, segment);
    const schema = schemaOf(root, head);
    const files = new DataFiles(store, root, segment, schema);
    const history = new History(store, root, log, version, firstTimedVersion(head.protocol, head.metadata));
    return {
      id: BigInt(version),
      time: await history.timeOf(version),
      tableId: head.metadata.id ?? undefined,
      store,
      fields: schema.fields,
      matching: schema.matching,
      valuesOverride: true,
      files: (filter) => files.matching(filter),
      totals: () => files.totals(),
    };
  }

  async history(): Promise<Commit[]> {
    return (await this.#history()).history.commits();
  }
}
