/** Turns a request into the header for PostgreSQL and a target for each file. */
import { z } from 'zod';
import type { Header } from '../../engine/events.js';
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import type { Format, Target, TargetColumn } from '../../formats/format.js';
import { type Column, takesAnyText } from '../../rows/column.js';
import { type Constants, NO_CONSTANTS } from '../../rows/copy.js';
import { affordable } from '../../rows/filter.js';
import { folderOf } from '../../store/keys.js';
import { pathOf } from '../../store/location.js';
import { scanQuery } from '../query.js';
import { type FileSet, filesRequest } from './file-set.js';
import { needsValue } from './inference/absent.js';
import { parseAdditional } from './inference/listed.js';
import { KeyValues } from './key-values.js';
import type { FolderTest } from './listing/cursor.js';
import { folderId, foldersOf } from './listing/folders.js';
import type { Input, InputFile } from './listing/input.js';
import { folderIdsOf, NamedFolders } from './listing/named.js';
import { placeColumns } from './positions.js';
import { aggregateOver, filterOver, type RequestedColumn, topOver } from './pushed.js';
import { type Role, rolesOf, wouldBeField } from './roles.js';

export const scanRequest = filesRequest.extend({
  ...scanQuery.shape,
  /** The columns are a table's, already matched with the files. Those for folders are marked, as inferred ones are. */
  intoTable: z
    .object({
      refuseUnknown: z.boolean(),
      /** Invalid rows are sent with their causes, although no column takes them. */
      capture: z.boolean().optional(),
      /** Every row is sent with its line and its source text. */
      sources: z.boolean().optional(),
      marksLacking: z.boolean().optional(),
      /** What to suggest at an invalid row. */
      remedy: z.string().optional(),
    })
    .optional(),
});
export type ScanRequest = z.infer<typeof scanRequest>;

export interface ScanPlan {
  header: Header;
  /** What to suggest at an invalid row. */
  remedy: string;
  /** The query reads every column inferred for it, so the input must have no others. */
  expectsAll: boolean;
  /** The columns were inferred for this very statement, so their sample is at hand. */
  fresh: boolean;
  /** What is the same for all files. */
  shared: Target;
  /** `undefined` if the filter rules the file out by its key. */
  constantsFor(file: InputFile): Constants | undefined;
  /** The query reads a column that has a value for the files that lack it. */
  fillsAbsent: boolean;
  /** The fields to be given that value, in a file that lacks the fields of these names. */
  absentFields(file: InputFile, lacked: string[]): number[];
  /** The filter tests something that a key gives. */
  skipsFiles: boolean;
  allowsFolder: FolderTest;
}

/** A filter is tested against every row group, so the rest of a longer one is left to PostgreSQL. */
const MOST_TESTS = 256;

interface Placed extends RequestedColumn {
  role: Role;
}

/** The options that could make a refused value readable. Only a format that settles spellings has them. */
function hintFor({ type }: Column, format: Format): string {
  if (!format.settle) return '';
  const blank = ', and null_string what stands for NULL';
  if (/^(int|float|numeric)/.test(type) && type !== 'interval')
    return `decimal_separator and thousands_separator say how numbers are written${blank}. `;
  return /^(date|timestamp)/.test(type) ? `date_format and timestamp_format say how dates are written${blank}. ` : '';
}

const bare = ({ index: _, role: __, ...rest }: Placed): TargetColumn => rest;

/**
 * A column for which the first files have no folder is looked for inside the files. If a later file does have such a
 * folder, the column would silently be NULL there, so that is an error.
 */
function refuseLateFolder(file: InputFile, fields: Set<string>): void {
  const key = [...foldersOf(file.key).keys()].find((name) => fields.has(folderId(name)));
  if (key === undefined) return;
  throw new S3FileError(
    SQLSTATE.undefinedColumn,
    `${pathOf(file)} is in a folder for column ${quoted(key)}, but the files before it are not`,
    { hint: 'Read the files in such folders apart from the others.' },
  );
}

export function planScan(request: ScanRequest, fileSet: FileSet, input: Input): ScanPlan {
  const { options, format } = fileSet;
  const inferred = request.inferred !== 'no' && options.columns === undefined;
  const marked = inferred || request.intoTable !== undefined;
  const roles = rolesOf(request.columns, marked, options, format, input);
  const overridden = new Set(parseAdditional(options.additional_columns).map(({ name }) => name.toLowerCase()));
  const invalid = roles.findIndex(({ kind }) => kind === 'invalid');
  const reason = roles.findIndex(({ kind }) => kind === 'reason');
  const isUsed = (index: number): boolean => request.columns[index]?.used ?? false;

  const checkAll = invalid >= 0;
  // An invalid row is NULL in every data column. Unless the caller asked for that, it is kept only if the query can
  // tell it from a valid row, or reads no data.
  const readsData = roles.some(({ kind }, index) => kind === 'data' && isUsed(index));
  const { intoTable } = request;
  const capture =
    intoTable?.capture ||
    (checkAll && (options.invalid_row_column !== undefined || isUsed(invalid) || isUsed(reason) || !readsData));
  const placed = request.columns.map((wanted, index): Placed => {
    const role = roles[index] ?? { kind: 'data' };
    const isInferred =
      inferred && !wanted.whenMissing && role.kind === 'data' && !overridden.has(wanted.name.toLowerCase());
    // A type that we chose must not stop a query that does not read its column.
    const checked = checkAll && role.kind === 'data' && !takesAnyText(wanted) && (capture || !isInferred);
    return { ...wanted, index, role, send: wanted.used || checked, inferred: isInferred };
  });
  const data = placed.filter(({ role }) => role.kind === 'data');
  const constants = placed.filter(({ role, send }) => send && (role.kind === 'file' || role.kind === 'folder'));
  const sent = [...data.filter(({ send }) => send), ...constants];

  const fresh = inferred && request.inferred === 'fresh';
  const expectsAll = fresh && data.every(({ used }) => used);
  const remedy =
    (checkAll && format.errors?.remedy) ||
    intoTable?.remedy ||
    "To keep such rows aside and go on, pass invalid_row_column => 'bad_row'.";
  const needOrigin = intoTable?.sources || sent.some(({ domain }) => domain);
  const { positions, width } = placeColumns(
    placed.map(({ name, role }) => ({ name, isField: role.kind === 'data' })),
    fileSet.dropped,
    (name) => wouldBeField(name, marked, options, format, input),
  );
  const stored = new Map(fileSet.settled.spellings);
  const shared: Target = {
    options: { ...options, wanted: data.map(({ name }) => name), listed: !inferred },
    columns: data.map((column, index) => ({
      ...bare(column),
      spelling: stored.get(column.name),
      position: request.intoTable ? undefined : positions[index],
    })),
    width,
    settled: false,
    constants: NO_CONSTANTS,
    filter: affordable(filterOver(request.filter, data), MOST_TESTS, Number.POSITIVE_INFINITY),
    aggregate: aggregateOver(request.aggregate, [...data, ...constants]),
    top: topOver(request.top, [...data, ...constants]),
    capture,
    checkAll,
    allowMissing: options.allow_missing_columns || (inferred && input.many),
    refuseUnknown: request.intoTable?.refuseUnknown ?? (expectsAll || (fresh && checkAll)),
    intoTable: intoTable !== undefined,
    refusesDamage: intoTable !== undefined && (intoTable.capture || !checkAll),
    marksLacking: intoTable?.marksLacking && !format.hasHeader,
    utc: request.utc,
  };
  const keyFilter = filterOver(request.filter, constants);
  const named = new NamedFolders(fileSet.path, options);
  const keys = new KeyValues(
    constants.map((constant) => ({
      column: bare(constant),
      folder: constant.role.kind === 'folder' ? constant.role.id : undefined,
      inferred: inferred && !constant.whenMissing,
    })),
    { options, filter: keyFilter, allowMissing: shared.allowMissing, utc: request.utc, named },
  );
  const maybeFolders = new Set(marked || input.complete ? [] : data.map(({ name }) => folderId(name)));

  return {
    remedy,
    // To infer again would list beyond what the filter allows. A file that is read is still checked for new columns.
    expectsAll: expectsAll && named.fields.length === 0,
    fresh,
    shared,
    header: {
      fields: sent.map(({ index }) => index),
      dataFields: sent.length - constants.length,
      capture,
      invalidColumn: isUsed(invalid) ? invalid : undefined,
      reasonColumn: isUsed(reason) ? reason : undefined,
      unit: format.unit,
      hints: sent.map((field) => (field.role.kind === 'data' ? hintFor(field, format) + remedy : '')),
    },
    fillsAbsent: sent.some(needsValue),
    absentFields(file, lacked) {
      const folders = folderIdsOf(file.key, named.fields);
      const isAbsent = ({ role, name }: Placed): boolean =>
        role.kind === 'folder' ? !folders.includes(role.id) : lacked.includes(name);
      return sent.flatMap((column, field) => (needsValue(column) && isAbsent(column) ? [field] : []));
    },
    skipsFiles: keyFilter !== undefined,
    allowsFolder: keys.folderTest(),
    constantsFor(file) {
      // The names of its members are not known, so only the folders above it can rule it out.
      if (file.failure) return keys.allowsFolder(folderOf(file.key)) ? NO_CONSTANTS : undefined;
      if (maybeFolders.size > 0) refuseLateFolder(file, maybeFolders);
      const encoded = keys.constantsFor(file);
      return encoded && { ...encoded, needOrigin: encoded.needOrigin || needOrigin };
    },
  };
}
