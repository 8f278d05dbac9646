import pg from 'pg';
import { badArgument, messageOf, S3FileError, SQLSTATE } from '../errors.js';

const CONNECT_TIMEOUT_SECONDS = 30;
/** After this much silence, TCP checks that the server is still there. A failover may close no connection. */
const KEEP_ALIVE_MS = 30_000;

/** Connects to `--database`. What the URL leaves open, or all of it without one, comes from the PG* variables. */
export async function connectDatabase(url: string | undefined): Promise<pg.Client> {
  const client = clientFor(url);
  // A lost connection also fails the query that is running, or the next. With no listener, this event would end the process.
  client.on('error', () => {});
  try {
    await client.connect();
    return client;
  } catch (error) {
    await client.end();
    throw new S3FileError(SQLSTATE.connectionFailure, `could not connect to PostgreSQL: ${messageOf(error)}`, {
      hint: 'Check --database, or PGHOST, PGPORT, PGUSER, PGPASSWORD and PGDATABASE.',
    });
  }
}

/** No message quotes the URL, since it may hold a password. */
function clientFor(url: string | undefined): pg.Client {
  const hint = 'Write it as postgresql://user:password@host:5432/name, with special characters percent-encoded.';
  if (url !== undefined && !/^postgres(ql)?:\/\//.test(url)) {
    throw badArgument('--database is not a PostgreSQL URL', hint);
  }
  try {
    return new pg.Client({
      connectionString: url,
      fallback_application_name: 's3file',
      keepAlive: true,
      keepAliveInitialDelayMillis: KEEP_ALIVE_MS,
      connectionTimeoutMillis: Number(process.env.PGCONNECT_TIMEOUT ?? CONNECT_TIMEOUT_SECONDS) * 1000,
    });
  } catch (error) {
    throw badArgument(`--database cannot be used: ${messageOf(error)}`, hint);
  }
}
