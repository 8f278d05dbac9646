/** Decides which source a request is for. */
import { z } from 'zod';
import { quoted, S3FileError, SQLSTATE } from '../errors.js';
import { storeSettings } from '../store/clients.js';
import { parsePath } from '../store/location.js';
import { Store } from '../store/store.js';
import type { SourceDeclaration, TableFormat } from './declaration.js';
import { files } from './files/declaration.js';
import { tableFormatsAt } from './files/listing/lake-tables.js';
import { SOURCES, tableFormats } from './index.js';
import type { Source } from './source.js';

const choice = z.looseObject({
  source: z.string().optional(),
  format: z.string().optional(),
  path: z.string().default(''),
  options: z.record(z.string(), z.unknown()).default({}),
});
type Choice = z.infer<typeof choice>;

export interface Chosen {
  declaration: SourceDeclaration;
  /** The request, with the format filled in if the path was recognised as a table. */
  request: { format?: string };
}

const isFormatOpen = ({ format = 'auto', options }: Choice): boolean =>
  format.toLowerCase() === 'auto' && !options.manifest && !options.version_id;

function sourceNamed(source: string): SourceDeclaration {
  const named = SOURCES.find(({ name }) => name === source);
  if (named) return named;
  throw new S3FileError(SQLSTATE.featureNotSupported, `the s3file sidecar has no source ${quoted(source)}`, {
    hint: 'Install the same version of the sidecar and the extension.',
  });
}

const asTable = (declaration: TableFormat, request: object): Chosen => ({
  declaration,
  request: { ...request, format: declaration.name },
});

/**
 * The source, as far as the request alone tells. A request about a path names none, and is for files unless its format
 * is a source's name.
 */
export function statedSource(body: unknown): Chosen {
  const given = choice.parse(body);
  const request = body as Chosen['request'];
  if (given.source !== undefined) return { declaration: sourceNamed(given.source), request };
  const inStores = SOURCES.filter((source) => source.reads === 'store');
  const named =
    inStores.find(({ claims }) => claims?.(body)) ?? inStores.find(({ name }) => name === given.format?.toLowerCase());
  if (named) return { declaration: named, request };
  const table = isFormatOpen(given) && tableFormats().find(({ marker }) => marker.file?.test(given.path));
  return table ? asTable(table, request) : { declaration: files, request };
}

/** The same, but a folder that states no format is looked at, to see whether it is a table. */
export async function chooseSource(body: unknown, signal: AbortSignal): Promise<Chosen> {
  const stated = statedSource(body);
  const given = choice.parse(body);
  if (stated.declaration !== files || !isFormatOpen(given)) return stated;
  const store = Store.open(storeSettings.parse(given.store ?? {}));
  const found = await tableFormatsAt(store, parsePath(given.path), signal);
  // A folder may have the logs of two formats. An argument that only one of them takes says which is meant.
  const unknownTo = (format: TableFormat): number =>
    Object.keys(given.options).filter((option) => !format.arguments?.[option]).length;
  const [table] = found.sort((a, b) => unknownTo(a) - unknownTo(b));
  return table ? asTable(table, stated.request) : stated;
}

const loaded = new Map<SourceDeclaration, Promise<Source>>();

export function loadSource(declaration: SourceDeclaration): Promise<Source> {
  const source = loaded.get(declaration) ?? declaration.load();
  loaded.set(declaration, source);
  return source;
}
