/** Finds a data file's deletion vector, which is in the log itself or in a file that may hold several. */
import { LRUCache } from 'lru-cache';
import { quoted } from '../../errors.js';
import { LIMITS, MB } from '../../limits.js';
import { readFramedVector, readVector, VECTOR_FRAME_BYTES } from '../lake/deletion-vector.js';
import type { TableStore } from '../lake/store.js';
import type { LoadedDeletes } from '../lake/table.js';
import type { VectorDescriptor } from './actions.js';
import { damaged, pastLimit, unsupported } from './faults.js';
import { resolvePath } from './paths.js';

const Z85 = '0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#';
const UUID_CHARACTERS = 20;
/** A file of vectors starts with a byte for its version. */
const FIRST_OFFSET = 1;

/** Every five characters are the digits of four bytes, in base 85. */
function decodeZ85(text: string): Buffer | undefined {
  if (text.length % 5 !== 0) return undefined;
  const bytes = Buffer.alloc((text.length / 5) * 4);
  for (let group = 0; 5 * group < text.length; group++) {
    let value = 0;
    for (let at = 5 * group; at < 5 * group + 5; at++) {
      const digit = Z85.indexOf(text.charAt(at));
      if (digit < 0) return undefined;
      value = value * 85 + digit;
    }
    if (value >= 2 ** 32) return undefined;
    bytes.writeUInt32BE(value, 4 * group);
  }
  return bytes;
}

export class Vectors {
  /** The log does not record the size of a file of vectors, so the store is asked, once for all the vectors in it. */
  readonly #sizes = new LRUCache<string, Promise<number>>({ max: 1000 });

  constructor(
    private readonly store: TableStore,
    private readonly root: string,
  ) {}

  #fileOf({ storageType, pathOrInlineDv: text }: VectorDescriptor, dataPath: string): string {
    if (storageType === 'p') return resolvePath(this.root, text);
    if (storageType !== 'u') throw unsupported(this.root, `deletion vectors of storage type ${quoted(storageType)}`);
    const uuid = text.length >= UUID_CHARACTERS ? decodeZ85(text.slice(-UUID_CHARACTERS)) : undefined;
    if (!uuid) throw damaged(this.root, `the deletion vector of ${dataPath} has no valid UUID`);
    const folder = text.slice(0, -UUID_CHARACTERS);
    const name = uuid.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
    return `${this.root}${folder && `${folder}/`}deletion_vector_${name}.bin`;
  }

  async #fetch(path: string, { offset, sizeInBytes }: VectorDescriptor): Promise<Buffer> {
    const size = this.#sizes.get(path) ?? this.store.pin(path).then((object) => object.size);
    this.#sizes.set(path, size);
    const start = offset ?? FIRST_OFFSET;
    return this.store.readRange({ path, size: await size }, start, start + sizeInBytes + VECTOR_FRAME_BYTES);
  }

  /** `rows` is the number in the data file, if the log gives it. */
  deletesOf(vector: VectorDescriptor, dataPath: string, rows = Number.POSITIVE_INFINITY): LoadedDeletes {
    const { cardinality, sizeInBytes } = vector;
    const name = `the deletion vector of ${dataPath}`;
    const misfit = (): Error => damaged(this.root, `${name} deletes rows beyond the ${rows} that the file has`);
    if (cardinality > rows) throw misfit();
    if (sizeInBytes > LIMITS.recordBytes) throw pastLimit(name, `${LIMITS.recordBytes / MB} MB`);
    const path = vector.storageType === 'i' ? undefined : this.#fileOf(vector, dataPath);
    if (path) this.store.locate(path);
    const expected = { name: path ? `${name} in ${path}` : name, cardinality, signal: this.store.context.signal };
    return {
      kind: 'loaded',
      count: cardinality,
      load: async (deleted) => {
        const add = (position: number): void => {
          if (position >= rows) throw misfit();
          deleted.add(position);
        };
        if (path) return readFramedVector(await this.#fetch(path, vector), expected, { add });
        const bytes = decodeZ85(vector.pathOrInlineDv);
        if (!bytes) throw damaged(this.root, `${name} is not in base 85`);
        return readVector(bytes.subarray(0, sizeInBytes), expected, { add });
      },
    };
  }
}
