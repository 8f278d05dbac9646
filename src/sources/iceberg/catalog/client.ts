/** The three calls of the Iceberg REST API that reading needs: getConfig, listTables and loadTable. */
import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { badArgument, quoted, S3FileError, SQLSTATE } from '../../../errors.js';
import { parseLarge } from '../../../formats/json/untrusted.js';
import { LIMITS } from '../../../limits.js';
import { folderOf } from '../../../store/keys.js';
import { percentEncode } from '../../../store/location.js';
import { type Authority, authorityFor } from './authority.js';
import { type Answer, exchange, type HttpRequest, jsonOf, requestTo } from './http.js';
import { isUnauthorised, refusalOf, type Subject } from './refusals.js';
import { type CatalogSettings, fullName, type TableName } from './settings.js';

export type Properties = Record<string, string | undefined>;

/** The specification has only text here. Some catalogs send numbers, booleans and nulls too. */
const property = z.unknown().transform((value) => (typeof value === 'object' ? undefined : String(value)));
const properties = z
  .record(z.string(), property)
  .nullish()
  .transform((all): Properties => all ?? {});

const configAnswer = z.object({ defaults: properties, overrides: properties });
const tablesAnswer = z.object({
  identifiers: z.array(z.object({ name: z.string() })).nullish(),
  'next-page-token': z.string().nullish(),
});
const tableAnswer = z
  .object({
    'metadata-location': z.string().nullish(),
    // The specification requires this, but Glue has been seen to send only the location.
    metadata: z.looseObject({}).nullish(),
    config: properties,
    'storage-credentials': z.array(z.object({ prefix: z.string(), config: properties })).nullish(),
    'read-restrictions': z.record(z.string(), z.unknown()).nullish(),
  })
  .refine((answer) => answer.metadata || answer['metadata-location'], { path: ['metadata'] });
/** Its `config` has the catalog's own properties too. */
export type LoadedTable = z.infer<typeof tableAnswer>;

/** The table's folder, with its slash. Without the metadata, it is taken to hold the metadata file's folder. */
export const folderOfTable = ({ metadata, 'metadata-location': file }: LoadedTable): string =>
  typeof metadata?.location === 'string'
    ? metadata.location.replace(/\/?$/, '/')
    : folderOf(file ?? '').replace(/\/metadata\/$/, '/');

const CONFIG_MS = 60_000;

const catalogs = new LRUCache<string, Catalog>({ max: 256 });

/** One part of a path. A server or a proxy would resolve `.` and `..`, and so serve another route. */
function segment(name: string): string {
  if (/^\.\.?$/.test(name)) throw badArgument(`${quoted(name)} cannot be a name in a catalog`);
  return percentEncode(name);
}

/** For a part of a path that the catalog has sent, and should have encoded itself. */
const asEncoded = (text: string): string => text.replace(/[^\w\-.~%/:@!$&'()*+,;=]/gu, percentEncode);

/**
 * A catalog may override its own URL, as Nessie does to take a branch's name out of it. Only the server's owner says which
 * host is sent the credentials, so another host's URL is not used.
 */
function baseUrl(catalog: string, override = ''): string {
  const isOwn = URL.canParse(override) && new URL(override).origin === new URL(catalog).origin;
  const { origin, pathname } = new URL(isOwn ? override : catalog);
  return origin + pathname.replace(/\/+$/, '');
}

/** A catalog as one set of credentials sees it. */
export class Catalog {
  /** Differs whenever the settings do. */
  readonly id: string;
  /** What errors call it. */
  readonly label: string;
  readonly #settings: CatalogSettings;
  readonly #authority: Authority;
  #config?: { properties: Properties; expires: number };

  private constructor(id: string, settings: CatalogSettings) {
    this.id = id;
    this.label = `the catalog at ${settings.catalog}`;
    this.#settings = settings;
    this.#authority = authorityFor(settings);
  }

  static open(settings: CatalogSettings): Catalog {
    const id = createHash('sha256').update(JSON.stringify(settings)).digest('hex');
    const catalog = catalogs.get(id) ?? new Catalog(id, settings);
    catalogs.set(id, catalog);
    return catalog;
  }

  async #get<T>(request: HttpRequest, shape: z.ZodType<T>, subject: Subject, signal: AbortSignal): Promise<T> {
    const send = (): Promise<Answer> => exchange(() => this.#authority.authorise(request, signal), this.label, signal);
    let answer = await send();
    if (isUnauthorised(answer) && this.#authority.forget()) answer = await send();
    if (answer.status !== 200) throw refusalOf(answer, this.label, subject);
    try {
      return parseLarge(shape, jsonOf(answer));
    } catch (error) {
      if (!(error instanceof z.ZodError)) throw error;
      const field = error.issues[0]?.path[0];
      throw new S3FileError(
        SQLSTATE.protocolViolation,
        `${this.label} sent a malformed answer about ${subject.label}`,
        {
          detail: field ? `Its ${String(field)} is missing or wrong.` : 'It is not a JSON object.',
          hint: "Check that the server's option catalog is the URL of an Iceberg REST catalog.",
        },
      );
    }
  }

  async #properties(signal: AbortSignal): Promise<Properties> {
    if (this.#config && Date.now() < this.#config.expires) return this.#config.properties;
    const { catalog, warehouse } = this.#settings;
    const subject = {
      label: warehouse === undefined ? 'its configuration' : `warehouse ${quoted(warehouse, 400)}`,
      missing: SQLSTATE.undefinedFile,
      hint: "Check the server's options warehouse and catalog. The URL ends before /v1.",
    };
    const request = requestTo(catalog, '/v1/config', warehouse === undefined ? {} : { warehouse });
    const { defaults, overrides } = await this.#get(request, configAnswer, subject, signal);
    this.#config = { properties: { ...defaults, uri: undefined, ...overrides }, expires: Date.now() + CONFIG_MS };
    return this.#config.properties;
  }

  /** The URL of a namespace's tables. It is the same for all credentials that mean the same tables. */
  async tablesUrl(namespace: string[], signal: AbortSignal): Promise<string> {
    const { uri, prefix = '', 'namespace-separator': separator = '%1F' } = await this.#properties(signal);
    const parts = [...asEncoded(prefix).split('/'), 'namespaces', namespace.map(segment).join(asEncoded(separator))];
    return `${baseUrl(this.#settings.catalog, uri)}/v1/${parts.filter((part) => part !== '').join('/')}/tables`;
  }

  /** The names of a namespace's tables, in order. */
  async listTables(namespace: string[], signal: AbortSignal): Promise<string[]> {
    const url = await this.tablesUrl(namespace, signal);
    const subject = { label: `namespace ${quoted(namespace.join('.'))}`, missing: SQLSTATE.undefinedSchema };
    const names = new Set<string>();
    const tokens = new Set<string>();
    // An empty token asks for the first page.
    for (let pageToken = ''; ; ) {
      const page = await this.#get(requestTo(url, '', { pageToken }), tablesAnswer, subject, signal);
      for (const { name } of page.identifiers ?? []) names.add(name);
      if (Math.max(names.size, tokens.size) > LIMITS.catalogTables) {
        const message = `${subject.label} has more tables than the limit of ${LIMITS.catalogTables}`;
        throw new S3FileError(SQLSTATE.limitExceeded, message);
      }
      pageToken = page['next-page-token'] ?? '';
      if (pageToken === '') return [...names].sort();
      if (tokens.has(pageToken))
        throw new S3FileError(SQLSTATE.protocolViolation, `${this.label} repeats a page of ${subject.label}`);
      tokens.add(pageToken);
    }
  }

  /** Without `allSnapshots`, the metadata may list only those that branches and tags point to. */
  async loadTable(table: TableName, allSnapshots: boolean, signal: AbortSignal): Promise<LoadedTable> {
    const url = await this.tablesUrl(table.namespace, signal);
    const request = requestTo(url, `/${segment(table.name)}`, { snapshots: allSnapshots ? 'all' : 'refs' });
    request.headers['x-iceberg-access-delegation'] = 'vended-credentials';
    const subject = { label: `table ${quoted(fullName(table))}`, missing: SQLSTATE.undefinedTable };
    const loaded = await this.#get(request, tableAnswer, subject, signal);
    return { ...loaded, config: { ...(await this.#properties(signal)), ...loaded.config } };
  }
}
