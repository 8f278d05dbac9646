/** Names and values as SQL text. */

/** In Redshift a backslash is an escape in every literal; in PostgreSQL, only in one marked E. */
export type Dialect = 'redshift' | 'postgresql';

export const identifier = (name: string): string => `"${name.replaceAll('"', '""')}"`;

export function literal(text: string, dialect: Dialect): string {
  const mark = dialect === 'postgresql' && text.includes('\\') ? 'E' : '';
  return `${mark}'${text.replace(/['\\]/g, '$&$&')}'`;
}
