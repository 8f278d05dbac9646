/** The registry of formats. */
import type { FormatName } from '../options.js';
import { avro } from './avro/declaration.js';
import { AWS_LOGS } from './aws-logs/declarations.js';
import { cloudtrail } from './cloudtrail/declaration.js';
import { csv } from './csv/declaration.js';
import type { FormatDeclaration } from './declaration.js';
import { dynamodbExport } from './dynamodb/declaration.js';
import type { Format } from './format.js';
import { json } from './json/declaration.js';
import { parquet } from './parquet/declaration.js';
import { txt } from './txt/declaration.js';
import { xlsx } from './xlsx/declaration.js';
import { xml } from './xml/declaration.js';

/** A new format is added here. Then run `node scripts/signatures.js`, which writes its SQL. */
export const FORMATS: FormatDeclaration[] = [
  csv,
  json,
  xml,
  txt,
  parquet,
  xlsx,
  avro,
  cloudtrail,
  ...AWS_LOGS,
  dynamodbExport,
];

export const formatNames = (): FormatName[] => FORMATS.map(({ name }) => name);

export function declarationOf(name: FormatName): FormatDeclaration {
  const declaration = FORMATS.find((format) => format.name === name);
  if (!declaration) throw new Error(`${name} is not a registered format`);
  return declaration;
}

const loaded = new Map<FormatName, Promise<Format>>();

export function formatNamed(name: FormatName): Promise<Format> {
  const format = loaded.get(name) ?? declarationOf(name).load();
  loaded.set(name, format);
  return format;
}

export const COMPRESSED_EXTENSION = /\.(gz|gzip|zst|zstd|bz2|xz|lz4|snappy|zip)$/i;

export function formatByExtension(key: string): FormatName | undefined {
  const name = key.replace(COMPRESSED_EXTENSION, '');
  const dot = name.lastIndexOf('.');
  const extension = dot < 0 ? '' : name.slice(dot + 1).toLowerCase();
  return FORMATS.find(({ extensions }) => extensions.includes(extension))?.name;
}
