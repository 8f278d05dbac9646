/** Which settings each format's loader takes, and the checking of a call's arguments. */
import { badArgument, quoted } from '../errors.js';
import {
  type FormatName,
  nearestSpelling,
  type OptionName,
  type Options,
  RELEASES,
  type Release,
  type Setting,
  SHARED_SETTINGS,
} from '../options.js';
import { LATER_FILE_ARGUMENTS } from './declaration.js';
import { declarationOf, FORMATS } from './index.js';

/** The formats' own settings, and then the shared ones. A release appends its new arguments in this order. */
export function allSettings(): Record<OptionName, Setting> {
  return Object.assign({}, ...FORMATS.map(({ ownSettings }) => ownSettings), SHARED_SETTINGS);
}

export const optionNames = (): OptionName[] => Object.keys(allSettings()) as OptionName[];

/** The settings that a format's loader takes. With `release`, those that it took then, or none if it is younger. */
export function argumentsOf(format: FormatName, release?: Release): OptionName[] {
  const releases = release ? RELEASES.slice(0, RELEASES.indexOf(release) + 1) : RELEASES;
  if (!releases.some((each) => declarationOf(format).arguments[each])) return [];
  const lists = [declarationOf(format).arguments, LATER_FILE_ARGUMENTS];
  const taken = new Set(releases.flatMap((each) => lists.flatMap((list) => list[each] ?? [])));
  const ordered = new Set([...(declarationOf(format).firstArguments ?? []), ...optionNames()]);
  return [...ordered].filter((option) => taken.has(option));
}

function unknownOption(option: string, format: FormatName): Error {
  const known = argumentsOf(format);
  const nearest = Object.hasOwn(allSettings(), option) ? undefined : nearestSpelling(option, known);
  return badArgument(
    `${quoted(option)} is not an option for ${format} files`,
    nearest ? `Perhaps you meant "${nearest}".` : `The options are ${known.join(', ')}.`,
  );
}

function requireConsistent(options: Options): void {
  if (options.decimal_separator === options.thousands_separator)
    throw badArgument('decimal_separator and thousands_separator must differ');
  if (options.folders !== undefined && options.manifest)
    throw badArgument('folders needs the path of a folder or a glob, so it cannot go with manifest');
  const added = [
    options.invalid_row_column,
    options.invalid_reason_column,
    options.file_column,
    options.extra_column,
    options.sheet_column,
  ];
  const repeated = added.find((column, index) => column && added.indexOf(column) !== index);
  if (repeated) throw badArgument(`two arguments both add a column named ${quoted(repeated)}`);
}

interface Loader {
  /** Those that it takes. */
  settings: Map<string, Setting>;
  /** Of every format's settings, since shared code reads them without asking which format it serves. */
  defaults: Record<string, unknown>;
  preset: string[];
}

const loaders = new Map<FormatName, Loader>();

function loaderOf(format: FormatName): Loader {
  const known = loaders.get(format);
  if (known) return known;
  const all = allSettings();
  const { presets = {}, awsService } = declarationOf(format);
  const defaults = optionNames().map((option) => [option, all[option].schema.parse(presets[option])]);
  const loader = {
    settings: new Map(argumentsOf(format).map((option) => [option, all[option]])),
    defaults: Object.fromEntries([...defaults, ['awsService', awsService]].filter(([, value]) => value !== undefined)),
    // A preset counts as given, so that detection obeys it. The columns are left out, to tell them from the caller's own.
    preset: Object.keys(presets).filter((option) => option !== 'columns'),
  };
  loaders.set(format, loader);
  return loader;
}

export const takesArgument = (format: FormatName, option: string): boolean => loaderOf(format).settings.has(option);

/** Checks a call's arguments and fills in the defaults. NULL stands for the default. */
export function parseOptions(format: FormatName, given: Record<string, unknown>): Options {
  const { settings, defaults, preset } = loaderOf(format);
  const present = Object.fromEntries(
    Object.entries(given).filter(([, value]) => value !== null && value !== undefined),
  );
  const unknown = Object.keys(present).find((option) => !settings.has(option));
  if (unknown !== undefined) throw unknownOption(unknown, format);
  // Where a point groups thousands, the decimal mark can only be a comma.
  if (present.thousands_separator === '.') present.decimal_separator ??= ',';

  const values = [...settings].flatMap(([option, { schema }]) => {
    if (!(option in present)) return [];
    const { data, error } = schema.safeParse(present[option]);
    if (error) throw badArgument(`${option} ${error.issues[0]?.message}, not ${quoted(String(present[option]))}`);
    return [[option, data]];
  });
  const obeyed = [...new Set([...Object.keys(present), ...preset])].sort();
  const options: Options = { ...defaults, ...Object.fromEntries(values), given: obeyed };
  declarationOf(format).checkOptions?.(options);
  requireConsistent(options);
  return options;
}
