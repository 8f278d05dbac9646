/** Parses `columns` and `additional_columns`. The types stay text, for PostgreSQL to resolve. */
import { badArgument, quoted, S3FileError, SQLSTATE } from '../../../errors.js';
import { cut, fold } from '../../../formats/names.js';
import { LIMITS } from '../../../limits.js';

export interface Listed {
  name: string;
  type: string;
}

/** Splits at the commas that are outside quotes and brackets. */
function items(list: string, option: string): string[] {
  const found = [''];
  let depth = 0;
  for (const [token] of list.matchAll(/"[^"]*"|[^",()]+|./gs)) {
    if (token === '(' || token === ')') depth += token === '(' ? 1 : -1;
    if (token === ',' && depth === 0) found.push('');
    else found[found.length - 1] += token;
    if (found.length > LIMITS.columns) {
      const message = `${option} lists more columns than PostgreSQL's limit of ${LIMITS.columns}`;
      throw new S3FileError(SQLSTATE.tooManyColumns, message);
    }
  }
  return found.map((item) => item.trim());
}

/** A list of bare names, each folded unless it is in double quotes. */
export function parseNames(list: string, option: string): string[] {
  const names = items(list, option).map((item) => {
    const [, inQuotes, bare] = /^(?:"((?:[^"]|"")+)"|([^\s"]+))$/.exec(item) ?? [];
    const name = inQuotes?.replaceAll('""', '"') ?? (bare && fold(bare));
    if (name) return cut(name);
    throw badArgument(`${option} needs a column's name, not ${quoted(item)}`, `Write it as 'day, "Sales region"'.`);
  });
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated) throw badArgument(`${option} lists ${quoted(repeated)} twice`);
  return names;
}

const ALIASES: Record<string, string> = { double: 'double precision' };

function parse(list: string, option: string, shape: RegExp, example: string): Listed[] {
  const seen = new Set<string>();
  return items(list, option).map((item) => {
    const [, inQuotes, bare = '', type] = shape.exec(item) ?? [];
    if (!type)
      throw badArgument(
        `${option} needs a name and a type in ${quoted(item)}`,
        `Write it as ${option} => '${example}'.`,
      );
    const name = cut(inQuotes?.replaceAll('""', '"') ?? fold(bare.trim()));
    if (seen.has(name)) throw badArgument(`${option} lists ${quoted(name)} twice`);
    seen.add(name);
    return { name, type: Object.hasOwn(ALIASES, type.toLowerCase()) ? (ALIASES[type.toLowerCase()] ?? type) : type };
  });
}

export function parseColumns(list: string): Listed[] {
  return parse(
    list,
    'columns',
    /^(?:"((?:[^"]|"")+)"\s*|([^\s"]+)\s+)(\S.*)$/s,
    'id bigint, "Unit price" numeric(9,2)',
  );
}

export function parseAdditional(list: string): Listed[] {
  if (list.trim() === '') return [];
  return parse(
    list,
    'additional_columns',
    /^(?:"((?:[^"]|"")+)"\s*|([^"]+)):\s*([^\s:][^:]*)$/s,
    'tag:varchar,score:double',
  );
}
