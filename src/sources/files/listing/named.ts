/** The folders that a pattern names: the caller's own, in `folders`, or that of the AWS service whose logs are read. */
import { quoted, S3FileError, SQLSTATE } from '../../../errors.js';
import type { Options } from '../../../options.js';
import { folderOf, isFolderKey } from '../../../store/keys.js';
import { type Location, parsePath, pathOf } from '../../../store/location.js';
import { type Anchor, AwsLogs } from './aws-logs.js';
import { folderId, foldersOf } from './folders.js';
import { type FolderField, type FolderPattern, matchPattern, parsePattern } from './pattern.js';

export type Naming = Pick<Options, 'folders' | 'awsService'>;

/** The columns that the folders give. It throws if the pattern is malformed. */
export function namedFolders({ folders, awsService }: Naming): FolderField[] {
  if (folders !== undefined) return parsePattern(folders).fields;
  return awsService ? new AwsLogs(awsService).fields : [];
}

/** The ids of all the folders that give a file a column. */
export const folderIdsOf = (key: string, named: FolderField[]): string[] => [
  ...[...foldersOf(key).keys()].map(folderId),
  ...named.map(({ name }) => name),
];

/**
 * The columns that a call is to have beyond those that it lists. A pattern is asked for by name, as file_column is,
 * whereas a service's folders give way to the caller's own list.
 */
export function addedFolders(options: Options): FolderField[] {
  return options.folders === undefined && options.given.includes('columns') ? [] : namedFolders(options);
}

/**
 * The named folders that fill the listed columns of their names. If logs have been copied out of a service's folders,
 * a column that the caller lists is looked for in the files instead, where NULL would be a wrong answer.
 */
export function foldersForList(options: Options, files: Location[]): FolderField[] {
  const { folders, awsService, columns, given } = options;
  const isCallers = columns === undefined || given.includes('columns');
  if (folders !== undefined || !awsService || !isCallers) return namedFolders(options);
  const logs = new AwsLogs(awsService);
  return files.some(({ key }) => logs.anchorOf(key)) ? logs.fields : [];
}

/** Whether the pattern has a `key=value` folder of this key, which then needs no column of its own. */
export function isInPattern(key: string, naming: Naming): boolean {
  const { folders, awsService } = naming;
  if (namedFolders(naming).some(({ name }) => name === folderId(key))) return true;
  const text = folders ?? (awsService ? new AwsLogs(awsService).hive.text : '');
  return text.split(/[/:]/).some((folder) => folder.startsWith(`${key}=`));
}

export class NamedFolders {
  readonly fields: FolderField[];
  readonly logs?: AwsLogs;
  readonly #own?: FolderPattern;
  readonly #key: string;

  constructor(path: string, naming: Naming) {
    this.#key = parsePath(path).key;
    this.#own = naming.folders === undefined ? undefined : parsePattern(naming.folders);
    this.logs = naming.awsService ? new AwsLogs(naming.awsService) : undefined;
    this.fields = this.#own?.fields ?? this.logs?.fields ?? [];
  }

  get hasOwnPattern(): boolean {
    return this.#own !== undefined;
  }

  get hasPattern(): boolean {
    return this.hasOwnPattern || this.logs !== undefined;
  }

  /** The caller's pattern applies below the path, or below the last folder before a glob's first wildcard. */
  anchorOf(key: string): Anchor | undefined {
    if (!this.#own) return this.logs?.anchorOf(key);
    // A path with no slash at its end may be that of a bundle, whose members lie in folders too.
    const folder = isFolderKey(this.#key) ? this.#key : `${this.#key}/`;
    const base = key.startsWith(folder) ? folder : folderOf(this.#key.replace(/[*?[{].*/s, ''));
    return { base, pattern: this.#own };
  }

  /** Those that a folder's key gives to every file in it. */
  valuesOfFolder(folder: string): [string, string][] {
    const anchor = this.anchorOf(folder);
    return anchor ? matchPattern(anchor.pattern, folder.slice(anchor.base.length)).values : [];
  }

  /** Throws if the file does not fit. A log that lies outside AWS's folders has NULLs. */
  valuesOfFile(file: Location): [string, string | null][] {
    const anchor = this.anchorOf(file.key);
    if (!anchor) return this.fields.map(({ name }) => [name, null]);
    const { base, pattern } = anchor;
    const { values, fits } = matchPattern(pattern, file.key.slice(base.length));
    if (fits) return values;
    throw new S3FileError(SQLSTATE.badFileFormat, `${pathOf(file)} does not fit the folders ${quoted(pattern.text)}`, {
      detail: `The pattern names the folders below ${pathOf({ ...file, key: base })}.`,
      hint: 'Correct the path or folders, or leave the file out with a glob.',
    });
  }
}
