/** What is known of a format without loading its reader. Each format's folder has one, and index.ts lists them. */
import type { FormatName, OptionName, Options, Release, Setting } from '../options.js';
import type { Format } from './format.js';
import type { Writer } from './writing/writer.js';

/** See src/sources/files/listing/layouts.ts. */
export type LayoutName = 'AWSDynamoDB';

export interface FormatDeclaration {
  /** Its functions are NAME_load and NAME_describe. */
  name: FormatName;
  /** What messages and comments call one of its files, such as "a CSV file". */
  label: string;
  /** In lower case, without the dot. */
  extensions: string[];
  /** For a binary format: whether a file that starts with these bytes is certainly of it. */
  hasSignature?(bytes: Buffer): boolean;
  /**
   * For a format whose files also pass as lines, CSV or JSON: whether the file with this key, which starts with this
   * text, is certainly of it. Only a caller who names no format gets it so.
   */
  recognises?(text: string, key: string): boolean;
  /** For a format whose files are zip archives: matches the name of an entry that tells them from any other zip. */
  zipEntry?: RegExp;
  /** The settings that no other format has. */
  ownSettings?: Record<string, Setting>;
  /** The settings, shared or its own, that each release gave its loader. The first release here brought the loader. */
  arguments: Partial<Record<Release, OptionName[]>>;
  /** Arguments that hold unless the caller passes them. They need not be among those that its loader takes. */
  presets?: Partial<Record<OptionName, unknown>>;
  /**
   * For logs that AWS writes to AWSLogs/ACCOUNT/SERVICE/REGION/YYYY/MM/DD/: the name of the service's folder. The
   * columns `account`, `region` and `day` then come from the folders, and other services' folders are passed over.
   */
  awsService?: string;
  /** How its writer arranges folders, if a path is to be read through a manifest that lies in them. */
  layout?: LayoutName;
  /** Whether a file is one that its writer puts beside the data. A folder or a glob passes over such files. */
  isCompanion?(key: string): boolean;
  /** The arguments that its loader takes first, after the path, so that they can be passed without their names. */
  firstArguments?: OptionName[];
  /** Throws if its own settings contradict one another. */
  checkOptions?(options: Options): void;
  /** Sentences that are added to the hints of these errors. */
  hints?: { tooManyColumns?: string; noCommonColumn?: string };
  /** Imports the reader. This waits for its first use, so that a thread holds only the libraries that it needs. */
  load(): Promise<Format>;
  /** If the format can be written: the extension of an export's files, and the import of its writer. */
  writing?: { extension: string; load(): Promise<{ writer: Writer }> };
}

/** What every loader takes. 0.1.0's loaders gained `infer_types` later, so it is not among them. */
export const FILE_ARGUMENTS: OptionName[] = [
  'columns',
  'keep_case',
  'invalid_row_column',
  'invalid_reason_column',
  'file_column',
  'sample_size',
  'version_id',
  'allow_empty',
  'allow_missing_columns',
  'manifest',
  'shard',
  'fingerprint',
];

/** What each later release gave to the loaders of all formats, so that no declaration need list it. */
export const LATER_FILE_ARGUMENTS: FormatDeclaration['arguments'] = { '0.2.0': ['member', 'folders'] };

/** For a format whose files are text. */
export const TEXT_ARGUMENTS: OptionName[] = ['encoding', 'compression'];

/** For a format whose dates and numbers are written as people write them. */
export const SPELLING_ARGUMENTS: OptionName[] = [
  'date_format',
  'timestamp_format',
  'decimal_separator',
  'thousands_separator',
];
