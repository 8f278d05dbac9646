// Writes Delta Lake tables.
//
//   const table = await createDelta(put, 'folder', { id: 'long', day: 'date' }, { partitionBy: ['day'] });
//   const add = await table.append([{ id: 1, day: 19000 }, { id: 2, day: 19000 }]);
//   await table.commit(...(await table.deleteRows(add, [0])));
//   await table.checkpoint();
//
// The table is then at `table.path`. delta-types.js says how types and values are given.
import { createHash } from 'node:crypto';
import { framed, portableVector } from './deletion-vectors.js';
import { array, boundJson, field, map, parquetOf, partitionText, physicalName, struct } from './delta-types.js';

const Z85 = '0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#';
const STRING_PREFIX = 32;

export function z85(bytes) {
  const padded = Buffer.concat([bytes], Math.ceil(bytes.length / 4) * 4);
  let text = '';
  for (let at = 0; at < padded.length; at += 4)
    for (let place = 4; place >= 0; place--) text += Z85[Math.floor(padded.readUInt32BE(at) / 85 ** place) % 85];
  return text;
}

const padded = (number, digits = 20) => String(number).padStart(digits, '0');
const lines = (actions) => actions.map((action) => `${JSON.stringify(action)}\n`).join('');
const uuidOf = (bytes) => bytes.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
const hashOf = (text) => createHash('md5').update(text).digest();
const identity = ({ path, deletionVector }) => JSON.stringify([path, deletionVector]);
const inTurn = (items, count) =>
  Array.from({ length: count }, (_, part) => items.filter((_, index) => index % count === part));

const strings = map('string', 'string');
const FILE = {
  path: 'string',
  partitionValues: strings,
  size: 'long',
  deletionVector: struct({
    storageType: 'string',
    pathOrInlineDv: 'string',
    offset: 'integer',
    sizeInBytes: 'integer',
    cardinality: 'long',
  }),
};
const OTHER_ACTIONS = {
  remove: struct(FILE),
  metaData: struct({
    id: 'string',
    format: struct({ provider: 'string' }),
    schemaString: 'string',
    partitionColumns: array('string'),
    configuration: strings,
  }),
  protocol: struct({ minReaderVersion: 'integer', minWriterVersion: 'integer', readerFeatures: array('string') }),
  sidecar: struct({ path: 'string', sizeInBytes: 'long' }),
  checkpointMetadata: struct({ version: 'long' }),
};

/** NaN is left out, as delta-rs leaves it out, and strings are cut short. */
function boundsOf(values) {
  const order = (a, b) => (typeof a === 'string' ? Buffer.compare(Buffer.from(a), Buffer.from(b)) : a < b ? -1 : 1);
  const sorted = values.filter((value) => value !== null && !Number.isNaN(value)).sort(order);
  const cut = (value) => (typeof value === 'string' ? [...value].slice(0, STRING_PREFIX).join('') : value);
  return { lower: cut(sorted[0]), upper: cut(sorted.at(-1)), nulls: values.filter((value) => value === null).length };
}

class DeltaTable {
  /** Of the last commit. */
  version = -1;
  #put;
  #names = 0;
  #lastId = 0;
  /** The last action on each file. */
  #files = new Map();
  #head = {};
  /** What `describe` was told, by the JSON that it made of it. */
  #statistics = new Map();

  constructor(put, folder, columns, { partitionBy = [], mapping, configuration = {} }) {
    this.#put = put;
    this.folder = folder;
    this.partitionBy = partitionBy;
    this.mapping = mapping;
    this.configuration = { ...(mapping && { 'delta.columnMapping.mode': mapping }), ...configuration };
    /** To change the schema, change these and commit `metaData()`. */
    this.fields = Object.entries(columns).map(([name, type]) => this.field(name, type));
  }

  put = (key, content) => this.#put(`${this.folder}/${key}`, content);
  logKey = (version, ending = 'json') => `${this.folder}/_delta_log/${padded(version)}.${ending}`;
  #uniqueBytes = () => hashOf(`${this.folder} ${this.#names++}`);

  /** With column mapping, it and the fields in it get new ids and physical names. */
  field(name, type) {
    if (!this.mapping) return field(name, type);
    const mapped = (inner) => {
      if (inner.fields) return { ...inner, fields: inner.fields.map((each) => this.field(each.name, each.type)) };
      if (inner.elementType) return array(mapped(inner.elementType));
      return inner.keyType ? map(inner.keyType, mapped(inner.valueType)) : inner;
    };
    const id = ++this.#lastId;
    return field(name, mapped(type), { 'delta.columnMapping.id': id, 'delta.columnMapping.physicalName': `col-${id}` });
  }

  metaData() {
    const { fields, partitionBy: partitionColumns, configuration } = this;
    const schemaString = JSON.stringify({ type: 'struct', fields });
    const id = uuidOf(hashOf(this.folder));
    return {
      metaData: { id, format: { provider: 'parquet', options: {} }, schemaString, partitionColumns, configuration },
    };
  }

  /** Writes the next version. `actions` are spread from arrays too, for a commit of very many. */
  async commit(...given) {
    const actions = given.flat();
    for (const action of actions) {
      const file = action.add ?? action.remove;
      if (file) this.#files.set(identity(file), action);
      for (const kind of ['protocol', 'metaData']) if (action[kind]) this.#head[kind] = action;
    }
    const path = await this.#put(this.logKey(++this.version), lines(actions));
    this.path = path.replace(/_delta_log\/[^/]*$/, '');
  }

  /**
   * The action that adds an existing file. `partition` has values and `bounds` has `{lower, upper, nulls}`, both by
   * the columns' names. Without `rows` it has no statistics.
   */
  describe({ path, size, rows, partition = {}, bounds = {} }) {
    const partitionValues = Object.fromEntries(
      this.fields
        .filter(({ name }) => this.partitionBy.includes(name))
        .map((each) => [physicalName(each), partitionText(partition[each.name], each.type)]),
    );
    const section = (part, spell) =>
      this.fields
        .filter(({ name }) => bounds[name]?.[part] !== undefined)
        .map((each) => `${JSON.stringify(physicalName(each))}:${spell(bounds[each.name][part], each.type)}`);
    const sections = `"minValues":{${section('lower', boundJson)}},"maxValues":{${section('upper', boundJson)}},"nullCount":{${section('nulls', String)}}`;
    const stats = rows === undefined ? undefined : `{"numRecords":${rows},${sections}}`;
    this.#statistics.set(stats, { rows, bounds });
    return { add: { path, partitionValues, size, modificationTime: 0, dataChange: true, stats } };
  }

  /** Writes a data file of rows that are all in one partition, and gives the action that adds it. */
  async write(rows, key = `part-${this.#names++}.parquet`) {
    const fields = this.fields.filter(({ name }) => !this.partitionBy.includes(name));
    const bytes = parquetOf(fields, rows);
    await this.put(key, bytes);
    const bounded = fields.filter(({ type }) => typeof type === 'string' && type !== 'binary');
    const bounds = Object.fromEntries(
      bounded.map(({ name }) => [name, boundsOf(rows.map((row) => row[name] ?? null))]),
    );
    const path = encodeURI(key).replace(/[#?]/g, encodeURIComponent);
    return this.describe({ path, size: bytes.length, rows: rows.length, partition: rows[0], bounds });
  }

  /** Writes and commits. */
  async append(rows, key) {
    const add = await this.write(rows, key);
    await this.commit({ commitInfo: { operation: 'WRITE' } }, add);
    return add;
  }

  remove({ add: { path, deletionVector } }) {
    return { remove: { path, deletionVector, dataChange: true } };
  }

  /**
   * The two actions that give a file a deletion vector, in place of any that it has. `storageType` is `u` for a
   * relative path, `p` for an absolute one, or `i` for inline.
   */
  async deleteRows(action, positions, storageType = 'u') {
    const vector = portableVector(positions);
    const deletionVector = { storageType, sizeInBytes: vector.length, cardinality: positions.length };
    if (storageType === 'i') deletionVector.pathOrInlineDv = z85(vector);
    else {
      const id = this.#uniqueBytes();
      const path = await this.put(
        `ab/deletion_vector_${uuidOf(id)}.bin`,
        Buffer.concat([Buffer.of(1), framed(vector)]),
      );
      Object.assign(deletionVector, { pathOrInlineDv: storageType === 'p' ? path : `ab${z85(id)}`, offset: 1 });
    }
    const stats = action.add.stats.replace(/("tightBounds":false,)?"minValues"/, '"tightBounds":false,"minValues"');
    this.#statistics.set(stats, this.#statistics.get(action.add.stats));
    return [this.remove(action), { add: { ...action.add, stats, deletionVector } }];
  }

  #checkpointFile(actions, statsAsStruct) {
    if (!statsAsStruct)
      return parquetOf(struct({ add: struct({ ...FILE, stats: 'string' }), ...OTHER_ACTIONS }).fields, actions);
    const fields = this.fields.filter(({ type, name }) => typeof type === 'string' && !this.partitionBy.includes(name));
    const values = { type: 'struct', fields };
    const nullCount = { type: 'struct', fields: fields.map((each) => ({ ...each, type: 'long' })) };
    const parsed = ({ rows, bounds }) => {
      const section = (part) => Object.fromEntries(Object.entries(bounds).map(([name, each]) => [name, each[part]]));
      return {
        numRecords: rows,
        minValues: section('lower'),
        maxValues: section('upper'),
        nullCount: section('nulls'),
      };
    };
    const add = struct({
      ...FILE,
      stats_parsed: struct({ numRecords: 'long', minValues: values, maxValues: values, nullCount }),
    });
    const rows = actions.map((action) =>
      action.add ? { add: { ...action.add, stats_parsed: parsed(this.#statistics.get(action.add.stats)) } } : action,
    );
    return parquetOf(struct({ add, ...OTHER_ACTIONS }).fields, rows);
  }

  /**
   * Writes a checkpoint of the last version, and gives the keys of its files. `uuid` is `json` or `parquet`, for one
   * that is named by a UUID. `sidecars` is how many of those hold its file actions.
   */
  async checkpoint({ parts = 1, uuid, sidecars = 0, statsAsStruct = false } = {}) {
    const { version } = this;
    const keys = [];
    const save = async (key, content) => keys.push(key) && this.#put(key, content);
    const files = [...this.#files.values()];
    const actions = [...(sidecars ? [] : files), ...Object.values(this.#head)];
    for (const some of inTurn(files, sidecars)) {
      const [path, bytes] = [`${uuidOf(this.#uniqueBytes())}.parquet`, this.#checkpointFile(some, statsAsStruct)];
      await save(`${this.folder}/_delta_log/_sidecars/${path}`, bytes);
      actions.push({ sidecar: { path, sizeInBytes: bytes.length } });
    }
    if (uuid || sidecars) actions.push({ checkpointMetadata: { version } });
    for (const [index, some] of inTurn(actions, parts).entries()) {
      const part = parts > 1 ? `${padded(index + 1, 10)}.${padded(parts, 10)}.` : '';
      const ending = uuid ? `${uuidOf(this.#uniqueBytes())}.${uuid}` : `${part}parquet`;
      const content = uuid === 'json' ? lines(some) : this.#checkpointFile(some, statsAsStruct);
      await save(this.logKey(version, `checkpoint.${ending}`), content);
    }
    await this.put('_delta_log/_last_checkpoint', JSON.stringify({ version, size: actions.length }));
    return keys;
  }
}

/**
 * Commits version 0, which has no rows. `put(key, content)` stores an object and gives its path. The options are
 * `partitionBy`, `mapping` (`name` or `id`), `configuration`, and the reader's `features`.
 */
export async function createDelta(put, folder, columns, options = {}) {
  const { features = ['deletionVectors', 'columnMapping', 'timestampNtz', 'typeWidening', 'v2Checkpoint'] } = options;
  const protocol = { minReaderVersion: 3, minWriterVersion: 7, readerFeatures: features, writerFeatures: features };
  const table = new DeltaTable(put, folder, columns, options);
  await table.commit(
    { commitInfo: { operation: 'CREATE TABLE', ...options.commitInfo } },
    { protocol },
    table.metaData(),
  );
  return table;
}
