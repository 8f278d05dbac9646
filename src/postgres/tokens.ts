/** A user's query as tokens, so that what stands in quotes or comments is never taken for SQL. */

/** In Redshift a backslash is an escape in every literal; in PostgreSQL, only in one marked E. */
export type Dialect = 'redshift' | 'postgresql';

export interface Token {
  /** A word in lower case, a sign, or one of the two kinds below. */
  kind: string;
  start: number;
  end: number;
}

export const LITERAL = '<literal>';
export const NAME = '<name>';

const START =
  /(?<blank>\s+|--[^\r\n]*)|(?<opener>\/\*|[eE]?'|"|\$(?:[\p{L}_][\p{L}\d_]*)?\$)|(?<number>\.?\d[\w.]*)|[\p{L}_][\p{L}\d_$]*|::|./suy;

/** Just past the end of a quoted or commented stretch. The server refuses one that has none. */
function endOf(query: string, opener: string, from: number, dialect: Dialect): number {
  if (opener[0] === '$')
    return query.includes(opener, from) ? query.indexOf(opener, from) + opener.length : query.length;
  const escapes = opener.length > 1 || dialect === 'redshift';
  const marks = opener === '/*' ? /\/\*|\*\//g : opener === '"' ? /""?/g : escapes ? /\\.|''?/gs : /''?/g;
  let depth = 1;
  marks.lastIndex = from;
  for (let mark = marks.exec(query); mark; mark = marks.exec(query)) {
    if (mark[0] === '/*') depth++;
    else if ((mark[0] === '*/' || mark[0].length === 1) && --depth === 0) return marks.lastIndex;
  }
  return query.length;
}

function tokensOf(query: string, dialect: Dialect): Token[] {
  const tokens: Token[] = [];
  for (let start = 0; start < query.length; ) {
    START.lastIndex = start;
    const match = START.exec(query);
    const { blank, opener, number } = match?.groups ?? {};
    const end = opener ? endOf(query, opener, START.lastIndex, dialect) : START.lastIndex;
    const kind = opener === '"' ? NAME : opener || number ? LITERAL : (match?.[0].toLowerCase() ?? '');
    if (!blank && opener !== '/*') tokens.push({ kind, start, end });
    start = end;
  }
  return tokens;
}

/** Without the comments and semicolons at its ends, a statement can be nested in another. */
export function bareStatement(query: string, dialect: Dialect): { text: string; tokens: Token[] } {
  const tokens = tokensOf(query, dialect);
  while (tokens.at(-1)?.kind === ';') tokens.pop();
  return { text: query.slice(tokens[0]?.start ?? 0, tokens.at(-1)?.end ?? 0), tokens };
}
