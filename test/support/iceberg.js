// Writes Iceberg tables, commit by commit. iceberg-values.js says how values are given.
import { randomUUID } from 'node:crypto';
import { framed, portableVector } from './deletion-vectors.js';
import { manifestFile, manifestList, manifestSummary, parquetFile } from './iceberg-files.js';
import { rangeOf, resultType, shortened, transformed } from './iceberg-values.js';

const POSITION_FIELDS = [
  { id: 2147483546, name: 'file_path', type: 'string', required: true },
  { id: 2147483545, name: 'pos', type: 'long', required: true },
];
/** Past 2^53, where neighbours are the same double. */
const FIRST_SNAPSHOT_ID = 4_611_686_018_427_387_905n;
/** Commit number `n` is made `n` days after this. */
const START_MS = Date.UTC(2024, 0, 1);
const DAY_MS = 86_400_000;

const putInBucket = async (key, content) => (await import('./store.js')).put(key, content);

const groupBy = (items, keyOf) => {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return [...groups.values()];
};

export class IcebergWriter {
  /** The current snapshot's, as its manifest list has them. */
  manifests = [];
  #lastId = 0;
  #files = 0;
  #versions = 0;

  /**
   * `columns` gives each name's type: Iceberg's name for it, `[element]`, `new Map([[key, value]])`, or an object for a
   * struct. `partitionBy` is a list of [column, transform]. `location` is what the metadata takes the folder to be.
   */
  constructor(folder, { columns, partitionBy = [], version = 2, location, hint = true, put = putInBucket, ...more }) {
    Object.assign(this, { folder, hint, put, path: `s3://mybucket/${folder}/` });
    this.avro = { codec: more.codec ?? 'deflate' };
    this.boundLength = more.boundLength ?? 16;
    this.metadata = {
      'format-version': version,
      'table-uuid': randomUUID(),
      location: location ?? `s3://mybucket/${folder}`,
      schemas: [{ type: 'struct', 'schema-id': 0, fields: this.#fieldsOf(columns) }],
      'current-schema-id': 0,
      'partition-specs': [],
      properties: more.properties ?? {},
      'current-snapshot-id': -1,
      snapshots: [],
      'snapshot-log': [],
    };
    this.partitionBy(partitionBy);
  }

  get fields() {
    return this.metadata.schemas.at(-1).fields;
  }

  get snapshotIds() {
    return this.metadata.snapshots.map((snapshot) => snapshot['snapshot-id']);
  }

  get #spec() {
    return this.metadata['partition-specs'].at(-1);
  }

  #fieldsOf(columns) {
    return Object.entries(columns).map(([name, type]) => this.field(name, type));
  }

  /** A field with a new id, for `alter` to add. */
  field(name, type, more = {}) {
    const field = { id: ++this.#lastId, name, required: false, type, ...more };
    if (typeof type === 'string') return field;
    const part = (role, partType) => {
      const inner = this.field(role, partType);
      return { [`${role}-id`]: inner.id, [role]: inner.type };
    };
    if (Array.isArray(type)) return { ...field, type: { type: 'list', ...part('element', type[0]) } };
    if (!(type instanceof Map)) return { ...field, type: { type: 'struct', fields: this.#fieldsOf(type) } };
    const [[key, value]] = type;
    return { ...field, type: { type: 'map', ...part('key', key), ...part('value', value) } };
  }

  /** Later files are partitioned like this. */
  partitionBy(transforms) {
    const specs = this.metadata['partition-specs'];
    const fields = transforms.map(([column, transform], at) => ({
      name: `${column}_${at}`,
      'source-id': this.fields.find(({ name }) => name === column).id,
      'field-id': 1000 + 10 * specs.length + at,
      transform,
    }));
    specs.push({ 'spec-id': specs.length, fields });
    this.metadata['default-spec-id'] = specs.length - 1;
  }

  /** Makes a new schema, by letting `change` alter a copy of the fields. */
  async alter(change) {
    const { schemas } = this.metadata;
    const fields = structuredClone(this.fields);
    change(fields);
    schemas.push({ type: 'struct', 'schema-id': schemas.length, fields });
    this.metadata['current-schema-id'] = schemas.length - 1;
    await this.save();
  }

  #partitionFields(spec) {
    const everyField = this.metadata.schemas.flatMap(({ fields }) => fields);
    return spec.fields.map((field) => {
      const source = everyField.findLast(({ id }) => id === field['source-id']);
      return { ...field, source, type: resultType(field.transform, source.type) };
    });
  }

  #partitionOf(row) {
    return this.#partitionFields(this.#spec).map(({ transform, source }) =>
      transformed(transform, row[source.name] ?? null, source.type),
    );
  }

  /** `key` is where the file lies in the bucket, and `path` what the metadata calls it. */
  async #store(folder, ending, bytes) {
    const name = `${folder}/${String(++this.#files).padStart(5, '0')}${ending}`;
    await this.put(`${this.folder}/${name}`, bytes);
    return { key: `${this.folder}/${name}`, path: `${this.metadata.location}/${name}`, size: bytes.length };
  }

  #statistics(fields, rows, boundLength) {
    const primitives = fields.filter(({ type }) => typeof type === 'string');
    return primitives.map(({ id, name, type }) => {
      const values = rows.map((row) => row[name] ?? null);
      const range = rangeOf(values);
      const nulls = values.filter((value) => value === null).length;
      const nans = /float|double/.test(type) ? values.filter(Number.isNaN).length : undefined;
      return { id, type, nulls, nans, range: range && type === 'string' ? shortened(range, boundLength) : range };
    });
  }

  /** Writes one Parquet file, in the first row's partition, and does not commit it. */
  async dataFile(rows, { fields = this.fields, boundLength = this.boundLength, ...options } = {}) {
    return {
      ...(await this.#store('data', '.parquet', parquetFile(fields, rows, options))),
      rows: rows.length,
      spec: this.#spec,
      partition: this.#partitionOf(rows[0] ?? {}),
      statistics: this.#statistics(fields, rows, boundLength),
    };
  }

  /** The rows, in a list for each partition. */
  partitioned(rows) {
    return groupBy(rows, (row) =>
      this.#partitionOf(row)
        .map((value) => `${typeof value} ${value}`)
        .join('\n'),
    );
  }

  /** Commits a data file for each partition of the rows, and gives those files. */
  async append(rows, options) {
    const data = [];
    for (const some of this.partitioned(rows)) data.push(await this.dataFile(some, options));
    await this.commit({ data });
    return data;
  }

  /** `deleted` is a list of [data file, positions], all of one partition. */
  async positionDeletes(deleted, options) {
    const rows = deleted.flatMap(([{ path }, positions]) =>
      positions.map((at) => ({ file_path: path, pos: BigInt(at) })),
    );
    const file = await this.dataFile(rows, { fields: POSITION_FIELDS, boundLength: 1000, ...options });
    const [[{ spec, partition }]] = deleted;
    return { ...file, content: 1, spec, partition };
  }

  /** The rows have the keys, and any columns that decide their partition. By default all their columns are keys. */
  async equalityDeletes(rows, keys = Object.keys(rows[0])) {
    const fields = this.fields.filter(({ name }) => name in rows[0]);
    const ids = keys.map((key) => (typeof key === 'number' ? key : fields.find(({ name }) => name === key).id));
    return { ...(await this.dataFile(rows, { fields })), content: 2, entry: { equality_ids: ids } };
  }

  async deletionVector({ path, spec, partition }, positions) {
    const magic = Buffer.from('PFA1');
    const blob = framed(portableVector(positions));
    const described = { type: 'deletion-vector-v1', offset: magic.length, length: blob.length };
    const footer = Buffer.from(JSON.stringify({ blobs: [described] }));
    const sizeAndFlags = Buffer.from(Int32Array.of(footer.length, 0).buffer);
    const file = await this.#store('data', '.puffin', Buffer.concat([magic, blob, magic, footer, sizeAndFlags, magic]));
    const entry = { referenced_data_file: path, content_offset: magic.length, content_size_in_bytes: blob.length };
    return { ...file, content: 1, format: 'PUFFIN', rows: positions.length, spec, partition, entry };
  }

  /** For a file that was not written here, `bounds` gives [least, greatest] by the column's name. */
  #completed({ spec = this.#spec, partition = [], bounds = {}, ...file }) {
    const bounded = this.fields.filter(({ name }) => name in bounds);
    const statistics = bounded.map(({ id, name, type }) => ({ id, type, nulls: 0, range: bounds[name] }));
    return { statistics, ...file, spec, partition };
  }

  async #manifest(files, content, sequenceNumber) {
    const [{ spec }] = files;
    const fields = this.#partitionFields(spec);
    const bytes = manifestFile(this.metadata['format-version'], spec, fields, files, this.avro);
    const { key, path } = await this.#store('metadata', '-m0.avro', bytes);
    return {
      key,
      manifest_path: path,
      manifest_length: bytes.length,
      partition_spec_id: spec['spec-id'],
      content,
      sequence_number: sequenceNumber,
      ...manifestSummary(fields, files),
    };
  }

  /**
   * Adds files to the table, or with `replace` makes them its only ones. A file may have the `status` and the
   * `sequenceNumber` of its entry. Gives the snapshot's id.
   */
  async commit({ data = [], deletes = [], replace = false, operation = deletes.length > 0 ? 'delete' : 'append' }) {
    const { metadata } = this;
    const number = metadata.snapshots.length + 1;
    const sequenceNumber = metadata['format-version'] > 1 ? number : 0;
    if (replace) this.manifests = [];
    for (const [content, files] of [data, deletes].entries()) {
      const completed = files.map((file) => this.#completed(file));
      for (const some of groupBy(completed, ({ spec }) => spec))
        this.manifests.push(await this.#manifest(some, content, sequenceNumber));
    }
    const list = await this.#store(
      'metadata',
      '-snap.avro',
      manifestList(metadata['format-version'], this.manifests, this.avro),
    );
    this.listKey = list.key;
    const logged = { 'snapshot-id': FIRST_SNAPSHOT_ID + BigInt(number), 'timestamp-ms': START_MS + number * DAY_MS };
    const ofData = this.manifests.filter(({ content }) => !content);
    const total = (unit) =>
      ofData.reduce((sum, each) => sum + each[`added_${unit}_count`] + each[`existing_${unit}_count`], 0);
    metadata.snapshots.push({
      ...logged,
      'parent-snapshot-id': number > 1 ? metadata['current-snapshot-id'] : undefined,
      'sequence-number': sequenceNumber,
      'schema-id': metadata['current-schema-id'],
      'manifest-list': list.path,
      summary: { operation, 'total-data-files': `${total('files')}`, 'total-records': `${total('rows')}` },
    });
    metadata['snapshot-log'].push(logged);
    metadata['current-snapshot-id'] = logged['snapshot-id'];
    await this.save();
    return logged['snapshot-id'];
  }

  metadataText() {
    const marked = JSON.stringify(this.metadata, (_, value) => (typeof value === 'bigint' ? `bigint ${value}` : value));
    return marked.replace(/"bigint (-?\d+)"/g, '$1');
  }

  /** Writes `metadata` as the next version: as Hadoop names it if there is a hint, and otherwise as a catalog does. */
  async save() {
    const version = ++this.#versions;
    this.metadata['last-updated-ms'] = START_MS + version * DAY_MS;
    const stem = this.hint ? `v${version}` : `${String(version).padStart(5, '0')}-${randomUUID()}`;
    this.metadataPath = `${this.path}metadata/${stem}.metadata.json`;
    await this.put(`${this.folder}/metadata/${stem}.metadata.json`, this.metadataText());
    if (this.hint) await this.put(`${this.folder}/metadata/version-hint.text`, String(version));
  }
}
