/** What `load` and `unload` share: connections, the progress line, signals, and the wording of failures. */
import { setMaxListeners } from 'node:events';
import { constants } from 'node:os';
import pg from 'pg';
import { messageOf, reportOf, S3FileError, SQLSTATE } from '../errors.js';
import { MB } from '../limits.js';
import { connectDatabase } from './database.js';
import { withFlags } from './flags.js';
import { createProgress } from './progress.js';

export interface Transfer {
  signal: AbortSignal;
  connect(): Promise<pg.Client>;
  notice(message: string): void;
  /** Commits. From here on a signal does not close the connection, since that would leave the outcome unknown. */
  commit(client: pg.Client): Promise<void>;
}

/** What the progress line says, and how far its bar is. */
export type Status = () => { rows: number; bytes: number; fraction: number };

const REDRAW_MS = 100;

export const amounts = (rows: number, bytes: number): string =>
  `${rows.toLocaleString('en')} ${rows === 1 ? 'row' : 'rows'}, ${(bytes / MB).toFixed(1)} MB`;

function lostConnection(error: unknown, detail?: string): S3FileError {
  const message = `lost the connection to PostgreSQL: ${messageOf(error)}`;
  return new S3FileError(SQLSTATE.connectionFailure, message, { detail });
}

/** The server is ending the session, as after pg_terminate_backend. */
const isShutdown = ({ code }: pg.DatabaseError): boolean => code?.startsWith('57P') ?? false;

function forTerminal(error: unknown): S3FileError {
  const report =
    error instanceof pg.DatabaseError
      ? { ...error, message: error.message, sqlstate: error.code ?? SQLSTATE.internal }
      : reportOf(error);
  return S3FileError.from({ ...report, hint: report.hint && withFlags(report.hint) });
}

/**
 * Runs `work` and prints its result. If its signal aborts, `work` must undo what it did. The signal is always aborted
 * before this returns. A second SIGINT or SIGTERM ends the process at once.
 */
export async function runTransfer(
  url: string | undefined,
  status: Status,
  work: (transfer: Transfer) => Promise<string>,
): Promise<void> {
  const progress = createProgress();
  const stop = new AbortController();
  const clients: pg.Client[] = [];
  let signalled: NodeJS.Signals | undefined;
  setMaxListeners(0, stop.signal);

  const notice = (message: string): void => {
    progress.clear();
    console.error(`s3file: ${message}`);
  };
  const draw = (): void => {
    const { rows, bytes, fraction } = status();
    progress.update(amounts(rows, bytes), fraction);
  };

  async function connect(): Promise<pg.Client> {
    const client = await connectDatabase(url);
    clients.push(client.on('notice', ({ message = '' }) => notice(message)));
    // A COPY or a cursor that is waiting for us would not notice by itself.
    client.on('error', (error) => stop.abort(lostConnection(error)));
    stop.signal.throwIfAborted();
    // Without this, a server goes on with a long query after we have gone. Old ones lack the setting.
    await client.query("SET client_connection_check_interval = '500ms'").catch(() => {});
    return client;
  }

  const disconnect = (): Promise<unknown> => Promise.allSettled(clients.splice(0).map((client) => client.end()));
  stop.signal.addEventListener('abort', disconnect);
  const onSignal = (name: NodeJS.Signals): void => {
    signalled = name;
    stop.abort(new S3FileError(SQLSTATE.shutdown, `stopped by ${name}`));
  };
  process.once('SIGINT', onSignal).once('SIGTERM', onSignal);

  async function commit(client: pg.Client): Promise<void> {
    stop.signal.throwIfAborted();
    stop.signal.removeEventListener('abort', disconnect);
    await client.query('COMMIT').catch((error: unknown) => {
      if (error instanceof pg.DatabaseError && !isShutdown(error)) throw error;
      throw lostConnection(
        error,
        'It was lost during COMMIT. Check whether the rows are there before loading them again.',
      );
    });
  }

  const timer = setInterval(draw, REDRAW_MS);
  draw();
  try {
    const summary = await work({ signal: stop.signal, connect, notice, commit }).finally(() => {
      clearInterval(timer);
      progress.clear();
    });
    if (summary) console.log(summary);
  } catch (error) {
    const cause =
      error instanceof S3FileError || error instanceof pg.DatabaseError ? error : (stop.signal.reason ?? error);
    if (!signalled) throw forTerminal(cause);
    const { message, detail } = forTerminal(cause);
    notice([message, detail].filter(Boolean).join('\n'));
    process.exitCode = 128 + constants.signals[signalled];
  } finally {
    process.off('SIGINT', onSignal).off('SIGTERM', onSignal);
    const closing = disconnect();
    // A COPY can fail while its scan is still waiting for S3. The scan must stop before the caller ends its threads.
    stop.abort();
    await closing;
  }
}
