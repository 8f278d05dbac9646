/** The little that must be known of a user's query. This reads tokens and parentheses; the server parses it. */
import { badArgument } from '../errors.js';
import type { Dialect } from './sql.js';

export interface Outline {
  /** Without comments or semicolons at its end, so that it can be nested. */
  text: string;
  /** These are about the outermost query. */
  limited: boolean;
  ordered: boolean;
  recursive: boolean;
  onlyConstants: boolean;
}

interface Token {
  /** A word in lower case, a sign, or one of the two kinds below. */
  kind: string;
  start: number;
  end: number;
}

const LITERAL = '<literal>';
const NAME = '<name>';
const CONSTANTS = new Set([LITERAL, 'null', 'true', 'false']);
/** The words that stand among constants: in casts, and before typed literals. */
const TYPE_WORDS = new Set(['cast', 'date', 'time', 'timestamp', 'timestamptz', 'interval']);
const AFTER_SELECT_LIST = new Set(['from', 'where', 'group', 'having', 'order', 'limit', 'offset']);
const SET_OPERATIONS = new Set(['union', 'intersect', 'except', 'minus']);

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

/** The kinds of the outermost query's tokens, each with its depth in parentheses below that. */
function nest(tokens: Token[]): { kind: string; depth: number }[] {
  let depth = 0;
  const nested = tokens.map(({ kind }) => ({ kind, depth: kind === '(' ? depth++ : kind === ')' ? --depth : depth }));
  const inner = nested.filter(({ kind }) => kind !== '(' && kind !== ')');
  const top = inner.reduce((least, token) => Math.min(least, token.depth), Number.POSITIVE_INFINITY);
  return nested.map(({ kind, depth: own }) => ({ kind, depth: own - top })).filter((token) => token.depth >= 0);
}

function selectsOnlyConstants(tokens: { kind: string; depth: number }[]): boolean {
  const select = tokens.findIndex(({ kind, depth }) => depth === 0 && kind === 'select');
  if (select < 0 || tokens.some(({ kind, depth }) => depth === 0 && SET_OPERATIONS.has(kind))) return false;
  // After a constant, a word is a type or an alias, until a sign begins another value.
  let afterValue = false;
  for (const { kind, depth } of tokens.slice(select + 1)) {
    if (depth === 0 && AFTER_SELECT_LIST.has(kind)) break;
    if (CONSTANTS.has(kind)) afterValue = true;
    else if (kind === '*' && !afterValue) return false;
    else if (kind === NAME || /^[\p{L}_]/u.test(kind)) {
      if (!afterValue && !TYPE_WORDS.has(kind)) return false;
    } else if (kind === ',' && !afterValue) return false;
    else if (kind !== '::' && kind !== ')') afterValue = false;
  }
  return afterValue;
}

export function outlineOf(query: string, dialect: Dialect): Outline {
  const tokens = tokensOf(query, dialect);
  while (tokens.at(-1)?.kind === ';') tokens.pop();
  const first = tokens.find(({ kind }) => kind !== '(')?.kind ?? '';
  if (!['select', 'with', 'values', 'table'].includes(first) || tokens.some(({ kind }) => kind === ';'))
    throw badArgument('query must be one SELECT statement');

  const nested = nest(tokens);
  const outer = nested.filter(({ depth }) => depth === 0).map(({ kind }) => kind);
  const has = (word: string, ...next: string[]): boolean =>
    outer.some((kind, at) => kind === word && next.includes(outer[at + 1] ?? ''));
  return {
    text: query.slice(tokens[0]?.start, tokens.at(-1)?.end),
    limited: has('limit', LITERAL, '(') || has('top', LITERAL) || has('fetch', 'first', 'next'),
    ordered: has('order', 'by'),
    recursive: has('with', 'recursive'),
    onlyConstants: selectsOnlyConstants(nested),
  };
}
