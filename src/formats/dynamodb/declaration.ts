import { FILE_ARGUMENTS, type FormatDeclaration, TEXT_ARGUMENTS } from '../declaration.js';

const DATA_FILE = /(^|\/)AWSDynamoDB\/([^/]+\/)?data\/[^/]+\.(json|ion)\.gz$/;
const ITEM = /^\{\s*"Item"\s*:\s*\{\s*"[^"]*"\s*:\s*\{\s*"(S|N|B|BOOL|NULL|M|L|SS|NS|BS)"\s*:/;
const CHANGE = /^\{\s*"Metadata"\s*:\s*\{\s*"WriteTimestampMicros"/;
const LIST_OF_FILES = /^\{\s*"itemCount"[^{}]*"dataFileS3Key"/;

export const dynamodbExport: FormatDeclaration = {
  name: 'dynamodb_export',
  label: 'a DynamoDB export',
  extensions: [],
  recognises: (text, key) => DATA_FILE.test(key) || [ITEM, CHANGE, LIST_OF_FILES].some((start) => start.test(text)),
  layout: 'AWSDynamoDB',
  isCompanion: (key) => /(^|\/)manifest-(files|summary)\.(json|md5|checksum)$/.test(key),
  arguments: { '0.2.0': ['additional_columns', 'extra_column', 'infer_types', ...TEXT_ARGUMENTS, ...FILE_ARGUMENTS] },
  // The items of one table need have no more in common than their keys.
  presets: { allow_missing_columns: true },
  load: async () => (await import('./index.js')).dynamodbExport,
};
