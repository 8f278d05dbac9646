/**
 * COPY FROM in a format that names its fields. They fill the columns of their names, as in ingest. But one COPY fills the
 * same columns in all its rows, and a column that has neither a field nor a default is a mistake.
 */
import { z } from 'zod';
import type { Context, ScanEvent } from '../engine/events.js';
import { quoted, S3FileError, SQLSTATE } from '../errors.js';
import { matchNames, NOT_IN_TABLE } from '../formats/match.js';
import { type Fill, matchFiles, type Rules, splitOptions } from '../ingest/match.js';
import { scanForTable } from '../ingest/scan.js';
import { flag } from '../options.js';
import { column } from '../rows/column.js';
import { loadSource, statedSource } from '../sources/choose.js';
import { isTableFormat, type SourceDeclaration } from '../sources/declaration.js';
import { type FileSet, filesRequest, openFileSet } from '../sources/files/file-set.js';
import { FOLDER_MARK } from '../sources/files/listing/folders.js';
import { type InputFile, listedWhole } from '../sources/files/listing/input.js';
import { refuseNonData } from '../sources/files/listing/non-data.js';
import { scanQuery } from '../sources/query.js';
import type { Dataset } from '../sources/source.js';
import { pathOf } from '../store/location.js';

export const rowsRequest = filesRequest.extend({
  /** Those of the statement's list, or else all of the table's. */
  columns: z.array(column),
  listed: z.boolean(),
  /** The names of those that have a default. */
  defaulted: z.array(z.string()),
  utc: z.boolean(),
});
type Request = z.infer<typeof rowsRequest>;

interface Load {
  /** The positions of the request's columns that the rows fill. */
  filled: number[];
  scan: AsyncIterable<ScanEvent>;
}

const nameOf = ({ columns }: Request, position: number): string => columns[position]?.name ?? '';

/** A column that the statement lists must be in the file, whether or not it has a default. */
const isOptional = ({ listed, defaulted }: Request, name: string): boolean => !listed && defaulted.includes(name);

function requireFilled(request: Request, path: string, filled: Set<number>, remedy = ''): void {
  const lacked = request.columns.find(({ name }, position) => !filled.has(position) && !isOptional(request, name));
  if (!lacked) return;
  throw new S3FileError(SQLSTATE.undefinedColumn, `${path} has no field for column ${quoted(lacked.name)}`, {
    hint: `Fields are matched by name. List the columns that it has after the name of the table${remedy}.`,
  });
}

const ALLOW_MISSING = ', or pass allow_missing_columns => true to read NULL';

/** What any of the files fills. Those that lack one of these columns give it NULL. */
function uniteFills(request: Request, { format, options }: FileSet, files: InputFile[], matches: Fill[][]): Fill[] {
  const united = new Map(matches.flat().map((fill) => [fill.column, fill]));
  const mayLack = options.allow_missing_columns || !format.hasHeader || format.fieldsVary;
  for (const [index, fills] of matches.entries()) {
    const path = pathOf(files[index] as InputFile);
    const own = new Map(fills.map(({ column, fromFolder }) => [column, fromFolder]));
    if (!mayLack) requireFilled(request, path, new Set(own.keys()), ALLOW_MISSING);
    const odd = [...united.values()].find(({ column, fromFolder }) =>
      own.has(column) ? own.get(column) !== fromFolder : !mayLack,
    );
    if (!odd) continue;
    const message = `${path} does not fill column ${quoted(nameOf(request, odd.column))} as other files do`;
    throw new S3FileError(SQLSTATE.undefinedColumn, message, {
      hint: 'One COPY fills the same columns from all its files. Copy them apart, or load them with s3file.ingest.',
    });
  }
  return [...united.values()];
}

/** A listed column that no record has is NULL. If records then have a field that is left over, it may be that column's. */
async function* refusingRename(scan: AsyncIterable<ScanEvent>, lacked: string): AsyncGenerator<ScanEvent> {
  try {
    yield* scan;
  } catch (error) {
    if (!(error instanceof S3FileError) || error.sqlstate !== SQLSTATE.undefinedColumn) throw error;
    throw new S3FileError(error.sqlstate, error.message, {
      detail: `No record has a field for the listed column ${quoted(lacked)}, so this one may be meant for it.`,
      hint: `Fields are matched by name. Correct the list of columns${ALLOW_MISSING}.`,
    });
  }
}

async function fromFiles(request: Request, rules: Rules, context: Context): Promise<Load> {
  const { listed, utc } = request;
  const opened = await openFileSet(request, context);
  const input = await listedWhole(await opened.input(), request.path);
  refuseNonData(input.files, input, opened.options);
  const fileSet = opened.withFiles(input.files);
  const table = request.columns.map(({ name }) => ({ name, optional: listed || isOptional(request, name) }));
  const lenient = { ...rules, ignoreExtra: rules.ignoreExtra || listed };
  const { matches, settled } = await matchFiles(fileSet, table, lenient, context);
  const found = uniteFills(request, fileSet, input.files, matches);
  // A column that no file has gets its default, unless it was listed.
  const lacked = [...table.keys()].filter((position) => listed && !found.some((fill) => fill.column === position));
  const fills = [...found, ...lacked.map((position) => ({ column: position, fromFolder: false }))];
  const columns = fills.map(({ column: position, fromFolder }) => ({
    ...column.parse(request.columns[position]),
    name: nameOf(request, position) + (fromFolder ? FOLDER_MARK : ''),
  }));
  const doubted = fileSet.options.allow_missing_columns || fileSet.format.hasHeader ? undefined : lacked[0];
  const scan = scanForTable(
    fileSet.withSettled(settled),
    { columns, utc },
    doubted === undefined ? lenient : rules,
    context,
  );
  return {
    filled: fills.map((fill) => fill.column),
    scan: doubted === undefined ? scan : refusingRename(scan, nameOf(request, doubted)),
  };
}

async function fromTable(request: Request, rules: Rules, source: SourceDeclaration, context: Context): Promise<Load> {
  const loaded = await loadSource(source);
  const open = (): Dataset => loaded.open(request, context);
  const { columns: fields } = await open().columns();
  const spelled = fields.map((field) => field.source ?? field.name);
  const derived = fields.map(({ name }) => name);
  const places = matchNames(request.path, spelled, derived, request);
  const extra = spelled.find((_, place) => !places.includes(place));
  if (extra !== undefined && !rules.ignoreExtra && !request.listed) {
    const message = `${request.path}: the table has no column for field ${quoted(extra)}`;
    throw new S3FileError(SQLSTATE.undefinedColumn, message, { hint: NOT_IN_TABLE });
  }
  const filled = [...places.keys()].filter((position) => places[position] !== -1);
  if (!flag.safeParse(request.options.allow_missing_columns).data)
    requireFilled(request, request.path, new Set(filled), ALLOW_MISSING);
  const columns = filled.map((position) => ({
    ...request.columns[position],
    name: fields[places[position] ?? -1]?.match,
  }));
  const plan = await open().plan(scanQuery.parse({ columns, inferred: 'stored', utc: request.utc }));
  async function* scan(): AsyncGenerator<ScanEvent> {
    try {
      yield* plan.scan();
    } finally {
      await plan.close?.();
    }
  }
  return { filled, scan: scan() };
}

/** The header names the columns that are filled, in the order in which its `fields` count them. */
export async function* copyRows(given: Request, context: Context): AsyncGenerator<ScanEvent> {
  const { rules, options } = splitOptions(given.options);
  const request = { ...given, options };
  const { declaration } = statedSource(request);
  const { filled, scan } = await (isTableFormat(declaration)
    ? fromTable(request, rules, declaration, context)
    : fromFiles(request, rules, context));
  const names = filled.map((position) => nameOf(request, position));
  for await (const event of scan)
    yield event.type === 'header' ? { ...event, header: Object.assign({ filled: names }, event.header) } : event;
}
