/**
 * Writes the SQL for a release's new loaders, arguments and wrappers, from the declarations of the formats and the
 * sources. docs/architecture.md says why a loader has two overloads, and `read` three.
 */
import pg from 'pg';
import { allSettings, argumentsOf, optionNames } from '../../formats/arguments.js';
import { FORMATS } from '../../formats/index.js';
import { type OptionName, RELEASES, type Release } from '../../options.js';
import type { SourceDeclaration } from '../../sources/declaration.js';
import { firstReleaseFacts, sourcesIn, wrapperChanges } from './wrappers.js';

/** The new arguments of the functions that do not take the loaders' settings. */
const OTHER_ARGUMENTS: Partial<Record<Release, Record<string, string[]>>> = {
  '0.2.0': { unload: ['sheet text', 'append boolean', 'overwrite_partitions boolean'], list: ['recursive boolean'] },
};

/** What `ingest` gained beside the loaders' settings. src/ingest/arguments.ts checks them. */
const INGEST_ARGUMENTS: Partial<Record<Release, Arguments>> = {
  '0.2.0': {
    on_conflict: 'text',
    key: 'text',
    on_error: 'text',
    max_errors: 'bigint',
    add_columns: 'boolean',
    max_files: 'bigint',
  },
};

const OPTIONS = "options jsonb DEFAULT '{}'";
// STABLE lets a CTE that calls a loader be inlined, and so keeps its pushdown.
const TRAITS = "STABLE PARALLEL RESTRICTED LANGUAGE c AS 'MODULE_PATHNAME'";
const INFERRING = `RETURNS SETOF s3file_private.inferred\n  ${TRAITS}, 's3file_load_unbound'`;
const LOADING = `RETURNS SETOF record SUPPORT s3file_private.load_support\n  ${TRAITS}, 's3file_load'`;
const DESCRIBING = `RETURNS TABLE (name text, type text, source_name text, example text, detected jsonb) ROWS 20\n  ${TRAITS}, 's3file_describe'`;

/** NULL stands for a setting's default, which only the sidecar knows. */
const optional = (parameter: string): string => `${parameter} DEFAULT NULL`;

/** The SQL type of each argument, in their order. */
type Arguments = Record<string, string>;

const typed = (settings: OptionName[]): Arguments =>
  Object.fromEntries(settings.map((name) => [name, allSettings()[name].sqlType]));

const without = (all: Arguments, names: string[]): Arguments =>
  Object.fromEntries(Object.entries(all).filter(([name]) => !names.includes(name)));

const parameters = (settings: Arguments, columnsType = 'text'): string[] =>
  Object.entries(settings).map(([name, type]) => optional(`${name} ${name === 'columns' ? columnsType : type}`));

const lines = (all: string[]): string => all.map((parameter) => `\n  ${parameter}`).join(',');

const create = (name: string, all: string[], kind: string): string =>
  `CREATE FUNCTION s3file.${name}(${lines([...all, OPTIONS])}\n) ${kind};`;

const append = (name: string, added: string[]): string[] =>
  added.length === 0 ? [] : [`SELECT s3file_private.append_arguments('${name}', '${lines(added)}');`];

const comment = (name: string, text: string): string =>
  `SELECT s3file_private.comment_on_overloads('${name}', ${pg.escapeLiteral(text)});`;

const commentOnLoader = ({ name, label }: { name: string; label: string }): string =>
  `${comment(`${name}_load`, `Reads ${label}`)}\n${comment(`${name}_describe`, `Lists the columns of ${name}_load`)}`;

/** `first` names the argument that says what to read. */
function createLoader(name: string, first: string, loading: string[], describing = loading): string[] {
  return [
    create(`${name}_load`, [`${first} s3file_private.path`, ...loading], INFERRING),
    create(`${name}_load`, [`${first} varchar`, ...loading], LOADING),
    create(`${name}_describe`, [`${first} text`, ...describing], DESCRIBING),
  ];
}

function createRead(settings: Arguments): string[] {
  const format = optional('format text');
  const others = parameters(without(settings, ['columns']));
  return [
    create('read', ['path s3file_private.path', format, ...parameters(settings, 's3file.column_list')], INFERRING),
    create('read', ['path varchar', 'columns s3file.column_list', format, ...others], INFERRING),
    // A literal prefers column_list to varchar, so a call that has `columns` takes the overload above.
    create('read', ['path varchar', optional('format varchar'), ...parameters(settings, 'varchar')], LOADING),
    create('describe', ['path text', format, ...parameters(settings)], DESCRIBING),
  ];
}

function argumentsOfFormats(release: Release): Arguments {
  return typed(
    optionNames().filter((option) => FORMATS.some(({ name }) => argumentsOf(name, release).includes(option))),
  );
}

/** Those that come after `options`. */
function argumentsOfIngest(release: Release): Arguments {
  if (release === '0.1.0') return {};
  const own = RELEASES.slice(0, RELEASES.indexOf(release) + 1).map((each) => INGEST_ARGUMENTS[each]);
  return Object.assign({}, ...own, argumentsOfFormats(release));
}

/** `read` and `describe` take the arguments of every format, and of every table that they recognise. 0.1.0 did not have them. */
function argumentsOfRead(release: Release): Arguments {
  if (release === '0.1.0') return {};
  const ofSources = sourcesIn(release).map((source) =>
    source.reads === 'store' && source.marker ? source.arguments : {},
  );
  return Object.assign(argumentsOfFormats(release), ...ofSources);
}

/** Creates the functions if the release before had no settings for them, and otherwise appends the new ones. */
function changes(names: string[], before: Arguments, now: Arguments, created: string[]): string[] {
  const known = Object.keys(before);
  if (known.length === 0) return Object.keys(now).length === 0 ? [] : created;
  return names.flatMap((name) => append(name, parameters(without(now, known))));
}

function formatChanges(previous: Release, release: Release): string[] {
  const loaders = FORMATS.flatMap((format) => {
    const { name } = format;
    const now = typed(argumentsOf(name, release));
    const created = createLoader(name, 'path', parameters(now, 's3file.column_list'), parameters(now));
    if (Object.keys(now).length === 0) return [];
    return [
      ...changes([`${name}_load`, `${name}_describe`], typed(argumentsOf(name, previous)), now, created),
      commentOnLoader(format),
    ];
  });
  const now = argumentsOfRead(release);
  return [...loaders, ...changes(['read', 'describe'], argumentsOfRead(previous), now, createRead(now))];
}

/** The statements that create a source's functions, if it has any. */
function createSourceLoader(source: SourceDeclaration): string[] {
  if (source.reads === 'server')
    return source.loaderArgument ? createLoader(source.name, source.loaderArgument, ['server text']) : [];
  if (!source.arguments) return [];
  return createLoader(
    source.name,
    'path',
    parameters(source.arguments, 's3file.column_list'),
    parameters(source.arguments),
  );
}

function sourceChanges(release: Release): string[] {
  return sourcesIn(release).flatMap((source) => {
    const created = createSourceLoader(source);
    return created.length === 0 ? [] : [...(source.since === release ? created : []), commentOnLoader(source)];
  });
}

export function signaturesOf(release: Release): string {
  const previous = RELEASES[RELEASES.indexOf(release) - 1];
  if (!previous) throw new Error(`${release} is not a later release in RELEASES`);
  const statements = [
    ...formatChanges(previous, release),
    ...Object.entries(OTHER_ARGUMENTS[release] ?? {}).flatMap(([name, added]) => append(name, added.map(optional))),
    ...append('ingest', parameters(without(argumentsOfIngest(release), Object.keys(argumentsOfIngest(previous))))),
    ...sourceChanges(release),
    ...wrapperChanges(previous, release),
  ];
  const note =
    'Written by `node scripts/signatures.js` from the declarations of the formats and the sources. Do not edit.';
  return `-- ${note}\n\n${statements.join('\n\n')}\n\n`;
}

/** The text of each generated file, by its path in the project. */
export const generatedFiles = (release: Release): Record<string, string> => ({
  [`sql/extension/${release}/20-signatures.sql`]: signaturesOf(release),
  'sql/extension/0.1.0.json': firstReleaseFacts(),
});
