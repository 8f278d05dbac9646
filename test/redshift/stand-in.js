// Plays Redshift in front of a real PostgreSQL: its version, literals, type numbers and refusals, and UNLOAD.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { TLSSocket } from 'node:tls';
import { makeCertificate } from '../support/certificate.js';
import { startPostgres } from '../support/index.js';
import { workspace } from '../support/lifecycle.js';
import { parseUnload, runUnload } from './unload-command.js';
import { errorMessage, errorOf, fieldsOf, message, messagesOf, queryMessage, refusal } from './wire.js';

const SSL_REQUEST = 80877103;
const CANCEL_REQUEST = 80877102;
const VERSION = 'PostgreSQL 8.0.2 on i686-pc-linux-gnu, compiled by GCC gcc (GCC) 3.4.2, Redshift 1.0.99999';
const OWN_TYPES = { super: 4000, varbyte: 6551, geometry: 3000 };
/** A backslash is an escape in every literal. */
const SETTINGS = 'standard_conforming_strings\0off\0escape_string_warning\0off\0backslash_quote\0on\0\0';

/** Names that stand for what Redshift must first add to its own catalog: external tables, datashares and views of them. */
const EXTERNAL = /\b(spectrum|lakehouse|datashare|late_binding)\b/;

/** Redshift's own types hold their text as it is given. Returns their numbers there, by their numbers here. */
async function createOwnTypes(admin) {
  const numbers = new Map();
  for (const [name, number] of Object.entries(OWN_TYPES)) {
    await admin.query(`CREATE TYPE ${name};
      CREATE FUNCTION ${name}_in(cstring) RETURNS ${name} IMMUTABLE STRICT LANGUAGE internal AS 'textin';
      CREATE FUNCTION ${name}_out(${name}) RETURNS cstring IMMUTABLE STRICT LANGUAGE internal AS 'textout';
      CREATE TYPE ${name} (INPUT = ${name}_in, OUTPUT = ${name}_out, LIKE = text)`);
    numbers.set(Number(await admin.value(`SELECT '${name}'::regtype::oid`)), number);
  }
  await admin.query(
    'CREATE TABLE svv_external_tables (schemaname text, tablename text); GRANT SELECT ON svv_external_tables TO PUBLIC',
  );
  return numbers;
}

class Link {
  #lastCount = 0;
  #status = 'I';
  #readOnly = false;
  /** Takes the backend's messages while the stand-in runs a statement of its own. */
  #listener;
  #cancel;

  constructor(standIn, client, backend) {
    Object.assign(this, { standIn, client, backend });
  }

  cancel() {
    this.#cancel?.(refusal('57014', 'Query cancelled on user request'));
  }

  #ask(sql, onData) {
    return new Promise((resolve, reject) => {
      let fields;
      let error;
      this.#listener = ({ type, body }) => {
        if (type === 'T') fields = fieldsOf(body);
        else if (type === 'd') onData(body);
        else if (type === 'E') error = errorOf(body);
        else if (type === 'Z') error ? reject(error) : resolve(fields);
      };
      this.backend.write(queryMessage(sql));
    }).finally(() => {
      this.#listener = undefined;
    });
  }

  /** Like Redshift, it goes on after its client has left, until it is cancelled. */
  async #unload(statement) {
    const { standIn } = this;
    const start = performance.now();
    const cancelled = new Promise((_, reject) => {
      this.#cancel = reject;
    });
    cancelled.catch(() => {});
    standIn.unloading++;
    try {
      const command = parseUnload(statement);
      standIn.unloads.push(command);
      const afterFile = () => Promise.race([cancelled, standIn.faults.afterFile?.(this)]);
      const count = await runUnload(command, (sql, onData) => this.#ask(sql, onData), {
        slices: standIn.slices,
        afterFile,
      });
      this.#lastCount = (await standIn.faults.afterUnload?.(command, count)) ?? count;
      this.client.write(message('C', 'UNLOAD\0'));
    } catch (error) {
      this.client.write(errorMessage(error.code ?? 'XX000', error.message));
    }
    standIn.unloading--;
    standIn.writingSeconds += (performance.now() - start) / 1000;
    this.client.write(message('Z', this.#status));
  }

  /** The error for a statement that PostgreSQL would take and Redshift does not. */
  #refusalOf(sql) {
    if (/extra_float_digits\D+[3-9]/.test(sql)) return errorMessage('22023', 'extra_float_digits is outside -15 .. 2');
    const setting = /^SET (\w+)/i.exec(sql)?.[1];
    if (['bytea_output', 'standard_conforming_strings', this.standIn.faults.lacksSetting ?? ''].includes(setting))
      return errorMessage('42704', `unrecognized configuration parameter "${setting}"`);
    if (this.#readOnly && EXTERNAL.test(sql))
      return errorMessage(
        'XX000',
        'Failed to incorporate external table into local catalog. Error=transaction is read-only',
      );
  }

  async #query(sql) {
    const refused = this.#refusalOf(sql);
    if (refused) return this.client.write(Buffer.concat([refused, message('Z', this.#status)]));
    if (/^\s*UNLOAD\b/i.test(sql)) return this.#unload(sql.trim());
    if (/^(BEGIN|START|SET TRANSACTION|ROLLBACK|COMMIT)\b/i.test(sql)) this.#readOnly = /READ ONLY/i.test(sql);
    const own = { 'SELECT version()': `'${VERSION}'`, 'SELECT pg_last_unload_count()': this.#lastCount }[sql];
    this.backend.write(queryMessage(own === undefined ? sql : `SELECT ${own}`));
  }

  async fromClient() {
    let parsed;
    let refused;
    for await (const messages of messagesOf(this.client)) {
      for (const { type, body, bytes } of messages) {
        const [first, second] = body.toString().split('\0');
        if (type === 'P') {
          parsed = second;
          refused = this.#refusalOf(parsed);
          if (refused) this.client.write(refused);
        }
        // After an error, a server skips messages until the next Sync.
        if (refused && type !== 'S') continue;
        refused = undefined;
        if (type === 'E') this.standIn.fetches.push(body.readInt32BE(body.length - 4));
        if (type === 'B' || type === 'Q') this.standIn.statements.push(type === 'Q' ? first : parsed);
        if (type === 'Q') await this.#query(first);
        else this.backend.write(bytes);
      }
    }
  }

  async fromBackend() {
    for await (const messages of messagesOf(this.backend)) {
      const passed = [];
      for (const { type, body, bytes } of messages) {
        if (type === 'K') this.key = body.toString('hex');
        if (type === 'Z') this.#status = body.toString();
        if (this.standIn.faults.hangUpAt?.(type)) return this.client.end(Buffer.concat(passed));
        for (const { at, oid } of type === 'T' ? fieldsOf(body) : [])
          body.writeInt32BE(this.standIn.numbers.get(oid) ?? oid, at);
        if (this.#listener) this.#listener({ type, body });
        else passed.push(bytes);
      }
      this.client.write(Buffer.concat(passed));
    }
    this.client.end();
  }
}

async function firstPacket(socket) {
  await once(
    socket.on('error', () => {}),
    'readable',
  );
  return socket.read() ?? Buffer.alloc(8);
}

async function accept(standIn, socket) {
  let client = socket;
  let packet = await firstPacket(client);
  if (packet.readInt32BE(4) === SSL_REQUEST) {
    socket.write('S');
    client = new TLSSocket(socket, { isServer: true, key: standIn.certificate.key, cert: standIn.certificate.cert });
    packet = await firstPacket(client);
  }
  const backend = connect({ port: standIn.postgres.port, host: '127.0.0.1', noDelay: true }).on('error', () => {});
  if (packet.readInt32BE(4) === CANCEL_REQUEST) {
    standIn.cancels++;
    for (const link of standIn.links) if (link.key === packet.toString('hex', 8)) link.cancel();
    return once(backend.end(packet).resume(), 'close');
  }
  const startup = Buffer.concat([packet.subarray(0, -1), Buffer.from(SETTINGS)]);
  startup.writeInt32BE(startup.length);
  backend.write(startup);

  const link = new Link(standIn, client, backend);
  standIn.links.add(link);
  link.fromBackend().catch(() => client.destroy());
  await link.fromClient().finally(() => {
    backend.end();
    standIn.links.delete(link);
  });
}

/** `admin` is a superuser's session on the PostgreSQL behind it, which is also an ordinary one on `postgres.port`. */
export async function startStandIn({ slices = 4, settings } = {}) {
  const postgres = await startPostgres({ extension: false, tcp: true, settings });
  const admin = await postgres.connect();
  const standIn = {
    postgres,
    admin,
    slices,
    numbers: await createOwnTypes(admin),
    certificate: await makeCertificate('IP:127.0.0.1'),
    /** The open connections, the UNLOADs under way, and the time that all have taken. */
    links: new Set(),
    unloading: 0,
    writingSeconds: 0,
    reset() {
      // What was run, each UNLOAD as parsed, the size of each fetch, and how many requests to cancel came.
      Object.assign(standIn, { statements: [], unloads: [], fetches: [], cancels: 0 });
      // afterFile(link) may wait or throw. afterUnload(command, count) may change the files, or return another count.
      // hangUpAt(type) may close the connection instead of passing on a message. lacksSetting names one to refuse.
      standIn.faults = {};
    },
  };
  standIn.reset();
  const server = createServer({ noDelay: true }, (socket) => {
    accept(standIn, socket)
      .catch(() => {})
      .finally(() => socket.destroy());
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  (await workspace()).defer(async () => server.close());
  return Object.assign(standIn, { port: server.address().port });
}
