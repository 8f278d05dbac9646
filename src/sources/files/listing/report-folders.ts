/**
 * The folders of AWS's reports. They keep every version that was delivered, and each version repeats the rows of the
 * one before it. So only the current manifests say which files to read.
 */
import { badArgument, S3FileError, SQLSTATE } from '../../../errors.js';
import { type Location, pathOf, type StoredObject } from '../../../store/location.js';
import type { Store } from '../../../store/store.js';
import { ifVisible } from './visible.js';

/** The groups are the report's folder, the billing period's, and for a version's own manifest that version's. */
const COST_MANIFEST = /^(.*\/|)(\d{8}-\d{8}|metadata(?:\/[^/=]+=[^/]+)?)\/([^/=]+\/|)[^/]+-Manifest\.json$/s;
/** In these two, the group is the inventory's folder. */
const INVENTORY_MANIFEST = /^(.*\/|)\d{4}-\d\d-\d\dT\d\d-\d\dZ\/manifest\.json$/s;
const INVENTORY_FILE = /^(.*\/|)data\/[\da-f-]{36}\.(?:csv\.gz|parquet|orc)$/s;
/** The groups are the billing period's folder, the report's, the report's name, and the version's folder if there is one. */
const COST_FILE =
  /^(((?:.*\/|)([^/]+)\/)(?:\d{8}-\d{8}|data(?:\/[^/=]+=[^/]+)?)\/)([^/=]+\/|)\3-\d+\.(?:csv(?:\.gz|\.zip)?|(?:snappy\.)?parquet)$/s;
const DELIVERY_FOLDER = /(^|\/)\d{4}-\d\d-\d\dT\d\d-\d\dZ\/$/;

/** The folder of the report whose manifest this is. */
const reportOf = (key: string): string | undefined => (INVENTORY_MANIFEST.exec(key) ?? COST_MANIFEST.exec(key))?.[1];

/** Whether a cost report's file lies in the folder of one version, where no later delivery overwrites it. */
export const isInVersionFolder = (key: string): boolean => Boolean(COST_FILE.exec(key)?.[4]);

/** For a caller who names no format. A report's manifest would pass for a JSON file, and give one row. */
export function refuseReportManifests(files: Location[], path: string): void {
  const manifest = files.find(({ key }) => reportOf(key) !== undefined);
  if (!manifest) return;
  const report = INVENTORY_MANIFEST.test(manifest.key) ? 'an S3 Inventory' : 'a cost report';
  const isFile = pathOf(manifest) === path;
  throw badArgument(
    `${path} ${isFile ? 'is' : 'holds'} the manifest of ${report}`,
    `To read the report's rows, pass manifest => true.${isFile ? " To read the manifest itself, pass format => 'json'." : ''}`,
  );
}

/** Collects the current manifests of one report from a listing. */
export class CurrentManifests {
  /** By billing period: its current manifest, and those of its versions. An inventory has one period. */
  readonly #periods = new Map<string, { current?: StoredObject; versions: StoredObject[] }>();
  #root?: string;
  /** An inventory is one snapshot, whereas a cost report has a manifest for each billing period. */
  isInventory = false;

  constructor(readonly path: string) {}

  /** The files must come in the order of their keys. */
  add(file: StoredObject): void {
    const inventory = INVENTORY_MANIFEST.exec(file.key);
    const [, root, name = '', version] = inventory ?? COST_MANIFEST.exec(file.key) ?? [];
    if (root === undefined) return;
    if (root !== (this.#root ?? root)) {
      const [one, other] = [this.#root ?? '', root].map((key) => pathOf({ ...file, key }));
      throw badArgument(
        `${this.path} holds several reports, whose rows may overlap`,
        `Read ${one} and ${other} apart.`,
      );
    }
    this.#root = root;
    this.isInventory = inventory !== null;
    const period = this.#periods.get(name) ?? { versions: [] };
    this.#periods.set(name, period);
    if (version) period.versions.push(file);
    else period.current = file;
  }

  /** False for the folders beside an inventory's manifests, which can hold a great many files. */
  mayHoldMore = (folder: string): boolean =>
    !this.isInventory || (folder !== `${this.#root}data/` && folder !== `${this.#root}hive/`);

  get root(): string {
    return this.#root ?? '';
  }

  get manifests(): StoredObject[] {
    return [...this.#periods].map(([name, { current, versions }]) => {
      const manifest = current ?? (versions.length === 1 ? versions[0] : undefined);
      if (manifest) return manifest;
      throw new S3FileError(
        SQLSTATE.undefinedFile,
        `${this.path} lacks the manifest that says which version of ${name} is current`,
        {
          hint: "Restore it, or give the path of one version's manifest.",
        },
      );
    });
  }
}

/** Stops a plain listing that would give a report's rows more than once. */
export class ReportVersions {
  /** The keys come in order, so only the last billing period need be remembered. */
  #period?: { folder: string; version: string };
  readonly #probed = new Set<string>();

  constructor(
    readonly store: Store,
    readonly signal: AbortSignal,
  ) {}

  #refusal(folder: Location, report: string, detail: string): S3FileError {
    const hint = `To read the current version alone, give ${pathOf({ ...folder, key: report })} as the path, and pass manifest => true.`;
    const message = `${pathOf(folder)} holds several versions of a report, which cannot be read as plain files`;
    return new S3FileError(SQLSTATE.featureNotSupported, message, { detail, hint });
  }

  /** An inventory keeps the files of all its deliveries in one folder, so only the folders beside that tell. */
  async #probe(root: Location): Promise<void> {
    this.#probed.add(root.key);
    const first = await ifVisible(this.store.list(root, { shallow: true, signal: this.signal }).next());
    if (first?.done === false && first.value.folders.filter((folder) => DELIVERY_FOLDER.test(folder)).length > 1)
      throw this.#refusal(root, root.key, 'Each delivery of an inventory lists every object again.');
  }

  async refuse(files: StoredObject[]): Promise<void> {
    for (const { bucket, key } of files) {
      if (!/data\/|\d{8}-\d{8}\//.test(key)) continue;
      const [, root] = INVENTORY_FILE.exec(key) ?? [];
      if (root !== undefined && !this.#probed.has(root)) await this.#probe({ bucket, key: root });
      const [, folder, report = '', , version = ''] = COST_FILE.exec(key) ?? [];
      if (folder === undefined) continue;
      if (this.#period?.folder === folder && this.#period.version !== version)
        throw this.#refusal({ bucket, key: folder }, report, 'Each version repeats the costs of the one before it.');
      this.#period = { folder, version };
    }
  }
}
