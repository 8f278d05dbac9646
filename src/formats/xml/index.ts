import iconv from 'iconv-lite';
import type { Field } from '../format.js';
import { Form, Place } from '../stream/abi.js';
import { hasUtf16Bom, UTF8_BOM } from '../stream/charset.js';
import { nulTerminated } from '../stream/exports.js';
import type { Grammar } from '../stream/grammar.js';
import { decodeText } from './entities.js';
import { type XmlLayout, xmlLayout } from './layout.js';
import { isNamespaceDeclaration, nestedJson } from './nested.js';
import { outlineAudit, outlineTracker } from './outline.js';
import { FIELD } from './rows.js';
import { xmlTyping } from './typing.js';

/** Stands for a row's own text among the fields. No element can have this name. */
const OWN_TEXT = '#text';

/** The row's attributes, then each child followed by its own. A jsonb child holds its attributes itself. */
function inColumnOrder(fields: Field[]): Field[] {
  const childOf = ({ source }: Field): string => source.split('@', 1)[0] ?? '';
  const families = new Map<string, Field[]>([['', []]]);
  for (const field of fields) {
    const family = families.get(childOf(field)) ?? [];
    family.push(field);
    families.set(childOf(field), family);
  }
  return [...families.values()].flatMap((family) => (family[0]?.kinds.includes('Json') ? family.slice(0, 1) : family));
}

/** The name that a `<field name="…">` gives itself may hold references. One that is not understood stays as it is. */
function decodedName(name: string): string {
  try {
    return decodeText(name, new Map(), true);
  } catch {
    return name;
  }
}

export const xmlGrammar: Grammar<XmlLayout> = {
  name: 'xml',
  hasHeader: false,
  recordOption: 'row_element',
  errors: {
    column: '_errors',
    remedy: "To go on past such rows, select _errors too, or pass invalid_row_column => '_errors'.",
  },
  ...xmlTyping,
  arrange: (fields, { include_text }) => [
    ...inColumnOrder(fields),
    ...(include_text ? [{ source: OWN_TEXT, label: 'text', kinds: [] }] : []),
  ],
  tracker: outlineTracker,
  audit: outlineAudit,

  // By the XML specification, a byte-order mark declares the encoding too.
  declaredEncoding(bytes) {
    if (hasUtf16Bom(bytes) || /^(<\0\?\0|\0<\0\?)/.test(bytes.toString('latin1', 0, 4))) return 'UTF-16';
    if (UTF8_BOM.equals(bytes.subarray(0, 3))) return 'UTF-8';
    const declared = /^\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)["']/.exec(bytes.toString('latin1'))?.[1];
    // .NET declares UTF-16 for text that is then saved as UTF-8. Had it been UTF-16, the match above would have failed.
    return declared && iconv.encodingExists(declared) && iconv.encode('<', declared).length > 1 ? 'UTF-8' : declared;
  },

  layout: xmlLayout,

  ownColumn(columns, { include_text }) {
    const inferred = columns.findIndex(({ name }) => name === OWN_TEXT);
    return inferred >= 0 || !include_text ? inferred : columns.findLastIndex(({ name }) => name === 'text');
  },

  use(wasm, { row, guessed, wrappers, namedFields, foreignPrefixes }, options, { ownColumn, atRecord }) {
    wasm.call(wasm.exports.useXml, {
      row,
      guessed,
      wrappers,
      atRecord,
      includeText: options.include_text,
      textColumn: ownColumn,
      emptyAsNull: options.empty_as_null,
      nestedAsJson: options.nested === 'json',
      namedFields,
      foreignPrefixes: nulTerminated(foreignPrefixes),
    });
  },

  fieldName(place, name, parent) {
    if (place === Place.Member) return parent === FIELD ? decodedName(name) : name;
    return isNamespaceDeclaration(name)
      ? undefined
      : `${place === Place.ChildAttribute ? decodedName(parent) : ''}@${name}`;
  },

  decode: (form, text, _, layout) =>
    form === Form.XmlFragment
      ? nestedJson(text, layout)
      : decodeText(text, layout.entities, form === Form.XmlAttributeWithEntities),
};
