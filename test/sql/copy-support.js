// What the tests of COPY share. Their oracle is PostgreSQL's own COPY, on a local file with the same bytes.
import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { ownDatabase } from '../support/database.js';
import { put, tempFolder } from '../support/index.js';

/** A superuser's session in a database of its own, whose later sessions have the library preloaded. */
export async function copyDatabase(options) {
  const db = await ownDatabase(options);
  await db.query(`ALTER DATABASE ${db.database} SET session_preload_libraries = 's3file'; LOAD 's3file'`);
  db.major = Math.floor(Number(await db.value('SHOW server_version_num')) / 10_000);
  db.folder = await tempFolder();
  chmodSync(db.folder, 0o777);
  return db;
}

/** Stores the bytes in S3 and in a local file, and gives the two paths. */
export async function putTwice(db, key, content) {
  const local = join(db.folder, key.replaceAll('/', '-'));
  writeFileSync(local, content);
  return [await put(key, content), local];
}

/** What the statements did, in a transaction that is rolled back. `look` is a query to run after them. */
export async function outcome(session, statements, look) {
  session.notices.length = 0;
  await session.query('BEGIN');
  try {
    let count = 0;
    for (const sql of statements) {
      const { command, rowCount } = await session.query(sql);
      if (command === 'COPY') count += rowCount;
    }
    return { count, rows: look && (await session.rows(look)), notices: session.notices.map(({ message }) => message) };
  } catch (error) {
    if (!error.code) throw error;
    return {
      code: error.code,
      message: error.message,
      where: error.where?.replace(/\n?reading s3:.*/, '') || undefined,
    };
  } finally {
    await session.query('ROLLBACK');
  }
}

/** Runs `statementsFor(path)` for both paths, asserts that they did the same, and gives that. */
export async function same(session, [remote, local], statementsFor, look) {
  const ours = await outcome(session, [statementsFor(remote)].flat(), look);
  const theirs = await outcome(session, [statementsFor(local)].flat(), look);
  assert.equal(ours, theirs, `${statementsFor(remote)}\n${JSON.stringify([ours, theirs], null, 1).slice(0, 2000)}`);
  return ours;
}

/** The options of a random dialect, and its marks. Some are of kinds that PostgreSQL refuses together. */
export function randomDialect(random, formats) {
  const format = random.pick(formats);
  const marks = { delimiter: format === 'csv' ? ',' : '\t', null: format === 'csv' ? '' : '\\N', quote: '"' };
  const options = [`FORMAT ${format}`];
  const choose = (name, values, applies) => {
    if (random(applies ? 3 : 40) > 0) return;
    marks[name] = random.pick(values);
    options.push(`${name} '${marks[name].replaceAll("'", "''")}'`);
  };
  choose('delimiter', [';', '|', '\t', ',', ' '], format !== 'binary');
  choose('null', ['', 'NA', '\\N', 'NULL'], format !== 'binary');
  choose('quote', ["'", '"', '~'], format === 'csv');
  choose('escape', ['\\', '"', "'"], format === 'csv');
  choose('encoding', ['LATIN1', 'UTF8', 'WIN1252'], true);
  return { format, marks, options };
}
