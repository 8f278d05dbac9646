/** What a server's and a user mapping's options say about the catalog, and how its tables are named. */
import { z } from 'zod';
import { badArgument, quoted } from '../../../errors.js';
import { storeSettings } from '../../../store/clients.js';

export const catalogSettings = storeSettings.extend({
  catalog: z.string(),
  warehouse: z.string().optional(),
  oauth_url: z.string().optional(),
  oauth_scope: z.string().default('catalog'),
  signing_name: z.string().optional(),
  token: z.string().optional(),
  client_id: z.string().optional(),
  client_secret: z.string().optional(),
});
export type CatalogSettings = z.infer<typeof catalogSettings>;

export interface TableName {
  /** Its levels, from the outermost. */
  namespace: string[];
  name: string;
}

const LEVEL = '"(?:[^"]|"")+"|[^."]+';

/** The levels of `a.b`. A level that has a dot of its own is written in double quotes. */
export function parseNamespace(text: string): string[] {
  const levels: string[] = text.match(new RegExp(LEVEL, 'g')) ?? [];
  if (text === '' || levels.join('.') !== text) {
    const hint = 'Put a dot between its levels, and double quotes around a level that has a dot.';
    throw badArgument(`${quoted(text)} is not a namespace`, hint);
  }
  return levels.map((level) => (level.startsWith('"') ? level.slice(1, -1).replaceAll('""', '"') : level));
}

/** What errors and plans call a table. */
export const fullName = ({ namespace, name }: TableName): string => [...namespace, name].join('.');
