import { Form } from '../stream/abi.js';
import type { Grammar, Layout } from '../stream/grammar.js';
import { jsonTyping } from './typing.js';
import { arrayLiteral, quoteNonFinite } from './values.js';

interface JsonLayout extends Layout {
  /** The file is an array, not a run of objects. */
  wrapped: boolean;
}

export const jsonGrammar: Grammar<JsonLayout> = {
  hasHeader: false,
  recordOption: 'records',
  ...jsonTyping,

  layout({ bytes, whole }, options) {
    const first = bytes.find((byte) => byte !== 0x20 && byte !== 0x0a && byte !== 0x0d && byte !== 0x09);
    if (first === undefined && !whole) return undefined;
    const wrapped = first === 0x5b;
    return {
      start: 0,
      line: 0,
      wrapped,
      recordsCanNest: wrapped || options.records !== '',
      detected: { layout: wrapped ? 'array' : 'objects', records: options.records || undefined },
    };
  },

  ownColumn: (columns, { extra_column }) =>
    extra_column ? columns.findLastIndex(({ name }) => name === extra_column) : -1,

  use(wasm, { wrapped }, { records }, { ownColumn, atRecord }) {
    const keys = records === '' ? [] : records.split('.');
    wasm.exports.useJson(
      wrapped,
      wasm.put(keys.map((key) => `${key}\0`).join(''))[0],
      keys.length,
      ownColumn,
      atRecord,
    );
  },

  fieldName: (_, key) => (key.includes('\\') ? JSON.parse(`"${key}"`) : key),

  decode(form, text, column) {
    const ofJson = column?.type === 'json' || column?.type === 'jsonb';
    const json = form === Form.JsonWithNaN && ofJson ? quoteNonFinite(text) : text;
    return column?.container === 'array' && json.startsWith('[') ? arrayLiteral(json, ofJson) : json;
  },
};
