/** A bundle that has been unpacked where it lies would give each row twice. This notices that, as a listing goes by. */
import { pacer } from '../../../engine/pace.js';
import { S3FileError, SQLSTATE } from '../../../errors.js';
import { BUNDLE_EXTENSION } from '../../../formats/bundle/names.js';
import { folderOf } from '../../../store/keys.js';
import { compareKeys, type Location, pathOf, type StoredObject } from '../../../store/location.js';
import { DigestTable } from './digest-table.js';

function unpacked(copy: Location, bundle: string): S3FileError {
  return new S3FileError(
    SQLSTATE.badFileFormat,
    `${pathOf(copy)} seems to have been unpacked from ${pathOf({ ...copy, key: bundle })}, which is being read too`,
    {
      detail: 'The bundle has a member of the same name and size.',
      hint: 'Leave out the bundle or the unpacked files, with a glob in the path.',
    },
  );
}

const idOf = (key: string, size: number): string => `${size} ${key}`;

export class Copies {
  readonly #listed = new DigestTable();
  /** The copies that later pages may hold, each with its bundle's position in `#bundles`. */
  readonly #awaited = new DigestTable();
  readonly #bundles: string[] = [];
  #reached = '';
  readonly #pace: ReturnType<typeof pacer>;

  constructor(signal: AbortSignal) {
    this.#pace = pacer(signal);
  }

  /** The pages must come in order, each before the members of its bundles. */
  async addPage(objects: StoredObject[]): Promise<void> {
    for (const object of objects) {
      const id = idOf(object.key, object.size);
      const bundle = this.#bundles[this.#awaited.get(id) ?? -1];
      if (bundle !== undefined) throw unpacked(object, bundle);
      this.#listed.set(id, 0);
      this.#reached = object.key;
      await this.#pace();
    }
  }

  async addMembers(files: StoredObject[]): Promise<void> {
    for (const file of files) {
      const { bundle, size } = file;
      if (!bundle || size === 0) continue;
      if (this.#bundles.at(-1) !== bundle.key) this.#bundles.push(bundle.key);
      const name = file.key.slice(bundle.key.length + 1);
      for (const folder of [folderOf(bundle.key), `${bundle.key.replace(BUNDLE_EXTENSION, '')}/`, `${bundle.key}/`]) {
        const key = folder + name;
        if (compareKeys(key, this.#reached) > 0) this.#awaited.set(idOf(key, size), this.#bundles.length - 1);
        else if (this.#listed.get(idOf(key, size)) !== undefined) throw unpacked({ ...file, key }, bundle.key);
      }
      await this.#pace();
    }
  }
}
