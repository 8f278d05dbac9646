/** DynamoDB's exports are JSON Lines whose values are wrapped in their types. wasm/readers/json/dynamodb.ts unwraps them. */
import { S3FileError, SQLSTATE } from '../../errors.js';
import { KB } from '../../limits.js';
import { arrayElement } from '../../rows/column.js';
import type { Field, Format } from '../format.js';
import { jsonGrammar } from '../json/index.js';
import type { JsonLayout } from '../json/layout.js';
import { PLAIN, parsePath } from '../json/path.js';
import { Shape } from '../json/shape.js';
import { jsonTyping } from '../json/typing.js';
import { Form, Kind } from '../stream/abi.js';
import { streamFormat } from '../stream/format.js';
import type { Grammar, Head } from '../stream/grammar.js';
import { Export } from './abi.js';
import { namesAudit, namesTracker } from './misspelled.js';

/** The columns of an incremental export, by the keys of its records, with the kinds of their values. */
const CHANGES = new Map([
  ['Metadata', { source: 'write_timestamp', kinds: ['TimestampTz', 'Sure'] }],
  ['Keys', { source: 'keys', kinds: ['Json', 'Sure'] }],
  ['NewImage', { source: 'new_image', kinds: ['Json', 'Sure'] }],
  ['OldImage', { source: 'old_image', kinds: ['Json', 'Sure'] }],
]);

function exportOf({ path, bytes }: Head): Export {
  const text = bytes.toString('utf8', 0, KB).trimStart();
  if (text.startsWith('$ion_') || /\.ion(\.gz)?$/.test(path)) {
    throw new S3FileError(SQLSTATE.featureNotSupported, `${path} is in Amazon Ion, which is not supported`, {
      hint: 'Export the table again, in the format DynamoDB JSON.',
    });
  }
  const [, key = ''] = /^\{\s*"(\w+)"/.exec(text) ?? [];
  if (key === 'Item' || text === '') return Export.Full;
  if (CHANGES.has(key)) return Export.Incremental;
  throw new S3FileError(SQLSTATE.badFileFormat, `${path} is not a data file of a DynamoDB export`, {
    hint: 'The records of one begin with "Item" or "Metadata". Read other JSON with json_load, or leave it out with a glob.',
  });
}

const byteaOf = (base64: string): string => `\\x${Buffer.from(base64, 'base64').toString('hex')}`;

const grammar: Grammar<JsonLayout> = {
  ...jsonGrammar,
  // Ion must get as far as `layout`, to be refused by name.
  name: 'txt',
  recordOption: undefined,
  tracker: namesTracker,
  audit: namesAudit,
  fits: { ...jsonTyping.fits, bytea: Kind.Bytes },

  typeOf(kinds, options) {
    const type = jsonTyping.typeOf(kinds, options);
    if (type === 'double precision') return 'numeric';
    return kinds.has('Bytes') && [...kinds].every((kind) => kind === 'Bytes' || kind === 'Sure') ? 'bytea' : type;
  },

  layout(head) {
    const dynamodb = exportOf(head);
    const detected = { export: dynamodb === Export.Full ? 'full' : 'incremental' };
    return { start: 0, line: 0, wrapped: false, path: parsePath(PLAIN), shape: Shape.Object, dynamodb, detected };
  },

  fieldName(place, spelled, parent, layout) {
    const change = layout.dynamodb === Export.Incremental ? CHANGES.get(spelled) : undefined;
    return change?.source ?? jsonGrammar.fieldName?.(place, spelled, parent, layout);
  },

  decode(form, text, column, layout) {
    if (form === Form.Base64) return column?.type === 'bytea' ? byteaOf(text) : text;
    if (column?.type === 'bytea' && text.startsWith('["'))
      return `{${JSON.parse(text).map((each: unknown) => arrayElement(byteaOf(String(each))))}}`;
    return jsonGrammar.decode?.(form, text, column, layout) ?? text;
  },
};

const format = streamFormat(grammar);

/** Every file of an incremental export has all the columns, whichever changes it holds. */
const withAllChanges = (seen: Field[]): Field[] =>
  [...CHANGES.values()].map((field) => ({ ...seen.find(({ source }) => source === field.source), ...field }));

export const dynamodbExport: Format = {
  ...format,
  async sample(source, options, budget) {
    const sample = await format.sample(source, options, budget);
    return sample.detected.export === 'incremental' ? { ...sample, fields: withAllChanges(sample.fields) } : sample;
  },
};
