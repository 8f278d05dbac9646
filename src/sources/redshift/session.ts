/**
 * One connection to Redshift, or to a PostgreSQL in its place. It serves one request, and is never reused.
 *
 * node-postgres has no public way to contain a fault in its parser or to leave out its environment variables. So two of
 * its internal methods are overridden here, and package.json pins its exact version.
 */

import { EventEmitter } from 'node:events';
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ConnectionOptions } from 'node:tls';
import pg from 'pg';
import { messageOf, quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { AS_SENT, type Row } from '../../postgres/text-rows.js';
import type { Dialect } from '../../postgres/tokens.js';
import { TIMEOUT_MS } from '../../store/failures.js';
import type { Server } from './request.js';

const CANCEL_REQUEST = 80877102;
const CANCEL_EVERY_MS = 250;
/** Less than the time that a stopping sidecar leaves for cleaning up. */
const CANCEL_WAIT_MS = 3000;

const UNKNOWN_SETTING = '42704';
const INTERVAL_STYLE = "intervalstyle TO 'postgres'";
const MOMENTS = ["timezone TO 'UTC'", "datestyle TO 'ISO'", INTERVAL_STYLE];

/** No default of the server's or the user's may change a value. UNLOAD writes a timestamptz without its zone. */
const SETTINGS: Record<Dialect, string[]> = {
  redshift: [...MOMENTS, 'extra_float_digits TO 2'],
  postgresql: [...MOMENTS, 'extra_float_digits TO 3', "bytea_output TO 'hex'", 'standard_conforming_strings TO on'],
};

const TLS: Record<Server['sslmode'], ConnectionOptions | false> = {
  'verify-full': { rejectUnauthorized: true },
  'verify-ca': { rejectUnauthorized: true, checkServerIdentity: () => undefined },
  require: { rejectUnauthorized: false },
  disable: false,
};

/**
 * node-postgres throws, where nothing can catch it, at a message that it does not expect. That must end only the
 * connection.
 */
function containFaults(connection: pg.Connection): void {
  const own = connection as pg.Connection & { attachListeners(stream: EventEmitter): void };
  const attach = own.attachListeners.bind(own);
  own.attachListeners = (stream: Socket) => {
    const relay = new EventEmitter();
    attach(relay);
    stream.on('data', (chunk) => {
      try {
        relay.emit('data', chunk);
      } catch (error) {
        stream.destroy(error as Error);
      }
    });
  };
}

class Client extends pg.Client {
  declare processID: number;
  declare secretKey: number;

  /** Keeps the sidecar's PGOPTIONS and PGREPLICATION out. */
  getStartupConf(): Record<string, string | undefined> {
    return { user: this.user, database: this.database, application_name: 's3file' };
  }
}

export class Session {
  dialect: Dialect = 'postgresql';
  readonly #client: Client;
  readonly #onAbort = (): void => void this.close();
  #passwordAsked = false;
  #connected = false;
  /** Settles when the server has finished the current statement. */
  #running?: Promise<void>;
  #isPaused = (): boolean => false;
  #closed?: Promise<void>;

  private constructor(
    readonly server: Server,
    readonly signal: AbortSignal,
  ) {
    const { host, port, dbname: database, user, sslmode } = server;
    const password = (): string => {
      this.#passwordAsked = true;
      return server.password;
    };
    const transport = { ssl: TLS[sslmode], sslnegotiation: 'postgres' as const, keepAliveInitialDelayMillis: 30_000 };
    this.#client = new Client({ host, port, database, user, password, keepAlive: true, ...transport });
    // A lost connection also fails the statement that is running, or the next. Without a listener, this event would end
    // the process.
    this.#client.on('error', () => {});
    containFaults(this.#client.connection);
    signal.addEventListener('abort', this.#onAbort);
  }

  /** The session starts out in a transaction, which is never committed. */
  static async open(server: Server, signal: AbortSignal): Promise<Session> {
    signal.throwIfAborted();
    const session = new Session(server, signal);
    const silent = new Error(`no answer within ${TIMEOUT_MS / 1000} seconds`);
    const timer = setTimeout(() => session.#client.connection.stream.destroy(silent), TIMEOUT_MS);
    try {
      await session.#start();
      return session;
    } catch (error) {
      await session.close();
      throw session.failure(error);
    } finally {
      clearTimeout(timer);
    }
  }

  async #start(): Promise<void> {
    await this.#client.connect();
    this.#connected = true;
    if (!this.#passwordAsked && !this.server.may_be_trusted) {
      throw new S3FileError(SQLSTATE.insufficientPrivilege, `${this.label} did not ask for the password`, {
        hint: 'Only a superuser may rely on a server that trusts the sidecar. Have it require passwords.',
      });
    }
    const [[version] = []] = await this.query('SELECT version()');
    if (version?.includes('Redshift')) this.dialect = 'redshift';
    for (const setting of SETTINGS[this.dialect]) {
      await this.query(`SET ${setting}`).catch((error: S3FileError) => {
        // A Redshift from before its interval types has no intervalstyle.
        if (error.sqlstate !== UNKNOWN_SETTING || setting !== INTERVAL_STYLE) throw error;
      });
    }
    // In a read-only transaction, Redshift refuses UNLOAD, external tables, datashares and late-binding views.
    await this.query(this.dialect === 'redshift' ? 'BEGIN' : 'BEGIN READ ONLY');
  }

  get label(): string {
    return `server ${quoted(this.server.name)}`;
  }

  /** The error to show for whatever went wrong on this connection. */
  failure(error: unknown): S3FileError {
    if (error instanceof S3FileError) return error;
    if (error instanceof pg.DatabaseError) {
      // A code in 57P would tell the client that its own server is shutting down, so it is not passed on.
      const sqlstate = !error.code || error.code.startsWith('57P') ? SQLSTATE.connectionFailure : error.code;
      return new S3FileError(sqlstate, `${this.label}: ${error.message}`, { detail: error.detail, hint: error.hint });
    }
    const cause = messageOf(error);
    if (this.#connected)
      return new S3FileError(SQLSTATE.connectionFailure, `lost the connection to ${this.label}: ${cause}`);
    return new S3FileError(SQLSTATE.connectionFailure, `could not connect to ${this.label}: ${cause}`, {
      hint: /certificate|SSL/.test(cause)
        ? "Check sslmode. The sidecar's NODE_EXTRA_CA_CERTS can name the certificate of a private authority."
        : 'Check host and port, and that the sidecar can reach them.',
    });
  }

  /**
   * Starts a statement, which closing the session cancels. `start` settles once the server is done
   * with it. A statement that is paused between fetches needs no cancelling, and would ignore it.
   */
  async run<T>(start: (client: pg.Client) => Promise<T>, isPaused = (): boolean => false): Promise<T> {
    this.signal.throwIfAborted();
    this.#isPaused = isPaused;
    // A cursor that has had its last row ignores a lost connection, and would wait forever.
    let onLost: (error: Error) => void;
    const result = new Promise<T>((resolve, reject) => {
      onLost = reject;
      start(this.#client.on('error', onLost)).then(resolve, reject);
    });
    const ended = (): void => {
      this.#client.off('error', onLost);
      this.#running = undefined;
    };
    this.#running = result.then(ended, ended);
    return result.catch((error: unknown) => Promise.reject(this.failure(error)));
  }

  async query(text: string): Promise<Row[]> {
    return (await this.run((client) => client.query<Row>({ text, ...AS_SENT }))).rows;
  }

  /** The columns of a query. It is parsed and described, but never bound, so it cannot run. */
  describe(text: string): Promise<pg.FieldDef[]> {
    let found: pg.FieldDef[] = [];
    return this.run(
      (client) =>
        new Promise((resolve, reject) => {
          client.query({
            submit(connection: pg.Connection) {
              connection.parse({ name: '', text, types: [] }, true);
              connection.describe({ type: 'S', name: '' }, true);
              connection.sync();
            },
            handleRowDescription({ fields }: { fields: pg.FieldDef[] }) {
              found = fields;
            },
            handleReadyForQuery: () => resolve(found),
            handleError: reject,
          } as pg.Submittable);
        }),
    );
  }

  /**
   * A busy server does not notice that its client has gone, so the cancel goes over a second connection. Resolves once
   * it is delivered.
   */
  #cancel(): Promise<unknown> {
    const request = Buffer.alloc(16);
    const { processID, secretKey } = this.#client;
    for (const [at, word] of [16, CANCEL_REQUEST, processID, secretKey].entries()) request.writeInt32BE(word, 4 * at);
    const socket = connect({ host: this.server.host, port: this.server.port, timeout: CANCEL_WAIT_MS });
    socket.on('error', () => {}).on('timeout', () => socket.destroy());
    socket.resume().end(request);
    return new Promise((resolve) => socket.on('close', resolve));
  }

  async #close(): Promise<void> {
    this.signal.removeEventListener('abort', this.#onAbort);
    // A request that arrives before the statement does is ignored, so it is repeated.
    for (const deadline = Date.now() + CANCEL_WAIT_MS; this.#running && !this.#isPaused() && Date.now() < deadline; ) {
      await this.#cancel();
      await Promise.race([this.#running, sleep(CANCEL_EVERY_MS)]);
    }
    if (this.#connected) void this.#client.end();
    this.#client.connection.stream.destroy();
  }

  /** Resolves when the server has stopped what it was running, so that an UNLOAD writes nothing more. */
  close(): Promise<void> {
    this.#closed ??= this.#close();
    return this.#closed;
  }
}

export async function withSession<T>(
  server: Server,
  signal: AbortSignal,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const session = await Session.open(server, signal);
  return work(session).finally(() => session.close());
}
