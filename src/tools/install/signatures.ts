/**
 * Writes the SQL that gives the functions a release's new arguments, from the settings in
 * src/options.ts. docs/architecture.md says why a loader has two overloads, and `read` three.
 */
import { allSettings, argumentsOf, optionNames } from '../../formats/arguments.js';
import { formatNames } from '../../formats/index.js';
import { type OptionName, RELEASES, type Release } from '../../options.js';

/** The new arguments of the functions that do not take the loaders' settings. */
const OTHER_ARGUMENTS: Partial<Record<Release, Record<string, string[]>>> = {
  '0.2.0': { list: ['recursive boolean'] },
};

const OPTIONS = "options jsonb DEFAULT '{}'";
// STABLE lets a CTE that calls a loader be inlined, and so keeps its pushdown.
const TRAITS = "STABLE PARALLEL RESTRICTED LANGUAGE c AS 'MODULE_PATHNAME'";
const INFERRING = `RETURNS SETOF s3file_private.inferred\n  ${TRAITS}, 's3file_load_unbound'`;
const LOADING = `RETURNS SETOF record SUPPORT s3file_private.load_support\n  ${TRAITS}, 's3file_load'`;
const DESCRIBING = `RETURNS TABLE (name text, type text, source_name text, example text, detected jsonb) ROWS 20\n  ${TRAITS}, 's3file_describe'`;

/** NULL stands for a setting's default, which only the sidecar knows. */
const optional = (parameter: string): string => `${parameter} DEFAULT NULL`;

const parameters = (settings: OptionName[], columnsType = 'text'): string[] =>
  settings.map((name) => optional(`${name} ${name === 'columns' ? columnsType : allSettings()[name].sqlType}`));

const lines = (all: string[]): string => all.map((parameter) => `\n  ${parameter}`).join(',');

const create = (name: string, all: string[], kind: string): string =>
  `CREATE FUNCTION s3file.${name}(${lines([...all, OPTIONS])}\n) ${kind};`;

const append = (name: string, added: string[]): string[] =>
  added.length === 0 ? [] : [`SELECT s3file_private.append_arguments('${name}', '${lines(added)}');`];

function createLoader(format: string, settings: OptionName[]): string[] {
  const loading = parameters(settings, 's3file.column_list');
  return [
    create(`${format}_load`, ['path s3file_private.path', ...loading], INFERRING),
    create(`${format}_load`, ['path varchar', ...loading], LOADING),
    create(`${format}_describe`, ['path text', ...parameters(settings)], DESCRIBING),
  ];
}

function createFrontDoor(settings: OptionName[]): string[] {
  const format = optional('format text');
  const others = parameters(settings.filter((name) => name !== 'columns'));
  return [
    create('read', ['path s3file_private.path', format, ...parameters(settings, 's3file.column_list')], INFERRING),
    create('read', ['path varchar', 'columns s3file.column_list', format, ...others], INFERRING),
    // A literal prefers column_list to varchar, so a call that has `columns` takes the overload above.
    create('read', ['path varchar', optional('format varchar'), ...parameters(settings, 'varchar')], LOADING),
    create('describe', ['path text', format, ...parameters(settings)], DESCRIBING),
  ];
}

/** What `read` and `describe` take, which 0.1.0 did not have. */
const frontDoorIn = (release: Release): OptionName[] =>
  release === '0.1.0'
    ? []
    : optionNames().filter((name) => formatNames().some((format) => argumentsOf(format, release).includes(name)));

/** Creates the functions if the release before had no settings for them, and otherwise appends the new ones. */
function changes(names: string[], before: OptionName[], now: OptionName[], created: string[]): string[] {
  if (before.length === 0) return now.length === 0 ? [] : created;
  return names.flatMap((name) => append(name, parameters(now.filter((setting) => !before.includes(setting)))));
}

export const signaturesPath = (release: Release): string => `sql/extension/${release}/20-signatures.sql`;

export function signaturesOf(release: Release): string {
  const previous = RELEASES[RELEASES.indexOf(release) - 1];
  if (!previous) throw new Error(`${release} is not a later release in RELEASES`);
  const statements = [
    ...formatNames().flatMap((format) => {
      const now = argumentsOf(format, release);
      return changes(
        [`${format}_load`, `${format}_describe`],
        argumentsOf(format, previous),
        now,
        createLoader(format, now),
      );
    }),
    ...changes(
      ['read', 'describe'],
      frontDoorIn(previous),
      frontDoorIn(release),
      createFrontDoor(frontDoorIn(release)),
    ),
    ...Object.entries(OTHER_ARGUMENTS[release] ?? {}).flatMap(([name, added]) => append(name, added.map(optional))),
  ];
  return `-- Written by \`node scripts/signatures.js\` from src/options.ts. Do not edit.\n\n${statements.join('\n\n')}\n\n`;
}
