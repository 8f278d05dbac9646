/** The argument `folders`, such as `{region}/dt={day:YYYY-MM-DD}`, which names the folders below a path. */
import escapeRegExp from 'escape-string-regexp';
import { badArgument, quoted, type S3FileError } from '../../../errors.js';
import { Calendar } from './calendar.js';

export interface FolderField {
  /** Its column's name, in lower case. It is empty for `*`, which gives no column. */
  name: string;
  type: 'text' | 'bigint' | 'date' | 'timestamptz';
  calendar?: Calendar;
}

/** One folder of the pattern; or several, if a date's spelling has slashes. */
export interface Step {
  fields: FolderField[];
  /** The literal text before each field, and after the last. The last ends with the slash. */
  texts: string[];
  /** How many folders it covers. */
  depth: number;
  regex: RegExp;
}

export interface FolderPattern {
  text: string;
  steps: Step[];
  /** Those that give columns. */
  fields: FolderField[];
}

const MAX_LENGTH = 1000;
/** These bound the time that it takes to match a name. */
const MAX_FIELDS_IN_FOLDER = 4;
const MAX_TEXTS_IN_FOLDER = 2;

const TYPES = new Map<string, FolderField['type']>([
  ['text', 'text'],
  ['int', 'bigint'],
  ['integer', 'bigint'],
  ['bigint', 'bigint'],
]);

function badPattern(problem: string): S3FileError {
  return badArgument(
    `folders ${problem}`,
    "Write it as folders => '{region}/{shop:int}/{day:YYYY/MM/DD}'. A date is spelled with YYYY, MM, DD, HH and MI, in capitals.",
  );
}

function parseField(token: string): FolderField {
  if (token === '*') return { name: '', type: 'text' };
  const [, spelled, kind = 'text'] = /^\{([A-Za-z_]\w{0,61})(?::(.+))?\}$/s.exec(token) ?? [];
  if (!spelled) throw badPattern(`needs a column's name in ${quoted(token)}`);
  const name = spelled.toLowerCase();
  const type = TYPES.get(kind.toLowerCase());
  if (type) return { name, type };
  const calendar = Calendar.of(kind);
  if (!calendar) throw badPattern(`has ${quoted(token)}, which is not text, int or the spelling of a date`);
  return { name, type: calendar.hasTime ? 'timestamptz' : 'date', calendar };
}

const sourceOf = ({ type, calendar }: FolderField): string =>
  calendar?.source ?? (type === 'bigint' ? '\\d{1,18}' : '[^/]+');

function parseStep(text: string): Step {
  const pieces = text.split(/(\{[^{}]*\}|\*)/);
  const texts = pieces.filter((_, index) => index % 2 === 0);
  const fields = pieces.filter((_, index) => index % 2 === 1).map(parseField);
  if (texts.some((literal) => /[{}]/.test(literal))) throw badPattern('has a brace with no partner');
  if (fields.some((field, at) => at > 0 && texts[at] === '' && !field.calendar && !fields[at - 1]?.calendar))
    throw badPattern(`has nothing between two values in ${quoted(text)}`);
  if (fields.length > MAX_FIELDS_IN_FOLDER || fields.filter(({ type }) => type === 'text').length > MAX_TEXTS_IN_FOLDER)
    throw badPattern(`may have ${MAX_FIELDS_IN_FOLDER} values in one folder, and ${MAX_TEXTS_IN_FOLDER} of them text`);
  const source = texts.map((literal, at) => escapeRegExp(literal) + (fields[at] ? `(${sourceOf(fields[at])})` : ''));
  return { fields, texts, depth: text.split('/').length - 1, regex: new RegExp(`^${source.join('')}`) };
}

export function parsePattern(text: string): FolderPattern {
  if (text.length > MAX_LENGTH) throw badPattern(`is longer than the limit of ${MAX_LENGTH} characters`);
  const folders = text.replace(/^\/|\/$/g, '').split(/\/(?![^{]*\})/);
  if (folders.some((folder) => /^\.{0,2}$/.test(folder))) throw badPattern('has a folder with no name');
  const steps = folders.map((folder) => parseStep(`${folder}/`));
  const fields = steps.flatMap((step) => step.fields).filter(({ name }) => name !== '');
  const repeated = fields.find(({ name }, at) => fields.findIndex((other) => other.name === name) < at);
  if (repeated) throw badPattern(`names ${quoted(repeated.name)} twice`);
  return { text, steps, fields };
}

/** Reads a step from the start of `rest`. `undefined` if it does not fit, or `rest` ends too soon. */
export function matchStep(step: Step, rest: string): { length: number; values: [string, string][] } | undefined {
  const match = step.regex.exec(rest);
  if (!match) return undefined;
  const values: [string, string][] = [];
  for (const [at, { name, calendar }] of step.fields.entries()) {
    const spelled = match[at + 1] ?? '';
    const value = calendar ? calendar.valueOf(spelled) : spelled;
    if (value === undefined) return undefined;
    if (name !== '') values.push([name, value]);
  }
  return { length: match[0].length, values };
}

/** The values in as many steps as fit, and whether those are all. Folders below the last step are left unnamed. */
export function matchPattern({ steps }: FolderPattern, key: string): { values: [string, string][]; fits: boolean } {
  const values: [string, string][] = [];
  let rest = key;
  for (const step of steps) {
    const match = matchStep(step, rest);
    if (!match) return { values, fits: false };
    values.push(...match.values);
    rest = rest.slice(match.length);
  }
  return { values, fits: true };
}
