/**
 * What `s3file check` tries. A database that has the extension reads through its sidecar, so s3file.check is called
 * there. Otherwise files are read by `s3file load`, with this process's own AWS settings, so those are checked.
 */
import type pg from 'pg';
import { type Finding, failed, ok, skipped } from '../check/finding.js';
import { checkStore } from '../check/index.js';
import { Engine } from '../engine/engine.js';
import { newStats } from '../engine/events.js';
import { badArgument } from '../errors.js';
import { connectDatabase } from './database.js';

export interface Row extends Finding {
  step: string;
}

interface Wanted {
  path?: string;
  server?: string;
  usesDatabase: boolean;
  url?: string;
}

const OWN_SETTINGS = "The steps below use this shell's AWS settings, as s3file load does.";

const ABOUT = `SELECT current_database() AS name, current_user AS role,
  (SELECT extversion FROM pg_catalog.pg_extension WHERE extname = 's3file') AS version`;

/** Undefined `rows` means that the database lacks the extension. */
async function askDatabase(client: pg.Client, { path, server }: Wanted): Promise<{ found: Finding; rows?: Row[] }> {
  const [{ name, role, version }] = (await client.query(ABOUT)).rows;
  const connected = `Connected to "${name}" as "${role}".`;
  if (version === null) return { found: ok(`${connected} It lacks the extension.`) };
  try {
    const { rows } = await client.query('SELECT * FROM s3file.check($1, $2)', [path, server]);
    return { found: ok(`${connected} The steps below are those of s3file.check there.`), rows };
  } catch (error) {
    // PostgreSQL's own hint for a missing function is about casts.
    const { detail } = failed(error, '');
    const hint = `It has s3file ${version}. Install this version there, run ALTER EXTENSION s3file UPDATE, and see that the role may execute s3file.check.`;
    return { found: { status: 'failed', detail: `${connected} ${detail}`, hint }, rows: [] };
  }
}

async function checkDatabase(wanted: Wanted): ReturnType<typeof askDatabase> {
  if (!wanted.usesDatabase) return { found: skipped('None is used.') };
  try {
    const client = await connectDatabase(wanted.url);
    return await askDatabase(client, wanted).finally(() => client.end());
  } catch (error) {
    return { found: failed(error, 'Check --database.') };
  }
}

export async function* checkRows(wanted: Wanted): AsyncGenerator<Row> {
  const { found, rows } = await checkDatabase(wanted);
  const step = 'database';
  if (rows) return yield* [{ step, ...found }, ...rows];
  if (wanted.server !== undefined) {
    yield { step, ...found };
    throw badArgument('--server needs a database that has the extension');
  }
  yield { step, ...found, detail: `${found.detail} ${OWN_SETTINGS}` };
  const engine = new Engine();
  const context = { engine, signal: new AbortController().signal, stats: newStats() };
  const request = { path: wanted.path, store: {}, asker: 'command' as const, deniedFormats: [] };
  const findings = await checkStore(request, context).finally(() => engine.pool.close());
  yield* Object.entries(findings).map(([each, finding]) => ({ step: each, ...finding }));
}
