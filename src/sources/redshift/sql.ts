/** Values as SQL text. */
import type { Dialect } from '../../postgres/tokens.js';

export function literal(text: string, dialect: Dialect): string {
  const mark = dialect === 'postgresql' && text.includes('\\') ? 'E' : '';
  return `${mark}'${text.replace(/['\\]/g, '$&$&')}'`;
}
