// The stand-in's UNLOAD: the documented grammar and limits, and Parquet written by DuckDB.
import { createReadStream, createWriteStream, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { DuckDBInstance } from '@duckdb/node-api';
import { keys, put, tempFolder } from '../support/index.js';
import { refusal } from './wire.js';

const STRING = String.raw`'(?:[^'\\]|''|\\.)*'`;
const HEAD = new RegExp(
  String.raw`^UNLOAD\s*\(\s*(${STRING})\s*\)\s+TO\s+(${STRING})\s+IAM_ROLE\s+(default|${STRING})`,
  'is',
);
const OPTIONS = {
  parquet: /^FORMAT\s+(?:AS\s+)?PARQUET\b/i,
  manifest: /^MANIFEST\s+VERBOSE\b/i,
  size: /^MAXFILESIZE\s+(?:AS\s+)?(\d+(?:\.\d+)?\s*[MG]B)\b/i,
  parallel: /^PARALLEL\s+(ON|OFF)\b/i,
  region: /^REGION\s+(?:AS\s+)?'([a-z0-9-]+)'/i,
};
const ESCAPES = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };

const unquote = (literal) =>
  literal.slice(1, -1).replace(/''|\\(.)/gs, (_, escaped) => (escaped ? (ESCAPES[escaped] ?? escaped) : "'"));

export function parseUnload(statement) {
  const [head, query, target, role] = HEAD.exec(statement) ?? [];
  if (!head) throw refusal('42601', 'syntax error in UNLOAD');
  const command = { query: unquote(query), target: unquote(target), role: role[0] === "'" ? unquote(role) : 'default' };
  for (let rest = statement.slice(head.length).trim(); rest !== ''; ) {
    const [name, pattern] = Object.entries(OPTIONS).find(([, each]) => each.test(rest)) ?? [];
    if (!name || name in command) throw refusal('42601', `syntax error at or near "${rest.split(' ')[0]}"`);
    const [text, value = true] = pattern.exec(rest);
    command[name] = value;
    rest = rest.slice(text.length).trim();
  }
  const megabytes = Number.parseFloat(command.size ?? 6200) * (/GB/i.test(command.size) ? 1024 : 1);
  if (megabytes < 5 || megabytes > 6.2 * 1024) throw refusal('XX000', 'MAXFILESIZE must be from 5 MB to 6.2 GB');
  if (!command.parquet || !command.manifest) throw refusal('0A000', 'the stand-in writes only Parquet with a manifest');
  if (!/^(default|arn:aws:iam::\d{12}:role\/.+)$/.test(command.role)) throw refusal('XX000', 'Invalid IAM role ARN');
  if (/\blimit\s+\d+(\s+offset\s+\d+)?\s*$/i.test(command.query))
    throw refusal('0A000', 'Limit clause is not supported');
  if (!command.target.startsWith('s3://mybucket/')) throw refusal('XX000', 'The specified bucket does not exist');
  if (keys(command.target).length > 0) throw refusal('XX000', 'Specified unload destination on S3 is not empty');
  return command;
}

/** By type number. SUPER is JSON in a string, and a timestamptz loses its zone. */
const PARQUET_TYPES = {
  16: 'BOOLEAN',
  20: 'BIGINT',
  21: 'SMALLINT',
  23: 'INTEGER',
  25: 'VARCHAR',
  700: 'FLOAT',
  701: 'DOUBLE',
  1042: 'VARCHAR',
  1043: 'VARCHAR',
  1082: 'DATE',
  1114: 'TIMESTAMP',
  1184: 'TIMESTAMP',
  4000: 'VARCHAR',
};

function parquetType({ name, oid, typmod }) {
  if (oid === 1700) return typmod < 0 ? 'DECIMAL(38,0)' : `DECIMAL(${(typmod - 4) >> 16},${(typmod - 4) & 0xffff})`;
  if (oid in PARQUET_TYPES) return PARQUET_TYPES[oid];
  throw refusal('0A000', `UNLOAD of column "${name}" is only supported for TEXT/CSV`);
}

/** Names are pasted in unescaped, as Redshift does. */
function manifestOf(entries, fields) {
  const total = (key) => entries.reduce((sum, { meta }) => sum + meta[key], 0);
  const elements = fields.map((field) => `{"name":"${field.name}","type":{"base":"${parquetType(field)}"}}`);
  const meta = { content_length: total('content_length'), record_count: total('record_count') };
  return `{"entries":${JSON.stringify(entries)},"schema":{"elements":[${elements}]},"meta":${JSON.stringify(meta)},
    "author":{"name":"Amazon Redshift","version":"1.0.0"}}`;
}

/** Slices take rows in turn, which loses their order. With PARALLEL OFF, files take them one after another. */
function filesOf({ parallel }, count, slices) {
  const serial = /off/i.test(parallel);
  const each = Math.ceil(count / slices);
  return Array.from({ length: slices }, (_, at) =>
    serial
      ? { name: `${String(at).padStart(3, '0')}.parquet`, rows: `rowid // ${each} = ${at}` }
      : { name: `${String(at).padStart(4, '0')}_part_00.parquet`, rows: `rowid % ${slices} = ${at}` },
  );
}

/** `backend(sql, onData)` runs a statement in the client's own session. Returns the number of rows. */
export async function runUnload(command, backend, { slices, afterFile }) {
  const folder = await tempFolder();
  const instance = await DuckDBInstance.create();
  const duck = await instance.connect();
  try {
    await backend(`DROP TABLE IF EXISTS pg_temp.unloaded; CREATE TEMP TABLE unloaded AS ${command.query}`);
    const fields = await backend('SELECT * FROM unloaded LIMIT 0');
    const columns = fields.map((field, at) => `f${at}: '${parquetType(field)}'`);
    const csv = createWriteStream(join(folder, 'rows.csv'));
    // A timestamptz is written as the session's clock shows it.
    const values = fields.map(({ name, oid }) => `"${name.replaceAll('"', '""')}"${oid === 1184 ? '::timestamp' : ''}`);
    const copy = `COPY (SELECT ${values} FROM unloaded) TO STDOUT (FORMAT csv, FORCE_QUOTE *, NULL 'NULL')`;
    await backend(copy, (data) => csv.write(data));
    await finished(csv.end());
    if (csv.bytesWritten === 0) return 0;

    await duck.run(`CREATE TABLE rows AS FROM read_csv('${csv.path}', columns = {${columns}}, auto_detect = false,
      header = false, quote = '"', escape = '"', nullstr = 'NULL', allow_quoted_nulls = false, new_line = '\\n')`);
    const count = Number((await duck.runAndReadAll('SELECT count(*) FROM rows')).getRows()[0][0]);
    const list = fields.map(({ name }, at) => `f${at} AS "${name.replaceAll('"', '""')}"`);
    const entries = [];
    for (const { name, rows } of filesOf(command, count, slices)) {
      const file = join(folder, name);
      const { rowsChanged } = await duck.run(
        `COPY (SELECT ${list} FROM rows WHERE ${rows}) TO '${file}' (COMPRESSION snappy)`,
      );
      const url = await put(command.target + name, createReadStream(file));
      entries.push({ url, meta: { content_length: statSync(file).size, record_count: rowsChanged } });
      await afterFile();
    }
    await put(`${command.target}manifest`, manifestOf(entries, fields));
    return count;
  } finally {
    duck.closeSync();
    instance.closeSync();
    rmSync(folder, { recursive: true });
  }
}
