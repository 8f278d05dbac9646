/** The columns of a loader's call: the listed or inferred ones, then folders, then those that arguments add. */

import type { Context } from '../../../engine/events.js';
import { S3FileError, SQLSTATE } from '../../../errors.js';
import { keyMatcher } from '../../../formats/match.js';
import { columnNames } from '../../../formats/names.js';
import { LIMITS } from '../../../limits.js';
import type { Columns, SourceColumn } from '../../source.js';
import { noteSize } from '../estimate.js';
import type { FileSet } from '../file-set.js';
import { noMatch } from '../listing/input.js';
import { positionsOf } from '../positions.js';
import { addedColumns } from '../roles.js';
import { inferredFolders, withNamedFolders } from './folder-columns.js';
import { type Listed, parseAdditional, parseColumns } from './listed.js';
import { fieldsNamed, settledBy } from './settle.js';
import { settledText } from './settled.js';
import { type Survey, survey, surveyedFiles, tooManyColumns } from './survey.js';

const declared = (column: Listed): SourceColumn => ({ ...column, match: column.name, declared: true });

function noColumns({ path }: FileSet, { whyEmpty }: Survey): S3FileError {
  if (whyEmpty) return S3FileError.from(whyEmpty);
  return new S3FileError(SQLSTATE.badFileFormat, `${path} is empty or has no fields, so no columns can be inferred`, {
    hint: 'To read it all the same, list the columns in columns.',
  });
}

async function inferred(fileSet: FileSet, reserved: string[], context: Context): Promise<SourceColumn[]> {
  const { format, options, path } = fileSet;
  const { files } = await surveyedFiles(fileSet);
  const { many, complete } = await fileSet.input();
  if (files.length === 0) throw noMatch(path);
  const found = await survey(fileSet, context);
  noteSize(fileSet, { files, complete }, found.rowsPerByte);
  if (found.whyEmpty || (found.fields.length === 0 && options.additional_columns === ''))
    throw noColumns(fileSet, found);

  // A folder keeps its name against a field, so that a filter on that name can skip files unread.
  const folders = inferredFolders({ files, many }, found.fields, options, reserved);
  const names = columnNames(
    found.fields.map((field) => field.label ?? field.source),
    options.keep_case,
    [...reserved, ...folders.map(({ name }) => name)],
  );
  return [
    ...found.fields.map(({ source: spelled, kinds, example }, index) => {
      const name = names[index] ?? '';
      const match = format.hasHeader && spelled.trim() === '' ? name : spelled;
      const type = found.types?.[index] ?? format.typeOf(new Set(kinds), options);
      return { name, type, match, declared: false, source: spelled, example };
    }),
    ...folders,
  ];
}

/** Gives the types of `additional_columns` to the columns of those names, and adds the rest. */
function withAdditional(columns: SourceColumn[], additional: Listed[]): SourceColumn[] {
  const find = keyMatcher(columns.map(({ name }) => name));
  const result = [...columns];
  for (const column of additional) {
    const index = find(column.name)?.column ?? result.length;
    result[index] = { ...(result[index] ?? declared(column)), type: column.type, declared: true };
  }
  return result;
}

/** With `columns`, this makes no request to the store. */
export async function describe(fileSet: FileSet, context: Context): Promise<SourceColumn[]> {
  const { options, format } = fileSet;
  const added = addedColumns(options, format);
  const own =
    options.columns === undefined
      ? await inferred(
          fileSet,
          added.map(({ name }) => name),
          context,
        )
      : withNamedFolders(parseColumns(options.columns).map(declared), options);
  const columns = withAdditional(own, parseAdditional(options.additional_columns));
  for (const { name, type } of added) {
    if (!columns.some((column) => column.name === name)) columns.push({ name, type, match: name, declared: false });
  }
  if (columns.length > LIMITS.columns) throw tooManyColumns(fileSet);
  return columns;
}

function namesOf(columns: SourceColumn[]): { name: string; position?: number }[] {
  const positions = positionsOf(columns.map(({ match }) => match));
  return columns.map(({ match }, index) => ({ name: match, position: positions[index] }));
}

/** The columns, with what a view or a table is to store beside them. */
export async function columnsAndSettled(fileSet: FileSet, context: Context): Promise<Columns> {
  const columns = await describe(fileSet, context);
  const format = fileSet.formatName;
  if (fileSet.options.columns !== undefined) return { columns, format };
  return {
    columns,
    format,
    settled: settledText(settledBy(namesOf(columns), await survey(fileSet, context), fileSet)),
  };
}

/** The columns, with what the sample says of listed ones too, and the settings that were detected. */
export async function describeInFull(fileSet: FileSet, context: Context): Promise<SourceColumn[]> {
  const columns = await describe(fileSet, context);
  const found = await survey(fileSet, context);
  const fields = fieldsNamed(namesOf(columns), found, fileSet);
  return columns.map((column, index) => {
    const field = fields[index];
    const sampled = column.declared &&
      column.source === undefined && { source: field?.source, example: field?.example };
    return {
      ...column,
      ...sampled,
      detected: { format: fileSet.formatName, ...found.detected, spelling: field?.spelling },
    };
  });
}
