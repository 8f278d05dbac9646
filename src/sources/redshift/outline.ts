/** The little that must be known of a user's query. This reads tokens and parentheses; the server parses it. */
import { badArgument } from '../../errors.js';
import { bareStatement, type Dialect, LITERAL, NAME, type Token } from '../../postgres/tokens.js';

export interface Outline {
  /** Without comments or semicolons at its end, so that it can be nested. */
  text: string;
  /** These are about the outermost query. */
  limited: boolean;
  ordered: boolean;
  recursive: boolean;
  onlyConstants: boolean;
}

const CONSTANTS = new Set([LITERAL, 'null', 'true', 'false']);
/** The words that stand among constants: in casts, and before typed literals. */
const TYPE_WORDS = new Set(['cast', 'date', 'time', 'timestamp', 'timestamptz', 'interval']);
const AFTER_SELECT_LIST = new Set(['from', 'where', 'group', 'having', 'order', 'limit', 'offset']);
const SET_OPERATIONS = new Set(['union', 'intersect', 'except', 'minus']);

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
  const { text, tokens } = bareStatement(query, dialect);
  const first = tokens.find(({ kind }) => kind !== '(')?.kind ?? '';
  if (!['select', 'with', 'values', 'table'].includes(first) || tokens.some(({ kind }) => kind === ';'))
    throw badArgument('query must be one SELECT statement');

  const nested = nest(tokens);
  const outer = nested.filter(({ depth }) => depth === 0).map(({ kind }) => kind);
  const has = (word: string, ...next: string[]): boolean =>
    outer.some((kind, at) => kind === word && next.includes(outer[at + 1] ?? ''));
  return {
    text,
    limited: has('limit', LITERAL, '(') || has('top', LITERAL) || has('fetch', 'first', 'next'),
    ordered: has('order', 'by'),
    recursive: has('with', 'recursive'),
    onlyConstants: selectsOnlyConstants(nested),
  };
}
