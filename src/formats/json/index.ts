import { Export } from '../dynamodb/abi.js';
import { Form } from '../stream/abi.js';
import { nulTerminated } from '../stream/exports.js';
import type { Grammar } from '../stream/grammar.js';
import { agreementAudit, agreementTracker } from './agreement.js';
import { type JsonLayout, jsonLayout } from './layout.js';
import { jsonTyping } from './typing.js';
import { arrayLiteral, quoteNonFinite } from './values.js';

export const jsonGrammar: Grammar<JsonLayout> = {
  name: 'json',
  hasHeader: false,
  recordOption: 'records',
  ...jsonTyping,

  layout: jsonLayout,
  tracker: agreementTracker,
  audit: agreementAudit,

  ownColumn: (columns, { extra_column }) =>
    extra_column ? columns.findLastIndex(({ name }) => name === extra_column) : -1,

  use(wasm, layout, _, { ownColumn, atRecord }) {
    const { wrapped, path, shape, header = [], oneDocument = false, soleKey = false, dynamodb = Export.None } = layout;
    wasm.call(wasm.exports.useJson, {
      pathKeys: nulTerminated(path.keys),
      pathLength: path.keys.length,
      keyed: path.keyed,
      soleKey,
      oneDocument,
      wrapped,
      shape,
      header: nulTerminated(header.map((name) => JSON.stringify(name).slice(1, -1))),
      extraColumn: ownColumn,
      atRecord,
      dynamodb,
    });
  },

  // In a keyed object, each record's id becomes the field `key`. A key of that name inside the record is then `key_2`.
  fieldName(_, spelled, parent) {
    const key = spelled.includes('\\') ? JSON.parse(`"${spelled}"`) : spelled;
    return key === 'key' && parent !== '' ? 'key_2' : key;
  },

  decode(form, text, column) {
    const ofJson = column?.type === 'json' || column?.type === 'jsonb';
    const json = form === Form.JsonWithNaN && ofJson ? quoteNonFinite(text) : text;
    return column?.container === 'array' && json.startsWith('[') ? arrayLiteral(json, ofJson) : json;
  },
};
