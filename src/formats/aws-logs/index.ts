/** Reads a log by its fields, which fields.ts lists or a file's header names. wasm/readers/log/ splits the lines. */
import { S3FileError, SQLSTATE } from '../../errors.js';
import { KB, LIMITS } from '../../limits.js';
import type { FormatDeclaration } from '../declaration.js';
import type { Format, Target } from '../format.js';
import { keyMatcher, matchHeader } from '../match.js';
import { recognisedFormat, sniffFormat, wrongFormat } from '../sniff.js';
import { streamFormat } from '../stream/format.js';
import type { Grammar, Head, Layout } from '../stream/grammar.js';
import { columnsOf, type FixedLog, type LogField } from './fields.js';
import { columnName, type HeadedLog } from './headers.js';

type Log = FixedLog | HeadedLog;
type Identity = Pick<FormatDeclaration, 'name' | 'label'>;

interface LogLayout extends Layout, FixedLog {
  header: string;
}

/** No header is nearly so long. */
const HEADER_BYTES = 32 * KB;

function layoutOf({ path, bytes, whole }: Head, { name, label }: Identity, log: Log): LogLayout {
  const text = bytes.toString('utf8', 0, HEADER_BYTES);
  const found = recognisedFormat(text, path) ?? sniffFormat(bytes.subarray(0, KB), whole && bytes.length <= KB);
  if (![name, 'txt', 'csv'].includes(found)) throw wrongFormat(path, found);
  // All the entries would pass for one, with many new fields.
  if (text.trimEnd().includes('\r') && !text.includes('\n'))
    throw new S3FileError(SQLSTATE.badFileFormat, `the lines of ${path} end in a carriage return, not a line feed`);
  const start = { start: 0, line: 0, detected: {} };
  if ('fields' in log) return { ...start, ...log, header: '' };
  const header = text.trim() === '' ? '' : log.headerIn(text);
  const fields = header ? log.fieldsIn(header) : [];
  if (header === undefined || fields.length > LIMITS.columns) {
    throw new S3FileError(SQLSTATE.badFileFormat, `${path} does not start with the header line of ${label}`, {
      hint: 'AWS writes one in each file that it delivers to S3 as text. If this is another kind of file, leave it out with a glob.',
    });
  }
  return { ...start, header, fields, required: fields.length };
}

/** A documented field that a file lacks is NULL, and one that no column stands for is passed over. */
function positionsOf(fields: LogField[], log: Log, target: Target, path: string): number[] {
  if (fields.length === 0) return [];
  const isDocumented = keyMatcher(columnsOf('fields' in log ? log.fields : log.documented).map(({ name }) => name));
  const columns = target.columns.map((column) => {
    const name = columnName(column.name);
    return { ...column, name, whenMissing: column.whenMissing ?? (isDocumented(name) && ('null' as const)) };
  });
  const options = { ...target.options, listed: true };
  const names = columnsOf(fields).map(({ name }) => name);
  return matchHeader(path, names, { ...target, options, columns, refuseUnknown: false });
}

export function logFormat(identity: Identity, log: Log): Format {
  const grammar: Grammar<LogLayout> = {
    // To the checks that all readers of text share, a log is lines.
    name: 'txt',
    hasHeader: true,
    fits: {},
    samplesValues: () => false,
    typeOf: ([type = 'text']) => type,
    layout: (head) => layoutOf(head, identity, log),
    fields: ({ fields }) => columnsOf(fields).map(({ name }) => name),
    positions: ({ fields }, target, path) => positionsOf(fields, log, target, path),

    use(wasm, { fields, required, header }) {
      const { useLog, setLogField, setLogColumn } = wasm.exports;
      const delimiter = ('delimiter' in log ? log.delimiter : ' ').charCodeAt(0);
      wasm.call(useLog, { delimiter, fields: fields.length, columns: columnsOf(fields).length, required, header });
      let position = 0;
      for (const [field, { enclosure, columns }] of fields.entries()) {
        setLogField(field, enclosure);
        for (const { derivation, timeField = 0 } of columns) setLogColumn(position++, field, derivation, timeField);
      }
    },
  };
  const format = streamFormat(grammar);
  const documented = columnsOf('fields' in log ? log.fields : log.documented);
  const types = new Map(documented.map(({ name, type }) => [name, type]));
  return {
    ...format,
    fieldsVary: true,
    // A field's type follows from its name, whatever its values look like.
    async sample(source, options, budget) {
      const sample = await format.sample(source, options, budget);
      return {
        ...sample,
        fields: sample.fields.map((field) => ({ ...field, kinds: [types.get(field.source) ?? 'text'] })),
      };
    },
  };
}
